//! What the command line says about itself: completions and the manual page.

use std::io::{self, Write};

use clap_mangen::Man;
use htx_core::{Failure, Result};

use crate::{Exit, terminal};

pub fn completion(shell: clap_complete::Shell, parser: &mut clap::Command) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, parser, "htx", &mut script);
    print(&script)
}

/// One page for all commands, since a page each would have to be installed and removed one by one.
pub fn page(parser: &clap::Command) -> Result<Exit> {
    let mut parser = parser.clone().disable_help_subcommand(true).disable_help_flag(true);
    parser.build();
    let mut page = Vec::new();
    write_page(&parser, &mut page).map_err(Failure::internal)?;
    Ok(print(&page))
}

fn write_page(parser: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let whole = Man::new(parser.clone());
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    whole.render_synopsis_section(page)?;
    whole.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    write_commands(parser, page)?;
    page.write_all(include_bytes!("manual-end.roff"))
}

fn write_commands(parent: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        writeln!(page, ".SS {}", command.get_bin_name().unwrap_or_default())?;
        let (part, mut sections) = (Man::new(command.clone()), Vec::new());
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        for line in String::from_utf8_lossy(&sections).lines().filter(|line| !line.starts_with(".SH")) {
            writeln!(page, "{line}")?;
        }
        write_commands(command, page)?;
    }
    Ok(())
}

fn print(text: &[u8]) -> Exit {
    terminal::say(String::from_utf8_lossy(text).trim_end());
    Exit::Done
}
