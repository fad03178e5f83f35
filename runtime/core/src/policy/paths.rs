//! The path rules of one `permissions.toml`, and the built-in ones.

use std::path::{Path, PathBuf};

use htx_spec::permissions::{self, Permissions, Verdict};
use htx_spec::tool::Access;
use serde::{Deserialize, Serialize};

use super::Decision;
use super::pattern::{Level, Pattern, Target};
use crate::assistants::Assistants;
use crate::builtin::{ADAPTERS, PATH_RULES};
use crate::project::resolve;
use crate::sources::Sources;
use crate::{Code, Project, git_program, store};

const ASK_THE_USER: &str = "Tell the user if you need it.";

#[derive(Serialize, Deserialize)]
pub struct PathRule {
    pub decision: Decision,
    pub patterns: Vec<Pattern>,
    except: Vec<Pattern>,
    /// Whether `allow` can lift it.
    liftable: bool,
}

impl PathRule {
    fn new(code: Code, rule: &str, reason: &str, patterns: Vec<Pattern>) -> Self {
        let (verdict, reason) = match code {
            Code::NeedsConfirmation => (Verdict::Ask, reason.to_owned()),
            _ => (Verdict::Deny, format!("{reason} {ASK_THE_USER}")),
        };
        let decision = Decision { verdict, code, rule: rule.to_owned(), reason };
        Self { decision, patterns, except: Vec::new(), liftable: false }
    }

    fn builtin(project: &Project, code: Code, rule: &permissions::PathRule) -> Self {
        let made = Self::new(code, &rule.id, &rule.reason, patterns(project, &rule.patterns));
        Self { except: patterns(project, &rule.except), liftable: true, ..made }
    }

    pub fn catches(&self, level: Level<'_>) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(level));
        any(&self.patterns) && !any(&self.except)
    }

    pub fn leads_through(&self, level: Level<'_>) -> bool {
        self.patterns.iter().any(|pattern| pattern.leads_through(level))
    }
}

fn patterns<'a>(project: &Project, texts: impl IntoIterator<Item = &'a String>) -> Vec<Pattern> {
    texts.into_iter().map(|text| Pattern::new(project, text)).collect()
}

fn exactly(paths: impl IntoIterator<Item = PathBuf>) -> Vec<Pattern> {
    paths.into_iter().filter_map(|path| resolve(&path).ok()).map(|path| Pattern::under(&path, "")).collect()
}

/// How many of [`denials`] come first and are never lifted.
pub const FIXED_DENIALS: usize = 2;

pub fn denials(project: &Project) -> Vec<PathRule> {
    let own_data = exactly(store::home().ok());
    let sign_ins = patterns(project, ADAPTERS.iter().flat_map(|adapter| &adapter.credentials));
    let fixed: [_; FIXED_DENIALS] = [
        PathRule::new(Code::Protected, "higpertext-home", "It holds trust, approvals and the audit log.", own_data),
        PathRule::new(Code::Denied, "assistant-sign-in", "It holds an assistant's credentials.", sign_ins),
    ];
    fixed.into_iter().chain(PATH_RULES.deny.iter().map(|rule| PathRule::builtin(project, Code::Denied, rule))).collect()
}

pub fn protections(project: &Project) -> Vec<PathRule> {
    let assistants = Assistants::load(&mut Sources::new(project)).unwrap_or_default();
    let settings = assistants.all().flat_map(|adapter| &adapter.protects).collect::<Vec<_>>().into_iter();
    // A folder of settings may be a link, and then the same files have a second name.
    let linked = settings.clone().map(|text| project.root.join(text.trim_start_matches("**/")));
    let linked = exactly(linked.filter(|path| path.parent().is_some_and(Path::is_symlink) || path.is_symlink()));
    let settings = settings.flat_map(|text| Pattern::readings(project, text)).chain(linked).collect();
    let hooks = exactly(git_program::outlying_files(project).into_iter().flatten().chain(project.git_common_dir()));
    let protect = |rule, reason, patterns| PathRule::new(Code::Protected, rule, reason, patterns);
    let mut rules = vec![
        protect("assistant-settings", "An assistant's hooks, permissions and servers decide what it may do.", settings),
        protect("git-hooks", "Git runs its hooks, and its own folder decides what else it runs.", hooks),
        protect("htx-program", "This program enforces the policy.", exactly(std::env::current_exe().ok())),
    ];
    rules.extend(PATH_RULES.protect.iter().map(|rule| PathRule::builtin(project, Code::Protected, rule)));
    rules.extend(PATH_RULES.confirm.iter().map(|rule| PathRule::builtin(project, Code::NeedsConfirmation, rule)));
    rules
}

#[derive(Serialize, Deserialize)]
pub struct Layer {
    /// The project's, with the user's own under them.
    pub permissions: Permissions,
    /// Whether the project names its read roots, and its write roots.
    pub sets_roots: [bool; 2],
    /// Each pattern, with the place in `deny` that it came from.
    deny: Vec<(Pattern, usize)>,
    allow: Vec<Pattern>,
}

impl Layer {
    pub fn new(project: &Project, mut permissions: Permissions, personal: &Permissions) -> Self {
        let sets_roots = [permissions.read.is_some(), permissions.write.is_some()];
        permissions.read = permissions.read.or_else(|| personal.read.clone());
        permissions.write = permissions.write.or_else(|| personal.write.clone());
        permissions.deny.extend_from_slice(&personal.deny);
        permissions.allow.extend_from_slice(&personal.allow);
        permissions.commands.extend_from_slice(&personal.commands);
        let readings = |(place, text): (usize, &String)| {
            Pattern::readings(project, text).into_iter().map(move |pattern| (pattern, place))
        };
        let deny = permissions.deny.iter().enumerate().flat_map(readings).collect();
        Self { deny, allow: patterns(project, &permissions.allow), permissions, sets_roots }
    }

    /// The denial of `target`, looking at `depth` levels from its own name upward.
    pub fn denial(&self, builtin: &[PathRule], target: &Target, depth: usize) -> Option<Decision> {
        let lifted = || target.levels().any(|level| self.allow.iter().any(|pattern| pattern.matches(level)));
        target.levels().take(depth).find_map(|level| {
            if let Some((_, place)) = self.deny.iter().find(|(pattern, _)| pattern.matches(level)) {
                return Some(Decision {
                    verdict: Verdict::Deny,
                    code: Code::Denied,
                    rule: format!("deny {}", self.permissions.deny[*place]),
                    reason: format!("permissions.toml denies it. {ASK_THE_USER}"),
                });
            }
            let rule = builtin.iter().find(|rule| rule.catches(level) && !(rule.liftable && lifted()));
            rule.map(|rule| rule.decision.clone())
        })
    }

    pub fn outside_roots(&self, project: &Project, path: &Path, access: Access) -> Option<Decision> {
        let (key, roots) = super::loosening::roots(&self.permissions, access);
        (!roots.iter().any(|root| path.starts_with(project.root.join(root)))).then(|| Decision {
            verdict: Verdict::Deny,
            code: Code::OutsideRoots,
            rule: format!("{key} roots"),
            reason: format!("It leads outside {roots:?}. A person can add a folder to `{key}` in permissions.toml."),
        })
    }
}
