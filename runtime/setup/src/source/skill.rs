//! `.higpertext/skills/NAME/`.

use std::collections::BTreeMap;

use htx_core::builtin::ADAPTERS;
use htx_core::sources::Sources;
use htx_core::text;
use htx_core::transaction::Content;
use htx_spec::{Mistake, Mistakes};
use serde::Deserialize;

use super::front_matter::{self, FrontMatter};
use super::{Audience, Names, files_under, list, needing_trust};

pub const FOLDER: &str = ".higpertext/skills";
pub const MAIN: &str = "SKILL.md";
pub const MANUAL: &str = "disable-model-invocation";

/// By path within the skill.
pub type Files = BTreeMap<String, Content>;

pub struct Skill {
    pub name: String,
    pub files: Files,
    /// Only a person starts it.
    pub is_manual: bool,
    pub audience: Audience,
    pub needs_trust: Vec<String>,
}

/// Skills are an open format, so other keys pass through.
#[derive(Deserialize)]
struct Header {
    description: String,
    #[serde(default, deserialize_with = "list")]
    profiles: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    assistants: Vec<String>,
}

/// The files of the skill in `folder`. A denied file, such as a `.env` for its scripts, is left where it is.
pub fn read_files(sources: &mut Sources, folder: &str, notes: &mut Vec<String>) -> Result<Files, Mistake> {
    let mut files = Files::new();
    for within in files_under(sources, folder)? {
        let path = format!("{folder}/{within}");
        if sources.is_denied(&path) {
            notes.push(format!("{path} is a denied file, so it was not copied."));
        } else if let Some(bytes) = sources.bytes(&path)? {
            files.insert(within, Content { bytes, executable: sources.is_executable(&path) });
        }
    }
    Ok(files)
}

pub fn load_all(sources: &mut Sources, names: &Names, mistakes: &mut Mistakes, notes: &mut Vec<String>) -> Vec<Skill> {
    let mut skills = Vec::new();
    for name in
        sources.list(FOLDER).iter().filter_map(|entry| entry.strip_suffix('/')).filter(|name| !name.starts_with('.'))
    {
        let folder = format!("{FOLDER}/{name}");
        // Git keeps no empty folder, so one must not count either.
        if let Some(files) = mistakes.keep(read_files(sources, &folder, notes)).filter(|files| !files.is_empty()) {
            skills.extend(mistakes.keep(Skill::new(&folder, name, files, names)));
        }
    }
    skills
}

impl Skill {
    pub fn new(folder: &str, name: &str, mut files: Files, names: &Names) -> Result<Self, Mistakes> {
        let file = format!("{folder}/{MAIN}");
        let marks_manual = |(path, mark): &(String, String)| {
            files.get(path).is_some_and(|found| text::decode(&found.bytes).contains(mark))
        };
        let is_marked = ADAPTERS.iter().filter_map(|adapter| adapter.dialect.manual_skill.as_ref()).any(marks_manual);
        let main = files
            .get_mut(MAIN)
            .ok_or_else(|| Mistake::new(&file, 1, "a skill needs this file, with a `description`. Add it."))?;
        let decoded = text::decode(&main.bytes).into_owned();
        let text = text::with_plain_line_ends(&decoded);
        let front = FrontMatter::parse(&file, &text)?;
        let mut audience = Audience::default();
        front.document(&file).decode(|header: &mut Header, document| {
            audience = Audience::checked(&header.profiles, &header.assistants, names, document);
            if header.description.trim().is_empty() {
                document.flag("description", "the description is how a model finds the skill. Write one.");
            }
        })?;
        let mut table = front.table.clone();
        table.entry("name").or_insert(name.into());
        if is_marked {
            table.insert(MANUAL.to_owned(), true.into());
        }
        let is_strict = table == front.table && !front.was_loose && text.starts_with("---");
        main.bytes = if is_strict { decoded } else { front_matter::page(&table, front.body) }.into_bytes();
        let owner = format!("the skill `{name}`");
        let mut needs_trust: Vec<_> =
            ADAPTERS.iter().flat_map(|adapter| needing_trust(adapter, &table, &owner)).collect();
        needs_trust.extend(super::command::programs_in(front.body, &owner));
        Ok(Self {
            name: name.to_owned(),
            is_manual: table.get(MANUAL).is_some_and(|flag| flag == true),
            files,
            audience,
            needs_trust,
        })
    }
}
