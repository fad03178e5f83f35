//! The many ways in which Windows lets one file be named. Nothing here touches the disk or the network.

use std::path::{Component, Path, PathBuf, Prefix};

const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

fn has_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// `text` with backslashes, and without a prefix that only says how it is to be parsed.
pub fn unprefixed(text: &str) -> String {
    let text = text.replace('/', "\\");
    match [r"\\?\", r"\\.\", r"\??\"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        Some(rest) if has_drive(rest) => rest.to_owned(),
        Some(rest) if rest.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(r"unc\")) => {
            format!(r"\{}", &rest[3..])
        }
        _ => text,
    }
}

/// The drive and the rest, where `given` is a drive's share on this machine, or a path of Git Bash.
fn on_drive(given: &str, text: &str) -> Option<String> {
    let (drive, rest) = match text.strip_prefix(r"\\") {
        Some(shared) => {
            let (host, rest) = shared.split_once('\\')?;
            let own = std::env::var("COMPUTERNAME").unwrap_or_default();
            ["localhost", "127.0.0.1", &own].iter().find(|name| name.eq_ignore_ascii_case(host))?;
            let (share, rest) = rest.split_once('\\').unwrap_or((rest, ""));
            (share.strip_suffix('$')?, rest)
        }
        None => given.starts_with('/').then(|| text[1..].split_once('\\').unwrap_or((&text[1..], "")))?,
    };
    match drive {
        "tmp" => Some(std::env::temp_dir().join(rest).display().to_string()),
        _ => Some(format!(r"{drive}:\{rest}")).filter(|path| has_drive(path)),
    }
}

/// The file that Windows opens for `given` in the folder `base`. A stream counts as the file that carries it.
pub fn joined(base: &Path, given: &str) -> PathBuf {
    let text = unprefixed(given);
    let text = on_drive(given, &text).unwrap_or(text);
    let is_on_own_drive =
        has_drive(&text) && base.to_string_lossy().to_lowercase().starts_with(&text[..2].to_lowercase());
    let text = if is_on_own_drive && !text[2..].starts_with('\\') { &text[2..] } else { &text };
    let opened = |part: Component<'_>| match (part, part.as_os_str().to_string_lossy()) {
        (Component::Normal(_), name) => {
            name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).to_owned()
        }
        (_, other) => other.into_owned(),
    };
    let parts: PathBuf = Path::new(text).components().map(opened).filter(|part| !part.is_empty()).collect();
    if parts.as_os_str().is_empty() { base.to_owned() } else { base.join(parts) }
}

/// Why `given` is no plain file's name, for a tool that must act on exactly the name that it is given.
pub fn oddity(given: &str) -> Option<&'static str> {
    let text = unprefixed(given);
    let is_device = |name: &str| {
        let stem = name.split('.').next().unwrap_or_default().trim_end().to_lowercase();
        let number = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
        DEVICES.contains(&stem.as_str())
            || number.is_some_and(|number| number.chars().count() == 1 && "0123456789¹²³".contains(number))
    };
    Path::new(&text).components().find_map(|part| match (part, part.as_os_str().to_string_lossy()) {
        (Component::Prefix(prefix), _) => match prefix.kind() {
            Prefix::Disk(_) if !text[2..].starts_with('\\') => Some("has a drive but does not start at its top"),
            Prefix::Disk(_) | Prefix::UNC(..) => None,
            _ => Some("names a device"),
        },
        (Component::Normal(_), name) if is_device(&name) => Some("has a name that Windows keeps for a device"),
        (Component::Normal(_), name) if name.contains(':') => Some("names a stream inside a file"),
        (Component::Normal(_), name) if name.ends_with(['.', ' ']) => {
            Some("has a name whose final dot or space Windows drops")
        }
        _ => None,
    })
}

/// The machine and share that `path` lies on, in lower case.
pub fn share_of(path: &Path) -> Option<String> {
    match path.components().next()? {
        Component::Prefix(prefix) if matches!(prefix.kind(), Prefix::UNC(..)) => {
            Some(prefix.as_os_str().to_string_lossy().replace('/', "\\").to_lowercase())
        }
        _ => None,
    }
}
