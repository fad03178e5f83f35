//! The tools of other MCP servers, offered as ours.
//!
//! A server's last list of tools is stored, so that ours can be answered before that server has started.

mod answers;
mod connection;
mod link;
mod schemas;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use htx_core::sources::Sources;
use htx_core::store::Store;
use htx_core::{
    Arguments, Catalog, Engine, Extender, Failure, Origin, Outcome, Prepared, Project, Request, Result, Settings, Tool,
    locked, servers, text,
};
use htx_spec::Mistakes;
use htx_spec::server::Server;
use htx_spec::tool::{Access, Effect, ToolSpec};
use link::{Link, Target};
use serde_json::Value;

const LONGEST_DESCRIPTION: usize = 2_000;
/// The ends of the names of arguments that are taken for paths.
const PATH_NAMES: [&str; 9] =
    ["path", "paths", "file", "files", "filename", "source", "destination", "dir", "directory"];

#[derive(Clone, Default)]
pub struct Proxy(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The servers of each layer, by its folder, as last read.
    declared: Mutex<HashMap<std::path::PathBuf, Vec<Arc<Target>>>>,
    links: Mutex<HashMap<String, Arc<Link>>>,
    revision: Arc<AtomicU64>,
    runtime: OnceLock<Result<tokio::runtime::Runtime>>,
}

impl Proxy {
    fn link(&self, target: &Arc<Target>) -> Result<Arc<Link>> {
        let build = || {
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
                .map_err(Failure::internal)
        };
        let runtime = self.0.runtime.get_or_init(build).as_ref().map_err(Clone::clone)?;
        let start = || Link::start(target.clone(), self.0.revision.clone(), runtime.handle());
        Ok(locked(&self.0.links).entry(target.key.clone()).or_insert_with(start).clone())
    }

    /// The servers of which the profile may grant a tool.
    fn granted(&self, settings: &Settings) -> Vec<Arc<Target>> {
        let is_granted = |target: &&Arc<Target>| settings.profile.may_grant_from(&target.server.id_start());
        locked(&self.0.declared).values().flatten().filter(is_granted).cloned().collect()
    }

    fn wanted(&self, engine: &Engine, settings: &Settings) -> Vec<Arc<Target>> {
        self.granted(settings).into_iter().filter(|target| target.expect_trusted(engine).is_ok()).collect()
    }

    /// Connects in the background to the servers that are wanted, and stops the others.
    pub fn tend(&self, engine: &Engine, settings: &Settings) {
        let wanted = self.wanted(engine, settings);
        locked(&self.0.links).retain(|key, _| wanted.iter().any(|target| target.key == *key));
        wanted.iter().for_each(|target| drop(self.link(target)));
    }

    /// Waits for the list of each wanted server that has never given one, or whose `tool` is unknown. Returns what
    /// went wrong.
    pub fn fetch_lists(&self, engine: &Engine, tool: Option<&str>) -> Vec<Failure> {
        let settings = engine.settings();
        let is_needed = |target: &Arc<Target>| match tool {
            None => target.stored_list(&engine.store).is_none(),
            Some(tool) => {
                tool.replace('.', "-").starts_with(&target.server.id_start().replace('.', "-"))
                    && settings.catalog.find(tool).is_none()
            }
        };
        let mut targets = if tool.is_some() { self.granted(&settings) } else { self.wanted(engine, &settings) };
        targets.retain(is_needed);
        let links: Vec<_> =
            targets.iter().map(|target| target.expect_trusted(engine).and_then(|()| self.link(target))).collect();
        links.into_iter().filter_map(|link| link.and_then(|link| link.ready(&|| false)).err()).collect()
    }

    /// Makes the call. A tool of a server whose list has not arrived yet is waited for.
    pub fn call(&self, engine: &Engine, request: &Request) -> Outcome {
        let failure =
            request.tool.starts_with("external").then(|| self.fetch_lists(engine, Some(&request.tool)).pop()).flatten();
        match (engine.call(request), failure) {
            (Outcome::Done(envelope), Some(failure)) if !envelope.ok => Outcome::Done(failure.into()),
            (outcome, _) => outcome,
        }
    }

