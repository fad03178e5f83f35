//! `common.memory-manager`, and reading what it has stored.

use htx_core::front_matter::{self, Table};
use htx_core::{Call, Code, Engine, Envelope, Failure, Page, Reply, Request, Result, store, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    FORMAT, Handlers, MemoryManager, MemoryManagerInput, MemoryManagerOutput, MemoryManagerStatus, mask, pages_in,
    read_json, read_page,
};

const FOLDER: &str = ".memory/entries";
/// Whoever may call this tool may also be shown the memory.
pub const READER: &str = "common.knowledge-asker";
const JOURNAL: &str = ".memory/journal.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub action_id: String,
    pub timestamp: String,
    pub action: String,
    pub status: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub learned: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub failure_root_cause: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub notes: String,
    /// The file that holds it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
}

impl Entry {
    fn from_table(mut table: Table, source: &str) -> Result<Self> {
        table.retain(|_, value| !value.is_null());
        for key in ["tags", "learned"] {
            table
                .get_mut(key)
                .filter(|value| value.is_string())
                .into_iter()
                .for_each(|single| *single = json!([single]));
        }
        let entry = serde_json::from_value(table.into())
            .map_err(|error| Failure::invalid(format!("{source}: {error}. Correct it.")))?;
        Ok(Self { source: source.to_owned(), ..entry })
    }

    /// All that it says, as prose.
    pub fn text(&self) -> String {
        let labelled =
            |label: &str, text: &str| if text.is_empty() { String::new() } else { format!("\n{label}{text}") };
        let parts = [
            ("", &self.notes),
            ("Cause: ", &self.failure_root_cause),
            ("Learned: ", &self.learned.join("; ")),
            ("Tags: ", &self.tags.join(", ")),
        ];
        let rest: String = parts.iter().map(|(label, text)| labelled(label, text)).collect();
        format!("{} ({}, {}){rest}", self.action, self.status, text::prefix(&self.timestamp, 10))
    }
}

fn journal(call: &Call<'_>) -> Result<Vec<Entry>> {
    let whole = read_json(call, JOURNAL)?;
    let list = whole.as_array().or_else(|| whole.as_object()?.values().find_map(Value::as_array));
    list.into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .map(|table| Entry::from_table(table.clone(), JOURNAL))
        .collect()
}

/// The newest entries first. One that cannot be read becomes a warning.
pub fn entries(call: &Call<'_>, warnings: &mut Vec<String>) -> Result<Vec<Entry>> {
    let pages = pages_in(call, FOLDER)?;
    let from_page = |file| {
        read_page(file).and_then(|(table, notes)| Ok(vec![Entry { notes, ..Entry::from_table(table, file.shown())? }]))
    };
    let read = pages.iter().map(from_page).chain([journal(call)]);
    let mut entries: Vec<_> = read
        .filter_map(|entries| entries.map_err(|failure| warnings.push(format!("Skipped. {failure}"))).ok())
        .flatten()
        .collect();
    entries.sort_by(|left, right| right.timestamp.cmp(&left.timestamp));
    Ok(entries)
}

