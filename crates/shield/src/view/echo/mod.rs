//! Raises inotify's events in the sandbox for the changes that are made outside.
//!
//! The kernel raises an event only for a call that goes through the mount. So a [`helper`] process
//! makes such a call for each change, and [`pretence`] answers it without touching the disk.
//!
//! Security property: no call of the helper changes the disk, and it follows no link.

mod helper;
mod pretence;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

pub use self::helper::{Helper, serve_as_helper};
pub use self::pretence::Pretence;
use super::lock;
use super::nodes::Name;

/// How many changes may wait. Inotify's own queue is about as long.
const MOST_WAITING: usize = 20_000;

/// The events that one name is due.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Echo {
    pub is_removed: bool,
    pub was_a_folder: bool,
    pub is_made: bool,
    pub is_written: bool,
    pub is_touched: bool,
    pub is_closed: bool,
}

impl Echo {
    fn is_empty(self) -> bool {
        !(self.is_removed || self.is_made || self.is_written || self.is_touched || self.is_closed)
    }

    fn add(&mut self, later: Self) {
        self.is_removed |= later.is_removed;
        self.was_a_folder |= later.was_a_folder;
        self.is_made |= later.is_made;
        self.is_written |= later.is_written;
        self.is_touched |= later.is_touched;
        self.is_closed |= later.is_closed;
    }
}

/// One thing that the sandbox's watchers are to learn.
#[derive(Debug, PartialEq, Eq)]
pub enum Due {
    /// What has happened to a name.
    Name(Name, Echo),
    /// That the file of a node has lost its last name.
    EndOf(u64),
    /// Nothing, but the kernel is to learn where the folder at this path has come to be.
    Visit(PathBuf),
}

#[derive(Default)]
struct Waiting {
    /// The events of a name are in `by_name`, where later ones can join them.
    queue: VecDeque<Due>,
    by_name: HashMap<Name, Echo>,
    is_closed: bool,
}

/// The changes that wait for their events, with all of one name's together.
#[derive(Default)]
pub struct Echoes {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

impl Echoes {
    /// Adds the events of `echo` to those that `name` is due.
    pub fn push(&self, name: &Name, echo: Echo) {
        let mut waiting = lock(&self.waiting);
        if let Some(earlier) = waiting.by_name.get_mut(name) {
            earlier.add(echo);
        } else if !echo.is_empty() && waiting.queue.len() < MOST_WAITING {
            waiting.by_name.insert(name.clone(), echo);
            waiting.queue.push_back(Due::Name(name.clone(), echo));
            self.arrived.notify_one();
        }
    }

    /// Has those who watch the file of a node itself learn that it is gone, before anything else.
    pub fn push_end_of(&self, node: u64) {
        let mut waiting = lock(&self.waiting);
        if waiting.queue.len() < MOST_WAITING {
            waiting.queue.push_front(Due::EndOf(node));
            self.arrived.notify_one();
        }
    }

    /// Adds something that is `due` after all that is waiting.
    pub fn push_in_turn(&self, due: Due) {
        let mut waiting = lock(&self.waiting);
        if waiting.queue.len() < MOST_WAITING {
            waiting.queue.push_back(due);
            self.arrived.notify_one();
        }
    }

    /// Waits for something that is due, and removes it. It returns `None` once this is closed.
    pub fn next(&self) -> Option<Due> {
        let mut waiting = lock(&self.waiting);
        while !waiting.is_closed {
            if let Some(mut due) = waiting.queue.pop_front() {
                if let Due::Name(name, echo) = &mut due {
                    *echo = waiting.by_name.remove(name).unwrap_or(*echo);
                }
                return Some(due);
            }
            let woken = self.arrived.wait(waiting);
            waiting = woken.unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// Tells whether nothing is due.
    pub fn is_empty(&self) -> bool {
        lock(&self.waiting).queue.is_empty()
    }

    /// Ends the wait of [`Self::next`], and drops what is still due.
    pub fn close(&self) {
        lock(&self.waiting).is_closed = true;
        self.arrived.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_changes_of_one_name_wait_together() {
        let echoes = Echoes::default();
        let name = Name::new(1, "a".as_ref());
        let made = Echo {
            is_made: true,
            ..Echo::default()
        };
        let written = Echo {
            is_written: true,
            ..Echo::default()
        };

        echoes.push(&name, made);
        echoes.push(&Name::new(1, "b".as_ref()), Echo::default());
        echoes.push(&name, written);

        let both = Echo {
            is_made: true,
            ..written
        };
        assert_eq!(echoes.next(), Some(Due::Name(name, both)));
        assert!(echoes.is_empty());
    }
}
