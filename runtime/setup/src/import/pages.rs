//! Rules, subagents and commands that stand one to a file.

use htx_core::{Failure, Result, builtin};
use htx_spec::Document;
use htx_spec::adapter::{Ability, Adapter, name_of};
use htx_spec::import::Kind;
use serde_json::{Value, json};

use super::{Found, Importer, Origin, gist, renamed};
use crate::source::agent::{self, Agent, abilities_in, abilities_of};
use crate::source::command::{self, Command};
use crate::source::front_matter::{self, FrontMatter};
use crate::source::{Page, Table, files_under, list_of, skill, slug};

const EVERYWHERE: [&str; 3] = ["*", "**", "**/*"];

/// A native file under our key names.
struct Native {
    table: Table,
    body: String,
}

impl Native {
    fn parse(path: &str, found: &Found, origin: Origin) -> Result<Self> {
        let (table, body) = match path.ends_with(".toml") {
            true => (Document::toml(path, &found.text)?.value().as_object().cloned().unwrap_or_default(), ""),
            false => FrontMatter::parse(path, &found.text).map(|front| (front.table, front.body))?,
        };
        let mut table = renamed(table, origin.location);
        table.retain(|_, value| !value.is_null());
        let body = table
            .shift_remove("body")
            .and_then(|body| body.as_str().map(str::to_owned))
            .unwrap_or_else(|| body.to_owned());
        Ok(Self { table, body })
    }

    fn take_list(&mut self, key: &str) -> Vec<String> {
        self.table.shift_remove(key).as_ref().and_then(list_of).unwrap_or_default()
    }

    /// Starts our header with the keys that mean the same everywhere. Fails if it is for none of our assistants.
    fn common(&mut self, origin: Origin) -> Result<Table> {
        let mut header =
            Table::from_iter(self.table.shift_remove_entry("description").filter(|(_, text)| text.is_string()));
        let named = self.take_list("assistants");
        let ours = |name: &String| {
            Some(origin.location.assistants.get(name).unwrap_or(name).clone()).filter(|id| builtin::adapter(id).is_ok())
        };
        let ids: std::collections::BTreeSet<_> = named.iter().filter_map(ours).collect();
        if !named.is_empty() && !named.iter().any(|name| name == "*") {
            if ids.is_empty() {
                return Err(Failure::invalid("it is for other assistants."));
            }
            header.insert("assistants".to_owned(), json!(ids));
        }
        Ok(header)
    }

    /// What is left, by the assistant that understands it.
    fn settings(&self, origin: Origin) -> Table {
        if !origin.is_foreign {
            return Table::from_iter(
                (!self.table.is_empty()).then(|| (origin.adapter.id.clone(), self.table.clone().into())),
            );
        }
        let sections = origin
            .location
            .assistants
            .iter()
            .filter_map(|(theirs, id)| Some((id.clone(), self.table.get(theirs)?.clone())));
        sections.filter(|(_, section)| section.is_object()).collect()
    }
}

/// The abilities that an assistant's own `settings` leave a subagent, if they limit it.
fn abilities_left(adapter: &Adapter, settings: &Value) -> Option<Vec<Ability>> {
    let of = |name: &str| {
        Some(abilities_in(adapter, name)).filter(|found| !found.is_empty()).unwrap_or_else(|| abilities_of(name))
    };
    let allowed = settings.get("tools").and_then(list_of).filter(|names| !names.iter().any(|name| name == "*"));
    let mut left: Vec<_> =
        allowed.as_ref().map_or(Ability::ALL.to_vec(), |names| names.iter().flat_map(|name| of(name)).collect());
    let mut taken = settings.get("disallowedTools").and_then(list_of).unwrap_or_default();
    for (name, verdict) in ["tools", "permission"].iter().filter_map(|key| settings[key].as_object()).flatten() {
        match (name.as_str(), verdict == true || verdict == "allow") {
            ("*", false) => left.clear(),
            (_, true) => left.extend(of(name)),
            (_, false) => taken.push(name.clone()),
        }
    }
    left.retain(|ability| !taken.iter().any(|name| of(name.split('(').next().unwrap_or(name)).contains(ability)));
    left.sort();
    left.dedup();
    (allowed.is_some() || left.len() < Ability::ALL.len()).then_some(left)
}

impl Importer<'_, '_> {
    pub(super) fn pages(&mut self, origin: Origin) -> Result<()> {
        for (path, name) in self.files(origin.location)? {
            let Some(found) = self.read(&path)?.filter(|found| self.seen.insert(found.real.clone())) else { continue };
            let imported = Native::parse(&path, &found, origin).and_then(|native| match origin.location.kind {
                _ if native.body.trim().is_empty() => Err(Failure::invalid("it has no text.")),
                Kind::Rules => self.rule(origin, native, &name, &path),
                Kind::Agents => self.agent(origin, native, &name, &path),
                _ => self.command(origin, native, &name, &path),
            });
            match imported {
                Err(why) => self.leave(&path, why),
                // The target of a link may have other readers.
                Ok(_) if origin.is_foreign || found.real != path => {}
                Ok(sources) => {
                    self.record(origin, &found, &sources, false)?;
                    self.own_file(&found.real)?;
                }
            }
        }
        Ok(())
    }

