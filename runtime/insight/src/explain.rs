//! `common.project-explainer`. A file ranks high if files that rank high use the names that it defines.

use foldhash::HashMap;
use htx_core::filter::{extension_of, is_test, name_of};
use htx_core::text::commonest;
use htx_core::text::{counted, one_line, shorten};
use htx_core::tree::File;
use htx_core::{Call, Reply, Result};
use htx_index::{Parsed, Sources, parse_all};
use htx_syntax::Language;

use crate::{Handlers, ProjectExplainer, ProjectExplainerInput, ProjectExplainerOutput, links, ranking, shown};

const MOST_PARSED: u64 = 24 << 20;
const MANIFESTS: [&str; 13] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "CMakeLists.txt",
    "Makefile",
    "Dockerfile",
];
/// A name with more definitions says nothing about which is meant.
const MOST_DEFINITIONS: usize = 3;
const DAMPING: f64 = 0.7;
const SYMBOLS_SHOWN: usize = 6;

/// The first lines of prose in the README.
fn introduction(readme: &File) -> Option<String> {
    let source = shown::read(&readme.path)?;
    let is_prose = |line: &&str| {
        line.trim_start_matches(['*', '`', '>', ' ']).starts_with(char::is_alphabetic)
            && line.split_whitespace().count() > 4
    };
    let first = source.lines().position(|line| is_prose(&line))?;
    let count = source.lines().skip(first).take(4).take_while(|line| !line.trim().is_empty()).count();
    let lines = shown::lines(&readme.path, &source, first + 1..first + 1 + count);
    Some(lines.iter().filter_map(|line| Some(line.split_once(':')?.1)).collect::<Vec<_>>().join(" "))
}

/// Each link's file, the file and the symbol that it may lead to, and its strength.
fn uses(parsed: &[Parsed]) -> Vec<(usize, (usize, usize), f64)> {
    let (mut defined, mut found) = (HashMap::<&str, Vec<(usize, usize)>>::default(), Vec::new());
    for (file, own) in parsed.iter().enumerate() {
        let is_local = |owner: &str| own.facts.symbols.iter().any(|outer| outer.name == owner && outer.is_callable());
        let symbols =
            own.facts.symbols.iter().enumerate().filter(|(_, symbol)| {
                symbol.kind != "module" && (symbol.kind == "method" || !is_local(symbol.owner()))
            });
        symbols.for_each(|(place, symbol)| defined.entry(symbol.own_name()).or_default().push((file, place)));
    }
    for (file, own) in parsed.iter().enumerate() {
        for (name, targets) in own.facts.names.iter().filter_map(|name| Some((name, defined.get(&**name)?))) {
            if targets.len() <= MOST_DEFINITIONS && targets.iter().all(|(other, _)| *other != file) {
                // A plain word is as likely to be a variable, or a library's.
                let is_telling =
                    name.trim_start_matches('_').contains('_') || name.chars().skip(1).any(char::is_uppercase);
                let strength = if is_telling {
                    1.0
                } else if name.starts_with(char::is_uppercase) {
                    0.3
                } else {
                    0.02
                };
                let kin = targets.iter().filter(|(other, _)| links::is_kin(own, &parsed[*other]));
                found.extend(kin.map(|target| (file, *target, strength / targets.len() as f64)));
            }
        }
    }
    found
}

