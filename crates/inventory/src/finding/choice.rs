//! Chooses the sources that every hook reads, and the entries whose stamps it checks.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::catalog::{Catalog, Entry, Kind};
use super::content;

/// A catalog of up to this many entries is checked whole by every hook.
const SMALL_CATALOG: usize = 400;

/// How many entries of a larger catalog every hook checks, beside the sources.
const MOST_NEAR: usize = 128;

/// How many of those are chosen because they have changed last.
const MOST_RECENT: usize = 32;

/// A file counts as this much deeper than a folder, whose one stamp covers many new files.
const FILE_HANDICAP: usize = 2;

/// A folder with more sources than this holds data.
const MOST_IN_A_FOLDER: usize = 40;

/// What every hook may read of the sources by name, of those by content, and of test data.
const BY_NAME: Allowance = Allowance::new(200, 4 << 20);
const BY_CONTENT: Allowance = Allowance::new(100, 512 << 10);
const OF_DATA: Allowance = Allowance::new(16, 64 << 10);

/// A larger source by content would slow every hook.
const LARGEST_BY_CONTENT: u64 = 256 << 10;

/// The folders that hold what tests use.
#[rustfmt::skip]
const DATA_FOLDERS: [&str; 10] = [
    "fixture", "fixtures", "__fixtures__", "testdata", "test-data", "test_data", "__snapshots__",
    "snapshots", "cassettes", "__mocks__",
];

/// The parts of a path which suggest that its file has settings.
#[rustfmt::skip]
const TELLING_PARTS: [&str; 12] = [
    "conf", "secret", "cred", "setting", "auth", "key", "application", "values", "compose",
    "local", "prod", "account",
];

/// How likely a file is to hold secrets that are in use. The likeliest sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    group: Group,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    ByName,
    Telling,
    Other,
    Data,
}

impl Rank {
    pub fn is_by_name(self) -> bool {
        self.group == Group::ByName
    }
}

/// How many more files may be read, and how many bytes.
struct Allowance {
    files: usize,
    bytes: u64,
}

impl Allowance {
    const fn new(files: usize, bytes: u64) -> Self {
        Self { files, bytes }
    }

    /// Uses up what a file of this `size` needs, and returns whether that much was left.
    fn take(&mut self, size: u64) -> bool {
        if self.files == 0 || size > self.bytes {
            return false;
        }
        self.files -= 1;
        self.bytes -= size;
        true
    }
}

pub(super) fn rank(root: &Path, entry: &Entry) -> Rank {
    let path = entry.path.to_string_lossy().to_ascii_lowercase();
    let group = if path.split('/').any(|name| DATA_FOLDERS.contains(&name)) {
        Group::Data
    } else if content::format_by_name(&root.join(&entry.path)).is_some() {
        Group::ByName
    } else if TELLING_PARTS.iter().any(|part| path.contains(part)) {
        Group::Telling
    } else {
        Group::Other
    };
    Rank {
        group,
        depth: entry.depth(),
    }
}

/// Marks as surplus the sources that do not fit a hook, and puts all in the order of their rank.
pub(super) fn admit_sources(catalog: &mut Catalog) {
    let is_source = |entry: &mut Entry| entry.kind.is_source();
    let sources = Vec::from_iter(catalog.entries.extract_if(.., is_source));
    let mut counts: HashMap<PathBuf, usize> = HashMap::new();
    for source in &sources {
        *counts.entry(source.path.with_file_name("")).or_default() += 1;
    }

    let mut ranked = Vec::new();
    for source in sources {
        let mut rank = rank(&catalog.root, &source);
        if !rank.is_by_name() && counts[&source.path.with_file_name("")] > MOST_IN_A_FOLDER {
            rank.group = Group::Data;
        }
        ranked.push((rank, source));
    }
    ranked.sort_by(|(a, first), (b, second)| (a, &first.path).cmp(&(b, &second.path)));

    let mut by_name = BY_NAME;
    let mut by_content = BY_CONTENT;
    let mut of_data = OF_DATA;
    for (rank, mut source) in ranked {
        let size = source.measure;
        let fits = match rank.group {
            Group::ByName => by_name.take(size),
            Group::Telling | Group::Other => size <= LARGEST_BY_CONTENT && by_content.take(size),
            Group::Data => of_data.take(size),
        };
        source.kind = if fits { Kind::Source } else { Kind::Surplus };
        catalog.entries.push(source);
    }
}

/// Returns the part of `catalog` that every hook checks.
///
/// That is the sources and their folders, what has changed last, and what is nearest to the root.
pub(super) fn near_part(catalog: &Catalog) -> Catalog {
    let mut sources = Vec::new();
    let mut others = Vec::new();
    for entry in &catalog.entries {
        if entry.kind == Kind::Source {
            sources.push(entry);
        } else if !entry.kind.is_pending() {
            others.push(entry);
        }
    }
    if catalog.total <= SMALL_CATALOG && sources.len() + others.len() == catalog.total {
        return catalog.clone();
    }

    others.retain(|entry| matches!(entry.kind, Kind::Folder | Kind::Ordinary | Kind::Committed));
    others.sort_by_key(|entry| Reverse(entry.changed));
    let holders: HashSet<&Path> = sources
        .iter()
        .filter_map(|source| source.path.parent())
        .collect();
    if let Some(older) = others.get_mut(MOST_RECENT..) {
        older.sort_by_cached_key(|entry| distance(entry, &holders));
    }
    others.truncate(MOST_NEAR);

    Catalog {
        entries: others.into_iter().chain(sources).cloned().collect(),
        root: catalog.root.clone(),
        ..*catalog
    }
}

/// Tells how far `entry` is from where new sources turn up. `holders` are the sources' folders.
fn distance(entry: &Entry, holders: &HashSet<&Path>) -> usize {
    if !entry.kind.is_folder() {
        entry.depth() + FILE_HANDICAP
    } else if holders.contains(entry.path.as_path()) {
        entry.depth().min(1)
    } else {
        entry.depth() * 2
    }
}
