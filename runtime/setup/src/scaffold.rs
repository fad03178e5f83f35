//! A working start for a new profile, tool, workflow or adapter.

use htx_core::declared::{self, Selection};
use htx_core::{Catalog, Code, Failure, Result, assistants, builtin};
use htx_spec::{own_tool, workflow};
use serde_json::json;

use crate::{Workspace, schemas};

fn stage(workspace: &mut Workspace<'_>, name: &str, file: String, text: String) -> Result<String> {
    if !htx_spec::is_plain_name(name) {
        return Err(Failure::invalid(format!("`{name}` cannot be a name. Use letters, digits, `-` and `_`.")));
    }
    let real = workspace.real(&file)?;
    if workspace.read(&real)?.is_some() {
        return Err(Failure::new(Code::Conflict, format!("{file} exists. Choose another name.")));
    }
    workspace.stage_text(&real, Some(text))?;
    schemas::link(workspace, &file).map(|()| file)
}

/// Each of these returns the path of the file to edit.
pub fn profile(workspace: &mut Workspace<'_>, catalog: &Catalog, name: &str, parent: &str) -> Result<String> {
    let mut sources = workspace.sources();
    if builtin::PROFILES.contains_key(name) || declared::profile_files(&mut sources).contains_key(name) {
        return Err(Failure::new(Code::Conflict, format!("A profile named `{name}` exists. Choose another name.")));
    }
    Selection::load(parent, &mut sources, catalog)?;
    let text = htx_config::NEW_PROFILE.replace("\"developer\"", &json!(parent).to_string());
    stage(workspace, name, format!("{}/{name}.toml", declared::PROFILES), text)
}

pub fn tool(workspace: &mut Workspace<'_>, catalog: &Catalog, id: &str) -> Result<String> {
    let file = format!("{}/{id}.toml", own_tool::FOLDER);
    let example = if workspace.project.personal.is_some() { "README.md" } else { &file };
    let file = stage(workspace, id, file.clone(), htx_config::NEW_TOOL.replace("FILE", example).replace("NAME", id))?;
    catalog.for_project(&mut workspace.sources()).map(|_| file)
}

pub fn workflow(workspace: &mut Workspace<'_>, catalog: &Catalog, name: &str) -> Result<String> {
    let file =
        stage(workspace, name, format!("{}/{name}.toml", workflow::FOLDER), htx_config::NEW_WORKFLOW.to_owned())?;
    catalog.for_project(&mut workspace.sources()).map(|_| file)
}

/// A name such as `shared/rules.md` gives a copy of that built-in template, which overrides it.
pub fn adapter(workspace: &mut Workspace<'_>, name: &str) -> Result<String> {
    let templates = htx_templates::TEMPLATES.iter();
    if let Some((_, text)) = templates.clone().find(|(template, _)| *template == name) {
        return stage(
            workspace,
            htx_core::filter::name_of(name),
            format!("{}/{name}.hbs", assistants::FOLDER),
            (*text).to_owned(),
        );
    }
    let folder = format!("{}/", name.split('/').next().unwrap_or(name));
    let own: Vec<_> =
        templates.map(|(template, _)| *template).filter(|template| template.starts_with(&folder)).collect();
    if !own.is_empty() {
        return Err(Failure::invalid(format!(
            "That is built in. To override a template, name it: {}.",
            own.join(", ")
        )));
    }
    let folder = format!("{}/{name}", assistants::FOLDER);
    stage(workspace, name, format!("{folder}/instructions.md.hbs"), "{{> shared/global.md}}\n".to_owned())?;
    stage(workspace, name, format!("{folder}/{}", assistants::MANIFEST), htx_config::NEW_ADAPTER.replace("NAME", name))
}
