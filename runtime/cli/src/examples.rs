//! Running the examples of a project's own tools and workflows, for `htx check`.

use htx_core::text::{counted, one_line, shorten};
use htx_core::{Catalog, Code, Engine, Failure, Origin, Request};
use htx_spec::Mistake;
use serde_json::json;

use crate::terminal::say;

/// Returns the examples that fail, and warnings about those that were not run.
pub fn run(engine: &Engine, catalog: &Catalog, runs_writing: bool) -> (Vec<Failure>, Vec<String>) {
    let (mut failures, mut passed, mut writing, mut untrusted) = (Vec::new(), 0, 0, 0);
    let mut personal = 0;
    for tool in catalog.tools() {
        let (Origin::Program(file) | Origin::Workflow(file)) = &tool.origin else { continue };
        for example in &tool.spec.examples {
            if engine.project.personal.is_some() {
                personal += 1;
                continue;
            } else if !runs_writing
                && (!tool.only_reads() || example.arguments.keys().any(|name| tool.spec.writes_by(name)))
            {
                writing += 1;
                continue;
            }
            let request = Request {
                tool: tool.spec.id.clone(),
                arguments: example.arguments.clone(),
                door: "cli",
                needs_no_grant: true,
                ..Request::default()
            };
            let envelope = engine.call(&request).into_envelope();
            let (text, missing) = (envelope.text(), example.shows.iter().find(|part| !envelope.text().contains(*part)));
            let problem = match missing {
                _ if [Code::NeedsTrust, Code::NeedsConfirmation, Code::Storage]
                    .iter()
                    .any(|code| !envelope.ok && envelope.data["code"] == json!(code)) =>
                {
                    untrusted += 1;
                    continue;
                }
                _ if envelope.ok == example.finds_faults => {
                    if envelope.ok { "should fail" } else { "fails" }.to_owned()
                }
                Some(part) => format!("does not show `{part}`"),
                None => {
                    passed += 1;
                    continue;
                }
            };
            let message = format!("the example `{}` {problem}: {}", example.title, one_line(&shorten(&text, 600)));
            failures.push(Mistake::new(file, tool.spec.line, message).into());
        }
    }
    if passed > 0 {
        say(format_args!("{} passed.", counted(passed, "example")));
    }
    let skipped = [
        (writing, "they change files. `htx check --writing` runs them"),
        (personal, "they need a project. Try them there with `htx task`"),
        (untrusted, "they need `htx trust` or a person's agreement"),
    ];
    let warning = |(count, why): (usize, &str)| {
        (count > 0).then(|| format!("{} not run, since {why}.", counted(count, "example")))
    };
    (failures, skipped.into_iter().filter_map(warning).collect())
}
