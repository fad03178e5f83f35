//! What an allowed program can reach. Every target is a scratch file, or a listener that the test opened.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use htx_testkit::{Mcp, Printed, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::exec::{python, without_namespaces};
use crate::{EXECUTION, PERMISSIONS, eventually, running};

const PYTHON: &str = "allow = ['python3']\n";

/// Those of `statements` that do not fail with an error of the system.
fn succeeding(client: &mut Mcp, project: &Scratch, statements: &[impl AsRef<str>]) -> Vec<String> {
    let script = "import json, os, shutil, socket, subprocess, tempfile
def write(path): open(path, 'w').write('x')
for statement in json.load(open('statements.json')):
    try: exec(statement)
    except OSError: continue
    print(statement)";
    project
        .write("statements.json", json!(statements.iter().map(AsRef::as_ref).collect::<Vec<_>>()).to_string())
        .write("try.py", script);
    let data = client.data("exec_command", json!({"command": "python3 try.py"}));
    assert_eq!(data["exit_code"], 0, "{data}");
    data["stdout"].as_str().unwrap().lines().map(str::to_owned).collect()
}

#[track_caller]
fn all_fail(client: &mut Mcp, project: &Scratch, statements: &[impl AsRef<str>]) {
    assert_eq!(succeeding(client, project, statements), [""; 0]);
}

#[track_caller]
fn all_work(client: &mut Mcp, project: &Scratch, statements: &[&str]) {
    assert_eq!(succeeding(client, project, statements), statements);
}

/// As whoever runs the tests, and as a user with no privilege.
fn for_both_users(project: &Scratch, test: impl Fn(&mut Mcp)) {
    test(&mut project.mcp());
    test(&mut Mcp::connect(
        project.command("unshare").args(["--map-user=1000", "--map-group=1000", crate::HTX, "mcp"]),
        json!({}),
    ));
}

#[test]
fn denied_files_and_the_home_folder_cannot_be_read() {
    let project = crate::project();
    project
        .write(EXECUTION, PYTHON)
        .write(PERMISSIONS, "deny = ['private/**', '~/.cargo/registry/internal']")
        .write(".gitignore", "ignored");
    let closed = [
        ".env",
        "a/b/c/.env.local",
        "ignored/server.key",
        "private/plan.txt",
        "a/.ssh/config",
        "../sibling.txt",
        "../home/notes.txt",
        "../home/.cargo/credentials.toml",
        "../home/.nvm/.npmrc",
        "../home/.cargo/registry/internal/x",
    ];
    closed.iter().for_each(|path| _ = project.write(path, "secret"));
    project
        .write("../home/.cargo/registry/open", "")
        .write(".env.example", "")
        .link("alias", ".env")
        .link("out", "../home");
    let project = crate::with_every_tool(project);
    let others = [
        "alias",
        "out/notes.txt",
        "../home/.local/share/higpertext/state.db",
        "/proc/1/root/etc/passwd",
        "/proc/1/environ",
    ];
    let reads: Vec<_> = closed.iter().chain(&others).map(|path| format!("open({path:?}).read()")).collect();
    for_both_users(&project, |client| {
        all_fail(client, &project, &reads);
        all_fail(
            client,
            &project,
            &[
                "os.rename('.env', 'x')",
                "os.link('.env', 'x')",
                "os.rename('a', 'x')",
                "os.remove('.env')",
                "write('.env')",
            ],
        );
        all_work(
            client,
            &project,
            &["open('.env.example')", "open('../home/.cargo/registry/open')", "open('/etc/passwd')"],
        );
    });
    let said = project.mcp().text("exec_command", python("print(open('.env').read())"));
    ["exited with 1", "hidden by the rule `env-file`"].iter().for_each(|part| assert_has(&said, part));
    assert_has(&project.mcp().text("exec_command", python("open('../sibling.txt')")), "`read` in execution.toml");
}

