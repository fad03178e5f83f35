//! Owning some keys and list items of a JSON or TOML file.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use htx_spec::adapter::Format;
use htx_spec::{Mistake, Mistakes};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::Json;
use super::toml::Toml;
use super::{Text, value_fingerprint};

pub type Path = [String];
/// A key with its value, or an item of a list.
pub type Member = (Option<String>, Value);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    Key(String),
    Index(usize),
}

/// The edits of one syntax. Each parses the text anew, so none depends on another's offsets.
pub trait Editor {
    fn value(&self, text: &Text) -> Result<Value, Mistakes>;
    fn line(&self, text: &Text, path: &Path) -> usize;
    /// Whether our items can stand among the user's in one list.
    fn merges_lists(&self) -> bool;
    /// Adds `members` to the table or list at `path`, which is made if need be.
    fn append(&self, text: &mut Text, path: &Path, members: &[Member], made: &mut Made);
    fn replace(&self, text: &mut Text, path: &Path, value: &Value);
    fn remove(&self, text: &mut Text, path: &Path, slots: &[Slot]);
    /// The text of the value at `path`, if it can be put back later.
    fn source<'t>(&self, text: &'t Text, path: &Path) -> Option<&'t str>;
    /// Takes back an entry of [`Made`].
    fn unmake(&self, text: &mut Text, path: &Path, was: Option<&str>);
}

pub fn editor(format: Format) -> &'static dyn Editor {
    if format == Format::Toml { &Toml } else { &Json }
}

/// The tables and lists that we made or reshaped to hold our entries, each with the text that stood there, if any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Made(BTreeMap<String, Option<String>>);

impl Made {
    pub fn record(&mut self, path: &Path, was: Option<&str>) {
        self.0.entry(pointer(path)).or_insert_with(|| was.map(str::to_owned));
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What is ours in one file, by JSON pointer and fingerprint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ownership {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub items: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "Made::is_empty")]
    made: Made,
}

/// What we want in one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entries {
    pub keys: Vec<(Vec<String>, Value)>,
    pub items: Vec<(Vec<String>, Value)>,
    pub catch_all: Option<String>,
}

/// One of our keys, changed by hand.
pub struct HandEdit {
    pub key: String,
    pub found: Value,
    pub wanted: Option<Value>,
}

#[derive(Default)]
pub struct Merged {
    pub ownership: Ownership,
    pub hand_edits: Vec<HandEdit>,
    /// Keys where the user has another value, which stays.
    pub kept: Vec<String>,
}

pub fn pointer(path: &Path) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

fn path_of(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect()
}

impl Entries {
    /// Adds the leaves of `value`. A path that matches one of `whole` is a leaf whatever it holds.
    pub fn add(&mut self, path: Vec<String>, value: Value, whole: &[String], editor: &dyn Editor) {
        let matches = |pattern: &String| {
            pattern.split('/').count() == path.len()
                && pattern.split('/').zip(&path).all(|(part, key)| part == "*" || part == key)
        };
        match value {
            value if whole.iter().any(matches) => self.keys.push((path, value)),
            Value::Object(table) => {
                table.into_iter().for_each(|(key, value)| self.add([&path[..], &[key]].concat(), value, whole, editor))
            }
            Value::Array(items) if editor.merges_lists() => {
                self.items.extend(items.into_iter().map(|item| (path.clone(), item)))
            }
            leaf => self.keys.push((path, leaf)),
        }
    }

    /// The entries of `document` that `ownership` covers.
    pub fn owned_in(document: &Value, ownership: &Ownership) -> Self {
        let keys = ownership.keys.keys().filter_map(|at| Some((path_of(at), document.pointer(at)?.clone()))).collect();
        let items = ownership.items.iter().flat_map(|(at, ours)| {
            let items = document.pointer(at).and_then(Value::as_array).into_iter().flatten();
            items.filter(|item| ours.contains(&value_fingerprint(item))).map(|item| (path_of(at), item.clone()))
        });
        Self { keys, items: items.collect(), catch_all: None }
    }
}

/// Makes `text` hold `wanted` and none of the rest of `owned`. A hand edit stays as it is, unless `overwrite`.
pub fn merge(
    editor: &dyn Editor,
    text: &mut Text,
    owned: &Ownership,
    wanted: &Entries,
    overwrite: bool,
) -> Result<Merged, Mistakes> {
    let mut merger = Merger { editor, text, wanted, merged: Merged::default() };
    merger.merged.ownership.made = owned.made.clone();
    merger.update_keys(owned, overwrite)?;
    merger.update_items(owned)?;
    merger.add_missing()?;
    merger.prune()?;
    Ok(merger.merged)
}

struct Merger<'a> {
    editor: &'a dyn Editor,
    text: &'a mut Text,
    wanted: &'a Entries,
    merged: Merged,
}

