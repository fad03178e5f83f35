//! Command rules.

use htx_spec::permissions::{CommandRule, Verdict};

use super::Decision;
use crate::Code;

pub fn decide(rules: &[CommandRule], argv: &[String]) -> Option<Decision> {
    let rule = rules.iter().filter(|rule| argv.starts_with(&rule.prefix)).max_by_key(|rule| rule.verdict)?;
    Some(Decision {
        verdict: rule.verdict,
        code: if rule.verdict == Verdict::Ask { Code::NeedsConfirmation } else { Code::Denied },
        rule: format!("{} {}", rule.verdict.as_str(), rule.prefix.join(" ")),
        reason: rule.reason.clone(),
    })
}
