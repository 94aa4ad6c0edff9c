//! The numbers by which the kernel knows the files.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::drafts::Draft;
use super::open_files::CachedPages;

/// The number that FUSE gives to the top folder.
const ROOT: u64 = 1;

/// A file, folder or link that the kernel knows.
#[derive(Default)]
pub struct Node {
    /// Where it is, or `None` once it is deleted or replaced.
    pub path: Option<PathBuf>,
    /// Its number on the real disk.
    pub inode: u64,
    /// What is being written to it, if it is a source.
    pub draft: Option<Draft>,
    /// What the kernel's pages of it were made from.
    pub cached: Option<CachedPages>,
    /// How often the kernel has looked it up, less how often it has forgotten it.
    lookups: u64,
}

/// All the nodes of one view.
pub struct Nodes {
    by_id: HashMap<u64, Node>,
    by_path: BTreeMap<PathBuf, u64>,
    /// The last number that was made up for a file whose own was taken. They count down.
    last_spare: u64,
}

/// Returns where `path` is once `from`, which is that or a folder above it, is renamed to `to`.
pub fn path_after_move(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let below = path.iter().skip(from.iter().count());
    to.iter().chain(below).collect()
}

impl Nodes {
    /// Returns a table that has only the top folder, which is at `root`.
    pub fn new(root: &Path) -> Self {
        let node = Node {
            path: Some(root.to_owned()),
            lookups: 1,
            ..Node::default()
        };
        Self {
            by_id: HashMap::from([(ROOT, node)]),
            by_path: BTreeMap::from([(root.to_owned(), ROOT)]),
            last_spare: u32::MAX.into(),
        }
    }

    /// Returns the node with the number `id`.
    pub fn get(&mut self, id: u64) -> io::Result<&mut Node> {
        self.by_id.get_mut(&id).ok_or(Errno::STALE.into())
    }

    /// Returns the path of a node that still has one.
    pub fn path(&self, id: u64) -> io::Result<PathBuf> {
        let path = self.by_id.get(&id).and_then(|node| node.path.clone());
        path.ok_or(Errno::NOENT.into())
    }

    /// Counts a lookup of the file at `path` with the real number `inode`, and returns its node's.
    pub fn look_up(&mut self, path: &Path, inode: u64) -> u64 {
        let id = match self.known_id(path, inode) {
            Some(id) => id,
            None => {
                self.detach(path);
                let id = self.free_id(inode);
                self.by_path.insert(path.to_owned(), id);
                id
            }
        };

        let node = self.by_id.entry(id).or_insert_with(|| Node {
            path: Some(path.to_owned()),
            ..Node::default()
        });
        node.inode = inode;
        node.lookups += 1;
        id
    }

    /// Takes back some `lookups` of a node, and drops it when none is left.
    pub fn forget(&mut self, id: u64, lookups: u64) {
        if id == ROOT {
            return;
        }
        let Some(node) = self.by_id.get_mut(&id) else {
            return;
        };

        node.lookups = node.lookups.saturating_sub(lookups);
        if node.lookups == 0
            && let Some(path) = self.by_id.remove(&id).and_then(|node| node.path)
        {
            self.by_path.remove(&path);
        }
    }

    /// Takes their paths from the nodes at and below `path`.
    pub fn detach(&mut self, path: &Path) {
        for id in self.take_below(path).into_values() {
            self.set_path(id, None);
        }
    }

    /// Moves the nodes at and below `from` to `to`, and detaches those that were there.
    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.detach(to);
        for (old, id) in self.take_below(from) {
            let new = path_after_move(&old, from, to);
            self.set_path(id, Some(new.clone()));
            self.by_path.insert(new, id);
        }
    }

    /// Returns the node at `path`, if it still stands for the file that is there.
    fn known_id(&self, path: &Path, inode: u64) -> Option<u64> {
        let id = *self.by_path.get(path)?;
        let node = self.by_id.get(&id)?;
        // A draft outlasts the files that it is saved as.
        if node.inode == inode || node.draft.is_some() {
            Some(id)
        } else {
            None
        }
    }

    /// Returns a number that no node has.
    ///
    /// It is the real inode's where that is free, so that git's index holds on both sides.
    fn free_id(&mut self, inode: u64) -> u64 {
        let mut id = inode;
        while id == 0 || self.by_id.contains_key(&id) {
            self.last_spare = self.last_spare.wrapping_sub(1);
            id = self.last_spare;
        }
        id
    }

    fn set_path(&mut self, id: u64, path: Option<PathBuf>) {
        if let Some(node) = self.by_id.get_mut(&id) {
            node.path = path;
        }
    }

    /// Removes `top` and all below it from the index of paths, and returns that part of the index.
    fn take_below(&mut self, top: &Path) -> BTreeMap<PathBuf, u64> {
        let taken: BTreeMap<PathBuf, u64> = self
            .by_path
            .range(top.to_owned()..)
            .take_while(|(path, _)| path.starts_with(top))
            .map(|(path, id)| (path.clone(), *id))
            .collect();

        for path in taken.keys() {
            self.by_path.remove(path);
        }
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes() -> Nodes {
        Nodes::new("/p".as_ref())
    }

    #[test]
    fn a_file_has_its_real_number_unless_that_is_taken() {
        let mut nodes = nodes();

        assert_eq!(nodes.look_up("/p/a".as_ref(), 7), 7);
        assert_eq!(nodes.look_up("/p/a".as_ref(), 7), 7);

        for (path, inode) in [("/p/hard-link", 7), ("/p/b", ROOT), ("/p/c", 0)] {
            let id = nodes.look_up(path.as_ref(), inode);
            assert_ne!(id, inode);
            assert_eq!(nodes.path(id).unwrap(), Path::new(path));
        }
    }

    #[test]
    fn a_file_that_is_replaced_outside_loses_its_path() {
        let mut nodes = nodes();
        let old = nodes.look_up("/p/a".as_ref(), 7);

        let new = nodes.look_up("/p/a".as_ref(), 8);

        assert!(nodes.path(old).is_err());
        // Forgetting the old node must not take the path from the new one.
        nodes.forget(old, 1);
        assert_eq!(nodes.known_id("/p/a".as_ref(), 8), Some(new));
    }

    #[test]
    fn a_node_lasts_until_each_lookup_is_forgotten() {
        let mut nodes = nodes();
        let id = nodes.look_up("/p/a".as_ref(), 7);
        nodes.look_up("/p/a".as_ref(), 7);

        nodes.forget(id, 1);
        assert!(nodes.get(id).is_ok());
        nodes.forget(id, 1);
        assert!(nodes.get(id).is_err());

        nodes.forget(ROOT, u64::MAX);
        assert_eq!(nodes.path(ROOT).unwrap(), Path::new("/p"));
    }

    #[test]
    fn a_rename_moves_what_is_below_and_spares_similar_names() {
        let mut nodes = nodes();
        let folder = nodes.look_up("/p/a".as_ref(), 2);
        let inner = nodes.look_up("/p/a/x/y".as_ref(), 3);
        let similar = nodes.look_up("/p/a.txt".as_ref(), 4);
        let replaced = nodes.look_up("/p/b".as_ref(), 5);

        nodes.rename("/p/a".as_ref(), "/p/b".as_ref());

        assert_eq!(nodes.path(folder).unwrap().as_os_str(), "/p/b");
        assert_eq!(nodes.path(inner).unwrap().as_os_str(), "/p/b/x/y");
        assert_eq!(nodes.path(similar).unwrap().as_os_str(), "/p/a.txt");
        assert!(nodes.path(replaced).is_err());
    }
}
