//! What the adapters want each file to hold.

use std::collections::{BTreeMap, BTreeSet};

use handlebars::Context;
use htx_core::transaction::Content;
use htx_core::{Code, Failure, Project, Result};
use htx_spec::adapter::{Adapter, Format, Output};

use super::model::Model;
use super::reconcile::Wanted;
use super::templates::{Facts, Templates};
use crate::merge::Text;
use crate::merge::tree::{self, Entries};

pub struct Target {
    pub format: Format,
    pub assistants: BTreeSet<String>,
    /// The setup tools that write this file by itself.
    pub tools: BTreeSet<String>,
    pub wanted: Wanted,
}

/// By the file's real path.
pub type Targets = BTreeMap<String, Target>;

pub fn collect(facts: &Facts<'_>, model: &Model, adapters: &[&Adapter]) -> Result<Targets> {
    let (mut templates, mut targets) = (Templates::new(facts)?, Targets::new());
    for adapter in adapters {
        for output in &adapter.outputs {
            let context = Context::from(model.context(adapter));
            let path = templates.render_inline(&output.path, &context)?;
            if !path.is_empty() {
                let text = templates.render(&output.template, &context)?;
                add(facts, &mut targets, adapter, output, &path, wanted(output, text)?)?;
            }
        }
    }
    Ok(targets)
}

fn wanted(output: &Output, text: String) -> Result<Option<Wanted>> {
    Ok(match output.format {
        _ if text.trim().is_empty() => None,
        Format::Block | Format::Lines => Some(Wanted::Block(text.trim_end().to_owned())),
        Format::File => Some(Wanted::File(Content { bytes: text.into_bytes(), executable: false })),
        Format::Json | Format::Toml => {
            let editor = tree::editor(output.format);
            let value = editor.value(&Text::new(&output.template, &text)).map_err(Failure::internal)?;
            let mut entries = Entries { catch_all: output.catch_all.clone(), ..Entries::default() };
            entries.add(Vec::new(), value, &output.whole, editor);
            (!entries.keys.is_empty() || !entries.items.is_empty()).then_some(Wanted::Entries(entries))
        }
    })
}

fn add(
    facts: &Facts<'_>,
    targets: &mut Targets,
    adapter: &Adapter,
    output: &Output,
    path: &str,
    wanted: Option<Wanted>,
) -> Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let real = facts.workspace.real(path)?;
    if real.starts_with(&format!("{}/", Project::FOLDER)) {
        let message = format!(
            "`{path}` is a link into {}, the folder that it is rendered from. Remove the link.",
            Project::FOLDER
        );
        return Err(Failure::new(Code::Conflict, message));
    }
    let target = match targets.remove(&real) {
        None => Target { format: output.format, assistants: BTreeSet::new(), tools: BTreeSet::new(), wanted },
        Some(target) => {
            let both = combine(target.wanted, wanted).filter(|_| target.format == output.format).ok_or_else(|| {
                let message = format!("`{path}` is a link to `{real}`, which needs other content. Replace the link with a real file or folder.");
                Failure::new(Code::Conflict, message)
            })?;
            Target { wanted: both, ..target }
        }
    };
    let target = targets.entry(real).or_insert(target);
    target.assistants.insert(adapter.id.clone());
    target.tools.extend(output.tool.clone());
    Ok(())
}

/// What one file holds when two outputs share it. Nothing is said twice.
fn combine(first: Wanted, second: Wanted) -> Option<Wanted> {
    match (first, second) {
        (Wanted::Block(first), Wanted::Block(second)) if first.contains(&second) => Some(Wanted::Block(first)),
        (Wanted::Block(first), Wanted::Block(second)) if second.contains(&first) => Some(Wanted::Block(second)),
        (Wanted::Block(first), Wanted::Block(second)) => Some(Wanted::Block(format!("{first}\n\n{second}"))),
        (Wanted::File(first), Wanted::File(second)) if first == second => Some(Wanted::File(first)),
        (Wanted::Entries(mut first), Wanted::Entries(second)) => {
            let taken: BTreeSet<_> = first.keys.iter().map(|(path, _)| path.clone()).collect();
            first.keys.extend(second.keys.into_iter().filter(|(path, _)| !taken.contains(path)));
            first.items.extend(second.items);
            first.catch_all = first.catch_all.or(second.catch_all);
            Some(Wanted::Entries(first))
        }
        _ => None,
    }
}
