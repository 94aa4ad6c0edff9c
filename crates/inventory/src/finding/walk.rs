//! Brings a catalog up to date, by listing the folders and reading the files whose stamps differ.
//!
//! Security property: no link is followed to a folder. A link to a file outside the project never
//! becomes a source that hooks read unasked.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hushgate_formats::Format;

use super::catalog::{self, Catalog, Entry, Kind};
use super::choice;
use super::content::{self, Evidence};
use super::folders::{self, Listing};
use crate::files::{self, Content, Stamp};
use crate::git;

/// The limit on the entries of a catalog.
const MOST_ENTRIES: usize = 200_000;

/// A larger file is data, unless its name makes it a source. It is judged only when it is named.
const LARGEST_JUDGED: u64 = 2 << 20;

/// Masking one more secret takes a hook about as long as parsing this many bytes.
const COST_OF_A_SECRET: u64 = 1 << 10;

/// What a look at a part of the catalog has shown.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Glance {
    Same,
    /// Something has changed that makes no difference, and has its new stamp.
    Restamped,
    /// It takes a sweep to tell the sources.
    Outdated,
}

/// Checks the entries of `catalog`, which may be only a part.
pub(super) fn glance(catalog: &mut Catalog) -> Glance {
    if catalog.is_due() || has_index_changed(catalog) {
        return Glance::Outdated;
    }

    let is_whole = catalog.is_whole();
    let mut result = Glance::Same;
    for entry in &mut catalog.entries {
        let stamp = Stamp::of(&catalog.root.join(&entry.path));
        if entry.is_current(stamp) {
            continue;
        }
        if is_whole || stamp.is_none() || !is_still_the_same_kind(&catalog.root, entry, stamp) {
            return Glance::Outdated;
        }
        entry.restamp(stamp);
        result = Glance::Restamped;
    }
    result
}

/// Tells whether a folder has the same names that matter, or an ordinary file is still that.
fn is_still_the_same_kind(root: &Path, entry: &Entry, stamp: Option<Stamp>) -> bool {
    match entry.kind {
        Kind::Folder => sum_of(&folders::list(root, &entry.path)) == entry.measure,
        Kind::Ordinary => judge(root, entry, stamp).verdict == Verdict::Ordinary,
        _ => false,
    }
}

/// Checks every entry of `catalog`, and spends up to `time` on those that have changed.
pub(super) fn sweep(catalog: Catalog, time: Duration) -> Catalog {
    Walk::new(catalog, HashMap::new(), time).finish()
}

/// Searches from the `root`. Of what was `known`, it believes only that a file has no secret.
pub(super) fn afresh(root: PathBuf, known: Option<Catalog>, time: Duration) -> Catalog {
    let mut catalog = Catalog::new(root);
    let mut ordinary = HashMap::new();
    catalog.entries = vec![Entry::new(PathBuf::new(), Kind::Unlisted)];

    for entry in known.into_iter().flat_map(|known| known.entries) {
        if entry.kind == Kind::Ordinary {
            ordinary.insert(entry.path.clone(), entry);
        } else if entry.kind == Kind::Source {
            // A file that marks its folder as a cache must not make a known source unknown.
            catalog.entries.push(Entry::new(entry.path, Kind::Unjudged));
        }
    }
    Walk::new(catalog, ordinary, time).finish()
}

/// What tells an entry from all others. A file such as `.env` may take the place of a folder.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    path: PathBuf,
    is_folder: bool,
}

impl Identity {
    fn of(entry: &Entry) -> Self {
        Self {
            path: entry.path.clone(),
            is_folder: entry.kind.is_folder(),
        }
    }
}

/// One pass over a catalog.
struct Walk {
    catalog: Catalog,
    /// The files that an earlier catalog found no secret in.
    ordinary: HashMap<PathBuf, Entry>,
    /// The identities of all entries. They are collected when the first folder is listed.
    paths: Option<HashSet<Identity>>,
    deadline: Instant,
}

impl Walk {
    fn new(catalog: Catalog, ordinary: HashMap<PathBuf, Entry>, time: Duration) -> Self {
        Self {
            catalog,
            ordinary,
            paths: None,
            deadline: Instant::now() + time,
        }
    }

