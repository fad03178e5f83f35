//! `common.truth-keeper`.

use htx_core::front_matter::{self, Table};
use htx_core::text::{self, counted, slug};
use htx_core::{Call, Code, Failure, Page, Reply, Result, digest};
use htx_spec::choices_hint;
use serde_json::{Value, json};

use crate::{
    FORMAT, Fact, Handlers, TruthKeeper, TruthKeeperAction as Action, TruthKeeperInput, TruthKeeperOutput, mask,
    pages_in, read_json, read_page,
};

const FOLDER: &str = ".memory/truth";
const SINGLE_FILE: &str = ".memory/truth.json";

/// A file name for `name`, which no other name shares.
fn file_name(name: &str) -> String {
    let (name, plain) = (name.trim().to_lowercase(), slug(name));
    if plain == name && plain.len() <= 60 {
        plain
    } else {
        format!("{}-{}", text::prefix(&plain, 40), &digest(name)[..8])
    }
}

fn path_of(domain: &str, key: &str) -> String {
    format!("{FOLDER}/{}/{}.md", file_name(domain), file_name(key))
}

impl Fact {
    pub fn text(&self) -> String {
        format!(
            "{}/{}: {}{}",
            self.domain,
            self.key,
            self.value,
            self.description.as_ref().map(|why| format!(" ({why})")).unwrap_or_default()
        )
    }
}

/// Each fact with its source. One that cannot be read becomes a warning.
pub fn facts(call: &Call<'_>, warnings: &mut Vec<String>) -> Result<Vec<(String, Fact)>> {
    let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut facts = Vec::new();
    for file in pages_in(call, FOLDER)? {
        let Ok((header, value)) = read_page(&file).map_err(|failure| warnings.push(format!("Skipped. {failure}")))
        else {
            continue;
        };
        let mut from_path = file.shown().trim_end_matches(".md").rsplit('/').map(str::to_owned);
        let mut name =
            |key: &str| header.get(key).map(spelled).into_iter().chain(from_path.next()).next().unwrap_or_default();
        let (key, domain) = (name("key"), name("domain"));
        facts.push((
            file.shown().to_owned(),
            Fact { domain, key, value, description: header.get("description").map(spelled) },
        ));
    }
    let older = read_json(call, SINGLE_FILE)
        .map_err(|failure| warnings.push(format!("Skipped. {failure}")))
        .unwrap_or_default();
    for (domain, keys) in older.get("domains").unwrap_or(&older).as_object().into_iter().flatten() {
        for (key, stated) in keys
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !call.project().root.join(path_of(domain, key)).exists())
        {
            let fact = Fact {
                domain: domain.clone(),
                key: key.clone(),
                value: spelled(stated.get("value").unwrap_or(stated)),
                description: stated.get("description").map(spelled),
            };
            facts.push((SINGLE_FILE.to_owned(), fact));
        }
    }
    Ok(facts)
}

impl TruthKeeper for Handlers {
    fn run(call: &Call<'_>, mut input: TruthKeeperInput) -> Result<Reply<TruthKeeperOutput>> {
        let texts = [&mut input.domain, &mut input.key, &mut input.value, &mut input.description];
        let mut warnings = Vec::from_iter(mask(texts.into_iter().flatten())?);
        // `password = …` is a secret only when the two stand together.
        if let (Some(key), Some(value)) = (&input.key, &mut input.value) {
            let mut both = format!("{key} = {value}");
            warnings.extend(
                mask([&mut both])?
                    .inspect(|_| *value = both.split_once(" = ").map_or("", |(_, masked)| masked).to_owned()),
            );
        }
        let mut known = facts(call, &mut warnings)?;
        if input.action == Action::List {
            known.retain(|(_, fact)| {
                input.domain.as_ref().is_none_or(|domain| file_name(domain) == file_name(&fact.domain))
            });
            let (total, mut page) = (known.len(), call.page());
            let facts: Vec<_> =
                known.into_iter().map(|(_, fact)| fact).take_while(|fact| page.reserve(&[fact])).collect();
            warnings.extend(
                (facts.len() < total).then(|| Page::omitted(&counted(total - facts.len(), "fact"), "name a domain")),
            );
            return Ok(reply(counted(total, "fact"), facts, None).with_warnings(warnings));
        }
        let domain = input.domain.unwrap_or_else(|| "general".to_owned());
        let key = input
            .key
            .filter(|key| !key.trim().is_empty())
            .ok_or_else(|| Failure::invalid(format!("`{}` needs `key`.", input.action.as_str())))?;
        let path = path_of(&domain, &key);
        let present = known.iter().find(|(_, fact)| path_of(&fact.domain, &fact.key) == path);
        let missing = || {
            let hint = choices_hint(
                &format!("{domain}/{key}"),
                known.iter().map(|(_, fact)| format!("{}/{}", fact.domain, fact.key)),
            );
            Failure::new(Code::NotFound, format!("There is no fact `{domain}/{key}`. {hint}"))
        };
        let previous = present.map(|(_, fact)| fact.value.clone());
        let reply = match (input.action, present) {
            (Action::Set, _) => {
                let value = input.value.ok_or_else(|| Failure::invalid("`set` needs `value`."))?;
                let description = input.description.or_else(|| present?.1.description.clone());
                let header = [
                    ("format", json!(FORMAT)),
                    ("domain", json!(domain)),
                    ("key", json!(key)),
                    ("description", json!(description)),
                ];
                let header: Table = header
                    .into_iter()
                    .filter(|(_, value)| !value.is_null())
                    .map(|(key, value)| (key.to_owned(), value))
                    .collect();
                let file = call.writable(&path)?;
                // A file that is there but was skipped may be of a newer format.
                if file.real().exists() {
                    read_page(&call.readable(&path)?)?;
                }
                let _alone = file.lock()?;
                file.replace(front_matter::page(&header, &value).as_bytes())?;
                reply(format!("Stored in {path}."), vec![Fact { domain, key, value, description }], previous)
                    .with_artifacts([path])
            }
            (_, None) => return Err(missing()),
            (Action::Delete, Some((source, _))) if source == SINGLE_FILE => {
                return Err(Failure::invalid(format!(
                    "That fact is in {SINGLE_FILE}, which htx only reads. Delete it there."
                )));
            }
            (Action::Delete, Some((source, _))) => call
                .writable(source)?
                .remove()
                .map(|()| reply(format!("Deleted {domain}/{key}."), Vec::new(), previous))?,
            (_, Some((source, fact))) => reply(format!("From {source}."), vec![fact.clone()], None),
        };
        Ok(reply.with_warnings(warnings))
    }
}

fn reply(summary: String, facts: Vec<Fact>, previous: Option<String>) -> Reply<TruthKeeperOutput> {
    let lines: Vec<_> =
        facts.iter().map(Fact::text).chain(previous.iter().map(|value| format!("It was: {value}"))).collect();
    Reply::new(summary, TruthKeeperOutput { facts, previous }).with_body(lines.join("\n"))
}
