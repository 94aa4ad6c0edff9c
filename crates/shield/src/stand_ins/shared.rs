//! Lets the views and the broker use one [`StandIns`] from several threads.
//!
//! There are two locks, which are only ever taken in this order:
//!
//! 1. The lock on the [`StandIns`], which the views take. It is held while a source is scanned and
//!    its values and marks are saved, because no stand-in may be shown before that is done. It is
//!    also held while the known sources are read again, so that no copy is judged by old values.
//!    Git's index and blobs are read under it too, but no process is started. Ordinary files are
//!    searched without it, and again under it only where that has found something.
//! 2. The lock of the [`Publisher`], which is the only one that [`Shared::snapshot`] takes.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_inventory::Error;

use super::publisher::Publisher;
use super::source_files::looks_like_a_source;
use super::{Snapshot, StandIns, Stretch, ValueCopy};
use crate::briefing::Bulletin;

/// A handle on one [`StandIns`], for the views and the broker.
#[derive(Clone)]
pub struct Shared {
    stand_ins: Arc<Mutex<StandIns>>,
    publisher: Publisher,
    bulletin: Bulletin,
}

impl Shared {
    pub(super) fn new(stand_ins: StandIns) -> Self {
        Self {
            publisher: stand_ins.credentials.publisher().clone(),
            stand_ins: Arc::new(Mutex::new(stand_ins)),
            bulletin: Bulletin::default(),
        }
    }

    /// Returns where the views and the broker tell the model of their refusals.
    pub(crate) fn bulletin(&self) -> &Bulletin {
        &self.bulletin
    }

    /// Waits for sole use of the stand-ins. A panic in another thread does not make this fail.
    pub fn lock(&self) -> MutexGuard<'_, StandIns> {
        self.stand_ins
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the current snapshot, without waiting for [`Self::lock`].
    ///
    /// It has every value whose stand-in has been shown, under the rules as a person has last set
    /// them. Take a new one for each request.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.publisher.refreshed_snapshot()
    }

    /// Returns a number that changes whenever other copies would be covered. It takes no lock.
    #[doc(hidden)]
    pub fn values_version(&self) -> u64 {
        self.publisher.version()
    }

    /// Has `listener` called whenever that number has changed. It must not wait for anything.
    #[doc(hidden)]
    pub fn on_new_values(&self, listener: impl Fn() + Send + 'static) {
        self.publisher.listen(listener);
    }

    /// Returns a source as the agent sees it. See [`StandIns::view`].
    pub fn view(&self, path: &Path, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        self.lock().view(path, bytes)
    }

    /// Tells whether the view of a source with these `bytes` differs from them, or cannot be made.
    pub fn hides_something(&self, path: &Path, bytes: &[u8]) -> bool {
        !self.view(path, bytes).is_ok_and(|view| view == bytes)
    }

    /// Finds the copies in `piece`, which is from the file at `path`, that the agent must not see.
    ///
    /// It first learns what was put into the sources from outside, which it reads with `read`.
    pub fn find_copies(
        &self,
        path: &Path,
        piece: &[u8],
        read: impl Fn(&Path) -> Option<Vec<u8>>,
    ) -> Vec<ValueCopy> {
        let mut stand_ins = self.lock();
        stand_ins.catch_up(read);
        let matcher = stand_ins.file_matcher(path);
        drop(stand_ins);

        if matcher.is_complete() && matcher.copies(piece).is_empty() {
            return Vec::new();
        }
        self.lock().find_copies(path, piece)
    }

    /// Does as [`StandIns::note_written`].
    #[doc(hidden)]
    pub fn note_written(&self, path: &Path, stretch: &Stretch) {
        if !self.is_plain(stretch.bytes) {
            self.lock().note_written(path, stretch);
        }
    }

    /// Tells whether the candidate at `path` is worth judging with these `bytes`.
    #[doc(hidden)]
    pub fn may_hold_a_secret(&self, path: &Path, bytes: &[u8]) -> bool {
        looks_like_a_source(path, bytes) || self.lock().is_sealed(path)
    }

    /// Tells whether the masker finds nothing in `text`, as in nearly all.
    #[doc(hidden)]
    pub fn is_plain(&self, text: &[u8]) -> bool {
        let finder = self.lock().text_finder().clone();
        finder.find(text).is_empty()
    }
}

#[cfg(test)]
mod tests;
