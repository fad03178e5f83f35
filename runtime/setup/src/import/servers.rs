//! MCP servers.

use std::sync::LazyLock;

use htx_core::text::pattern;
use htx_core::{Failure, Result};
use htx_spec::adapter::{Format, Syntax};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{Importer, Origin, renamed, secrets};
use crate::merge::json::Json;
use crate::merge::tree::{self, Editor, Made, pointer};
use crate::merge::{Text, value_fingerprint};
use crate::render::lock::Owned;
use crate::source::Table;
use crate::source::server::{self, Server, Transport};

static BARE_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$([A-Z_][A-Z0-9_]*)"));

/// `text` with its variables as `${NAME}`.
fn neutral(text: &str, syntax: &Syntax) -> Result<String> {
    let text = text.replace("${workspaceFolder}", ".");
    if text.contains("${input:") || text.contains("{file:") {
        return Err(Failure::invalid("it asks for a value in a way that only its own assistant understands."));
    }
    Ok(match syntax.variable.as_deref() {
        None => text,
        Some("$NAME") => BARE_VARIABLE.replace_all(&text, "$${$1}").into_owned(),
        Some(form) => {
            let theirs = Regex::new(&regex::escape(form).replace("NAME", r"(\w+)")).map_err(Failure::internal)?;
            theirs.replace_all(&text, |found: &Captures<'_>| format!("${{{}}}", &found[1])).into_owned()
        }
    })
}

/// One native entry in our form.
fn convert(name: &str, entry: &Value, origin: Origin) -> Result<Server> {
    let mut table = renamed(entry.as_object().cloned().unwrap_or_default(), origin.location);
    let spelled = |value: &Value| {
        neutral(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), &origin.location.syntax)
    };
    let mut take = |key: &str| table.shift_remove(key).unwrap_or_default();
    let listed =
        |value: Value| value.as_array().cloned().unwrap_or_else(|| Vec::from_iter((!value.is_null()).then_some(value)));
    let words: Vec<String> =
        listed(take("command")).iter().chain(&listed(take("args"))).map(spelled).collect::<Result<_>>()?;
    let fields = |value: Value| {
        value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| Ok((key.clone(), spelled(value)?)))
            .collect::<Result<_>>()
    };
    let mut server = Server {
        name: name.to_owned(),
        command: words.first().cloned(),
        args: words.into_iter().skip(1).collect(),
        env: fields(take("env"))?,
        url: listed(take("url")).first().map(spelled).transpose()?,
        headers: fields(take("headers"))?,
        transport: (take("type") == "sse").then_some(Transport::Sse),
        proxy: Some(false),
        ..Server::default()
    };
    let reference = |name: &Value| format!("${{{}}}", name.as_str().unwrap_or_default());
    server
        .env
        .extend(listed(take("forwarded")).iter().filter_map(|name| Some((name.as_str()?.to_owned(), reference(name)))));
    server.headers.extend(
        take("header_variables").as_object().into_iter().flatten().map(|(key, name)| (key.clone(), reference(name))),
    );
    server.headers.extend(
        listed(take("bearer_variable"))
            .iter()
            .map(|name| ("Authorization".to_owned(), format!("Bearer {}", reference(name)))),
    );
    if table.get("enabled").is_some_and(|flag| flag == false) || table.get("disabled").is_some_and(|flag| flag == true)
    {
        return Err(Failure::invalid("it is switched off."));
    }
    table.retain(|key, _| key != "enabled" && key != "disabled" && !origin.is_foreign);
    if server.command.is_some() == server.url.is_some() || !htx_spec::is_plain_name(name) {
        return Err(Failure::invalid("it needs a plain name, and either a command or an address."));
    }
    server.native.extend((!table.is_empty()).then(|| (origin.adapter.id.clone(), table)));
    Ok(server)
}

