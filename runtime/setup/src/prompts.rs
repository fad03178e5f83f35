//! Commands and playbooks for a client that asks the server for them.

use htx_core::sources::Sources;
use htx_core::{Engine, Project, Result};
use htx_spec::Mistakes;

use crate::source::command::{self, ARGUMENTS, Command};
use crate::source::front_matter::FrontMatter;
use crate::source::{Names, load_pages, slug};

pub struct Prompt {
    pub name: String,
    pub description: String,
    body: String,
}

impl Prompt {
    pub fn text(&self, arguments: &str) -> String {
        match self.body.contains(ARGUMENTS) {
            false if !arguments.is_empty() => format!("{}\n\nThe user's arguments: {arguments}", self.body),
            _ => self.body.replace(ARGUMENTS, arguments),
        }
    }
}

/// Of equal names, the project's command comes first, then the user's own, then the playbook.
pub fn prompts(engine: &Engine) -> Result<Vec<Prompt>> {
    let (settings, mut prompts, mut mistakes) = (engine.settings(), Vec::new(), Mistakes::default());
    for layer in
        [engine.project.clone()].into_iter().chain(Project::personal().ok().filter(|_| settings.granted.is_none()))
    {
        let mut sources = Sources::new(&layer);
        let names = Names::of(&mut sources);
        let commands = load_pages(&mut sources, command::FOLDER, &names, &mut mistakes, Command::parse);
        let is_granted = |command: &Command| {
            settings
                .granted
                .iter()
                .all(|granted| granted.as_ref().is_ok_and(|granted| command.audience.has_profile(&granted.lineage)))
        };
        let own = commands
            .into_iter()
            .filter(|command| command.audience.has_profile(&settings.profile.lineage) && is_granted(command));
        prompts.extend(own.map(|command| Prompt {
            name: slug(&command.path),
            body: command.in_words(),
            description: command.description,
        }));
    }
    for (name, text) in htx_spec::builtin::playbooks() {
        let page = FrontMatter::parse(name, text)?;
        let description = page.document(name).value()["description"].as_str().unwrap_or_default().to_owned();
        prompts.push(Prompt { name: name.to_owned(), description, body: page.trimmed_body().to_owned() });
    }
    let mut seen = std::collections::BTreeSet::new();
    prompts.retain(|prompt| seen.insert(prompt.name.clone()));
    Ok(mistakes.or(prompts)?)
}
