//! A project's own tools: the format of the built-in ones, plus `run`.

use crate::commands::{Programs, Role, has_word, program_name};
use crate::execution::is_shell;
use crate::placeholders::{Piece, names, pieces};
use crate::tool::{Family, Kind, ToolSpec};
use crate::{Document, Mistakes, choices_hint};

pub const FOLDER: &str = ".higpertext/tools";
/// The command line has flags of these names.
pub const RESERVED_PARAMS: [&str; 2] = ["help", "json"];
const RESERVED_IDS: [&str; 2] = ["higpertext.", "external."];

pub fn parse(file: &str, text: &str, programs: &dyn Fn() -> &'static Programs) -> Result<Vec<ToolSpec>, Mistakes> {
    let check = |tool: &ToolSpec, at: &str, document: &mut Document<'_>| {
        check_names(tool, at, document);
        run_problem(tool, programs).into_iter().for_each(|problem| document.flag(&format!("{at}/run"), problem));
        for (name, param) in &tool.params {
            let is_used = tool.run.iter().any(|word| names(word).any(|used| used == name));
            let is_alone =
                |word: &String| !names(word).any(|used| used == name) || matches!(pieces(word)[..], [Piece::Name(_)]);
            let problem = match () {
                () if param.kind == Kind::Records => "a program takes no `records`.".to_owned(),
                () if !is_used && !tool.run.is_empty() => format!("`run` does not use it. Add \"{{{name}}}\" there."),
                () if param.flag.is_some() && !tool.run.iter().all(is_alone) => {
                    format!("with a `flag`, \"{{{name}}}\" is an item of its own in `run`.")
                }
                () => continue,
            };
            document.flag(&format!("{at}/params/{name}"), problem);
        }
    };
    Family::parse_checking(file, text, check).map(|family| family.tools)
}

pub(crate) fn check_names(tool: &ToolSpec, at: &str, document: &mut Document<'_>) {
    let mut flag = |key: &str, message: String| document.flag(format!("{at}/{key}").trim_start_matches('/'), message);
    if tool.always || RESERVED_IDS.iter().any(|start| tool.id.starts_with(start)) {
        flag("id", format!("`always`, and ids that start with {}, are for htx itself.", RESERVED_IDS.join(" or ")));
    }
    let mut taken = std::collections::BTreeSet::from(RESERVED_PARAMS);
    for (name, param) in &tool.params {
        for spelling in std::iter::once(name).chain(&param.aliases).filter(|spelling| !taken.insert(spelling)) {
            flag(&format!("params/{name}"), format!("the name `{spelling}` is taken. Choose another."));
        }
    }
}

fn run_problem(tool: &ToolSpec, programs: &dyn Fn() -> &'static Programs) -> Option<String> {
    let Some((program, arguments)) = tool.run.split_first() else {
        return Some("`run` lists the program and its arguments, such as [\"wc\", \"-l\", \"{path}\"].".to_owned());
    };
    if names(program).next().is_some() || (program.contains(' ') && !program.contains(['/', '\\'])) {
        return Some("the first item of `run` is the program alone, with no argument and no placeholder.".to_owned());
    }
    if let Some(unknown) = arguments.iter().flat_map(|word| names(word)).find(|name| !tool.params.contains_key(*name)) {
        let hint = choices_hint(unknown, tool.params.keys());
        return Some(format!(
            "there is no parameter `{unknown}`. {hint} For the text itself, write {{{{{unknown}}}}}."
        ));
    }
    if let Some(word) =
        arguments.iter().find(|word| names(word).filter(|name| tool.params[*name].is_list()).count() > 1)
    {
        return Some(format!("`{word}` has two lists. Give each an item of its own."));
    }
    let has_value = |word: &String| names(word).next().is_some();
    if is_shell(program) && arguments.first().is_none_or(|first| first.starts_with(['-', '/']) || has_value(first)) {
        return Some("a shell can only be given a script of the project, as its first argument.".to_owned());
    }
    // Wrappers such as `env` and `uv run` can stand before an interpreter.
    let is_code = |place: usize| {
        let takes_code = |word: &String| {
            programs().get(&program_name(word)).is_some_and(|known| {
                matches!(known.role, Role::Shell | Role::Interpreter) && has_word(&known.code, &tool.run[place - 1])
            })
        };
        has_value(&tool.run[place])
            && tool.run[place - 1].starts_with('-')
            && tool.run[..place - 1].iter().any(takes_code)
    };
    (1..tool.run.len())
        .any(is_code)
        .then(|| "a value cannot be part of a program's code. Pass it as a later argument.".to_owned())
}
