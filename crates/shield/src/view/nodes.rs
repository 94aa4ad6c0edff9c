//! The numbers by which the kernel knows the files.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

const ROOT: u64 = 1;

#[derive(Default)]
pub struct Node {
    /// `None` once it is deleted or replaced.
    pub path: Option<PathBuf>,
    pub inode: u64,
    lookups: u64,
    /// What is being written to a file whose view differs from it.
    pub draft: Option<super::drafts::Draft>,
    /// The file's version, and that of the values to cover, when the kernel last read it afresh.
    pub served: Option<(super::nature::Version, u64)>,
}

pub struct Nodes {
    by_id: HashMap<u64, Node>,
    by_path: BTreeMap<PathBuf, u64>,
    spare: u64,
}

impl Nodes {
    pub fn new(root: &Path) -> Self {
        let node = Node {
            path: Some(root.to_owned()),
            lookups: 1,
            ..Node::default()
        };
        Self {
            by_id: [(ROOT, node)].into(),
            by_path: [(root.to_owned(), ROOT)].into(),
            spare: u32::MAX.into(),
        }
    }

    pub fn get(&mut self, id: u64) -> io::Result<&mut Node> {
        self.by_id.get_mut(&id).ok_or(Errno::STALE.into())
    }

    pub fn path(&self, id: u64) -> io::Result<PathBuf> {
        self.by_id
            .get(&id)
            .and_then(|node| node.path.clone())
            .ok_or(Errno::NOENT.into())
    }

    /// The number is the real inode's where that is free, so that git's index holds on both sides. A draft outlasts
    /// the files that it is saved as.
    pub fn look_up(&mut self, path: &Path, found: &Metadata) -> u64 {
        let known = self.by_path.get(path).copied().filter(|id| {
            self.by_id
                .get(id)
                .is_some_and(|node| node.inode == found.ino() || node.draft.is_some())
        });
        let id = known.unwrap_or_else(|| {
            self.detach(path);
            let mut id = found.ino();
            while id == 0 || self.by_id.contains_key(&id) {
                self.spare = self.spare.wrapping_sub(1);
                id = self.spare;
            }
            self.by_path.insert(path.to_owned(), id);
            id
        });
        let node = self.by_id.entry(id).or_insert_with(|| Node {
            path: Some(path.to_owned()),
            ..Node::default()
        });
        (node.inode, node.lookups) = (found.ino(), node.lookups + 1);
        id
    }

    pub fn forget(&mut self, id: u64, lookups: u64) {
        let Some(node) = self.by_id.get_mut(&id).filter(|_| id != ROOT) else {
            return;
        };
        node.lookups = node.lookups.saturating_sub(lookups);
        if node.lookups == 0
            && let Some(path) = self.by_id.remove(&id).and_then(|node| node.path)
        {
            self.by_path.remove(&path);
        }
    }

    fn take_below(&mut self, path: &Path) -> Vec<(PathBuf, u64)> {
        let below = self
            .by_path
            .range(path.to_owned()..)
            .take_while(|(known, _)| known.starts_with(path));
        let paths: Vec<_> = below.map(|(known, _)| known.clone()).collect();
        paths
            .iter()
            .filter_map(|known| self.by_path.remove_entry(known))
            .collect()
    }

    pub fn detach(&mut self, path: &Path) {
        for (_, id) in self.take_below(path) {
            self.by_id.entry(id).and_modify(|node| node.path = None);
        }
    }

    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.detach(to);
        for (old, id) in self.take_below(from) {
            let new: PathBuf = to
                .iter()
                .chain(old.iter().skip(from.iter().count()))
                .collect();
            self.by_id
                .entry(id)
                .and_modify(|node| node.path = Some(new.clone()));
            self.by_path.insert(new, id);
        }
    }
}
