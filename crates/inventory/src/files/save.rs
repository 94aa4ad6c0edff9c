//! Saves a file that holds real values, in a folder that an agent may have changed.
//!
//! Security property: no link is followed, and the file keeps its hard links, owner, ACL and
//! extended attributes.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use zeroize::Zeroizing;

use crate::files::{LARGEST_SOURCE, encode_like};

/// A write within one page of memory is done whole or not at all, even under `kill -9`.
const PAGE: usize = 4096;

#[cfg(target_os = "linux")]
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = OFlags::DIRECTORY;

/// What to do about a folder on the way that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingFolders {
    Fail,
    Create,
}

/// A name in a folder that was reached through no link.
pub struct Location {
    folder: OwnedFd,
    name: OsString,
    /// Leads to the name, whatever becomes of the folders above it where the system allows.
    path: PathBuf,
}

fn open_at(folder: &OwnedFd, name: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    match rustix::fs::openat(
        folder,
        name,
        flags | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        mode,
    ) {
        Err(Errno::LOOP | Errno::NOTDIR) => Err(io::Error::other(
            "it, or a folder above it, is a link or a file",
        )),
        opened => Ok(opened?),
    }
}

impl Location {
    /// Finds the folder of `path`, which is absolute.
    pub fn of(path: &Path, missing: MissingFolders) -> io::Result<Self> {
        let (above, name) = path
            .parent()
            .zip(path.file_name())
            .ok_or(ErrorKind::InvalidInput)?;
        let mut folder = rustix::fs::open("/", FOLDER | OFlags::CLOEXEC, Mode::empty())?;
        for part in above
            .components()
            .filter(|part| *part != Component::RootDir)
        {
            if missing == MissingFolders::Create {
                let _ = rustix::fs::mkdirat(&folder, part.as_os_str(), Mode::from_raw_mode(0o755));
            }
            folder = open_at(&folder, part.as_ref(), FOLDER, Mode::empty())?;
        }
        #[cfg(target_os = "linux")]
        let above = PathBuf::from(format!(
            "/proc/self/fd/{}",
            std::os::fd::AsRawFd::as_raw_fd(&folder)
        ));
        Ok(Self {
            path: above.join(name),
            folder,
            name: name.to_owned(),
        })
    }

    fn open(&self, flags: OFlags) -> io::Result<File> {
        let mode = Mode::from_raw_mode(0o600);
        let file = File::from(open_at(
            &self.folder,
            self.name.as_ref(),
            flags | OFlags::NONBLOCK,
            mode,
        )?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is no plain file"));
        }
        Ok(file)
    }

    /// Describes the file.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.open(OFlags::RDONLY)?.metadata()
    }

    /// Reads the file. One that does not exist is empty.
    pub fn read(&self) -> io::Result<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(Vec::new());
        match self.open(OFlags::RDONLY) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            file => {
                _ = file?
                    .take(LARGEST_SOURCE as u64 + 1)
                    .read_to_end(&mut bytes)?
            }
        }
        if bytes.len() > LARGEST_SOURCE {
            return Err(Errno::FBIG.into());
        }
        Ok(bytes)
    }

    /// Takes from the file's mode all that `mode` lacks.
    pub fn narrow(&self, mode: u32) -> io::Result<()> {
        let file = self.open(OFlags::RDONLY)?;
        let old = file.metadata()?.mode() & 0o777;
        if old & !mode == 0 {
            return Ok(());
        }
        file.set_permissions(Permissions::from_mode(old & mode))
    }

    /// Changes the file from `old` to `new`. A file that does not exist is made, with `mode`.
    ///
    /// It writes into the file itself where one write does that, so that values never lie under a
    /// temporary name and other programs' appends are kept.
    pub fn save(&self, old: &[u8], new: &[u8], mode: u32) -> io::Result<()> {
        if let Ok(created) = self.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL) {
            created.set_permissions(Permissions::from_mode(mode & 0o777))?;
            return append(&created, new);
        }
        let added = new.strip_prefix(old);
        if added.is_none() && *self.read()? != old {
            return Err(io::Error::other("it was changed outside meanwhile"));
        }
        let is_one_write = old.len().max(new.len()) <= PAGE || self.metadata()?.nlink() > 1;
        let saved = match added {
            Some(added) => self
                .open(OFlags::WRONLY | OFlags::APPEND)
                .and_then(|file| append(&file, added)),
            None if is_one_write => self
                .open(OFlags::WRONLY)
                .and_then(|file| overwrite(&file, old, new)),
            None => return hushgate_platform::disk::replace(&self.path, new, mode),
        };
        match saved {
            // An editor can replace a file that nobody may write to.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                hushgate_platform::disk::replace(&self.path, new, mode)
            }
            saved => saved,
        }
    }
}