impl Merger<'_> {
    fn update_keys(&mut self, owned: &Ownership, overwrite: bool) -> Result<(), Mistakes> {
        let document = self.editor.value(self.text)?;
        let wanted: BTreeMap<_, _> = self.wanted.keys.iter().map(|(path, value)| (pointer(path), value)).collect();
        let mut stale = BTreeMap::<Vec<String>, Vec<Slot>>::new();
        for (at, written) in &owned.keys {
            let (Some(found), wanted, mut path) = (document.pointer(at), wanted.get(at).copied(), path_of(at)) else {
                continue;
            };
            if wanted != Some(found) && value_fingerprint(found) != *written && !overwrite {
                self.merged.hand_edits.push(HandEdit {
                    key: path.join("."),
                    found: found.clone(),
                    wanted: wanted.cloned(),
                });
            } else if let Some(wanted) = wanted {
                if wanted != found {
                    self.editor.replace(self.text, &path, wanted);
                }
                self.merged.ownership.keys.insert(at.clone(), value_fingerprint(wanted));
            } else if let Some(key) = path.pop() {
                stale.entry(path).or_default().push(Slot::Key(key));
            }
        }
        stale.iter().for_each(|(path, slots)| self.editor.remove(self.text, path, slots));
        Ok(())
    }

    fn update_items(&mut self, owned: &Ownership) -> Result<(), Mistakes> {
        let document = self.editor.value(self.text)?;
        let wanted: HashSet<_> =
            self.wanted.items.iter().map(|(path, item)| (pointer(path), value_fingerprint(item))).collect();
        for (at, ours) in &owned.items {
            let (mut unseen, mut stale) = (ours.clone(), Vec::new());
            for (index, item) in document.pointer(at).and_then(Value::as_array).into_iter().flatten().enumerate() {
                match unseen.take(&value_fingerprint(item)) {
                    Some(mark) if wanted.contains(&(at.clone(), mark.clone())) => {
                        self.merged.ownership.items.entry(at.clone()).or_default().insert(mark);
                    }
                    Some(_) => stale.push(Slot::Index(index)),
                    None => {}
                }
            }
            self.editor.remove(self.text, &path_of(at), &stale);
        }
        Ok(())
    }

    fn add_missing(&mut self) -> Result<(), Mistakes> {
        let mut groups: Vec<(&Path, bool, Vec<Member>)> = Vec::new();
        let keys = self
            .wanted
            .keys
            .iter()
            .filter_map(|(path, value)| path.split_last().map(|(key, parent)| (parent, Some(key), value)));
        for (parent, key, value) in keys.chain(self.wanted.items.iter().map(|(path, item)| (&path[..], None, item))) {
            let member = (key.cloned(), value.clone());
            match groups.iter_mut().find(|(path, ..)| *path == parent) {
                Some((.., members)) => members.push(member),
                None => groups.push((parent, key.is_none(), vec![member])),
            }
        }
        for (path, is_list, mut members) in groups {
            let present = self.container(path, is_list)?;
            let mut seen: HashSet<_> = present.as_array().into_iter().flatten().map(value_fingerprint).collect();
            let Merged { ownership, kept, .. } = &mut self.merged;
            members.retain(|(key, value)| {
                let mark = value_fingerprint(value);
                let Some(key) = key else {
                    return seen.insert(mark.clone()) && ownership.items.entry(pointer(path)).or_default().insert(mark);
                };
                let full = [path, std::slice::from_ref(key)].concat();
                let theirs = present.get(key);
                kept.extend(theirs.filter(|theirs| *theirs != value).map(|_| full.join(".")));
                theirs.is_none() && ownership.keys.insert(pointer(&full), mark).is_none()
            });
            if !members.is_empty() {
                self.editor.append(self.text, path, &members, &mut ownership.made);
            }
        }
        Ok(())
    }

    /// The table or list at `path`, or null. A plain string on the way is reshaped into one that means the same.
    fn container(&mut self, path: &Path, is_list: bool) -> Result<Value, Mistakes> {
        let mut node = self.editor.value(self.text)?;
        for depth in 1..=path.len() {
            let (here, wants_list) = (&path[..depth], is_list && depth == path.len());
            let Some(found) = node.get_mut(&here[depth - 1]).map(Value::take) else { return Ok(Value::Null) };
            if if wants_list { found.is_array() } else { found.is_object() } {
                node = found;
                continue;
            }
            let reshaped = match (&found, &self.wanted.catch_all) {
                (Value::Null, _) => Some(if wants_list { json!([]) } else { json!({}) }),
                (Value::String(_), _) if wants_list => Some(json!([found])),
                (Value::String(_), Some(key)) => Some(json!({key: found})),
                _ => None,
            };
            let Some((reshaped, was)) = reshaped.zip(self.editor.source(self.text, here)) else {
                let message = format!(
                    "`{}` should be a {}. Correct it.",
                    here.join("."),
                    if wants_list { "list" } else { "table" }
                );
                return Err(Mistake::new(&self.text.path, self.editor.line(self.text, here), message).into());
            };
            self.merged.ownership.made.record(here, Some(was));
            self.editor.replace(self.text, here, &reshaped);
            node = reshaped;
        }
        Ok(node)
    }

    /// Takes back each container that holds nothing of ours any more, unless the user has put something in it.
    fn prune(&mut self) -> Result<(), Mistakes> {
        let Ownership { keys, items, made } = &mut self.merged.ownership;
        let is_in_use =
            |at: &str| keys.keys().chain(items.keys()).any(|ours| ours == at || ours.starts_with(&format!("{at}/")));
        let unused: Vec<_> = made.0.extract_if(.., |at, _| !is_in_use(at)).collect();
        for (at, was) in unused.into_iter().rev() {
            let document = self.editor.value(self.text)?;
            let held: Vec<&Value> = match document.pointer(&at) {
                Some(Value::Array(items)) => items.iter().collect(),
                Some(Value::Object(table)) => table.values().collect(),
                _ => continue,
            };
            let string = was.as_ref().and_then(|was| serde_json::from_str::<Value>(was).ok()).filter(Value::is_string);
            if held.into_iter().eq(&string) {
                self.editor.unmake(self.text, &path_of(&at), was.as_deref());
            }
        }
        // Whatever went wrong in an edit must surface here, and not in the user's assistant.
        self.editor.value(self.text).map(drop)
    }
}
