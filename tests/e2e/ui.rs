//! The Control Center's door and transactions. `tests/clients/browser.rs` has its pages.

use std::collections::BTreeSet;

use htx_testkit::ui::field;
use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use crate::{PERMISSIONS, initialized, project, use_profile};

#[test]
fn every_message_is_in_both_languages_with_the_same_values() {
    let messages = |catalog: &str| -> BTreeSet<(String, BTreeSet<String>)> {
        let values =
            |text: &str| text.split("{ $").skip(1).map(|rest| rest.split(' ').next().unwrap().to_owned()).collect();
        catalog
            .lines()
            .filter_map(|line| line.split_once(" = "))
            .map(|(key, text)| (key.to_owned(), values(text)))
            .collect()
    };
    let english = messages(include_str!("../../runtime/ui/locales/en-US.ftl"));
    assert_eq!(&english ^ &messages(include_str!("../../runtime/ui/locales/zh-CN.ftl")), BTreeSet::new());
    let templates = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/ui/templates")).unwrap();
    let text: String = templates.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let uses = Vec::from_iter(text.split("{{t \"").skip(1).map(|rest| rest.split_once('"').unwrap()));
    assert!(uses.len() > 100);
    for (name, rest) in uses {
        let is_family = rest.starts_with(' ') && !rest.split("}}").next().unwrap().contains('=');
        assert!(
            english.iter().any(|(key, _)| if is_family { key.starts_with(&format!("{name}-")) } else { key == name }),
            "{name}"
        );
    }
}

#[test]
fn only_the_person_with_the_link_gets_in_and_only_through_its_own_pages() {
    let project = project();
    use_profile(&project, "extends = ['developer']\nconfirm = ['common.smart-read']");
    project.write("a.txt", "alpha").ok(&["trust", "--yes"]);
    let (mut agent, read) = (project.mcp(), json!({"path": "a.txt"}));
    let id = agent.call("common-smart-read", read.clone())["structuredContent"]["data"]["approval_id"].take();
    let (ui, id) = (project.ui(), id.as_str().unwrap());
    let (server, page) = (&ui.server, ui.get("service"));
    assert_has(page.header("content-security-policy"), "default-src 'none'");
    assert_eq!(server.get(&ui.login).status, 401, "a link works once");
    assert_eq!(server.get(&format!("{}service", ui.folder)).status, 401);
    let (cookie, origin) = (("cookie", ui.cookie.as_str()), ("origin", server.origin.as_str()));
    let rebound = format!("evil.example:{}", server.port());
    assert_eq!(server.send("GET", &format!("{}service", ui.folder), &[cookie, ("host", &rebound)], "").status, 403);
    let token = field(&page.body, "token");
    for (headers, token, status) in [
        (&[origin][..], token, 401),
        (&[cookie], token, 403),
        (&[cookie, ("origin", "http://127.0.0.1:1")], token, 403),
        (&[cookie, origin], "guess", 403),
    ] {
        assert_eq!(
            server.send("POST", &format!("{}approve", ui.folder), headers, &format!("id={id}&token={token}")).status,
            status
        );
    }
    assert_eq!(ui.get(&format!("approve?id={id}&token={token}")).status, 422);
    agent.error("common-smart-read", read.clone(), "needs_confirmation");
    assert_eq!(ui.post("approve", &[("id", id)]).status, 303);
    assert_has(&agent.text("common-smart-read", read), "alpha");
    assert_has(&project.ok(&["audit"]), "ui approve");
    assert_has(&project.ok(&["explain", "--command", "htx ui --no-open"]), "run: deny");
}

#[test]
fn an_edit_keeps_comments_and_never_overwrites_a_change_on_disk() {
    let project = initialized();
    let written = "\u{feff}# Ours\r\ndeny = [\r\n  'a/**', # why\r\n  'b/**',\r\n  'c/**', 'd/**'\r\n]\r\n";
    let ui = project.write(PERMISSIONS, written).ui();
    let submit = |edit: &[(&str, &str)], meanwhile: &dyn Fn()| {
        let page = ui.get("permissions").body;
        let fields = [&[("file", "permissions"), ("seen", field(&page, "seen")), ("key", "deny")], edit].concat();
        let (before, review) = (project.snapshot(), ui.post("review", &fields));
        assert!(project.snapshot() == before, "a review writes nothing");
        meanwhile();
        if review.status == 200 {
            ui.post("apply", &[&fields[..], &[("shown", field(&review.body, "shown"))]].concat())
        } else {
            review
        }
    };
    for item in ["a/**", "b/**", "c/**"] {
        assert_eq!(submit(&[("edit", "remove"), ("item", item)], &|| {}).status, 303);
    }
    assert_eq!(project.read(PERMISSIONS), "\u{feff}# Ours\r\ndeny = [\r\n  # why\r\n  'd/**'\r\n]\r\n");
    assert_has(&project.read(".ignore"), "/d\n");
    let broken = submit(&[("edit", "text"), ("text", "deny = [</textarea>")], &|| {});
    assert_eq!(broken.status, 422);
    assert_has(&broken.body, "[&lt;/textarea&gt;");
    assert_eq!(
        submit(&[("edit", "add"), ("item", "e/**")], &|| _ = project.append(PERMISSIONS, "# By hand\r\n")).status,
        409
    );
    assert!(project.read(PERMISSIONS).ends_with("]\r\n# By hand\r\n"));
    assert_eq!(submit(&[("edit", "before"), ("revision", "1")], &|| {}).status, 303);
    assert_eq!(project.read(PERMISSIONS), written);
    let overtaken =
        submit(&[("edit", "text"), ("text", "# Typed")], &|| _ = project.append(PERMISSIONS, "# By hand\r\n"));
    assert!(overtaken.status == 409 && overtaken.body.contains("# Typed") && overtaken.body.contains("# By hand"));
    let (add, rule) =
        ([("edit", "add"), ("item", "x")], [("edit", "rule"), ("verdict", "deny"), ("prefix", "make 'a b'")]);
    for (before, edit, after) in [
        ("# Ours", &add[..], "# Ours\ndeny = [\n  \"x\",\n]"),
        ("deny = [ # why\n]", &add, "deny = [ # why\n  \"x\",\n]"),
        ("deny = ['a']", &add, "deny = [\"x\", 'a']"),
        ("command = []", &rule, r#"command = [{ prefix = ["make", "a b"], verdict = "deny", reason = "" }, ]"#),
    ] {
        project.write(PERMISSIONS, before);
        assert_eq!((submit(edit, &|| {}).status, project.read(PERMISSIONS).as_str()), (303, after));
    }
    project.write(PERMISSIONS, b"\xff\xfe#\0");
    assert_eq!(["permissions", "policy"].map(|page| ui.get(page).status), [200; 2]);
}

#[test]
fn an_agents_text_stays_text_in_the_page_and_in_the_export() {
    let project = project();
    let mut client = project.mcp();
    let id = client.start("tools/call", json!({"name": "=1+1;@SUM(A1)", "arguments": {"path": "<img src=x>"}}));
    client.reply_to(id);
    let ui = project.ui();
    let page = ui.get("audit").body;
    assert_has(&page, "&lt;img src");
    assert_lacks(&page, "<img src=x");
    assert_has(&ui.get("audit.csv").body, ",'=1+1;'@SUM(A1),");
    assert_lacks(&ui.get("audit.csv?outcome=ok").body, "SUM");
}
