//! Looks for sources in folders, and for the paths that a pattern matches.
//!
//! Security property: a search that stops at its limit says so. It never passes for one that found
//! everything.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_platform::log::debug;

use crate::{files, is_source};

/// The folders that hold other people's code, or what a tool made.
const OTHER_PEOPLES: [&str; 6] = [".git", "node_modules", "target", "vendor", ".venv", "venv"];

/// How far below a folder a search looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Depth {
    /// It looks at the folder's own files.
    Flat,
    /// It looks into all folders below, except for other people's.
    Deep,
    /// It also looks into the folders that symbolic links lead to.
    ThroughLinks,
}

/// The search has looked at as many names as it may, and has come to this path.
#[derive(Debug)]
pub(super) struct Exhausted(pub PathBuf);

/// What tells a folder from all others, by whichever path it is reached.
#[derive(PartialEq, Eq, Hash)]
struct FolderId {
    device: u64,
    inode: u64,
}

/// A search that may look at a fixed number of names in all.
pub(crate) struct Search {
    /// The sources that were found.
    pub sources: BTreeSet<PathBuf>,
    /// The files that were named, and are sources if they hold a secret.
    pub named_settings: Vec<PathBuf>,
    /// Such files in the folders that were searched in depth, the nearest first.
    pub settings_below: Vec<PathBuf>,
    names_left: usize,
    /// The folders that were searched in depth.
    searched: HashSet<FolderId>,
}

impl Search {
    pub fn new(most_names: usize) -> Self {
        Self {
            sources: BTreeSet::new(),
            named_settings: Vec::new(),
            settings_below: Vec::new(),
            names_left: most_names,
            searched: HashSet::new(),
        }
    }

    /// Counts one look at a name in or at `path`.
    pub(super) fn count(&mut self, path: &Path) -> Result<(), Exhausted> {
        if self.names_left == 0 {
            return Err(Exhausted(path.to_owned()));
        }
        self.names_left -= 1;
        Ok(())
    }

    /// Adds `path`, which a command names, if it may be a source.
    pub fn add_named(&mut self, path: PathBuf) {
        if is_source(&path) {
            self.sources.insert(path);
        } else if Format::of_syntax(&path).is_some() {
            self.named_settings.push(path);
        }
    }

    /// Adds `path`, which a search of this `depth` has come across, if it may be a source.
    fn add_file(&mut self, path: PathBuf, depth: Depth) {
        if is_source(&path) {
            self.sources.insert(path);
        } else if depth != Depth::Flat && Format::of_syntax(&path).is_some() {
            self.settings_below.push(path);
        }
    }

