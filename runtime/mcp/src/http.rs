//! Streamable HTTP for one caller. Whoever hands it requests has checked their token, host and origin.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use http_body_util::combinators::BoxBody;
use htx_core::Engine;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::{Semaphore, watch};

use crate::Proxy;
use crate::server::Server;

pub const LARGEST_BODY: usize = 16 << 20;
pub const MOST_SESSIONS: usize = 1_000;
/// Of one caller. Further calls wait their turn.
const MOST_RUNNING: usize = 32;
const IDLE_SESSION: Duration = Duration::from_secs(3_600);

static UNANSWERED: AtomicUsize = AtomicUsize::new(0);

/// The number of calls of this process that are under way.
pub fn unanswered() -> usize {
    UNANSWERED.load(Ordering::Relaxed)
}

pub(crate) struct Unanswered(());

impl Unanswered {
    pub fn new() -> Self {
        UNANSWERED.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        UNANSWERED.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) struct Caller {
    pub name: String,
    pub turns: Arc<Semaphore>,
}

/// Its sessions are its own, so no other caller can use one.
pub struct Endpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    gone: watch::Sender<bool>,
}

impl Endpoint {
    pub fn new(engine: Arc<Engine>, proxy: Proxy, name: String) -> Self {
        let (mut sessions, (gone, is_gone)) = (LocalSessionManager::default(), watch::channel(false));
        // An answer is kept for a client that has lost its connection, and a busy one makes many.
        (sessions.session_config.keep_alive, sessions.session_config.completed_cache_ttl) =
            (Some(IDLE_SESSION), Duration::from_secs(5));
        let (sessions, caller) =
            (Arc::new(sessions), Arc::new(Caller { name, turns: Arc::new(Semaphore::new(MOST_RUNNING)) }));
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_BODY);
        let server = move || Ok(Server::new(engine.clone(), proxy.clone(), is_gone.clone(), Some(caller.clone())));
        Self { service: StreamableHttpService::new(server, sessions.clone(), config), sessions, gone }
    }

    pub async fn sessions(&self) -> usize {
        self.sessions.sessions.read().await.len()
    }

    pub async fn handle(&self, request: Request<Bytes>) -> Response<BoxBody<Bytes, Infallible>> {
        self.service.handle(request.map(Full::new)).await
    }

    /// Ends its streams, its sessions and their calls.
    pub async fn close(&self) {
        self.gone.send_replace(true);
        // For the calls to say that they were cancelled, and for the last answers to reach their streams.
        tokio::time::sleep(Duration::from_millis(100)).await;
        self.service.config.cancellation_token.cancel();
        let ids: Vec<_> = self.sessions.sessions.read().await.keys().cloned().collect();
        for id in ids {
            let _ = self.sessions.close_session(&id).await;
        }
    }
}
