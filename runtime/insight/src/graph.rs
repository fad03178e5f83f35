//! `common.graph-query`.

use std::collections::{BTreeSet, HashSet};

use htx_core::text::{counted, one_line};
use htx_core::{Call, Failure, Page, Reply, Result};
use htx_index::{Definition, Mentioning, Sources};
use htx_syntax::Manner;

use crate::links::{is_kin, targets, without_repeats};
use crate::{GraphQuery, GraphQueryInput, GraphQueryOutput, Handlers, shown};

const DEEPEST: usize = 5;
/// Of the symbols whose neighbours one step looks for.
const WIDEST: usize = 20;
const SIGNATURES: usize = 5;
const BY_NAME: &str = " ~";

#[derive(Default)]
struct Section {
    lines: Vec<String>,
    files: BTreeSet<String>,
}

impl Section {
    fn add(&mut self, path: &str, line: String) {
        self.files.insert(one_line(path).into_owned());
        self.lines.push(one_line(&line).into_owned());
    }
}

struct Search<'a> {
    sources: Sources<'a>,
    depth: usize,
    limit: usize,
    gap: Option<String>,
}

fn names(definitions: &[Definition]) -> Vec<&str> {
    BTreeSet::from_iter(definitions.iter().map(|own| own.symbol().own_name())).into_iter().collect()
}

/// Whether `wanted` is the symbol's name after some modules, which its path names.
fn is_in_modules(own: &Definition, wanted: &str) -> bool {
    let is_in_path = |module: &str| {
        module == "crate" || own.file.path.shown().replace('-', "_").split(['/', '.']).any(|part| part == module)
    };
    wanted
        .strip_suffix(&own.symbol().name)
        .and_then(|start| start.strip_suffix('.'))
        .is_some_and(|modules| modules.split('.').all(is_in_path))
}

fn numbers(lines: &[u32]) -> String {
    let more = if lines.len() > 8 { format!(" and {} more", lines.len() - 8) } else { String::new() };
    lines.iter().take(8).map(u32::to_string).collect::<Vec<_>>().join(",") + &more
}

