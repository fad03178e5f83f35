//! Tokens that a company's own issuer has signed.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use htx_access::settings::{Oidc, is_private};
use htx_access::{Grant, Offer};
use htx_core::{Code, Engine, Failure, Project, Result, project, text};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::reply::Problem;

pub const GRANT_PREFIX: &str = "oidc ";
/// How long a session outlives its token, for the client to bring a new one.
pub const RENEWAL_MILLIS: i64 = 60_000;
const KEYS_KEPT: Duration = Duration::from_secs(600);
/// Anyone can name an unknown key, and must not make us flood the issuer.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
const CLOCK_SKEW_SECONDS: u64 = 30;

pub struct Issuer {
    pub settings: Oidc,
    /// One for each of its grants.
    offers: Vec<Offer>,
    /// With when they were fetched, and when that was last tried.
    keys: Mutex<(Vec<Jwk>, Option<Instant>, Option<Instant>)>,
}

async fn fetch(address: &str) -> Result<Value> {
    let unreachable = |cause: String| {
        Failure::new(Code::External, format!("Cannot read `{address}`: {cause}. Check [oidc] in oauth.toml."))
    };
    let url = url::Url::parse(address)
        .ok()
        .filter(is_private)
        .ok_or_else(|| unreachable("it is no https address".to_owned()))?;
    htx_mcp::prepare_tls();
    let client =
        reqwest::Client::builder().timeout(Duration::from_secs(10)).redirect(reqwest::redirect::Policy::none());
    async { client.build()?.get(url).send().await?.error_for_status()?.json().await }
        .await
        .map_err(|error: reqwest::Error| unreachable(format!("{error:?}")))
}

impl Issuer {
    pub fn new(settings: Oidc, served: &[Engine]) -> Result<Self> {
        let offer = |grant: &htx_access::settings::ClaimGrant| {
            let root = Project::at(&project::expand_tilde(std::path::Path::new("."), &grant.project))?.root;
            let unserved = || {
                Failure::new(
                    Code::InvalidConfig,
                    format!("oauth.toml grants `{}`, which is not served. Add it to `projects`.", grant.project),
                )
            };
            Offer::new(served.iter().find(|engine| engine.project.root == root).ok_or_else(unserved)?, &grant.profile)
        };
        Ok(Self { offers: settings.grants.iter().map(offer).collect::<Result<_>>()?, settings, keys: Mutex::default() })
    }

    async fn fetch_keys(&self) -> Result<Vec<Jwk>> {
        let facts =
            fetch(&format!("{}/.well-known/openid-configuration", self.settings.issuer.trim_end_matches('/'))).await?;
        if facts["issuer"] != self.settings.issuer {
            return Err(Failure::new(
                Code::InvalidConfig,
                format!("The issuer calls itself {}. Write exactly that in oauth.toml.", facts["issuer"]),
            ));
        }
        let mut set = fetch(facts["jwks_uri"].as_str().unwrap_or_default()).await?;
        let signing =
            set["keys"].as_array_mut().into_iter().flatten().filter(|key| key["use"] != "enc" && key["kty"] != "oct");
        Ok(signing.filter_map(|key| serde_json::from_value(key.take()).ok()).collect())
    }

    async fn key(&self, id: Option<String>) -> Result<Option<Jwk>> {
        let (keys, fetched, tried) = &mut *self.keys.lock().await;
        let find = |keys: &[Jwk]| {
            keys.iter().find(|key| key.common.key_id == id || (id.is_none() && keys.len() == 1)).cloned()
        };
        let is_recent = |time: Option<Instant>, most| time.is_some_and(|time| time.elapsed() < most);
        if !(is_recent(*tried, BETWEEN_FETCHES) || is_recent(*fetched, KEYS_KEPT) && find(keys).is_some()) {
            let outcome = self.fetch_keys().await;
            *tried = Some(Instant::now());
            (*keys, *fetched) = (outcome?, *tried);
        }
        is_recent(*fetched, KEYS_KEPT)
            .then(|| find(keys))
            .ok_or_else(|| Failure::new(Code::External, "The issuer's keys could not be fetched."))
    }

    /// `None` if the token is not good.
    pub async fn grant_of(&self, token: &str, own_audience: &str) -> Result<Option<Grant>, Problem> {
        let is_asymmetric = |header: &jsonwebtoken::Header| {
            ![Algorithm::HS256, Algorithm::HS384, Algorithm::HS512].contains(&header.alg)
        };
        let Some(header) = jsonwebtoken::decode_header(token).ok().filter(is_asymmetric) else { return Ok(None) };
        let Some(key) = self.key(header.kid).await?.and_then(|key| DecodingKey::from_jwk(&key).ok()) else {
            return Ok(None);
        };
        let mut rules = Validation::new(header.alg);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        rules.set_required_spec_claims(&["exp", "aud", "iss", "sub"]);
        rules.set_issuer(&[&self.settings.issuer]);
        rules.set_audience(&[self.settings.audience.as_deref().unwrap_or(own_audience)]);
        let Ok(claims) = jsonwebtoken::decode::<Value>(token, &key, &rules).map(|decoded| decoded.claims) else {
            return Ok(None);
        };
        let holds = |grant: &htx_access::settings::ClaimGrant| match &claims[&grant.claim] {
            _ if grant.claim == "email" && claims["email_verified"] == false => false,
            Value::String(words) if ["scope", "scp"].contains(&grant.claim.as_str()) => {
                words.split(' ').any(|word| word == grant.value)
            }
            Value::Array(values) => values.iter().any(|value| *value == grant.value),
            value => *value == grant.value,
        };
        let ungranted = || {
            Problem::new(
                StatusCode::FORBIDDEN,
                "insufficient_scope",
                "No grant in the server's oauth.toml fits this user.",
            )
        };
        let (place, subject) = (
            self.settings.grants.iter().position(holds).ok_or_else(ungranted)?,
            claims["sub"].as_str().unwrap_or_default(),
        );
        let name = claims["email"].as_str().map_or_else(|| subject.to_owned(), |email| format!("{email} ({subject})"));
        let (id, expires) = (
            format!("{GRANT_PREFIX}{place} {subject}"),
            (claims["exp"].as_f64().unwrap_or(0.0).min(1e12) * 1e3) as i64,
        );
        Ok(Some(Grant { id, expires, ..Grant::new(&text::one_line(&name), self.offers[place].clone(), 0)? }))
    }
}