/// Whether `name` is one that hushgate gives, or 0.1.0 gave, to a file on its way to another name.
pub fn is_temporary_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    let process = name.strip_prefix(b".env.hushgate-");
    // `.hushgateignore` is somebody's own.
    let is_word = |rest: &[u8]| rest[1..].iter().all(u8::is_ascii_lowercase);
    let random = name
        .strip_prefix(b".hushgate")
        .filter(|rest| rest.len() == 6 && !is_word(rest));
    process.is_some_and(|digits| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
        || random.is_some_and(|letters| letters.iter().all(u8::is_ascii_alphanumeric))
}

/// Removes the temporary files that killed processes left in `folder`, and returns them.
pub fn clear_litter(folder: &Path) -> Vec<PathBuf> {
    let mut removed = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if is_temporary_name(&entry.file_name())
            && let Ok(location) = Location::of(&entry.path(), MissingFolders::Fail)
            && location
                .open(OFlags::RDONLY)
                .is_ok_and(|file| file.try_lock().is_ok())
            && rustix::fs::unlinkat(&location.folder, &location.name, AtFlags::empty()).is_ok()
        {
            removed.push(entry.path());
        }
    }
    removed
}

/// Fails now if the disk has no room for `length` bytes of `file`.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, length: u64) -> io::Result<()> {
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, length) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT)) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Does nothing, as this system sets no room aside.
#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}

fn append(mut file: &File, added: &[u8]) -> io::Result<()> {
    reserve(file, file.metadata()?.len() + added.len() as u64)?;
    file.write_all(added)?;
    file.sync_all()
}

/// Writes `new` over `old`. Until the file is cut, empty lines stand where the rest of `old` was.
fn overwrite(file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let mark = encode_like(new, b"").len();
    let empty_line = encode_like(new, b"\n").split_off(mark);
    let mut padded = Zeroizing::new(new.to_vec());
    padded.extend(
        empty_line
            .iter()
            .cycle()
            .take(old.len().saturating_sub(new.len())),
    );
    reserve(file, padded.len() as u64)?;
    file.write_all_at(&padded, 0)?;
    if padded.len() > new.len() {
        file.set_len(new.len() as u64)?;
    }
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_hard_link_sees_each_kind_of_change() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap().join("a/file");
        let location = Location::of(&path, MissingFolders::Create).unwrap();
        location.save(b"", b"one", 0o640).unwrap();
        fs::hard_link(&path, path.with_file_name("link")).unwrap();
        let long = "x".repeat(3 * PAGE);
        for [old, new] in [["one", "one two"], ["one two", &long], [&long, "2"]] {
            location
                .save(old.as_bytes(), new.as_bytes(), 0o600)
                .unwrap();
            assert_eq!(
                fs::read_to_string(path.with_file_name("link")).unwrap(),
                new
            );
        }
        assert_eq!(location.metadata().unwrap().mode() & 0o777, 0o640);
        assert!(location.save(b"stale", b"new", 0o600).is_err());
    }

    #[test]
    fn no_link_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(&root, root.join("folder")).unwrap();
        std::os::unix::fs::symlink("target", root.join("file")).unwrap();
        assert!(Location::of(&root.join("folder/target"), MissingFolders::Create).is_err());
        let link = Location::of(&root.join("file"), MissingFolders::Fail).unwrap();
        assert!(link.save(b"", b"text", 0o600).is_err());
        assert!(!root.join("target").exists());
    }
}
