//! What every request passes: its host, its origin and its rate. Each is logged.

use std::io::Write;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, Request};
use axum::http::header::{self as names, ORIGIN};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use htx_core::text::shorten;
use serde_json::json;

use crate::addresses::{Visit, header};
use crate::limits::Limit;
use crate::reply::Problem;
use crate::{Server, Shared};

pub const LARGEST_FORM: usize = 16 << 10;
const FORM_TIME: Duration = Duration::from_secs(30);

/// In a response's extensions, for the log.
#[derive(Clone)]
pub struct Caller(pub String);

async fn pass(server: &Server, mut request: Request, from: std::net::IpAddr, next: Next) -> Result<Response, Problem> {
    let foreign = |what: &str| {
        Problem::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            format!("This server does not answer to that {what} in oauth.toml."),
        )
    };
    let base = server.base_of(request.headers()).ok_or_else(|| foreign("Host. Its owner can set `public_url`"))?;
    let origin = header(request.headers(), ORIGIN).map(str::to_owned);
    let is_listed = origin.as_ref().is_some_and(|origin| server.settings.allowed_origins.contains(origin));
    if request.headers().contains_key(ORIGIN) && !is_listed && origin.as_ref() != Some(&base) {
        return Err(foreign("Origin. Its owner can add it to `allowed_origins`"));
    }
    let (origin, asked) =
        (request.headers().get(ORIGIN).cloned(), request.headers().get(names::ACCESS_CONTROL_REQUEST_HEADERS).cloned());
    request.extensions_mut().insert(Visit { base, from });
    let mut response = match request.uri().path() {
        _ if is_listed && request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        "/mcp" | "/mcp/" | "/health" => next.run(request).await,
        _ => {
            server.limits.spend(Limit::Anonymous(from))?;
            tokio::time::timeout(FORM_TIME, next.run(request)).await.map_err(|_| Problem::slow())?
        }
    };
    if let Some(origin) = origin.filter(|_| is_listed) {
        let headers = response.headers_mut();
        headers.insert(names::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(names::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
        headers
            .insert(names::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("Mcp-Session-Id, WWW-Authenticate"));
        headers.extend(asked.map(|asked| (names::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
    }
    Ok(response)
}

pub async fn check(
    server: Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    // The query is left out, since it can hold a secret.
    let (started, method, path) =
        (Instant::now(), request.method().clone(), shorten(request.uri().path(), 60).into_owned());
    let from = server.address_of(peer, request.headers());
    let mut response = pass(&server, request, from, next).await.into_response();
    // A refusal leaves the body unread, so the connection cannot be used again.
    let closing = response.status().is_client_error().then_some((names::CONNECTION, HeaderValue::from_static("close")));
    let headers = response.headers_mut();
    headers.extend(closing);
    headers.insert(names::CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
    headers.insert(names::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // Or nginx would hold a stream's events back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    let (status, client) = (response.status().as_u16(), response.extensions().get::<Caller>().map(|caller| &caller.0));
    log(
        json!({"from": from, "client": client, "method": shorten(method.as_str(), 10), "path": path, "status": status, "micros": started.elapsed().as_micros()}),
    );
    response
}

/// One line of JSON on standard error.
pub fn log(mut fields: serde_json::Value) {
    fields["time"] =
        format!("{:.3}", jiff::Timestamp::from_millisecond(htx_core::store::now()).unwrap_or_default()).into();
    let _ = std::io::stderr().write_all(format!("{fields}\n").as_bytes());
}