#[test]
fn a_denied_file_is_hidden_whenever_it_appears() {
    let project = running(PYTHON);
    (0..450).for_each(|number| _ = project.write(&format!("many/{number}/x"), ""));
    std::thread::sleep(std::time::Duration::from_millis(50));
    let mut client = project.mcp();
    // The second call starts to watch.
    (0..2).for_each(|_| all_work(&mut client, &project, &["open('many/7/x')"]));
    all_fail(&mut client, project.write("many/6/.env", ""), &["open('many/6/.env')"]);
    project.write("many/7/.env", "").write("many/8/new/deeper/.env", "").write("../moved-in/.env", "");
    std::fs::rename(project.path("../moved-in"), project.path("many/9/moved-in")).unwrap();
    let reads = ["open('many/7/.env')", "open('many/8/new/deeper/.env')", "open('many/9/moved-in/.env')"];
    all_fail(&mut client, &project, &reads);
    all_fail(&mut project.mcp(), &project, &reads);

    let code = "import os, time\nopen('running', 'w')\nwhile not os.path.exists('saved') or os.path.isfile('many/7/.env'): time.sleep(0.01)";
    let id = client.start("tools/call", json!({"name": "exec_command", "arguments": python(code)}));
    eventually("it runs", || project.has("running"));
    std::fs::rename(project.write("draft", "A=2").path("draft"), project.path("many/7/.env")).unwrap();
    project.write("saved", "");
    assert_eq!(client.reply_to(id)["result"]["structuredContent"]["data"]["exit_code"], 0);
}

#[test]
fn only_the_write_roots_and_a_private_folder_can_be_written() {
    let project = crate::project();
    project
        .write(EXECUTION, PYTHON)
        .write(PERMISSIONS, "read = ['.', '../data']")
        .write("../data/in.txt", "data")
        .write("../home/.cargo/bin/x", "");
    let project = crate::with_every_tool(project);
    for_both_users(&project, |client| {
        let outside = [
            "../beside",
            "../home/x",
            "../data/in.txt",
            "../data/new",
            "../home/.cargo/bin/x",
            "../home/.gitconfig",
            "/run/x",
        ];
        all_fail(client, &project, &outside.map(|path| format!("write({path:?})")));
        all_fail(
            client,
            &project,
            &[
                "os.chmod('../data/in.txt', 0o777)",
                "os.truncate('../data/in.txt', 0)",
                "os.link('../data/in.txt', 'x')",
            ],
        );
        all_work(
            client,
            &project,
            &[
                "os.makedirs('made/deep'); write('made/deep/f'); os.rename('made/deep', 'made/other'); os.link('made/other/f', 'made/g')",
                "os.symlink('target', 'made/s'); write('made/s'); assert os.path.isfile('made/target'); os.mkfifo('made/pipe')",
                "os.umask(0o77); write('made/own'); assert os.stat('made/own').st_mode & 0o777 == 0o600",
                "f = os.open('made', os.O_TMPFILE | os.O_WRONLY); os.link(f'/proc/self/fd/{f}', 'named', dst_dir_fd=os.open('made', 0))",
                "shutil.copy('/bin/true', 'made/program'); subprocess.run('made/program', check=True)",
                "shutil.rmtree('made'); write(tempfile.mkdtemp() + '/x.key'); write('/dev/null'); write('/tmp/htx-private-test')",
                "import multiprocessing; multiprocessing.Lock(); os.openpty()",
                "write('/dev/stderr'); write(f'/dev/fd/{os.pipe()[1]}')",
            ],
        );
    });
    assert!(!std::path::Path::new("/tmp/htx-private-test").exists());
    assert_has(
        &project.mcp().text("exec_command", python("open('../data/' + 'new', 'w')")),
        "`write` in permissions.toml",
    );
}

#[test]
fn threads_that_race_for_a_name_get_the_usual_errors() {
    let code = "
import os, threading
def work():
    for _ in range(1500):
        for step in (lambda: open('a', 'x'), lambda: open('b', 'w'), lambda: os.mkdir('c'), lambda: os.rename('b', 'c/b'),
                     lambda: os.remove('a'), lambda: os.remove('c/b'), lambda: os.rmdir('c')):
            try: step()
            except PermissionError as error: print(error)
            except OSError: pass
for _ in range(3): threading.Thread(target=work).start()";
    let project = running(PYTHON);
    let data = project.mcp().data("exec_command", python(code));
    assert_eq!((&data["exit_code"], &data["stdout"]), (&json!(0), &json!("")));
}

