//! `render.lock`: which files, blocks and keys are ours.

use std::collections::{BTreeMap, BTreeSet};

use htx_core::{Code, Failure, Result};
use htx_spec::adapter::Format;
use htx_spec::{Document, is_default};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::merge::tree::Ownership;

pub const PATH: &str = ".higpertext/render.lock";
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    version: u64,
    /// The release that last changed the output.
    htx: String,
    pub files: BTreeMap<String, Owned>,
    /// Fingerprints of what the last render left out for want of trust, so that a check needs no trust of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub untrusted: BTreeSet<String>,
    /// By the native file or skill folder that `htx import` took over.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: BTreeMap<String, Imported>,
}

/// What `htx clean` needs to give a native file its content back, also in a fresh clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Imported {
    /// Where the content went, with the fingerprint that it had there.
    pub sources: BTreeMap<String, String>,
    /// The user's text. A skill's files come back from their source instead.
    #[serde(skip_serializing_if = "is_default")]
    pub original: Option<String>,
    /// It was an instruction file, which may hold other text too.
    #[serde(skip_serializing_if = "is_default")]
    pub is_block: bool,
    /// The skill is still rendered into this folder.
    #[serde(skip_serializing_if = "is_default")]
    pub mirrors: bool,
    /// Its servers by JSON pointer, each with the fingerprint that its source had.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owned {
    pub format: Format,
    #[serde(rename = "for")]
    pub assistants: BTreeSet<String>,
    /// The file goes once nothing is left in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: bool,
    /// Of the block, or of the whole file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    /// Line ends that we put before the block.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gap: u8,
    #[serde(flatten)]
    pub entries: Ownership,
}

impl Owned {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            assistants: BTreeSet::new(),
            created: false,
            fingerprint: None,
            gap: 0,
            entries: Ownership::default(),
        }
    }

    pub fn covers_anything(&self) -> bool {
        self.fingerprint.is_some() || !is_default(&self.entries)
    }
}

impl Lock {
    pub fn load(workspace: &Workspace<'_>) -> Result<Self> {
        Self::parse(&workspace.text(&workspace.real(PATH)?)?.unwrap_or_default())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let damaged = |mistakes| {
            let next_step =
                "After a merge, take either side of the file and run `htx render`; otherwise restore it from git.";
            Failure::new(Code::InvalidConfig, format!("{mistakes}\n{next_step}"))
        };
        let document = Document::json(PATH, text.trim_start_matches('\u{feff}')).map_err(damaged)?;
        if document.value()["version"].as_u64() > Some(FORMAT_VERSION) {
            return Err(Failure::new(Code::InvalidConfig, format!("{PATH} was written by a newer htx. Upgrade htx.")));
        }
        document.decode(|_, _| ()).map_err(damaged)
    }

    /// Stages this lock if it differs from `old`. Another release alone is no difference.
    pub fn stage(mut self, old: &Self, workspace: &mut Workspace<'_>) -> Result<()> {
        (self.version, self.htx) = (old.version, old.htx.clone());
        if self == *old {
            return Ok(());
        }
        (self.version, self.htx) = (FORMAT_VERSION, htx_core::VERSION.to_owned());
        let text = serde_json::to_string_pretty(&self).map_err(Failure::internal)? + "\n";
        workspace
            .stage_text(&workspace.real(PATH)?, (!self.files.is_empty() || !self.imported.is_empty()).then_some(text))
    }
}
