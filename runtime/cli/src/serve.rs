//! `htx serve`.

use htx_access::{owner, settings};
use htx_core::{Project, Result};
use htx_web::Choice;

use crate::arguments::Serve;
use crate::terminal::say;
use crate::{Exit, catalog_with};

pub fn run(arguments: &Serve) -> Result<Exit> {
    let Choice { settings, projects, .. } = Choice::new(&arguments.projects, arguments.port, &Project::discover()?)?;
    let (roots, has_owner) =
        (Vec::from_iter(projects.iter().map(|project| project.root.clone())), settings.oidc.is_none());
    let mut announced = None;
    htx_web::serve(settings, projects, catalog_with, |address, url| {
        announced = Some(htx_service::Running::announce(address, url, &roots)?);
        say(format_args!("Serving MCP at {url} (listening on {address})"));
        roots.iter().for_each(|root| say(format_args!("Project: {}", root.display())));
        if has_owner {
            say(format_args!("The consent page asks for the secret in {}", settings::path_of(owner::FILE)?.display()));
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