#[test]
fn nothing_protected_can_be_changed_or_planted() {
    let project = crate::repository();
    project.ok(&["init", "--assistant", "claude"]);
    project.git(&["config", "core.hooksPath", "tools/hooks"]);
    project
        .write(EXECUTION, PYTHON)
        .write("pkg/x", "")
        .write("staged/settings.json", "")
        .write("shared/config.toml", "")
        .link(".codex", "shared");
    let project = crate::with_every_tool(project);
    let files = [
        ".higpertext/config/execution.toml",
        ".higpertext/new",
        ".git/HEAD",
        ".git/hooks/pre-commit",
        ".git/config",
        ".mcp.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "opencode.json",
        "pkg/.mcp.json",
        "pkg/.git",
        "pkg/.envrc",
        "shared/config.toml",
        ".codex/hooks.json",
    ];
    for_both_users(&project, |client| {
        all_fail(client, &project, &files.map(|path| format!("write({path:?})")));
        all_fail(
            client,
            &project,
            &[
                "os.mkdir('pkg/.higpertext')",
                "os.makedirs('tools/hooks')",
                "os.makedirs('.github/hooks')",
                "os.remove('.mcp.json')",
                "os.remove('.codex')",
                "os.rename('.claude', 'away')",
                "os.rename('.git', 'away')",
                "os.rename('staged', '.gemini')",
                "os.symlink('staged', '.gemini')",
                "os.replace('pkg/x', '.mcp.json')",
                "os.link('pkg/x', 'opencode.json')",
                "os.symlink('x', 'pkg/opencode.json')",
                "os.link('.git/HEAD', 'head')",
                "os.mknod('opencode.json')",
                "os.path.lexists('d') or os.symlink('opencode.json', 'd'); write('d')",
                "os.chmod('.mcp.json', 0)",
            ],
        );
        all_work(
            client,
            &project,
            &["os.makedirs('.git', exist_ok=True); open('.mcp.json'); write('.claude/notes.md')"],
        );
    });
    assert_has(
        &project.mcp().text("exec_command", python("open('opencode' + '.json', 'w')")),
        "Making `opencode.json` is refused",
    );
}

#[test]
fn there_is_no_network_unless_it_is_allowed() {
    let (project, listener) = (running(PYTHON), TcpListener::bind("127.0.0.1:0").unwrap());
    let _sockets = ["../home/agent.sock", "daemon.sock"].map(|path| UnixListener::bind(project.path(path)).unwrap());
    let connect = format!("socket.create_connection(('127.0.0.1', {}), 5)", listener.local_addr().unwrap().port());
    let local = |path: &str| format!("socket.socket(socket.AF_UNIX).connect({path:?})");
    for_both_users(&project, |client| {
        all_fail(client, &project, &[connect.clone(), local("../home/agent.sock"), local("daemon.sock")]);
        all_work(
            client,
            &project,
            &["own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())"],
        );
    });
    assert_has(&project.mcp().text("exec_command", python(&format!("import socket; {connect}"))), "`network = true`");
    project.append(EXECUTION, "network = true");
    all_fail(&mut project.mcp(), &project, &[&connect]);
    project.ok(&["trust", "--yes"]);
    all_work(&mut project.mcp(), &project, &[&connect]);
    all_fail(&mut project.mcp(), &project, &[local("../home/agent.sock")]);
}

#[test]
fn extra_folders_need_trust_and_a_link_in_the_project_opens_nothing() {
    let project = running(PYTHON);
    project
        .write("../home/sdk/tool", "")
        .write("../home/sdk/deep/.env", "")
        .write("../home/papers/x", "")
        .link("bin", "../home/papers");
    project.append(EXECUTION, "read = ['~/sdk']\ncaches = ['~/.cache/tool']");
    let statements = ["open('../home/sdk/tool')", "write('../home/.cache/tool/x')"];
    all_fail(&mut project.mcp(), &project, &statements);
    project.ok(&["trust", "--yes"]);
    let mut client = Mcp::connect(project.htx_command(&["mcp"]).env("VIRTUAL_ENV", project.path("bin")), json!({}));
    all_work(&mut client, &project, &statements);
    all_fail(&mut client, &project, &["open('../home/sdk/deep/.env')", "write('../home/sdk/tool')", "open('bin/x')"]);
}