impl Search<'_> {
    fn look_up(&mut self, names: &[&str], only_defining: bool) -> Result<(Mentioning, Vec<Definition>)> {
        let found = self.sources.mentioning(names, true, only_defining)?;
        self.gap = self.gap.take().or(found.gap());
        let named = without_repeats(found.defining(|symbol| names.contains(&symbol.own_name())));
        Ok((found, named))
    }

    /// And the other references to `start`, which may be a name that the project does not define.
    fn callers(&mut self, start: &[Definition], name: &str) -> Result<[Section; 2]> {
        let (mut callers, mut references, mut seen, mut level) =
            (Section::default(), Section::default(), start.to_vec(), start.to_vec());
        for step in 0..self.depth {
            let wanted = if start.is_empty() && step == 0 { vec![name] } else { names(&level) };
            if wanted.is_empty() || callers.lines.len() >= self.limit {
                break;
            }
            let ((found, named), mut next) = (self.look_up(&wanted, false)?, Vec::new());
            for (file, name) in found.files.iter().flat_map(|file| wanted.iter().map(move |name| (file, *name))) {
                let (mut calls, mut mentions) = (Vec::new(), Vec::new());
                for used in file
                    .facts
                    .uses_of(name)
                    .filter(|_| level.is_empty() || level.iter().any(|own| is_kin(file, &own.file)))
                {
                    let (meant, is_certain) = targets(file, used, &named);
                    // Further out, a guess among several would lead astray.
                    let is_ours = level.is_empty()
                        || (meant.iter().any(|own| level.contains(own))
                            && (step == 0 || is_certain || meant.len() == 1));
                    match used.manner {
                        Manner::Mention => mentions.push(used.line),
                        _ if is_ours => calls.push((file.facts.around(used.line as usize), is_certain, used.line)),
                        _ => {}
                    }
                }
                calls.dedup();
                for group in calls.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
                    let caller = group[0].0.map(|place| Definition { file: file.clone(), place });
                    let (who, mark) = (
                        caller.as_ref().map_or("(top level)", |own| &own.symbol().name),
                        if group[0].1 { "" } else { BY_NAME },
                    );
                    let lines = numbers(&Vec::from_iter(group.iter().map(|call| call.2)));
                    callers.add(
                        file.path.shown(),
                        format!("{}{who} {}:{lines} -> {name}{mark}", "  ".repeat(step), file.path.shown()),
                    );
                    next.extend(caller.filter(|own| !seen.contains(own)).inspect(|own| seen.push(own.clone())));
                }
                mentions.dedup();
                if step == 0 && !mentions.is_empty() {
                    references.add(file.path.shown(), format!("{}:{}", file.path.shown(), numbers(&mentions)));
                }
            }
            level = next.into_iter().filter(|own| own.symbol().is_callable()).take(WIDEST).collect();
        }
        Ok([callers, references])
    }

    /// And the names that `start` calls and the project does not define.
    fn callees(&mut self, start: &[Definition]) -> Result<(Section, BTreeSet<String>)> {
        let (mut section, mut foreign, mut seen, mut level) =
            (Section::default(), BTreeSet::new(), start.to_vec(), start.to_vec());
        for step in 0..self.depth {
            let mut calls = Vec::new();
            for caller in &level {
                let inside = caller.file.facts.uses.iter().filter(|used| {
                    used.manner != Manner::Mention && caller.symbol().lines.contains(&(used.line as usize))
                });
                calls.extend(
                    inside
                        .map(|used| (caller, used, caller.file.facts.name(used.name)))
                        .filter(|(.., name)| !name.is_empty()),
                );
            }
            if calls.is_empty() || section.lines.len() >= self.limit {
                break;
            }
            let wanted = Vec::from_iter(BTreeSet::from_iter(calls.iter().map(|(.., name)| *name)));
            let (named, mut next, mut said) = (self.look_up(&wanted, true)?.1, Vec::new(), HashSet::new());
            for (caller, used, name) in calls {
                let (meant, is_certain) = targets(&caller.file, used, &named);
                let callee = match meant[..] {
                    [only] => format!("{} {}", only.symbol().name, only.location()),
                    [] | [_, _, ..] if step > 0 => continue,
                    [] => {
                        foreign.insert(name.to_owned());
                        continue;
                    }
                    _ => format!("{name}, one of {} definitions", meant.len()),
                };
                let line = format!(
                    "{}{} -> {callee}{}",
                    "  ".repeat(step),
                    caller.symbol().own_name(),
                    if is_certain { "" } else { BY_NAME }
                );
                if said.insert(line.clone()) {
                    section.add(if meant.len() == 1 { meant[0] } else { caller }.file.path.shown(), line);
                }
                // A method that is linked by its name is too often a library's.
                if let [only] = meant[..]
                    && !seen.contains(only)
                    && (is_certain || used.manner == Manner::Call)
                    && only.symbol().is_callable()
                {
                    seen.push(only.clone());
                    next.push(only.clone());
                }
            }
            level = next.into_iter().take(WIDEST).collect();
        }
        Ok((section, foreign))
    }
}

fn definitions(found: &[Definition]) -> Section {
    let mut section = Section::default();
    for (place, own) in found.iter().enumerate() {
        let source = (place < SIGNATURES).then(|| shown::read(&own.file.path)).flatten();
        let line = source.and_then(|source| shown::lines(&own.file.path, &source, [own.symbol().line]).pop());
        let signature = line
            .as_ref()
            .and_then(|line| line.split_once(':'))
            .map(|(_, text)| format!("  {}", text.trim().replace('\t', " ")));
        section.add(
            own.file.path.shown(),
            format!("{}-{}{}", own.spelled(), own.symbol().lines.end - 1, signature.unwrap_or_default()),
        );
    }
    section
}