    fn tool(&self, target: &Arc<Target>, listed: &Value) -> Option<Tool> {
        let (name, server) = (listed["name"].as_str()?.to_owned(), &target.server);
        let effect = match (&listed["annotations"]["readOnlyHint"], &listed["annotations"]["destructiveHint"]) {
            (Value::Bool(true), _) => Effect::Read,
            (_, Value::Bool(false)) => Effect::Write,
            _ => Effect::Destructive,
        };
        let said = listed["description"].as_str().or(listed["title"].as_str()).unwrap_or(&name);
        let (shape, description) =
            (schemas::Shape::of(&listed["inputSchema"]), text::shorten(said, LONGEST_DESCRIPTION));
        let spec = ToolSpec {
            idempotent: listed["annotations"]["idempotentHint"] == true,
            params: shape.params(),
            ..ToolSpec::new(
                format!("{}{}", server.id_start(), text::one_line(&name)),
                format!("[external:{}] {description}", server.name),
                effect,
            )
        };
        let (schema, proxy, target) = (shape.schema.clone(), self.clone(), target.clone());
        let prepare = move |arguments: &Arguments<'_>| -> Result<Prepared> {
            target.expect_trusted(arguments.call.engine)?;
            let values = shape.as_theirs(arguments.values);
            check_paths(arguments, &values)?;
            let (proxy, target, name) = (proxy.clone(), target.clone(), name.clone());
            Ok(Box::new(move |call| {
                answers::reply(
                    call,
                    &format!("{}{name}", target.server.id_start()),
                    proxy.link(&target)?.call(call, name, values)?,
                )
            }))
        };
        Some(Tool::new(spec, Origin::Proxied, prepare).with_schema(schema))
    }
}

/// The server runs outside the sandbox, and only it knows what its arguments mean. Those that are named like paths
/// must at least not be denied or protected files.
fn check_paths(arguments: &Arguments<'_>, values: &serde_json::Map<String, Value>) -> Result<()> {
    let named = values.iter().filter(|(key, _)| PATH_NAMES.iter().any(|end| key.to_lowercase().ends_with(end)));
    let paths = named
        .flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_str);
    let access = if arguments.tool.effect == Effect::Read { Access::Read } else { Access::Write };
    let (call, mut judge) = (arguments.call, htx_guard::Judge::new(arguments.call.engine, arguments.call.settings)?);
    paths.for_each(|path| judge.path(&call.project().root, path.trim_start_matches("file://"), access));
    judge.finish().map_or(Ok(()), |objection| call.obey(Some(objection.decision), || objection.action))
}

impl Extender for Proxy {
    fn extend(&self, catalog: &mut Catalog, sources: &mut Sources, store: Option<&Store>) -> Result<(), Mistakes> {
        let (loaded, project): (Result<Vec<Server>, _>, &Project) = (servers::load(sources), &sources.project);
        let proxied = loaded.iter().flatten().filter(|server| server.is_proxied());
        let targets: Vec<_> = proxied.map(|server| Arc::new(Target::new(project, server.clone()))).collect();
        catalog.open.extend(targets.iter().map(|target| target.server.id_start()));
        if let Some(store) = store {
            for target in &targets {
                let listed = target.stored_list(store).unwrap_or_default();
                listed.iter().filter_map(|listed| self.tool(target, listed)).for_each(|tool| drop(catalog.add(tool)));
            }
            locked(&self.0.declared).insert(project.path(Project::FOLDER), targets);
        }
        loaded.map(drop)
    }

    fn revision(&self) -> u64 {
        self.0.revision.load(Ordering::Relaxed)
    }

    fn troubles(&self) -> Vec<String> {
        locked(&self.0.links).values().filter_map(|link| link.trouble()).collect()
    }
}
