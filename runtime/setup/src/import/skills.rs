//! Skill folders.

use htx_core::{Failure, Result, text};

use super::{Importer, Origin, gist};
use crate::merge::fingerprint;
use crate::render::lock::Imported;
use crate::source::front_matter::FrontMatter;
use crate::source::skill::{self, Files, Skill};

/// What two copies of one skill have in common. A generator rewrites the front matter of its own source.
fn essence(files: &Files, ignores_header: bool) -> Vec<(&String, String)> {
    let mark = |name: &String, bytes: &[u8]| {
        let text = text::decode(bytes).replace("\r\n", "\n");
        match FrontMatter::parse(name, &text).ok().filter(|_| name == skill::MAIN) {
            Some(front) if ignores_header => gist(front.body),
            Some(front) => crate::merge::value_fingerprint(&front.table.clone().into()) + &gist(front.body),
            None => fingerprint(bytes),
        }
    };
    files.iter().map(|(name, content)| (name, mark(name, &content.bytes))).collect()
}

impl Importer<'_, '_> {
    pub(super) fn skills(&mut self, origin: Origin) -> Result<()> {
        let parent = &origin.location.path;
        for name in self.on_disk.list(parent).iter().filter_map(|entry| entry.strip_suffix('/')) {
            let folder = format!("{parent}/{name}");
            let Some(main) = self.read(&format!("{folder}/{}", skill::MAIN))? else { continue };
            if self.seen.insert(main.real)
                && let Err(why) = self.skill(origin, &folder, name)
            {
                self.leave(&folder, why);
            }
        }
        Ok(())
    }

    fn skill(&mut self, origin: Origin, folder: &str, name: &str) -> Result<()> {
        let (real, source) = (self.theirs.real(folder)?, format!("{}/{name}", skill::FOLDER));
        if real == source {
            return Ok(());
        }
        let files = skill::read_files(&mut self.on_disk, &real, &mut self.report.notes)?;
        Skill::new(folder, name, files.clone(), &crate::source::Names::built_in())?;
        let present = skill::read_files(&mut self.workspace.sources(), &source, &mut Vec::new())?;
        let is_foreign = origin.is_foreign;
        if present.is_empty() {
            self.report.imported.push(format!("{folder} -> {source}"));
            for (within, content) in &files {
                self.workspace.stage(&self.workspace.real(&format!("{source}/{within}"))?, Some(content.clone()));
            }
        } else if essence(&present, is_foreign) == essence(&files, is_foreign) {
            self.report.duplicates += 1;
        } else {
            return Err(Failure::invalid(format!(
                "clash: it differs from {source}. Merge the two by hand, and delete this one."
            )));
        }
        let paths: Vec<_> = files.keys().map(|within| format!("{real}/{within}")).collect();
        // A link inside the skill leads to a file that is not the skill's to rewrite or remove.
        let has_links = paths.iter().any(|path| self.theirs.real(path).ok().as_ref() != Some(path));
        if !is_foreign && !has_links {
            paths.iter().try_for_each(|path| self.own_file(path))?;
            let mirrors = !origin.location.moves || real != folder;
            self.lock
                .imported
                .insert(real, Imported { sources: [(source, String::new())].into(), mirrors, ..Imported::default() });
            self.report.assistants.insert(origin.adapter.id.clone());
        }
        Ok(())
    }
}
