//! `file_info`.

use std::io::Read;

use htx_core::place::Metadata;
use htx_core::text::{self, size_in_words};
use htx_core::{Call, Failure, ReadPath, Reply, Result, digest};
use htx_spec::tool::Access;

use crate::existing::LARGEST;
use crate::spelling::{Spelling, line_endings};
use crate::{FileInfo, FileInfoInput, FileInfoOutput, Handlers, list};

fn mode(metadata: &Metadata) -> String {
    #[cfg(unix)]
    return format!("{:o}", cap_std::fs::MetadataExt::mode(metadata) & 0o7777);
    #[cfg(not(unix))]
    return if metadata.permissions().readonly() { "read-only" } else { "ordinary" }.to_owned();
}

fn describe_content(path: &ReadPath, output: &mut FileInfoOutput) -> Result<()> {
    let ((file, size), mut bytes) = (path.open()?, Vec::new());
    let is_whole = size <= LARGEST;
    file.take(if is_whole { size } else { text::HEAD_BYTES as u64 })
        .read_to_end(&mut bytes)
        .map_err(Failure::io("read", path.shown()))?;
    (output.bytes, output.hash) = (Some(size as i64), is_whole.then(|| digest(&bytes)));
    if text::is_binary(&bytes) {
        output.encoding = Some("binary".to_owned());
        return Ok(());
    }
    let spelling = Spelling::of(&bytes);
    let text = spelling.decode(&bytes);
    let (lf, crlf) = line_endings(&text);
    output.encoding = Some(format!("{}{}", spelling.encoding.name(), if spelling.mark > 0 { " with BOM" } else { "" }));
    output.lines = is_whole.then(|| (lf + crlf + usize::from(text.last().is_some_and(|last| *last != b'\n'))) as i64);
    output.line_endings = match (lf, crlf) {
        (0, 0) => None,
        (_, 0) => Some("LF".to_owned()),
        (0, _) => Some("CRLF".to_owned()),
        _ => Some("mixed".to_owned()),
    };
    Ok(())
}

impl FileInfo for Handlers {
    fn run(call: &Call<'_>, input: FileInfoInput) -> Result<Reply<FileInfoOutput>> {
        let (path, policy) = (call.readable(&input.path)?, call.policy()?);
        let folder = path.is_folder()?.then(|| path.folder()).transpose()?;
        let metadata = match &folder {
            Some(folder) => folder.handle.dir_metadata(),
            None => path.place()?.metadata(),
        };
        let metadata = metadata.map_err(Failure::io("read", path.shown()))?;
        let mut output = FileInfoOutput {
            kind: if metadata.is_file() {
                "file"
            } else if metadata.is_dir() {
                "folder"
            } else {
                "special"
            }
            .to_owned(),
            link_to: call.project().absolute(&input.path).is_symlink().then(|| path.shown().to_owned()),
            modified: list::modified(&metadata).map(|time| format!("{time:.0}")).unwrap_or_default(),
            mode: mode(&metadata),
            writable: policy.path(path.real(), Access::Write).is_none() && !metadata.permissions().readonly(),
            ..FileInfoOutput::default()
        };
        if let Some(folder) = folder {
            let entries = folder.entries().map_err(Failure::io("list", path.shown()))?;
            output.entries =
                Some(entries.iter().filter(|(name, _)| policy.may_read_entry(&folder.path.join(name))).count() as i64);
        } else if metadata.is_file() {
            describe_content(&path, &mut output)?;
        }
        let size = output.bytes.map(|bytes| format!(", {}", size_in_words(bytes as u64))).unwrap_or_default();
        Ok(Reply::new(format!("{}: {}{size}", path.shown(), output.kind), output))
    }
}
