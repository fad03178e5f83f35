//! `htx ui`.

use std::io::{self, IsTerminal, Write};

use htx_core::{Failure, Project, Result, store};
use htx_ui::Logins;
use tempfile::NamedTempFile;

use crate::Exit;
use crate::terminal::{complain, say};

/// Through a private file, since everyone on this machine can read a browser's arguments.
fn open_browser(logins: &Logins) -> Result<NamedTempFile> {
    let (link, folder) = (logins.new_link()?, store::folder("ui")?.path);
    let opened = tempfile::Builder::new().suffix(".html").tempfile_in(folder).and_then(|mut page| {
        write!(page, "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url={link}\">")?;
        open::that_detached(page.path()).map(|()| page)
    });
    opened.map_err(Failure::io("start", "a browser"))
}

pub fn run(port: u16, no_open: bool) -> Result<Exit> {
    let mut page = None;
    htx_ui::serve(Project::discover()?, port, crate::catalog, |logins| {
        say(format_args!("The Control Center is at {}", logins.new_link()?));
        complain("A link works once, within 10 minutes. Press Enter for another, or Ctrl-C to stop.");
        if !no_open && io::stdout().is_terminal() {
            page = open_browser(&logins).inspect_err(|failure| complain(format_args!("warning: {failure}"))).ok();
        }
        std::thread::spawn(move || {
            io::stdin().lines().map_while(|line| line.ok().and(logins.new_link().ok())).for_each(say)
        });
        Ok(())
    })?;
    Ok(Exit::Done)
}
