//! `htx profile install` and `update`.

use htx_testkit::{Scratch, assert_has, assert_lacks};

const RULE: &str = ".higpertext/rules/style.md";

fn source() -> Scratch {
    let source = crate::repository();
    source.write(
        ".higpertext/profiles/org.toml",
        "extends = ['developer']\ncapabilities = ['team.*']\nrules = ['Be kind.']",
    );
    source
        .write(RULE, "Use tabs.\n")
        .write(".higpertext/rules/old.md", "Old.\n")
        .write(".higpertext/tools/team.toml", crate::own_tools::ECHO);
    source.write(crate::PERMISSIONS, "deny = ['theirs']").link(".higpertext/rules/leak.md", "/etc/passwd").commit_all();
    source
}

#[test]
fn a_profile_is_pinned_and_an_update_shows_its_diff_first() {
    let (source, project) = (source(), crate::initialized());
    let (url, first) = (format!("file://{}", source.root.display()), source.git(&["rev-parse", "HEAD"]));
    assert_has(
        &project.write(crate::PERMISSIONS, "deny = ['mine']").ok(&["profile", "install", "org", "--source", &url]),
        "keeps its own",
    );
    assert_eq!(project.json(".higpertext/profiles.lock")["profiles"]["org"]["commit"], first.trim());
    project.ok(&["profile", "load", "org"]);
    ["Be kind.", "Use tabs.", "mine"].iter().for_each(|part| assert_has(&project.read("AGENTS.md"), part));
    assert!(!project.has(".higpertext/rules/leak.md"));
    assert_has(&project.fails(&["task", "team.echo"]), "htx trust");

    source.write(RULE, "Use spaces.\n").remove(".higpertext/rules/old.md").commit_all();
    let before = project.snapshot();
    assert_has(&project.fails(&["profile", "update"]), "-Use tabs.\n+Use spaces.");
    assert_eq!(project.snapshot(), before);
    project.ok(&["profile", "update", "org", "--yes"]);
    assert_eq!((project.read(RULE).as_str(), project.has(".higpertext/rules/old.md")), ("Use spaces.\n", false));
    project.ok(&["undo"]);
    assert_eq!(project.snapshot(), before);
    assert_has(
        &project.append(RULE, "Mine.\n").fails(&["profile", "update", "--yes"]),
        "your own text in .higpertext/rules/style.md",
    );
    project.ok(&["profile", "update", "--rev", first.trim(), "--yes"]);
    assert_has(&project.read(RULE), "Mine.");
}

#[test]
fn a_bad_source_writes_nothing() {
    let (source, project) = (source(), crate::initialized());
    let (before, url) = (project.snapshot(), source.root.to_str().unwrap());
    let install = |name, url| project.htx(&["profile", "install", name, &format!("--source={url}")]);
    assert_has(&install("orgs", url).exits(1), "Did you mean `org`");
    assert_has(&install("org", "--upload-pack=touch made").exits(1), "Cannot fetch");
    assert_lacks(&install("org", "https://me:sesame@example.com/x.git").exits(2), "sesame");
    source.append(".higpertext/profiles/org.toml", "\nnope = 1").commit_all();
    assert_has(&install("org", url).exits(1), "org.toml:4");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn neither_a_second_profile_nor_the_schemas_change_installed_files() {
    let (source, project) = (source(), crate::initialized());
    let url = source.root.to_str().unwrap();
    source.write(".higpertext/profiles/other.toml", "extends = ['developer']").commit_all().git(&["tag", "v1"]);
    source.write(RULE, "Use spaces.\n").append(".higpertext/tools/team.toml", "# More.\n").commit_all();
    project.ok(&["profile", "install", "org", "--source", url, "--rev", "v1"]);
    assert_has(
        &project.fails(&["profile", "install", "other", "--source", url, "--rev", "main"]),
        "htx profile update org",
    );
    project.ok(&["profile", "install", "other", "--source", url]);
    assert_eq!(project.read(RULE), "Use tabs.\n");
    project.ok(&["schema"]);
    project.ok(&["profile", "update", "--rev", "main", "--yes"]);
}
