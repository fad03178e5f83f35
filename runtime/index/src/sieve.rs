//! The index, laid over the project's files as they are now.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use htx_core::tree::{File, Snapshot, Tree, is_lasting};
use htx_core::watch::Stamps;
use htx_core::{Call, ReadPath, Result, locked};

use crate::segment::{ENDING, Kind, Segment};
use crate::{Need, builder};

/// What opening a file costs, in bytes that could be searched meanwhile.
const OPENING: u64 = 16 << 10;
/// In those terms: a project that is worth an index, and the work beyond it that is worth an update.
const LARGE: u64 = 16 << 20;
const OUTDATED: u64 = 2 << 20;
pub const USUAL_KILOBYTES: u32 = 512;
const PAUSE: Duration = Duration::from_secs(2);
const MOST_PROJECTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chance {
    /// It is not indexed, and may be anything.
    Unknown,
    Binary,
    Possible,
    None,
}

/// All that a usual search needs to know of a file. It is small, since a filtered search passes over all of them.
#[derive(Clone, Copy)]
struct Slot {
    /// Its bit among those of all the segments.
    bit: u32,
    kilobytes: u32,
    chance: Chance,
    is_an_assistants: bool,
}

#[derive(Default)]
struct Slots {
    all: Vec<Slot>,
    /// By bit, the file that it is for, if that is not among the `unusual`.
    owners: Vec<Option<u32>>,
    /// Those that are not indexed text, are large, or are an assistant's.
    unusual: Vec<u32>,
}

impl Slots {
    fn of(all: Vec<Slot>) -> Self {
        let mut owners = vec![None; all.iter().map(|slot| slot.bit as usize + 1).max().unwrap_or(0)];
        let is_unusual = |index: &u32| {
            let slot = all[*index as usize];
            let is_usual =
                slot.chance == Chance::Possible && slot.kilobytes <= USUAL_KILOBYTES && !slot.is_an_assistants;
            // Hard links share a bit.
            !is_usual || *owners[slot.bit as usize].get_or_insert(*index) != *index
        };
        let unusual = (0..all.len() as u32).filter(is_unusual).collect();
        Self { all, owners, unusual }
    }
}

#[derive(Default)]
struct Segments {
    all: Vec<Arc<Segment>>,
    bits: HashMap<u64, (u32, Kind)>,
}

#[derive(Default)]
struct Known {
    root: PathBuf,
    /// Of the index's folder.
    stamps: Option<Stamps>,
    segments: Arc<Segments>,
    slots: Arc<Slots>,
    version: u64,
    is_outdated: bool,
    /// When the builder was last started, and how long to wait before the next time.
    asked: Option<(Instant, Duration)>,
}

/// A file with its chance to have what is needed, its size in KB, and whether it is in an assistant's folder.
type Sifted<'a> = (&'a File, Chance, u32, bool);

pub struct Sieve {
    snapshot: Snapshot,
    range: Range<usize>,
    segments: Arc<Segments>,
    slots: Arc<Slots>,
}

impl Known {
    fn load(&mut self, folder: &Path) {
        self.stamps = Some(Stamps::of([folder.to_owned()]));
        let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let open = |path: PathBuf| {
            let known = self.segments.all.iter().find(|segment| segment.path == path).cloned();
            known.or_else(|| Segment::open(&path).map(Arc::new))
        };
        let all: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|ending| ending == ENDING)).filter_map(open).collect();
        let (mut bits, mut first) = (HashMap::default(), 0);
        for segment in &all {
            bits.extend(segment.keys.iter().zip(first..).map(|(key, bit)| (*key, (bit, segment.kind))));
            first += segment.keys.len().next_multiple_of(8) as u32;
        }
        (self.segments, self.version) = (Arc::new(Segments { all, bits }), 0);
    }

    fn lay_over(&mut self, snapshot: &Snapshot) {
        let (mut all, mut unknown) = (0, 0);
        let slot = |file: &File| {
            let (bit, chance) = match file.key.and_then(|key| self.segments.bits.get(&key)) {
                Some((bit, Kind::Binary)) => (*bit, Chance::Binary),
                Some((bit, _)) => (*bit, Chance::Possible),
                None => (0, Chance::Unknown),
            };
            let cost = OPENING + file.size.min(OUTDATED / 2);
            (all, unknown) =
                (all + cost, unknown + if chance == Chance::Unknown && file.key.is_some() { cost } else { 0 });
            Slot {
                bit,
                chance,
                kilobytes: file.size.div_ceil(1024).try_into().unwrap_or(u32::MAX),
                is_an_assistants: file.is_an_assistants,
            }
        };
        (self.slots, self.version) = (Arc::new(Slots::of(snapshot.files.iter().map(slot).collect())), snapshot.version);
        self.is_outdated = all >= LARGE && unknown >= OUTDATED;
    }
}

