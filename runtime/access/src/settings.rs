//! `oauth.toml`, in the user's own data folder.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use htx_core::{Failure, Result, sources, store, text};
use htx_spec::Document;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::{Host, Url};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    listen: Option<IpAddr>,
    port: Option<u16>,
    public_url: Option<String>,
    projects: Option<Vec<String>>,
    allowed_origins: Option<Vec<String>>,
    access_token_seconds: Option<NonZeroU32>,
    refresh_token_days: Option<NonZeroU32>,
    requests_per_minute: Option<NonZeroU32>,
    oidc: Option<Oidc>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: String,
    /// By default the server's own address.
    pub audience: Option<String>,
    /// For clients to ask the issuer for.
    #[serde(default)]
    pub scopes: Vec<String>,
    #[serde(rename = "grant")]
    pub grants: Vec<ClaimGrant>,
}

/// For tokens whose `claim` is or holds `value`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimGrant {
    pub claim: String,
    pub value: String,
    pub project: String,
    pub profile: String,
}

pub struct Settings {
    pub listen: IpAddr,
    pub port: u16,
    /// An origin, with no path.
    pub public_url: Option<String>,
    pub projects: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub access_millis: i64,
    pub refresh_millis: i64,
    pub requests_per_minute: u32,
    pub oidc: Option<Oidc>,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether nobody on the way can read what is sent there.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

pub fn path_of(name: &str) -> Result<PathBuf> {
    Ok(store::home()?.join("config").join(name))
}

/// `None` if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(
    name: &str,
    check: impl FnOnce(&mut T, &mut Document<'_>),
) -> Result<Option<T>> {
    let path = path_of(name)?;
    let bytes = match sources::fetch(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        fetched => fetched.map_err(Failure::io("read", path.display()))?,
    };
    let (file, text) = (path.display().to_string(), text::decode(&bytes));
    Ok(Some(Document::toml(&file, &text)?.decode(|value, document| check(value, document))?))
}

fn check(own: &mut Written, document: &mut Document<'_>) {
    let origin = |text: &str| {
        let is_bare = |url: &Url| {
            ["/", "/mcp", "/mcp/"].contains(&url.path()) && url.query().is_none() && url.username().is_empty()
        };
        Url::parse(text)
            .ok()
            .filter(|url| is_private(url) && is_bare(url))
            .map(|url| url.origin().ascii_serialization())
    };
    let named = own.public_url.iter_mut().map(|url| ("public_url", url));
    for (key, url) in named.chain(own.allowed_origins.iter_mut().flatten().map(|url| ("allowed_origins", url))) {
        match origin(url) {
            Some(origin) => *url = origin,
            None => document.flag(
                key,
                "write an address with no path, such as \"https://mcp.example.com\". Only loopback may use http.",
            ),
        }
    }
    if own.listen.is_some_and(|address| !address.is_loopback())
        && !own.public_url.as_ref().is_some_and(|url| url.starts_with("https:"))
    {
        document.flag(
            "listen",
            "beyond loopback, tokens need TLS. Put a proxy in front, and give its https address as `public_url`.",
        );
    }
    if own.oidc.as_ref().is_some_and(|oidc| !Url::parse(&oidc.issuer).is_ok_and(|url| is_private(&url))) {
        document.flag("oidc/issuer", "the issuer is an https address.");
    }
}

impl Settings {
    pub fn load() -> Result<Self> {
        let usual: Written = Document::toml("oauth.toml", htx_config::OAUTH)?.decode(check)?;
        let own = read("oauth.toml", check)?.unwrap_or_else(|| usual.clone());
        let number = |own: Option<NonZeroU32>, usual: Option<NonZeroU32>| own.or(usual).map_or(1, NonZeroU32::get);
        Ok(Self {
            listen: own.listen.or(usual.listen).unwrap_or([127, 0, 0, 1].into()),
            port: own.port.or(usual.port).unwrap_or_default(),
            public_url: own.public_url,
            projects: own.projects.unwrap_or_default(),
            allowed_origins: own.allowed_origins.unwrap_or_default(),
            access_millis: i64::from(number(own.access_token_seconds, usual.access_token_seconds)) * 1_000,
            refresh_millis: i64::from(number(own.refresh_token_days, usual.refresh_token_days).min(3_650)) * 86_400_000,
            requests_per_minute: number(own.requests_per_minute, usual.requests_per_minute),
            oidc: own.oidc,
        })
    }
}
