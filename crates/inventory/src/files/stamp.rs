//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// The file system's clock ticks slowly, so two changes within this time may get the same time.
const TICK: Duration = Duration::from_millis(20);

/// The state of a file, or of a folder's list of files. It changes whenever they do.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    inode: u64,
    size: u64,
    is_folder: bool,
    changed_seconds: i64,
    changed_nanoseconds: i64,
    /// Whether a further change may leave no trace, so that the stamp proves nothing.
    is_unsettled: bool,
}

impl Stamp {
    /// The fingerprint of every stamp that proves nothing.
    pub const UNSETTLED: u64 = 0;

    /// Returns the stamp of what is at `path`, if there is anything.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self::new(&metadata))
    }

    pub(super) fn new(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        let now = UNIX_EPOCH.elapsed();
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            is_folder: metadata.is_dir(),
            changed_seconds: metadata.ctime(),
            changed_nanoseconds: metadata.ctime_nsec(),
            is_unsettled: now.is_ok_and(|now| now.abs_diff(changed) < TICK),
        }
    }

    /// Makes a stamp that tells only a `size`, for a part of a file.
    pub fn of_size(size: u64) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }

    /// Sums up `stamp` in one number, which can be kept for a later run.
    pub fn fingerprint(stamp: Option<Self>) -> u64 {
        if stamp.is_some_and(|stamp| stamp.is_unsettled) {
            return Self::UNSETTLED;
        }
        let mut hasher = DefaultHasher::new();
        stamp.hash(&mut hasher);
        hasher.finish()
    }

    pub fn size(self) -> u64 {
        self.size
    }

    pub fn is_folder(self) -> bool {
        self.is_folder
    }

    /// Returns the time of the last change, in seconds since 1970.
    pub fn changed(self) -> u64 {
        self.changed_seconds.max(0) as u64
    }

    /// Returns a stamp that is always outdated, for what must be read again each time.
    pub fn unsettled(self) -> Self {
        Self {
            is_unsettled: true,
            ..self
        }
    }

    /// Tells whether what is at `path` may have changed since it had `stamp`.
    pub fn is_outdated(stamp: Option<Self>, path: &Path) -> bool {
        stamp.is_some_and(|stamp| stamp.is_unsettled) || Self::of(path) != stamp
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_file_that_appears_changes_or_goes_is_outdated() {
        let scratch = Scratch::new();
        let path = scratch.path("file");
        assert!(!Stamp::is_outdated(None, &path));

        scratch.write("file", "one");
        assert!(Stamp::is_outdated(None, &path));

        let stamp = Stamp::of(&path);
        assert!(Stamp::is_outdated(stamp.map(Stamp::unsettled), &path));
        scratch.write("file", "three");
        assert!(Stamp::is_outdated(stamp, &path));

        std::fs::remove_file(&path).unwrap();
        assert!(Stamp::is_outdated(stamp, &path));
    }
}
