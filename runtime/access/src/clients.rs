//! OAuth clients, which register themselves and have no right until the owner consents.

use htx_core::store::{now, random_id};
use htx_core::{Result, digest, text};
use rusqlite::{OptionalExtension, params};
use url::Url;

use crate::{Access, settings};

/// Of those that the owner has never approved. The oldest make room.
const MOST_WAITING: i64 = 1_000;
const LONGEST_NAME: usize = 80;
const RUN_IN_PLACE: [&str; 8] = ["javascript", "vbscript", "data", "file", "blob", "about", "ftp", "ws"];

pub struct Client {
    pub id: String,
    pub name: String,
    pub redirects: Vec<String>,
    secret_hash: Option<String>,
}

impl Client {
    /// HTTPS, loopback, or an application's own scheme.
    pub fn may_redirect_to(address: &str) -> bool {
        let is_safe = |url: Url| {
            let is_own_scheme = !["http", "https"].contains(&url.scheme()) && !RUN_IN_PLACE.contains(&url.scheme());
            url.fragment().is_none() && url.username().is_empty() && (is_own_scheme || settings::is_private(&url))
        };
        address.bytes().all(|byte| byte.is_ascii_graphic()) && Url::parse(address).is_ok_and(is_safe)
    }

    /// An application gets whatever port is free, so on loopback any port will do (RFC 8252).
    pub fn has_registered(&self, address: &str) -> bool {
        let without_port = |address: &str| {
            let mut url =
                Url::parse(address).ok().filter(|url| url.scheme() == "http" && Self::may_redirect_to(address))?;
            url.set_port(None).ok().map(|()| url)
        };
        self.redirects
            .iter()
            .any(|own| own == address || without_port(own).is_some_and(|own| Some(own) == without_port(address)))
    }

    pub fn is_proved_by(&self, secret: Option<&str>) -> bool {
        self.secret_hash.is_none() || self.secret_hash == secret.map(digest)
    }
}

impl Access {
    /// With the client's secret, if it wants one.
    pub fn register(&self, name: &str, redirects: Vec<String>, wants_secret: bool) -> Result<(Client, Option<String>)> {
        let (name, secret) = (
            text::shorten(&text::one_line(name), LONGEST_NAME).into_owned(),
            wants_secret.then(crate::new_secret).transpose()?,
        );
        let client = Client { id: random_id(16)?, name, redirects, secret_hash: secret.as_ref().map(digest) };
        self.database.write(|connection| {
            let values = params![client.id, client.name, client.redirects.join(" "), client.secret_hash, now()];
            connection.execute("INSERT INTO clients VALUES (?, ?, ?, ?, ?, 0)", values)?;
            let oldest = "SELECT id FROM clients WHERE NOT is_approved ORDER BY created DESC LIMIT -1 OFFSET ?";
            connection.execute(&format!("DELETE FROM clients WHERE id IN ({oldest})"), [MOST_WAITING])
        })?;
        Ok((client, secret))
    }

    pub fn client(&self, id: &str) -> Result<Option<Client>> {
        let read = |row: &rusqlite::Row<'_>| {
            let (id, name, redirects, secret_hash): (_, _, String, _) = row.try_into()?;
            Ok(Client { id, name, redirects: redirects.split(' ').map(str::to_owned).collect(), secret_hash })
        };
        let find = "SELECT id, name, redirects, secret_hash FROM clients WHERE id = ?";
        self.database.read(|connection| connection.query_row(find, [id], read).optional())
    }
}
