//! Paths that the policy has allowed. Handlers open files only through these.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use htx_spec::tool::Access;

use crate::atomic::Draft;
use crate::place::{Folder, Place, open_unlinked, regular};
use crate::policy::Decision;
use crate::project::{resolve, tidy};
use crate::windows_paths::{self, share_of};
use crate::{Call, Code, Failure, Result, atomic, text};

const LONGEST_PATH: usize = 4096;

/// A path that the active policy lets this call read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadPath {
    real: PathBuf,
    shown: String,
}

/// A path that the active policy lets this call write.
#[derive(Clone, Debug)]
pub struct WritePath(ReadPath);

/// A name that the policy lets this call read and change. If it is a link, it stands for the link.
#[derive(Clone, Debug)]
pub struct Entry(WritePath);

impl std::ops::Deref for Entry {
    type Target = WritePath;

    fn deref(&self) -> &WritePath {
        &self.0
    }
}

impl Entry {
    pub(crate) fn authorize(call: &Call<'_>, given: &str) -> Result<Self> {
        let path = authorize_as(call, given, Access::Read, resolve_folder)?;
        authorize_as(call, given, Access::Write, resolve_folder)?;
        Ok(Self(WritePath(path)))
    }
}

/// `named` with the links among its folders resolved, and its last part left as it is.
fn resolve_folder(named: &Path) -> io::Result<PathBuf> {
    named
        .parent()
        .zip(named.file_name())
        .map_or_else(|| resolve(named), |(folder, name)| Ok(resolve(folder)?.join(name)))
}

/// `given` from the project's root, if it is safe to look at.
fn named(call: &Call<'_>, given: &str) -> Result<PathBuf> {
    if given.len() > LONGEST_PATH || given.contains('\0') {
        return Err(Failure::invalid(format!("A path has at most {LONGEST_PATH} bytes, and no NUL.")));
    }
    if let Some(oddity) = cfg!(windows).then(|| windows_paths::oddity(given)).flatten() {
        return Err(Failure::invalid(format!("`{given}` {oddity}. Name a plain file or folder.")));
    }
    let (named, policy) = (call.project().absolute(given), call.policy()?);
    // Even looking at a share sends its machine the user's credentials.
    if let Some(share) = share_of(&named)
        && !policy.roots(&[Access::Read]).iter().any(|root| share_of(root).as_ref() == Some(&share))
        && let Some(outside) = policy.path(&named, Access::Read)
    {
        return Err(outside.refusal(&format!("Using `{given}`")));
    }
    Ok(named)
}

pub(crate) fn authorize(call: &Call<'_>, given: &str, access: Access) -> Result<ReadPath> {
    authorize_as(call, given, access, resolve)
}

fn authorize_as(
    call: &Call<'_>,
    given: &str,
    access: Access,
    locate: fn(&Path) -> io::Result<PathBuf>,
) -> Result<ReadPath> {
    let (project, policy, named) = (call.project(), call.policy()?, named(call, given)?);
    let real = locate(&named).map_err(Failure::io("follow", given))?;
    let by_name = (real != named).then(|| policy.path_by_name(&tidy(&named), access)).flatten();
    let action = || format!("{} `{given}`", if access == Access::Read { "Reading" } else { "Writing" });
    let in_checkout = (access == Access::Write).then(|| call.settings.keeping_checkout(project, &real)).flatten();
    call.obey(Decision::strictest([policy.path(&real, access), by_name, in_checkout].into_iter().flatten()), action)?;
    Ok(ReadPath { shown: project.shown(&real), real })
}

impl ReadPath {
    /// For an entry, itself no link, that the policy allowed.
    pub(crate) fn allowed(real: PathBuf, shown: String) -> Self {
        Self { real, shown }
    }

    /// The path as answers spell it.
    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn real(&self) -> &Path {
        &self.real
    }

    pub fn is_folder(&self) -> Result<bool> {
        Ok(self.real.metadata().map_err(Failure::io("read", &self.shown))?.is_dir())
    }

    /// The open file and its size. Never waits on a pipe, and follows no link swapped in since the check.
    pub fn open(&self) -> Result<(File, u64)> {
        open_unlinked(&self.real).and_then(regular).map_err(Failure::opening(&self.shown))
    }

    pub fn folder(&self) -> Result<Folder> {
        Folder::open(&self.real).map_err(Failure::io("open the folder", &self.shown))
    }

    pub fn place(&self) -> Result<Place> {
        Place::of(&self.real).map_err(Failure::io("open", &self.shown))
    }

