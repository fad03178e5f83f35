//! The servers of this user that are running now. Each holds a lock, which the system frees however it ends.

use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;

use htx_core::{Failure, Result, atomic, store};
use serde::{Deserialize, Serialize};

const FOLDER: &str = "servers";

#[derive(Serialize, Deserialize)]
pub struct Running {
    pub pid: u32,
    pub url: String,
    pub version: String,
    pub projects: Vec<PathBuf>,
    pub is_service: bool,
}

impl Running {
    /// It counts as running while the returned file is open.
    pub fn announce(address: SocketAddr, url: &str, projects: &[PathBuf]) -> Result<File> {
        let (name, is_service) = (
            format!("server-{}", &htx_core::digest(address.to_string())[..8]),
            std::env::args().any(|word| word == crate::FLAG),
        );
        let own = Self {
            pid: std::process::id(),
            url: url.to_owned(),
            version: htx_core::VERSION.to_owned(),
            projects: projects.to_owned(),
            is_service,
        };
        let (path, facts) =
            (store::folder(FOLDER)?.path.join(&name), serde_json::to_vec(&own).map_err(Failure::internal)?);
        atomic::replace(&path, &facts, None).map_err(Failure::io("write", path.display()))?;
        store::lock_file(&name)
    }

    pub fn all() -> Vec<Self> {
        let entries = store::home()
            .ok()
            .and_then(|home| std::fs::read_dir(home.join(FOLDER)).ok())
            .into_iter()
            .flatten()
            .flatten();
        let alive = entries.filter(|entry| store::is_locked(&entry.file_name().to_string_lossy()));
        alive.filter_map(|entry| serde_json::from_slice(&std::fs::read(entry.path()).ok()?).ok()).collect()
    }
}
