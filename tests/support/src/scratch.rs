use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

use crate::{Mcp, assert_has};

/// A project folder, with a home of its own beside it.
pub struct Scratch {
    htx: PathBuf,
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
}

/// Each file's bytes and mode, each link's target and each folder, outside `.git`.
pub type Snapshot = BTreeMap<String, String>;

#[derive(Debug)]
pub struct Printed {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The program may rightly end without reading all of it.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Both streams, once the exit status is known to be `status`.
    #[track_caller]
    pub fn exits(&self, status: i32) -> String {
        let both = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, status, "it printed:\n{both}");
        both
    }
}

impl Scratch {
    /// An empty folder, which is no repository.
    pub fn folder(htx: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let (root, home) = (base.join("my project"), base.join("home"));
        [&root, &home].iter().for_each(|path| fs::create_dir(path).unwrap());
        fs::write(
            home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        Self { htx: htx.into(), _folder: folder, root, home }
    }

    pub fn repository(htx: &str) -> Self {
        let scratch = Self::folder(htx);
        scratch.git(&["init", "-q"]);
        scratch
    }

    /// Where `htx` keeps this user's data.
    pub fn data_home(&self) -> PathBuf {
        self.home.join(".local/share/higpertext")
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path_with_folders(relative), content).unwrap();
        self
    }

    pub fn write_script(&self, relative: &str, content: &str) -> &Self {
        self.write(relative, content);
        #[cfg(unix)]
        fs::set_permissions(self.path(relative), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn append(&self, relative: &str, more: &str) -> &Self {
        self.write(relative, self.read(relative) + more)
    }

    #[track_caller]
    pub fn replace(&self, relative: &str, old: &str, new: &str) -> &Self {
        assert_has(&self.read(relative), old);
        self.write(relative, self.read(relative).replacen(old, new, 1))
    }

    #[cfg(unix)]
    pub fn link(&self, relative: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.path_with_folders(relative)).unwrap();
        self
    }

    fn path_with_folders(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        self.path(relative)
    }

    pub fn remove(&self, relative: &str) -> &Self {
        let path = self.path(relative);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    pub fn has(&self, relative: &str) -> bool {
        self.path(relative).exists()
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut found, mut folders) = (Snapshot::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != ".git") {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                let state = if metadata.is_symlink() {
                    format!("link to {:?}", fs::read_link(&path).unwrap())
                } else if metadata.is_dir() {
                    folders.push(path.clone());
                    "folder".to_owned()
                } else if !metadata.is_file() {
                    "special".to_owned()
                } else {
                    format!("{:?} {}", metadata.permissions(), fs::read(&path).unwrap().escape_ascii())
                };
                found.insert(path.strip_prefix(&self.root).unwrap().to_string_lossy().into_owned(), state);
            }
        }
        found
    }

    /// This process's `PATH`, behind the folder of `htx`.
    pub fn search_path(&self) -> OsString {
        let inherited = env::var_os("PATH").unwrap();
        env::join_paths(self.htx.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&inherited))).unwrap()
    }

    /// `program` in the project, with nothing of this process's environment but `PATH`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", self.search_path()).env("HOME", &self.home);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("HIGPERTEXT_HOME", self.data_home());
        command
    }

    pub fn htx_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.htx);
        command.args(arguments);
        command
    }

    pub fn htx(&self, arguments: &[&str]) -> Printed {
        Printed::of(&mut self.htx_command(arguments), b"")
    }

    /// What a command that must succeed printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.htx(arguments).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        self.htx(arguments).exits(1)
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let printed = Printed::of(self.command("git").args(arguments), b"");
        printed.exits(0);
        printed.stdout
    }

    pub fn commit_all(&self) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "chore: add files"]);
        self
    }

    /// Does the numbered steps of a guide: each shell block runs, with `variables`, and each other block is added to the
    /// file that its step names. Returns what the last command printed.
    pub fn follow_guide(&self, guide: &str, variables: &[(OsString, OsString)]) -> String {
        let (steps, mut printed) = (guide.split("\n## ").next().unwrap().replace("\n   ", "\n"), String::new());
        let run =
            |line: &str| Printed::of(self.command("sh").envs(variables.to_vec()).args(["-c", line]), b"").exits(0);
        for step in steps.split("```").collect::<Vec<_>>().chunks_exact(2) {
            match (step[1].split_once('\n').unwrap(), step[0].rsplit('`').nth(1).unwrap_or_default()) {
                (("sh", lines), _) => lines.lines().for_each(|line| printed = run(line)),
                ((_, text), file) if self.has(file) => _ = self.append(file, &format!("\n{text}")),
                ((_, text), file) => _ = self.write(file, text),
            }
        }
        printed
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::connect(&mut self.htx_command(&["mcp"]), serde_json::json!({}))
    }
}