    /// The whole file, which is refused above `most` bytes.
    pub fn read(&self, most: u64) -> Result<Vec<u8>> {
        let (file, size) = self.open()?;
        if size > most {
            let (size, most) = (text::size_in_words(size), text::size_in_words(most));
            let message =
                format!("`{}` is {size}, and this tool reads at most {most}. Use a smaller file.", self.shown);
            return Err(Failure::new(Code::TooLarge, message));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut bytes).map_err(Failure::io("read", &self.shown))?;
        Ok(bytes)
    }

    /// The decoded text of a file of ordinary size, or `None` if there is no such file.
    pub fn text_if_present(&self) -> Result<Option<String>> {
        Ok(self.bytes_if_present()?.map(|bytes| text::decode(&bytes).into_owned()))
    }

    fn bytes_if_present(&self) -> Result<Option<Vec<u8>>> {
        match self.read(crate::sources::LARGEST_SOURCE) {
            Err(failure) if failure.code == Code::NotFound => Ok(None),
            read => read.map(Some),
        }
    }
}

/// The entry that `given` names, itself and not what it links to, for a tool that shows nothing of its content.
pub(crate) fn authorize_name(call: &Call<'_>, given: &str) -> Result<ReadPath> {
    let real = resolve_folder(&tidy(&named(call, given)?)).map_err(Failure::io("follow", given))?;
    match call.policy()?.path(&real, Access::Read) {
        Some(decision) if !call.policy()?.may_scan(&real) => Err(decision.refusal(&format!("Using `{given}`"))),
        _ => Ok(ReadPath { shown: call.project().shown(&real), real }),
    }
}

impl WritePath {
    pub(crate) fn authorize(call: &Call<'_>, given: &str) -> Result<Self> {
        authorize(call, given, Access::Write).map(Self)
    }

    pub fn shown(&self) -> &str {
        &self.0.shown
    }

    pub fn real(&self) -> &Path {
        &self.0.real
    }

    /// The file's exact text, for a tool that is about to change a part of it.
    pub fn text_to_edit(&self) -> Result<Option<String>> {
        let not_utf8 =
            |_| Failure::invalid(format!("`{}` is not UTF-8, so it cannot be edited. Save it as UTF-8.", self.shown()));
        self.0.bytes_if_present()?.map(|bytes| String::from_utf8(bytes).map_err(not_utf8)).transpose()
    }

    /// Writes a report whose start holds `mark`. A file without that mark is someone's work, and is not overwritten.
    pub fn replace_report(&self, report: &str, mark: &str) -> Result<()> {
        let mut start = Vec::new();
        match self.0.open() {
            Err(failure) if failure.code == Code::NotFound => {}
            opened => _ = opened?.0.take(600).read_to_end(&mut start).map_err(Failure::io("read", self.shown()))?,
        }
        if !start.trim_ascii().is_empty() && !text::decode(&start).contains(mark) {
            let message = format!(
                "`{}` exists and is not such a report, so it was not overwritten. Name another file.",
                self.shown()
            );
            return Err(Failure::new(Code::Conflict, message));
        }
        self.replace(report.as_bytes())
    }

    /// Fails with [`Code::Conflict`] if the file exists, also if another process has only just made it.
    pub fn create(&self, bytes: &[u8]) -> Result<()> {
        let place = self.new_place()?;
        let draft = Draft::holding(&place.folder, bytes, None);
        draft.and_then(|draft| draft.name_new(&place)).map_err(Failure::io("create", self.shown()))
    }

    pub fn place(&self) -> Result<Place> {
        self.0.place()
    }

    /// The same, after making the folders above it.
    pub fn new_place(&self) -> Result<Place> {
        Place::making_folders(&self.0.real).map_err(Failure::io("make the folders of", self.shown()))
    }

    pub fn make_folder(&self) -> Result<()> {
        Folder::make(&self.0.real).map(drop).map_err(Failure::io("make the folder", self.shown()))
    }

    pub fn remove(&self) -> Result<()> {
        self.place()?
            .folder
            .handle
            .remove_file(self.0.real.file_name().unwrap_or_default())
            .map_err(Failure::io("remove", self.shown()))
    }

    /// Keeps other calls, also in other processes, from changing this file until the guard is dropped.
    pub fn lock(&self) -> Result<File> {
        // By folded name, since a file has many spellings where the filesystem ignores case.
        crate::store::lock_file(&format!("file-{}", &crate::digest(self.0.real.to_string_lossy().to_lowercase())[..2]))
    }

    pub fn replace(&self, bytes: &[u8]) -> Result<()> {
        atomic::replace(&self.0.real, bytes, None).map_err(Failure::io("write", self.shown()))
    }
}

/// Opens a regular file through any links, without waiting on a pipe.
pub(crate) fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
    regular(options.read(true).open(path)?)
}
