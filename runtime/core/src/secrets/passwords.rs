//! Passwords on a command line. People choose them, so only their place gives them away.

use std::sync::LazyLock;

use regex::Regex;

use super::MASK;

const NAMES: [&str; 6] = ["password", "passwd", "_pwd", "secret", "token", "_key"];

/// Whether an option or a variable of this name holds a secret.
pub fn is_name(word: &str) -> bool {
    NAMES.iter().any(|name| word.to_ascii_lowercase().ends_with(name))
}

/// For a log, where masking too much costs little.
pub fn mask(line: &str) -> String {
    let (mut previous, has_client) = ("", ["mysql", "mariadb", "sshpass"].iter().any(|client| line.contains(client)));
    let mask_word = |piece| {
        let word = str::trim_end(piece);
        let before = std::mem::replace(&mut previous, word);
        let kept = match (word.split_once('='), word.split_once(':')) {
            (Some((name, _)), _) if is_name(name) => name.len() + 1,
            (_, Some((user, _))) if ["-u", "--user"].contains(&before) => user.len() + 1,
            _ if before.starts_with("--") && is_name(before) && !word.starts_with('-') => 0,
            _ if before == "-p" && line.contains("sshpass") => 0,
            _ if has_client && word.starts_with("-p") => 2,
            _ => word.len(),
        };
        if kept == word.len() { piece.to_owned() } else { format!("{}{MASK}{}", &word[..kept], &piece[word.len()..]) }
    };
    line.split_inclusive(char::is_whitespace).map(mask_word).collect()
}

/// For text that is kept for its meaning, so only what can hardly be anything else.
pub fn mask_plain_ones(text: &str) -> String {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        let mysql = r"\b(?:mysql|mariadb)\w*(?: +-[A-Za-z](?: +[\w.]+|[\w.]*))*? +-p";
        crate::text::pattern(&format!(r"(\b[A-Z_]*(?:PASSWORD|PASSWD|_PWD)=|--password=|{mysql})[^\s$<\[`][^\s`]*"))
    });
    PLACES.replace_all(text, format!("${{1}}{MASK}")).into_owned()
}
