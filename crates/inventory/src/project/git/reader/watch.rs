//! Tells whether the files that an answer rests on are as they were.

use std::path::{Path, PathBuf};

use crate::files::Stamp;

/// Some paths, each with the state of what was there.
#[derive(Clone, Default)]
pub(super) struct Watch(Vec<(PathBuf, Option<Stamp>)>);

impl Watch {
    /// Notes the state of `path`. Do that before reading it, or a change may be missed.
    pub fn add(&mut self, path: &Path) {
        self.0.push((path.to_owned(), Stamp::of(path)));
    }

    /// Also watches what `other` does.
    pub fn join(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Tells whether nothing has changed.
    pub fn is_current(&self) -> bool {
        let mut watched = self.0.iter();
        !watched.any(|(path, stamp)| Stamp::is_outdated(*stamp, path))
    }
}
