//! Persistent tasks in managed worktrees, which cannot finish unverified.

mod background;
mod byproducts;
mod cleanup;
mod commands;
mod config;
mod context;
mod ending;
mod failures;
mod git;
mod inspect;
mod machine;
mod merge;
pub mod overview;
mod patch;
mod planning;
mod review;
mod session;
mod store;
mod task;
mod verify;
mod workspace;
mod worktree;

pub use config::Configuration;
pub use merge::merge;

pub struct Handlers;

htx_macros::tools!("agent");

/// Implements a tool whose answer is the task's context. `$run` takes the open task and the input.
macro_rules! on_task {
    ($tool:ident, $input:ident, $output:ident, $run:expr) => {
        impl crate::$tool for crate::Handlers {
            fn run(
                call: &htx_core::Call<'_>,
                input: crate::$input,
            ) -> htx_core::Result<htx_core::Reply<crate::$output>> {
                let id = input.task_id.clone();
                let reply = crate::session::Session::serve(call, &id, |session| $run(session, input))?;
                Ok(reply.map(|crate::context::Answer { task_id, state, task, next_actions, text }| crate::$output {
                    task_id,
                    state,
                    task,
                    next_actions,
                    text,
                }))
            }
        }
    };
}
pub(crate) use on_task;