    /// Adds the sources in `root`, the nearest first.
    pub(super) fn add_folder(&mut self, root: &Path, depth: Depth) -> Result<(), Exhausted> {
        let mut folders = VecDeque::from([root.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            if depth != Depth::Flat && !self.enter(&folder) {
                continue;
            }
            if is_kernels(&folder) {
                continue;
            }
            for entry in files::entries(&folder) {
                self.count(root)?;
                if !is_folder(&entry, depth) {
                    self.add_file(entry.path(), depth);
                } else if depth != Depth::Flat && !is_other_peoples(&entry.file_name()) {
                    folders.push_back(entry.path());
                }
            }
        }
        Ok(())
    }

    /// Returns the paths that `pattern` matches, where `*` and `?` stand for parts of one name.
    ///
    /// A name without those is taken as it is, so the paths need not exist.
    pub(super) fn expand(&mut self, pattern: &Path) -> Result<Vec<PathBuf>, Exhausted> {
        let mut paths = vec![PathBuf::new()];
        for name in pattern {
            paths = match wildcard(name) {
                Some(wildcard) => self.matches_in(&paths, &wildcard)?,
                None => paths.iter().map(|path| path.join(name)).collect(),
            };
        }
        Ok(paths)
    }

    /// Returns what `folders` hold under a name that `wildcard` matches.
    fn matches_in(
        &mut self,
        folders: &[PathBuf],
        wildcard: &glob::Pattern,
    ) -> Result<Vec<PathBuf>, Exhausted> {
        let mut paths = Vec::new();
        for folder in folders {
            for entry in files::entries(folder) {
                self.count(folder)?;
                if wildcard.matches(&entry.file_name().to_string_lossy()) {
                    paths.push(entry.path());
                }
            }
        }
        Ok(paths)
    }

    /// Records that `folder` is searched. Returns false if it was before, or does not exist.
    fn enter(&mut self, folder: &Path) -> bool {
        let Ok(metadata) = folder.metadata() else {
            return false;
        };
        self.searched.insert(FolderId {
            device: metadata.dev(),
            inode: metadata.ino(),
        })
    }
}

/// Returns `name` as a pattern, if it has a `*` or a `?` and is a valid one.
fn wildcard(name: &OsStr) -> Option<glob::Pattern> {
    let name = name.to_str()?;
    if !name.contains(['*', '?']) {
        return None;
    }
    glob::Pattern::new(name).ok()
}

/// Tells whether `folder` is the kernel's. Those hold no sources, and link back to everything else.
fn is_kernels(folder: &Path) -> bool {
    folder.starts_with("/proc") || folder.starts_with("/sys")
}

/// Tells whether `entry` is a folder, or a link to one that a search of this `depth` follows.
fn is_folder(entry: &DirEntry, depth: Depth) -> bool {
    let Ok(kind) = entry.file_type() else {
        return false;
    };
    kind.is_dir() || (depth == Depth::ThroughLinks && kind.is_symlink() && entry.path().is_dir())
}

fn is_other_peoples(name: &OsStr) -> bool {
    OTHER_PEOPLES.iter().any(|listed| name == *listed)
}

/// Tells whether a folder called `name` holds the project's own files, and not other people's code,
/// what a tool made, or a cache.
pub(crate) fn is_projects_own(name: &OsStr) -> bool {
    !is_other_peoples(name) && name != ".cache"
}

/// Returns every path that `pattern` matches, where `*` and `?` stand for parts of one name.
pub fn expand_pattern(pattern: &Path) -> Vec<PathBuf> {
    Search::new(usize::MAX).expand(pattern).unwrap_or_default()
}

/// Returns the sources in the `most_folders` folders nearest to `root`, which is the first of them.
/// Folders of other people's code are left out.
///
/// It does not say whether there were more folders, so a caller that must know every source passes
/// `usize::MAX`.
pub fn sources_below(root: &Path, most_folders: usize) -> Vec<PathBuf> {
    let mut search = Search::new(usize::MAX);
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..most_folders {
        let Some(folder) = folders.pop_front() else {
            break;
        };
        if is_kernels(&folder) {
            continue;
        }
        for entry in files::entries(&folder) {
            if !is_folder(&entry, Depth::Deep) {
                search.add_file(entry.path(), Depth::Flat);
            } else if is_projects_own(&entry.file_name()) {
                folders.push_back(entry.path());
            }
        }
    }

    if !folders.is_empty() {
        debug!(
            "a search for sources left deeper folders out",
            root = root,
            limit = most_folders
        );
    }
    Vec::from_iter(search.sources)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::Scratch;

    fn found(scratch: &Scratch, depth: Depth) -> usize {
        let mut search = Search::new(100);
        search
            .add_folder(&scratch.context.directory, depth)
            .unwrap();
        search.sources.len()
    }

    #[test]
    fn each_depth_finds_more_and_a_loop_of_links_ends() {
        let scratch = Scratch::new();
        for name in [".env", "app/.env", "node_modules/a/.env", "~/other/.env"] {
            scratch.write(name, "");
        }
        symlink(scratch.path("~/other"), scratch.path("other")).unwrap();
        symlink("..", scratch.path("app/up")).unwrap();

        assert_eq!(found(&scratch, Depth::Flat), 1);
        assert_eq!(found(&scratch, Depth::Deep), 2);
        assert_eq!(found(&scratch, Depth::ThroughLinks), 3);
    }

    #[test]
    fn a_limit_on_folders_keeps_the_nearest_sources() {
        let scratch = Scratch::new();
        let near = scratch.write("a/.env", "");
        let far = scratch.write("a/b/.env", "");
        scratch.write(".cache/.env", "");
        let root = &scratch.context.directory;

        assert_eq!(sources_below(root, 2), std::slice::from_ref(&near));
        assert_eq!(sources_below(root, usize::MAX), [near, far]);
    }

    #[test]
    fn a_star_stands_for_a_part_of_one_name() {
        let scratch = Scratch::new();
        let path = scratch.write("a/.env", "");
        scratch.write("a/b/.env", "");

        assert_eq!(expand_pattern(&scratch.path("*/.en?")), [path]);
    }
}
