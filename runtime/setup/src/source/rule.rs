//! `.higpertext/rules/NAME.md`.

use htx_spec::Mistakes;
use htx_spec::permissions::check_patterns;
use serde::Deserialize;

use super::front_matter::FrontMatter;
use super::{Audience, Page, list, slug};

pub const FOLDER: &str = ".higpertext/rules";

pub struct Rule {
    pub name: String,
    pub body: String,
    pub paths: Vec<String>,
    /// Empty for the root, and otherwise ends in `/`.
    pub folder: String,
    pub audience: Audience,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Header {
    /// For people only.
    #[serde(rename = "description")]
    _description: String,
    #[serde(deserialize_with = "list")]
    paths: Vec<String>,
    folder: String,
    #[serde(deserialize_with = "list")]
    profiles: Vec<String>,
    #[serde(deserialize_with = "list")]
    assistants: Vec<String>,
}

impl Rule {
    pub fn parse(page: &Page<'_>) -> Result<Self, Mistakes> {
        let front = FrontMatter::parse(page.file, page.text)?;
        let mut audience = Audience::default();
        let header = front.document(page.file).decode(|header: &mut Header, document| {
            audience = Audience::checked(&header.profiles, &header.assistants, page.names, document);
            check_patterns(&header.paths, "paths", document);
            let folder = header.folder.replace('\\', "/");
            let parts: Vec<_> = folder.split('/').filter(|part| !["", "."].contains(part)).collect();
            if folder.starts_with(['/', '~']) || folder.contains(['*', ':']) || parts.contains(&"..") {
                document.flag("folder", "`folder` is one folder inside the project, such as packages/api.");
            }
            header.folder = parts.iter().map(|part| format!("{part}/")).collect();
        })?;
        let Header { paths, folder, .. } = header;
        let from_root = |glob: &String| {
            format!("{folder}{}", glob.trim_start_matches("./")) + if glob.ends_with('/') { "**" } else { "" }
        };
        let paths = paths.iter().map(from_root).collect();
        Ok(Self { name: slug(page.name), body: front.trimmed_body().to_owned(), paths, folder, audience })
    }

    /// The globs that limit it, where it cannot go into its folder's own instruction file.
    pub fn scope(&self) -> Vec<String> {
        if self.paths.is_empty() && !self.folder.is_empty() {
            vec![format!("{}**", self.folder)]
        } else {
            self.paths.clone()
        }
    }
}
