//! Instruction files such as `AGENTS.md`, and the memory of which rules exist.

use std::collections::{BTreeSet, HashMap};

use htx_core::builtin::{ADAPTERS, IMPORT_ONLY};
use htx_core::filter::name_of;
use htx_core::project::{slashed, tidy};
use htx_core::{Project, Result};
use htx_spec::Mistakes;
use htx_spec::adapter::Format;
use htx_spec::import::Kind;
use serde_json::json;

use super::{Found, Importer, Origin, gist};
use crate::Workspace;
use crate::merge::Text;
use crate::merge::block::{self, Markers};
use crate::source::rule::{self, Rule};
use crate::source::{Table, front_matter, load_pages, slug};

/// The project's rules so far.
#[derive(Default)]
pub struct Known {
    names: BTreeSet<String>,
    /// The file of each section, by the scope of its rule and its gist.
    sections: HashMap<(Vec<String>, String), String>,
}

impl Known {
    pub fn load(workspace: &Workspace<'_>) -> Result<Self> {
        let (mut known, mut sources) = (Self::default(), workspace.sources());
        let names = crate::source::Names::of(&mut sources);
        let mut mistakes = Mistakes::default();
        for (file, rule) in load_pages(&mut sources, rule::FOLDER, &names, &mut mistakes, |page| {
            Ok((page.file.to_owned(), Rule::parse(page)?))
        }) {
            known.names.insert(rule.name.clone());
            // A rule for only some is no stand-in for one that all are to get.
            if rule.audience.profiles.is_empty() && rule.audience.assistants.is_empty() {
                known.remember(&file, &rule.scope(), &rule.body);
            }
        }
        Ok(mistakes.or(known)?)
    }

    fn remember(&mut self, file: &str, scope: &[String], body: &str) {
        self.sections
            .extend(sections(body).into_iter().map(|section| ((scope.to_vec(), gist(section)), file.to_owned())));
    }

    /// The rule that already says `section` wherever `scope` applies.
    fn holder(&self, scope: &[String], section: &str) -> Option<&String> {
        [scope, &[]].into_iter().find_map(|scope| self.sections.get(&(scope.to_vec(), gist(section))))
    }
}

/// `text` cut before each heading that is outside a code fence. A heading with nothing under it stays with the next.
fn sections(text: &str) -> Vec<&str> {
    let (mut starts, mut offset, mut is_fenced, mut has_content) = (vec![0], 0, false, false);
    for line in text.split_inclusive('\n') {
        is_fenced ^= line.trim_start().starts_with("```");
        if !is_fenced && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') {
            starts.extend(std::mem::take(&mut has_content).then_some(offset));
        } else {
            has_content |= !line.trim().is_empty();
        }
        offset += line.len();
    }
    starts
        .iter()
        .zip(starts.iter().skip(1).chain([&text.len()]))
        .map(|(start, end)| &text[*start..*end])
        .filter(|section| !section.trim().is_empty())
        .collect()
}

/// Each folder that is part of the project, as `path/`, with the root as the empty string.
pub fn project_folders(project: &Project) -> Vec<String> {
    let tools = ADAPTERS.iter().chain(IMPORT_ONLY.iter()).flat_map(|adapter| &adapter.folders).map(String::as_str);
    let skipped: Vec<&str> = tools.chain([".git", Project::FOLDER, "node_modules", ".venv"]).collect();
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_own_project = || [".git", Project::FOLDER].iter().any(|marker| entry.path().join(marker).exists());
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !skipped.iter().any(|name| entry.file_name() == *name)
            && !is_own_project()
    };
    let walk = ignore::WalkBuilder::new(&project.root)
        .hidden(false)
        .filter_entry(is_wanted)
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten()
        .map(|entry| if entry.depth() == 0 { String::new() } else { project.shown(entry.path()) + "/" })
        .collect()
}

