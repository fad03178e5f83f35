//! `htx service`.

use htx_core::{Project, Result};
use htx_service::{Running, Service, State};

use crate::Exit;
use crate::arguments::Service::{self as Command, Install, Restart, Start, Status, Stop, Uninstall};
use crate::terminal::say;

pub fn run(command: Command) -> Result<Exit> {
    let service = Service::new()?;
    match &command {
        Install(given) => service.install(
            &htx_web::Choice::new(&given.projects, given.port, &Project::discover()?)?.flags(crate::catalog)?,
        )?,
        Start => service.start()?,
        Stop => service.stop()?,
        Restart => service.restart()?,
        Uninstall => service.uninstall()?,
        Status => {}
    }
    let state = service.state();
    let said = match state {
        State::Absent => "not installed",
        State::Running => "running",
        State::Stopped => "stopped",
    };
    say(format_args!("The service is {said}."));
    for server in Running::all() {
        let projects = Vec::from_iter(server.projects.iter().map(|root| root.display().to_string())).join(", ");
        let how = if server.is_service { "" } else { ", started by hand" };
        say(format_args!("{} (htx {}, process {}{how}) serves {projects}", server.url, server.version, server.pid));
    }
    service.is_installed().then(|| say(format_args!("Its log: {}", service.log())));
    Ok(if matches!(command, Status) && state != State::Running { Exit::Failed } else { Exit::Done })
}