impl Sieve {
    /// For the files under `folder`. `None` where a walk of that folder is the better way, or the only right one.
    pub fn of(call: &Call<'_>, folder: &ReadPath) -> Result<Option<Self>> {
        static KNOWN: Mutex<Vec<Known>> = Mutex::new(Vec::new());
        let root = &call.project().root;
        if !folder.real().starts_with(root) || !(folder.real() == root || (is_lasting(call) && folder.is_folder()?)) {
            return Ok(None);
        }
        let seen = Tree::with(call, |tree| (tree.has(folder) && !tree.is_remote).then(|| tree.snapshot.clone()))?;
        let (Some(snapshot), Ok(place)) = (seen.flatten(), builder::folder_of(root)) else { return Ok(None) };
        let mut projects = locked(&KNOWN);
        let found =
            projects.iter().position(|known| known.root == *root).or((projects.len() == MOST_PROJECTS).then_some(0));
        let found = found.map(|place| projects.remove(place)).filter(|known| known.root == *root);
        let known = projects.push_mut(found.unwrap_or_else(|| Known { root: root.clone(), ..Known::default() }));
        if !known.stamps.as_ref().is_some_and(Stamps::hold) {
            known.load(&place);
        }
        if known.version != snapshot.version {
            known.lay_over(&snapshot);
        }
        if !known.is_outdated {
            known.asked = None;
        } else if known.asked.is_none_or(|(last, pause)| last.elapsed() > pause) {
            // Without an index a search is only slower. If the builder cannot write, it is tried ever more rarely.
            let _ = builder::start(root, &snapshot.files);
            known.asked = Some((Instant::now(), known.asked.map_or(PAUSE, |(_, pause)| (pause * 2).min(PAUSE * 100))));
        }
        Ok(Some(Self {
            range: snapshot.under(folder.shown()),
            snapshot,
            segments: known.segments.clone(),
            slots: known.slots.clone(),
        }))
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    fn bits(&self, need: &Need) -> Vec<u8> {
        let of_segment = |segment: &Arc<Segment>| {
            segment.candidates(need).unwrap_or_else(|| {
                // It is damaged. Its files are searched, and the builder signs them again.
                let _ = std::fs::remove_file(&segment.path);
                vec![u8::MAX; segment.keys.len().div_ceil(8)]
            })
        };
        self.segments.all.iter().map(of_segment).collect::<Vec<_>>().concat()
    }

    fn at(&self, index: usize, bits: &[u8]) -> Sifted<'_> {
        let slot = self.slots.all[index];
        let is_out = slot.chance == Chance::Possible && bits[slot.bit as usize / 8] >> (slot.bit % 8) & 1 == 0;
        (
            &self.snapshot.files[index],
            if is_out { Chance::None } else { slot.chance },
            slot.kilobytes,
            slot.is_an_assistants,
        )
    }

    pub fn files(&self, need: &Need) -> impl Iterator<Item = Sifted<'_>> + use<'_> {
        let bits = self.bits(need);
        self.range.clone().map(move |index| self.at(index, &bits))
    }

    /// The same, less the texts of a usual size that cannot match and are no assistant's. Of those it gives the number.
    pub fn notable_files(&self, need: &Need) -> (Vec<Sifted<'_>>, usize) {
        let bits = self.bits(need);
        let bytes = bits.iter().enumerate().filter(|(_, byte)| **byte != 0);
        let set = bytes
            .flat_map(|(place, byte)| (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit| place * 8 + bit));
        let owners = set.filter_map(|bit| *self.slots.owners.get(bit)?).chain(self.slots.unusual.iter().copied());
        let mut indices: Vec<_> =
            owners.map(|index| index as usize).filter(|index| self.range.contains(index)).collect();
        indices.sort_unstable();
        (indices.iter().map(|index| self.at(*index, &bits)).collect(), self.range.len() - indices.len())
    }
}
