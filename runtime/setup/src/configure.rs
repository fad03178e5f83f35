//! Staging a project's own configuration.

use htx_core::declared::{self, ENVIRONMENT, Environment, Selection};
use htx_core::{Catalog, Failure, Result};
use serde_json::{Value, json};

use crate::Workspace;
use crate::merge::tree::Editor;
use crate::merge::{Text, json};
use crate::source::server;

pub fn environment(workspace: &Workspace<'_>) -> Result<Environment> {
    Ok(Environment::load(&mut workspace.sources())?)
}

/// Sets a top-level key to what `value` makes of its present value, and leaves the rest of the file alone.
pub(crate) fn set_key(
    workspace: &mut Workspace<'_>,
    path: &str,
    key: &str,
    value: impl FnOnce(Option<&Value>) -> Value,
) -> Result<()> {
    let real = workspace.real(path)?;
    let mut text = Text::new(path, &workspace.text(&real)?.unwrap_or_default());
    let value = value(json::Json.value(&text)?.get(key));
    json::set_key(&mut text, key, value)?;
    workspace.stage_text(&real, Some(text.finish()))
}

/// Makes `name` the active profile, once it is known to load.
pub fn activate(workspace: &mut Workspace<'_>, catalog: &Catalog, name: &str) -> Result<Selection> {
    let selection = Selection::load(name, &mut workspace.sources(), catalog)?;
    set_key(workspace, ENVIRONMENT, "active_profile", |_| name.into())?;
    Ok(selection)
}

pub fn add_server_list(workspace: &mut Workspace<'_>) -> Result<()> {
    set_key(workspace, server::FILE, "servers", |present| present.cloned().unwrap_or(json!([])))
}

fn check_assistants(workspace: &Workspace<'_>, ids: &[String]) -> Result<()> {
    ids.iter()
        .find_map(|id| declared::unknown_assistant(id, &mut workspace.sources()))
        .map_or(Ok(()), |unknown| Err(Failure::invalid(unknown)))
}

/// Lists `ids` as the project's assistants, after those that it lists already.
pub fn list_assistants(workspace: &mut Workspace<'_>, ids: &[String]) -> Result<()> {
    check_assistants(workspace, ids)?;
    let mut listed = environment(workspace)?.assistants.unwrap_or_default();
    for id in ids {
        if !listed.contains(id) {
            listed.push(id.clone());
        }
    }
    set_key(workspace, ENVIRONMENT, "assistants", |_| listed.into())
}

/// The user's own layer needs no `htx init`. It starts with the default profile, for `ids` if any are named.
pub fn start_personal_layer(workspace: &mut Workspace<'_>, catalog: &Catalog, ids: &[String]) -> Result<()> {
    let present = environment(workspace)?;
    if present.active_profile.is_none() {
        activate(workspace, catalog, htx_spec::profile::DEFAULT)?;
    }
    if present.assistants.is_none() && !ids.is_empty() { list_assistants(workspace, ids) } else { Ok(()) }
}

/// The scope for a render of `ids`. Naming an assistant that the project lacks adds it, which can move the others' files.
pub fn scope_for(workspace: &mut Workspace<'_>, ids: &[String]) -> Result<crate::render::Scope> {
    check_assistants(workspace, ids)?;
    let used = environment(workspace)?.assistants();
    let is_new = ids.iter().any(|id| !used.contains(id));
    if is_new {
        list_assistants(workspace, &[used, ids.to_vec()].concat())?;
    }
    Ok(if is_new || ids.is_empty() {
        crate::render::Scope::Everything
    } else {
        crate::render::Scope::Assistants(ids.to_vec())
    })
}
