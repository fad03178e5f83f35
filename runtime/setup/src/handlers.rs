//! The four tools that every profile offers.

use htx_core::declared::{ENVIRONMENT, Selection};
use htx_core::store::Subject;
use htx_core::text::counted;
use htx_core::transaction::{Change, Journal};
use htx_core::{Call, Failure, Reply, Result};

use crate::render::{self, Consent, Options, Plan, Scope, lock};
use crate::{
    ConfigureProject, ConfigureProjectInput, ConfigureProjectOutput, GenerateCodexRules, GenerateCodexRulesInput,
    GenerateCodexRulesOutput, Handlers, RenderAdapters, RenderAdaptersInput, RenderAdaptersOutput, Status, StatusInput,
    StatusOutput, Workspace, configure,
};

/// Stages what `prepare` does and the render that it asks for, then writes all of it or nothing.
fn render_with(
    call: &Call<'_>,
    prepare: impl FnOnce(&mut Workspace<'_>) -> Result<Scope>,
) -> Result<(Plan, Vec<Change>)> {
    let journal = Journal::open(call.project())?;
    let mut workspace = Workspace::new(call.project());
    let options = Options { scope: prepare(&mut workspace)?, ..Options::default() };
    let mut plan = render::plan(&mut workspace, &call.engine.catalog, &options, &Consent::of(call.engine))?;
    plan.notes.extend(plan.untrusted.iter().map(|need| format!("Left out until a person runs `htx trust`: {need}")));
    let mut changes = workspace.changes()?;
    journal.commit("render", &changes)?;
    changes.retain(|change| change.path != lock::PATH);
    Ok((plan, changes))
}

fn paths<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<String> {
    changes.into_iter().map(|change| change.path.clone()).collect()
}

fn listing(groups: &[(&str, &[String])]) -> String {
    let lines = groups.iter().flat_map(|(label, items)| items.iter().map(move |item| format!("{label} {item}")));
    lines.collect::<Vec<_>>().join("\n")
}

impl ConfigureProject for Handlers {
    fn run(call: &Call<'_>, input: ConfigureProjectInput) -> Result<Reply<ConfigureProjectOutput>> {
        let (catalog, name) = (&call.engine.catalog, input.profile.trim());
        let (mut agreed, mut active) = (None, name.to_owned());
        let (plan, changes) = render_with(call, |workspace| {
            let selection = Selection::load(name, &mut workspace.sources(), catalog)?;
            if let Some(present) = configure::environment(workspace)?.active_profile {
                active = present;
            } else {
                let wider = selection.beyond_default(catalog);
                if !wider.is_empty() {
                    call.confirm(format!("The profile `{name}` is wider than the default: it {}.", wider.join("; ")))?;
                    agreed = Some(serde_json::to_string(&selection).map_err(Failure::internal)?);
                }
                configure::activate(workspace, catalog, name)?;
            }
            configure::add_server_list(workspace)?;
            Ok(Scope::Tool("higpertext.configure-project"))
        })?;
        if let Some(content) = agreed {
            call.engine.store.trust(call.project()).accept(Subject::Profile, &content)?;
        }
        let (created, updated): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.before.is_none());
        let considered = [ENVIRONMENT, crate::source::server::FILE].map(str::to_owned).into_iter().chain(plan.files);
        let skipped = considered.filter(|path| !changes.iter().any(|change| change.path == *path)).collect();
        let output = ConfigureProjectOutput { created: paths(created), updated: paths(updated), skipped };
        let body = listing(&[("created", &output.created), ("updated", &output.updated), ("skipped", &output.skipped)]);
        let kept = (active != name)
            .then(|| format!("`{active}` stays active. Only a person changes it, with `htx profile load {name}`."));
        let reply = Reply::new(format!("The project has the profile `{active}`."), output);
        Ok(reply.with_body(body).with_warnings(kept).with_warnings(plan.notes))
    }
}

impl GenerateCodexRules for Handlers {
    fn run(call: &Call<'_>, _: GenerateCodexRulesInput) -> Result<Reply<GenerateCodexRulesOutput>> {
        let (plan, changes) = render_with(call, |_| Ok(Scope::Tool("higpertext.generate-codex-rules")))?;
        let path = plan.files.into_iter().min_by_key(|path| path.matches('/').count()).unwrap_or_default();
        let summary = format!(
            "{path} {} {}.",
            if changes.is_empty() { "already has" } else { "now has" },
            counted(plan.rules, "rule")
        );
        let reply = Reply::new(summary, GenerateCodexRulesOutput { path, rules: plan.rules as i64 });
        Ok(reply.with_body("").with_artifacts(paths(&changes)).with_warnings(plan.notes))
    }
}

impl RenderAdapters for Handlers {
    fn run(call: &Call<'_>, input: RenderAdaptersInput) -> Result<Reply<RenderAdaptersOutput>> {
        let (plan, changes) = render_with(call, |workspace| configure::scope_for(workspace, &input.assistants))?;
        let Plan { adapters, files, tools, rules, notes, .. } = plan;
        let assistants: Vec<_> = adapters.into_iter().map(|adapter| adapter.id).collect();
        let state = if changes.is_empty() {
            "up to date".to_owned()
        } else {
            format!("{} changed", counted(changes.len(), "file"))
        };
        let summary = format!("{}: {state}.", assistants.join(", "));
        let output = RenderAdaptersOutput {
            assistants,
            files,
            changed: paths(&changes),
            capabilities: tools as i64,
            rules: rules as i64,
        };
        let body = listing(&[("changed", &output.changed)]);
        Ok(Reply::new(summary, output).with_body(body).with_warnings(notes))
    }
}

impl Status for Handlers {
    fn run(call: &Call<'_>, _: StatusInput) -> Result<Reply<StatusOutput>> {
        let settings = call.settings;
        let output = StatusOutput {
            version: htx_core::VERSION.to_owned(),
            root: call.project().root.display().to_string(),
            profile: settings
                .granted
                .as_ref()
                .unwrap_or(&settings.declared_profile)
                .as_ref()
                .ok()
                .map(|profile| profile.name.clone()),
            tools: settings.profile.tools.iter().cloned().collect(),
            assistants: settings.assistants.clone(),
            programs: settings
                .programs(call.project())
                .iter()
                .filter(|(_, pinned)| pinned.is_ok())
                .map(|(entry, _)| (*entry).to_owned())
                .collect(),
            problems: settings
                .problems()
                .into_iter()
                .chain(&settings.disabled_programs(call.project()))
                .map(|failure| failure.message.clone())
                .chain(settings.troubles())
                .collect(),
            awaiting_trust: settings.awaiting_trust(),
        };
        let summary = match &output.profile {
            Some(name) => format!("Profile `{name}`, with {}.", counted(output.tools.len(), "tool")),
            None => "No readable profile, so only the setup tools are offered.".to_owned(),
        };
        let line = |items: &[String]| Vec::from_iter((!items.is_empty()).then(|| items.join(", ")));
        let body = listing(&[
            ("htx", &[format!("{} in {}", output.version, output.root)]),
            ("tools:", &line(&output.tools)),
            ("assistants:", &line(&output.assistants)),
            ("programs:", &line(&output.programs)),
            ("problem:", &output.problems),
            ("inert until a person runs `htx trust`:", &output.awaiting_trust),
        ]);
        Ok(Reply::new(summary, output).with_body(body).with_warnings(settings.warnings.clone()))
    }
}
