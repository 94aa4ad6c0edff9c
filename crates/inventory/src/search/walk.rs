//! Looks for sources in folders, and for the paths that a pattern matches.
//!
//! Security property: a search that stops at its limit says so. It never passes for one that found everything.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_core::text::is_among;
use hushgate_formats::Format;

const OTHER_PEOPLES: &str = ".git node_modules target vendor .venv venv";

/// How far below a folder a search looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// At its own files.
    Flat,
    /// Into all its folders, but for other people's.
    Deep,
    /// Through symbolic links too.
    ThroughLinks,
}

/// The search has looked at as many names as it may, and has come to this path.
#[derive(Debug)]
pub struct Exhausted(pub PathBuf);

/// A search that may look at a fixed number of names in all.
pub struct Search {
    pub sources: BTreeSet<PathBuf>,
    names_left: usize,
    /// The device and inode of each folder that was searched in depth.
    searched: HashSet<(u64, u64)>,
}

impl Search {
    pub fn new(most_names: usize) -> Self {
        Self {
            sources: BTreeSet::new(),
            names_left: most_names,
            searched: HashSet::new(),
        }
    }

    /// Counts one look at a name in or at `path`.
    pub fn count(&mut self, path: &Path) -> Result<(), Exhausted> {
        self.names_left = self
            .names_left
            .checked_sub(1)
            .ok_or_else(|| Exhausted(path.to_owned()))?;
        Ok(())
    }

    /// Adds `path` if its name makes it a source.
    pub fn add_file(&mut self, path: PathBuf) {
        if Format::of_path(&path).is_some() {
            self.sources.insert(path);
        }
    }

    /// Adds the sources in `root`.
    pub fn add_folder(&mut self, root: &Path, depth: Depth) -> Result<(), Exhausted> {
        let mut folders = VecDeque::from([root.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            if depth != Depth::Flat && !self.is_new(&folder) {
                continue;
            }
            for entry in entries(&folder) {
                self.count(root)?;
                if !is_folder(&entry, depth) {
                    self.add_file(entry.path());
                } else if depth != Depth::Flat && !is_other_peoples(&entry.file_name()) {
                    folders.push_back(entry.path());
                }
            }
        }
        Ok(())
    }

    /// The paths that `pattern` matches, where `*` and `?` stand for parts of one name.
    pub fn expand(&mut self, pattern: &Path) -> Result<Vec<PathBuf>, Exhausted> {
        let mut paths = vec![PathBuf::new()];
        for name in pattern {
            let wildcard = name.to_str().filter(|name| name.contains(['*', '?']));
            let Some(wildcard) = wildcard.and_then(|name| glob::Pattern::new(name).ok()) else {
                paths = paths.iter().map(|path| path.join(name)).collect();
                continue;
            };
            for folder in std::mem::take(&mut paths) {
                for entry in folder.read_dir().into_iter().flatten().flatten() {
                    self.count(&folder)?;
                    if wildcard.matches(&entry.file_name().to_string_lossy()) {
                        paths.push(entry.path());
                    }
                }
            }
        }
        Ok(paths)
    }

    fn is_new(&mut self, folder: &Path) -> bool {
        folder
            .metadata()
            .is_ok_and(|found| self.searched.insert((found.dev(), found.ino())))
    }
}

/// What is in `folder`. The kernel's own folders hold no sources, and link back to everything else.
fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_kernels = folder.starts_with("/proc") || folder.starts_with("/sys");
    (!is_kernels)
        .then(|| folder.read_dir().ok())
        .flatten()
        .into_iter()
        .flatten()
        .flatten()
}

fn is_folder(entry: &DirEntry, depth: Depth) -> bool {
    let Ok(kind) = entry.file_type() else {
        return false;
    };
    kind.is_dir() || (depth == Depth::ThroughLinks && kind.is_symlink() && entry.path().is_dir())
}

/// Whether a folder called `name` holds other people's code, or what a tool made.
pub fn is_other_peoples(name: &OsStr) -> bool {
    is_among(OTHER_PEOPLES, &name.to_string_lossy())
}

/// Returns every path that `pattern` matches.
pub fn expand_pattern(pattern: &Path) -> Vec<PathBuf> {
    Search::new(usize::MAX).expand(pattern).unwrap_or_default()
}

/// The sources in `root` and its nearest `most_folders` folders, leaving out those of other people's code.
///
/// It does not say whether there were more folders, so a caller that must know every source passes `usize::MAX`.
pub fn sources_below(root: &Path, most_folders: usize) -> Vec<PathBuf> {
    let mut search = Search::new(usize::MAX);
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..most_folders {
        let Some(folder) = folders.pop_front() else {
            break;
        };
        for entry in entries(&folder) {
            if !is_folder(&entry, Depth::Deep) {
                search.add_file(entry.path());
            } else if !is_other_peoples(&entry.file_name()) && entry.file_name() != ".cache" {
                folders.push_back(entry.path());
            }
        }
    }
    Vec::from_iter(search.sources)
}
