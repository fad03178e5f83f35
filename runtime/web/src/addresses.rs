//! The names under which the server may be reached, and who is asking.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::header::{AsHeaderName, HOST};
use htx_access::settings::is_loopback;
use url::Url;

use crate::Server;

/// A header that is given once.
pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut all = headers.get_all(name).into_iter();
    all.next().filter(|_| all.next().is_none())?.to_str().ok()
}

/// What the gate has found out about a request.
#[derive(Clone)]
pub struct Visit {
    /// The origin that the client uses.
    pub base: String,
    pub from: IpAddr,
}

impl Server {
    /// `None` for a foreign host, which is how a page that has rebound its name to this machine comes.
    pub fn base_of(&self, headers: &HeaderMap) -> Option<String> {
        let host = header(headers, HOST).filter(|host| !host.contains(['@', '/', '\\', '?', '#']))?;
        let (asked, public) = (Url::parse(&format!("http://{host}")).ok()?, self.settings.public_url.as_ref());
        let is_public = || public.and_then(|url| Url::parse(url).ok()).is_some_and(|url| url.host() == asked.host());
        (is_loopback(&asked) || is_public())
            .then(|| public.cloned().unwrap_or_else(|| asked.origin().ascii_serialization()))
    }

    /// What tokens are issued for. It does not depend on how a client spells loopback.
    pub fn audience(&self) -> String {
        self.settings
            .public_url
            .as_ref()
            .map_or_else(|| format!("http://127.0.0.1:{}/mcp", self.port), |url| format!("{url}/mcp"))
    }

    /// Behind a proxy, the address that it has appended.
    pub fn address_of(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let is_proxied = self.settings.public_url.is_some();
        let last = headers.get_all("x-forwarded-for").into_iter().next_back().filter(|_| is_proxied);
        match last
            .and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok())
            .unwrap_or(peer.ip())
            .to_canonical()
        {
            // One user has a whole network of these.
            IpAddr::V6(address) if !address.is_loopback() => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
            address => address,
        }
    }
}

impl Visit {
    /// Whether a resource indicator, if there is one, names this server.
    pub fn is_meant_by(&self, resource: Option<&str>) -> bool {
        let is_ours = |url: Url| {
            url.origin().ascii_serialization() == self.base
                && ["/", "/mcp", "/mcp/"].contains(&url.path())
                && url.fragment().is_none()
        };
        resource.is_none_or(|resource| Url::parse(resource).is_ok_and(is_ours))
    }
}
