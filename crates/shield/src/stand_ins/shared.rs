//! The handle through which the views and the broker use one [`StandIns`].

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_inventory::Error;

use super::{Snapshot, StandIns, ValueCopy};

/// A handle on one [`StandIns`], for the views and the broker.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<StandIns>>);

impl Shared {
    pub(super) fn new(stand_ins: StandIns) -> Self {
        Self(Arc::new(Mutex::new(stand_ins)))
    }

    /// Waits for sole use of the stand-ins.
    pub fn lock(&self) -> MutexGuard<'_, StandIns> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the current snapshot, under the rules as a person has last set them.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.lock().refreshed_snapshot()
    }

    /// Returns a source as the agent sees it. See [`StandIns::view`].
    pub fn view(&self, path: &Path, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        self.lock().view(path, bytes)
    }

    /// Tells whether the view of a source with these `bytes` differs from them, or cannot be made.
    pub fn hides_something(&self, path: &Path, bytes: &[u8]) -> bool {
        self.lock().hides_something(path, bytes)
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
        stand_ins.find_copies(path, piece)
    }
}
