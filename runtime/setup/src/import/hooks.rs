//! Native hooks that mean the same everywhere. The native entry stays, so the copy is for the other assistants.

use htx_core::builtin::ADAPTERS;
use htx_core::{Result, team_hooks};
use htx_spec::Document;
use htx_spec::adapter::Adapter;
use htx_spec::hooks::{Action, Event, TeamHook};
use serde_json::{Value, json};

use super::{Importer, Origin};
use crate::merge::{Text, toml};

/// `None` unless the matcher names tools that are known.
fn actions(adapter: &Adapter, matcher: &str) -> Option<Vec<Action>> {
    let names = matcher.split('|').filter(|name| !["", "*", ".*"].contains(name));
    let mut actions: Vec<_> =
        names.map(|name| adapter.hooks.tools.get(name).map(|tool| tool.does)).collect::<Option<_>>()?;
    actions.dedup();
    Some(actions)
}

impl Importer<'_, '_> {
    pub(super) fn hooks(&mut self, origin: Origin) -> Result<()> {
        let path = &origin.location.path;
        let Some(found) = self.read(path)? else { return Ok(()) };
        let document = Document::json(path, &found.text)?.value();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        for (name, groups) in document[&origin.location.table].as_object().into_iter().flatten() {
            for (group, entry) in items(groups)
                .iter()
                .flat_map(|group| items(&group["hooks"]).into_iter().map(move |entry| (group, entry)))
            {
                match self.translated(origin.adapter, name, group["matcher"].as_str().unwrap_or_default(), &entry) {
                    Some(hook) => self.add_hook(hook, path)?,
                    None => self.leave(
                        &format!("{path}: a {name} hook"),
                        "it depends on that assistant's own payload or replies.",
                    ),
                }
            }
        }
        Ok(())
    }

    fn translated(&self, adapter: &Adapter, name: &str, matcher: &str, entry: &Value) -> Option<TeamHook> {
        // A hook that can block speaks its assistant's dialect.
        let event = adapter.hooks.events.get(name).filter(|event| !event.is.can_block() && event.only_if.is_none())?.is;
        let command = entry["command"].as_str().filter(|_| entry["type"] == "command")?;
        // A script, a variable or a filter may read the payload, which is not the same elsewhere.
        let may_read_payload = |word: &str| {
            ["jq", "cat", "read", "xargs", "tee", "-c", "-e", "-"].contains(&word)
                || word.contains(['$', '/', '{'])
                || self.workspace.project.root.join(word).is_file()
        };
        let actions = actions(adapter, matcher)
            .filter(|actions| actions.is_empty() || matches!(event, Event::ActionCompleted | Event::ActionFailed))?;
        let runs_it_already = |other: &&Adapter| {
            other.id == adapter.id || other.hooks.also_runs.as_ref().is_some_and(|(id, _)| *id == adapter.id)
        };
        let assistants =
            ADAPTERS.iter().filter(|other| !runs_it_already(other)).map(|other| other.id.clone()).collect();
        let run = ["sh", "-c", command].map(str::to_owned).into();
        (!command.split_whitespace().any(may_read_payload)).then_some(TeamHook {
            event,
            run,
            actions,
            assistants,
            timeout: Some(team_hooks::MOST_SECONDS),
        })
    }

    fn add_hook(&mut self, mut hook: TeamHook, from: &str) -> Result<()> {
        let present = team_hooks::load(&mut self.workspace.sources())?;
        let real = self.workspace.real(team_hooks::FILE)?;
        let mut text = Text::new(team_hooks::FILE, &self.workspace.text(&real)?.unwrap_or_default());
        if let Some(twin) = present
            .iter()
            .find(|other| (other.event, &other.run, &other.actions) == (hook.event, &hook.run, &hook.actions))
        {
            self.report.duplicates += 1;
            // Two assistants have it natively, so the copy is for neither.
            hook.assistants.retain(|id| twin.assistants.contains(id));
            let list = |ids: &[String]| toml::inline(&json!(ids));
            if let Some(start) = text.body.find(&toml::inline(&json!(twin.run))).filter(|_| !hook.assistants.is_empty())
            {
                let rest = text.body.split_off(start).replacen(&list(&twin.assistants), &list(&hook.assistants), 1);
                text.body += &rest;
            }
        } else {
            toml::append_to_tables(&mut text, "hook", &json!(hook));
            self.report
                .imported
                .push(format!("{from}: a hook, which runs elsewhere after `htx trust` -> {}", team_hooks::FILE));
        }
        self.workspace.stage_text(&real, Some(text.finish()))
    }
}
