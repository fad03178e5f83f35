//! The tools that answer questions about a project's code.

mod assemble;
mod explain;
mod fragments;
mod graph;
mod links;
mod ranking;
mod search;
mod shown;
mod terms;
mod traces;

use htx_core::{Call, Page};

pub struct Handlers;

htx_macros::tools!("insight");

/// With room for about `tokens`, less what a cut's marker and the summary take.
fn page_within(call: &Call<'_>, tokens: usize) -> Page {
    Page::new(call.page().room().min(tokens.saturating_mul(4).saturating_sub(200)))
}
