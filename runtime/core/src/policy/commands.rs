//! Command rules: the project's, over the built-in ones.

use htx_spec::commands::{CommandRule, Fit, Parsed};
use htx_spec::permissions::Verdict;

use super::Decision;
use crate::Code;
use crate::builtin::{COMMAND_RULES, PROGRAMS};

pub fn decide(rules: &[CommandRule], argv: &[impl AsRef<str>]) -> Option<Decision> {
    let command = Parsed::new(argv, &PROGRAMS);
    let own = strictest(rules, &command);
    let is_lifted = own.as_ref().is_some_and(|decision| decision.verdict == Verdict::Allow);
    let default = strictest(&COMMAND_RULES.default, &command).filter(|_| !is_lifted);
    Decision::strictest([own, strictest(&COMMAND_RULES.fixed, &command), default].into_iter().flatten())
}

pub fn by_own(rules: &[CommandRule], argv: &[impl AsRef<str>]) -> Option<Decision> {
    strictest(rules, &Parsed::new(argv, &PROGRAMS))
}

fn strictest(rules: &[CommandRule], command: &Parsed<'_>) -> Option<Decision> {
    Decision::strictest(rules.iter().filter_map(|rule| {
        let verdict = match (rule.fit(command), rule.verdict) {
            (Fit::No, _) | (Fit::Perhaps, Verdict::Allow) => return None,
            (Fit::Perhaps, _) => Verdict::Ask,
            (Fit::Yes, verdict) => verdict,
        };
        let code = if verdict == Verdict::Ask { Code::NeedsConfirmation } else { Code::Denied };
        Some(Decision { verdict, code, rule: rule.name(), reason: rule.reason.clone() })
    }))
}