impl Importer<'_, '_> {
    pub(super) fn instructions(&mut self, origin: Origin, folders: &[String]) -> Result<()> {
        let location = origin.location;
        for folder in folders.iter().filter(|folder| location.nested || folder.is_empty()) {
            let path = format!("{folder}{}", location.path);
            let Some(found) = self.read(&path)?.filter(|found| self.seen.insert(found.real.clone())) else { continue };
            let own = block::own_text(Text::new(&path, &found.text));
            if own.is_empty() {
                continue;
            }
            let is_instructions = |name: &str| {
                ADAPTERS
                    .iter()
                    .flat_map(|adapter| &adapter.imports)
                    .any(|other| other.kind == Kind::Instructions && other.path == name)
            };
            // A line that only pulls in another instruction file has nothing left to pull.
            let is_pointer = |line: &&str| {
                line.trim().strip_prefix('@').is_some_and(|name| is_instructions(name.trim_start_matches(['.', '/'])))
            };
            let body: String = own.split_inclusive('\n').filter(|line| !is_pointer(line)).collect();
            let header = Table::from_iter(
                (!folder.is_empty()).then(|| ("folder".to_owned(), json!(folder.trim_end_matches('/')))),
            );
            let name = format!("{folder} {}", name_of(&found.real).trim_end_matches(".md"));
            let sources = self.add_rule(&name, &header, &body, &path)?;
            if !origin.is_foreign {
                self.take_over_text(origin, &found, &sources, &path)?;
            }
        }
        Ok(())
    }

    /// Adds the sections of `body` that no rule has yet, and returns each rule that holds a part of it.
    pub(super) fn add_rule(&mut self, name: &str, header: &Table, body: &str, from: &str) -> Result<Vec<String>> {
        let page = |body: &str| front_matter::page(header, body);
        // A mention counts from its own file, and the rule will stand in its folder's instruction file.
        let (root, folder) =
            (&self.workspace.project.root, header.get("folder").and_then(|folder| folder.as_str()).unwrap_or_default());
        let moved = |word: &str| {
            let mention = word.strip_prefix('@')?.trim_end().trim_end_matches(['.', ',', ';', ':', ')']);
            let file = tidy(&root.join(from).with_file_name(mention));
            let from_folder = slashed(file.strip_prefix(root.join(folder)).ok().filter(|_| file.is_file())?);
            Some(word.replacen(mention, &from_folder, 1))
        };
        let body = &body
            .split_inclusive(char::is_whitespace)
            .map(|word| moved(word).unwrap_or_else(|| word.to_owned()))
            .collect::<String>();
        let scope = Rule::parse(&crate::source::Page {
            file: from,
            name,
            text: &page(body),
            names: &crate::source::Names::built_in(),
        })?
        .scope();
        let (mut sources, mut fresh) = (BTreeSet::new(), String::new());
        for section in sections(body) {
            match self.rules.holder(&scope, section) {
                Some(file) => _ = sources.insert(file.clone()),
                None => fresh += section,
            }
        }
        if fresh.is_empty() {
            self.report.duplicates += 1;
            return Ok(sources.into_iter().collect());
        }
        let base = Some(slug(name)).filter(|base| !base.is_empty()).unwrap_or_else(|| "rule".to_owned());
        let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}-{number}")));
        let name = names.find(|name| self.rules.names.insert(name.clone())).unwrap_or_default();
        let file = format!("{}/{name}.md", rule::FOLDER);
        if name != base {
            self.report.notes.push(format!(
                "clash: {from} differs from the rule `{base}`, so both were kept. Compare it with {file}."
            ));
        }
        if !header.contains_key("assistants") {
            self.rules.remember(&file, &scope, &fresh);
        }
        self.add_source(&file, page(&fresh), from)?;
        Ok(sources.into_iter().chain([file]).collect())
    }

    /// Takes the user's text out of the file, since our block is about to say the same.
    fn take_over_text(&mut self, origin: Origin, found: &Found, sources: &[String], path: &str) -> Result<()> {
        let real = &found.real;
        self.record(origin, found, sources, true)?;
        let present = self.workspace.read(real)?.unwrap_or_default();
        let mut text = Text::new(real, &htx_core::text::decode(&present.bytes));
        let owned = self.lock.files.get_mut(real).filter(|owned| owned.format == Format::Block);
        let block = owned.as_ref().and_then(|owned| Markers::MARKDOWN.find(&text, owned.fingerprint.as_deref()));
        let inner = block.map(|block| block.inner(&text).replace("\r\n", "\n"));
        owned.into_iter().for_each(|owned| (owned.created, owned.gap) = (true, 0));
        text.body.clear();
        if let Some(inner) = &inner {
            Markers::MARKDOWN.append(&mut text, inner);
        }
        // A link to the file must not be left dangling.
        self.workspace.stage_text(real, (inner.is_some() || real != path).then_some(text.body))
    }
}