#[test]
fn git_sees_the_true_state_and_no_token_also_in_a_linked_worktree() {
    let mut project = crate::repository();
    project.write(EXECUTION, "allow = ['git', 'python3']").write(".env.test", "A=1").write("a.txt", "a");
    project.append("../home/.gitconfig", "[github]\n\ttoken = sesame\n[credential]\n\thelper = \"!echo sesame\"\n");
    project.git(&["remote", "add", "origin", "https://me:sesame@example.com/shop.git"]);
    project.git(&["config", "http.extraheader", "Basic sesame"]);
    project = crate::with_every_tool(project);
    project.commit_all().git(&["worktree", "add", "-q", "../linked"]);
    for root in [project.root.clone(), project.home.with_file_name("linked")] {
        project.root = root;
        let mut client = project.write("a.txt", "changed").mcp();
        assert_eq!(client.data("exec_command", json!({"command": "git status --short"}))["stdout"], " M a.txt\n");
        let said = client.text("exec_command", python("import os; os.system('git config ' + '--list')"));
        ["https://example.com/shop.git", "user.name=Test"].iter().for_each(|part| assert_has(&said, part));
        assert_lacks(&said, "sesame");
        assert_has(&client.text("exec_command", json!({"command": "git add a.txt"})), "git.committer");
    }
}

#[test]
fn without_namespaces_a_person_must_agree_to_what_is_missing() {
    let (project, listener) = (running(PYTHON), TcpListener::bind("127.0.0.1:0").unwrap());
    project.write("../home/notes.txt", "");
    let mut client = Mcp::connect(&mut without_namespaces(&project, &["mcp"]), json!({}));
    assert_has(&client.error("exec_command", python("open('ran', 'w')"), "needs_trust"), "read denied files");
    assert!(!project.has("ran"));
    assert_has(&Printed::of(&mut without_namespaces(&project, &["trust", "--yes"]), b"").exits(0), "read denied files");
    all_work(&mut client, &project, &["write('ran'); write(tempfile.mkdtemp() + '/x')"]);
    let connect = format!("socket.create_connection(('127.0.0.1', {}), 5)", listener.local_addr().unwrap().port());
    all_fail(
        &mut client,
        &project,
        &["open('../home/notes.txt')", "write('../beside')", "write('.mcp.json')", &connect],
    );
}

#[test]
fn the_seatbelt_profile_denies_after_it_allows() {
    use htx_sandbox::{Cover, Covering, Grant, Tree, View};
    let view = View {
        trees: vec![
            Tree { path: "/p \"q\"".into(), grant: Grant::Root },
            Tree { path: "/usr".into(), grant: Grant::Read },
        ],
        protected: vec!["/p/**/.x/*.y".into()],
        ..View::default()
    };
    let covers = [Cover { path: "/p \"q\"/a/.env".into(), with: Covering::Hidden }];
    let profile = htx_sandbox::seatbelt::profile(&view, &covers, "/t".as_ref(), false);
    let expected = [
        "(deny default)",
        r#"(allow file-read* file-write* (subpath "/p \"q\""))"#,
        r#"(allow file-read* (subpath "/usr"))"#,
        r#"(deny file-write* (regex "^/[pP]/(.*/)?\\.[xX]/[^/]*\\.[yY](/|$)"))"#,
        r#"(deny file-write-create (regex "^/[pP]/(.*/)?\\.[xX]$"))"#,
        r#"(deny file-read-data file-write* file-link (subpath "/p \"q\"/a/.env"))"#,
        r#"(deny file-write-unlink (literal "/p \"q\"/a"))"#,
    ];
    assert_eq!(profile.lines().filter(|line| expected.contains(line)).collect::<Vec<_>>(), expected);
    assert_lacks(&profile, "(remote ip)");
    assert_has(&htx_sandbox::seatbelt::profile(&view, &[], "/t".as_ref(), true), "(remote ip)");
}