/// Runs [`recent`] or [`briefing`] through the pipeline, as if the memory had been asked.
pub fn read(
    engine: &Engine,
    door: &'static str,
    client: String,
    reader: fn(&Call<'_>) -> Result<Reply<Value>>,
) -> Envelope {
    let arguments = [("query".to_owned(), "(the whole memory)".into())].into_iter().collect();
    engine.read_as(&Request { tool: READER.to_owned(), arguments, door, client, ..Request::default() }, reader)
}

/// The memory as a resource: as many of the newest entries as fit.
pub fn recent(call: &Call<'_>) -> Result<Reply<Value>> {
    let (mut page, mut warnings) = (call.page(), Vec::new());
    let all = entries(call, &mut warnings)?;
    let shown: Vec<_> = all.iter().take_while(|entry| page.reserve(&[entry])).collect();
    let mut data = json!({"total": all.len(), "entries": shown});
    if shown.len() < all.len() {
        data["omitted"] = Page::omitted("older entries", "ask common-knowledge-asker").into();
    }
    Ok(Reply::new("The project's memory", data).with_warnings(warnings))
}

/// A few lines for the start of a conversation: what bears on the branch, then lessons and failures, then the newest.
pub fn briefing(call: &Call<'_>) -> Result<Reply<Value>> {
    const MOST_TOLD: usize = 5;
    let mut branch = htx_core::git_program::command(&call.project().root);
    let branch = htx_core::git_program::run(call, branch.args(["branch", "--show-current"]), b"").unwrap_or_default();
    let (terms, mut all) = (crate::ask::terms::Terms::of(&branch), entries(call, &mut Vec::new())?);
    all.sort_by_cached_key(|entry| {
        let shared_words = terms.counts(&entry.text()).iter().filter(|count| **count > 0).count();
        std::cmp::Reverse((shared_words, !entry.learned.is_empty() || !entry.failure_root_cause.is_empty()))
    });
    let line = |entry: &Entry| {
        let gist = [entry.learned.join("; "), entry.failure_root_cause.clone(), entry.notes.clone()]
            .into_iter()
            .find(|text| !text.is_empty());
        format!(
            "- {}",
            text::shorten(&format!("{}: {}", entry.action, gist.unwrap_or_default()).replace('\n', " "), 240)
        )
    };
    let lines: Vec<_> = all.iter().take(MOST_TOLD).map(line).collect();
    Ok(Reply::new("The most relevant memory", json!({"text": lines.join("\n")})))
}

impl MemoryManager for Handlers {
    fn run(call: &Call<'_>, input: MemoryManagerInput) -> Result<Reply<MemoryManagerOutput>> {
        let MemoryManagerInput { mut action, status, mut notes, mut learned, failure_root_cause, mut tags, action_id } =
            input;
        let mut failure_root_cause = failure_root_cause.unwrap_or_default();
        if action.trim().is_empty() || (status == MemoryManagerStatus::Failure && failure_root_cause.trim().is_empty())
        {
            return Err(Failure::invalid("An entry needs its `action`, and a failure also its `failure_root_cause`."));
        }
        let now = jiff::Timestamp::now();
        let mut action_id = action_id.map_or_else(
            || store::random_id(3).map(|random| format!("act-{}-{random}", now.strftime("%Y%m%d-%H%M%S"))),
            Ok,
        )?;
        let masked = mask(
            [&mut action, &mut notes, &mut failure_root_cause, &mut action_id]
                .into_iter()
                .chain(&mut learned)
                .chain(&mut tags),
        )?;
        if !htx_spec::is_plain_name(&action_id) {
            return Err(Failure::invalid(
                "An `action_id` is at most 64 letters, digits, `-`, `_` and `.`, and no secret. Leave it out to get one.",
            ));
        }
        if journal(call).unwrap_or_default().iter().any(|entry| entry.action_id == action_id) {
            return Err(Failure::new(
                Code::Conflict,
                format!("{JOURNAL} has the id `{action_id}`. Leave `action_id` out to get a new one."),
            ));
        }
        let file = call.writable(&format!("{FOLDER}/{}.md", action_id.to_lowercase()))?;
        let (timestamp, status) = (format!("{now:.3}"), status.as_str().to_owned());
        let entry = Entry {
            action_id: action_id.clone(),
            timestamp,
            action,
            status,
            tags,
            learned,
            failure_root_cause,
            ..Entry::default()
        };
        let mut header = Table::from_iter([("format".to_owned(), FORMAT.into())]);
        header.extend(json!(entry).as_object().cloned().unwrap_or_default());
        file.create(front_matter::page(&header, &notes).as_bytes())?;
        let path = file.shown().to_owned();
        let reply = Reply::new(format!("Recorded in {path}."), MemoryManagerOutput { action_id, path: path.clone() });
        Ok(reply.with_body("").with_artifacts([path]).with_warnings(masked))
    }
}
