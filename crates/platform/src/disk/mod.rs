//! Writes files so that a write cannot half succeed, and leaves no copy behind.

mod attributes;
mod litter;
#[cfg(target_os = "linux")]
mod unnamed;

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

pub use self::litter::clear_litter;

/// The mode of a file that only its owner may read.
const PRIVATE_FILE: u32 = 0o600;

/// The mode of a folder that only its owner may enter.
const PRIVATE_FOLDER: u32 = 0o700;

/// Replaces the file at `path` in one step.
///
/// A symbolic link stays one. The file keeps its owner, its mode and its extended attributes, which
/// on Linux hold its ACL. `mode` is for a new file.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    if let Ok(real) = path.canonicalize() {
        return replace(&real, bytes, mode);
    }
    if let Ok(missing) = path.read_link() {
        return replace(&path.with_file_name("").join(missing), bytes, mode);
    }
    replace(path, bytes, mode)
}

/// Replaces the file at `target` in one step, and never writes through a symbolic link.
pub fn replace(target: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if unnamed::replace(target, bytes, mode)? == unnamed::Attempt::Replaced {
        return Ok(());
    }
    let mut file = beside(target)?;
    file.write_all(bytes)?;
    commit(file, target, mode)
}

/// Makes a private temporary file that can become `target`.
///
/// If this process is killed, the next write to that folder removes it.
pub fn beside(target: &Path) -> io::Result<NamedTempFile> {
    let folder = prepare_folder(target)?;
    loop {
        let file = litter::names().tempfile_in(folder)?;
        if litter::claim(file.as_file()) {
            return Ok(file);
        }
    }
}

fn folder_of(target: &Path) -> &Path {
    target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes the folder of `target`, and clears it of what earlier writers left.
fn prepare_folder(target: &Path) -> io::Result<&Path> {
    let folder = folder_of(target);
    fs::create_dir_all(folder)?;
    clear_litter(folder);
    Ok(folder)
}

/// Puts `file` in the place of `target`, with its owner and mode, in a way that outlasts a crash.
pub fn commit(file: NamedTempFile, target: &Path, mode: u32) -> io::Result<()> {
    commit_if(file, target, mode, || Ok(()))
}

/// Commits `file` as [`commit`] does, unless `check` fails.
///
/// `check` runs after all that is slow, so that `target` has little time to change unnoticed.
pub fn commit_if(
    file: NamedTempFile,
    target: &Path,
    mode: u32,
    check: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    attributes::inherit(file.as_file(), target, mode)?;
    file.as_file().sync_all()?;
    check()?;
    file.persist(target)?;
    File::open(folder_of(target))?.sync_all()
}

/// Writes a file that only its owner may read, whatever its mode was.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.is_file() {
        fs::set_permissions(path, Permissions::from_mode(PRIVATE_FILE))?;
    }
    write_atomic(path, bytes, PRIVATE_FILE)
}

/// Makes a folder that only its owner may enter, whatever its mode was.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_FOLDER)
        .create(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(PRIVATE_FOLDER))
}

/// Makes the private `folder`, and keeps other writers out of it until the result is dropped.
pub fn lock(folder: &Path) -> io::Result<File> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_FOLDER)
        .create(folder)?;
    let handle = File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_check_leaves_the_file_and_no_copy() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("file");
        fs::write(&target, "old").unwrap();

        let file = beside(&target).unwrap();
        let result = commit_if(file, &target, 0o600, || Err(io::ErrorKind::Other.into()));

        assert!(result.is_err());
        assert_eq!(fs::read(&target).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn only_write_atomic_goes_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("target");
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("target", &link).unwrap();

        write_atomic(&link, b"first", 0o600).unwrap();
        assert!(link.is_symlink());

        replace(&link, b"second", 0o600).unwrap();
        assert!(!link.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"first");
    }
}
