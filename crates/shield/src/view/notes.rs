//! What the person is told when the shield ends. The agent learns of a refusal only as an error's number.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_core::quote::printable;

const MOST_REFUSALS: usize = 20;
const MOST_WATCHED: usize = 1000;

/// The notes of all of a sandbox's views.
#[derive(Default)]
pub struct Noted {
    /// Each write that was refused, with its file and its reason.
    pub unchanged: BTreeSet<String>,
    /// The same for reads.
    pub unshown: BTreeSet<String>,
    /// The files that may have been left with a cover in a value's place.
    pub watched: BTreeSet<PathBuf>,
}

/// A shared handle to what is [`Noted`].
#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Noted>>);

fn add(lines: &mut BTreeSet<String>, name: &str, reason: &str) {
    if lines.len() < MOST_REFUSALS {
        lines.insert(printable(&format!("{name}: {reason}")));
    }
}

impl Notes {
    fn noted(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn refused_write(&self, name: &str, reason: &str) {
        add(&mut self.noted().unchanged, name, reason);
    }

    pub fn refused_read(&self, name: &str, reason: &str) {
        add(&mut self.noted().unshown, name, reason);
    }

    pub fn watch_for_covers(&self, path: &Path) {
        let mut noted = self.noted();
        if noted.watched.len() < MOST_WATCHED {
            noted.watched.insert(path.to_owned());
        }
    }

    /// Returns all notes so far.
    pub fn take(&self) -> Noted {
        std::mem::take(&mut self.noted())
    }
}
