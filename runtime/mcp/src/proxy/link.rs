//! Keeping one other server running, and calling it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use htx_core::store::Store;
use htx_core::{Call, Code, Engine, Failure, Project, Result, digest, servers};
use htx_spec::server::Server;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ServerResult};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};

use super::connection::{self, Stderr};

const DEFAULT_SECONDS: u32 = 60;
const LONGEST_CALL: Duration = Duration::from_secs(60 * 60);
const LIST_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const MOST_TOOLS: usize = 2_000;
const MOST_PAGES: usize = 200;
const PAUSES: std::ops::Range<Duration> = Duration::from_millis(500)..Duration::from_secs(60);
const CANCELLATION_POLL: Duration = Duration::from_millis(50);

/// A server, and the layer that declares it.
pub struct Target {
    pub project: Project,
    pub server: Server,
    pub key: String,
}

impl Target {
    pub fn new(project: &Project, server: Server) -> Self {
        Self {
            key: format!("tools {}", digest(format!("{:?} {}", project.root, json!(server)))),
            project: project.clone(),
            server,
        }
    }

    pub fn stored_list(&self, store: &Store) -> Option<Vec<Value>> {
        serde_json::from_value(store.memo(&self.key).ok()??).ok()
    }

    fn is_trusted(&self, store: &Store) -> Result<bool> {
        let need = self.project.personal.is_none().then(|| servers::needs_trust(&self.project, &self.server)).flatten();
        need.map_or(Ok(true), |need| store.trust(&self.project).is_pinned(&need))
    }

    pub fn expect_trusted(&self, engine: &Engine) -> Result<()> {
        let message = || {
            format!(
                "The server `{}`, or its script, is new or has changed. Ask the user to run `htx trust`.",
                self.server.name
            )
        };
        if self.is_trusted(&engine.store)? { Ok(()) } else { Err(Failure::new(Code::NeedsTrust, message())) }
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.server.timeout.unwrap_or(DEFAULT_SECONDS).max(1).into())
    }
}

#[derive(Clone)]
enum State {
    Starting,
    Ready(Peer<RoleClient>),
    Down(String),
}

struct Keeping {
    target: Arc<Target>,
    state: watch::Sender<State>,
    /// Ends the connection that there is, or the pause before the next.
    restart: Notify,
    revision: Arc<AtomicU64>,
    store: Store,
}

