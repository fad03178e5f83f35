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

/// All that a usual search needs to know of a file. It is small, since each search passes over all of them.
#[derive(Clone, Copy)]
struct Slot {
    /// Its bit among those of all the segments.
    bit: u32,
    kilobytes: u32,
    chance: Chance,
    is_an_assistants: bool,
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
    slots: Arc<Vec<Slot>>,
    version: u64,
    is_outdated: bool,
    /// When the builder was last started, and how long to wait before the next time.
    asked: Option<(Instant, Duration)>,
}

pub struct Sieve {
    snapshot: Snapshot,
    range: Range<usize>,
    segments: Arc<Segments>,
    slots: Arc<Vec<Slot>>,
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
        (self.slots, self.version) = (Arc::new(snapshot.files.iter().map(slot).collect()), snapshot.version);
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

    /// Each file with its chance to have what is needed, its size in KB, and whether it is in an assistant's folder.
    pub fn files(&self, need: &Need) -> impl Iterator<Item = (&File, Chance, u32, bool)> + use<'_> {
        let of_segment = |segment: &Arc<Segment>| {
            segment.candidates(need).unwrap_or_else(|| {
                // It is damaged. Its files are searched, and the builder signs them again.
                let _ = std::fs::remove_file(&segment.path);
                vec![u8::MAX; segment.keys.len().div_ceil(8)]
            })
        };
        let bits = self.segments.all.iter().map(of_segment).collect::<Vec<_>>().concat();
        self.snapshot.files[self.range.clone()].iter().zip(&self.slots[self.range.clone()]).map(move |(file, slot)| {
            let is_out = slot.chance == Chance::Possible && bits[slot.bit as usize / 8] >> (slot.bit % 8) & 1 == 0;
            (file, if is_out { Chance::None } else { slot.chance }, slot.kilobytes, slot.is_an_assistants)
        })
    }
}
