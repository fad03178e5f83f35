//! The page on which the owner grants a client a project and a profile.
//!
//! Anyone can register an address, so a faulty request is answered here and never by a redirect.

use std::collections::BTreeSet;

use axum::Extension;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::extract::{Form, Query};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_FRAME_OPTIONS};
use axum::response::{Html, IntoResponse, Redirect, Response};
use htx_access::{Client, Consent, Offer, owner};
use htx_core::sources::Sources;
use htx_core::store::{self, Verdict};
use htx_core::{Engine, Failure, builtin, declared};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::addresses::Visit;
use crate::limits::Limit;
use crate::reply::Problem;
use crate::{Server, Shared};

const PAGE: &str = include_str!("../../templates/consent.html.hbs");

#[derive(Serialize, Deserialize)]
pub struct Asked {
    client_id: String,
    response_type: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<String>,
    #[serde(default)]
    scope: String,
}

#[derive(Deserialize)]
pub struct Answered {
    #[serde(flatten)]
    asked: Asked,
    project: String,
    profile: String,
    secret: String,
    decision: String,
}

fn page(status: StatusCode, mut facts: Value) -> Result<Response, Problem> {
    let nonce = store::random_id(16)?;
    facts["nonce"] = json!(nonce);
    let html = handlebars::Handlebars::new().render_template(PAGE, &facts).map_err(Failure::internal)?;
    let policy = format!("default-src 'none'; style-src 'nonce-{nonce}'; frame-ancestors 'none'; base-uri 'none'");
    // With no referrer at all, a browser would send the form with the origin `null`.
    let headers =
        [(CONTENT_SECURITY_POLICY, policy.as_str()), (X_FRAME_OPTIONS, "DENY"), (REFERRER_POLICY, "same-origin")];
    Ok((status, headers, Html(html)).into_response())
}

fn or_page(outcome: Result<Response, Problem>) -> Response {
    outcome.unwrap_or_else(|problem| {
        (problem.headers(), page(problem.status, json!({"problem": problem.description}))).into_response()
    })
}

impl Server {
    /// The folder's name. Whoever opens the page has not signed in yet, so the whole path is shown only to tell two apart.
    fn name_of(&self, engine: &Engine) -> String {
        let root = &engine.project.root;
        let is_unique =
            self.projects.iter().filter(|other| other.project.root.file_name() == root.file_name()).count() == 1;
        root.file_name().filter(|_| is_unique).unwrap_or(root.as_os_str()).to_string_lossy().into_owned()
    }
}

impl Asked {
    fn client(&self, server: &Server, visit: &Visit) -> Result<Client, Problem> {
        let client = server.access.client(&self.client_id)?;
        let client = client.ok_or_else(|| {
            Problem::bad(
                "invalid_client",
                "The client is not registered here. Remove the connection in the client, and add it again.",
            )
        })?;
        let is_hash = self.code_challenge.len() == 43
            && self.code_challenge.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let checks = [
            (
                client.has_registered(&self.redirect_uri),
                "redirect_uri is not exactly one that the client has registered.",
            ),
            (self.response_type == "code", "response_type must be `code`."),
            (self.code_challenge_method == "S256" && is_hash, "The client must use PKCE with S256."),
            (visit.is_meant_by(self.resource.as_deref()), "`resource` names another server."),
        ];
        checks
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(client), |(_, why)| Err(Problem::bad("invalid_request", why)))
    }

    fn form(
        &self,
        server: &Server,
        client: &Client,
        chosen: [Option<&str>; 2],
        problem: Option<&str>,
    ) -> Result<Response, Problem> {
        let engine = server
            .projects
            .iter()
            .find(|engine| chosen[0] == Some(&server.name_of(engine)))
            .unwrap_or(&server.projects[0]);
        let own = server
            .projects
            .iter()
            .flat_map(|engine| declared::profile_files(&mut Sources::new(&engine.project)).into_keys());
        let (profiles, active) =
            (BTreeSet::from_iter(builtin::PROFILES.keys().cloned().chain(own)), engine.settings().profile.name.clone());
        let profile = chosen[1].filter(|name| profiles.contains(*name)).unwrap_or(&active);
        let option = |value: String, chosen: &str| json!({"is_chosen": value == chosen, "value": value});
        let origin = Url::parse(&self.redirect_uri).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let facts = json!({
            "client": client.name,
            "destination": origin.map_or_else(|| self.redirect_uri.clone(), |origin| origin.ascii_serialization()),
            "hidden": self,
            "projects": Vec::from_iter(server.projects.iter().map(|own| option(server.name_of(own), &server.name_of(engine)))),
            "profiles": Vec::from_iter(profiles.iter().map(|name| option(name.clone(), profile))),
            "problem": problem,
        });
        page(if problem.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK }, facts)
    }

    fn send_back(&self, visit: &Visit, (name, value): (&str, &str)) -> Result<Response, Problem> {
        let mut url = Url::parse(&self.redirect_uri).map_err(Failure::internal)?;
        url.query_pairs_mut()
            .append_pair(name, value)
            .extend_pairs(self.state.iter().map(|state| ("state", state)))
            .append_pair("iss", &visit.base);
        Ok(Redirect::to(url.as_str()).into_response())
    }
}

pub async fn ask(
    server: Shared,
    Extension(visit): Extension<Visit>,
    query: Result<Query<Asked>, QueryRejection>,
) -> Response {
    or_page(query.map_err(|why| Problem::bad("invalid_request", why.body_text())).and_then(|Query(asked)| {
        let wished =
            ["project:", "profile:"].map(|start| asked.scope.split(' ').find_map(|word| word.strip_prefix(start)));
        asked.form(&server, &asked.client(&server, &visit)?, wished, None)
    }))
}

fn decide(
    server: &Server,
    visit: &Visit,
    Answered { asked, project, profile, secret, decision }: &Answered,
) -> Result<Response, Problem> {
    let client = asked.client(server, visit)?;
    if decision != "allow" {
        return asked.send_back(visit, ("error", "access_denied"));
    }
    let attempts = [Limit::FailedLogins(Some(visit.from)), Limit::FailedLogins(None)];
    attempts.iter().try_for_each(|limit| server.limits.spend(limit.clone()))?;
    let again = |problem: &str| asked.form(server, &client, [Some(project), Some(profile)], Some(problem));
    if !owner::has_secret(secret)? {
        return again("That is not the owner’s secret.");
    }
    attempts.iter().for_each(|limit| server.limits.give_back(limit));
    let engine = server.projects.iter().find(|engine| server.name_of(engine) == *project);
    let offer = match Offer::new(
        engine.ok_or_else(|| Problem::bad("invalid_request", "That project is not served."))?,
        profile,
    ) {
        Ok(offer) => offer,
        Err(failure) => return again(&failure.message),
    };
    let consent = Consent {
        client: &client,
        offer,
        audience: server.audience(),
        redirect: &asked.redirect_uri,
        challenge: &asked.code_challenge,
    };
    let (grant, code) = server.access.consent(consent)?;
    server.audit("oauth consent", &grant, Verdict::Ok)?;
    asked.send_back(visit, ("code", &code))
}

pub async fn answer(
    server: Shared,
    Extension(visit): Extension<Visit>,
    form: Result<Form<Answered>, FormRejection>,
) -> Response {
    or_page(
        form.map_err(|why| Problem::new(why.status(), "invalid_request", why.body_text()))
            .and_then(|Form(answered)| decide(&server, &visit, &answered)),
    )
}
