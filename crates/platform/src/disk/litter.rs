//! Names temporary files, and removes the litter: those whose writer was killed.
//!
//! A writer holds a lock on its file. The system drops that when the writer dies, which tells
//! litter from work.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::text;
use rustix::fs::{Mode, OFlags};

use crate::debug;

const PREFIX: &str = ".hushgate";
const RANDOM_LENGTH: usize = 6;

/// Makes names such as `.hushgateAb12Cd`.
pub fn names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).rand_bytes(RANDOM_LENGTH);
    builder
}

/// Marks a new temporary `file` as in use.
///
/// Returns false if another writer took it for litter first.
pub fn claim(file: &File) -> bool {
    // Where there are no locks, nothing is taken for litter.
    let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    !is_taken && !file.metadata().is_ok_and(|found| found.nlink() == 0)
}

/// Removes the temporary files in `folder` that a writer left when it was killed.
pub fn clear_litter(folder: &Path) {
    let Ok(entries) = folder.read_dir() else {
        return;
    };
    for entry in entries.flatten() {
        if is_temporary_name(&entry.file_name())
            && entry.file_type().is_ok_and(|kind| kind.is_file())
        {
            remove_if_abandoned(&entry.path());
        }
    }
}

/// Returns whether [`names`] could have made `name`.
///
/// A person's `.hushgateignore` or `.hushgate202601` has the same length, but is not random.
fn is_temporary_name(name: &OsStr) -> bool {
    let Some(suffix) = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes()) else {
        return false;
    };
    suffix.len() == RANDOM_LENGTH
        && suffix.iter().all(u8::is_ascii_alphanumeric)
        && !suffix.iter().all(u8::is_ascii_digit)
        && !text::is_ordinary_word(suffix)
}

fn remove_if_abandoned(path: &Path) {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()).map(File::from) else {
        return;
    };
    if file.try_lock().is_ok() {
        let removed = fs::remove_file(path);
        debug!(
            "found a temporary file whose writer was killed",
            path = path,
            cause = removed.err()
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk;

    #[test]
    fn a_write_clears_litter_but_neither_a_running_writers_file_nor_a_persons() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let running = disk::beside(&folder.join("other")).unwrap();
        let kept = [
            ".hushgateignore",
            ".hushgateBackup",
            ".hushgate202601",
            ".hushgate.toml1",
            ".hushgateAb12Cd3",
        ];
        for name in kept.iter().chain([&".hushgateAb12Cd"]) {
            fs::write(folder.join(name), "value").unwrap();
        }
        disk::replace(&folder.join("file"), b"new", 0o600).unwrap();
        assert!(!folder.join(".hushgateAb12Cd").exists());
        assert!(running.path().exists() && kept.iter().all(|name| folder.join(name).exists()));
    }
}
