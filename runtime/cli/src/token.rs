//! `htx token`.

use htx_access::{Access, Grant, Offer};
use htx_core::store::{now, time_of};
use htx_core::{Engine, Failure, Result};

use crate::Exit;
use crate::arguments::Token;
use crate::terminal::{self, complain, say};

const LONGEST_MILLIS: i64 = 366 * 86_400_000;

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

pub fn run(command: Token) -> Result<Exit> {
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
