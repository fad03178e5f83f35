//! The built-in authorization server: its metadata, and registration.

pub mod consent;
pub mod tokens;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::{Extension, Json};
use htx_access::{Client, Grant};
use htx_core::store::{Record, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::addresses::Visit;
use crate::limits::Limit;
use crate::reply::Problem;
use crate::{Server, Shared};

const PROOFS: [&str; 3] = ["none", "client_secret_post", "client_secret_basic"];
const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];
const MOST_REDIRECTS: usize = 10;

pub async fn resource_metadata(server: Shared, Extension(Visit { base, .. }): Extension<Visit>) -> Json<Value> {
    let oidc = server.issuer.as_ref().map(|issuer| &issuer.settings);
    let mut facts = json!({
        "resource": format!("{base}/mcp"),
        "resource_name": "higpertext",
        "authorization_servers": [oidc.map_or(&base, |oidc| &oidc.issuer)],
        "bearer_methods_supported": ["header"],
    });
    oidc.filter(|oidc| !oidc.scopes.is_empty()).inspect(|oidc| facts["scopes_supported"] = json!(oidc.scopes));
    Json(facts)
}

pub async fn server_metadata(Extension(Visit { base, .. }): Extension<Visit>) -> Json<Value> {
    Json(json!({
        "issuer": base,
        "authorization_endpoint": format!("{base}/authorize"),
        "token_endpoint": format!("{base}/token"),
        "registration_endpoint": format!("{base}/register"),
        "revocation_endpoint": format!("{base}/revoke"),
        "response_types_supported": ["code"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": PROOFS,
        "revocation_endpoint_auth_methods_supported": PROOFS,
        "authorization_response_iss_parameter_supported": true,
    }))
}

#[derive(Deserialize)]
struct Registration {
    redirect_uris: Vec<String>,
    client_name: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

pub async fn register(
    server: Shared,
    Extension(visit): Extension<Visit>,
    body: Bytes,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let asked: Registration =
        serde_json::from_slice(&body).map_err(|error| Problem::bad("invalid_client_metadata", error.to_string()))?;
    let (proof, redirects) = (asked.token_endpoint_auth_method.as_deref().unwrap_or("none"), asked.redirect_uris);
    if !PROOFS.contains(&proof) {
        return Err(Problem::bad(
            "invalid_client_metadata",
            format!("token_endpoint_auth_method is one of {}.", PROOFS.join(", ")),
        ));
    } else if !(1..=MOST_REDIRECTS).contains(&redirects.len())
        || !redirects.iter().all(|address| Client::may_redirect_to(address))
    {
        let rule = format!(
            "Give 1 to {MOST_REDIRECTS} addresses with no fragment: https, http on loopback, or your application's own scheme."
        );
        return Err(Problem::bad("invalid_redirect_uri", rule));
    }
    server.limits.spend(Limit::Registrations(visit.from))?;
    let name = asked.client_name.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or("A client with no name");
    let (client, secret) = server.access.register(name, redirects, proof != "none")?;
    let mut facts = json!({
        "client_id": client.id,
        "client_id_issued_at": htx_core::store::now() / 1_000,
        "client_name": client.name,
        "redirect_uris": client.redirects,
        "token_endpoint_auth_method": proof,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    });
    secret.inspect(|secret| (facts["client_secret"], facts["client_secret_expires_at"]) = (json!(secret), json!(0)));
    Ok((StatusCode::CREATED, Json(facts)))
}

impl Server {
    fn audit(&self, action: &str, grant: &Grant, verdict: Verdict) -> htx_core::Result<()> {
        let (project, subject) =
            (grant.offer.project.display().to_string(), json!({"profile": grant.offer.profile()?.name}));
        let record = Record {
            project,
            door: "http".to_owned(),
            client: grant.label(),
            action: action.to_owned(),
            subject,
            verdict,
            ..Record::default()
        };
        self.projects[0].store.audit(&record)
    }
}
