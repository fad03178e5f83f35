//! The HTTP door: MCP at `/mcp`, behind OAuth.

mod addresses;
mod callers;
mod choice;
mod gate;
mod limits;
pub mod listener;
mod oauth;
mod oidc;
mod reply;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};
pub use choice::Choice;
use htx_access::settings::Settings;
use htx_access::{Access, owner};
use htx_core::{Catalog, Engine, Failure, Project, Result};
use htx_mcp::Proxy;
use serde_json::json;

struct Server {
    settings: Settings,
    access: Access,
    /// One for each project, with no grant's limits.
    projects: Vec<Engine>,
    catalog: fn(&Proxy) -> Catalog,
    callers: callers::Callers,
    limits: limits::Limits,
    refreshes: oauth::tokens::Refreshes,
    issuer: Option<oidc::Issuer>,
    port: u16,
}

type Shared = axum::extract::State<Arc<Server>>;

fn routes(server: &Arc<Server>) -> Router {
    let mut router = Router::new()
        .route("/mcp", any(callers::serve))
        .route("/mcp/", any(callers::serve))
        .route("/health", get(async || axum::Json(json!({"status": "ok"}))))
        .route("/.well-known/oauth-protected-resource", get(oauth::resource_metadata))
        .route("/.well-known/oauth-protected-resource/mcp", get(oauth::resource_metadata));
    if server.issuer.is_none() {
        router = router
            .route("/.well-known/oauth-authorization-server", get(oauth::server_metadata))
            .route("/register", post(oauth::register))
            .route("/authorize", get(oauth::consent::ask).post(oauth::consent::answer))
            .route("/token", post(oauth::tokens::issue))
            .route("/revoke", post(oauth::tokens::revoke));
    }
    let checked = axum::middleware::from_fn_with_state(server.clone(), gate::check);
    router.layer(axum::extract::DefaultBodyLimit::max(gate::LARGEST_FORM)).layer(checked).with_state(server.clone())
}

/// A server runs unwatched, so it starts only if nothing in the project's configuration is broken or missing.
fn expect_servable(engine: &Engine) -> Result<()> {
    let current = engine.settings();
    let problem = current.problems().into_iter().cloned().chain(current.disabled_programs(&engine.project)).next();
    problem.map_or(Ok(()), |failure| {
        Err(Failure { message: format!("In {}: {failure}", engine.project.root.display()), ..failure })
    })
}

/// Serves until the process is told to stop. `started` gets the address that is listened on, and the one that clients use.
pub fn serve(
    settings: Settings,
    projects: Vec<Project>,
    catalog: fn(&Proxy) -> Catalog,
    started: impl FnOnce(SocketAddr, &str) -> Result<()>,
) -> Result<()> {
    let projects: Vec<_> =
        projects.into_iter().map(|project| Engine::new(project, catalog(&Proxy::default()))).collect();
    projects.iter().try_for_each(expect_servable)?;
    let (access, issuer) =
        (Access::default(), settings.oidc.clone().map(|oidc| oidc::Issuer::new(oidc, &projects)).transpose()?);
    access.grants()?;
    issuer.is_none().then(owner::prepare).transpose()?;
    let listener = listener::Listener::bind((settings.listen, settings.port).into())?;
    let (address, callers, limits) = (listener.address, Default::default(), Default::default());
    let server = Arc::new(Server {
        settings,
        access,
        projects,
        catalog,
        callers,
        limits,
        refreshes: Default::default(),
        issuer,
        port: address.port(),
    });
    started(
        address,
        &format!("{}/mcp", server.settings.public_url.clone().unwrap_or_else(|| format!("http://{address}"))),
    )?;
    listener.runtime.spawn(callers::tend(server.clone()));
    listener.serve(routes(&server), callers::finish(&server));
    Ok(())
}
