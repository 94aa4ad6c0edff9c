//! Tells the sandbox's own changes from those that are made outside. Inotify reports both alike.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::ReadFlags;

use crate::view::stamp::Stamp;
use crate::view::{View, lock};

/// What the call that is being served has left on the disk.
#[derive(Default)]
pub struct OwnChanges {
    states: Vec<Stamp>,
    removed: Vec<PathBuf>,
    /// The node that it has written to or closed, with the event that this raises.
    pub(super) expected: Option<(u64, ReadFlags)>,
}

impl OwnChanges {
    /// Tells whether what was `found` at `path` is as the sandbox has left it.
    pub(super) fn has_left(&self, path: &Path, found: Option<&Metadata>) -> bool {
        match found {
            Some(found) => self.states.contains(&Stamp::of(found)),
            None => self.removed.iter().any(|removed| removed == path),
        }
    }
}

impl View {
    /// Records that the sandbox has left a file as it was `found`.
    pub fn note_own_state(&self, found: &Metadata) {
        lock(&self.own_changes).states.push(Stamp::of(found));
    }

    /// Records that the sandbox has just changed `file`.
    pub fn note_own_change(&self, file: &File) {
        if let Ok(found) = file.metadata() {
            self.note_own_state(&found);
        }
    }

    /// Records that the sandbox has written to the file of a node.
    ///
    /// The kernel then asks for its length and its times again, whoever else has written to it.
    pub fn note_own_write(&self, node: u64) {
        lock(&self.own_changes).expected = Some((node, ReadFlags::MODIFY));
    }

    /// Records that the sandbox has closed the file of a node, which it could write to.
    pub fn note_own_close(&self, node: u64) {
        lock(&self.own_changes).expected = Some((node, ReadFlags::CLOSE_WRITE));
    }

    /// Records that the sandbox has just changed or replaced the file at `path`, which keeps its
    /// node.
    pub fn note_own_save(&self, path: &Path) {
        let Ok(found) = self.disk.metadata(path) else {
            return;
        };
        self.note_own_state(&found);

        let mut nodes = self.nodes();
        if let Some(node) = nodes.at(path) {
            nodes.follow(node, &found);
        }
    }

    /// Records that the sandbox has removed the name `path`.
    pub fn note_own_removal(&self, path: &Path) {
        lock(&self.own_changes).removed.push(path.to_owned());
    }
}
