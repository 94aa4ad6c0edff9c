//! The files that the kernel knows, each under the number of its node.
//!
//! A node stands for one file on the disk, under all of its names. Its number is that of the file's
//! inode where that is free. `names` has the tree that the nodes form.

mod names;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuser::FileType;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use smallvec::SmallVec;

use self::names::Folder;
pub use self::names::{Known, Name, path_after_move};
use super::changes::Watch;
use super::stamp::Stamp;

/// The number that FUSE gives to the top folder.
pub const ROOT: u64 = 1;

/// The first bit of an inode number that tells the files of another device from the folder's own.
const DEVICE_SHIFT: usize = 44;

/// How many descriptors a view keeps open at most, however many it may have.
const MOST_KEPT_OPEN: u64 = 20_000;

/// A file, folder or link that the kernel knows.
pub struct Node {
    /// The inode number that the sandbox is told.
    pub inode: u64,
    pub kind: FileType,
    /// The state of the file when the kernel last learnt of it.
    pub told: Stamp,
    /// What the kernel's pages of it were made from, if they may be used again.
    pub pages: Option<Stamp>,
    /// What the pages will be made from that the kernel reads after it has dropped the others.
    pub pages_to_come: Option<Stamp>,
    /// Whether a read has met a copy of a value in it.
    pub has_copies: bool,
    /// How many secrets had been found in it at the last such read.
    pub found_values: u16,
    /// Whether it stands for any file that comes to have its name, as a source with a draft does.
    pub follows_name: bool,
    /// Whether it was made without a name, and has not got one yet.
    pub awaits_name: bool,
    /// Whether its file is gone, so that another with the same number must get a node of its own.
    pub is_retired: bool,
    names: SmallVec<[Name; 1]>,
    /// How often the kernel has looked it up, less how often it has forgotten it.
    lookups: u64,
}

/// All the nodes of one view.
pub struct Nodes {
    root: PathBuf,
    by_id: HashMap<u64, Box<Node>>,
    /// The nodes whose number is not that of their inode, by that.
    by_inode: HashMap<u64, u64>,
    folders: HashMap<u64, Folder>,
    /// The folders that are watched, by the number of their watch.
    by_watch: HashMap<i32, u64>,
    /// Where each node that has no name was last.
    former_paths: HashMap<u64, PathBuf>,
    /// Descriptors that keep files in reach, whatever becomes of their names.
    pins: HashMap<u64, Arc<File>>,
    /// Descriptors of files whose pages the kernel has, which spare opening those again.
    kept_open: HashMap<u64, Arc<File>>,
    most_kept_open: usize,
    /// The devices that have been met. The first is that of the top folder.
    devices: Vec<u64>,
    /// How many names are recorded as absent.
    absent: usize,
    /// The last number that was made up for a file whose own was taken. They count down.
    last_spare: u64,
}

/// Returns the type of the file that `found` describes.
pub fn kind_of(found: &Metadata) -> FileType {
    FileType::from_std(found.file_type()).unwrap_or(FileType::RegularFile)
}

/// Returns how many descriptors a view may keep open. The sandbox's open files need the rest.
fn most_kept_open() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (limit / 3).min(MOST_KEPT_OPEN) as usize
}

impl Nodes {
    /// Returns a table that has only the top folder, which was `found` at `root`.
    pub fn new(root: &Path, found: &Metadata) -> Self {
        let mut nodes = Self {
            root: root.to_owned(),
            by_id: HashMap::new(),
            by_inode: HashMap::new(),
            folders: HashMap::new(),
            by_watch: HashMap::new(),
            former_paths: HashMap::new(),
            pins: HashMap::new(),
            kept_open: HashMap::new(),
            most_kept_open: most_kept_open(),
            devices: vec![found.dev()],
            absent: 0,
            last_spare: u32::MAX.into(),
        };
        nodes.insert(ROOT, found);
        nodes
    }

    /// Returns the node with the number `id`.
    pub fn get(&mut self, id: u64) -> io::Result<&mut Node> {
        let node = self.by_id.get_mut(&id).ok_or(Errno::STALE)?;
        Ok(node)
    }

    /// Returns the inode number that the sandbox is told for the file that `found` describes.
    pub fn inode_of(&mut self, found: &Metadata) -> u64 {
        let known = self.devices.iter().position(|known| *known == found.dev());
        let position = known.unwrap_or_else(|| {
            self.devices.push(found.dev());
            self.devices.len() - 1
        });
        found.ino() ^ (position as u64) << DEVICE_SHIFT
    }

    /// Tells whether the node `id` stands for the file that `found` describes.
    pub fn is_same(&mut self, id: u64, found: &Metadata) -> bool {
        let inode = self.inode_of(found);
        self.by_id.get(&id).is_some_and(|node| {
            (node.inode == inode || node.follows_name) && node.kind == kind_of(found)
        })
    }

    /// Returns the latest node that was made for a file with the number and the type of `found`.
    pub fn of_file(&mut self, found: &Metadata) -> Option<u64> {
        let inode = self.inode_of(found);
        let id = self.by_inode.get(&inode).copied().unwrap_or(inode);
        let node = self.by_id.get(&id)?;
        let is_same = node.inode == inode && node.kind == kind_of(found) && !node.is_retired;
        is_same.then_some(id)
    }

