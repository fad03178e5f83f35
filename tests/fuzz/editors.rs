//! Adding an entry to any JSON or TOML file gives that entry, and changes no other value.

#![no_main]
#![allow(dead_code)]

#[path = "../../runtime/setup/src/merge/mod.rs"]
mod merge;

// The editors take only a hash from the core, and building all of that would take minutes.
extern crate self as htx_core;
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), bytes.as_ref()))
}

use htx_spec::adapter::Format;
use merge::Text;
use merge::tree::{Made, Slot, editor};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|source: &str| {
    for editor in [Format::Json, Format::Toml].map(editor) {
        let (mut text, path) = (Text::new("a", source), ["a".to_owned()]);
        let Ok(mut wanted) = editor.value(&text) else { continue };
        if !wanted.is_object() || !wanted.get("a").is_none_or(|table| table.is_object() && table.get("ours").is_none()) {
            continue;
        }
        editor.append(&mut text, &path, &[(Some("ours".to_owned()), json!({"b": [1]}))], &mut Made::default());
        wanted["a"]["ours"] = json!({"b": [1]});
        assert_eq!(editor.value(&text).ok().as_ref(), Some(&wanted), "{source:?} became {:?}", text.body);
        editor.remove(&mut text, &path, &[Slot::Key("ours".to_owned())]);
        let mut left = editor.value(&text).unwrap_or_else(|_| panic!("{source:?} became {:?}", text.body));
        left["a"]["ours"] = json!({"b": [1]});
        assert_eq!(left, wanted, "{source:?} became {:?}", text.body);
    }
});
