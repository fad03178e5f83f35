//! The one policy: which paths may be read and written, and which commands may run.

mod carrying;
mod commands;
mod loosening;
mod paths;
mod pattern;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use htx_spec::permissions::{Permissions, Verdict};
use htx_spec::tool::Access;
pub(crate) use loosening::{widenings, with_resolved_roots};
use paths::{Layer, PathRule};
use pattern::{Target, fold};
use serde::{Deserialize, Serialize};

use crate::{Code, Failure, Project};

/// What a rule says about one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub verdict: Verdict,
    pub code: Code,
    pub rule: String,
    pub reason: String,
}

impl Decision {
    /// The refusal of `action`, such as "Reading `.env`".
    pub fn refusal(&self, action: &str) -> Failure {
        let message = format!("{action} is refused by the rule `{}`. {}", self.rule, self.reason);
        Failure { code: self.code, message, rule: Some(self.rule.clone()) }
    }

    /// The strictest of `decisions`; of equals, the first.
    pub fn strictest(decisions: impl IntoIterator<Item = Self>) -> Option<Self> {
        decisions.into_iter().reduce(|best, next| if next.verdict > best.verdict { next } else { best })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Policy {
    project: Project,
    folded_root: String,
    current: Layer,
    /// The last accepted policy, while the current one awaits trust. Both must allow an action.
    held: Option<Layer>,
    /// The same as the project wrote it.
    #[serde(skip)]
    accepted: Option<Permissions>,
    denials: Vec<PathRule>,
    #[serde(skip)]
    fingerprint: OnceLock<String>,
    /// Finding git's hooks folder starts a program, so this waits for the first write.
    #[serde(serialize_with = "write_settled", deserialize_with = "read_settled")]
    protections: OnceLock<Vec<PathRule>>,
}

fn write_settled<S: serde::Serializer>(rules: &OnceLock<Vec<PathRule>>, out: S) -> Result<S::Ok, S::Error> {
    rules.get().serialize(out)
}

fn read_settled<'de, D: serde::Deserializer<'de>>(input: D) -> Result<OnceLock<Vec<PathRule>>, D::Error> {
    Vec::deserialize(input).map(OnceLock::from)
}

impl Policy {
    pub(crate) fn new(
        project: &Project,
        current: Permissions,
        held: Option<Permissions>,
        personal: &Permissions,
    ) -> Self {
        Self {
            project: project.clone(),
            folded_root: fold(&project.root),
            current: Layer::new(project, current, personal),
            held: held.clone().map(|held| Layer::new(project, held, personal)),
            accepted: held,
            denials: paths::denials(project),
            fingerprint: OnceLock::new(),
            protections: OnceLock::new(),
        }
    }

    /// The policy of a project that has no `permissions.toml`.
    pub fn by_default(project: &Project) -> Self {
        Self::new(project, with_resolved_roots(project, Permissions::default()), None, &Permissions::default())
    }

    /// The same rules for another checkout of the project, where nothing outside it can be written.
    pub(crate) fn rebased(&self, project: &Project, lifted: &[String]) -> Self {
        let moved = |layer: &Layer| {
            let mut permissions = layer.permissions.clone();
            for (roots, may_be_outside) in [(&mut permissions.read, true), (&mut permissions.write, false)] {
                let is_outside = |root: &String| Path::new(root).is_absolute();
                roots
                    .iter_mut()
                    .flatten()
                    .filter(|root| is_outside(root) && self.project.root.starts_with(root))
                    .for_each(|root| *root = ".".to_owned());
                roots.iter_mut().for_each(|roots| roots.retain(|root| may_be_outside || !is_outside(root)));
            }
            permissions.allow.extend(lifted.iter().map(|path| format!("./{path}")));
            permissions
        };
        Self::new(project, moved(&self.current), self.held.as_ref().map(moved), &Permissions::default())
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The last accepted permissions, if looser ones await trust.
    pub fn held(&self) -> Option<&Permissions> {
        self.accepted.as_ref()
    }

    /// The objection to touching `path`, which is absolute and has no links left in it.
    pub fn path(&self, path: &Path, access: Access) -> Option<Decision> {
        let outside = self.by_layer(|layer| layer.outside_roots(&self.project, path, access));
        Decision::strictest(self.path_by_name(path, access).into_iter().chain(outside))
    }

    /// The same, from the denials and protections alone.
    pub fn path_by_name(&self, path: &Path, access: Access) -> Option<Decision> {
        let target = Target::new(&self.folded_root, path);
        let denied = self.by_layer(|layer| layer.denial(&self.denials, &target, usize::MAX));
        if denied.is_some() || access == Access::Read {
            return denied;
        }
        self.protection(&target, usize::MAX)
    }

    fn protections(&self) -> &[PathRule] {
        self.protections.get_or_init(|| paths::protections(&self.project))
    }

    fn protection(&self, target: &Target, depth: usize) -> Option<Decision> {
        let caught =
            self.protections().iter().filter(|rule| target.levels().take(depth).any(|level| rule.catches(level)));
        Decision::strictest(caught.map(|rule| rule.decision.clone()))
    }

    /// What is closed of an entry by its own name, whatever holds for the folders above it: `Read` is everything.
    pub fn closure_of_entry(&self, path: &Path) -> Option<Access> {
        let target = Target::new(&self.folded_root, path);
        if self.layers().any(|layer| layer.denial(&self.denials, &target, 1).is_some()) {
            return Some(Access::Read);
        }
        self.protection(&target, 1).map(|_| Access::Write)
    }

    /// As JSON, for a process that cannot look at the project's configuration itself.
    pub fn portable(&self) -> crate::Result<String> {
        self.protections();
        serde_json::to_string(self).map_err(Failure::internal)
    }

    /// The outermost folders that are open to each of `accesses`.
    pub fn roots(&self, accesses: &[Access]) -> Vec<PathBuf> {
        let named = self
            .layers()
            .flat_map(|layer| accesses.iter().flat_map(|access| loosening::roots(&layer.permissions, *access).1));
        let is_open = |root: &PathBuf| {
            self.layers()
                .all(|layer| accesses.iter().all(|access| layer.outside_roots(&self.project, root, *access).is_none()))
        };
        crate::project::outermost(
            named.map(|root| crate::project::tidy(&self.project.root.join(root))).filter(is_open).collect(),
        )
    }

    /// What is protected, as absolute globs in lower case.
    pub fn protected_globs(&self) -> Vec<String> {
        self.protections()
            .iter()
            .flat_map(|rule| &rule.patterns)
            .map(|pattern| pattern.absolute(&self.folded_root))
            .collect()
    }

    /// The patterns of every denial, as they were written.
    pub fn denied_patterns(&self) -> impl Iterator<Item = &String> {
        let built_in = crate::builtin::PATH_RULES.deny.iter().flat_map(|rule| &rule.patterns);
        let sign_ins = crate::builtin::ADAPTERS.iter().flat_map(|adapter| &adapter.credentials);
        self.layers().flat_map(|layer| &layer.permissions.deny).chain(built_in).chain(sign_ins)
    }

    /// For an assistant's own tools, which the roots bind only where the project sets them.
    pub fn native_path(&self, path: &Path, access: Access) -> Option<Decision> {
        let is_bound = |layer: &Layer| layer.sets_roots[usize::from(access == Access::Write)];
        let outside =
            self.by_layer(|layer| layer.outside_roots(&self.project, path, access).filter(|_| is_bound(layer)));
        let is_scratch = || {
            !path.starts_with(&self.project.root) && (crate::project::is_temporary(path) || path.starts_with("/dev"))
        };
        Decision::strictest(self.path_by_name(path, access).into_iter().chain(outside.filter(|_| !is_scratch())))
    }

    /// Equal for two policies of one project that allow the same paths.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint
            .get_or_init(|| crate::digest(serde_json::json!([&self.current, &self.held, &self.denials]).to_string()))
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.path(path, Access::Read).is_none()
    }

    /// Like [`Policy::may_read`], but true of `.env` and its kind too. For tools that show nothing of a file's content,
    /// and whose job is to notice that such a file is on its way into git.
    pub fn may_scan(&self, path: &Path) -> bool {
        let (target, fixed) = (Target::new(&self.folded_root, path), &self.denials[..paths::FIXED_DENIALS]);
        let objects = |layer: &Layer| {
            layer.denial(fixed, &target, usize::MAX).or_else(|| layer.outside_roots(&self.project, path, Access::Read))
        };
        self.by_layer(objects).is_none()
    }

    /// A quicker [`Policy::may_read`] for an entry of a folder that is known to be readable.
    pub fn may_read_entry(&self, path: &Path) -> bool {
        let target = Target::new(&self.folded_root, path);
        self.layers().all(|layer| layer.denial(&self.denials, &target, 1).is_none())
    }

    /// Drops what may not be read from `paths`, which count from `base`. Quickest when they are sorted.
    pub fn retain_readable(&self, base: &Path, paths: &mut Vec<String>) {
        let mut last_folder = (None, false);
        paths.retain(|path| {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            if last_folder.0.as_deref() != Some(folder) {
                last_folder = (Some(folder.to_owned()), self.may_read(&base.join(folder)));
            }
            if last_folder.1 { self.may_read_entry(&base.join(path)) } else { self.may_read(&base.join(path)) }
        });
    }

    /// What the rules say about running `argv`. `None` is no objection.
    pub fn command(&self, argv: &[impl AsRef<str>]) -> Option<Decision> {
        self.by_layer(|layer| commands::decide(&layer.permissions.commands, argv))
    }

    /// The same for a script, of which the built-in rules say nothing, whatever its name.
    pub fn script(&self, argv: &[impl AsRef<str>]) -> Option<Decision> {
        self.by_layer(|layer| commands::by_own(&layer.permissions.commands, argv))
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.current).chain(&self.held)
    }

    fn by_layer(&self, decide: impl Fn(&Layer) -> Option<Decision>) -> Option<Decision> {
        let held = self.held.as_ref().and_then(&decide).map(|decision| Decision {
            code: Code::NeedsTrust,
            reason: format!(
                "{} A change to permissions.toml would allow it, once a person runs `htx trust`.",
                decision.reason
            ),
            ..decision
        });
        Decision::strictest(decide(&self.current).into_iter().chain(held))
    }
}
