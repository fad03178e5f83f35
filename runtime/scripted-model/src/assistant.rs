//! Running a real assistant headless, with an empty environment, a throwaway home and made-up keys.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use htx_spec::adapter::Adapter;
use htx_spec::headless::Headless;
use serde_json::Value;

use crate::{Model, ToolCall, Transcript};

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Assistant<'a> {
    adapter: &'a Adapter,
    launch: &'a Headless,
    home: PathBuf,
    search_path: OsString,
    pub version: String,
}

pub struct Run {
    pub transcript: Transcript,
    /// Whether it ended by itself, with status 0.
    pub succeeded: bool,
    /// Both of its output streams.
    pub output: String,
}

impl<'a> Assistant<'a> {
    /// The adapter's program on `search_path`, which will use `home` and may fill it.
    pub fn find(adapter: &'a Adapter, search_path: OsString, home: &Path) -> io::Result<Self> {
        let launch = adapter
            .headless
            .first()
            .ok_or_else(|| io::Error::new(io::ErrorKind::Unsupported, "it has no headless mode"))?;
        let mut assistant = Self { adapter, launch, home: home.to_owned(), search_path, version: String::new() };
        let (_, printed) = finish(assistant.command(home, "").arg("--version"))?;
        let mut numbers = printed.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
        assistant.version =
            numbers.find(|word| word.matches('.').count() >= 2).unwrap_or_default().trim_matches('.').to_owned();
        let fitting = adapter.headless.iter().find(|launch| assistant.version.starts_with(&launch.version));
        assistant.launch =
            fitting.ok_or_else(|| io::Error::other(format!("version `{}` is not known", assistant.version)))?;
        Ok(assistant)
    }

    /// A call of its own tool for `action`, such as `shell`, on `subject`.
    pub fn native(&self, action: &str, subject: &str) -> Option<ToolCall> {
        let call = self.launch.calls.get(action)?;
        let arguments =
            call.arguments.iter().map(|(key, value)| (key.clone(), Value::from(value.replace("{}", subject))));
        Some(ToolCall { tool: call.tool.clone(), arguments: arguments.collect() })
    }

    pub fn run(&self, project: &Path, script: Vec<ToolCall>, approve_all: bool) -> io::Result<Run> {
        self.run_after(&|| {}, project, script, approve_all)
    }

    /// The same, with `adjust` called once the files in its home are written.
    pub fn run_after(
        &self,
        adjust: &dyn Fn(),
        project: &Path,
        script: Vec<ToolCall>,
        approve_all: bool,
    ) -> io::Result<Run> {
        let filler = self.native("shell", "true").ok_or_else(|| io::Error::other("the adapter names no shell tool"))?;
        let model = Model::start(script, filler)?;
        let ended = (|| {
            for (name, text) in &self.launch.files {
                let path = self.home.join(name);
                fs::create_dir_all(path.parent().unwrap_or(&self.home))?;
                fs::write(path, self.fill(text, project, &model.url()))?;
            }
            adjust();
            let approvals = self.launch.approve_all.iter().filter(|_| approve_all);
            finish(self.command(project, &model.url()).args(&self.launch.arguments).args(approvals))
        })();
        let transcript = model.stop();
        ended.map(|(succeeded, output)| Run { transcript, succeeded, output })
    }

    fn fill(&self, text: &str, project: &Path, url: &str) -> String {
        let quoted = Value::from(project.to_string_lossy()).to_string();
        text.replace("{url}", url).replace("{home}", &self.home.to_string_lossy()).replace("{project}", &quoted)
    }

    fn command(&self, folder: &Path, url: &str) -> Command {
        let mut command = Command::new(&self.launch.program);
        command
            .current_dir(folder)
            .env_clear()
            .env("PATH", &self.search_path)
            .env("HOME", &self.home)
            .env("PWD", folder);
        command.env("TERM", "dumb").env("LANG", "C.UTF-8");
        let own = self.adapter.headless.iter().take(1).chain([self.launch]).flat_map(|launch| &launch.env);
        command.envs(own.map(|(name, value)| (name, self.fill(value, folder, url))));
        command
    }
}

/// Runs `command` to its end or the time limit, and leaves none of its processes behind.
fn finish(command: &mut Command) -> io::Result<(bool, String)> {
    let mut log = tempfile::tempfile()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let deadline = Instant::now() + TIME_LIMIT;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(25));
    }
    #[cfg(unix)]
    let _ =
        rustix::process::kill_process_group(rustix::process::Pid::from_child(&child), rustix::process::Signal::KILL);
    let _ = child.kill();
    let (succeeded, mut output) = (child.wait()?.success(), Vec::new());
    log.rewind()?;
    log.read_to_end(&mut output)?;
    Ok((succeeded, String::from_utf8_lossy(&output).into_owned()))
}
