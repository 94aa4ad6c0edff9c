//! The names that the kernel knows in each folder, and the paths that they make.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Nodes, ROOT};
use crate::view::changes::Watch;
use crate::view::paths;

/// How many names the kernel may remember as absent.
const MOST_ABSENT: usize = 200_000;

/// The number that FUSE has for a name which leads to no file.
const NO_NODE: u64 = 0;

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// The node of the folder.
    pub folder: u64,
    pub text: Arc<OsStr>,
}

impl Name {
    /// Returns the name `text` in the folder whose node is `folder`.
    pub fn new(folder: u64, text: &OsStr) -> Self {
        Self {
            folder,
            text: text.into(),
        }
    }
}

/// What the kernel has been told of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Absent,
    Node(u64),
}

/// What the kernel knows of a folder.
#[derive(Default)]
pub struct Folder {
    entries: HashMap<Arc<OsStr>, u64>,
    pub(super) watch: Watch,
    /// Whether the sandbox has listed it.
    pub is_listed: bool,
}

/// Returns where `path` is once `from`, which is that or a folder above it, is renamed to `to`.
pub fn path_after_move(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let below = path.iter().skip(from.iter().count());
    to.iter().chain(below).collect()
}

impl Nodes {
    /// Returns the folder of a node.
    pub fn folder(&mut self, id: u64) -> Option<&mut Folder> {
        self.folders.get_mut(&id)
    }

    /// Returns what the kernel has been told of `name`.
    pub fn known(&self, name: &Name) -> Known {
        self.known_in(name.folder, &name.text)
    }

    /// Lists the names that the kernel has been told of in the folder of a node.
    pub fn names_in(&self, folder: u64) -> Vec<Name> {
        let mut names = Vec::new();
        if let Some(known) = self.folders.get(&folder) {
            for text in known.entries.keys().cloned() {
                names.push(Name { folder, text });
            }
        }
        names
    }

    /// Returns the names of a node.
    pub fn names_of(&self, id: u64) -> &[Name] {
        self.by_id.get(&id).map_or(&[], |node| &node.names)
    }

    /// Returns the last name of `path`, if the kernel knows its folder.
    pub fn name_at(&self, path: &Path) -> Option<Name> {
        let mut parts = paths::below(path, &self.root)?.iter();
        let last = parts.next_back()?;
        let mut folder = ROOT;
        for part in parts {
            let Known::Node(next) = self.known_in(folder, part) else {
                return None;
            };
            folder = next;
        }
        Some(Name::new(folder, last))
    }

    /// Returns the node at `path`.
    pub fn at(&self, path: &Path) -> Option<u64> {
        match self.known(&self.name_at(path)?) {
            Known::Node(id) => Some(id),
            Known::Nothing | Known::Absent => None,
        }
    }

    /// Returns the path of `name`, unless a folder above it has lost its own.
    pub fn path_of(&self, name: &Name) -> Option<PathBuf> {
        let mut parts = vec![&*name.text];
        let mut folder = name.folder;
        while folder != ROOT {
            let above = self.names_of(folder).first()?;
            parts.push(&above.text);
            folder = above.folder;
        }

        let length: usize = parts.iter().map(|part| part.len() + 1).sum();
        let mut path = PathBuf::with_capacity(self.root.as_os_str().len() + length);
        path.push(&self.root);
        path.extend(parts.iter().rev());
        Some(path)
    }

    /// Lists the paths of a node.
    pub fn paths(&self, id: u64) -> Vec<PathBuf> {
        if id == ROOT {
            return vec![self.root.clone()];
        }
        let names = self.names_of(id).iter();
        names.filter_map(|name| self.path_of(name)).collect()
    }

    /// Returns where a node that has no name was last.
    pub fn former_path(&self, id: u64) -> Option<&Path> {
        self.former_paths.get(&id).map(PathBuf::as_path)
    }

