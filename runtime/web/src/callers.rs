//! `/mcp`: from a token to its grant, and to an engine that has the grant's limits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use htx_access::{Grant, Offer};
use htx_core::store::now;
use htx_core::{Engine, locked};
use htx_mcp::Proxy;
use htx_mcp::http::{Endpoint, LARGEST_BODY, MOST_SESSIONS, unanswered};

use crate::addresses::{Visit, header};
use crate::limits::Limit;
use crate::reply::Problem;
use crate::{Server, Shared, gate, oidc};

const BODY_TIME: Duration = Duration::from_secs(120);
/// How soon the streams and calls of a revoked grant end. Its next request is refused at once.
const TENDING: Duration = Duration::from_secs(1);
const NOTING_USE: Duration = Duration::from_secs(60);
const LAST_CALLS: Duration = Duration::from_secs(15);

struct Caller {
    endpoint: Arc<Endpoint>,
    expires: i64,
    noted: Option<Instant>,
    is_active: bool,
}

#[derive(Default)]
pub struct Callers {
    by_grant: Mutex<HashMap<String, Caller>>,
    /// Grants for the same thing share one, and with it the servers that it proxies.
    engines: Mutex<HashMap<Offer, (Weak<Engine>, Proxy)>>,
}

impl Server {
    async fn grant_of(&self, visit: &Visit, headers: &HeaderMap) -> Result<Grant, Problem> {
        let token = header(headers, AUTHORIZATION)
            .and_then(|text| text.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let found = match (token.map(|(_, token)| token.trim()), &self.issuer) {
            (None, _) => None,
            (Some(token), Some(issuer)) if token.contains('.') => issuer.grant_of(token, &self.audience()).await?,
            // What the built-in authorization server has issued ends with it.
            (Some(token), issuer) => self
                .access
                .bearer(token)?
                .filter(|grant| grant.audience.as_ref().is_none_or(|own| issuer.is_none() && *own == self.audience())),
        };
        if let Some(grant) =
            found.filter(|grant| self.projects.iter().any(|engine| engine.project.root == grant.offer.project))
        {
            return Ok(grant);
        }
        self.limits.spend(Limit::Anonymous(visit.from))?;
        let (error, description) = match token {
            None => ("", "Sign in with OAuth, or send a token from `htx token create` as `Authorization: Bearer`."),
            Some(_) => (
                "error=\"invalid_token\", ",
                "The token is unknown, expired or revoked, or is for another server or project.",
            ),
        };
        let challenge =
            format!("Bearer {error}resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", visit.base);
        Err(Problem::unauthorized("invalid_token", description, challenge))
    }

    fn engine_for(&self, offer: &Offer) -> htx_core::Result<(Arc<Engine>, Proxy)> {
        let mut engines = locked(&self.callers.engines);
        if let Some(shared) = engines.get(offer).and_then(|(engine, proxy)| Some((engine.upgrade()?, proxy.clone()))) {
            return Ok(shared);
        }
        let proxy = Proxy::default();
        let engine = Arc::new(
            Engine::new(htx_core::Project::at(&offer.project)?, (self.catalog)(&proxy)).within(offer.profile()?),
        );
        engines.insert(offer.clone(), (Arc::downgrade(&engine), proxy.clone()));
        Ok((engine, proxy))
    }

    fn endpoint_for(&self, grant: &Grant) -> htx_core::Result<Arc<Endpoint>> {
        let mut callers = locked(&self.callers.by_grant);
        if let Some(caller) = callers.get_mut(&grant.id) {
            (caller.expires, caller.is_active) = (caller.expires.max(grant.expires), true);
            return Ok(caller.endpoint.clone());
        }
        let (engine, proxy) = self.engine_for(&grant.offer)?;
        let endpoint = Arc::new(Endpoint::new(engine, proxy, grant.label()));
        callers.insert(
            grant.id.clone(),
            Caller { endpoint: endpoint.clone(), expires: grant.expires, noted: None, is_active: true },
        );
        Ok(endpoint)
    }

    async fn answer(&self, grant: &Grant, request: Request) -> Result<Response, Problem> {
        self.limits.spend(Limit::Requests(grant.id.clone(), self.settings.requests_per_minute))?;
        let ((parts, body), endpoint) = (request.into_parts(), self.endpoint_for(grant)?);
        let too_large = || {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "invalid_request",
                format!("A message is at most {} MB.", LARGEST_BODY >> 20),
            )
        };
        if header(&parts.headers, CONTENT_LENGTH).and_then(|length| length.parse().ok()) > Some(LARGEST_BODY) {
            return Err(too_large());
        } else if parts.method == Method::POST
            && !parts.headers.contains_key("mcp-session-id")
            && endpoint.sessions().await >= MOST_SESSIONS
        {
            return Err(Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                "slow_down",
                format!("This grant has {MOST_SESSIONS} sessions. End some with DELETE."),
            ));
        }
        let body = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, LARGEST_BODY))
            .await
            .map_err(|_| Problem::slow())?;
        Ok(endpoint
            .handle(axum::http::Request::from_parts(parts, body.map_err(|_| too_large())?))
            .await
            .into_response())
    }

    /// The endpoints whose grant has ended.
    fn sweep(&self) -> Vec<Arc<Endpoint>> {
        self.limits.forget_old();
        let unused: Vec<_> =
            locked(&self.callers.engines).extract_if(|_, (engine, _)| engine.strong_count() == 0).collect();
        drop(unused);
        let (known, stored) = (Vec::from_iter(locked(&self.callers.by_grant).keys().cloned()), self.access.grants());
        let has_ended = |id: &String, caller: &mut Caller| match &stored {
            _ if id.starts_with(oidc::GRANT_PREFIX) => caller.expires + oidc::RENEWAL_MILLIS < now(),
            Ok(stored) => known.contains(id) && !stored.iter().any(|grant| grant.id == *id),
            Err(_) => false,
        };
        let mut callers = locked(&self.callers.by_grant);
        let ended = callers.extract_if(has_ended).map(|(_, caller)| caller.endpoint).collect();
        let is_due =
            |caller: &Caller| caller.is_active && caller.noted.is_none_or(|noted| noted.elapsed() > NOTING_USE);
        let due = callers.iter_mut().filter(|(_, caller)| is_due(caller));
        let used: Vec<_> = due
            .map(|(id, caller)| ((caller.noted, caller.is_active) = (Some(Instant::now()), false), id.clone()).1)
            .collect();
        drop(callers);
        let _ = (!used.is_empty()).then(|| self.access.note_use(&used));
        ended
    }
}

pub async fn serve(server: Shared, Extension(visit): Extension<Visit>, request: Request) -> Result<Response, Problem> {
    let grant = server.grant_of(&visit, request.headers()).await?;
    Ok((Extension(gate::Caller(grant.label())), server.answer(&grant, request).await).into_response())
}

pub async fn tend(server: Arc<Server>) {
    loop {
        tokio::time::sleep(TENDING).await;
        let server = server.clone();
        close_all(tokio::task::spawn_blocking(move || server.sweep()).await.unwrap_or_default()).await;
    }
}

async fn close_all(endpoints: Vec<Arc<Endpoint>>) {
    let closing = endpoints.into_iter().map(|endpoint| async move { endpoint.close().await });
    tokio::task::JoinSet::from_iter(closing).join_all().await;
}

/// Lets the calls that are under way end, and then ends every stream.
pub async fn finish(server: &Server) {
    let started = Instant::now();
    while unanswered() > 0 && started.elapsed() < LAST_CALLS {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let endpoints: Vec<_> = locked(&server.callers.by_grant).values().map(|caller| caller.endpoint.clone()).collect();
    close_all(endpoints).await;
}
