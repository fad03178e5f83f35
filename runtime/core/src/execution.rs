//! The programs that agents may start, each pinned to the file that its name meant when this process first looked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use htx_spec::commands::{Role, program_name};
use htx_spec::execution::{Execution, is_shell};
use htx_spec::tool::Access;
use htx_spec::{Mistakes, choices_hint};

use crate::policy::Policy;
use crate::project::{resolve, tidy};
use crate::sources::Sources;
use crate::{Code, Failure, Project, Result, Settings, atomic, declared, locked};

pub const FILE: &str = ".higpertext/config/execution.toml";

const WINDOWS_ENDINGS: [&str; 4] = ["exe", "com", "cmd", "bat"];

/// By project and entry.
static PINS: Mutex<BTreeMap<(PathBuf, String), Result<PathBuf, String>>> = Mutex::new(BTreeMap::new());

/// Folders are spelled as where they really lead, so that swapping in a link is a change like any other.
pub fn load(sources: &mut Sources, project: &Project) -> Result<Execution, Mistakes> {
    let text = declared::text_of(sources, FILE, ".higpertext/execution.toml")?;
    let mut execution =
        if text.is_empty() { crate::builtin::EXECUTION.clone() } else { Execution::parse(FILE, &text)? };
    execution.read.iter_mut().chain(&mut execution.caches).for_each(|folder| *folder = project.resolved(folder));
    Ok(execution)
}

/// The folders of `PATH` that do not depend on the current one.
pub fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

/// The variables of this process that a program gets: the usual ones, and those that match one of `extra`.
pub fn variables(network: bool, extra: &[String]) -> Vec<(String, String)> {
    let rules = &*crate::builtin::SANDBOX;
    let for_network = rules.network_variables.iter().chain(&rules.certificates).filter(|_| network);
    let globs: Vec<_> = rules
        .variables
        .iter()
        .chain(rules.relocated.keys())
        .chain(for_network)
        .chain(extra)
        .map(|glob| glob.to_uppercase())
        .collect();
    let own =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let passed = own.filter(|(name, _)| globs.iter().any(|glob| fast_glob::glob_match(glob, name.to_uppercase())));
    // A relative folder would let a project's file stand in for a program.
    let path =
        std::env::join_paths(search_path()).ok().and_then(|path| Some(("PATH".to_owned(), path.into_string().ok()?)));
    passed.chain(path).collect()
}

/// The words of a command that name its code: the program, and the script that each interpreter in it is given.
pub fn script_of(words: &[String]) -> impl Iterator<Item = &str> {
    let runs_scripts = |word: &String| {
        let role = crate::builtin::PROGRAMS.get(&program_name(word)).map(|known| known.role);
        matches!(role, Some(Role::Shell | Role::Powershell | Role::Interpreter)) || program_name(word) == "uv"
    };
    let operands = |place: usize| words[place + 1..].iter().find(|word| !word.starts_with('-') && *word != "run");
    let scripts = (0..words.len()).filter(move |place| runs_scripts(&words[*place])).filter_map(operands);
    words.first().into_iter().chain(scripts).map(String::as_str)
}

/// The files that Python or Node could start for `script`, which may name a module or a folder.
pub fn entry_files(script: &str) -> impl Iterator<Item = String> {
    let for_node = ["", ".js", "/index.js", "/package.json", "/__main__.py"].map(|ending| format!("{script}{ending}"));
    let module = (!script.contains('/')).then(|| script.replace('.', "/"));
    let for_python =
        module.map(|module| [".py", "/__main__.py", "/__init__.py"].map(|ending| format!("{module}{ending}")));
    for_node.into_iter().chain(for_python.into_iter().flatten())
}

/// Words that pin the project's code that the command `words` starts.
pub fn script_marks(project: &Project, words: &[String]) -> String {
    let scripts = script_of(words).skip(1).flat_map(entry_files);
    let files: Vec<_> = words.first().cloned().into_iter().chain(scripts).collect();
    crate::team_hooks::marks(project, files.iter().map(String::as_str))
}

/// The file that `entry` means for the life of this process. An error says why there is none.
pub fn pinned(project: &Project, policy: &Policy, entry: &str) -> Result<PathBuf, String> {
    locked(&PINS)
        .entry((project.root.clone(), entry.to_owned()))
        .or_insert_with(|| locate(project, policy, entry))
        .clone()
}

/// On Windows `npm` is `npm.cmd`.
fn spellings(program: PathBuf) -> impl Iterator<Item = PathBuf> {
    let endings = [""].into_iter().chain(WINDOWS_ENDINGS.into_iter().filter(|_| cfg!(windows)));
    endings.map(move |ending| program.with_added_extension(ending))
}

