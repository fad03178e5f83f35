//! Who may use the HTTP server: its settings, clients, grants and tokens. It knows no transport.

mod clients;
mod exchange;
mod grants;
pub mod owner;
pub mod settings;

pub use clients::Client;
pub use exchange::{Consent, Issued, Refusal};
pub use grants::{Grant, Offer};
use htx_core::Result;
use htx_core::store::{self, Database, Schema};

pub struct Access {
    database: Database,
}

impl Default for Access {
    fn default() -> Self {
        const SCHEMA: Schema = Schema { file: "access.db", migrations: &[include_str!("access.sql")], durable: true };
        Self { database: Database::new(SCHEMA) }
    }
}

/// It has a form that the secret scanner knows. Only its hash is stored, and with 256 random bits that needs no salt.
fn new_secret() -> Result<String> {
    Ok(format!("htx_{}", store::random_id(32)?))
}
