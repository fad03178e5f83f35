//! Grants: leave to use one project within one profile.

use std::path::PathBuf;

use htx_core::declared::Selection;
use htx_core::sources::Sources;
use htx_core::store::{now, random_id};
use htx_core::{Code, Engine, Failure, Result, digest};
use rusqlite::{Connection, OptionalExtension, params};

use crate::Access;

const COLUMNS: &str = "grants.id, name, client, audience, project, profile, created, grants.expires, used";

/// What a grant is for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Offer {
    pub project: PathBuf,
    /// The profile as it was then, so that no later edit widens the grant.
    frozen: String,
}

impl Offer {
    pub fn new(engine: &Engine, profile: &str) -> Result<Self> {
        let selection = Selection::load(profile, &mut Sources::new(&engine.project), &engine.catalog)?;
        Ok(Self {
            project: engine.project.root.clone(),
            frozen: serde_json::to_string(&selection).map_err(Failure::internal)?,
        })
    }

    pub fn profile(&self) -> Result<Selection> {
        serde_json::from_str(&self.frozen)
            .map_err(|error| Failure::new(Code::Storage, format!("A grant is damaged ({error}). Revoke it.")))
    }
}

#[derive(Clone)]
pub struct Grant {
    pub id: String,
    /// The token's, or the client's.
    pub name: String,
    pub client: Option<String>,
    pub audience: Option<String>,
    pub offer: Offer,
    /// In milliseconds since 1970.
    pub created: i64,
    pub expires: i64,
    pub used: Option<i64>,
}

impl Grant {
    pub fn new(name: &str, offer: Offer, lifetime: i64) -> Result<Self> {
        let (id, name, expires) = (random_id(4)?, name.to_owned(), now().saturating_add(lifetime));
        Ok(Self { id, name, client: None, audience: None, offer, created: now(), expires, used: None })
    }

    /// For the logs. A client chooses its own name, so the id goes with it.
    pub fn label(&self) -> String {
        if self.client.is_some() { format!("{} ({})", self.name, self.id) } else { self.name.clone() }
    }

    fn from_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let (id, name, client, audience, project, frozen, created, expires, used): (_, _, _, _, String, _, _, _, _) =
            row.try_into()?;
        Ok(Self {
            id,
            name,
            client,
            audience,
            offer: Offer { project: project.into(), frozen },
            created,
            expires,
            used,
        })
    }

    pub(crate) fn insert(&self, connection: &Connection) -> rusqlite::Result<()> {
        let Self { id, name, client, audience, offer, created, expires, .. } = self;
        let values =
            params![id, name, client, audience, offer.project.to_string_lossy(), offer.frozen, created, expires];
        connection.execute("DELETE FROM grants WHERE expires < ?", [now()])?;
        connection.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", values).map(drop)
    }

    pub(crate) fn of_token(connection: &Connection, token: &str, kind: &str) -> rusqlite::Result<Option<Self>> {
        let find = format!(
            "SELECT {COLUMNS} FROM tokens JOIN grants ON grants.id = grant_id WHERE hash = ? AND kind = ? AND tokens.expires > ?"
        );
        connection.prepare_cached(&find)?.query_row(params![digest(token), kind, now()], Self::from_row).optional()
    }

    pub(crate) fn add_token(
        &self,
        connection: &Connection,
        token: &str,
        kind: &str,
        expires: i64,
        binding: Option<String>,
    ) -> rusqlite::Result<()> {
        connection
            .execute(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, 0, ?)",
                params![digest(token), self.id, kind, expires, binding],
            )
            .map(drop)
    }
}

impl Access {
    pub fn create_token(&self, grant: &Grant) -> Result<String> {
        let token = crate::new_secret()?;
        let is_new = self.database.write(|connection| {
            let mut find =
                connection.prepare("SELECT 1 FROM grants WHERE name = ? AND client IS NULL AND expires > ?")?;
            let is_new = !find.exists(params![grant.name, now()])?;
            is_new
                .then(|| {
                    grant
                        .insert(connection)
                        .and_then(|()| grant.add_token(connection, &token, "access", grant.expires, None))
                })
                .transpose()
        })?;
        is_new.map(|()| token).ok_or_else(|| {
            Failure::new(
                Code::Conflict,
                format!("A token is named `{}` already. Revoke it, or choose another name.", grant.name),
            )
        })
    }

    /// The grant that an access token is good for now.
    pub fn bearer(&self, token: &str) -> Result<Option<Grant>> {
        self.database.read(|connection| Grant::of_token(connection, token, "access"))
    }

    pub fn grants(&self) -> Result<Vec<Grant>> {
        let all = format!("SELECT {COLUMNS} FROM grants WHERE expires > ? ORDER BY created");
        self.database.read(|connection| connection.prepare_cached(&all)?.query_map([now()], Grant::from_row)?.collect())
    }

    pub fn note_use(&self, ids: &[String]) -> Result<()> {
        self.database.write(|connection| {
            ids.iter().try_for_each(|id| {
                connection.execute("UPDATE grants SET used = ? WHERE id = ?", params![now(), id]).map(drop)
            })
        })
    }

    /// By its id, or a named token by its name.
    pub fn revoke(&self, wanted: &str) -> Result<Grant> {
        let found = self
            .grants()?
            .into_iter()
            .find(|grant| grant.id == wanted || (grant.client.is_none() && grant.name == wanted));
        let grant = found.ok_or_else(|| {
            Failure::new(Code::NotFound, format!("No token or grant is `{wanted}`. `htx token list` shows them."))
        })?;
        self.database
            .write(|connection| connection.execute("DELETE FROM grants WHERE id = ?", [&grant.id]))
            .map(|_| grant)
    }
}
