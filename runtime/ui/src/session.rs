//! Who is let in: whoever has opened a login link, which works once.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use htx_core::store::random_id;
use htx_core::{Result, digest, locked};

const LINK_LIFE: Duration = Duration::from_mins(10);
const SESSION_LIFE: Duration = Duration::from_hours(12);

/// Its maps are keyed by hashes, so a lookup's time tells nothing.
#[derive(Clone)]
pub struct Logins {
    pub(crate) address: SocketAddr,
    /// Browsers send a cookie to every port of a host, also to a server that an agent has started. So each page lies
    /// under this secret folder, and the cookie is for that folder alone.
    pub(crate) folder: String,
    links: Arc<Mutex<HashMap<String, Instant>>>,
    sessions: Arc<Mutex<HashMap<String, Instant>>>,
}

impl Logins {
    pub(crate) fn new(address: SocketAddr) -> Result<Self> {
        Ok(Self { address, folder: random_id(12)?, links: Arc::default(), sessions: Arc::default() })
    }

    pub fn new_link(&self) -> Result<String> {
        let key = random_id(32)?;
        locked(&self.links).insert(digest(&key), Instant::now());
        Ok(format!("http://{}/login?key={key}", self.address))
    }

    /// The new session's cookie.
    pub(crate) fn redeem(&self, key: &str) -> Result<Option<String>> {
        let is_good = locked(&self.links).remove(&digest(key)).is_some_and(|made| made.elapsed() < LINK_LIFE);
        let session = is_good.then(|| random_id(32)).transpose()?;
        Ok(session.inspect(|session| _ = locked(&self.sessions).insert(digest(session), Instant::now())))
    }

    /// The token that the forms of this session carry.
    pub(crate) fn form_token(&self, session: &str) -> Option<String> {
        locked(&self.sessions)
            .get(&digest(session))
            .filter(|since| since.elapsed() < SESSION_LIFE)
            .map(|_| digest(format!("form {session}")))
    }
}
