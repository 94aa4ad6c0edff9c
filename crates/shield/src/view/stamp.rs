//! Sums up the state of a file in one number, so that a change shows.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

/// The file system's clock ticks slowly, so two changes within this time may get the same time.
const TICK: Duration = Duration::from_millis(20);

/// A digest of a file's attributes. A folder's does not change with its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(NonZeroU64);

impl Stamp {
    /// Returns the stamp of the file that `found` describes.
    pub fn of(found: &Metadata) -> Self {
        let lasting = [
            found.dev(),
            found.ino(),
            found.mode().into(),
            u64::from(found.uid()) << 32 | u64::from(found.gid()),
        ];
        if found.is_dir() {
            return Self::digest(lasting);
        }
        let times = [
            found.mtime(),
            found.mtime_nsec(),
            found.ctime(),
            found.ctime_nsec(),
        ];
        Self::digest((lasting, times, found.len(), found.nlink()))
    }

    /// Returns a stamp that also changes with `number`.
    pub fn with(self, number: u64) -> Self {
        Self::digest((self, number))
    }

    fn digest(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self(NonZeroU64::new(hasher.finish()).unwrap_or(NonZeroU64::MIN))
    }
}

/// Tells whether a further change to the file that `found` describes would show in its times.
pub fn is_settled(found: &Metadata) -> bool {
    let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
    let now = UNIX_EPOCH.elapsed();
    now.is_ok_and(|now| now.abs_diff(changed) >= TICK)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn a_files_stamp_changes_with_it_and_a_folders_does_not_change_with_its_entries() {
        let scratch = Scratch::new();
        let file = scratch.write("folder/a", "one");
        let folder = scratch.path("folder");
        let before = [&file, &folder].map(|path| Stamp::of(&path.metadata().unwrap()));

        scratch.write("folder/a", "three");
        scratch.write("folder/b", "");

        let after = [&file, &folder].map(|path| Stamp::of(&path.metadata().unwrap()));
        assert_ne!(before[0], after[0]);
        assert_eq!(before[1], after[1]);
        assert_ne!(after[0].with(1), after[0].with(2));
    }
}
