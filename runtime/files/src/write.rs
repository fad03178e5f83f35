//! `file_create`, `file_replace`, `file_append` and `file_mkdir`.

use std::io::{Read, Write};

use htx_core::text::{self, size_in_words};
use htx_core::{Call, Code, Failure, Reply, Result, WritePath, staging};

use crate::existing::{Existing, LARGEST, short_hash};
use crate::spelling::{Spelling, with_line_endings_of};
use crate::trash::Reason;
use crate::{
    FileAppend, FileAppendInput, FileAppendOutput, FileCreate, FileCreateInput, FileCreateOutput, FileMkdir,
    FileMkdirInput, FileMkdirOutput, FileReplace, FileReplaceInput, FileReplaceOutput, Handlers, arrange,
};

/// Rewriting a larger file for each line that is added would cost too much.
const LARGEST_APPENDED_WHOLE: u64 = 16 << 20;

/// `new` as a file that starts with `old` would spell it, and the length of that file's mark.
fn spelled_like(old: &[u8], new: &str, path: &WritePath, encoding: Option<&str>) -> Result<(Vec<u8>, usize)> {
    if text::is_binary(old) && encoding.is_none() {
        let message =
            format!("`{}` is binary, or UTF-16 with no mark. If it is text, name its `encoding`.", path.shown());
        return Err(Failure::new(Code::NotAFile, message));
    }
    let spelling = Spelling::for_writing(old, encoding, path.shown())?;
    let new = if spelling.mark > 0 { new.trim_start_matches('\u{feff}') } else { new };
    let new = with_line_endings_of(&spelling.decode(old), new);
    Ok((spelling.encode(new.as_bytes(), path.shown())?.into_owned(), spelling.mark))
}

impl FileCreate for Handlers {
    fn run(call: &Call<'_>, FileCreateInput { path, content }: FileCreateInput) -> Result<Reply<FileCreateOutput>> {
        staging::sweep();
        arrange::expect_no_slash(call, &["path"])?;
        path.create(content.as_bytes()).map_err(|failure| match failure.code {
            Code::Conflict => Failure::new(
                Code::Conflict,
                format!("`{}` exists. Use file_edit, file_replace or another name.", path.shown()),
            ),
            _ => failure,
        })?;
        let summary = format!("Created {} ({}).", path.shown(), size_in_words(content.len() as u64));
        Ok(Reply::new(summary, FileCreateOutput { hash: short_hash(content.as_bytes()) }))
    }
}

impl FileReplace for Handlers {
    fn run(call: &Call<'_>, input: FileReplaceInput) -> Result<Reply<FileReplaceOutput>> {
        let _alone = input.path.lock()?;
        let old = Existing::open(&input.path)?;
        input.expected_hash.map_or_else(|| old.expect_as_shown(call), |hash| old.expect_hash(&hash))?;
        crate::editable::expect_no_mask(&old.bytes, &input.content, input.path.shown())?;
        let (text, mark) = spelled_like(&old.bytes, &input.content, &input.path, input.encoding.as_deref())?;
        let bytes = [&old.bytes[..mark], &text].concat();
        let warnings = old.rewrite(call, &bytes, Reason::Replace)?;
        let summary = format!("Replaced {} ({}).", input.path.shown(), size_in_words(bytes.len() as u64));
        Ok(Reply::new(summary, FileReplaceOutput { hash: short_hash(&bytes) }).with_warnings(warnings))
    }
}

impl FileAppend for Handlers {
    fn run(
        call: &Call<'_>,
        FileAppendInput { path, content, encoding }: FileAppendInput,
    ) -> Result<Reply<FileAppendOutput>> {
        let _alone = path.lock()?;
        let place = path.new_place()?;
        let (hash, warnings) = match place.metadata() {
            Err(_) => path.create(content.as_bytes()).map(|()| (Some(short_hash(content.as_bytes())), Vec::new()))?,
            Ok(metadata) if metadata.len() > LARGEST_APPENDED_WHOLE => {
                let (mut head, failed) = (Vec::new(), || Failure::io("write", path.shown()));
                // The start says which line endings it has, and all of it which encoding. That matters only beyond ASCII.
                let wanted = if content.is_ascii() { text::HEAD_BYTES as u64 } else { LARGEST };
                place.open().and_then(|file| file.take(wanted).read_to_end(&mut head)).map_err(failed())?;
                let (more, _) = spelled_like(&head, &content, &path, encoding.as_deref())?;
                // A full disk must not leave a part of it.
                let append =
                    |mut file: std::fs::File| file.write_all(&more).inspect_err(|_| drop(file.set_len(metadata.len())));
                place.open_to_append().and_then(append).map_err(failed())?;
                (None, Vec::new())
            }
            Ok(_) => {
                let old = Existing::open(&path)?;
                let bytes =
                    [old.bytes.as_slice(), &spelled_like(&old.bytes, &content, &path, encoding.as_deref())?.0].concat();
                (Some(short_hash(&bytes)), old.rewrite(call, &bytes, Reason::Append)?)
            }
        };
        // Of a file that may not be read, even a hash says too much.
        let hash = hash.filter(|_| call.policy().is_ok_and(|policy| policy.may_read(path.real())));
        let summary = format!("Appended {} to {}.", size_in_words(content.len() as u64), path.shown());
        Ok(Reply::new(summary, FileAppendOutput { hash }).with_warnings(warnings))
    }
}

impl FileMkdir for Handlers {
    fn run(_: &Call<'_>, FileMkdirInput { path }: FileMkdirInput) -> Result<Reply<FileMkdirOutput>> {
        let found = path.place().ok().and_then(|place| place.metadata().ok());
        if found.as_ref().is_some_and(|found| !found.is_dir()) {
            return Err(Failure::new(Code::Conflict, format!("`{}` is a file. Choose another name.", path.shown())));
        }
        path.make_folder()?;
        let summary =
            if found.is_some() { format!("{} exists.", path.shown()) } else { format!("Created {}.", path.shown()) };
        Ok(Reply::new(summary, FileMkdirOutput { created: found.is_none() }).with_body(""))
    }
}
