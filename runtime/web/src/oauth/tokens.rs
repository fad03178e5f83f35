//! Issuing tokens, and taking them back.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::extract::rejection::FormRejection;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::{Extension, Form, Json};
use base64::Engine;
use htx_access::{Client, Refusal};
use htx_core::store::Verdict;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::addresses::{Visit, header};
use crate::reply::Problem;
use crate::{Server, Shared};

/// A client with several calls under way refreshes for each of them. The first answer is held back this long, and
/// whoever sends the same request before it has left gets it too. Only a later one is a replay.
const TOGETHER: Duration = Duration::from_millis(150);

/// The answers that are held back, by the hash of their request.
pub type Refreshes = Mutex<HashMap<String, (Instant, Value)>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    grant_type: String,
    client_id: String,
    client_secret: Option<String>,
    code: String,
    code_verifier: String,
    redirect_uri: Option<String>,
    refresh_token: String,
    resource: Option<String>,
    token: String,
}

type Sent = Result<Form<Fields>, FormRejection>;

fn from_client(server: &Server, headers: &HeaderMap, form: Sent) -> Result<(Client, Fields), Problem> {
    let Form(fields) = form.map_err(|why| Problem::bad("invalid_request", why.body_text()))?;
    let basic = header(headers, AUTHORIZATION)
        .and_then(|text| base64::prelude::BASE64_STANDARD.decode(text.strip_prefix("Basic ")?).ok());
    let basic = basic.as_deref().and_then(|bytes| std::str::from_utf8(bytes).ok()?.split_once(':'));
    let (id, secret) =
        basic.map_or((&*fields.client_id, fields.client_secret.as_deref()), |(id, secret)| (id, Some(secret)));
    let unknown = || {
        Problem::unauthorized(
            "invalid_client",
            "The client is unknown, or its secret is wrong. Register again.",
            "Basic realm=\"higpertext\"".to_owned(),
        )
    };
    Ok((server.access.client(id)?.filter(|client| client.is_proved_by(secret)).ok_or_else(unknown)?, fields))
}

pub async fn issue(
    server: Shared,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    form: Sent,
) -> Result<Json<Value>, Problem> {
    let (client, fields) = from_client(&server, &headers, form)?;
    if fields.grant_type != "refresh_token" {
        return exchange(&server, &visit, &client, &fields).map(Json);
    }
    let (due, answer) = {
        let key = htx_core::digest(json!([client.id, fields.refresh_token, fields.resource]).to_string());
        let mut held = htx_core::locked(&server.refreshes);
        held.retain(|_, (due, _)| *due > Instant::now());
        if !held.contains_key(&key) {
            let answer = exchange(&server, &visit, &client, &fields)?;
            held.insert(key.clone(), (Instant::now() + TOGETHER, answer));
        }
        held[&key].clone()
    };
    tokio::time::sleep_until(due.into()).await;
    Ok(Json(answer))
}

fn exchange(server: &Server, visit: &Visit, client: &Client, fields: &Fields) -> Result<Value, Problem> {
    let settings = &server.settings;
    let outcome = match fields.grant_type.as_str() {
        _ if !visit.is_meant_by(fields.resource.as_deref()) => {
            return Err(Problem::bad("invalid_target", "`resource` names another server."));
        }
        "authorization_code" if !(43..=128).contains(&fields.code_verifier.len()) => Err(Refusal::Mismatch),
        "authorization_code" => {
            // OAuth 2.1 lets a client leave it out.
            let redirect = fields.redirect_uri.as_ref().unwrap_or(&client.redirects[0]);
            server.access.redeem(settings, client, &fields.code, redirect, &fields.code_verifier)?
        }
        "refresh_token" => server.access.refresh(settings, client, &fields.refresh_token)?,
        _ => return Err(Problem::bad("unsupported_grant_type", "grant_type is authorization_code or refresh_token.")),
    };
    let why = match outcome {
        Ok(issued) if issued.grant.audience == Some(server.audience()) => {
            let seconds = settings.access_millis / 1_000;
            return Ok(
                json!({"access_token": issued.access, "token_type": "Bearer", "expires_in": seconds, "refresh_token": issued.refresh}),
            );
        }
        Ok(_) => "It was granted for another address of this server. Sign in again.",
        Err(Refusal::Unknown) => "It is unknown, expired or revoked. Sign in again.",
        Err(Refusal::Mismatch) => "The verifier or the redirect address is not the one that the code was given for.",
        Err(Refusal::Replayed(grant)) => {
            server.audit("oauth replay", &grant, Verdict::Refused)?;
            "It has been used before, so its grant is revoked. Sign in again."
        }
    };
    Err(Problem::bad("invalid_grant", why))
}

pub async fn revoke(server: Shared, headers: HeaderMap, form: Sent) -> Result<(), Problem> {
    let (client, fields) = from_client(&server, &headers, form)?;
    Ok(server
        .access
        .give_up(&client, &fields.token)?
        .map_or(Ok(()), |grant| server.audit("oauth revocation", &grant, Verdict::Ok))?)
}
