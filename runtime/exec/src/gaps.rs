//! What this machine's sandbox lacks. No program runs until a person has agreed to that.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use htx_core::policy::Policy;
use htx_core::{Call, Code, Failure, Project, Result, Settings, locked};
use htx_sandbox::{Layer, Options, Plan, Report, Session};
use htx_spec::execution::Execution;

use crate::run::broken;

const PATIENCE: Duration = Duration::from_secs(20);

/// Each layer that this process has found missing, with the system's reason.
static MISSING: Mutex<BTreeMap<Layer, String>> = Mutex::new(BTreeMap::new());

fn known(network: bool) -> Options {
    Options { network, without: locked(&MISSING).keys().copied().collect() }
}

/// Notes one missing layer, and finds the others.
pub(crate) fn learn(layer: Layer, cause: String) -> Result<()> {
    locked(&MISSING).insert(layer, cause);
    probe()
}

/// Tries the sandbox, with less each time, until it starts.
fn probe() -> Result<()> {
    let (options, rules) = (known(false), Policy::by_default(&Project::at(&std::env::temp_dir())?).portable()?);
    let mut session = Session::start(&options).map_err(broken)?;
    session.prepare(&Plan::default(), &rules).map_err(broken)?;
    session.cover(&[]);
    match session.next_report(PATIENCE).map_err(broken)? {
        Report::Lacks(layer, cause) if options.has(layer) => learn(layer, cause),
        Report::Lacks(_, cause) | Report::Failed(cause) => Err(broken(cause)),
        Report::Ended(_) | Report::Running(_) => Ok(()),
    }
}

/// The words that a person agrees to.
fn agreement(options: &Options) -> Option<String> {
    let [namespaces, landlock, seccomp] =
        [Layer::Namespaces, Layer::Landlock, Layer::Seccomp].map(|layer| options.has(layer));
    let lost = [
        (!namespaces && !landlock, "read and change all that you can"),
        (!namespaces && landlock, "read denied files, and change protected ones, inside the roots and toolchains"),
        (!(landlock && seccomp), "create protected files, such as an assistant's settings"),
        (!namespaces && !seccomp, "use the network"),
    ];
    let lost: Vec<_> = lost.into_iter().filter_map(|(is_lost, what)| is_lost.then_some(what)).collect();
    (!lost.is_empty()).then(|| format!("this machine cannot confine programs fully, so they can {}", lost.join("; ")))
}

/// The system's reasons for what is missing.
pub fn causes() -> String {
    locked(&MISSING).iter().map(|(layer, cause)| format!("{layer:?}: {cause}")).collect::<Vec<_>>().join("; ")
}

/// What a person must have agreed to before any of these settings' programs starts here.
pub fn needs_trust(settings: &Settings) -> Result<Option<String>> {
    let (execution, mut tools) = (&settings.declared_execution, settings.catalog.tools().iter());
    let has_programs = !execution.allow.is_empty() || !settings.catalog.needs_trust.is_empty();
    if (!has_programs && tools.all(|tool| tool.spec.run.is_empty())) || !execution.is_sandboxed() {
        return Ok(None);
    }
    found()
}

/// What the sandbox lacks here, in the words that a person agrees to.
pub fn found() -> Result<Option<String>> {
    probe().map(|()| agreement(&known(false)))
}

pub(crate) fn options(call: &Call<'_>, execution: &Execution) -> Result<Options> {
    if !execution.is_sandboxed() {
        return Ok(Options { network: true, without: [Layer::Sandbox].into() });
    }
    let options = known(execution.network);
    match agreement(&options) {
        Some(gap) if !call.engine.store.trust(call.project()).is_pinned(&gap)? => {
            let message =
                format!("Nothing was run: {gap} ({}). Ask the user to run `htx trust`, if they accept that.", causes());
            Err(Failure { code: Code::NeedsTrust, message, rule: Some("sandbox".to_owned()) })
        }
        _ => Ok(options),
    }
}
