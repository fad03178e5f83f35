//! Running allowed programs in the sandbox.

mod command;
pub mod gaps;
mod git_index;
mod hints;
mod output;
mod run;
mod scrub;
mod survey;
mod toolchains;
mod view;

use std::path::Path;

use htx_core::builtin::SANDBOX as RULES;
use htx_core::policy::Policy;
pub use htx_sandbox::{Ending, HELPER_ARGUMENT};
use htx_spec::tool::Access;
pub use output::Shown;
pub use run::{Finished, Job};

pub struct Handlers;

htx_macros::tools!("exec");

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct PolicyOnNames(Policy);

impl htx_sandbox::Names for PolicyOnNames {
    fn objection(&self, from: Option<&Path>, to: &Path, is_link: bool) -> Option<String> {
        let (decision, project) =
            (self.0.carrying(from.map(|from| (from, Access::Write)), to, is_link)?, self.0.project());
        let action = match from {
            Some(from) => format!("Moving `{}` to `{}`", project.shown(from), project.shown(to)),
            None => format!("Making `{}`", project.shown(to)),
        };
        Some(decision.refusal(&action).message)
    }
}

/// All that a process started with [`HELPER_ARGUMENT`] does.
pub fn helper(options: &str) {
    htx_sandbox::helper::main::<PolicyOnNames>(options);
}
