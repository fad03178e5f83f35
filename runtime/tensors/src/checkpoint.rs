//! The named values of a checkpoint, whatever its format.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::rc::Rc;

use htx_core::text::shorten;
use htx_core::{Code, Failure, Result};
use htx_isolate::Source;
use indexmap::IndexMap;
use zip::{CompressionMethod, ZipArchive};

use crate::dtype::Dtype;
use crate::tensor::{Place, Storage, Tensor};
use crate::{numpy, safetensors, torch};

pub type Archive = ZipArchive<BufReader<File>>;

pub enum Entry {
    Tensor(Tensor),
    /// Anything else, spelled out.
    Value(String),
}

impl Entry {
    pub fn tensor(&self) -> Option<&Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub fn spelled(&self) -> String {
        match self {
            Self::Tensor(tensor) => tensor.spelled(),
            Self::Value(text) => shorten(text, 200).into_owned(),
        }
    }
}

#[derive(Default)]
pub struct Checkpoint {
    pub format: &'static str,
    pub entries: IndexMap<String, Entry>,
    /// What its pickle would import, beyond what tensors need.
    pub foreign: BTreeSet<String>,
    source: Option<Rc<Source>>,
    repeats: HashMap<String, usize>,
}

/// A member of a zip file, less its first `skipped` bytes.
pub fn member(source: &Rc<Source>, archive: &mut Archive, index: usize, skipped: u64) -> Result<Storage> {
    let file = archive.by_index_raw(index).map_err(|error| source.damaged(error))?;
    let start = file.data_start().filter(|_| file.compression() == CompressionMethod::Stored);
    let place = start.map_or(Place::Deflated(index, skipped), |start| Place::At(start + skipped));
    Ok(Storage { source: source.clone(), place, bytes: file.size().saturating_sub(skipped) })
}

impl Checkpoint {
    pub fn open(files: &[Source]) -> Result<Self> {
        let mut checkpoint = Self::default();
        for source in files.iter().cloned().map(Rc::new) {
            (checkpoint.format, checkpoint.source) = (checkpoint.add_file(&source)?, Some(source));
        }
        let cut = checkpoint
            .entries
            .iter()
            .find_map(|(name, entry)| Some(name).zip(entry.tensor().filter(|tensor| !tensor.is_whole())));
        match cut {
            Some((name, tensor)) => {
                Err(tensor.storage.source.damaged(format_args!("`{name}` lacks some of its bytes")))
            }
            None => Ok(checkpoint),
        }
    }

    fn add_file(&mut self, source: &Rc<Source>) -> Result<&'static str> {
        let (file, size) = source.open()?;
        let mut file = BufReader::new(file);
        match file.fill_buf().map_err(|error| source.damaged(error))? {
            [b'P', b'K', 3 | 5, 4 | 6, ..] => {
                self.add_archive(source, ZipArchive::new(file).map_err(|error| source.damaged(error))?)
            }
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
                let header = numpy::Header::read(source, &mut file)?;
                let storage =
                    Storage { source: source.clone(), place: Place::At(header.bytes), bytes: size - header.bytes };
                self.add("array".to_owned(), Entry::Tensor(header.tensor(storage)));
                Ok("npy")
            }
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => safetensors::add(self, source, file, size).map(|()| "safetensors"),
            [0x80, 2..=5, ..] => torch::add_stream(self, source, file, size),
            start if start.starts_with(b"version https://git-lfs") => {
                Err(source.unreadable("is a Git LFS pointer. Run `git lfs pull`"))
            }
            _ => Err(source.unreadable(
                "is no torch.save, safetensors, npy or npz file, whatever its name. `file_info` describes it",
            )),
        }
    }

    fn add_archive(&mut self, source: &Rc<Source>, mut archive: Archive) -> Result<&'static str> {
        let count = archive.len();
        let name = |index| {
            archive
                .by_index_raw(index)
                .ok()
                .and_then(|file| String::from_utf8(file.name_raw().to_vec()).ok())
                .unwrap_or_default()
        };
        let names: Vec<_> = (0..count).map(name).collect();
        if let Some(folder) = names
            .iter()
            .find_map(|name| name.strip_suffix("data.pkl").filter(|folder| folder.matches('/').count() == 1))
        {
            return torch::add_archive(self, source, &mut archive, folder).map(|()| "torch.save");
        }
        for (index, name) in
            names.iter().enumerate().filter_map(|(index, name)| Some((index, name.strip_suffix(".npy")?)))
        {
            let header =
                numpy::Header::read(source, &mut archive.by_index(index).map_err(|error| source.damaged(error))?)?;
            let storage = member(source, &mut archive, index, header.bytes)?;
            self.add(name.to_owned(), Entry::Tensor(header.tensor(storage)));
        }
        if self.entries.is_empty() {
            Err(source.unreadable("is a zip file with no checkpoint or array in it"))
        } else {
            Ok("npz")
        }
    }

    /// `{"a.b": x}` and `{"a": {"b": y}}` spell one name, so the later gets a number.
    pub fn add(&mut self, mut name: String, entry: Entry) {
        while self.entries.contains_key(&name) {
            name = format!("{name}#{}", self.repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(2));
        }
        self.entries.insert(name, entry);
    }

    pub fn tensors(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.entries.iter().filter_map(|(name, entry)| Some((name.as_str(), entry.tensor()?)))
    }

    /// A list of numbers, such as a history of losses, as a tensor.
    pub fn list(&self, name: &str) -> Option<Tensor> {
        let Entry::Value(text) = self.entries.get(name)? else { return None };
        let items = text.strip_prefix('[')?.strip_suffix(']')?.split(", ");
        let (dtype, bits): (_, Vec<_>) = match items.clone().map(|item| item.parse().map(i64::to_le_bytes)).collect() {
            Ok(bits) => ("int64", bits),
            Err(_) => ("float64", items.map(|item| item.parse().ok().map(f64::to_le_bytes)).collect::<Option<_>>()?),
        };
        let (source, count) = (self.source.clone()?, bits.len() as u64);
        let storage = Storage { source, place: Place::Held(bits.concat().into()), bytes: count * 8 };
        Some(Tensor::dense(Dtype::named(dtype), storage, vec![count], false))
    }

    pub fn tensor<'a>(&'a self, name: Option<&'a str>) -> Result<(&'a str, Tensor)> {
        if let Some(list) = name.and_then(|name| Some((name, self.list(name)?))) {
            return Ok(list);
        }
        let mut found = self.tensors().filter(|(own, _)| name.is_none_or(|name| name == *own));
        let hint = || htx_spec::choices_hint(name.unwrap_or_default(), self.tensors().map(|(name, _)| name));
        match (found.next(), found.next(), name) {
            (Some((name, only)), None, _) => Ok((name, only.clone())),
            (.., Some(name)) => Err(Failure::new(
                Code::NotFound,
                format!("It has no tensor `{}`. {}", shorten(name, 200), shorten(&hint(), 600)),
            )),
            _ => Err(Failure::invalid("Give the tensor's `name`. `checkpoint_info` lists them.")),
        }
    }

    pub fn suspicion(&self) -> Option<String> {
        let names = Vec::from_iter(self.foreign.iter().map(String::as_str)).join(", ");
        (!names.is_empty()).then(|| {
            format!(
                "Loading this in Python would import, and may run: {}. Nothing was run here.",
                shorten(&names, 2_000)
            )
        })
    }
}
