//! Tells the sandbox's own changes from those that are made outside. Inotify reports both alike.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::ReadFlags;

use super::batch::Change;
use crate::view::nodes::{Known, Name};
use crate::view::stamp::Stamp;
use crate::view::{View, lock};

/// What the call that is being served has left on the disk.
#[derive(Default)]
pub struct OwnChanges {
    states: Vec<Stamp>,
    removed: Vec<PathBuf>,
    /// The node that it has written to or closed, with the event that this raises.
    on_node: Option<(u64, ReadFlags)>,
    /// The name that it has made or removed, with the event that this raises.
    on_name: Option<(Name, ReadFlags)>,
}

impl OwnChanges {
    /// Tells whether a `change` to a name that is `known` is just the one event that was due.
    pub(super) fn explains(&self, change: &Change, known: Known) -> bool {
        let is_on_node =
            matches!(known, Known::Node(it) if self.on_node == Some((it, change.flags)));
        let on_name = self.on_name.as_ref();
        is_on_node || on_name.is_some_and(|it| it.0 == change.name && it.1 == change.flags)
    }

    /// Tells whether the sandbox has made, replaced or removed `name`, which is at `path`.
    pub(super) fn has_changed_name(&self, name: &Name, path: &Path) -> bool {
        self.on_name.as_ref().is_some_and(|it| it.0 == *name)
            || self.removed.iter().any(|removed| removed == path)
    }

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

    /// Records that the sandbox has made or removed `name`, and the `flags` of that event.
    pub fn expect_event(&self, name: &Name, flags: ReadFlags) {
        lock(&self.own_changes).on_name = Some((name.clone(), flags));
    }

    /// Records that the sandbox has written to the file of a node.
    ///
    /// The kernel then asks for its length and its times again, whoever else has written to it.
    pub fn note_own_write(&self, node: u64) {
        self.nodes().drop_pages(node);
        lock(&self.own_changes).on_node = Some((node, ReadFlags::MODIFY));
    }

    /// Records that the sandbox has closed the file of a node, which it could write to.
    pub fn note_own_close(&self, node: u64) {
        lock(&self.own_changes).on_node = Some((node, ReadFlags::CLOSE_WRITE));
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
