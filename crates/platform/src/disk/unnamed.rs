//! Replaces a file by one that has no name while it is written, so that a kill leaves no copy.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::{attributes, litter, prepare_folder};

/// Whether the file could be replaced in this way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// The file has its new content.
    Replaced,
    /// The file system has no unnamed files, or there is no `/proc` to name one through. Nothing
    /// was changed.
    Unsupported,
}

/// Puts `bytes` at `target`.
///
/// A new file never has another name. One that replaces a file has it between two system calls.
pub fn replace(target: &Path, bytes: &[u8], mode: u32) -> io::Result<Attempt> {
    let folder = prepare_folder(target)?;
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let Ok(mut file) = rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).map(File::from)
    else {
        return Ok(Attempt::Unsupported);
    };
    // It is locked before it has a name, so that no other writer takes it for litter.
    let _ = file.try_lock();
    file.write_all(bytes)?;
    attributes::inherit(&file, target, mode)?;
    file.sync_all()?;
    if link(&file, target).is_err() {
        let Ok(named) = litter::names().make_in(folder, |path| link(&file, path)) else {
            return Ok(Attempt::Unsupported);
        };
        named.persist(target).map_err(|failure| failure.error)?;
    }
    File::open(folder)?.sync_all()?;
    Ok(Attempt::Replaced)
}

/// Gives `file` the name `path`, unless something has it.
fn link(file: &File, path: &Path) -> io::Result<()> {
    let own_path = format!("/proc/self/fd/{}", file.as_raw_fd());
    rustix::fs::linkat(CWD, own_path, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
    Ok(())
}