    /// Returns where a node was before a folder above it lost its name.
    pub fn path_below_former(&self, mut id: u64) -> Option<PathBuf> {
        let mut parts = Vec::new();
        while let Some(name) = self.names_of(id).first() {
            parts.push(&*name.text);
            id = name.folder;
        }
        let mut path = self.former_path(id)?.to_owned();
        path.extend(parts.iter().rev());
        Some(path)
    }

    /// Records the path by which a node that has no name is judged.
    pub fn set_former_path(&mut self, id: u64, path: PathBuf) {
        self.former_paths.insert(id, path);
    }

    /// Tells whether the node `folder` is the node `top`, or is below it.
    pub fn is_within(&self, mut folder: u64, top: u64) -> bool {
        while folder != top {
            let Some(above) = self.names_of(folder).first() else {
                return false;
            };
            folder = above.folder;
        }
        true
    }

    /// Gives `name` to the node `id`, and returns the node that has lost it. A folder has only one.
    pub fn attach(&mut self, name: &Name, id: u64) -> Option<u64> {
        if self.known(name) == Known::Node(id) {
            return None;
        }
        let replaced = self.detach(name);
        if self.folders.contains_key(&id) {
            for old in self.names_of(id).to_vec() {
                self.detach(&old);
            }
        }
        // No folder is within itself, so that each path ends.
        if self.is_within(name.folder, id) {
            return replaced;
        }

        if let Some(folder) = self.folders.get_mut(&name.folder)
            && let Some(node) = self.by_id.get_mut(&id)
        {
            folder.entries.insert(name.text.clone(), id);
            node.names.push(name.clone());
            node.awaits_name = false;
            self.former_paths.remove(&id);
        }
        replaced
    }

    /// Forgets what is known of `name`, and returns the node that has had it.
    pub fn detach(&mut self, name: &Name) -> Option<u64> {
        let id = self.remove_entry(name)?;
        self.kept_open.remove(&id);
        let node = self.by_id.get_mut(&id)?;
        node.names.retain(|own| own != name);
        if node.names.is_empty()
            && let Some(path) = self.path_of(name).or_else(|| {
                let folder = self.path_below_former(name.folder)?;
                Some(folder.join(&*name.text))
            })
        {
            self.former_paths.insert(id, path);
        }
        Some(id)
    }

    /// Has the nodes at `one` and `other` trade their names.
    pub fn exchange(&mut self, one: &Path, other: &Path) {
        let names = [one, other].map(|path| self.name_at(path));
        let [Some(one), Some(other)] = names else {
            return;
        };
        let moves = [(self.detach(&one), &other), (self.detach(&other), &one)];
        for (node, name) in moves {
            if let Some(node) = node {
                self.attach(name, node);
            }
        }
    }

    /// Records that nothing has `name`, and returns whether there was room for that.
    ///
    /// No node may have the name.
    pub fn note_absent(&mut self, name: &Name) -> bool {
        if self.known(name) == Known::Absent {
            return true;
        }
        let Some(folder) = self.folders.get_mut(&name.folder) else {
            return false;
        };
        if self.absent >= MOST_ABSENT {
            return false;
        }
        folder.entries.insert(name.text.clone(), NO_NODE);
        self.absent += 1;
        true
    }

    /// Removes `name` from its folder, and returns the node that it has led to.
    pub(super) fn remove_entry(&mut self, name: &Name) -> Option<u64> {
        let folder = self.folders.get_mut(&name.folder)?;
        let id = folder.entries.remove(&name.text)?;
        if id == NO_NODE {
            self.absent -= 1;
            return None;
        }
        Some(id)
    }

    /// Drops the folder of a node with the names in it, and returns how it was watched.
    pub(super) fn remove_folder(&mut self, id: u64) -> Option<Watch> {
        for name in self.names_in(id) {
            self.detach(&name);
        }
        Some(self.folders.remove(&id)?.watch)
    }

    fn known_in(&self, folder: u64, text: &OsStr) -> Known {
        let folder = self.folders.get(&folder);
        match folder.and_then(|folder| folder.entries.get(text)) {
            None => Known::Nothing,
            Some(&NO_NODE) => Known::Absent,
            Some(&id) => Known::Node(id),
        }
    }
}
