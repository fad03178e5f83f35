//! Any text is read as PowerShell and as cmd, and gives no empty pipeline, stage or word.

#![no_main]
#![allow(dead_code)]

#[path = "../../runtime/guard/src/shell/windows/syntax.rs"]
mod syntax;

use syntax::{Dialect, Part, Script, Token};

fn check(script: &Script) {
    assert!(script.iter().all(|pipeline| !pipeline.is_empty() && pipeline.iter().all(|stage| !stage.is_empty())));
    for token in script.iter().flatten().flatten() {
        let Token::Word(parts) = token else { continue };
        assert!(!parts.is_empty());
        for part in parts {
            if let Part::Group(inner) | Part::Block(inner) = part {
                check(inner);
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    [Dialect::PowerShell, Dialect::Cmd].into_iter().for_each(|dialect| check(&syntax::parse(text, dialect).0));
});
