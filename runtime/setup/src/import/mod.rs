//! Planning `htx import`: what the assistants have becomes sources under `.higpertext/`.
//!
//! A native file is taken over only once its content is safely in a source. Anything else stays as it is.

mod capabilities;
mod hooks;
mod instructions;
mod pages;
mod permissions;
mod secrets;
mod servers;
mod skills;

use std::collections::{BTreeMap, BTreeSet};

use htx_core::builtin::{ADAPTERS, IMPORT_ONLY};
use htx_core::sources::Sources;
use htx_core::{Catalog, Failure, Result, text};
use htx_spec::adapter::{Adapter, Format};
use htx_spec::import::{Kind, Location};

use crate::Workspace;
use crate::merge::fingerprint;
use crate::render::lock::{Imported, Lock, Owned};
use crate::render::{HandEdits, reversal};
use crate::source::files_under;

#[derive(Default)]
pub struct Report {
    /// What went where.
    pub imported: Vec<String>,
    pub duplicates: usize,
    pub has_tools: bool,
    /// Clashes, and whatever was left where it is.
    pub notes: Vec<String>,
    /// The assistants whose files were taken over.
    pub assistants: BTreeSet<String>,
}

struct Importer<'a, 'p> {
    workspace: &'a mut Workspace<'p>,
    /// The project without our own output, which must not be imported again.
    theirs: Workspace<'p>,
    on_disk: Sources,
    lock: Lock,
    /// Real paths that have been read, since links give one file several names.
    seen: BTreeSet<String>,
    /// Files and folders that git ignores, which are one person's own.
    personal: Vec<String>,
    rules: instructions::Known,
    report: Report,
}

/// One place to import from.
#[derive(Clone, Copy)]
struct Origin {
    adapter: &'static Adapter,
    location: &'static Location,
    /// We do not render for it here, so its files stay as they are.
    is_foreign: bool,
}

/// Stages the new sources, and the lock that lets the next render take the native files over.
pub fn plan(workspace: &mut Workspace<'_>, catalog: &Catalog) -> Result<Report> {
    let old = Lock::load(workspace)?;
    let mut theirs = Workspace::new(workspace.project);
    // A hand edit to our part is the render's to report.
    reversal::remove_all(&mut theirs, old.clone(), HandEdits::Overwrite)?;
    let (on_disk, rules) = (Sources::new(workspace.project), instructions::Known::load(workspace)?);
    let personal = htx_core::git_program::ignored(workspace.project, ".");
    let mut importer = Importer {
        workspace,
        theirs,
        on_disk,
        lock: old.clone(),
        seen: BTreeSet::new(),
        personal,
        rules,
        report: Report::default(),
    };
    let (adapters, used) =
        (ADAPTERS.iter().chain(IMPORT_ONLY.iter()), &crate::configure::environment(importer.workspace)?.assistants());
    let mut origins: Vec<_> = adapters
        .flat_map(|adapter| {
            adapter.imports.iter().map(move |location| Origin {
                adapter,
                location,
                is_foreign: adapter.import_only || (adapter.opt_in && !used.contains(&adapter.id)),
            })
        })
        .collect();
    origins.sort_by_key(|origin| origin.location.kind);
    let folders = instructions::project_folders(importer.workspace.project);
    for origin in origins {
        match origin.location.kind {
            Kind::Instructions => importer.instructions(origin, &folders)?,
            Kind::Rules | Kind::Agents | Kind::Commands => importer.pages(origin)?,
            Kind::Hooks => importer.hooks(origin)?,
            Kind::Skills => importer.skills(origin)?,
            Kind::Servers => importer.servers(origin)?,
            Kind::Permissions | Kind::Ignore => importer.permissions(origin)?,
        }
    }
    importer.mark_new_servers()?;
    importer.capabilities(catalog)?;
    let Importer { lock, report, .. } = importer;
    lock.stage(&old, workspace)?;
    Ok(report)
}

/// A native file that is the user's.
struct Found {
    real: String,
    /// With `\n` line ends.
    text: String,
    /// Exactly as stored, if that is UTF-8.
    original: Option<String>,
}

