//! What the adapters want each file to hold.

use std::collections::{BTreeMap, BTreeSet};

use handlebars::Context;
use htx_core::transaction::Content;
use htx_core::{Code, Failure, Project, Result};
use htx_spec::adapter::{Adapter, Each, Format, Output};

use htx_spec::import::Kind;
use serde_json::Value;

use super::model::Model;
use super::reconcile::Wanted;
use super::templates::{Facts, Templates};
use super::views;
use crate::merge::block::Markers;
use crate::merge::tree::{self, Entries};
use crate::merge::{Text, fingerprint, value_fingerprint};
use crate::source::server;
use crate::source::skill::{self, Skill};

pub struct Target {
    pub format: Format,
    pub assistants: BTreeSet<String>,
    /// The setup tools that write this file by itself.
    pub tools: BTreeSet<String>,
    pub wanted: Wanted,
}

/// By the file's real path.
pub type Targets = BTreeMap<String, Target>;

/// What `is_wanted` adapters write.
pub fn collect(facts: &Facts<'_>, model: &Model, is_wanted: &dyn Fn(&Adapter) -> bool) -> Result<Targets> {
    let adapters = &model.adapters.all().filter(|adapter| is_wanted(adapter)).collect::<Vec<_>>();
    let mut collector =
        Collector { facts, model, templates: Templates::new(facts, &model.adapters)?, targets: Targets::new() };
    // The other outputs depend on how large the instruction files come out.
    let mut placed = Vec::new();
    for adapter in adapters {
        let places = adapter
            .outputs
            .iter()
            .filter(|output| output.each == Each::Folder)
            .map(|output| collector.render(adapter, output, &BTreeMap::new()));
        placed.push(places.collect::<Result<Vec<_>>>()?.concat());
    }
    for (adapter, places) in adapters.iter().zip(placed) {
        let texts = places.into_iter().map(|(folder, real)| Ok((folder, collector.final_text(&real)?)));
        let instructions = texts.collect::<Result<_>>()?;
        for output in adapter.outputs.iter().filter(|output| output.each != Each::Folder) {
            collector.render(adapter, output, &instructions)?;
        }
    }
    collector.mirror_imported_skills()?;
    collector.keep_imported_servers()?;
    if !model.is_global {
        collector.notice_repeated_rules(adapters)?;
    }
    let moved = adapters.iter().filter_map(|adapter| Some((&adapter.name, adapter.home_variable.as_ref()?)));
    for (name, variable) in moved.filter(|(_, variable)| model.is_global && std::env::var_os(variable).is_some()) {
        facts.warn(format!("{variable} is set, so {name} may read its user-level files elsewhere."));
    }
    Ok(collector.targets)
}

struct Collector<'a> {
    facts: &'a Facts<'a>,
    model: &'a Model,
    templates: Templates<'a>,
    targets: Targets,
}

