//! Naming each tensor and value in a pickle by its path.

use std::collections::HashMap;
use std::rc::Rc;

use htx_core::Result;
use htx_isolate::Source;

use crate::checkpoint::{Checkpoint, Entry};
use crate::dtype::Dtype;
use crate::numpy;
use crate::pickle::{Id, Kind, Pickle};
use crate::tensor::{Place, Storage, Tensor};

const DEEPEST: usize = 100;
/// Of names and values together. A few bytes of pickle can repeat a value without end.
const MOST_BYTES: usize = 200 << 20;
const BYTES_OF_AN_ENTRY: usize = 200;
/// Left out of names, so that a whole module's are those of its `state_dict`.
const MODULE_PARTS: [&str; 3] = ["_modules", "_parameters", "_buffers"];

struct Walk<'a> {
    checkpoint: &'a mut Checkpoint,
    source: &'a Rc<Source>,
    pickle: &'a Pickle,
    storages: &'a HashMap<&'a str, Storage>,
    is_big_endian: bool,
    path: Vec<Id>,
    spent: usize,
}

pub fn add(
    checkpoint: &mut Checkpoint,
    source: &Rc<Source>,
    pickle: &Pickle,
    storages: &HashMap<&str, Storage>,
    is_big_endian: bool,
) -> Result<()> {
    Walk { checkpoint, source, pickle, storages, is_big_endian, path: Vec::new(), spent: 0 }.visit("", pickle.root)
}

