//! Reads what git's index has for a file, without starting git.
//!
//! An agent can write nearly all of a repository, so every file here is hostile input. What is
//! malformed, unknown or past one of these limits counts as not being in git:
//!
//! | What | Limit |
//! |---|---|
//! | An index | 2 million entries, 8 KiB a name, and 64 MiB in memory for each of its two files |
//! | A blob | 8 MiB |
//! | A chain of deltas | 4,095 links, each of at most 32 MiB |
//! | One question | 128 MiB inflated, or eight times as much copied |
//!
//! Security property: a blob is returned only if it matches its id, and was made only of bytes that
//! the agent can read.

mod bitmap;
mod budget;
mod delta;
mod entries;
mod id;
mod index;
mod numbers;
mod objects;
mod pack;
mod recent;
mod repository;
mod sight;
mod staged;
mod table;
#[cfg(test)]
mod tests;
mod watch;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use hushgate_platform::log::debug;

use self::id::Kind;
use self::index::Index;
use self::objects::Objects;
use self::recent::Recent;
use self::repository::Repository;
pub use self::sight::{SIGHT_MARGIN, Sight};
use self::staged::Blob;
pub use self::staged::Staged;
use self::watch::Watch;

/// The most files that [`Reader::named_like`] lists.
const MOST_LISTED: usize = 20_000;

/// Reads indexes and blobs, and remembers the last few for as long as their files stay the same.
#[derive(Default)]
pub struct Reader {
    /// By git's folder. `None` stands for an index that cannot be read.
    indexes: Recent<Option<Index>>,
    files: Recent<Staged>,
}

impl Reader {
    /// Returns what git's index has for the file at `path`, as far as that is within `sight`.
    pub fn staged(&mut self, path: &Path, sight: &dyn Sight) -> &mut Staged {
        let mut file = self.files.take(path);
        if !file.is_current() {
            let mut watch = Watch::default();
            let blobs = self.read_blobs(path, sight, &mut watch, &mut file.content);
            file.content.blobs = blobs.unwrap_or_default();
            file.size = file.content.texts().map(<[u8]>::len).sum();
            file.watch = Some(watch);
        }
        &mut self.files.put(file).content
    }

    /// Lists the tracked files below `folder` whose own names begin with `start`.
    pub fn named_like(&mut self, folder: &Path, start: &[u8], sight: &dyn Sight) -> Listing {
        let mut watch = Watch::default();
        let mut paths = Vec::new();
        if let Some(repository) = Repository::around(folder, sight, &mut watch)
            && let Some(index) = self.index(&repository, sight, &mut watch)
        {
            index.visit_names(|name| {
                if paths.len() < MOST_LISTED && own_name(name).starts_with(start) {
                    paths.extend(below(&repository.prefix, name).map(|rest| folder.join(rest)));
                }
            });
        }
        paths.dedup();
        Listing { paths, watch }
    }

    /// Reads the blobs of the file at `path`, except for those that it can take from `earlier`.
    fn read_blobs(
        &mut self,
        path: &Path,
        sight: &dyn Sight,
        watch: &mut Watch,
        earlier: &mut Staged,
    ) -> Option<Vec<Blob>> {
        let repository = Repository::around(path.parent()?, sight, watch)?;
        let index = self.index(&repository, sight, watch)?;
        let name = repository.prefix.join(path.file_name()?);
        let name = name.as_os_str().as_bytes();

        let mut ids = index.ids_of(name);
        let tree = index.tree_above(name);
        if ids.is_empty() && tree.is_none() {
            return None;
        }
        let mut objects = Objects::open(&repository.folders.common, sight, watch)?;
        if let Some((tree, rest)) = tree {
            ids = vec![objects.find_in_tree(tree, rest)?];
        }

        let mut blobs = Vec::new();
        for id in ids {
            if let Some(blob) = earlier.take(&id) {
                blobs.push(blob);
            } else if let Some(bytes) = objects.read(&id, Kind::Blob) {
                blobs.push(Blob::new(id, bytes));
            } else {
                debug!(
                    "ignored a staged file, because its blob is missing, forged or too large",
                    path = path
                );
            }
        }
        Some(blobs)
    }

    fn index(
        &mut self,
        repository: &Repository,
        sight: &dyn Sight,
        watch: &mut Watch,
    ) -> Option<&Index> {
        let folder = &repository.folders.own;
        let mut index = self.indexes.take(folder);
        if !index.is_current() {
            // The old one goes first, so that the two never take memory together.
            index.content = None;
            let mut own_watch = Watch::default();
            index.content = Index::read(folder, sight, &mut own_watch);
            index.size = index.content.as_ref().map_or(0, Index::size);
            index.watch = Some(own_watch);
            if index.content.is_none() {
                debug!("found no index that can be read", folder = folder);
            }
        }
        watch.join(index.watch.as_ref()?);
        self.indexes.put(index).content.as_ref()
    }
}

/// Some of the files that an index had.
pub struct Listing {
    pub paths: Vec<PathBuf>,
    watch: Watch,
}

impl Listing {
    /// Tells whether the index is still the same.
    pub fn is_current(&self) -> bool {
        self.watch.is_current()
    }
}

/// Returns what follows the last slash of a `name` in an index.
fn own_name(name: &[u8]) -> &[u8] {
    memchr::memrchr(b'/', name).map_or(name, |slash| &name[slash + 1..])
}

/// Returns what follows `prefix` in a `name`, unless that is forged to lead elsewhere.
fn below<'n>(prefix: &Path, name: &'n [u8]) -> Option<&'n Path> {
    let rest = Path::new(OsStr::from_bytes(name))
        .strip_prefix(prefix)
        .ok()?;
    let mut parts = rest.components();
    parts
        .all(|part| matches!(part, Component::Normal(_)))
        .then_some(rest)
}
