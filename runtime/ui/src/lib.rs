//! The Control Center: one more door, for a person with a browser.

mod actions;
mod door;
mod export;
mod log;
mod pages;
mod session;
mod view;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use htx_core::{Catalog, Code, Engine, Failure, Project, Result, locked};
use htx_web::listener::Listener;
pub use session::Logins;

struct App {
    logins: Logins,
    views: view::Views,
    catalog: fn() -> Catalog,
    start: Project,
    engines: Mutex<HashMap<String, Arc<Engine>>>,
    log: Mutex<log::Log>,
}

/// One request, about one project.
struct Visit<'a> {
    app: &'a App,
    engine: &'a Engine,
    fields: &'a BTreeMap<String, String>,
}

impl Visit<'_> {
    /// Empty if it was not sent.
    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }
}

fn id_of(project: &Project) -> String {
    htx_core::path_id(&project.root)
}

impl App {
    /// The one that it started in, and those that this user has worked in or serves.
    fn projects(&self) -> Vec<Project> {
        let trusted = locked(&self.engines)
            .get(&id_of(&self.start))
            .and_then(|engine| engine.store.checkouts().ok())
            .unwrap_or_default();
        let served = htx_service::Running::all().into_iter().flat_map(|server| server.projects);
        let roots: std::collections::BTreeSet<_> = trusted
            .into_iter()
            .chain(served)
            .filter(|root| *root != self.start.root && root.join(Project::FOLDER).is_dir())
            .collect();
        [self.start.clone()].into_iter().chain(roots.iter().filter_map(|root| Project::at(root).ok())).collect()
    }

    fn engine(&self, id: &str) -> Result<Arc<Engine>> {
        if let Some(engine) = locked(&self.engines).get(id) {
            return Ok(engine.clone());
        }
        let project = self.projects().into_iter().find(|project| id_of(project) == id);
        let engine = Engine::new(
            project.ok_or_else(|| Failure::new(Code::NotFound, "That project is not known here."))?,
            (self.catalog)(),
        );
        Ok(locked(&self.engines).entry(id.to_owned()).or_insert(Arc::new(engine)).clone())
    }
}

/// Serves on loopback until the process is told to stop. `started` gets what makes login links.
pub fn serve(
    start: Project,
    port: u16,
    catalog: fn() -> Catalog,
    started: impl FnOnce(Logins) -> Result<()>,
) -> Result<()> {
    let listener = Listener::bind(([127, 0, 0, 1], port).into())?;
    let (logins, views) = (Logins::new(listener.address)?, view::Views::new()?);
    let app = Arc::new(App { logins, views, catalog, start, engines: Mutex::default(), log: Mutex::default() });
    let (engine, shared) = (app.engine(&id_of(&app.start))?, app.clone());
    std::thread::spawn(move || locked(&shared.log).catch_up(&engine.store));
    started(app.logins.clone())?;
    listener.serve(axum::Router::new().fallback(door::answer).with_state(app), async {});
    Ok(())
}
