//! Paths that the policy has allowed. Handlers open files only through these.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use crate::policy::Decision;
use crate::project::{resolve, tidy};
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

pub(crate) fn authorize(call: &Call<'_>, given: &str, access: Access) -> Result<ReadPath> {
    if given.len() > LONGEST_PATH || given.contains('\0') {
        return Err(Failure::invalid(format!("A path has at most {LONGEST_PATH} bytes, and no NUL.")));
    }
    let (project, policy) = (call.project(), call.policy()?);
    let named = project.absolute(given);
    let real = resolve(&named).map_err(Failure::io("follow", given))?;
    let by_name = (real != named).then(|| policy.path_by_name(&tidy(&named), access)).flatten();
    let action = || format!("{} `{given}`", if access == Access::Read { "Reading" } else { "Writing" });
    match Decision::strictest(policy.path(&real, access).into_iter().chain(by_name)) {
        Some(decision) if decision.verdict == Verdict::Ask => {
            call.confirm(format!("{}. {}", action(), decision.reason))?
        }
        Some(decision) => return Err(decision.refusal(&action())),
        None => {}
    }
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
        open_unlinked(&self.real).and_then(regular).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => {
                Failure::new(Code::NotAFile, format!("`{}`: {error}. Name a regular file.", self.shown))
            }
            _ => Failure::io("read", &self.shown)(error),
        })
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
    let named = tidy(&call.project().absolute(given));
    let in_real_folder = |(folder, name): (&Path, &std::ffi::OsStr)| resolve(folder).map(|folder| folder.join(name));
    let real = named
        .parent()
        .zip(named.file_name())
        .map(in_real_folder)
        .transpose()
        .map_err(Failure::io("follow", given))?
        .unwrap_or(named);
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
        atomic::create(&self.0.real, bytes).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Failure::new(Code::Conflict, format!("`{}` exists. Choose another name.", self.shown()))
            }
            _ => Failure::io("write", self.shown())(error),
        })
    }

    pub fn remove(&self) -> Result<()> {
        std::fs::remove_file(&self.0.real).map_err(Failure::io("remove", self.shown()))
    }

    /// Keeps other calls, also in other processes, from changing this file until the guard is dropped.
    pub fn lock(&self) -> Result<File> {
        crate::store::lock_file(&format!("file-{}", &crate::digest(self.0.real.as_os_str().as_encoded_bytes())[..2]))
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

fn regular(file: File) -> io::Result<(File, u64)> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok((file, metadata.len()));
    }
    let kind = if metadata.is_dir() { "it is a folder" } else { "it is a pipe, a socket or a device" };
    Err(io::Error::new(io::ErrorKind::InvalidInput, kind))
}

#[cfg(unix)]
fn open_unlinked(path: &Path) -> io::Result<File> {
    use rustix::fs::{CWD, Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS) {
        // Old kernels and some container filters lack the call.
        Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    let mut handle = rustix::fs::openat(CWD, "/", flags, Mode::empty())?;
    for part in path.iter().skip(1) {
        handle = rustix::fs::openat(&handle, part, flags, Mode::empty())?;
    }
    Ok(handle.into())
}

#[cfg(not(unix))]
fn open_unlinked(path: &Path) -> io::Result<File> {
    File::open(path)
}
