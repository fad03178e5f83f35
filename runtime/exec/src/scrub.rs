//! Configuration of git and Cargo, less its credentials.

use htx_core::secrets::{Rules, redact};

/// In the name of a key or a section.
const SIGNS: [&str; 9] = ["token", "pass", "secret", "auth", "credential", "header", "cookie", "apikey", "oauth"];

fn is_telling(name: &str) -> bool {
    let name = name.to_lowercase().replace("author", "");
    SIGNS.iter().any(|sign| name.contains(sign))
}

/// `line` with no user, password or query in its addresses.
fn without_logins(line: &str) -> String {
    let mut parts = line.split("://");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |kept, part| {
        let (address, rest) = part.split_at(part.find(['"', '\'', ' ', '\r', '\n']).unwrap_or(part.len()));
        let login = address.rfind('@').filter(|end| &address[..*end] != "git").map_or(0, |end| end + 1);
        format!("{kept}://{}{rest}", address[login..].split('?').next().unwrap_or_default())
    })
}

/// `None` if there is nothing to leave out.
pub fn configuration(text: &str) -> Option<String> {
    let (mut kept, mut is_in_secret_section) = (String::new(), false);
    let joined = text.replace("\\\r\n", "").replace("\\\n", "");
    for line in joined.split_inclusive('\n') {
        let start = line.trim_start();
        if let Some(heading) = start.strip_prefix('[') {
            is_in_secret_section = is_telling(heading.split([' ', '"', ']', '.']).next().unwrap_or_default());
        }
        let key = start
            .rsplit_once(']')
            .filter(|_| start.starts_with('['))
            .map_or(start, |(_, after)| after)
            .split('=')
            .next()
            .unwrap_or_default();
        let line = without_logins(line);
        if !(is_in_secret_section
            || is_telling(key)
            || start.starts_with(['#', ';'])
            || redact(&line, Rules::All) != line)
        {
            kept += &line;
        }
    }
    (kept != joined).then_some(kept)
}
