//! `secrets.toml`, with the secret that the consent page asks for.

use std::io::Write;

use htx_core::{Code, Failure, Result, digest, store};
use serde::Deserialize;

use crate::settings;

pub const FILE: &str = "secrets.toml";
const SHORTEST: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Secrets {
    owner_secret: String,
}

/// It is read each time, so that a new one counts at once.
fn secret() -> Result<Option<String>> {
    let file = settings::path_of(FILE)?;
    // A parser's message may quote the file.
    let unusable = || {
        Failure::new(
            Code::InvalidConfig,
            format!(
                "`{}` must hold one line, owner_secret = \"…\", with at least {SHORTEST} characters. Delete it to get a new secret.",
                file.display()
            ),
        )
    };
    match settings::read::<Secrets>(FILE, |_, _| {}).map_err(|_| unusable())? {
        Some(secrets) if secrets.owner_secret.trim().chars().count() < SHORTEST => Err(unusable()),
        secrets => Ok(secrets.map(|secrets| secrets.owner_secret)),
    }
}

/// Makes the secret if there is none, and keeps its file from other users.
pub fn prepare() -> Result<()> {
    let (_alone, path) = (store::lock_file(FILE)?, store::folder("config")?.path.join(FILE));
    let is_missing = secret()?.is_none();
    let (mut options, line) = (std::fs::File::options(), format!("owner_secret = \"{}\"\n", crate::new_secret()?));
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut write = || {
        let mut file = options.read(true).write(is_missing).create_new(is_missing).open(&path)?;
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        if is_missing { file.write_all(line.as_bytes()) } else { Ok(()) }
    };
    write().map_err(Failure::io("write", path.display()))
}

pub fn has_secret(given: &str) -> Result<bool> {
    // How long two hashes take to compare tells nothing about the secret.
    Ok(secret()?.is_some_and(|secret| digest(secret.trim()) == digest(given.trim())))
}
