//! Replaces a whole file in one step.

use std::fs::File;
use std::path::Path;

use hushgate_platform::disk;

use crate::Error;

/// The mode of a file that only its owner may read and write.
pub(crate) const PRIVATE: u32 = 0o600;

/// Replaces the file that `path` leads to, as [`disk::write_atomic`] does.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    disk::write_atomic(path, bytes, mode).map_err(Error::io(path))
}

/// Replaces what is at `target`, and never writes through a symbolic link.
pub fn replace(target: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    disk::replace(target, bytes, mode).map_err(Error::io(target))
}

/// Makes the private folder that holds `path`, and keeps other writers out of it until the result
/// is dropped.
pub fn lock_folder_of(path: &Path) -> Result<File, Error> {
    let folder = path.parent().unwrap_or(path);
    disk::lock(folder).map_err(Error::io(folder))
}