impl Importer<'_, '_> {
    pub(super) fn servers(&mut self, origin: Origin) -> Result<()> {
        let (path, table) = (&origin.location.path, &origin.location.table);
        let Some(found) = self.read(path)? else { return Ok(()) };
        let format = if path.ends_with(".toml") { Format::Toml } else { Format::Json };
        let document = tree::editor(format).value(&Text::new(path, &found.text))?;
        let entries: Table = document[table].as_object().cloned().unwrap_or_default();
        let mut switched_off = Value::Null;
        if let Some((file, at)) = &origin.location.switched_off {
            let settings =
                Json.value(&Text::new(file, &self.theirs.text(&self.theirs.real(file)?)?.unwrap_or_default()))?;
            switched_off = settings.pointer(at).cloned().unwrap_or_default();
        }
        let stays =
            origin.location.stays_if.as_ref().is_some_and(|file| self.workspace.project.root.join(file).exists());
        let is_rendered = !origin.is_foreign && !stays;
        for (name, entry) in entries.iter().filter(|(name, _)| *name != server::OURS) {
            let place = format!("{path}: the server `{name}`");
            if switched_off.as_array().is_some_and(|names| names.contains(&json!(name))) {
                self.leave(&place, "it is switched off.");
                continue;
            }
            match convert(name, entry, origin).and_then(|server| self.add_server(server, &place)) {
                Err(why) => self.leave(&place, why),
                Ok(true) if is_rendered => {
                    let at = pointer(&[table.clone(), name.clone()]);
                    let owned = self.lock.files.entry(found.real.clone()).or_insert_with(|| Owned::new(format));
                    owned.entries.keys.insert(at.clone(), value_fingerprint(entry));
                    self.lock.imported.entry(found.real.clone()).or_default().keys.insert(at, String::new());
                    self.report.assistants.insert(origin.adapter.id.clone());
                }
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Records what each server's source was when its native entry was taken over.
    pub(super) fn mark_new_servers(&mut self) -> Result<()> {
        let servers = server::load(&mut self.workspace.sources())?;
        for (at, mark) in
            self.lock.imported.values_mut().flat_map(|imported| &mut imported.keys).filter(|(_, mark)| mark.is_empty())
        {
            *mark = server::fingerprint_at(&servers, at).unwrap_or_default();
        }
        Ok(())
    }

    /// Returns whether the source now says all that the native entry does.
    fn add_server(&mut self, mut server: Server, place: &str) -> Result<bool> {
        let variables = secrets::replace_with_variables(&mut server);
        if !variables.is_empty() {
            let names = variables.join(", ");
            self.report
                .notes
                .push(format!("{place} holds a secret, which was not copied. Set {names}, then delete that entry."));
        }
        let is_copied = secrets::keep_clean_settings(&mut server) && variables.is_empty();
        let present = server::load(&mut self.workspace.sources())?;
        let real = self.workspace.real(server::FILE)?;
        let mut text = Text::new(server::FILE, &self.workspace.text(&real)?.unwrap_or_default());
        let reach = |server: &Server| Server {
            native: Default::default(),
            assistants: Vec::new(),
            proxy: None,
            ..server.clone()
        };
        match present.iter().enumerate().find(|(_, other)| other.name == server.name) {
            Some((_, other)) if reach(other) != reach(&server) => {
                return Err(Failure::invalid(format!(
                    "clash: {} has another server of that name. Rename or delete one.",
                    server::FILE
                )));
            }
            Some((index, other)) => {
                self.report.duplicates += 1;
                if other.proxy != Some(false) || !other.assistants.is_empty() {
                    return Ok(false);
                }
                for (id, settings) in &server.native {
                    if other.native.get(id).is_some_and(|known| known != settings) {
                        return Ok(false);
                    }
                    let at = ["servers", &index.to_string(), "native"].map(str::to_owned);
                    let fresh =
                        Vec::from_iter((!other.native.contains_key(id)).then(|| (Some(id.clone()), json!(settings))));
                    fresh.chunks(1).for_each(|member| Json.append(&mut text, &at, member, &mut Made::default()));
                }
            }
            None => {
                self.report.imported.push(format!("{place} -> {}", server::FILE));
                Json.append(&mut text, &["servers".to_owned()], &[(None, json!(server))], &mut Made::default());
            }
        }
        for (id, settings) in &server.native {
            let keys = settings.keys().cloned().collect::<Vec<_>>().join(", ");
            self.report.notes.push(format!("{place} has settings that apply in {id} alone: {keys}."));
        }
        self.workspace.stage_text(&real, Some(text.finish()))?;
        Ok(is_copied)
    }
}
