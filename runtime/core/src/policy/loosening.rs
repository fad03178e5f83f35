//! Whether one policy allows anything that another does not.

use std::collections::BTreeSet;

use htx_spec::permissions::{CommandRule, Permissions, Verdict};
use htx_spec::tool::Access;

use crate::{Project, builtin};

/// Spells each root as the place where it really leads, so that swapping in a link is a change like any other.
pub fn with_resolved_roots(project: &Project, mut permissions: Permissions) -> Permissions {
    for root in permissions.read.iter_mut().chain(&mut permissions.write).flatten() {
        *root = project.resolved(root);
    }
    permissions
}

/// The key for `access`, and its roots.
pub fn roots(permissions: &Permissions, access: Access) -> (&'static str, &[String]) {
    let (key, own, default) = match access {
        Access::Read => ("read", &permissions.read, &builtin::PERMISSIONS.read),
        Access::Write => ("write", &permissions.write, &builtin::PERMISSIONS.write),
    };
    (key, own.as_ref().or(default.as_ref()).map_or(&[], Vec::as_slice))
}

/// Whether `wide` matches every command that `narrow` does.
fn covers(wide: &CommandRule, narrow: &CommandRule) -> bool {
    let has_no_condition = wide.with.is_empty() && wide.unless.is_empty();
    narrow.prefix.starts_with(&wide.prefix)
        && (has_no_condition || (wide.with == narrow.with && wide.unless == narrow.unless))
}

/// What `current` allows and `accepted` does not, in words for a person.
pub fn widenings(project: &Project, current: &Permissions, accepted: &Permissions) -> Vec<String> {
    let mut found = Vec::new();
    for access in [Access::Read, Access::Write] {
        let ((key, new), (_, old)) = (roots(current, access), roots(accepted, access));
        let was_covered =
            |root: &&String| old.iter().any(|old| project.root.join(root).starts_with(project.root.join(old)));
        found.extend(new.iter().filter(|root| !was_covered(root)).map(|root| format!("lets agents {key} `{root}`")));
    }
    // Roots bind an assistant's own tools only while the project sets them.
    for (key, new, old) in [("read", &current.read, &accepted.read), ("write", &current.write, &accepted.write)] {
        if new.is_none() && old.is_some() {
            found.push(format!("no longer limits where assistants {key}"));
        }
    }
    let only_in = |these: &[String], those: &[String]| -> Vec<String> {
        let those: BTreeSet<_> = those.iter().collect();
        these.iter().filter(|pattern| !those.contains(pattern)).cloned().collect()
    };
    found.extend(only_in(&accepted.deny, &current.deny).iter().map(|pattern| format!("no longer denies `{pattern}`")));
    let lifted = only_in(&current.allow, &accepted.allow);
    found.extend(lifted.iter().map(|pattern| format!("lifts the built-in denial of `{pattern}`")));
    for rule in accepted.commands.iter().filter(|rule| rule.verdict != Verdict::Allow) {
        if !current.commands.iter().any(|now| now.verdict >= rule.verdict && covers(now, rule)) {
            found.push(format!("drops the rule `{} {}`", rule.verdict.as_str(), rule.prefix.join(" ")));
        }
    }
    for rule in current.commands.iter().filter(|rule| rule.verdict == Verdict::Allow) {
        if !accepted.commands.iter().any(|old| old.verdict == Verdict::Allow && covers(old, rule)) {
            found.push(format!("allows the command `{}`", rule.prefix.join(" ")));
        }
    }
    found.iter().map(|reason| format!("permissions.toml {reason}")).collect()
}
