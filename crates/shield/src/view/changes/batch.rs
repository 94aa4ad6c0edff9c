//! Gathers inotify's events into one change for each name.

use std::collections::HashMap;
use std::fs::Metadata;

use rustix::fs::inotify::ReadFlags;

use super::watches::Event;
use crate::view::echo::Echo;
use crate::view::nodes::{Name, Nodes};

const ARRIVALS: ReadFlags = ReadFlags::CREATE.union(ReadFlags::MOVED_TO);
const DEPARTURES: ReadFlags = ReadFlags::DELETE.union(ReadFlags::MOVED_FROM);

/// The events after which a file may be as it was. The second marks a name whose events were lost.
const UNCERTAIN: ReadFlags = ReadFlags::CLOSE_WRITE.union(ReadFlags::QUEUE_OVERFLOW);

/// All that has happened to one name.
pub struct Change {
    pub name: Name,
    pub flags: ReadFlags,
    pub is_of_a_folder: bool,
    /// Whether the first of it was the making of the name.
    is_new: bool,
}

/// The changes that were reported together.
#[derive(Default)]
pub struct Batch {
    /// The changes, in the order of their first events.
    pub changes: Vec<Change>,
    positions: HashMap<Name, usize>,
    /// The nodes of the folders whose own attributes have changed.
    pub changed_folders: Vec<u64>,
    /// The nodes of the folders whose watch has ended.
    pub gone_folders: Vec<u64>,
    pub has_overflowed: bool,
}

impl Batch {
    /// Gathers the `events` about the folders that `nodes` has.
    pub fn of(events: Vec<Event>, nodes: &Nodes) -> Self {
        let mut batch = Self::default();
        for Event { watch, flags, name } in events {
            batch.has_overflowed |= flags.contains(ReadFlags::QUEUE_OVERFLOW);
            let Some(folder) = nodes.watched_by(watch) else {
                continue;
            };
            match name {
                Some(text) => batch.add(Name::new(folder, &text), flags),
                None if flags.contains(ReadFlags::IGNORED) => batch.gone_folders.push(folder),
                None => batch.changed_folders.push(folder),
            }
        }
        batch
    }

    /// Adds an event with these `flags` to the change of `name`.
    pub fn add(&mut self, name: Name, flags: ReadFlags) {
        let position = *self.positions.entry(name).or_insert_with_key(|name| {
            self.changes.push(Change {
                name: name.clone(),
                flags: ReadFlags::empty(),
                is_of_a_folder: false,
                is_new: flags.contains(ReadFlags::CREATE),
            });
            self.changes.len() - 1
        });
        let change = &mut self.changes[position];
        change.flags |= flags - ReadFlags::ISDIR;
        change.is_of_a_folder |= flags.contains(ReadFlags::ISDIR);
    }
}

impl Change {
    /// Tells whether something has changed for sure.
    pub fn is_certain(&self) -> bool {
        !UNCERTAIN.contains(self.flags)
    }

    /// Tells whether the list of the folder has changed.
    pub fn is_of_a_name(&self) -> bool {
        self.flags.intersects(ARRIVALS | DEPARTURES)
    }

    /// Tells whether a folder has lost the name.
    pub fn takes_a_folder_away(&self) -> bool {
        self.is_of_a_folder && self.flags.intersects(DEPARTURES | ReadFlags::MOVED_TO)
    }

    /// Tells whether the folder that had the name was removed, and not moved.
    pub fn removes_a_folder(&self) -> bool {
        self.is_of_a_folder && self.flags & DEPARTURES == ReadFlags::DELETE
    }

    /// Tells whether the file has come to rest, and is not being written any more.
    pub fn is_complete(&self) -> bool {
        self.flags.intersects(ReadFlags::MOVED_TO | UNCERTAIN)
    }

    /// Tells whether a name that is absent now was there before the change.
    pub fn removes_an_old_name(&self) -> bool {
        self.flags.intersects(DEPARTURES) && !self.is_new
    }

    /// Returns the events that tell of a file which is now as it was `found`.
    ///
    /// Closing a file is told only after a change, which may have come earlier and be `unclosed`.
    pub fn echo_for(&self, found: &Metadata, was_unclosed: bool) -> Echo {
        let is_moved_here = found.is_file() && self.flags.contains(ReadFlags::MOVED_TO);
        let is_closed = self.flags.contains(ReadFlags::CLOSE_WRITE);
        Echo {
            // A watcher must know that the folder which it has watched is not this one.
            is_removed: self.is_of_a_folder && self.removes_an_old_name(),
            was_a_folder: self.is_of_a_folder,
            is_made: self.flags.intersects(ARRIVALS),
            is_written: is_moved_here || self.flags.contains(ReadFlags::MODIFY),
            is_touched: self.flags.contains(ReadFlags::ATTRIB),
            is_closed: is_moved_here || (is_closed && (self.is_certain() || was_unclosed)),
        }
    }
}