    fn finish(mut self) -> Catalog {
        self.catalog.swept = catalog::now();
        let index = index_stamp(&self.catalog.root);
        let has_index_changed = has_index_changed(&self.catalog);

        self.list_folders();
        let mut doubtful = self.judge_files();
        if has_index_changed {
            doubtful.extend(self.positions_of(|kind| kind == Kind::Committed));
        }
        self.ask_git(&doubtful);

        let mut catalog = self.catalog;
        catalog.entries.retain(|entry| !is_gone(entry));
        let mut kinds = catalog.entries.iter().map(|entry| entry.kind);
        catalog.index = kinds.any(|kind| kind == Kind::Committed).then_some(index);
        catalog.total = catalog.entries.len();
        catalog
    }

    fn positions_of(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<usize> {
        let entries = &self.catalog.entries;
        Vec::from_iter((0..entries.len()).filter(|&at| is_wanted(entries[at].kind)))
    }

    /// Lists each folder that has changed, and those that this brings up, the nearest first.
    fn list_folders(&mut self) {
        let mut at = 0;
        while at < self.catalog.entries.len() {
            if self.catalog.entries[at].kind.is_folder() {
                self.check_folder(at);
            }
            at += 1;
        }
    }

    fn check_folder(&mut self, at: usize) {
        let root = &self.catalog.root;
        let entry = &mut self.catalog.entries[at];
        let path = root.join(&entry.path);
        let stamp = Stamp::of(&path);
        if entry.is_current(stamp) {
            return;
        }
        if Instant::now() > self.deadline {
            *entry = Entry::new(entry.path.clone(), Kind::Unlisted);
            return;
        }

        // A link or a file may have taken the place of a folder that was listed before.
        let is_replaced = entry.kind == Kind::Folder && !folders::is_inside(root, &path);
        let stamp = stamp.filter(|stamp| stamp.is_folder() && !is_replaced);
        entry.kind = Kind::Folder;
        entry.restamp(stamp);
        if stamp.is_some() {
            let listing = folders::list(root, &entry.path);
            entry.measure = sum_of(&listing);
            self.add(listing);
        }
    }

    /// Adds what is new in `listing`.
    fn add(&mut self, listing: Listing) {
        let entries = &mut self.catalog.entries;
        let paths = self
            .paths
            .get_or_insert_with(|| entries.iter().map(Identity::of).collect());
        self.catalog.has_overflowed |= listing.is_cut_short;

        for entry in listing.entries {
            if entries.len() >= MOST_ENTRIES {
                self.catalog.has_overflowed = true;
            } else if paths.insert(Identity::of(&entry)) {
                let known = self.ordinary.remove(&entry.path);
                entries.push(known.filter(|_| !entry.kind.is_folder()).unwrap_or(entry));
            }
        }
    }

    /// Reads each file that has changed, the likeliest sources first.
    ///
    /// It returns the positions of those that are sources unless git has them.
    fn judge_files(&mut self) -> Vec<usize> {
        let mut changed = Vec::new();
        let positions = self.positions_of(|kind| !kind.is_folder());
        let Catalog { root, entries, .. } = &mut self.catalog;
        for at in positions {
            let entry = &mut entries[at];
            let stamp = Stamp::of(&root.join(&entry.path));
            if !entry.is_current(stamp) {
                changed.push((choice::rank(root, entry), at, stamp));
            }
        }
        changed.sort_by_key(|(rank, ..)| *rank);

        let mut doubtful = Vec::new();
        for (rank, at, stamp) in changed {
            let entry = &mut entries[at];
            let is_urgent = entry.kind == Kind::Source || rank.is_by_name() || stamp.is_none();
            if !is_urgent && Instant::now() > self.deadline {
                *entry = Entry::new(entry.path.clone(), Kind::Unjudged);
                continue;
            }

            let stamp = stamp.filter(|stamp| !stamp.is_folder());
            entry.restamp(stamp);
            let Judged { verdict, cost } = judge(root, entry, stamp);
            entry.measure = cost;
            entry.kind = match verdict {
                Verdict::Ordinary => Kind::Ordinary,
                Verdict::KeyStore => Kind::KeyStore,
                // A source stays one after `git add`, or `git diff --cached` would show it.
                Verdict::SourceUnlessCommitted if !entry.kind.is_source() => {
                    doubtful.push(at);
                    Kind::Source
                }
                Verdict::SourceUnlessCommitted | Verdict::Source => Kind::Source,
            };
        }
        doubtful
    }

    /// Settles whether the files at these `positions` are sources or are committed.
    fn ask_git(&mut self, positions: &[usize]) {
        let Catalog { root, entries, .. } = &mut self.catalog;
        let paths = Vec::from_iter(positions.iter().map(|&at| root.join(&entries[at].path)));
        let committed = git::unchanged_among(&paths);
        for (&at, path) in positions.iter().zip(&paths) {
            entries[at].kind = if committed.contains(path) {
                Kind::Committed
            } else {
                Kind::Source
            };
        }
    }
}

/// What a file's name and text say of it.
#[derive(PartialEq, Eq)]
enum Verdict {
    Ordinary,
    KeyStore,
    Source,
    SourceUnlessCommitted,
}

/// A verdict, with what it would cost every hook to read the file, in bytes.
struct Judged {
    verdict: Verdict,
    cost: u64,
}

/// Judges the file of `entry`, which now has `stamp`.
fn judge(root: &Path, entry: &Entry, stamp: Option<Stamp>) -> Judged {
    let path = root.join(&entry.path);
    let size = stamp.map_or(0, Stamp::size);
    let mut verdict = Verdict::Source;
    let secrets = match (content::format_by_name(&path), content::syntax_of(&path)) {
        _ if size == 0 => 0,
        (Some(format), _) if format.is_env_file() || size > LARGEST_JUDGED => 1,
        (Some(format), _) => count_secrets(&path, format, Evidence::None),
        (None, Some(format)) if size <= LARGEST_JUDGED => {
            verdict = Verdict::SourceUnlessCommitted;
            count_secrets(&path, format, Evidence::Strong)
        }
        (None, _) => {
            verdict = Verdict::KeyStore;
            usize::from(content::is_key_store(&path))
        }
    };

    // Giving a secret's field a harmless name must not keep its file from being read.
    let was_source = entry.kind == Kind::Source && size > 0;
    let mut cost = size.max(secrets as u64 * COST_OF_A_SECRET);
    if secrets == 0 && !was_source {
        verdict = Verdict::Ordinary;
    } else if !folders::is_inside(root, &path) {
        // Working trees and deployments link to shared secrets. As surplus, `doctor` lists them.
        let is_shared = secrets > 0 && verdict != Verdict::KeyStore && path.is_symlink();
        verdict = if is_shared {
            Verdict::Source
        } else {
            Verdict::Ordinary
        };
        cost = u64::MAX;
    }
    Judged { verdict, cost }
}

/// Counts the secrets of the file at `path` for which there is the `least` evidence.
fn count_secrets(path: &Path, format: Format, least: Evidence) -> usize {
    match files::read(path) {
        Ok(Content::Bytes(bytes)) => content::count_secrets(path, &bytes, format, least),
        Ok(Content::Pipe | Content::Absent) => 0,
        // Whoever reads a source by name will say what is wrong with it.
        Err(_) => usize::from(least == Evidence::None),
    }
}

/// Tells whether there is nothing at the path of `entry`, and its return would be noticed.
///
/// Git's own folder changes too often to be an entry, so those in it stay.
fn is_gone(entry: &Entry) -> bool {
    let is_gits = entry.path == Path::new(".git/config") || entry.path == Path::new(".git/modules");
    entry.stamp == Stamp::fingerprint(None) && !is_gits && entry.depth() > 0
}

/// Sums up the names in `listing`, in whichever order they come.
fn sum_of(listing: &Listing) -> u64 {
    let mut sum = 0_u64;
    for entry in &listing.entries {
        let mut hasher = DefaultHasher::new();
        Identity::of(entry).hash(&mut hasher);
        sum = sum.wrapping_add(hasher.finish());
    }
    sum
}

fn has_index_changed(catalog: &Catalog) -> bool {
    catalog
        .index
        .is_some_and(|known| known == Stamp::UNSETTLED || known != index_stamp(&catalog.root))
}

/// Returns the stamp of the index of the repository, or of the linked working tree, at `root`.
fn index_stamp(root: &Path) -> u64 {
    let git = root.join(".git");
    let link = files::read_text(&git).ok().flatten().unwrap_or_default();
    let folder = match link.strip_prefix("gitdir:") {
        Some(folder) => root.join(folder.trim()),
        None => git,
    };
    Stamp::fingerprint(Stamp::of(&folder.join("index")))
}