impl Keeping {
    async fn store_list(&self, peer: &Peer<RoleClient>) -> Result<(), String> {
        let mut tools = peer
            .list_all_tools_with_max_pages(MOST_PAGES)
            .await
            .map_err(|error| format!("did not list its tools ({error})"))?
            .items;
        tools.truncate(MOST_TOOLS);
        let (tools, before) = (json!(tools), self.store.memo(&self.target.key).ok().flatten());
        self.store.keep_memo(&self.target.key, &tools, LIST_LIFETIME).map_err(|failure| failure.message)?;
        // Another process may have stored it first, so the first list counts as new too.
        if before != Some(tools) || matches!(*self.state.borrow(), State::Starting) {
            self.revision.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Returns why the connection has ended.
    async fn connect_and_stay(&self, stderr: &Stderr) -> Result<std::convert::Infallible, String> {
        if !self.target.is_trusted(&self.store).map_err(|failure| failure.message)? {
            return Err("has changed, and waits for `htx trust`".to_owned());
        }
        let list_changed = Arc::new(Notify::new());
        let started = async {
            let running = connection::open(&self.target, list_changed.clone(), stderr).await?;
            self.store_list(running.peer()).await.map(|()| running)
        };
        let patience = self.target.patience();
        let running = tokio::time::timeout(patience, started)
            .await
            .map_err(|_| format!("did not start within {} s", patience.as_secs()))??;
        let peer = running.peer().clone();
        let restart = self.restart.notified();
        self.state.send_replace(State::Ready(peer.clone()));
        let listing = async {
            loop {
                list_changed.notified().await;
                let _ = tokio::time::timeout(patience, self.store_list(&peer)).await;
            }
        };
        tokio::select! {
            never = connection::subscribe(&peer, &list_changed) => never,
            _ = running.waiting() => Err("has stopped".to_owned()),
            () = restart => Err("did not answer".to_owned()),
            never = listing => never,
        }
    }

    async fn forever(self: Arc<Self>) {
        let mut pause = PAUSES.start;
        loop {
            let (started, stderr) = (Instant::now(), Stderr::default());
            let Err(why) = self.connect_and_stay(&stderr).await;
            let trouble = format!("The server `{}` {why}.{}", self.target.server.name, stderr.last_words().await);
            let (trouble, restart) = (
                self.target.server.variables().map(String::as_str).fold(trouble, connection::without_value),
                self.restart.notified(),
            );
            self.state.send_replace(State::Down(trouble));
            pause = if started.elapsed() > PAUSES.end { PAUSES.start } else { (pause * 2).min(PAUSES.end) };
            let _ = tokio::time::timeout(pause, restart).await;
            self.state.send_replace(State::Starting);
        }
    }
}

/// Dropping it stops the server.
pub struct Link {
    keeping: Arc<Keeping>,
    task: tokio::task::JoinHandle<()>,
    runtime: Handle,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn cancelled(is_cancelled: &dyn Fn() -> bool) -> Failure {
    while !is_cancelled() {
        tokio::time::sleep(CANCELLATION_POLL).await;
    }
    Failure::new(Code::Cancelled, "The call was cancelled.")
}

impl Link {
    pub fn start(target: Arc<Target>, revision: Arc<AtomicU64>, runtime: &Handle) -> Arc<Self> {
        let keeping = Arc::new(Keeping {
            target,
            state: watch::Sender::new(State::Starting),
            restart: Notify::new(),
            revision,
            store: Store::default(),
        });
        Arc::new(Self { task: runtime.spawn(keeping.clone().forever()), keeping, runtime: runtime.clone() })
    }

    pub fn trouble(&self) -> Option<String> {
        match &*self.keeping.state.borrow() {
            State::Down(trouble) => Some(format!("{trouble} It is started again.")),
            State::Starting | State::Ready(_) => None,
        }
    }

    /// Waits for the connection. One that is down gets one new attempt at once.
    pub fn ready(&self, is_cancelled: &dyn Fn() -> bool) -> Result<Peer<RoleClient>> {
        let mut state = self.keeping.state.subscribe();
        let settled = async {
            let mut may_retry = true;
            loop {
                let now = state.borrow_and_update().clone();
                match now {
                    State::Ready(peer) if !peer.is_transport_closed() => return Ok(peer),
                    State::Down(trouble) if !may_retry => {
                        return Err(Failure::new(Code::External, format!("{trouble} Tell the user.")));
                    }
                    State::Down(_) => (may_retry, ()) = (false, self.keeping.restart.notify_waiters()),
                    State::Starting => may_retry = false,
                    State::Ready(_) => {}
                }
                state.changed().await.map_err(Failure::internal)?;
            }
        };
        self.runtime.block_on(async {
            tokio::select! { ready = settled => ready, failure = cancelled(is_cancelled) => Err(failure) }
        })
    }

    fn reconnect(&self) {
        let mut state = self.keeping.state.subscribe();
        self.keeping.restart.notify_waiters();
        if matches!(*state.borrow(), State::Ready(_)) {
            let _ = self.runtime.block_on(async { tokio::time::timeout(PAUSES.start, state.changed()).await });
        }
    }

    /// A web server that was restarted refuses everything of the old session in the same words.
    fn has_lost_session(&self, peer: &Peer<RoleClient>, error: &ServiceError) -> bool {
        let target = &self.keeping.target;
        let listing =
            || self.runtime.block_on(async { tokio::time::timeout(target.patience(), peer.list_tools(None)).await });
        matches!(error, ServiceError::McpError(_))
            && target.server.url.is_some()
            && matches!(listing(), Ok(Err(other)) if other.to_string() == error.to_string())
    }

    fn send(
        &self,
        peer: &Peer<RoleClient>,
        params: CallToolRequestParams,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Result<ServerResult, ServiceError>> {
        let (target, request) = (&self.keeping.target, ClientRequest::CallToolRequest(CallToolRequest::new(params)));
        let options = PeerRequestOptions::with_timeout(target.patience())
            .reset_timeout_on_progress()
            .with_max_total_timeout(LONGEST_CALL);
        self.runtime.block_on(async {
            let sent =
                match tokio::time::timeout(target.patience(), peer.send_cancellable_request(request, options)).await {
                    Ok(Ok(sent)) => sent,
                    Ok(Err(error)) => return Ok(Err(error)),
                    Err(_) => return Ok(Err(ServiceError::Timeout { timeout: target.patience() })),
                };
            let id = sent.id.clone();
            tokio::select! {
                answer = sent.await_response() => Ok(answer),
                failure = cancelled(is_cancelled) => {
                    let notice = peer.notify_cancelled(rmcp::model::CancelledNotificationParam::new(Some(id), None));
                    let _ = tokio::time::timeout(CANCELLATION_POLL, notice).await;
                    Err(failure)
                }
            }
        })
    }

    /// The server's result, as JSON. A call that got no answer is not repeated, since it may have had its effect.
    pub fn call(&self, call: &Call<'_>, tool: String, arguments: Map<String, Value>) -> Result<Value> {
        let (params, is_cancelled) =
            (CallToolRequestParams::new(tool).with_arguments(arguments), &|| call.is_cancelled());
        let peer = self.ready(is_cancelled)?;
        let mut answer = self.send(&peer, params.clone(), is_cancelled)?;
        if answer.as_ref().is_err_and(|error| self.has_lost_session(&peer, error)) {
            self.reconnect();
            answer = self.send(&self.ready(is_cancelled)?, params, is_cancelled)?;
        }
        let name = &self.keeping.target.server.name;
        answer.map(|result| json!(result)).map_err(|error| match error {
            ServiceError::McpError(error) => Failure::new(Code::External, format!("The server `{name}` refused the call: {}", error.message)),
            other => {
                self.reconnect();
                let (code, why) = match other {
                    ServiceError::Timeout { timeout } => (Code::Timeout, format!("did not answer within {} s, its `timeout` in mcp_external.json", timeout.as_secs())),
                    _ => (Code::External, "stopped during the call".to_owned()),
                };
                Failure::new(code, format!("The server `{name}` {why}, and is started again. The call may have had its effect: check before repeating it."))
            }
        })
    }
}
