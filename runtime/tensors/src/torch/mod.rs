//! What `torch.save` writes: a zip file, or in the legacy format a row of pickles and then the storages.

mod walk;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::rc::Rc;

use htx_core::Result;
use htx_isolate::Source;

use crate::checkpoint::{Archive, Checkpoint, member};
use crate::dtype::Dtype;
use crate::pickle::{Id, Kind, Pickle};
use crate::tensor::{Place, Storage};

const LEGACY_MAGIC: &str = "119547037146038801333356";
/// What a file of tensors and plain values imports, besides the types of storages and elements.
const USUAL: [&str; 22] = [
    "collections.OrderedDict",
    "collections.defaultdict",
    "collections.Counter",
    "argparse.Namespace",
    "_codecs.encode",
    "builtins.set",
    "torch.per_channel_affine",
    "torch.Size",
    "torch.device",
    "torch.Tensor",
    "torch.nn.parameter.Parameter",
    "torch.per_tensor_affine",
    "torch.serialization._get_layout",
    "torch._tensor._rebuild_from_type_v2",
    "torch.storage.UntypedStorage",
    "numpy.ndarray",
    "numpy.dtype",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy._core.numeric._frombuffer",
];

fn is_usual(name: &str) -> bool {
    USUAL.contains(&name)
        || name.strip_prefix("torch._utils._rebuild_").is_some_and(|rest| !rest.contains('.'))
        || name.strip_prefix("torch.").is_some_and(|rest| Dtype::named(rest).bytes > 0)
}

fn read(checkpoint: &mut Checkpoint, source: &Source, input: impl BufRead) -> Result<Pickle> {
    let pickle = Pickle::read(input).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => source.too_large(error),
        _ => source.damaged(error),
    })?;
    let globals =
        pickle.nodes.iter().filter_map(|node| if let Kind::Global(name) = &node.kind { Some(name) } else { None });
    checkpoint.foreign.extend(globals.filter(|name| !is_usual(name)).cloned());
    Ok(pickle)
}

/// The key of the storage that `id` refers to, the type of its elements, and their number.
fn reference(pickle: &Pickle, id: Id) -> Option<(&str, Dtype, u64)> {
    let Kind::Persistent(fields) = pickle.kind(id) else { return None };
    let [_, class, key, _, count, ..] = pickle.items(*fields) else { return None };
    Some((pickle.text(*key)?, Dtype::named(pickle.text(*class)?.rsplit('.').next()?), pickle.count(*count)?))
}

fn references(pickle: &Pickle) -> HashMap<&str, u64> {
    let found = (0..pickle.nodes.len()).filter_map(|id| reference(pickle, id));
    found.map(|(key, dtype, count)| (key, count.saturating_mul(dtype.bytes as u64))).collect()
}

pub fn add_archive(
    checkpoint: &mut Checkpoint,
    source: &Rc<Source>,
    archive: &mut Archive,
    folder: &str,
) -> Result<()> {
    let pickled = archive.by_name(&format!("{folder}data.pkl")).map_err(|error| source.damaged(error))?;
    let (pickle, mut order, mut storages) =
        (read(checkpoint, source, BufReader::new(pickled))?, [0; 3], HashMap::new());
    let is_big_endian =
        archive.by_name(&format!("{folder}byteorder")).is_ok_and(|mut file| file.read_exact(&mut order).is_ok())
            && order == *b"big";
    for key in references(&pickle).into_keys() {
        let index = archive
            .index_for_name(&format!("{folder}data/{key}"))
            .ok_or_else(|| source.damaged(format_args!("it lacks the storage {key}")))?;
        storages.insert(key, member(source, archive, index, 0)?);
    }
    walk::add(checkpoint, source, &pickle, &storages, is_big_endian)
}

pub fn add_stream(
    checkpoint: &mut Checkpoint,
    source: &Rc<Source>,
    mut file: BufReader<File>,
    size: u64,
) -> Result<&'static str> {
    let first = read(checkpoint, source, &mut file)?;
    if first.text(first.root) != Some(LEGACY_MAGIC) {
        return walk::add(checkpoint, source, &first, &HashMap::new(), false).map(|()| "pickle");
    }
    let mut next = || read(checkpoint, source, &mut file);
    let (_version, _system, pickle, keys) = (next()?, next()?, next()?, next()?);
    let (sizes, mut storages, mut place) =
        (references(&pickle), HashMap::new(), file.stream_position().map_err(|error| source.damaged(error))?);
    for key in keys.items(keys.root).iter().filter_map(|key| keys.text(*key)) {
        // Each follows the number of its elements.
        let (start, bytes) = (
            place.saturating_add(8),
            *sizes.get(key).ok_or_else(|| source.damaged("it has a storage of no known size"))?,
        );
        storages.insert(
            key,
            Storage { source: source.clone(), place: Place::At(start), bytes: bytes.min(size.saturating_sub(start)) },
        );
        place = start.saturating_add(bytes);
    }
    walk::add(checkpoint, source, &pickle, &storages, false).map(|()| "torch.save, legacy")
}
