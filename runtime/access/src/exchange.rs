//! Codes and refresh tokens. Each works once, and a second use ends its grant, since one of the two users is a thief.

use base64::Engine;
use htx_core::store::now;
use htx_core::{Result, digest};
use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use crate::settings::Settings;
use crate::{Access, Client, Grant, Offer, new_secret};

const CODE_MILLIS: i64 = 120_000;

pub struct Consent<'a> {
    pub client: &'a Client,
    pub offer: Offer,
    pub audience: String,
    pub redirect: &'a str,
    pub challenge: &'a str,
}

pub struct Issued {
    pub access: String,
    pub refresh: String,
    pub grant: Grant,
}

pub enum Refusal {
    Unknown,
    /// The verifier or the redirect address is not the one that the code was given for.
    Mismatch,
    Replayed(Box<Grant>),
}

fn binding(redirect: &str, challenge: &str) -> String {
    digest(format!("{redirect} {challenge}"))
}

fn end(connection: &Connection, grant: &Grant) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM grants WHERE id = ?", [&grant.id]).map(drop)
}

impl Access {
    /// The grant, and the code that the client redeems for its tokens.
    pub fn consent(&self, consent: Consent<'_>) -> Result<(Grant, String)> {
        let (client, audience, code) = (Some(consent.client.id.clone()), Some(consent.audience), new_secret()?);
        let grant = Grant { client, audience, ..Grant::new(&consent.client.name, consent.offer, CODE_MILLIS)? };
        self.database.write(|connection| {
            connection.execute("UPDATE clients SET is_approved = 1 WHERE id = ?", [&consent.client.id])?;
            grant.insert(connection)?;
            grant.add_token(connection, &code, "code", i64::MAX, Some(binding(consent.redirect, consent.challenge)))
        })?;
        Ok((grant, code))
    }

    pub fn redeem(
        &self,
        settings: &Settings,
        client: &Client,
        code: &str,
        redirect: &str,
        verifier: &str,
    ) -> Result<Result<Issued, Refusal>> {
        let challenge = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
        self.spend(settings, client, (code, "code"), Some(binding(redirect, &challenge)))
    }

    pub fn refresh(&self, settings: &Settings, client: &Client, token: &str) -> Result<Result<Issued, Refusal>> {
        self.spend(settings, client, (token, "refresh"), None)
    }

    fn spend(
        &self,
        settings: &Settings,
        client: &Client,
        (token, kind): (&str, &str),
        proof: Option<String>,
    ) -> Result<Result<Issued, Refusal>> {
        let (access, refresh) = (new_secret()?, new_secret()?);
        self.database.write(|connection| {
            let is_own = |grant: &Grant| grant.client.as_ref() == Some(&client.id) && grant.expires > now();
            let Some(mut grant) = Grant::of_token(connection, token, kind)?.filter(is_own) else {
                return Ok(Err(Refusal::Unknown));
            };
            let state = "SELECT is_spent, binding FROM tokens WHERE hash = ?";
            match connection.query_row(state, [digest(token)], |row| <(bool, Option<String>)>::try_from(row))? {
                // Whoever has only seen a spent code cannot end the grant with it.
                (true, binding) if binding != proof => return Ok(Err(Refusal::Mismatch)),
                (true, _) => return end(connection, &grant).map(|()| Err(Refusal::Replayed(Box::new(grant)))),
                (_, binding) if binding != proof => return end(connection, &grant).map(|()| Err(Refusal::Mismatch)),
                _ => {}
            }
            grant.expires = now() + settings.refresh_millis;
            connection.execute("DELETE FROM tokens WHERE expires < ?", [now()])?;
            connection.execute("UPDATE tokens SET is_spent = 1 WHERE hash = ?", [digest(token)])?;
            connection.execute("UPDATE grants SET expires = ? WHERE id = ?", params![grant.expires, grant.id])?;
            grant.add_token(connection, &access, "access", grant.expires.min(now() + settings.access_millis), None)?;
            grant.add_token(connection, &refresh, "refresh", grant.expires, None)?;
            Ok(Ok(Issued { access, refresh, grant }))
        })
    }

    /// A client gives a token back. Either kind ends the whole grant.
    pub fn give_up(&self, client: &Client, token: &str) -> Result<Option<Grant>> {
        self.database.write(|connection| {
            let found =
                Grant::of_token(connection, token, "access")?.or(Grant::of_token(connection, token, "refresh")?);
            let own = found.filter(|grant| grant.client.as_ref() == Some(&client.id));
            own.map(|grant| end(connection, &grant).map(|()| grant)).transpose()
        })
    }
}
