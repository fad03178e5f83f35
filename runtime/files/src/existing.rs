//! A file that is about to be rewritten: locked, read, and replaced only if nobody has saved it meanwhile.

use std::io::{self, Read};

use htx_core::atomic::Draft;
use htx_core::place::{Metadata, Place, Stamp};
use htx_core::text::size_in_words;
use htx_core::{Call, Code, Failure, Result, WritePath, digest, locked, staging};

use crate::hard_links;
use crate::trash::{self, Reason};

pub const LARGEST: u64 = 64 << 20;
/// Answers show this much of a hash.
const SHOWN_HASH: usize = 16;
const SHORTEST_HASH: usize = 8;

pub fn short_hash(bytes: &[u8]) -> String {
    digest(bytes)[..SHOWN_HASH].to_owned()
}

pub struct Existing<'a> {
    pub path: &'a WritePath,
    pub bytes: Vec<u8>,
    place: Place,
    metadata: Metadata,
}

impl<'a> Existing<'a> {
    /// The caller holds the path's lock.
    pub fn open(path: &'a WritePath) -> Result<Self> {
        staging::sweep();
        let missing = |failure: Failure| match failure.code {
            Code::NotFound => {
                Failure::new(failure.code, format!("There is no `{}`. To make it, use file_create.", path.shown()))
            }
            _ => failure,
        };
        let place = path.place().map_err(missing)?;
        let file = place.open().map_err(Failure::opening(path.shown())).map_err(missing)?;
        let metadata = Metadata::from_file(&file).map_err(Failure::io("read", path.shown()))?;
        if metadata.len() > LARGEST {
            let (size, most) = (size_in_words(metadata.len()), size_in_words(LARGEST));
            let message =
                format!("`{}` is {size}, and files over {most} are not rewritten. Use a program.", path.shown());
            return Err(Failure::new(Code::TooLarge, message));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        (&file).take(metadata.len()).read_to_end(&mut bytes).map_err(Failure::io("read", path.shown()))?;
        Ok(Self { path, bytes, place, metadata })
    }

    fn stale(&self, since: &str) -> Failure {
        let message =
            format!("`{}` has changed since {since}, so nothing was written. Read it again.", self.path.shown());
        Failure::new(Code::Conflict, message)
    }

    pub fn expect_hash(&self, expected: &str) -> Result<()> {
        let expected = expected.trim().trim_start_matches("sha256:").to_lowercase();
        if expected.len() < SHORTEST_HASH || !expected.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Failure::invalid(
                "`expected_hash` is a SHA-256 in hexadecimal, or its start. file_info gives it.",
            ));
        }
        if digest(&self.bytes).starts_with(&expected) { Ok(()) } else { Err(self.stale("it had that hash")) }
    }

    pub fn expect_as_shown(&self, call: &Call<'_>) -> Result<()> {
        match locked(&call.engine.shown_files).get(&call.view_of(self.path.real())) {
            Some(shown) if *shown != Stamp::of(&self.metadata) => Err(self.stale("it was last read")),
            _ => Ok(()),
        }
    }

    /// Keeps the present content in the trash and puts `bytes` in its place. Returns warnings.
    pub fn rewrite(&self, call: &Call<'_>, bytes: &[u8], reason: Reason) -> Result<Vec<String>> {
        let failed = || Failure::io("write", self.path.shown());
        if bytes == self.bytes {
            return Ok(Vec::new());
        }
        if self.metadata.permissions().readonly() {
            return Err(failed()(io::Error::new(io::ErrorKind::PermissionDenied, "it is marked read-only")));
        }
        let (other_names, warning) = hard_links::other_names(call, self.path, &self.metadata)?;
        let old = self.place.open().map_err(failed())?;
        let draft = Draft::holding(&self.place.folder, bytes, Some(&old)).map_err(failed())?;
        let written = Stamp::of(&Metadata::from_file(&draft.file).map_err(failed())?);
        let (kept, was) = (trash::keep_version(call, self.path, reason, &self.bytes, &old)?, Stamp::of(&self.metadata));
        // Windows does not replace a file that is open.
        drop(old);
        let replaced = match self.place.metadata().is_ok_and(|now| Stamp::of(&now) == was) {
            true => draft.name_over(&self.place).map_err(failed()),
            false => Err(self.stale("this call began")),
        };
        replaced.inspect_err(|_| drop(kept.discard()))?;
        if let Some(shown) =
            locked(&call.engine.shown_files).get_mut(&call.view_of(self.path.real())).filter(|shown| **shown == was)
        {
            *shown = written;
        }
        hard_links::relink(&self.place, &other_names).map_err(failed())?;
        Ok(warning.into_iter().chain(trash::prune(&kept)).collect())
    }
}
