//! The real assistants, headless, against a scripted model. `tests/clients/run` installs them and runs this.

mod browser;
mod extending;
mod guard;
mod linters;
mod remote;
mod rendered;
mod spine;
mod tasks;
mod toolchains;

use std::path::PathBuf;

use htx_scripted_model::{Assistant, Run, ToolCall};
use htx_testkit::Scratch;

/// One installed assistant, and a repository for it to work in.
pub struct Trial {
    pub id: &'static str,
    pub project: Scratch,
    programs: PathBuf,
    /// Codex will not unpack its own programs under the system's temporary folder.
    home: tempfile::TempDir,
}

impl Trial {
    fn new(id: &'static str, package: &str) -> Self {
        let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            interfaces.contains("lo:") && routes.lines().count() <= 1,
            "run tests/clients/run, which cuts the network off"
        );
        let installed =
            PathBuf::from(std::env::var_os("HTX_CLIENTS").expect("run tests/clients/run, which installs the clients"));
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut project = Scratch::repository(env!("CARGO_BIN_EXE_htx"));
        std::fs::copy(project.home.join(".gitconfig"), home.path().join(".gitconfig")).unwrap();
        project.home = home.path().to_owned();
        Self { id, project, programs: installed.join(package).join("node_modules/.bin"), home }
    }

    pub fn write_in_home(&self, relative: &str, text: &str) {
        self.project.write(self.home.path().join(relative).to_str().unwrap(), text);
    }

    pub fn search_path(&self) -> std::ffi::OsString {
        let inherited = self.project.search_path();
        std::env::join_paths([self.programs.clone()].into_iter().chain(std::env::split_paths(&inherited))).unwrap()
    }

    pub fn assistant(&self) -> Assistant<'static> {
        Assistant::find(htx_core::builtin::adapter(self.id).unwrap(), self.search_path(), self.home.path()).unwrap()
    }

    /// Plays `script` with the assistant's own approvals as the rendered files leave them.
    pub fn play(&self, script: Vec<ToolCall>) -> Run {
        checked(self.assistant().run(&self.project.root, script, false).unwrap())
    }

    pub fn play_unrestricted(&self, script: Vec<ToolCall>) -> Run {
        checked(self.assistant().run(&self.project.root, script, true).unwrap())
    }

    /// Plays calls of the assistant's own tools, with its own approvals switched off.
    pub fn play_native(&self, steps: &[(&str, &str)]) -> Run {
        let assistant = self.assistant();
        let script = steps.iter().map(|(action, subject)| assistant.native(action, subject).unwrap()).collect();
        checked(assistant.run(&self.project.root, script, true).unwrap())
    }
}

fn checked(run: Run) -> Run {
    assert!(run.succeeded && !run.transcript.text.is_empty(), "the assistant printed:\n{}", run.output);
    run
}

pub fn result(run: &Run, step: usize) -> &str {
    run.transcript.results[step].as_deref().unwrap_or_else(|| panic!("step {step} got no result:\n{}", run.output))
}

/// Makes one test for each assistant out of each function that takes a [`Trial`].
#[macro_export]
macro_rules! for_each_assistant {
    ($($scenario:ident),+) => {$(
        mod $scenario {
            $crate::for_each_assistant!(@tests $scenario:
                claude "claude" "current", codex "codex" "current", copilot "copilot" "current", gemini "gemini" "current",
                opencode_1 "opencode" "current", opencode_2 "opencode" "opencode-2");
        }
    )+};
    (@tests $scenario:ident: $($name:ident $id:literal $package:literal),+) => {$(
        #[test]
        fn $name() {
            super::$scenario(&$crate::Trial::new($id, $package));
        }
    )+};
}
