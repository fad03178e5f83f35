//! `find`, which picks files by itself and can delete them or run commands on them.

use htx_core::filter::name_of;
use htx_spec::commands::UNKNOWN;
use htx_spec::tool::Access;

use super::words::Word;
use super::{Shell, Stream};
use crate::judge::fits_any;

const RUNS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const NARROWS: [&str; 9] = ["-name", "-iname", "-path", "-ipath", "-regex", "-empty", "-newer", "-mtime", "-size"];

impl Shell<'_, '_> {
    pub(super) fn find(&mut self, arguments: &[Word]) -> Stream {
        let arguments =
            &arguments[arguments.iter().take_while(|word| ["-H", "-L", "-P"].contains(&word.text.as_str())).count()..];
        let (starts, tests) =
            arguments.split_at(arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let (here, has) = ([Word::of(".")], |option: &str| tests.iter().any(|word| word.text == option));
        let starts = if starts.is_empty() { &here } else { starts };
        let is_negated = |index: usize| index > 0 && ["!", "-not"].contains(&tests[index - 1].text.as_str());
        let values = |options: &[&str], negated: bool| -> Vec<String> {
            let places = (0..tests.len().saturating_sub(1))
                .filter(|index| options.contains(&tests[*index].text.as_str()) && is_negated(*index) == negated);
            places.map(|index| tests[index + 1].text.to_lowercase()).collect()
        };
        let (names, excluded) = (values(&["-name", "-iname"], false), values(&["-name", "-iname"], true));
        let is_narrowed = (0..tests.len())
            .any(|index| NARROWS.contains(&tests[index].text.as_str()) && !is_negated(index))
            && names != ["*"];
        let is_picked = |path: &String| {
            let name = name_of(path).to_lowercase();
            let is_wanted = if names.is_empty() { !is_narrowed } else { fits_any(&names, &name) };
            is_wanted && !fits_any(&excluded, &name) && values(&["-type"], false) != ["d"]
        };
        let mut closed = Vec::new();
        for start in starts {
            let inside = [Access::Read, Access::Write]
                .map(|access| self.judge.closed_under(&self.state.folder, &start.text, access))
                .concat();
            closed.extend(inside.into_iter().filter(is_picked));
            closed.extend(names.iter().map(|name| format!("{}/{}", start.text, name.replace('*', ""))).filter(
                |path| {
                    self.judge.decision_on(&self.state.folder, path, Access::Read).is_some() || name_of(path) == ".git"
                },
            ));
        }
        // Left to itself, or let loose outside the project, it is as sweeping as the folder that it starts in.
        let is_sweeping = |start: &&Word| {
            !is_narrowed
                || !(self.absolute(&start.text).starts_with(&self.judge.engine.project.root)
                    || htx_core::project::is_temporary(&self.absolute(&start.text).join("x")))
        };
        let swept: Vec<_> = starts.iter().filter(is_sweeping).cloned().collect();
        let found = Stream { text: Some(UNKNOWN.into()), names: closed, makers: vec!["find".to_owned()] };
        let items = Word::from_stream(found.clone()).split(char::is_whitespace);
        let mut removes = has("-delete");
        for (index, _) in tests.iter().enumerate().filter(|(_, word)| RUNS.contains(&word.text.as_str())) {
            let command = &tests[index + 1..];
            let command = &command[..command.iter().take_while(|word| word.text != ";" && word.text != "+").count()];
            removes |= command.iter().take(2).any(|word| ["rm", "shred", "unlink"].contains(&name_of(&word.text)));
            self.for_each_item(command, "{}", &items);
        }
        if removes {
            items.iter().for_each(|item| self.touch(item, Access::Write));
            swept.iter().for_each(|start| self.alter(start, true, "Removing"));
        }
        found
    }
}
