//! Landlock.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, make_bitflags,
};

use super::mounts::{SCRATCH, devices, handle};
use crate::helper::lacks;
use crate::{Grant, Layer, Options, Report, View};

/// The newest that was tested. It has every right that is used here.
const KNOWN: ABI = ABI::V9;

#[derive(Clone)]
pub struct Rights {
    /// The oldest Landlock that will do, or `None` to go without.
    needed: Option<ABI>,
    grants: Vec<(PathBuf, Grant)>,
}

impl Rights {
    pub fn new(options: &Options, view: &View, temp: &Path) -> Self {
        let has_mounts = options.has(Layer::Namespaces);
        let trees = view.trees.iter().filter(|tree| tree.grant > if has_mounts { Grant::Read } else { Grant::Nothing });
        let mut grants: Vec<_> = trees.map(|tree| (tree.path.clone(), tree.grant)).collect();
        grants.push((temp.to_owned(), Grant::Cache));
        if has_mounts {
            grants.push(("/".into(), Grant::Read));
            grants.extend(["/dev"].iter().chain(&SCRATCH).map(|folder| (folder.into(), Grant::Root)));
        } else {
            grants.push(("/proc".into(), Grant::Read));
            grants.extend(devices().into_iter().map(|device| (device, Grant::Root)));
        }
        // The second version lets files move between folders. The third stops truncation, as a read-only mount does.
        Self { needed: options.has(Layer::Landlock).then_some(if has_mounts { ABI::V2 } else { ABI::V3 }), grants }
    }

    /// Binds this thread and all that it starts.
    pub fn apply(&self, may_make_names: bool) -> Result<(), Report> {
        self.needed.map_or(Ok(()), |needed| self.restrict(needed, may_make_names).map_err(lacks(Layer::Landlock)))
    }

    fn restrict(&self, needed: ABI, may_make_names: bool) -> Result<(), RulesetError> {
        let all = AccessFs::from_all(KNOWN);
        let writing = all & !make_bitflags!(AccessFs::{MakeChar | MakeBlock});
        let naming = make_bitflags!(AccessFs::{MakeReg | MakeDir | MakeSym | MakeFifo | Refer});
        let mut rules = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(needed))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(all)?
            .scope(Scope::from_all(KNOWN))?
            .create()?;
        for (path, grant) in &self.grants {
            let access = match grant {
                Grant::Nothing | Grant::Read => AccessFs::from_read(KNOWN),
                Grant::Root if !may_make_names => writing & !naming,
                Grant::Root | Grant::Cache => writing,
            };
            if let Ok(handle) = handle(path) {
                rules = rules.add_rule(PathBeneath::new(handle, access))?;
            }
        }
        rules.restrict_self().map(drop)
    }
}