    /// Makes a node for the file that `found` describes. It has no name yet.
    pub fn add(&mut self, found: &Metadata) -> u64 {
        let inode = self.inode_of(found);
        let mut id = inode;
        while id == 0 || self.by_id.contains_key(&id) {
            self.last_spare = self.last_spare.wrapping_sub(1);
            id = self.last_spare;
        }
        self.insert(id, found);
        id
    }

    /// Has the node `id` stand for the file that `found` describes, which has replaced its own.
    pub fn follow(&mut self, id: u64, found: &Metadata) {
        let inode = self.inode_of(found);
        let Some(node) = self.by_id.get_mut(&id) else {
            return;
        };
        let old = std::mem::replace(&mut node.inode, inode);
        if old != inode {
            self.drop_pages(id);
            self.unlist_inode(old, id);
            self.pins.remove(&id);
        }
    }

    /// Counts one more lookup of a node, which the kernel is about to be told of.
    pub fn count_lookup(&mut self, id: u64) -> io::Result<()> {
        self.get(id)?.lookups += 1;
        Ok(())
    }

    /// Takes back some `lookups` of a node, and drops it when none is left.
    ///
    /// Returns the watch that is then needless.
    pub fn forget(&mut self, id: u64, lookups: u64) -> Option<i32> {
        let node = self.by_id.get_mut(&id).filter(|_| id != ROOT)?;
        node.lookups = node.lookups.saturating_sub(lookups);
        if node.lookups > 0 {
            return None;
        }

        let node = self.by_id.remove(&id)?;
        for name in &node.names {
            self.remove_entry(name);
        }
        self.unlist_inode(node.inode, id);
        self.former_paths.remove(&id);
        self.pins.remove(&id);
        self.kept_open.remove(&id);

        let Watch::On(watch) = self.remove_folder(id)? else {
            return None;
        };
        self.by_watch.remove(&watch);
        Some(watch)
    }

    /// Keeps the `file` of a node in reach until the node is forgotten or unpinned.
    pub fn pin(&mut self, id: u64, file: Arc<File>) {
        self.pins.insert(id, file);
    }

    /// Lets go of a node's file.
    pub fn unpin(&mut self, id: u64) {
        self.pins.remove(&id);
    }

    /// Returns the descriptor that keeps a node's file in reach.
    pub fn pinned(&self, id: u64) -> Option<Arc<File>> {
        self.pins.get(&id).cloned()
    }

    /// Lists the nodes whose files are kept in reach.
    pub fn all_pinned(&self) -> Vec<u64> {
        self.pins.keys().copied().collect()
    }

    /// Records that the kernel's pages of a node may not be used again.
    pub fn drop_pages(&mut self, id: u64) {
        if let Some(node) = self.by_id.get_mut(&id) {
            node.pages = None;
            node.pages_to_come = None;
        }
        self.kept_open.remove(&id);
    }

    /// Keeps the `file` of a node open while its pages last, if there is room.
    pub fn keep_open(&mut self, id: u64, file: &Arc<File>) {
        if self.kept_open.len() < self.most_kept_open {
            self.kept_open.insert(id, file.clone());
        }
    }

    /// Returns the descriptor that is kept open for a node.
    pub fn kept_open(&self, id: u64) -> Option<Arc<File>> {
        self.kept_open.get(&id).cloned()
    }

    /// Returns how the folder of a node is watched.
    pub fn watch_of(&self, id: u64) -> Watch {
        let folder = self.folders.get(&id);
        folder.map_or(Watch::Missing, |folder| folder.watch)
    }

    /// Records how the folder of a node is watched.
    ///
    /// A folder that is mounted in two places has two nodes, and only the first gets its watch.
    pub fn set_watch(&mut self, id: u64, mut watch: Watch) {
        let Some(folder) = self.folders.get_mut(&id) else {
            return;
        };
        if let Watch::On(old) = folder.watch {
            self.by_watch.remove(&old);
        }
        if let Watch::On(new) = watch
            && *self.by_watch.entry(new).or_insert(id) != id
        {
            watch = Watch::Missing;
        }
        folder.watch = watch;
    }

    /// Returns the node of the folder that has this `watch`.
    pub fn watched_by(&self, watch: i32) -> Option<u64> {
        self.by_watch.get(&watch).copied()
    }

    /// Lists the nodes of the folders that are watched.
    pub fn watched(&self) -> Vec<u64> {
        self.by_watch.values().copied().collect()
    }

    /// Returns how many folders are watched.
    pub fn watch_count(&self) -> usize {
        self.by_watch.len()
    }

    fn insert(&mut self, id: u64, found: &Metadata) {
        let node = Node {
            inode: self.inode_of(found),
            kind: kind_of(found),
            told: Stamp::of(found),
            pages: None,
            pages_to_come: None,
            has_copies: false,
            found_values: 0,
            follows_name: false,
            awaits_name: false,
            is_retired: false,
            names: SmallVec::new(),
            lookups: 0,
        };
        if id == node.inode {
            self.by_inode.remove(&id);
        } else {
            self.by_inode.insert(node.inode, id);
        }
        if found.is_dir() {
            self.folders.insert(id, Folder::default());
        }
        self.by_id.insert(id, Box::new(node));
    }

    fn unlist_inode(&mut self, inode: u64, id: u64) {
        if self.by_inode.get(&inode) == Some(&id) {
            self.by_inode.remove(&inode);
        }
    }
}