/// A line for each file, the most used first.
fn map(parsed: &[Parsed]) -> Vec<String> {
    let (uses, mut spent, mut ranks) = (uses(parsed), vec![1.0; parsed.len()], vec![1.0; parsed.len()]);
    uses.iter().for_each(|(from, _, strength)| spent[*from] += strength);
    for _ in 0..20 {
        let before = std::mem::replace(&mut ranks, vec![1.0 - DAMPING; parsed.len()]);
        uses.iter()
            .for_each(|(from, (to, _), strength)| ranks[*to] += DAMPING * before[*from] * strength / spent[*from]);
    }
    let mut worth: Vec<Vec<f64>> = parsed.iter().map(|file| vec![0.0; file.facts.symbols.len()]).collect();
    uses.iter().for_each(|(_, (file, symbol), strength)| worth[*file][*symbol] += strength);
    let mut order = Vec::from_iter((0..parsed.len()).filter(|file| !worth[*file].is_empty()));
    order.sort_by(|left, right| ranks[*right].total_cmp(&ranks[*left]));
    let line = |file: usize| {
        let mut symbols = Vec::from_iter(parsed[file].facts.symbols.iter().zip(&worth[file]));
        symbols.sort_by(|left, right| right.1.total_cmp(left.1));
        symbols.dedup_by_key(|(symbol, _)| &symbol.name);
        let names: Vec<_> = symbols.iter().take(SYMBOLS_SHOWN).map(|(symbol, _)| shorten(&symbol.name, 60)).collect();
        one_line(&format!("{}: {}", parsed[file].path.shown(), names.join(", "))).into_owned()
    };
    order.into_iter().map(line).collect()
}

impl ProjectExplainer for Handlers {
    fn run(call: &Call<'_>, input: ProjectExplainerInput) -> Result<Reply<ProjectExplainerOutput>> {
        let (sources, mut page) = (Sources::under(call, &input.path)?, crate::page_within(call, input.budget));
        let (all, base) = (sources.all(), format!("{}/", input.path.shown()));
        let paths = || all.iter().map(|file| file.path.shown()).map(|path| path.strip_prefix(&base).unwrap_or(path));
        let is_readme = |path: &str| !path.contains('/') && path.to_lowercase().starts_with("readme");
        let languages =
            paths().filter_map(|path| Language::of_extension(extension_of(path))).map(|language| language.name);
        // A folder that holds much of the project says little, so it is shown by its own folders.
        let top = |path: &'_ str| path.find('/').unwrap_or(0);
        let mut sizes = HashMap::<&str, usize>::default();
        paths().for_each(|path| *sizes.entry(&path[..top(path)]).or_default() += 1);
        let folders = paths().filter(|path| path.contains('/')).map(|path| {
            let deeper = path[top(path) + 1..].find('/').filter(|_| sizes[&path[..top(path)]] * 4 > all.len());
            &path[..top(path) + deeper.map_or(0, |end| end + 1)]
        });
        let mut manifests: Vec<_> =
            paths().filter(|path| MANIFESTS.contains(&name_of(path)) && !is_test(path)).collect();
        manifests.sort_by_key(|path| path.matches('/').count());
        let facts = [
            ("about", paths().position(is_readme).and_then(|place| introduction(all[place])).unwrap_or_default()),
            ("files by language", commonest(languages, 8)),
            ("files by folder", commonest(folders, 20)),
            ("build files", manifests[..manifests.len().min(8)].join(", ")),
        ];
        page.push_all(
            facts
                .iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(name, text)| one_line(&format!("{name}: {text}")).into_owned()),
        );
        let mut code: Vec<&File> =
            all.iter().copied().filter(|file| Sources::is_code(file) && ranking::prior(file) >= 1.0).collect();
        let (count, mut room) = (code.len(), MOST_PARSED);
        code.sort_by_key(|file| file.path.shown().matches('/').count());
        code.retain(|file| room.checked_sub(file.size).map(|left| room = left).is_some());
        let lines = map(&parse_all(call, &code)?);
        page.push("source files, the most used first, with their most used symbols:");
        let left = lines.len() - page.push_all(&lines);
        if left > 0 {
            page.omit(&counted(left, "file"), "raise budget, or give a path");
        }
        let gap = (code.len() < count).then(|| {
            format!(
                "Only the {} source files nearest the top were ranked, of {count}. Give a narrower `path`.",
                code.len()
            )
        });
        let summary = format!("{}, {count} of them source outside the tests", counted(all.len(), "file"));
        Ok(Reply::new(summary, ProjectExplainerOutput { text: page.finish() }).with_warnings(gap))
    }
}
