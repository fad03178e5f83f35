//! The profile for macOS's `sandbox-exec`. Of several rules that match, the last decides.

use std::collections::BTreeSet;
use std::path::Path;

use crate::{Cover, Covering, Grant, View};

const START: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper" "com.apple.logd"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/dtracehelper"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.networkd" "com.apple.SystemConfiguration.configd"))
"#;

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// A glob as a regular expression that ignores letter case, with no anchor at its end.
fn expression(glob: &str) -> String {
    let (mut rest, mut expression) = (glob, "^".to_owned());
    while let Some(letter) = rest.chars().next() {
        let (taken, part) = match letter {
            '*' if rest.starts_with("**/") => (3, "(.*/)?".to_owned()),
            '*' => (1, "[^/]*".to_owned()),
            // The letter that it escapes gets its own escape.
            '\\' => (1, String::new()),
            _ if letter.is_ascii_alphabetic() => {
                (1, format!("[{}{}]", letter.to_ascii_lowercase(), letter.to_ascii_uppercase()))
            }
            _ if ".+?()[]{}|^$".contains(letter) => (1, format!("\\{letter}")),
            _ => (letter.len_utf8(), letter.to_string()),
        };
        (rest, expression) = (&rest[taken..], expression + &part);
    }
    expression
}

pub fn profile(view: &View, covers: &[Cover], temp: &Path, network: bool) -> String {
    let rule = |verdict: &str, filter: &str, path: &Path| {
        format!("({verdict} ({filter} {}))\n", quoted(&path.to_string_lossy()))
    };
    let by_name =
        |verdict: &str, glob: &str, end: &str| format!("({verdict} (regex {}))\n", quoted(&(expression(glob) + end)));
    let mut profile = [START, if network { NETWORK } else { "" }].concat();
    for tree in &view.trees {
        let verdict = match tree.grant {
            Grant::Nothing => "deny file-read-data",
            Grant::Read => "allow file-read*",
            Grant::Cache | Grant::Root => "allow file-read* file-write*",
        };
        profile += &rule(verdict, "subpath", &tree.path);
    }
    for glob in &view.protected {
        profile += &by_name("deny file-write*", glob, "(/|$)");
        // A folder of settings could be filled under another name, and then renamed.
        if let Some((folder, _)) = glob
            .rsplit_once('/')
            .filter(|(folder, _)| folder.rsplit('/').next().is_some_and(|name| name.starts_with('.')))
        {
            profile += &by_name("deny file-write-create", folder, "$");
        }
    }
    for cover in covers {
        let verdict = match cover.with {
            Covering::Hidden | Covering::Text(_) => "deny file-read-data file-write* file-link",
            Covering::ReadOnly | Covering::StandIn => "deny file-write* file-link",
        };
        profile += &rule(verdict, "subpath", Path::new(&cover.path));
    }
    // Rules go by path, so renaming a folder would uncover what is in it.
    let holders: BTreeSet<_> = covers.iter().flat_map(|cover| Path::new(&cover.path).ancestors().skip(1)).collect();
    profile.extend(holders.iter().map(|folder| rule("deny file-write-unlink", "literal", folder)));
    profile + &rule("allow file-read* file-write* network-bind network-outbound", "subpath", temp)
}