impl Collector<'_> {
    /// Returns the folder and the real path of each instruction file.
    fn render(
        &mut self,
        adapter: &Adapter,
        output: &Output,
        instructions: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, String)>> {
        let (mut places, mut skills) = (Vec::new(), views::skills(self.model, adapter));
        let pattern = if self.model.is_global { &output.global } else { &output.path };
        if pattern.is_empty() {
            return Ok(places);
        }
        for view in views::contexts(self.model, adapter, output, instructions) {
            let (mut context, skill) = (Context::from(view), skills.next());
            let path = self.templates.render_path(adapter, pattern, &context)?;
            match (&output.template, skill) {
                _ if path.is_empty() => {}
                (Some(template), _) => {
                    context.data_mut()["file"] = path.as_str().into();
                    let mut text = self.templates.render(template, &context)?;
                    if output.lifts_mentions_in.as_deref().is_some_and(|name| path.rsplit('/').nth(1) == Some(name)) {
                        text = lifting_mentions(&text);
                    }
                    let Some(wanted) = wanted(output, template, text)? else { continue };
                    let (real, target) = self.add(&path, output.format, wanted, Some(&adapter.id))?;
                    target.tools.extend(output.tool.clone());
                    places.extend(context.data()["folder"].as_str().map(|folder| (folder.to_owned(), real)));
                }
                (None, Some(skill)) => self.copy(skill, &path, Some(&adapter.id))?,
                (None, None) => {}
            }
        }
        Ok(places)
    }

    fn copy(&mut self, skill: &Skill, folder: &str, assistant: Option<&String>) -> Result<()> {
        let main = self.facts.workspace.real(&format!("{folder}/{}", skill::MAIN))?;
        if is_a_source(&main) {
            return Ok(());
        }
        let theirs = self.facts.workspace.read(&main)?.filter(|_| !self.facts.lock.files.contains_key(&main));
        if theirs.is_some_and(|theirs| fingerprint(&theirs.bytes) != fingerprint(&skill.files[skill::MAIN].bytes)) {
            self.facts.warn(format!("{folder} is your own skill, so it was kept and ours was not written."));
            return Ok(());
        }
        let mut files = skill.files.iter();
        files.try_for_each(|(within, content)| {
            self.add(&format!("{folder}/{within}"), Format::File, Wanted::File(content.clone()), assistant).map(drop)
        })
    }

    /// A skill stays in the folder that it was imported from, since its own text may name that path.
    fn mirror_imported_skills(&mut self) -> Result<()> {
        for (folder, imported) in self.facts.lock.imported.iter().filter(|(_, imported)| imported.mirrors) {
            let is_source =
                |skill: &&Skill| imported.sources.contains_key(&format!("{}/{}", skill::FOLDER, skill.name));
            if let Some(skill) = self.model.skills.iter().find(is_source) {
                self.copy(skill, folder, None)?;
            }
        }
        Ok(())
    }

    /// An imported entry stays as its author wrote it, until its source changes.
    fn keep_imported_servers(&mut self) -> Result<()> {
        for (path, imported) in self.facts.lock.imported.iter().filter(|(_, imported)| !imported.keys.is_empty()) {
            let (Some(Target { format, wanted: Wanted::Entries(wanted), .. }), Some(owned)) =
                (self.targets.get_mut(path), self.facts.lock.files.get(path))
            else {
                continue;
            };
            let present =
                tree::editor(*format).value(&Text::new(path, &self.facts.workspace.text(path)?.unwrap_or_default()))?;
            for (key, value) in Entries::owned_in(&present, &owned.entries).keys {
                let at = tree::pointer(&key);
                let is_as_imported = imported
                    .keys
                    .get(&at)
                    .is_some_and(|mark| server::fingerprint_at(&self.model.servers, &at).as_ref() == Some(mark));
                if is_as_imported && owned.entries.keys[&at] == value_fingerprint(&value) {
                    wanted.keys.retain(|(other, _)| *other != key);
                    wanted.keys.push((key, value));
                }
            }
        }
        Ok(())
    }

    /// As after `htx clean`, which gives imported text back.
    fn notice_repeated_rules(&self, adapters: &[&Adapter]) -> Result<()> {
        for location in
            adapters.iter().flat_map(|adapter| &adapter.imports).filter(|location| location.kind == Kind::Instructions)
        {
            let own = self.facts.own_text(&location.path).unwrap_or_default();
            if let Some(rule) =
                self.model.rules.iter().find(|rule| own.len() >= rule.body.len() && own.contains(&rule.body))
            {
                self.facts.warn(format!(
                    "{} also has the text of the rule `{}`, so it is read twice. `htx import` keeps one.",
                    location.path, rule.name
                ));
            }
        }
        Ok(())
    }

    /// A file with our block in it, as it will be, with `\n` line ends.
    fn final_text(&self, real: &str) -> Result<String> {
        let present = self.facts.workspace.read(real)?.unwrap_or_default();
        let mut text = Text::new(real, &htx_core::text::decode(&present.bytes).replace("\r\n", "\n"));
        if let Some(Wanted::Block(inner)) = self.targets.get(real).map(|target| &target.wanted) {
            let inner = Markers::MARKDOWN.enclose(inner);
            match Markers::MARKDOWN.find(&text, None) {
                Some(block) => block.replace(&mut text, &inner),
                None => _ = Markers::MARKDOWN.append(&mut text, &inner),
            }
        }
        Ok(text.body)
    }

    fn add(
        &mut self,
        path: &str,
        format: Format,
        wanted: Wanted,
        assistant: Option<&String>,
    ) -> Result<(String, &mut Target)> {
        let real = self.facts.workspace.real(path)?;
        if is_a_source(&real) {
            let message = format!(
                "`{path}` leads into {}, the folder that it is rendered from. Remove the link.",
                Project::FOLDER
            );
            return Err(Failure::new(Code::Conflict, message));
        }
        let mut target = match self.targets.remove(&real) {
            None => Target { format, assistants: BTreeSet::new(), tools: BTreeSet::new(), wanted },
            Some(target) => {
                let both = combine(target.wanted, wanted).filter(|_| target.format == format).ok_or_else(|| {
                    let next_step =
                        "Rename one of their sources, or replace a link on that path with a real file or folder.";
                    Failure::new(
                        Code::Conflict,
                        format!("Two different outputs, one for `{path}`, would go to `{real}`. {next_step}"),
                    )
                })?;
                Target { wanted: both, ..target }
            }
        };
        target.assistants.extend(assistant.cloned());
        Ok((real.clone(), self.targets.entry(real).or_insert(target)))
    }
}

