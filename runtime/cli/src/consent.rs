//! `htx trust` and `htx approve`: the two ways in which a person says yes.

use htx_core::store::Store;
use htx_core::text::one_line;
use htx_core::{Engine, Result};
use htx_mcp::Proxy;

use crate::Exit;
use crate::terminal::{self, complain, say};

pub fn trust(engine: &Engine, proxy: &Proxy, yes: bool) -> Result<Exit> {
    let review = htx_oversight::trust::Review::of(engine)?;
    let awaiting = review.awaiting();
    if awaiting.is_empty() {
        say("Nothing awaits trust.");
        return Ok(Exit::Done);
    }
    say(format_args!("In {}:", engine.project.root.display()));
    awaiting.iter().for_each(|reason| say(format_args!("  {}", one_line(reason))));
    match if yes { Some(true) } else { terminal::agrees("Trust this?") } {
        Some(true) => {}
        Some(false) => return Ok(Exit::Failed),
        None => {
            complain(
                "Nothing was trusted, since there is no terminal to ask on. To accept the above, run `htx trust --yes`.",
            );
            return Ok(Exit::Failed);
        }
    }
    review.accept(engine)?;
    // Some clients never ask for the list of tools again, so it is fetched before the first of them starts.
    let disabled = [engine.settings().disabled_programs(&engine.project), proxy.fetch_lists(engine, None)].concat();
    disabled.iter().for_each(|failure| complain(format_args!("warning: {failure}")));
    say("Trusted. Run `htx render` to bring the assistants' files in line.");
    Ok(Exit::Done)
}

pub fn approve(id: Option<&str>) -> Result<Exit> {
    let store = Store::default();
    let Some(id) = id else {
        let waiting = store.waiting_approvals()?;
        if waiting.is_empty() {
            say("No call waits for approval.");
        }
        waiting.iter().for_each(|call| say(format_args!("{}  in {}\n{}\n", call.id, call.project, call.question)));
        return Ok(Exit::Done);
    };
    let approved = store.approve(id)?;
    say(format_args!("Approved once, in {}:\n{}", approved.project, approved.question));
    Ok(Exit::Done)
}