impl Walk<'_> {
    fn counts(&self, id: Id) -> Option<Vec<u64>> {
        let list = self.pickle.call(id).and_then(|(_, arguments)| arguments.first().copied()).unwrap_or(id);
        self.pickle.items(list).iter().map(|item| self.pickle.count(*item)).collect()
    }

    /// Before protocol 3, bytes are pickled as a call that encodes a text as Latin-1.
    fn bytes(&self, id: Id) -> Option<Rc<[u8]>> {
        match (self.pickle.kind(id), self.pickle.call(id)) {
            (Kind::Bytes(bytes), _) => Some(bytes.clone()),
            (_, Some(("_codecs.encode", [text, ..]))) => {
                Some(self.pickle.text(*text)?.chars().map(|letter| letter as u8).collect())
            }
            _ => None,
        }
    }

    fn array(&self, dtype: Id, data: Id, shape: Vec<u64>, is_fortran: bool) -> Option<Tensor> {
        let (pickle, bytes) = (self.pickle, self.bytes(data)?);
        let (code, order) = (
            pickle.text(*pickle.call(dtype)?.1.first()?)?,
            pickle.text(*pickle.items(pickle.nodes[dtype].state?).get(1)?)?,
        );
        let storage = Storage { source: self.source.clone(), bytes: bytes.len() as u64, place: Place::Held(bytes) };
        Some(Tensor::dense(numpy::dtype(&format!("{order}{code}")), storage, shape, is_fortran))
    }

    /// Plain `pickle.dump` puts a whole legacy file in the place of each storage.
    fn storage(&self, id: Id) -> Option<(Storage, Dtype)> {
        let Some(("torch.storage._load_from_bytes", [inner])) = self.pickle.call(id) else {
            return super::reference(self.pickle, id)
                .and_then(|(key, dtype, _)| Some((self.storages.get(key)?.clone(), dtype)));
        };
        let file = self.bytes(*inner)?;
        let mut rest = &file[..];
        let pickles = (0..5).map(|_| Pickle::read(&mut rest).ok()).collect::<Option<Vec<_>>>()?;
        let (data, dtype) = (rest.get(8..)?, super::reference(&pickles[3], pickles[3].root)?.1);
        Some((
            Storage { source: self.source.clone(), bytes: data.len() as u64, place: Place::Held(data.into()) },
            dtype,
        ))
    }

    /// What a tensor has besides its elements.
    fn extra(&self, id: Id) -> Option<(&'static str, Id)> {
        match self.pickle.call(id)? {
            ("torch._utils._rebuild_qtensor", [_, _, _, _, scheme, ..]) => Some(("quantization", *scheme)),
            (
                "torch._utils._rebuild_parameter_with_state" | "torch._tensor._rebuild_from_type_v2",
                [_, _, _, state],
            ) => Some(("attributes", *state)),
            _ => None,
        }
    }

    fn rebuilt(&self, callee: &str, arguments: &[Id]) -> Option<Tensor> {
        let (kind @ ("tensor" | "tensor_v2" | "tensor_v3" | "qtensor"), [storage, offset, shape, strides, rest @ ..]) =
            (callee.strip_prefix("torch._utils._rebuild_")?, arguments)
        else {
            return None;
        };
        let (storage, stored) = self.storage(*storage)?;
        let mut dtype = if kind == "tensor_v3" {
            Dtype::named(self.pickle.text(*rest.get(2)?)?.strip_prefix("torch.")?)
        } else {
            stored
        };
        dtype.is_big_endian = self.is_big_endian;
        let flags = rest.last().map_or(&[][..], |last| &self.pickle.nodes[*last].pairs);
        let is_set = |name| {
            flags
                .iter()
                .any(|(key, value)| (self.pickle.text(*key), self.pickle.text(*value)) == (Some(name), Some("True")))
        };
        dtype.flip(is_set("neg"), is_set("conj"));
        Some(Tensor {
            dtype,
            storage,
            offset: self.pickle.count(*offset)?,
            shape: self.counts(*shape)?,
            strides: self.counts(*strides)?,
        })
    }

    fn tensor(&self, id: Id) -> Option<Tensor> {
        let pickle = self.pickle;
        match pickle.call(id)? {
            ("torch._tensor._rebuild_from_type_v2", [callee, _, arguments, ..]) => {
                self.rebuilt(pickle.text(*callee)?, pickle.items(*arguments))
            }
            (callee, [data, ..]) if callee.starts_with("torch._utils._rebuild_parameter") => {
                pickle.call(*data).and_then(|(callee, arguments)| self.rebuilt(callee, arguments))
            }
            (callee, [data, dtype, shape, order]) if callee.ends_with("numeric._frombuffer") => {
                self.array(*dtype, *data, self.counts(*shape)?, pickle.text(*order)? == "F")
            }
            (callee, _) if callee.ends_with("multiarray._reconstruct") => {
                let [_, shape, dtype, is_fortran, data] = pickle.items(pickle.nodes[id].state?) else { return None };
                self.array(*dtype, *data, self.counts(*shape)?, pickle.text(*is_fortran)? == "True")
            }
            (callee, arguments) => self.rebuilt(callee, arguments),
        }
    }

    /// A value that holds no others.
    fn scalar(&self, id: Id) -> Option<String> {
        match (self.pickle.kind(id), self.pickle.call(id)) {
            (Kind::Literal(text) | Kind::Global(text), _) => Some(text.clone()),
            (Kind::Integer(number), _) => Some(number.to_string()),
            (Kind::Text(text), _) => Some(format!("{text:?}")),
            (_, Some((callee, [dtype, data]))) if callee.ends_with("multiarray.scalar") => {
                let number = self.array(*dtype, *data, Vec::new(), false).filter(Tensor::is_whole)?;
                if let (true, Place::Held(bytes)) = (number.dtype.name.starts_with("text(U"), &number.storage.place) {
                    let letters =
                        bytes.as_chunks().0.iter().filter_map(|code| char::from_u32(u32::from_le_bytes(*code)));
                    return Some(format!("{:?}", String::from_iter(letters)));
                }
                Some(number.dtype.spell(*number.reader().ok()?.piece().ok()??.first()?))
            }
            _ => self.bytes(id).map(|bytes| format!("b\"{}\"", bytes.escape_ascii())),
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        let why =
            format_args!("nests deeper than {DEEPEST}, or unfolds to over {} MB of names and values", MOST_BYTES >> 20);
        if self.spent > MOST_BYTES || self.path.len() > DEEPEST { Err(self.source.too_large(why)) } else { Ok(()) }
    }

    fn note(&mut self, name: &str, entry: Entry) -> Result<()> {
        self.spend(match &entry {
            Entry::Value(text) => text.len(),
            Entry::Tensor(Tensor { storage: Storage { place: Place::Held(bytes), .. }, .. }) => bytes.len(),
            Entry::Tensor(tensor) => tensor.shape.len() * 16,
        })?;
        self.checkpoint.add(if name.is_empty() { "value" } else { name }.to_owned(), entry);
        Ok(())
    }

    /// The items as one text, if none holds others.
    fn flat(&mut self, items: &[Id]) -> Result<Option<String>> {
        let mut spelled = Vec::new();
        for item in items {
            let Some(text) = self.scalar(*item) else { return Ok(None) };
            self.spend(text.len() + 2).map(|()| spelled.push(text))?;
        }
        Ok(Some(spelled.join(", ")))
    }

    fn visit(&mut self, name: &str, id: Id) -> Result<()> {
        self.spend(BYTES_OF_AN_ENTRY + name.len())?;
        if let Some(entry) = self.tensor(id).map(Entry::Tensor).or_else(|| self.scalar(id).map(Entry::Value)) {
            self.note(name, entry)?;
            let Some((what, extra)) = self.extra(id).filter(|_| !self.path.contains(&id)) else { return Ok(()) };
            self.path.push(id);
            return self
                .visit(&format!("{}.{what}", if name.is_empty() { "value" } else { name }), extra)
                .map(|()| _ = self.path.pop());
        } else if self.path.contains(&id) {
            return self.note(name, Entry::Value("(something that holds it)".to_owned()));
        }
        self.path.push(id);
        self.visit_parts(name, id).map(|()| _ = self.path.pop())
    }

    fn visit_parts(&mut self, name: &str, id: Id) -> Result<()> {
        let (pickle, within) =
            (self.pickle, |key: &str| if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") });
        let (node, (callee, arguments)) = (&pickle.nodes[id], pickle.call(id).unwrap_or_default());
        let (is_dict, items) =
            (matches!(node.kind, Kind::Dict) || callee == "collections.OrderedDict", [arguments, &node.items].concat());
        self.spend(items.len())?;
        let mut pairs = node.pairs.clone();
        match self.flat(&items)? {
            // Python 2 gave an ordered dict its pairs as an argument.
            _ if is_dict => pairs.extend(
                arguments
                    .iter()
                    .flat_map(|list| pickle.items(*list))
                    .filter_map(|pair| pickle.items(*pair).first_chunk().map(|[key, value]| (*key, *value))),
            ),
            Some(text) if callee.is_empty() => self.note(name, Entry::Value(format!("[{text}]")))?,
            Some(text) => self.note(name, Entry::Value(format!("{callee}({text})")))?,
            None => {
                if !callee.is_empty() {
                    self.note(name, Entry::Value(format!("{callee}(...)")))?;
                }
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(place, item)| self.visit(&within(&place.to_string()), *item))?;
            }
        }
        if is_dict && pairs.is_empty() {
            self.note(name, Entry::Value("{}".to_owned()))?;
        }
        // An ordered dict's own state is only the versions of the modules.
        let state = node.state.filter(|_| !is_dict);
        let is_attribute = |(_, value): &&(Id, Id)| {
            Some(&pickle.nodes[*value]).is_some_and(|part| {
                !part.pairs.is_empty()
                    || !part.items.is_empty()
                    || self.scalar(*value).is_some()
                    || self.tensor(*value).is_some()
                    || part.state.is_some()
            })
        };
        pairs.extend(state.iter().flat_map(|state| &pickle.nodes[*state].pairs).filter(is_attribute));
        state
            .iter()
            .filter(|state| pickle.nodes[**state].pairs.is_empty())
            .try_for_each(|state| self.visit(&within("state"), *state))?;
        for (place, (key, value)) in pairs.into_iter().enumerate() {
            let key = pickle
                .text(key)
                .map(str::to_owned)
                .or_else(|| self.scalar(key))
                .unwrap_or_else(|| format!("key{place}"));
            self.visit(&if MODULE_PARTS.contains(&key.as_str()) { name.to_owned() } else { within(&key) }, value)?;
        }
        Ok(())
    }
}