impl GraphQuery for Handlers {
    fn run(call: &Call<'_>, input: GraphQueryInput) -> Result<Reply<GraphQueryOutput>> {
        let wanted = htx_syntax::plain_name(&input.symbol).replace('#', ".");
        let name = wanted.rsplit('.').next().filter(|name| (1..=200).contains(&name.len()));
        let name = name.ok_or_else(|| Failure::invalid("`symbol` is a name, such as `total` or `Cart.total`."))?;
        let mut search = Search {
            sources: Sources::under(call, &input.path)?,
            depth: input.depth.min(DEEPEST),
            limit: input.limit,
            gap: None,
        };
        let is_of_kind =
            |own: &Definition| input.r#type.as_ref().is_none_or(|kind| own.symbol().kind.eq_ignore_ascii_case(kind));
        let (mentioning, mut found) = search.look_up(&[name], false)?;
        if !found.is_empty() && !found.iter().any(is_of_kind) {
            let kinds =
                Vec::from_iter(BTreeSet::from_iter(found.iter().map(|own| own.symbol().kind.as_str()))).join(" or ");
            return Err(Failure::new(
                htx_core::Code::NotFound,
                format!("`{name}` is of the type {kinds}. Give that as `type`, or none."),
            ));
        }
        let is_exact = found.iter().any(|own| own.symbol().is_named(&wanted));
        found.retain(|own| {
            is_of_kind(own) && if is_exact { own.symbol().is_named(&wanted) } else { is_in_modules(own, &wanted) }
        });
        let is_used = name == wanted
            && input.r#type.is_none()
            && mentioning.files.iter().any(|file| file.facts.uses_of(name).any(|used| used.manner != Manner::Mention));
        let is_partial = found.is_empty() && !is_used;
        if is_partial {
            (found, search.gap) = search.sources.symbols_like(&wanted)?;
            found = without_repeats(found.into_iter().filter(is_of_kind).collect());
        }
        let (mut sections, mut foreign) = (vec![("definitions", definitions(&found))], BTreeSet::new());
        // The neighbours of many different names would be noise.
        if !is_partial || (1..=3).contains(&names(&found).len()) {
            let ([callers, references], callees) =
                (search.callers(&found, name)?, search.callees(&found[..found.len().min(SIGNATURES)])?);
            sections.extend([("callers", callers), ("callees", callees.0), ("other references", references)]);
            foreign = callees.1;
        }
        let mut page = crate::page_within(call, input.budget);
        if input.files_only {
            let mut seen = HashSet::new();
            let files: Vec<_> =
                sections.iter().flat_map(|(_, section)| &section.files).filter(|path| seen.insert(*path)).collect();
            list(&mut page, &files, input.limit, 0);
        }
        for (place, (heading, section)) in
            sections.iter().enumerate().filter(|(_, (_, section))| !input.files_only && !section.lines.is_empty())
        {
            let later = sections[place + 1..].iter().filter(|(_, section)| !section.lines.is_empty()).count();
            page.push(&format!("{heading}:"));
            let spare = page.room() * later / (later + 2);
            list(&mut page, &section.lines, input.limit, spare);
        }
        if !foreign.is_empty() && !input.files_only {
            page.push(&one_line(&format!(
                "also calls, with no definition under `path`: {}",
                Vec::from_iter(foreign.into_iter().take(30)).join(", ")
            )));
        }
        let (text, count) = (page.finish(), counted(found.len(), "definition"));
        let summary = match (found.len(), is_partial) {
            (0, true) => format!("[NOT FOUND] No symbol is named like `{wanted}`. Try a part of the name."),
            (_, true) => format!("{count} with `{wanted}` in the name."),
            _ => format!("{count} of `{wanted}`."),
        };
        let legend = if text.contains(BY_NAME) || text.contains("other references:") {
            " A link with ~, and each other reference, is by name alone."
        } else {
            ""
        };
        Ok(Reply::new(summary + legend, GraphQueryOutput { text }).with_warnings(search.gap))
    }
}

/// The first `limit` lines that fit with `spare` bytes left.
fn list(page: &mut Page, lines: &[impl AsRef<str>], limit: usize, spare: usize) {
    let shown =
        lines.iter().take(limit).take_while(|line| page.room() > spare + 80 && page.push(line.as_ref())).count();
    if shown < lines.len() {
        page.push(&Page::omitted(&format!("{} more", lines.len() - shown), "narrow path, or raise limit and budget"));
    }
}
