//! `powershell`, `pwsh` and `cmd` as programs, whichever shell starts them.

use base64::Engine;
use htx_spec::commands::has_word;

use super::syntax::Dialect;
use super::values::as_path;
use crate::shell::words::Word;
use crate::shell::{Shell, Stream};

/// Options of `powershell` and `pwsh` whose value is no code. Each may be cut short.
const WITH_VALUE: [&str; 7] =
    ["executionpolicy", "ep", "windowstyle", "inputformat", "outputformat", "version", "configurationname"];

/// To PowerShell, `/tmp/a.ps1` is a script.
fn is_option(word: &str, dialect: Dialect) -> bool {
    word.starts_with('-')
        || word.strip_prefix('/').is_some_and(|rest| dialect == Dialect::Cmd || !rest.contains(['/', '.']))
}

fn decoded(encoded: &Word) -> Word {
    let bytes = base64::prelude::BASE64_STANDARD.decode(&encoded.text);
    let text = bytes.map(|bytes| htx_core::text::decode(&[&[0xff, 0xfe], &bytes[..]].concat()).into_owned());
    text.map_or_else(|_| Word::unknown(), Word::of)
}

impl Shell<'_, '_> {
    pub(in crate::shell) fn windows_shell(&mut self, arguments: &[Word], dialect: Dialect, input: &Stream) -> Stream {
        self.apart(|shell| shell.follow_start(arguments, dialect, input))
    }

    fn follow_start(&mut self, arguments: &[Word], dialect: Dialect, input: &Stream) -> Stream {
        let mut rest = arguments;
        while let Some((first, after)) = rest.split_first().filter(|(first, _)| is_option(&first.text, dialect)) {
            let option = first.text.trim_start_matches(['-', '/']).to_lowercase();
            let is = |name: &str| !option.is_empty() && name.starts_with(&option);
            rest = after;
            match (dialect, after.first()) {
                (Dialect::Cmd, _) if has_word("c k r", &option) => break,
                (Dialect::Cmd, _) => {}
                _ if is("command") => break,
                (_, Some(code)) if is("encodedcommand") || option == "ec" => {
                    return self.windows_code(&decoded(code), dialect, input);
                }
                (_, Some(folder)) if option == "wd" || (option.len() > 1 && is("workingdirectory")) => {
                    self.change_folder(&folder.with_text(&as_path(&folder.text)));
                    rest = &after[1..];
                }
                _ if WITH_VALUE.iter().any(|name| is(name)) => rest = after.get(1..).unwrap_or_default(),
                _ => {}
            }
        }
        let words = rest.iter().filter(|word| word.text != "-" && !word.is_possible);
        // cmd gets the quotes that kept a word together, and PowerShell does not.
        let spelled = |word: &Word| match dialect == Dialect::Cmd && rest.len() > 1 && word.text.contains(' ') {
            true => format!("\"{}\"", word.text),
            false => word.text.clone(),
        };
        let text = words.map(spelled).collect::<Vec<_>>().join(" ");
        let (code, input) = match (text.is_empty(), input.text.is_some()) {
            (true, true) => (Word::from_stream(input.clone()), &Stream::default()),
            _ => (Word { makers: rest.iter().flat_map(|word| word.makers.clone()).collect(), ..Word::of(text) }, input),
        };
        self.windows_code(&code, dialect, input)
    }

    pub(super) fn windows_code(&mut self, code: &Word, dialect: Dialect, input: &Stream) -> Stream {
        if self.is_unknown_code(code) {
            Stream::default()
        } else {
            self.deeper(|shell| shell.windows_script(&code.text, dialect, input))
        }
    }
}