/// `text` with each `@path` of a file spelled from one folder deeper. Code, where `@app.route` is no path, stays.
fn lifting_mentions(text: &str) -> String {
    let lift = |word: &str| {
        let path = word.strip_prefix('@').filter(|path| !path.starts_with(['/', '~']))?;
        let extension = htx_core::filter::extension_of(path.trim_end().trim_end_matches(['.', ',', ';', ':', ')']));
        let is_file = ["md", "txt", "json", "toml", "yaml", "yml"].contains(&extension)
            || (path.contains('/') && !extension.is_empty());
        is_file.then(|| format!("@../{}", path.trim_start_matches("./")))
    };
    let lifted = |prose: &str| {
        prose.split_inclusive(char::is_whitespace).map(|word| lift(word).unwrap_or_else(|| word.to_owned())).collect()
    };
    let parts =
        text.split("```").enumerate().map(|(index, part)| if index % 2 == 0 { lifted(part) } else { part.to_owned() });
    parts.collect::<Vec<String>>().join("```")
}

fn is_a_source(real: &str) -> bool {
    real.split('/').any(|part| part.eq_ignore_ascii_case(Project::FOLDER))
}

fn wanted(output: &Output, template: &str, text: String) -> Result<Option<Wanted>> {
    Ok(match output.format {
        _ if text.trim().is_empty() => None,
        Format::Block | Format::Lines => Some(Wanted::Block(text.trim_end().trim_start_matches('\n').to_owned())),
        Format::File => Some(Wanted::File(Content { bytes: format!("{}\n", text.trim()).into(), executable: false })),
        Format::Json | Format::Toml => {
            let editor = tree::editor(output.format);
            let value = editor.value(&Text::new(&format!("What the template `{template}` gives"), &text))?;
            let mut entries = Entries { catch_all: output.catch_all.clone(), ..Entries::default() };
            entries.add(Vec::new(), value, &output.whole, editor);
            (!entries.keys.is_empty() || !entries.items.is_empty()).then_some(Wanted::Entries(entries))
        }
    })
}

/// What one file holds when two outputs share it. Nothing is said twice.
fn combine(first: Wanted, second: Wanted) -> Option<Wanted> {
    match (first, second) {
        (Wanted::Block(first), Wanted::Block(second)) if first.contains(&second) => Some(Wanted::Block(first)),
        (Wanted::Block(first), Wanted::Block(second)) if second.contains(&first) => Some(Wanted::Block(second)),
        (Wanted::Block(first), Wanted::Block(second)) => Some(Wanted::Block(format!("{first}\n\n{second}"))),
        (Wanted::File(first), Wanted::File(second)) if first == second => Some(Wanted::File(first)),
        (Wanted::Entries(mut first), Wanted::Entries(second)) => {
            for (path, value) in second.keys {
                match (first.keys.iter_mut().find(|(taken, _)| *taken == path), value) {
                    (Some((_, Value::Object(shared))), Value::Object(own)) => shared.extend(own),
                    (Some(_), _) => {}
                    (None, value) => first.keys.push((path, value)),
                }
            }
            first.items.extend(second.items);
            first.catch_all = first.catch_all.or(second.catch_all);
            Some(Wanted::Entries(first))
        }
        _ => None,
    }
}
