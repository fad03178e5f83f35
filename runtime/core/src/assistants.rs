//! The built-in adapters, with those that a project adds and the templates that it overrides.

use std::collections::BTreeMap;

use htx_spec::adapter::Adapter;
use htx_spec::{Mistake, Mistakes, choices_hint};

use crate::builtin::ADAPTERS;
use crate::digest;
use crate::sources::Sources;

pub const FOLDER: &str = ".higpertext/adapters";
pub const MANIFEST: &str = "adapter.toml";

/// One folder under [`FOLDER`].
pub struct Custom {
    /// `None` where it only overrides templates.
    pub adapter: Option<Adapter>,
    /// Their text by name, such as `zed/rule.md`.
    pub templates: BTreeMap<String, String>,
    /// A template can write any file of the project, so a person trusts the whole folder.
    pub needs_trust: String,
}

#[derive(Default)]
pub struct Assistants {
    pub custom: Vec<Custom>,
}

fn folders(sources: &mut Sources) -> Vec<String> {
    sources
        .list(FOLDER)
        .iter()
        .filter_map(|name| name.strip_suffix('/'))
        .filter(|name| !name.starts_with('.'))
        .map(str::to_owned)
        .collect()
}

/// Every assistant's id. It parses nothing.
pub fn ids(sources: &mut Sources) -> Vec<String> {
    let mut own = folders(sources);
    own.retain(|name| sources.list(&format!("{FOLDER}/{name}")).iter().any(|file| file == MANIFEST));
    ADAPTERS.iter().map(|adapter| adapter.id.clone()).chain(own).collect()
}

/// What is wrong with `id`, if it is none of `ids`.
pub fn unknown(id: &str, ids: &[String]) -> Option<String> {
    (!ids.iter().any(|known| known == id)).then(|| format!("no assistant is named `{id}`. {}", choices_hint(id, ids)))
}

impl Assistants {
    pub fn load(sources: &mut Sources) -> Result<Self, Mistakes> {
        let (mut mistakes, mut read) = (Mistakes::default(), Vec::new());
        let built_in = || htx_templates::TEMPLATES.iter().map(|(name, _)| (*name).to_owned());
        for name in folders(sources) {
            let mut templates = BTreeMap::new();
            for file in sources.list(&format!("{FOLDER}/{name}")) {
                let Some(stem) = file.strip_suffix(".hbs").filter(|stem| !stem.starts_with('.')) else { continue };
                let text = mistakes.keep(sources.text(&format!("{FOLDER}/{name}/{file}"))).flatten();
                templates.extend(text.map(|text| (format!("{name}/{stem}"), text)));
            }
            read.push((mistakes.keep(sources.text(&format!("{FOLDER}/{name}/{MANIFEST}"))).flatten(), templates, name));
        }
        let known: Vec<_> =
            built_in().chain(read.iter().flat_map(|(_, templates, _)| templates.keys().cloned())).collect();
        let mut custom = Vec::new();
        for (manifest, templates, name) in read {
            let file = format!("{FOLDER}/{name}/{MANIFEST}");
            let adapter = manifest.as_ref().and_then(|text| mistakes.keep(Adapter::parse(&file, text, &known)));
            if adapter.as_ref().is_some_and(|adapter| adapter.id != name) {
                mistakes.push(Mistake::new(&file, 1, format!("its `id` must be `{name}`, like its folder.")));
            } else if manifest.is_some() && ADAPTERS.iter().any(|adapter| adapter.id == name) {
                mistakes.push(Mistake::new(
                    &file,
                    1,
                    format!("`{name}` is built in. Keep only templates here, or choose another name."),
                ));
            }
            for stray in templates.keys().filter(|own| manifest.is_none() && !built_in().any(|known| known == **own)) {
                let hint = choices_hint(stray, built_in());
                mistakes.push(Mistake::new(
                    format!("{FOLDER}/{stray}.hbs"),
                    1,
                    format!("it overrides no built-in template, and has no {MANIFEST}. {hint}"),
                ));
            }
            let what = match &adapter {
                Some(adapter) => format!(
                    "writes {}",
                    adapter
                        .outputs
                        .iter()
                        .map(|output| output.path.as_str())
                        .filter(|path| !path.is_empty())
                        .collect::<Vec<_>>()
                        .join(", ")
                ),
                None => format!("overrides {}", templates.keys().cloned().collect::<Vec<_>>().join(", ")),
            };
            let needs_trust =
                format!("{FOLDER}/{name} {what} (as {:.12})", digest(format!("{manifest:?} {templates:?}")));
            custom.extend((adapter.is_some() || !templates.is_empty()).then_some(Custom {
                adapter,
                templates,
                needs_trust,
            }));
        }
        mistakes.or(Self { custom })
    }

    pub fn all(&self) -> impl Iterator<Item = &Adapter> {
        ADAPTERS.iter().chain(self.custom.iter().flat_map(|custom| &custom.adapter))
    }

    pub fn get(&self, id: &str) -> Option<&Adapter> {
        self.all().find(|adapter| adapter.id == id)
    }
}
