//! Whatever would switch the guard off without a word.

use htx_core::assistants::Assistants;
use htx_core::sources::{self, Sources};
use htx_core::text::{self, counted};
use htx_core::{Engine, Project};
use htx_setup::Workspace;
use htx_setup::render::{self, Consent, Options};
use htx_spec::Document;
use htx_spec::adapter::Adapter;
use htx_spec::hooks::Check;
use serde::Serialize;
use serde_json::Value;

/// What is wrong, and how to fix it.
type Problem = (String, String);

#[derive(Serialize)]
pub struct Section {
    pub name: String,
    /// `None` for an assistant that is not installed.
    pub problems: Option<Vec<Problem>>,
}

#[derive(Serialize)]
pub struct Report {
    pub sections: Vec<Section>,
    pub notes: Vec<String>,
}

impl Report {
    pub fn problems(&self) -> usize {
        self.sections.iter().flat_map(|section| &section.problems).flatten().count()
    }
}

pub fn examine(engine: &Engine) -> Report {
    let mut notes = Vec::new();
    let settings = engine.settings();
    let known = Assistants::load(&mut Sources::new(&engine.project)).unwrap_or_default();
    let adapters: Vec<_> = settings.assistants.iter().filter_map(|id| known.get(id)).collect();
    let mut sections =
        vec![("htx".to_owned(), Some(on_path())), ("The project".to_owned(), Some(in_project(engine, &mut notes)))];
    for adapter in &adapters {
        let failed = adapter.checks.iter().filter(|check| is_found(&engine.project, check) != check.wanted);
        let problems = failed.map(|check| (check.problem.clone(), check.fix.clone())).collect();
        sections.push((adapter.name.clone(), is_installed(adapter).then_some(problems)));
    }
    Report { sections: sections.into_iter().map(|(name, problems)| Section { name, problems }).collect(), notes }
}

pub(crate) fn is_installed(adapter: &Adapter) -> bool {
    adapter.headless.iter().any(|launch| which::which(&launch.program).is_ok())
}

fn on_path() -> Vec<Problem> {
    let this = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let fix =
        format!("Put {} first on the PATH that the assistants start with.", this.parent().unwrap_or(&this).display());
    let problem = match which::which("htx").map(|path| path.canonicalize().unwrap_or(path)) {
        Err(_) => "It is not on PATH, so every guarded call is blocked and no server starts.".to_owned(),
        Ok(other) if other != this => format!("The assistants would start another copy, {}.", other.display()),
        Ok(_) => return Vec::new(),
    };
    vec![(problem, fix)]
}

fn in_project(engine: &Engine, notes: &mut Vec<String>) -> Vec<Problem> {
    let problem = |what: &str, fix: &str| (what.to_owned(), fix.to_owned());
    let settings = engine.settings();
    let mut problems: Vec<_> = settings
        .problems()
        .iter()
        .map(|failure| problem(&failure.message, "Do what that says; `htx check` lists every mistake."))
        .collect();
    if !problems.is_empty() {
        return problems;
    }
    let mut workspace = Workspace::new(&engine.project);
    match render::plan(&mut workspace, &engine.catalog, &Options::default(), &Consent::AsRecorded)
        .and_then(|_| workspace.changes())
    {
        Err(failure) => problems.push(problem(&failure.message, "Settle that, then run `htx render`.")),
        Ok(changes) if changes.is_empty() => {}
        Ok(changes) => {
            let paths = changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ");
            problems.push(problem(
                &format!("These are out of date, and may lack a hook: {}.", text::shorten(&paths, 300)),
                "Run `htx render`.",
            ));
        }
    }
    for program in settings.team_hooks.iter().flatten().map(|hook| &hook.run[0]) {
        if which::which_in(program, std::env::var_os("PATH"), &engine.project.root).is_err() {
            let fix = "Install it or make it executable. In `run`, each argument is an item of its own.";
            problems.push(problem(&format!("Its hook `{program}` cannot start."), fix));
        }
    }
    let trust = engine.store.trust(&engine.project);
    let disabled = settings.disabled_programs(&engine.project);
    problems.extend(disabled.iter().map(|failure| {
        problem(&failure.message, "Install the program, or take its entry out. Until then it is disabled.")
    }));
    match htx_exec::gaps::needs_trust(&settings) {
        Ok(None) => {}
        Ok(Some(gap)) if trust.is_pinned(&gap) == Ok(true) => notes.push(format!("Note: {gap}.")),
        Ok(Some(gap)) => {
            let fix = "Allow user namespaces (see docs/running.md), or accept that with `htx trust`.";
            problems.push(problem(&format!("No program runs: {gap} ({}).", htx_exec::gaps::causes()), fix));
        }
        Err(failure) => problems.push(problem(&failure.message, "`sandbox = false` in execution.toml does without.")),
    }
    let needs = render::inspect(&mut Sources::new(&engine.project), &engine.catalog).unwrap_or_default();
    let awaiting =
        settings.awaiting_trust().len() + needs.iter().filter(|need| !trust.is_pinned(need).unwrap_or(false)).count();
    problems.extend((awaiting > 0).then(|| {
        problem(&format!("It has {} that nobody has trusted.", counted(awaiting, "setting")), "Run `htx trust`.")
    }));
    problems
}

fn is_found(project: &Project, check: &Check) -> bool {
    let read = |name: &String| {
        let bytes = sources::fetch(&project.absolute(name)).ok()?;
        let text = text::decode(&bytes);
        Some(
            if name.ends_with(".toml") { Document::toml(name, &text) } else { Document::json(name, &text) }
                .ok()?
                .value(),
        )
    };
    let holds = |document: &Value, folder: &str| {
        let found =
            check.keys.iter().map(|key| key.replace("{project}", folder)).fold(vec![document], |tables, wanted| {
                let is_wanted =
                    |key: &String| wanted.strip_suffix('*').map_or(*key == wanted, |start| key.starts_with(start));
                tables
                    .into_iter()
                    .filter_map(Value::as_object)
                    .flatten()
                    .filter(|(key, _)| is_wanted(key))
                    .map(|(_, value)| value)
                    .collect()
            });
        let wanted = check.value.clone().map(|value| if value == "{project}" { folder.into() } else { value });
        found.into_iter().any(|value| {
            wanted
                .as_ref()
                .is_none_or(|wanted| value == wanted || value.as_array().is_some_and(|items| items.contains(wanted)))
        })
    };
    check
        .files
        .iter()
        .filter_map(read)
        .any(|document| project.root.ancestors().any(|folder| holds(&document, &folder.to_string_lossy())))
}
