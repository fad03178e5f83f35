//! From a request to a page or an action, past the checks of host, origin, session and form.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::{self as names, HeaderName};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use htx_core::{Code, Failure, Result, digest};
use serde_json::{Value, json};

use crate::actions::{self, Done};
use crate::{App, Visit, export, id_of, pages, view};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
const NAVIGATION: [&str; 7] = ["service", "tasks", "permissions", "execution", "policy", "diagnostics", "audit"];

struct Asked {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    fields: BTreeMap<String, String>,
}

impl Asked {
    fn header(&self, name: HeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn cookies(&self, name: &str) -> impl Iterator<Item = &str> {
        self.header(names::COOKIE)
            .split(';')
            .filter_map(move |cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
    }

    fn language(&self) -> &'static str {
        view::language(
            self.fields.get("language").map(String::as_str).or(self.cookies("language").next()),
            self.header(names::ACCEPT_LANGUAGE),
        )
    }
}

impl App {
    fn notice(&self, asked: &Asked, status: StatusCode, message: &str, onward: Option<String>) -> Result<Response> {
        Ok((
            status,
            Html(
                self.views
                    .render("notice", &json!({"language": asked.language(), "message": message, "onward": onward}))?,
            ),
        )
            .into_response())
    }

    fn cookie(&self, name: &str, value: &str) -> (HeaderName, String) {
        (names::SET_COOKIE, format!("{name}={value}; Path=/{}/; HttpOnly; SameSite=Strict", self.logins.folder))
    }

    fn route(&self, asked: &Asked) -> Result<Response> {
        let (host, port, is_post) =
            (asked.header(names::HOST), self.logins.address.port(), asked.method == Method::POST);
        let is_own_origin = asked.header(names::ORIGIN).strip_prefix("http://") == Some(host);
        let is_own_host = ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{port}"));
        let token = asked.cookies("session").find_map(|session| self.logins.form_token(session));
        let has_token = asked.fields.get("token").map(digest) == token.as_ref().map(digest);
        match (&Vec::from_iter(asked.uri.path().split('/').skip(1))[..], token) {
            _ if !is_own_host || ((is_post || asked.headers.contains_key(names::ORIGIN)) && !is_own_origin) => {
                self.notice(asked, StatusCode::FORBIDDEN, "foreign", None)
            }
            (["assets", name], _) if let Some(file) = view::ASSETS.get_file(name) => {
                let kinds = [(".css", "text/css"), (".js", "text/javascript")];
                let kind =
                    kinds.iter().find(|(ending, _)| name.ends_with(ending)).map_or("image/svg+xml", |(_, kind)| kind);
                Ok(([(names::CONTENT_TYPE, kind)], file.contents()).into_response())
            }
            (["login"], _)
                if let Some(session) = self.logins.redeem(asked.fields.get("key").map_or("", String::as_str))? =>
            {
                // A redirect would still count as coming from elsewhere, and the cookie would be held back.
                let onward = format!("/{}/{}/service", self.logins.folder, id_of(&self.start));
                Ok(([self.cookie("session", &session)], self.notice(asked, StatusCode::OK, "welcome", Some(onward))?)
                    .into_response())
            }
            ([folder, ..], Some(_)) if *folder == self.logins.folder && is_post && !has_token => {
                self.notice(asked, StatusCode::FORBIDDEN, "foreign", None)
            }
            ([folder, project, name], Some(token))
                if *folder == self.logins.folder
                    && let Ok(engine) = self.engine(project) =>
            {
                let response =
                    self.visit(asked, &Visit { app: self, engine: &engine, fields: &asked.fields }, name, &token)?;
                Ok((
                    AppendHeaders(
                        asked.fields.contains_key("language").then(|| self.cookie("language", asked.language())),
                    ),
                    response,
                )
                    .into_response())
            }
            _ => self.notice(asked, StatusCode::UNAUTHORIZED, "locked", None),
        }
    }

    fn visit(&self, asked: &Asked, visit: &Visit<'_>, name: &str, token: &str) -> Result<Response> {
        let back = NAVIGATION
            .into_iter()
            .find(|page| [name, visit.field("back")].contains(page))
            .unwrap_or(if name == "task" { "tasks" } else { "service" });
        let outcome = match name {
            _ if asked.method == Method::POST => actions::act(visit, name),
            "audit.csv" => return export::csv(visit),
            _ => pages::show(visit, name).map(|(template, facts)| Done::Show(template, facts)),
        };
        let (template, mut facts) = match outcome {
            Ok(Done::Say(message)) => return Ok(Redirect::to(&format!("{back}?done={message}")).into_response()),
            Ok(Done::Show(template, facts)) => (template, facts),
            Err(Failure { code, message, .. }) => {
                ("problem", json!({"problem": message, "is_conflict": code == Code::Conflict}))
            }
        };
        let status = match (facts["is_conflict"] == true, facts["problem"].is_string()) {
            (true, _) => StatusCode::CONFLICT,
            (_, true) => StatusCode::UNPROCESSABLE_ENTITY,
            _ => StatusCode::OK,
        };
        let project = |own: &htx_core::Project| pages::project_facts(own, visit);
        let kept = asked
            .fields
            .iter()
            .filter(|(key, _)| asked.method == Method::GET && !["language", "done"].contains(&key.as_str()));
        let here = if asked.method == Method::GET { name } else { back };
        facts["frame"] = json!({
            "token": token,
            "back": back,
            "here": format!("{here}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish()),
            "navigation": NAVIGATION,
            "project": project(&visit.engine.project),
            "projects": Value::from_iter(self.projects().iter().map(project)),
            "done": Some(visit.field("done")).filter(|message| actions::MESSAGES.contains(message)),
            "awaits_trust": !visit.engine.settings().loosenings.is_empty(),
        });
        (facts["language"], facts["page"]) = (json!(asked.language()), json!(template));
        Ok((status, Html(self.views.render("layout", &facts)?)).into_response())
    }
}

pub async fn answer(
    State(app): State<Arc<App>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let sent = if method == Method::POST { &body[..] } else { uri.query().unwrap_or_default().as_bytes() };
    let asked = Asked { fields: url::form_urlencoded::parse(sent).into_owned().collect(), method, uri, headers };
    let outcome = tokio::task::spawn_blocking(move || app.route(&asked)).await.map_err(Failure::internal).flatten();
    let fixed = [
        (names::CONTENT_SECURITY_POLICY, POLICY),
        (names::X_FRAME_OPTIONS, "DENY"),
        (names::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (names::REFERRER_POLICY, "same-origin"),
        (names::CACHE_CONTROL, "no-store"),
    ];
    (fixed, outcome.map_err(|failure| (StatusCode::INTERNAL_SERVER_ERROR, failure.message))).into_response()
}