impl Importer<'_, '_> {
    fn leave(&mut self, path: &str, why: impl std::fmt::Display) {
        self.report.notes.push(format!("{path} stays as it is: {why}"));
    }

    fn read(&mut self, path: &str) -> Result<Option<Found>> {
        if !self.workspace.project.root.join(path).is_file() {
            return Ok(None);
        }
        let Ok(real) = self.theirs.real(path) else {
            self.leave(path, "it is a link out of the project.");
            return Ok(None);
        };
        let Some(content) = self.theirs.read(&real)? else { return Ok(None) };
        if self.personal.iter().any(|ignored| *ignored == real || (ignored.ends_with('/') && real.starts_with(ignored)))
        {
            if self.seen.insert(real) {
                self.leave(path, "git ignores it, so it may be personal. To import it, `git add -f` it first.");
            }
            return Ok(None);
        }
        let text = text::with_plain_line_ends(&text::decode(&content.bytes));
        // The lock would keep it, also after it was taken out of the source. Servers' secrets become variables instead.
        let is_prose = !["json", "jsonc", "toml"].contains(&htx_core::filter::extension_of(&real));
        if let Some(secret) =
            is_prose.then(|| htx_core::secrets::findings::in_text(text.as_bytes(), path, 1).pop()).flatten()
        {
            if self.seen.insert(real) {
                self.leave(path, format!("line {} holds a secret. Take that out, and import again.", secret.line));
            }
            return Ok(None);
        }
        Ok(Some(Found { real, text, original: String::from_utf8(content.bytes).ok() }))
    }

    /// The files of a location, each with its name there.
    fn files(&mut self, location: &Location) -> Result<Vec<(String, String)>> {
        let folder = &location.path;
        if !self.workspace.project.root.join(folder).is_dir() {
            return Ok(vec![(folder.clone(), htx_core::filter::name_of(folder).to_owned())]);
        }
        let named =
            |within: String| Some((format!("{folder}/{within}"), within.strip_suffix(&location.suffix)?.to_owned()));
        Ok(files_under(&mut self.on_disk, folder)
            .map_err(Failure::from)?
            .into_iter()
            .filter(|within| !location.skips.iter().any(|skipped| within.starts_with(skipped)))
            .filter_map(named)
            .collect())
    }

    fn add_source(&mut self, source: &str, text: String, from: &str) -> Result<()> {
        self.report.imported.push(format!("{from} -> {source}"));
        self.workspace.stage_text(&self.workspace.real(source)?, Some(text))
    }

    /// The record that lets `htx clean` give `found` back.
    fn record(&mut self, origin: Origin, found: &Found, sources: &[String], is_block: bool) -> Result<()> {
        let mut marks = BTreeMap::new();
        for source in sources {
            let content = self.workspace.read(&self.workspace.real(source)?)?.unwrap_or_default();
            marks.insert(source.clone(), fingerprint(text::decode(&content.bytes).as_bytes()));
        }
        let record = self
            .lock
            .imported
            .entry(found.real.clone())
            .or_insert_with(|| Imported { is_block, ..Imported::default() });
        record.sources.extend(marks);
        let earlier = record.original.take().filter(|_| is_block).unwrap_or_default();
        record.original = Some(earlier + found.original.as_deref().unwrap_or(&found.text));
        self.report.assistants.insert(origin.adapter.id.clone());
        Ok(())
    }

    /// Makes a whole file ours, for the render to rewrite or remove.
    fn own_file(&mut self, real: &str) -> Result<()> {
        let fingerprint = self.theirs.read(real)?.map(|content| fingerprint(&content.bytes));
        self.lock.files.insert(real.to_owned(), Owned { fingerprint, ..Owned::new(Format::File) });
        Ok(())
    }
}

/// `table` with a location's keys under our names.
fn renamed(mut table: crate::source::Table, location: &Location) -> crate::source::Table {
    for (theirs, ours) in &location.keys {
        let value = table.shift_remove(theirs);
        table.extend(value.map(|value| (ours.clone(), value)));
    }
    table
}

/// The text without what editors and generators change.
fn gist(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
