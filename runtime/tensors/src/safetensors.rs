//! Safetensors files, and the index of their shards.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::rc::Rc;

use htx_core::{Call, ReadPath, Result, text};
use htx_isolate::Source;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::checkpoint::{Checkpoint, Entry};
use crate::dtype::Dtype;
use crate::tensor::{Place, Storage, Tensor};

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
const METADATA: &str = "__metadata__";

/// The files that hold the tensors. Each shard passes the policy by itself.
pub fn shards(call: &Call<'_>, path: &ReadPath) -> Result<Vec<Source>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    if !path.shown().to_lowercase().ends_with(".json") {
        return Ok(vec![path.into()]);
    }
    let not_one = |error| {
        Source::from(path)
            .unreadable(format_args!("is no index of shards ({error}). Name the `.index.json` or a checkpoint"))
    };
    let index: Index = serde_json::from_str(&text::decode(&path.read(LONGEST_HEADER)?)).map_err(not_one)?;
    let shard =
        |name: &String| call.readable(&path.real().with_file_name(name).to_string_lossy()).map(|shard| (&shard).into());
    index.weight_map.values().collect::<BTreeSet<_>>().into_iter().map(shard).collect()
}

pub fn add(checkpoint: &mut Checkpoint, source: &Rc<Source>, mut file: impl Read, size: u64) -> Result<()> {
    #[derive(Deserialize)]
    struct Stored {
        dtype: String,
        shape: Vec<u64>,
        data_offsets: [u64; 2],
    }
    let (mut length, mut header) = ([0; 8], Vec::new());
    let read = file
        .read_exact(&mut length)
        .and_then(|()| file.take(u64::from_le_bytes(length).min(LONGEST_HEADER)).read_to_end(&mut header));
    let start = 8 + read.map_err(|error| source.damaged(error))? as u64;
    for (name, value) in
        serde_json::from_slice::<IndexMap<String, Value>>(&header).map_err(|error| source.damaged(error))?
    {
        if name == METADATA {
            let fields = value.as_object().into_iter().flatten();
            checkpoint
                .entries
                .extend(fields.map(|(key, value)| (format!("{METADATA}.{key}"), Entry::Value(value.to_string()))));
            continue;
        }
        let Stored { dtype, shape, data_offsets } =
            serde_json::from_value(value).map_err(|error| source.damaged(error))?;
        let [from, to] = data_offsets.map(|offset| offset.saturating_add(start).min(size));
        let storage = Storage { source: source.clone(), place: Place::At(from), bytes: to.saturating_sub(from) };
        checkpoint.add(name, Entry::Tensor(Tensor::dense(Dtype::named(&dtype), storage, shape, false)));
    }
    Ok(())
}
