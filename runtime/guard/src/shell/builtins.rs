//! Commands whose output or effect on the shell is known.

use htx_spec::commands::{Role, UNKNOWN};
use htx_spec::tool::Access;

use super::invocation::Invocation;
use super::words::{Word, with_escapes};
use super::{Shell, Stream};

impl Shell<'_, '_> {
    /// The effect on the shell, or the output, of the few commands where that is simple and can matter.
    pub(super) fn builtin(&mut self, call: &Invocation<'_>, input: &Stream) -> Option<Stream> {
        let said = |text: String| {
            let of_operands =
                |part: fn(&Word) -> &Vec<String>| call.operands.iter().flat_map(|word| part(word).clone()).collect();
            Some(Stream {
                text: Some(text + "\n"),
                names: of_operands(|word| &word.names),
                makers: of_operands(|word| &word.makers),
            })
        };
        let texts: Vec<_> =
            call.operands.iter().filter(|word| !word.is_possible).map(|word| word.text.as_str()).collect();
        match (call.name.as_str(), texts.as_slice()) {
            ("cd" | "pushd", _) => {
                let home = Word::of(self.inherited("HOME").unwrap_or_default());
                self.change_folder(call.operands.first().copied().unwrap_or(&home))
            }
            ("mkdir", folders) => self
                .made
                .extend(folders.iter().map(|folder| (self.absolute(folder), Stream::default())).collect::<Vec<_>>()),
            ("tee", files) => {
                self.made.extend(files.iter().map(|file| (self.absolute(file), input.clone())).collect::<Vec<_>>());
                return Some(input.clone());
            }
            ("read", names) => names.iter().for_each(|name| self.set(name, Word::from_stream(input.clone()))),
            ("cat", [] | ["-"]) => return Some(input.clone()),
            ("echo", words) => return said(words.join(" ")),
            ("printf", [format, values @ ..]) => {
                return said(values.iter().fold(with_escapes(format), |text, value| {
                    if text.contains("%s") { text.replacen("%s", value, 1) } else { text + value + "\n" }
                }));
            }
            ("which" | "command" | "type", ["htx"]) => {
                return said(std::env::current_exe().ok()?.display().to_string());
            }
            ("which" | "command" | "type" | "realpath" | "readlink", [name]) => return said((*name).to_owned()),
            ("dirname", [path]) if !path.contains(UNKNOWN) => return said(format!("{path}/..")),
            ("pwd", _) if !self.state.is_lost => return said(self.inherited("PWD")?),
            ("git", []) if call.has("--show-toplevel") => {
                return said(self.judge.engine.project.root.display().to_string());
            }
            ("mktemp", _) => return said(std::env::temp_dir().join("made-by-mktemp").display().to_string()),
            ("ls", []) if call.has("-a -A") => {
                let names = self.judge.glob(&self.state.folder, ".*", false);
                return Some(Stream::listing(names));
            }
            ("git", _) if call.has("--others -o") && call.role == Role::Names => {
                let names = self.judge.closed_under(&self.state.folder, ".", Access::Read);
                let is_listed = call.has("-i --ignored") || !call.has("--exclude-standard");
                return Some(Stream::listing(if is_listed { names } else { Vec::new() }));
            }
            ("ls", paths) => {
                return Some(Stream::listing(paths.iter().map(|path| (*path).to_owned()).collect()));
            }
            _ => {}
        }
        None
    }
}
