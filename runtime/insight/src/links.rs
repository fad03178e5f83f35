//! Which definition a call means. No types are inferred, so most calls across files are linked by name alone.

use htx_core::filter::{extension_of, name_of};
use htx_index::{Definition, Parsed};
use htx_syntax::{Language, Manner, Use};

const SELVES: [&str; 5] = ["self", "this", "Self", "cls", "static"];
/// In these, a method calls another of its class with no `this`.
const IMPLICIT_SELF: [&str; 4] = ["Java", "C#", "C++", "Ruby"];

fn language(file: &Parsed) -> &'static str {
    Language::of_extension(extension_of(file.path.shown())).map_or("", |language| language.name)
}

fn family(file: &Parsed) -> &'static str {
    match language(file) {
        "TypeScript" | "TSX" => "JavaScript",
        "C" => "C++",
        other => other,
    }
}

pub fn is_kin(left: &Parsed, right: &Parsed) -> bool {
    let (left, right) = (family(left), family(right));
    left == right || left.is_empty() || right.is_empty()
}

/// The definitions among `named` that `call` in `file` may mean, and whether more than their name says so.
pub fn targets<'a>(file: &Parsed, call: &Use, named: &'a [Definition]) -> (Vec<&'a Definition>, bool) {
    let (facts, name) = (&file.facts, file.facts.name(call.name));
    let caller = facts.around(call.line as usize).map_or("", |place| &facts.symbols[place].name);
    let qualifier = if let Manner::CallOn(place) = call.manner { Some(facts.name(place)) } else { None };
    // `Promise.resolve` is no call of another type's `resolve`. In Go and C#, a field has a capital too.
    let is_type = |word: &&str| {
        word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase) && !SELVES.contains(word)
    };
    let class = qualifier.filter(is_type).filter(|_| !["Go", "C#"].contains(&language(file)));
    let is_reachable = |target: &&Definition| {
        let owner = target.symbol().owner().rsplit('.').next().filter(|owner| !owner.is_empty());
        if target.symbol().kind == "module" || class.zip(owner).is_some_and(|(class, owner)| class != owner) {
            return false;
        }
        let needs_receiver = target.symbol().kind == "method" && !IMPLICIT_SELF.contains(&language(file));
        target.symbol().own_name() == name
            && is_kin(file, &target.file)
            && !(needs_receiver && call.manner == Manner::Call)
    };
    let is_certain = |target: &&Definition| {
        let (owner, path) = (target.symbol().owner(), target.file.path.shown());
        let is_here = path == file.path.shown();
        let is_around = is_here
            && (owner.is_empty()
                || caller.strip_prefix(owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')));
        match qualifier {
            None => is_around,
            Some(own) if SELVES.contains(&own) => is_around && !owner.is_empty(),
            Some("") => false,
            Some(module) if owner.is_empty() => {
                !is_here && (name_of(path).split('.').next() == Some(module) || path.rsplit('/').nth(1) == Some(module))
            }
            Some(class) => owner.rsplit('.').next() == Some(class),
        }
    };
    let reachable: Vec<_> = named.iter().filter(is_reachable).collect();
    let certain: Vec<_> = reachable.iter().copied().filter(is_certain).collect();
    if certain.is_empty() { (reachable, false) } else { (certain, true) }
}

/// A declaration adds nothing to its own definition.
pub fn without_repeats(mut found: Vec<Definition>) -> Vec<Definition> {
    let defined: std::collections::HashSet<String> =
        found.iter().filter(|own| own.symbol().has_body).map(|own| own.symbol().name.clone()).collect();
    found.retain(|own| own.symbol().has_body || !defined.contains(&own.symbol().name) || !own.symbol().is_callable());
    found
}