    fn rule(&mut self, origin: Origin, mut native: Native, name: &str, path: &str) -> Result<Vec<String>> {
        let mut header = native.common(origin)?;
        let mut paths = native.take_list("paths");
        let is_always = |(key, value): &(String, String)| {
            native.table.get(key).is_some_and(|set| set.to_string().trim_matches('"') == value)
        };
        let always = origin.location.always_when.as_ref().map(is_always);
        let is_understood = |key: &&String| {
            *key == "name"
                || origin.is_foreign
                || origin.location.always_when.as_ref().is_some_and(|(own, _)| own == *key)
        };
        if let Some(key) = native.table.keys().find(|key| !is_understood(key)) {
            return Err(Failure::invalid(format!("its `{key}` has no counterpart in a rule of ours.")));
        }
        if always == Some(false) && paths.is_empty() {
            return self.rule_as_skill(header, &native.body, name, path);
        }
        if always == Some(true) || paths.iter().any(|glob| EVERYWHERE.contains(&glob.as_str())) {
            paths.clear();
        }
        header.extend((!paths.is_empty()).then(|| ("paths".to_owned(), json!(paths))));
        self.add_rule(name, &header, native.body.trim_start_matches('\n'), path)
    }

    /// A rule that loads when the model or the user asks for it is what the others call a skill.
    fn rule_as_skill(&mut self, mut header: Table, body: &str, name: &str, path: &str) -> Result<Vec<String>> {
        if header.get("description").is_none_or(|text| text == "") {
            header.extend([
                ("description".to_owned(), json!(format!("The rule {name}."))),
                (skill::MANUAL.to_owned(), json!(true)),
            ]);
        }
        header.shift_insert(0, "name".to_owned(), slug(name).into());
        self.add_page(format!("{}/{}/{}", skill::FOLDER, slug(name), skill::MAIN), header, body, path, |_| Ok(()))
    }

    fn agent(&mut self, origin: Origin, mut native: Native, name: &str, path: &str) -> Result<Vec<String>> {
        let mut header = native.common(origin)?;
        let stated = native.table.shift_remove("name").and_then(|name| name.as_str().map(slug));
        let name = stated.filter(|name| !name.is_empty()).unwrap_or_else(|| slug(name));
        let settings = native.settings(origin);
        let limits = settings.iter().filter_map(|(id, settings)| abilities_left(builtin::adapter(id).ok()?, settings));
        if let Some(left) =
            limits.reduce(|left, right| left.into_iter().filter(|ability| right.contains(ability)).collect())
        {
            header.insert("tools".to_owned(), left.iter().map(name_of).collect());
        }
        header.extend((!settings.is_empty()).then(|| ("native".to_owned(), settings.into())));
        let source = self.existing(agent::FOLDER, &name)?;
        self.add_page(source, header, &native.body, path, |page| Ok(Agent::parse(page).map(drop)?))
    }

    fn command(&mut self, origin: Origin, mut native: Native, name: &str, path: &str) -> Result<Vec<String>> {
        let mut header = native.common(origin)?;
        let settings = native.settings(origin);
        header.extend((!settings.is_empty()).then(|| ("native".to_owned(), settings.into())));
        let (source, body) =
            (self.existing(command::FOLDER, name)?, command::from_syntax(&native.body, &origin.location.syntax));
        self.add_page(source, header, &body, path, |page| Ok(Command::parse(page).map(drop)?))
    }

    /// The source in `folder` that `name` would collide with, or else a new one.
    fn existing(&mut self, folder: &str, name: &str) -> Result<String> {
        let files = files_under(&mut self.workspace.sources(), folder)?;
        let same = files.into_iter().find(|file| slug(file.trim_end_matches(".md")) == slug(name));
        Ok(format!("{folder}/{}", same.unwrap_or_else(|| format!("{name}.md"))))
    }

    /// Adds a source. If it exists with the same text, it only gains this assistant's own settings.
    fn add_page(
        &mut self,
        source: String,
        mut header: Table,
        body: &str,
        from: &str,
        check: fn(&Page<'_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let Some(present) = self.workspace.sources().text(&source)? else {
            let text = front_matter::page(&header, body);
            check(&Page { file: from, name: "new", text: &text, names: &crate::source::Names::built_in() })?;
            return self.add_source(&source, text, from).map(|()| vec![source]);
        };
        let front = FrontMatter::parse(&source, &present)?;
        let limits_differ = header.get("tools").is_some_and(|tools| front.table.get("tools") != Some(tools));
        let is_new = self.report.imported.iter().any(|line| line.ends_with(&source));
        let own = header.shift_remove("native").and_then(|native| native.as_object().cloned()).unwrap_or_default();
        if gist(front.body) != gist(body) || (!is_new && (limits_differ || !own.is_empty())) {
            return Err(Failure::invalid(format!(
                "clash: it differs from {source}. Merge the two by hand, and delete this one."
            )));
        }
        self.report.duplicates += 1;
        if !own.is_empty() {
            let mut table = front.table.clone();
            // Whoever has no limits of their own gets the narrower ones.
            if let Some(Value::Array(theirs)) = header.shift_remove("tools") {
                let ours = table.get("tools").and_then(Value::as_array).cloned();
                table.insert(
                    "tools".to_owned(),
                    theirs.into_iter().filter(|name| ours.as_ref().is_none_or(|ours| ours.contains(name))).collect(),
                );
            }
            let native = table.entry("native").or_insert(json!({}));
            own.into_iter().for_each(|(id, settings)| {
                _ = native.as_object_mut().map(|native| native.entry(id).or_insert(settings))
            });
            self.workspace.stage_text(&self.workspace.real(&source)?, Some(front_matter::page(&table, front.body)))?;
        }
        Ok(vec![source])
    }
}
