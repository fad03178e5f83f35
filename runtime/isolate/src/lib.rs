//! A parser runs in a process of its own, so that a crash, a loop or a size bomb costs one error.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use htx_core::place::{open_unlinked, regular};
use htx_core::text::shorten;
use htx_core::{Call, Code, Failure, Media, ReadPath, Reply, Result, process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const ARGUMENT: &str = "__parse";
const MOST_SECONDS: u64 = 300;
const MOST_MEMORY: u64 = 2 << 30;
/// Of its temporary files.
#[cfg(unix)]
const LARGEST_FILE: u64 = 16 << 30;

/// A file that the policy has allowed, as the parser's process is told of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    real: PathBuf,
    pub shown: String,
}

impl From<&ReadPath> for Source {
    fn from(path: &ReadPath) -> Self {
        Self { real: path.real().to_owned(), shown: path.shown().to_owned() }
    }
}

impl Source {
    /// The open file and its size, which is not zero.
    pub fn open(&self) -> Result<(File, u64)> {
        let opened = open_unlinked(&self.real).and_then(regular).map_err(Failure::opening(&self.shown))?;
        if opened.1 == 0 { Err(self.unreadable("is empty")) } else { Ok(opened) }
    }

    pub fn unreadable(&self, why: impl Display) -> Failure {
        Failure::new(Code::Unreadable, format!("`{}` {why}.", self.shown))
    }

    pub fn too_large(&self, why: impl Display) -> Failure {
        Failure { code: Code::TooLarge, ..self.unreadable(why) }
    }

    pub fn damaged(&self, cause: impl Display) -> Failure {
        self.unreadable(format_args!(
            "is damaged or cut short ({}). Get a whole copy",
            shorten(&cause.to_string(), 300)
        ))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub summary: String,
    pub content: Value,
    pub warnings: Vec<String>,
    /// Its media type, and its bytes in base64.
    pub image: Option<(String, String)>,
}

impl Answer {
    pub fn new(summary: String, content: impl Into<Value>) -> Self {
        Self { summary, content: content.into(), ..Self::default() }
    }
}

type Outcome = Result<Answer, (Code, String)>;

pub trait Job: Serialize + DeserializeOwned {
    /// Follows [`ARGUMENT`].
    const NAME: &str;

    /// Runs in the parser's process. `room` is the bytes that an answer can have.
    fn parse(self, room: usize) -> Result<Answer>;

    fn run(&self, call: &Call<'_>) -> Result<Reply<Value>> {
        let request = serde_json::to_vec(&(self, call.page().room())).map_err(Failure::internal)?;
        let mut command = Command::new(htx_sandbox::own_program().map_err(Failure::internal)?);
        let ended =
            process::run(command.args([ARGUMENT, Self::NAME]), &request, Duration::from_secs(MOST_SECONDS), &|| {
                call.is_cancelled()
            });
        let ended = ended.map_err(Failure::io("start", "the parser"))?;
        call.check_cancelled()?;
        let gave_up = |_| {
            let limits = format!("{MOST_SECONDS} s or {} GB of memory", MOST_MEMORY >> 30);
            let message = format!(
                "The parser gave up. The file is damaged, or needs over {limits}. {}",
                shorten(ended.stderr.trim(), 300)
            );
            Failure::new(Code::Unreadable, message.trim_end())
        };
        let outcome: Outcome = serde_json::from_str(&ended.stdout).map_err(gave_up)?;
        let Answer { summary, content, warnings, image } =
            outcome.map_err(|(code, message)| Failure::new(code, message))?;
        let media = image.map(|(mime_type, base64)| Media { mime_type, base64 }).into_iter().collect();
        Ok(Reply { media, warnings, ..Reply::new(summary, content) })
    }

    /// The whole life of the parser's process.
    fn serve() -> Result<()> {
        #[cfg(unix)]
        {
            use rustix::process::{Resource, Rlimit, setrlimit};
            // The limit of time also ends a parser whose server was killed. A lower limit that is in force stays.
            let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
            for (resource, most) in [
                (Resource::Data, MOST_MEMORY),
                (Resource::Cpu, MOST_SECONDS * cores),
                (Resource::Fsize, LARGEST_FILE),
                (Resource::Core, 0),
            ] {
                let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
            }
        }
        let (job, room): (Self, usize) = serde_json::from_reader(std::io::stdin().lock()).map_err(Failure::internal)?;
        let outcome: Outcome = job.parse(room).map_err(|failure| (failure.code, failure.message));
        serde_json::to_writer(std::io::BufWriter::new(std::io::stdout().lock()), &outcome).map_err(Failure::internal)
    }
}
