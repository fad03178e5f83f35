//! `git diff` and `git add`, which reach the files in a folder without naming them.

use htx_core::project::slashed;
use htx_spec::commands::Role;
use htx_spec::permissions::Verdict;

use super::Shell;
use super::invocation::Invocation;
use super::words::Word;
use crate::judge::fits_any;

fn exclusion(word: &str) -> Option<&str> {
    [":!", ":^", ":(exclude)"].iter().find_map(|mark| word.strip_prefix(mark))
}

impl Shell<'_, '_> {
    pub(super) fn pending(&mut self, call: &Invocation<'_>, argv: &[Word]) {
        self.mentions(call);
        let (stages, whole) = (call.role == Role::Stages, slashed(&self.judge.engine.project.root).into_owned());
        let words = call.files().iter().map(|file| file.text.as_str());
        let excluded: Vec<_> = words.clone().filter_map(exclusion).map(str::to_owned).collect();
        let follows_dashes =
            |word: &str| argv.iter().skip_while(|given| given.text != "--").any(|given| given.text == word);
        let is_path = |word: &&str| stages || follows_dashes(word) || self.absolute(word).exists();
        let (paths, commits): (Vec<_>, Vec<_>) = words.filter(|word| exclusion(word).is_none()).partition(is_path);
        // Two commits leave the working tree out.
        if self.judge.is_confined
            || commits.len() > 1
            || commits.iter().any(|word| word.contains("..") || word.contains(':'))
        {
            return;
        }
        let takes_all = paths.contains(&":/") || (paths.is_empty() && (!stages || call.has("-A --all")));
        let is_reached = |state: &str, path: &str| {
            let is_shown = match (call.has("--cached --staged"), commits.is_empty()) {
                (true, _) => !state.starts_with(' '),
                (_, true) => !state[1..].starts_with(' '),
                _ => true,
            };
            state.starts_with('?') == stages && (stages || is_shown) && !fits_any(&excluded, path)
        };
        let mut starts =
            paths.iter().map(|path| if *path == "*" { "." } else { path }).chain(takes_all.then_some(whole.as_str()));
        let Some((path, decision)) =
            starts.find_map(|start| self.judge.pending_denial(&self.state.folder, start, is_reached))
        else {
            return;
        };
        let (verdict, action, advice) = match stages {
            true => {
                (Verdict::Ask, format!("Adding `{path}` to git"), "Put it in .gitignore, or name the files to add.")
            }
            false => (
                Verdict::Deny,
                format!("A diff that would show `{path}`"),
                "Name the files to compare, or use git-diff, which skips such files.",
            ),
        };
        self.judge.object(verdict, &decision.rule, action, &format!("{} {advice}", decision.reason));
    }
}
