//! The files that the sandbox has open, by handle and by node.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;
use smallvec::SmallVec;

use super::pages::Caching;
use super::stamp::Stamp;

/// A file that the sandbox has open.
#[derive(Clone)]
pub struct OpenFile {
    pub node: u64,
    /// The file on the disk. A source's content is never read or written through it.
    pub file: Arc<File>,
    /// The path by which it was judged when it was opened, or when values last came back to it.
    pub opened_as: Arc<Path>,
    pub backing: Backing,
    pub is_writing: bool,
    /// Whether a rename has saved only its text under the new name, so that it has never had that.
    pub is_left_behind: bool,
    pub caching: Caching,
}

/// Where the reads of an open file come from, and where its writes go.
#[derive(Clone)]
pub enum Backing {
    /// The real file, which was no source when it was opened.
    Disk,
    /// A source's text with stand-ins, as it was when it was last read.
    Text(Arc<ShownText>),
    /// The draft of a source, which all who write to its node share.
    Draft,
    /// What is to be added to the end of a source, whatever that holds by then.
    Appending(Arc<Vec<u8>>),
}

/// A source's text with stand-ins.
pub struct ShownText {
    pub text: Vec<u8>,
    /// What it was made from, unless a change might not show in that.
    pub made_from: Option<Stamp>,
}

/// A node whose file is open.
struct OpenNode {
    handles: SmallVec<[u64; 2]>,
    /// The state of the file when the kernel's pages were last known to be right.
    last_seen: Option<Stamp>,
}

/// All the open files of one view.
#[derive(Default)]
pub struct OpenFiles {
    by_handle: HashMap<u64, OpenFile>,
    by_node: HashMap<u64, OpenNode>,
    last_handle: u64,
}

impl OpenFile {
    /// Tells whether it is served from the disk, and not as a source.
    pub fn is_ordinary(&self) -> bool {
        matches!(self.backing, Backing::Disk)
    }

    /// Tells whether its writes collect until they are saved.
    pub fn collects_writes(&self) -> bool {
        matches!(self.backing, Backing::Draft | Backing::Appending(_))
    }
}

impl OpenFiles {
    /// Records an `open` file that is in this `state`, and returns a new handle. It is never zero.
    pub fn add(&mut self, open: OpenFile, state: Stamp) -> u64 {
        self.last_handle += 1;
        let handle = self.last_handle;
        let node = self.by_node.entry(open.node).or_insert(OpenNode {
            handles: SmallVec::new(),
            last_seen: Some(state),
        });
        node.handles.push(handle);
        self.by_handle.insert(handle, open);
        handle
    }

    /// Returns the file that is open as `handle`.
    pub fn get(&mut self, handle: u64) -> io::Result<&mut OpenFile> {
        self.by_handle.get_mut(&handle).ok_or(Errno::BADF.into())
    }

    /// Removes and returns the file that is open as `handle`.
    pub fn remove(&mut self, handle: u64) -> Option<OpenFile> {
        let closed = self.by_handle.remove(&handle)?;
        let handles = &mut self.by_node.get_mut(&closed.node)?.handles;
        handles.retain(|other| *other != handle);
        if handles.is_empty() {
            self.by_node.remove(&closed.node);
        }
        Some(closed)
    }

    /// Records that each open file of a node stays behind, while the node gets another file.
    pub fn leave_behind(&mut self, node: u64) {
        for handle in self.handles_of(node) {
            if let Ok(open) = self.get(handle) {
                open.is_left_behind = true;
            }
        }
    }

    /// Has each open file of a node count as opened at `path`.
    pub fn set_path(&mut self, node: u64, path: &Path) {
        for handle in self.handles_of(node) {
            if let Ok(open) = self.get(handle) {
                open.opened_as = path.into();
            }
        }
    }

    /// Lists all handles.
    pub fn handles(&self) -> Vec<u64> {
        self.by_handle.keys().copied().collect()
    }

    /// Lists the handles of a node.
    pub fn handles_of(&self, node: u64) -> Vec<u64> {
        self.by_node
            .get(&node)
            .map_or(Vec::new(), |it| it.handles.to_vec())
    }

    /// Lists the handles whose writes collect until they are saved, each with its node.
    pub fn collecting_writes(&self) -> Vec<(u64, u64)> {
        let all = self.by_handle.iter();
        let collecting = all.filter(|(_, open)| open.collects_writes());
        collecting
            .map(|(handle, open)| (*handle, open.node))
            .collect()
    }

    /// Lists the nodes that are open.
    pub fn nodes(&self) -> Vec<u64> {
        self.by_node.keys().copied().collect()
    }

    /// Returns each time that a node is open.
    pub fn of_node(&self, node: u64) -> impl Iterator<Item = &OpenFile> {
        let handles = self
            .by_node
            .get(&node)
            .into_iter()
            .flat_map(|it| &it.handles);
        handles.filter_map(|handle| self.by_handle.get(handle))
    }

    /// Tells whether the file of a node is open.
    pub fn is_open(&self, node: u64) -> bool {
        self.by_node.contains_key(&node)
    }

    /// Tells whether the file of a node is open in a way that lets the kernel keep its pages.
    pub fn has_pages(&self, node: u64) -> bool {
        self.of_node(node).any(|open| open.caching != Caching::Off)
    }

    /// Lists the nodes that are open in such a way, each with a descriptor of its file.
    pub fn with_pages(&self) -> Vec<(u64, Arc<File>)> {
        let nodes = self.by_node.keys().filter(|node| self.has_pages(**node));
        let files = nodes.filter_map(|node| Some((*node, self.file_of(*node)?)));
        files.collect()
    }

    /// Returns the state of a node's file when the kernel's pages were last known to be right.
    pub fn last_seen(&self, node: u64) -> Option<Stamp> {
        self.by_node.get(&node)?.last_seen
    }

    /// Records that state.
    pub fn set_last_seen(&mut self, node: u64, state: Option<Stamp>) {
        if let Some(node) = self.by_node.get_mut(&node) {
            node.last_seen = state;
        }
    }

    /// Returns a descriptor of a node's file, if that is open.
    pub fn file_of(&self, node: u64) -> Option<Arc<File>> {
        Some(self.of_node(node).next()?.file.clone())
    }

    /// Returns a path by which a node's file was opened.
    pub fn path_of(&self, node: u64) -> Option<PathBuf> {
        Some(self.of_node(node).next()?.opened_as.to_path_buf())
    }
}
