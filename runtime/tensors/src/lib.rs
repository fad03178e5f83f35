//! Reading checkpoints and arrays.

mod checkpoint;
mod diff;
mod dtype;
mod listing;
mod numpy;
mod pickle;
mod safetensors;
mod stats;
mod tensor;
mod torch;

use checkpoint::Checkpoint;
use htx_core::{Call, ReadPath, Reply, Result};
use htx_isolate::{Answer, Job, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Handlers;

htx_macros::tools!("tensors");

#[derive(Serialize, Deserialize)]
enum Question {
    Info { filter: String, offset: usize, limit: usize },
    Diff { other: Vec<Source>, filter: String, offset: usize },
    Read { name: Option<String>, slice: String },
    Stats { name: Option<String>, slice: String, bins: usize },
}

#[derive(Serialize, Deserialize)]
pub struct TensorJob {
    /// The file, or its shards.
    files: Vec<Source>,
    question: Question,
}

impl Job for TensorJob {
    const NAME: &str = "tensors";

    fn parse(self, room: usize) -> Result<Answer> {
        let checkpoint = Checkpoint::open(&self.files)?;
        let mut answer = match self.question {
            Question::Info { filter, offset, limit } => listing::entries(&checkpoint, &filter, offset, limit, room),
            Question::Diff { other, filter, offset } => {
                diff::between(&checkpoint, &Checkpoint::open(&other)?, &filter, offset, room)?
            }
            Question::Read { name, slice } => listing::values(&checkpoint, name.as_deref(), &slice, room)?,
            Question::Stats { name, slice, bins } => {
                let (name, tensor) = checkpoint.tensor(name.as_deref())?;
                stats::of(name, &tensor.slice(&slice)?, bins)?
            }
        };
        answer.warnings.extend(checkpoint.suspicion());
        Ok(answer)
    }
}

fn ask(call: &Call<'_>, path: &ReadPath, question: Question) -> Result<Reply<Value>> {
    TensorJob { files: safetensors::shards(call, path)?, question }.run(call)
}

fn text(content: Value) -> String {
    content.as_str().unwrap_or_default().to_owned()
}

impl CheckpointInfo for Handlers {
    fn run(call: &Call<'_>, input: CheckpointInfoInput) -> Result<Reply<CheckpointInfoOutput>> {
        let question =
            Question::Info { filter: input.filter.unwrap_or_default(), offset: input.offset, limit: input.limit };
        Ok(ask(call, &input.path, question)?.map(|content| CheckpointInfoOutput { text: text(content) }))
    }
}

impl CheckpointDiff for Handlers {
    fn run(call: &Call<'_>, input: CheckpointDiffInput) -> Result<Reply<CheckpointDiffOutput>> {
        let question = Question::Diff {
            other: safetensors::shards(call, &input.other)?,
            filter: input.filter.unwrap_or_default(),
            offset: input.offset,
        };
        Ok(ask(call, &input.path, question)?.map(|content| CheckpointDiffOutput { text: text(content) }))
    }
}

impl TensorRead for Handlers {
    fn run(call: &Call<'_>, input: TensorReadInput) -> Result<Reply<TensorReadOutput>> {
        let question = Question::Read { name: input.name, slice: input.slice.unwrap_or_default() };
        Ok(ask(call, &input.path, question)?.map(|content| TensorReadOutput { text: text(content) }))
    }
}

impl TensorStats for Handlers {
    fn run(call: &Call<'_>, input: TensorStatsInput) -> Result<Reply<TensorStatsOutput>> {
        let question = Question::Stats { name: input.name, slice: input.slice.unwrap_or_default(), bins: input.bins };
        Ok(ask(call, &input.path, question)?.map(|stats| TensorStatsOutput { stats }))
    }
}
