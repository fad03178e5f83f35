//! What one program would do with its arguments, by its entry in `spec/rules/programs.toml`.

use std::path::Path;

use htx_core::builtin::PROGRAMS;
use htx_core::filter::name_of;
use htx_spec::commands::{Parsed, Role, UNKNOWN, has_word};
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use super::invocation::{Invocation, UNSHOWN_FILES};
use super::windows::syntax::Dialect;
use super::words::Word;
use super::{Shell, Stream};
use crate::judge::{Search, fits_any};

/// What changes a checkout or its history without naming a file.
const CHANGING_GIT: &str = "add am apply checkout cherry-pick clean commit merge mv pull rebase reset restore revert rm stash switch update-ref";

pub fn running(argv: &[Word]) -> String {
    format!("Running `{}`", argv.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "))
}

impl Shell<'_, '_> {
    pub(super) fn by_command_rules(&mut self, argv: &[Word]) {
        if let Some(decision) =
            self.judge.policy.command(&argv.iter().map(|word| word.text.as_str()).collect::<Vec<_>>())
        {
            self.judge.note(decision, || running(argv));
        }
    }

    pub(super) fn invoke(&mut self, argv: &[Word], input: &Stream) -> Stream {
        let Some(program) = argv.first() else { return Stream::default() };
        self.invoked.push((program.text.clone(), self.state.folder.clone()));
        let line = || running(argv);
        if name_of(&program.text).contains(UNKNOWN) {
            self.unknown_code(program, line());
        }
        self.by_command_rules(argv);
        if let Some(script) =
            self.made.get(&self.absolute(&program.text)).filter(|_| program.text.contains('/')).cloned()
        {
            self.shell_code(&Word::from_stream(script), &[], &Stream::default());
        }
        let call = Invocation::new(argv);
        self.own_program(&call, line);
        let lists_stashes = |pair: &[Word]| pair[0].text == "stash" && has_word("list show", &pair[1].text);
        if call.name == "git"
            && !argv.windows(2).any(lists_stashes)
            && Parsed::new(&argv.iter().map(|word| word.text.as_str()).collect::<Vec<_>>(), &PROGRAMS)
                .first_operand()
                .is_some_and(|verb| has_word(CHANGING_GIT, verb))
        {
            let kept = self.judge.settings.keeping_checkout(&self.judge.engine.project, &self.state.folder);
            kept.into_iter().for_each(|decision| self.judge.note(decision, line));
        }
        let folders: Vec<_> = call
            .values
            .iter()
            .filter(|(option, _)| option.is_empty() || has_word(&call.known.folder, option))
            .collect();
        let perform = |shell: &mut Self| {
            folders.iter().for_each(|(_, folder)| shell.change_folder(folder));
            shell.deeper(|shell| shell.perform(&call, argv, input))
        };
        let inner = if folders.is_empty() { perform(self) } else { self.apart(perform) };
        let mut output = inner
            .or_else(|| self.builtin(&call, input))
            .unwrap_or_else(|| Stream { text: Some(UNKNOWN.into()), ..input.clone() });
        output.makers.retain(|maker| *maker != call.name);
        output.makers.push(call.name.clone());
        for file in call
            .values_of(&call.known.output)
            .filter(|file| file.text != "-" && !matches!(call.role, Role::Copies | Role::Moves))
        {
            self.touch(file, Access::Write);
            self.made.insert(self.absolute(&file.text), output.clone());
        }
        if call.role == Role::Downloads {
            let saved: Vec<_> =
                call.operands.iter().map(|address| (self.absolute(name_of(&address.text)), output.clone())).collect();
            self.made.extend(saved.into_iter().filter(|_| call.has("-O --remote-name") != (call.name == "wget")));
        }
        output
    }

    /// `htx task` would put the question of a confirmed tool to the agent's own terminal.
    fn own_program(&mut self, call: &Invocation<'_>, line: impl Fn() -> String) {
        let ("htx", [first, tool, ..]) = (call.name.as_str(), call.operands.as_slice()) else { return };
        let asks = |tool: &htx_core::Tool| {
            tool.spec.confirm
                || self.judge.settings.profile.confirm.contains(&tool.spec.id)
                || (tool.spec.always && !tool.only_reads())
        };
        let may_ask = tool.text.contains(UNKNOWN)
            || call.has("--update-baseline --update_baseline")
            || self.judge.engine.catalog.find(&tool.text).is_none_or(asks);
        if (first.text == "task" || (first.text == "workflow" && tool.text != "list"))
            && may_ask
            && !call.has("--help -h")
        {
            self.judge.object(
                Verdict::Deny,
                "confirmed-tool",
                line(),
                "A person may have to confirm that tool. Call it over MCP instead.",
            );
        }
    }

    /// Judges the call, and returns its output if it runs other commands.
    fn perform(&mut self, call: &Invocation<'_>, argv: &[Word], input: &Stream) -> Option<Stream> {
        let files = call.files();
        match call.role {
            Role::Wraps => return Some(self.wrapped(call, input)),
            Role::Feeds => return Some(self.fed(call, input)),
            Role::Finds => return Some(self.find(&argv[1..])),
            Role::Evaluates | Role::Shell | Role::Interpreter => return self.code(call, input),
            Role::Powershell => return Some(self.windows_shell(&argv[1..], Dialect::PowerShell, input)),
            Role::Cmd => return Some(self.windows_shell(&argv[1..], Dialect::Cmd, input)),
            Role::Names if call.known.role == Role::Searches && call.recurses() => {
                let starts = files.iter().map(|file| file.text.as_str()).chain(files.is_empty().then_some("."));
                let names =
                    starts.flat_map(|start| self.judge.listed_by(&self.state.folder, start, &call.search())).collect();
                return Some(Stream::listing(names));
            }
            Role::Names => {}
            Role::Restores => files.iter().for_each(|file| {
                self.touch(file, Access::Write);
                self.judge.all_under(&self.state.folder, &file.text);
                self.judge.discard(&self.state.folder, &file.text, false);
            }),
            Role::Stashes if files.first().is_none_or(|first| ["push", "save"].contains(&first.text.as_str())) => {
                self.judge.stash(call.has("-u -a --include-untracked --all"))
            }
            Role::Searches => self.search(call),
            Role::Compares | Role::Stages => self.pending(call, argv),
            Role::Writes => files.iter().for_each(|file| self.touch(file, Access::Write)),
            Role::Removes => {
                for file in files {
                    self.alter(file, call.recurses() || call.name == "rimraf", "Removing");
                    let path = self.absolute(&file.text);
                    if !file.is_possible && path.is_dir() && !path.is_symlink() {
                        self.judge.discard(&self.state.folder, &file.text, true);
                    }
                }
            }
            Role::Marks => files
                .iter()
                .for_each(|file| self.alter(file, call.has("-R --recursive"), "Changing the permissions of")),
            Role::Copies | Role::Moves => self.transfer(call),
            Role::Archives
                if call.name == "tar"
                    && (call.has("-x --extract") || argv.get(1).is_some_and(|keys| keys.text.starts_with('x'))) =>
            {
                self.touch(&Word::of("(the archive's files)"), Access::Write)
            }
            Role::Archives => files.iter().for_each(|file| self.read_whole(file, call)),
            Role::Patches => crate::payload::patched_paths(input.text.as_deref().unwrap_or_default())
                .iter()
                .for_each(|path| self.touch(&Word::of(path), Access::Write)),
            Role::Reads | Role::Stashes | Role::Downloads | Role::Unknown => self.mentions(call),
        }
        None
    }

    /// Judges each thing in the arguments that may be a file, as in `@FILE`, `REV:FILE` and `--key=FILE`.
    pub(super) fn mentions(&mut self, call: &Invocation<'_>) {
        let values = call.values.iter().filter(|(option, _)| {
            !option.is_empty() && !call.known.takes_value(option) && !has_word(UNSHOWN_FILES, option)
        });
        for word in call
            .files()
            .iter()
            .copied()
            .chain(values.map(|(_, value)| value))
            .filter(|word| !word.is_pipe && !word.text.contains("://"))
        {
            if let Some((_, file)) = word.text.split_once('=').filter(|(key, _)| has_word(&call.known.output, key)) {
                self.touch(&word.with_text(file), Access::Write);
                continue;
            }
            let parts = word.text.split(['=', '@', ':', '<']).filter(|part| !part.is_empty() && *part != word.text);
            for part in parts.chain([word.text.as_str()]).take(8) {
                let exists = self.absolute(part).symlink_metadata().is_ok();
                if exists
                    || (!part.contains(' ')
                        && (call.role == Role::Reads
                            || part.starts_with(['/', '.']) && part.contains('/')
                            || part.starts_with(".env")))
                {
                    self.touch(&word.with_text(part), Access::Read);
                }
                let is_protected = |decision: &htx_core::policy::Decision| {
                    matches!(decision.code, htx_core::Code::Protected | htx_core::Code::NeedsConfirmation)
                };
                if let Some(decision) = (exists && call.role == Role::Unknown && call.name != "git")
                    .then(|| self.judge.decision_on(&self.state.folder, part, Access::Write))
                    .flatten()
                    .filter(is_protected)
                {
                    self.judge.cannot_tell(
                        format!("Giving `{part}` to `{}`, which may change it,", call.name),
                        &decision.reason,
                    );
                }
            }
        }
    }

    fn search(&mut self, call: &Invocation<'_>) {
        let search = call.search();
        let here = [&Word::of(".")];
        for file in if call.files().is_empty() && call.recurses() { &here[..] } else { call.files() } {
            match (file.is_possible, call.recurses()) {
                (true, _) => self.judge.search_in_file(
                    &self.state.folder,
                    &file.text,
                    &Search { patterns: search.patterns.clone(), ..Search::default() },
                ),
                (_, true) => self.judge.search(&self.state.folder, &file.text, &search),
                _ => self.touch(file, Access::Read),
            }
        }
    }

    /// A change to `file`, and with `recurses` to all that is under it.
    pub(super) fn alter(&mut self, file: &Word, recurses: bool, verb: &str) {
        self.touch(file, Access::Write);
        let target = file.all_of.as_ref().unwrap_or(&file.text);
        let last = name_of(target.trim_end_matches('/'));
        let is_vague = last == UNKNOWN.to_string()
            || (self.state.is_lost && !Path::new(target).has_root() && [".", ".."].contains(&last));
        if !recurses || file.is_possible || target.is_empty() || file.makers.iter().any(|maker| maker == "find") {
            return;
        }
        if is_vague {
            self.judge.cannot_tell(format!("{verb} all of `{target}`"), "What that names is only known when it runs.");
        } else if file.all_of.is_none() || !self.is_scratch(&self.absolute(target)) {
            self.judge.sweep(&self.state.folder, target, verb);
        }
    }

    /// A temporary folder that has nothing to do with the project or the home.
    fn is_scratch(&self, folder: &Path) -> bool {
        let mut kept =
            [self.judge.engine.project.root.clone()].into_iter().chain(htx_core::project::user_home().map(Into::into));
        htx_core::project::is_temporary(&folder.join("x"))
            && !kept.any(|kept| kept.starts_with(folder) || folder.starts_with(kept))
    }

    /// Reading `file`, and all that is under it.
    fn read_whole(&mut self, file: &Word, call: &Invocation<'_>) {
        self.touch(file, Access::Read);
        let excluded = call.texts_of("--exclude -x");
        if !call.has("--exclude-from --exclude-vcs-ignores --filter") && !file.is_possible {
            let inside = self.judge.closed_under(&self.state.folder, &file.text, Access::Read);
            inside
                .iter()
                .filter(|path| !fits_any(&excluded, path))
                .for_each(|path| self.touch(&Word { is_possible: true, ..Word::of(path) }, Access::Read));
        }
    }

    fn transfer(&mut self, call: &Invocation<'_>) {
        let named = call.values_of(&call.known.output).next().map(|folder| (folder, call.files()));
        let last = call
            .files()
            .iter()
            .rposition(|file| !file.is_possible)
            .map(|last| (call.files()[last], &call.files()[..last]));
        let Some((destination, sources)) = named.or(last) else { return };
        let is_remote =
            |file: &Word| file.text.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'));
        for source in sources {
            if call.role == Role::Moves {
                self.alter(source, self.absolute(&source.text).is_dir(), "Moving");
            } else if call.recurses() {
                self.read_whole(source, call);
            } else {
                self.touch(source, Access::Read);
            }
            if self.absolute(&destination.text).is_dir() {
                self.touch(&Word::of(format!("{}/{}", destination.text, name_of(&source.text))), Access::Write);
            }
        }
        // A new `.env` from its example loses and shows nothing, so a person may allow it.
        let is_from_example = call.name == "cp" && sources.iter().all(|source| source.text.ends_with(".example"));
        if is_from_example
            && self.absolute(&destination.text).symlink_metadata().is_err()
            && name_of(&destination.text).starts_with(".env")
        {
            self.touch(&Word { is_possible: true, ..destination.clone() }, Access::Write);
        } else if !is_remote(destination) {
            self.alter(destination, call.options.iter().any(|option| option.starts_with("--delete")), "Mirroring over");
        }
    }

    fn wrapped(&mut self, call: &Invocation<'_>, input: &Stream) -> Stream {
        let mut rest = call.rest.get(call.known.leading..).unwrap_or_default();
        self.apart(|shell| {
            while let Some(((name, value), others)) =
                rest.split_first().and_then(|(first, others)| Some((first.text.split_once('=')?, others)))
            {
                // Any file could then stand in for the program.
                shell.invoked.extend((name == "PATH").then(|| (format!("PATH={value}"), shell.state.folder.clone())));
                shell.set(name, Word::of(value));
                rest = others;
            }
            let code = call
                .values_of(&call.known.code)
                .next()
                .or(rest.get(1).filter(|_| has_word(&call.known.code, &rest[0].text)));
            match (code, call.name.as_str()) {
                (Some(code), _) => shell.shell_code(code, &[], input),
                (None, "sudo") if rest.is_empty() => {
                    shell.shell_code(&Word::from_stream(input.clone()), &[], &Stream::default())
                }
                _ => shell.invoke(rest, input),
            }
        })
    }

    fn fed(&mut self, call: &Invocation<'_>, input: &Stream) -> Stream {
        let (command, listed) =
            call.rest.split_at(call.rest.iter().position(|word| word.text == ":::").unwrap_or(call.rest.len()));
        let items = if listed.is_empty() {
            Word::from_stream(input.clone()).split(char::is_whitespace)
        } else {
            listed[1..].to_vec()
        };
        let placeholder = call.values_of("-I").next().map_or("{}", |placeholder| &placeholder.text);
        if command.iter().any(|word| word.text.contains(placeholder)) {
            return self.for_each_item(command, placeholder, &items);
        }
        self.invoke(&[command, &items[..if command.is_empty() { 0 } else { items.len() }]].concat(), &Stream::default())
    }

    pub(super) fn for_each_item(&mut self, command: &[Word], placeholder: &str, items: &[Word]) -> Stream {
        items.iter().take(300).fold(Stream::default(), |output, item| {
            let filled = |word: &Word| {
                if word.text.contains(placeholder) {
                    item.with_text(&word.text.replace(placeholder, &item.text))
                } else {
                    word.clone()
                }
            };
            output.then(self.invoke(&command.iter().map(filled).collect::<Vec<_>>(), &Stream::default()))
        })
    }

    pub(super) fn change_folder(&mut self, to: &Word) {
        let (folder, is_rooted) = (self.absolute(&to.text), Path::new(&to.text).has_root());
        self.state.is_lost = to.text.contains(UNKNOWN) || (self.state.is_lost && !is_rooted);
        // A `cd` that fails leaves the shell where it was.
        if folder.is_dir()
            || self.made.keys().any(|made| made.starts_with(&folder))
            || htx_core::project::is_temporary(&folder) && is_rooted
        {
            self.state.folder = folder;
        }
    }
}
