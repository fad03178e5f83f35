//! Where a project's manifests state its own version.

use std::ops::Range;

use htx_core::filter::extension_of;
use htx_core::{Call, Failure, Result};
use htx_spec::Document;
use regex::Regex;

use crate::repository::Repository;

const LARGEST_MANIFEST: u64 = 64 << 20;
const MANIFESTS: [&str; 6] = ["Cargo.toml", "package.json", "pyproject.toml", "setup.py", "setup.cfg", "pom.xml"];
/// Each with the manifest that it follows.
const LOCKS: [(&str, &str); 2] = [("Cargo.lock", "Cargo.toml"), ("package-lock.json", "package.json")];

pub struct Stated {
    pub name: String,
    pub text: String,
    /// In order, and never empty.
    pub spans: Vec<Range<usize>>,
}

pub fn stated_versions(call: &Call<'_>, tracked: &[String], repository: &Repository<'_>) -> Result<Vec<Stated>> {
    let entries = std::fs::read_dir(&call.project().root).map_err(Failure::io("list", "the project"))?;
    let mut names: Vec<_> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| MANIFESTS.contains(&name.as_str()) || ["csproj", "fsproj"].contains(&extension_of(name)));
    names.sort();
    let mut stated = Vec::new();
    for name in &names {
        stated.extend(read(call, name, |text| in_manifest(name, text))?);
    }
    for (lock, manifest) in
        LOCKS.into_iter().filter(|(lock, _)| tracked.iter().any(|path| repository.shown(path) == *lock))
    {
        if let Some(owner) = stated.iter().find(|file| file.name == manifest) {
            let found = read(call, lock, |text| in_lock(lock, text, owner))?;
            stated.extend(found);
        }
    }
    Ok(stated)
}

fn read(call: &Call<'_>, name: &str, locate: impl FnOnce(&str) -> Result<Vec<Range<usize>>>) -> Result<Option<Stated>> {
    let text = String::from_utf8(call.readable(name)?.read(LARGEST_MANIFEST)?);
    let text = text.map_err(|_| {
        Failure::invalid(format!("`{name}` is not UTF-8, so its version cannot be edited. Save it as UTF-8."))
    })?;
    let body = text.trim_start_matches('\u{feff}');
    let shift = text.len() - body.len();
    let mut spans: Vec<_> = locate(body)?.into_iter().map(|span| span.start + shift..span.end + shift).collect();
    spans.sort_by_key(|span| span.start);
    Ok((!spans.is_empty()).then(|| Stated { name: name.to_owned(), text, spans }))
}

/// The strings at `paths`, of those that are there.
fn at_keys<'a>(document: &Document<'_>, text: &str, paths: impl IntoIterator<Item = &'a str>) -> Vec<Range<usize>> {
    let whole = document.value();
    let locate = |path: &str| {
        let (version, key) = (whole.pointer(&format!("/{path}"))?.as_str()?, document.offset(path));
        let start = key + text[key..].find(version)?;
        Some(start..start + version.len())
    };
    paths.into_iter().filter_map(locate).collect()
}

fn in_manifest(name: &str, text: &str) -> Result<Vec<Range<usize>>> {
    let by_pattern = |pattern: &str| -> Result<_> {
        let found = Regex::new(pattern).map_err(Failure::internal)?.captures(text);
        Ok(Vec::from_iter(found.and_then(|found| found.get(1)).map(|version| version.range())))
    };
    match extension_of(name) {
        "toml" => {
            let document = Document::toml(name, text)?;
            let (own, workspace) = (
                ["package/version", "workspace/package/version", "project/version", "tool/poetry/version"],
                &document.value()["workspace"],
            );
            // Cargo refuses a workspace that requires its own members at an older version.
            let is_member = |needed: &serde_json::Value| {
                needed["path"].is_string() && needed["version"] == workspace["package"]["version"]
            };
            let members =
                workspace["dependencies"].as_object().into_iter().flatten().filter(|(_, needed)| is_member(needed));
            let members: Vec<_> =
                members.map(|(member, _)| format!("workspace/dependencies/{member}/version")).collect();
            Ok(at_keys(&document, text, own.into_iter().chain(members.iter().map(String::as_str))))
        }
        "json" => Ok(at_keys(&Document::json(name, text)?, text, ["version"])),
        "py" => by_pattern(r#"(?m)^[^#\n]*?\bversion\s*=\s*["'](\d[^"']*)["']"#),
        "cfg" => by_pattern(r"(?m)^version\s*[=:]\s*(\d\S*)"),
        _ => {
            let xml = roxmltree::Document::parse(text)
                .map_err(|error| Failure::invalid(format!("`{name}` is not XML: {error}. Correct it.")))?;
            // Not the version of a parent or of a dependency.
            let is_own = |node: &roxmltree::Node<'_, '_>| {
                let parent = node.parent_element().map(|parent| parent.tag_name().name());
                matches!(
                    (parent, node.tag_name().name()),
                    (Some("project"), "version") | (Some("PropertyGroup"), "Version" | "VersionPrefix")
                )
            };
            let versions =
                xml.descendants().filter(is_own).filter_map(|node| node.first_child()).map(|version| version.range());
            Ok(versions.filter(|span| text[span.clone()].starts_with(|letter: char| letter.is_ascii_digit())).collect())
        }
    }
}

fn in_lock(name: &str, text: &str, manifest: &Stated) -> Result<Vec<Range<usize>>> {
    let old = &manifest.text[manifest.spans[0].clone()];
    let spans = if extension_of(name) == "json" {
        at_keys(&Document::json(name, text)?, text, ["version", "packages//version"])
    } else {
        let (lock, owner) = (
            Document::toml(name, text)?,
            Document::toml(&manifest.name, manifest.text.trim_start_matches('\u{feff}'))?.value(),
        );
        let is_own = |package: &serde_json::Value| {
            package.get("source").is_none()
                && (package["name"] == owner["package"]["name"] || owner["workspace"]["package"]["version"].is_string())
        };
        let packages = lock.value()["package"].as_array().cloned().unwrap_or_default();
        let paths: Vec<_> = packages
            .iter()
            .enumerate()
            .filter(|(_, package)| is_own(package))
            .map(|(index, _)| format!("package/{index}/version"))
            .collect();
        at_keys(&lock, text, paths.iter().map(String::as_str))
    };
    Ok(spans.into_iter().filter(|span| text[span.clone()] == *old).collect())
}
