//! JSON Schemas for the files that people write, and the lines that link those files to them.

use htx_core::declared::{ENVIRONMENT, Environment, PERMISSIONS, PROFILES};
use htx_core::{Failure, Result, assistants, execution, servers, team_hooks};
use htx_spec::{agent, own_tool};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::Workspace;
use crate::source::files_under;

const FOLDER: &str = ".higpertext/schemas";
/// Taplo, Tombi and the editors built on them read this comment.
const DIRECTIVE: &str = "#:schema ";

pub struct Kind {
    pub name: &'static str,
    /// The file, or the folder and the ending of the files.
    place: (&'static str, &'static str),
    schema: fn() -> Value,
}

fn of<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

pub const KINDS: [Kind; 11] = [
    Kind { name: "profile", place: (PROFILES, ".toml"), schema: of::<htx_spec::profile::ProfileSpec> },
    Kind { name: "permissions", place: (PERMISSIONS, ""), schema: of::<htx_spec::permissions::Permissions> },
    Kind { name: "execution", place: (execution::FILE, ""), schema: of::<htx_spec::execution::Execution> },
    Kind { name: "verification", place: (agent::VERIFICATION, ""), schema: of::<agent::Verification> },
    Kind { name: "agent_runtime", place: (agent::RUNTIME, ""), schema: of::<agent::Runtime> },
    Kind { name: "hooks", place: (team_hooks::FILE, ""), schema: of::<htx_spec::hooks::TeamHooks> },
    Kind { name: "tools", place: (own_tool::FOLDER, ".toml"), schema: of::<htx_spec::tool::Family> },
    Kind { name: "workflow", place: (htx_spec::workflow::FOLDER, ".toml"), schema: of::<htx_spec::workflow::Workflow> },
    Kind { name: "adapter", place: (assistants::FOLDER, "/adapter.toml"), schema: of::<htx_spec::adapter::Adapter> },
    Kind { name: "environment", place: (ENVIRONMENT, ""), schema: of::<Environment> },
    Kind { name: "servers", place: (servers::FILE, ""), schema: of::<htx_spec::server::Servers> },
];

impl Kind {
    pub fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&(self.schema)()).map_err(Failure::internal)? + "\n")
    }

    fn stage(&self, workspace: &mut Workspace<'_>) -> Result<()> {
        workspace.stage_text(&workspace.real(&format!("{FOLDER}/{}.json", self.name))?, Some(self.text()?))
    }
}

/// Stages the schema of `file`, and a link to it unless the file has one.
pub fn link(workspace: &mut Workspace<'_>, file: &str) -> Result<()> {
    let Some(kind) = KINDS.iter().find(|kind| file.starts_with(kind.place.0) && file.ends_with(kind.place.1)) else {
        return Ok(());
    };
    let (real, address) =
        (workspace.real(file)?, format!("./{}schemas/{}.json", "../".repeat(file.matches('/').count() - 1), kind.name));
    let (Ok(Some(text)), address) = (workspace.text(&real), address.replace("./../", "../")) else { return Ok(()) };
    kind.stage(workspace)?;
    if file.ends_with(".json") {
        return crate::configure::set_key(workspace, file, "$schema", |present| {
            present.cloned().unwrap_or(address.into())
        });
    }
    let (mark, body) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    if body.contains(DIRECTIVE) {
        Ok(())
    } else {
        workspace.stage_text(&real, Some(format!("{mark}{DIRECTIVE}{address}{line_end}{body}")))
    }
}

/// Stages every schema, and links each file that the project has. An installed one stays as its source has it.
pub fn link_all(workspace: &mut Workspace<'_>) -> Result<()> {
    let installed = crate::shared::installed(workspace)?;
    let is_own = |file: &String| installed.values().all(|profile| !profile.files.contains_key(file));
    for kind in &KINDS {
        kind.stage(workspace)?;
        let (start, ending) = kind.place;
        let within =
            if ending.is_empty() { vec![String::new()] } else { files_under(&mut workspace.sources(), start)? };
        let files = within.iter().map(|within| format!("{start}/{within}").trim_end_matches('/').to_owned());
        files.filter(is_own).try_for_each(|file| link(workspace, &file))?;
    }
    Ok(())
}
