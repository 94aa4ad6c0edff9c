//! Writing that cannot half succeed, and that leaves no copy behind.

mod attributes;
mod litter;
#[cfg(target_os = "linux")]
mod unnamed;

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

#[doc(hidden)]
pub use self::litter::clear_litter;

/// Replaces the file in one step. A symbolic link stays one, and the file keeps its owner, its mode and its
/// extended attributes, which on Linux hold its ACL; `mode` is for a new file.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    match (path.canonicalize(), path.read_link()) {
        (Ok(real), _) => replace(&real, bytes, mode),
        (_, Ok(missing)) => replace(&path.with_file_name("").join(missing), bytes, mode),
        _ => replace(path, bytes, mode),
    }
}

/// The same, but never through a symbolic link.
pub fn replace(target: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if unnamed::replace(target, bytes, mode)? == unnamed::Outcome::Replaced {
        return Ok(());
    }
    let mut file = beside(target)?;
    file.write_all(bytes)?;
    commit(file, target, mode)
}

/// A private file that can become `target`. If this process is killed, the next write to that folder removes it.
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

/// Puts `file` in the place of `target`, with its owner and its mode, so that this outlasts a crash.
pub fn commit(file: NamedTempFile, target: &Path, mode: u32) -> io::Result<()> {
    commit_if(file, target, mode, || Ok(()))
}

/// `check` runs after all that is slow, so that `target` has little time in which to change unnoticed.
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

/// For a file that only its owner may read, whatever its mode was.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.is_file() {
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
    }
    write_atomic(path, bytes, 0o600)
}

pub fn private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Makes the private `folder`, and keeps other writers out of it until the result is dropped.
pub fn lock(folder: &Path) -> io::Result<File> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let handle = File::open(folder)?;
    handle.lock().map(|()| handle)
}

#[test]
fn a_failed_check_leaves_the_file_and_no_copy() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("file");
    fs::write(&target, "old").unwrap();
    assert!(
        commit_if(beside(&target).unwrap(), &target, 0o600, || Err(
            io::ErrorKind::Other.into()
        ))
        .is_err()
    );
    assert_eq!(
        (
            fs::read(&target).unwrap(),
            folder.path().read_dir().unwrap().count()
        ),
        (b"old".to_vec(), 1)
    );
}
