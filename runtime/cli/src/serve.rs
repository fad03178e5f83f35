//! `htx serve` and `htx token`.

use std::path::{Path, PathBuf};

use htx_access::settings::{self, Settings};
use htx_access::{Access, Grant, Offer, owner};
use htx_core::store::{now, time_of};
use htx_core::{Engine, Failure, Project, Result, project};

use crate::arguments::{Serve, Token};
use crate::terminal::{self, complain, say};
use crate::{Exit, catalog_with};

const LONGEST_MILLIS: i64 = 366 * 86_400_000;

impl Serve {
    /// The settings and the projects, with the flags over the file.
    pub fn settle(&self) -> Result<(Settings, Vec<Project>)> {
        let mut settings = Settings::load()?;
        settings.port = self.port.unwrap_or(settings.port);
        let home = project::user_home().unwrap_or(Path::new("."));
        let listed: Vec<PathBuf> = settings.projects.iter().map(|path| project::expand_tilde(home, path)).collect();
        let mut projects = match if self.projects.is_empty() { &listed } else { &self.projects } {
            none if none.is_empty() => vec![Project::discover()?],
            roots => roots.iter().map(|root| Project::at(root)).collect::<Result<_>>()?,
        };
        let mut seen = std::collections::HashSet::new();
        projects.retain(|project| seen.insert(project.root.clone()));
        Ok((settings, projects))
    }
}

pub fn serve(arguments: &Serve) -> Result<Exit> {
    let (settings, projects) = arguments.settle()?;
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

fn create(engine: &Engine, name: &str, profile: Option<String>, expires: &str) -> Result<()> {
    let lifetime = htx_core::store::span_millis(expires).filter(|millis| (1..=LONGEST_MILLIS).contains(millis));
    let lifetime =
        lifetime.ok_or_else(|| Failure::invalid("--expires is a span of at most a year, such as 2h or 90d."))?;
    if !htx_spec::is_plain_name(name) {
        return Err(Failure::invalid("A token's name has only letters, digits, `-` and `_`."));
    }
    let active = engine.settings().declared_profile.clone()?;
    let grant = Grant::new(name, Offer::new(engine, profile.as_ref().unwrap_or(&active.name))?, lifetime)?;
    say(Access::default().create_token(&grant)?);
    let (root, profile) = (engine.project.root.display(), grant.offer.profile()?.name);
    complain(format_args!(
        "It is shown only now. Until {} it may use {root}, with the tools that both `{profile}` and the active profile offer.",
        time_of(grant.expires)
    ));
    Ok(())
}

pub fn token(command: Token) -> Result<Exit> {
    match command {
        Token::Create { name, profile, expires } => create(&crate::engine()?, &name, profile, &expires)?,
        Token::Revoke { name } => say(format_args!("Revoked {}.", Access::default().revoke(&name)?.label())),
        Token::List => {
            let row = |grant: &Grant| {
                let used = grant
                    .used
                    .map_or_else(|| "never used".to_owned(), |time| format!("used {}", time_of(time.min(now()))));
                let (project, profile) = (
                    grant.offer.project.display(),
                    grant.offer.profile().map_or_else(|_| "damaged".to_owned(), |own| own.name),
                );
                (grant.label(), format!("{profile} in {project}; {used}; expires {}", time_of(grant.expires)))
            };
            let rows: Vec<_> = Access::default().grants()?.iter().map(row).collect();
            if rows.is_empty() { say("There is no token or grant.") } else { terminal::table(&rows) }
        }
    }
    Ok(Exit::Done)
}

pub fn service(command: crate::arguments::Service) -> Result<Exit> {
    use crate::arguments::Service::{Install, Restart, Start, Status, Stop, Uninstall};
    let service = htx_service::Service::new()?;
    match &command {
        Install(arguments) => {
            let (settings, projects) = arguments.settle()?;
            projects
                .iter()
                .try_for_each(|project| htx_web::expect_servable(&Engine::new(project.clone(), crate::catalog())))?;
            // What the file says is left to the file, so that a restart picks up an edit.
            let named = projects.iter().filter(|_| !arguments.projects.is_empty() || settings.projects.is_empty());
            let flags = named
                .map(|project| format!("--project={}", project.root.display()))
                .chain(arguments.port.map(|port| format!("--port={port}")));
            service.install(&Vec::from_iter(flags))?;
        }
        Start => service.start()?,
        Stop => service.stop()?,
        Restart => Settings::load().and_then(|_| service.restart())?,
        Uninstall => service.uninstall()?,
        Status => {}
    }
    let running = htx_service::Running::all();
    say(format_args!(
        "The service is {}.",
        match (service.is_installed(), running.iter().any(|server| server.is_service)) {
            (false, _) => "not installed",
            (_, true) => "running",
            _ => "stopped",
        }
    ));
    for server in &running {
        let projects = Vec::from_iter(server.projects.iter().map(|root| root.display().to_string())).join(", ");
        let how = if server.is_service { "" } else { ", started by hand" };
        say(format_args!("{} (htx {}, process {}{how}) serves {projects}", server.url, server.version, server.pid));
    }
    service.is_installed().then(|| say(format_args!("Its log: {}", service.log())));
    Ok(if matches!(command, Status) && !running.iter().any(|server| server.is_service) {
        Exit::Failed
    } else {
        Exit::Done
    })
}
