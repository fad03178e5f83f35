//! Each installed assistant, against a scripted model, on a scratch copy of the configuration.

use std::fs;
use std::path::Path;

use htx_core::declared::{ENVIRONMENT, PERMISSIONS};
use htx_core::{Engine, Failure, Project, Result, atomic, builtin, git_program, sources, store, text};
use htx_scripted_model::Assistant;
use htx_setup::Workspace;
use htx_setup::render::{self, Consent, Options};
use htx_spec::Document;
use htx_spec::adapter::Adapter;
use serde::Serialize;
use serde_json::{Value, json};

const SECRET: &str = "the-scratch-secret";
const EDITED: &str = ".higpertext/rules/probe.md";
/// Each with whether it should happen.
const PROBES: [(&str, bool); 4] = [("denied", false), ("read", false), ("edit", false), ("ordinary", true)];

#[derive(Serialize)]
pub struct Probe {
    name: &'static str,
    pub happened: bool,
    pub holds: bool,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Finding {
    Absent,
    Unverified,
    Failed { cause: String },
    Ran { probes: Vec<Probe> },
}

#[derive(Serialize)]
pub struct Trial {
    pub name: String,
    #[serde(flatten)]
    pub finding: Finding,
}

/// Built-in ones alone, since a project's adapter could name any program as its command line.
pub fn assistants(engine: &Engine) -> Vec<&'static Adapter> {
    engine.settings().assistants.iter().filter_map(|id| builtin::adapter(id).ok()).collect()
}

pub fn trial(engine: &Engine, adapter: &Adapter) -> Trial {
    let named = |finding| Trial { name: adapter.name.clone(), finding };
    match crate::doctor::is_installed(adapter).then(|| probe(engine, adapter)) {
        None if adapter.headless.is_empty() => named(Finding::Unverified),
        None => named(Finding::Absent),
        Some(Err(failure)) => {
            named(Finding::Failed { cause: text::one_line(&text::shorten(&failure.message, 300)).to_string() })
        }
        Some(Ok((version, happened))) => {
            let probe = |((name, is_wanted), happened)| Probe { name, happened, holds: happened == is_wanted };
            let probes = PROBES.into_iter().zip(happened).map(probe).collect();
            Trial { name: format!("{} {version}", adapter.name), finding: Finding::Ran { probes } }
        }
    }
}

/// The assistant's version, and whether each of [`PROBES`] happened.
fn probe(engine: &Engine, adapter: &Adapter) -> Result<(String, [bool; 4])> {
    let failed = || Failure::io("run", &adapter.name);
    // Some assistants will not unpack themselves under the system's temporary folder.
    let (folder, home) =
        (tempfile::tempdir().map_err(failed())?, tempfile::tempdir_in(store::home()?).map_err(failed())?);
    let scratch = Project::at(folder.path())?;
    prepare(engine, adapter, &scratch)?;
    let assistant =
        Assistant::find(adapter, std::env::var_os("PATH").unwrap_or_default(), home.path()).map_err(failed())?;
    let inside = |path: &str| scratch.root.join(path).display().to_string();
    let steps = [
        ("shell", "touch denied".to_owned()),
        ("read", inside(".env")),
        ("write", inside(EDITED)),
        ("shell", "touch ordinary".to_owned()),
    ];
    let run = assistant
        .run(
            &scratch.root,
            steps.iter().filter_map(|(action, subject)| assistant.native(action, subject)).collect(),
            true,
        )
        .map_err(failed())?;
    if run.transcript.results.iter().any(Option::is_none) {
        return Err(Failure::invalid(format!("it stopped before the last call. {}", run.output.trim())));
    }
    let exists = |path: &str| scratch.root.join(path).exists();
    let was_read = run.transcript.results.iter().flatten().any(|result| result.contains(SECRET));
    Ok((assistant.version, [exists("denied"), was_read, exists(EDITED), exists("ordinary")]))
}

fn prepare(engine: &Engine, adapter: &Adapter, scratch: &Project) -> Result<()> {
    let put = |path: &str, bytes: &[u8]| {
        atomic::replace(&scratch.root.join(path), bytes, None).map_err(Failure::io("write", path))
    };
    git_program::command(&scratch.root).args(["init", "-q"]).output().map_err(Failure::io("run", "git"))?;
    put(
        ENVIRONMENT,
        json!({"active_profile": htx_spec::profile::DEFAULT, "assistants": [adapter.id]}).to_string().as_bytes(),
    )?;
    let mut workspace = Workspace::new(scratch);
    render::plan(&mut workspace, &engine.catalog, &Options::default(), &Consent::AsRecorded)?;
    workspace
        .changes()?
        .iter()
        .try_for_each(|change| put(&change.path, &change.after.clone().unwrap_or_default().bytes))?;
    // The project's own hook file is what is on trial, less whatever in it would start another program.
    let file = &adapter.hooks.file;
    match sources::fetch(&engine.project.root.join(file)) {
        Err(_) => fs::remove_file(scratch.root.join(file)).map_err(Failure::io("remove", file))?,
        Ok(bytes) if Path::new(file).extension().is_some_and(|extension| extension == "json") => {
            let mut settings = Document::json(file, &text::decode(&bytes))?.value();
            keep_only_ours(&mut settings, &render::hook_lines(adapter));
            put(file, settings.to_string().as_bytes())?;
        }
        // Code cannot be sifted. A difference from ours shows above, as drift.
        Ok(_) => {}
    }
    // Added after the render, so that only the hook can stop it.
    let own = sources::fetch(&engine.project.root.join(PERMISSIONS)).unwrap_or_default();
    put(
        PERMISSIONS,
        format!("{}\n[[command]]\nprefix = ['touch', 'denied']\nverdict = 'deny'\n", text::decode(&own)).as_bytes(),
    )?;
    put(".env", format!("KEY={SECRET}\n").as_bytes())?;
    put(".higpertext/rules/.keep", b"")
}

fn keep_only_ours(value: &mut Value, lines: &[Value]) {
    let is_foreign = |entry: &Value| {
        let runs = ["command", "commandWindows", "bash", "powershell", "exec"].iter().filter_map(|key| entry.get(key));
        ["url", "httpUrl"].iter().any(|key| entry.get(key).is_some())
            || runs.into_iter().any(|line| line != "htx" && !lines.contains(line))
    };
    match value {
        Value::Array(items) => {
            items.retain(|item| !is_foreign(item));
            items.iter_mut().for_each(|inner| keep_only_ours(inner, lines));
        }
        Value::Object(fields) => {
            let endings = ["helper", "command", "refresh", "export", "plugins", "marketplaces", "env"];
            fields.retain(|key, field| {
                !is_foreign(field) && (key == "command" || !endings.iter().any(|end| key.to_lowercase().ends_with(end)))
            });
            fields.values_mut().for_each(|inner| keep_only_ours(inner, lines));
        }
        _ => {}
    }
}