pub fn locate(project: &Project, policy: &Policy, entry: &str) -> Result<PathBuf, String> {
    let has_ending = |path: &Path| {
        WINDOWS_ENDINGS.iter().any(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)))
    };
    let is_program =
        |path: &PathBuf| path.is_file() && if cfg!(windows) { has_ending(path) } else { atomic::is_executable(path) };
    let found = if entry.contains(['/', '\\']) {
        let named = tidy(&project.absolute(entry));
        let missing = || "no program is at that path. Correct it, then restart the server.".to_owned();
        spellings(named).find(is_program).ok_or_else(missing)?
    } else {
        let roots = policy.roots(&[Access::Write]);
        // An agent could have put it there.
        let is_writable = |path: &Path| resolve(path).is_ok_and(|real| roots.iter().any(|root| real.starts_with(root)));
        let candidates = search_path().into_iter().flat_map(|folder| spellings(folder.join(entry))).filter(is_program);
        let mut passed_over = None;
        let mut trusted = candidates.filter(|path| {
            let is_exposed = is_writable(path) || path.parent().is_some_and(is_writable);
            passed_over = passed_over.take().or_else(|| is_exposed.then(|| project.shown(path)));
            !is_exposed
        });
        trusted.next().ok_or_else(|| match passed_over {
            Some(path) => {
                format!("it is only in a folder that agents can write. To mean that copy, write `{path}`.")
            }
            None => "it is not on PATH. Install it or give its path, then restart the server.".to_owned(),
        })?
    };
    let real = resolve(&found).unwrap_or_default();
    // One BusyBox file is many programs, and acts by the name that it is given.
    let is_renamed_shell =
        !is_shell(entry) && is_shell(&real.to_string_lossy()) && !real.to_string_lossy().ends_with("box");
    if is_renamed_shell { Err("it is a link to a shell. Remove the entry.".to_owned()) } else { Ok(found) }
}

impl Settings {
    /// Each trusted entry of the allow-list, with its file or the reason why it is disabled.
    pub fn programs(&self, project: &Project) -> Vec<(&str, Result<PathBuf>)> {
        let (Ok(execution), Ok(policy)) = (&self.execution, &self.policy) else { return Vec::new() };
        let pinned = |entry: &String| {
            pinned(project, policy, entry)
                .map_err(|why| Failure::new(Code::InvalidConfig, format!("{FILE} allows `{entry}`, but {why}")))
        };
        execution.allow.iter().map(|entry| (entry.as_str(), pinned(entry))).collect()
    }

    /// Why some entries of the allow-list are disabled.
    pub fn disabled_programs(&self, project: &Project) -> Vec<Failure> {
        self.programs(project).into_iter().filter_map(|(_, pinned)| pinned.err()).collect()
    }

    /// The file that `word` may start: an allowed name, or the very path that an entry is pinned to.
    pub fn program(&self, project: &Project, word: &str, folder: &Path) -> Result<PathBuf> {
        let (execution, programs) = (self.execution.as_ref().map_err(Clone::clone)?, self.programs(project));
        let as_path = word.contains(['/', '\\']).then(|| tidy(&crate::project::expand_tilde(folder, word)));
        let is_meant = |entry: &str, pinned: Option<&PathBuf>| match &as_path {
            Some(path) => {
                pinned == Some(path) || (entry.contains(['/', '\\']) && tidy(&project.absolute(entry)) == *path)
            }
            None => entry == word || Path::new(entry).file_name().is_some_and(|name| name == word),
        };
        if let Some((_, pinned)) = programs.iter().find(|(entry, pinned)| is_meant(entry, pinned.as_ref().ok())) {
            return pinned.clone();
        }
        let (code, why) = match () {
            () if is_shell(word) => {
                (Code::Denied, "is a shell, and shells cannot be allowed. Run the program itself.".to_owned())
            }
            () if self.declared_execution.allow.iter().any(|entry| is_meant(entry, None)) => {
                (Code::NeedsTrust, format!("is new in {FILE}. Ask the user to run `htx trust`."))
            }
            () if execution.allow.is_empty() => (
                Code::Denied,
                format!("is not allowed, nor is any other program. A person lists them under `allow` in {FILE}."),
            ),
            () => (
                Code::Denied,
                format!(
                    "is not under `allow` in {FILE}, where a person can add it. {}",
                    choices_hint(word, &execution.allow)
                ),
            ),
        };
        let own = ["node_modules/.bin", ".venv/bin"]
            .iter()
            .map(|folder| format!("{folder}/{word}"))
            .find(|path| project.root.join(path).is_file());
        let own = own
            .filter(|_| as_path.is_none())
            .map(|path| format!(" The project's own is listed as `{path}`."))
            .unwrap_or_default();
        let message = format!("`{}` {why}{own}", crate::text::shorten(word, 200));
        Err(Failure { code, message, rule: Some("allow-list".to_owned()) })
    }
}
