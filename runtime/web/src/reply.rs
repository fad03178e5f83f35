//! Errors in OAuth's form.

use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use htx_core::Failure;
use serde_json::json;

pub struct Problem {
    pub status: StatusCode,
    code: &'static str,
    pub description: String,
    header: Option<Box<(HeaderName, String)>>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, description: impl Into<String>) -> Self {
        Self { status, code, description: description.into(), header: None }
    }

    pub fn bad(code: &'static str, description: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, description)
    }

    pub fn unauthorized(code: &'static str, description: &str, challenge: String) -> Self {
        Self {
            header: Some(Box::new((WWW_AUTHENTICATE, challenge))),
            ..Self::new(StatusCode::UNAUTHORIZED, code, description)
        }
    }

    pub fn too_many(wait: Duration) -> Self {
        let seconds = wait.as_secs() + 1;
        let problem = Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            "slow_down",
            format!("That is too many. Try again in {seconds} s."),
        );
        Self { header: Some(Box::new((RETRY_AFTER, seconds.to_string()))), ..problem }
    }

    pub fn slow() -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "invalid_request", "The request took too long to arrive.")
    }

    pub fn headers(&self) -> AppendHeaders<Option<(HeaderName, String)>> {
        AppendHeaders(self.header.as_deref().cloned())
    }
}

/// Its message names paths of this machine, so only the log has it.
impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        crate::gate::log(json!({"error": failure.message}));
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "server_error", "The server cannot do that now. Its log says why.")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, self.headers(), Json(json!({"error": self.code, "error_description": self.description})))
            .into_response()
    }
}
