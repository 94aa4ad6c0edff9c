//! Saves a file that holds real values, in a folder that an agent may have changed.
//!
//! Security property: no link is followed, and the file keeps its hard links, owner, ACL and
//! extended attributes.

mod in_place;
mod litter;

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use hushgate_platform::disk;
use hushgate_platform::log::debug;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use zeroize::Zeroizing;

pub use self::in_place::reserve;
pub use self::litter::{clear_litter, is_temporary_name};
use super::LARGEST_SOURCE;

/// A write within one page of memory is done whole or not at all, even under `kill -9`.
const PAGE: usize = 4096;

/// The bits of a mode that say who may read, write and run a file.
const PERMISSION_BITS: u32 = 0o777;

const NEW_FOLDER_MODE: Mode = Mode::from_raw_mode(0o755);

/// The mode that a new file has until it gets its own.
const NEW_FILE_MODE: Mode = Mode::from_raw_mode(0o600);

/// The flags that open a folder only to look up names in it.
#[cfg(target_os = "linux")]
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = OFlags::DIRECTORY;

/// What to do about a folder on the way that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingFolders {
    /// Return an error.
    Fail,
    /// Make the folder.
    Create,
}

/// A name in a folder that was reached through no link.
pub struct Location {
    folder: OwnedFd,
    name: OsString,
    /// Leads to the name, whatever becomes of the folders above it where the system allows.
    path: PathBuf,
}

impl Location {
    /// Opens the folder of the absolute `path`, one name at a time.
    pub fn of(path: &Path, missing: MissingFolders) -> io::Result<Self> {
        let above = path.parent().ok_or(ErrorKind::InvalidInput)?;
        let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;

        let mut folder = rustix::fs::open("/", FOLDER | OFlags::CLOEXEC, Mode::empty())?;
        for part in above.components() {
            if part == Component::RootDir {
                continue;
            }
            if missing == MissingFolders::Create {
                // It usually exists. If it cannot be made, opening it fails.
                let _ = rustix::fs::mkdirat(&folder, part.as_os_str(), NEW_FOLDER_MODE);
            }
            folder = open_at(&folder, part.as_os_str(), FOLDER, Mode::empty())?;
        }

        #[cfg(target_os = "linux")]
        let above = {
            use std::os::fd::AsRawFd;
            PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()))
        };
        Ok(Self {
            path: above.join(name),
            folder,
            name: name.to_owned(),
        })
    }

    /// Describes the file.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.open(OFlags::RDONLY)?.metadata()
    }

    /// Reads the file. One that does not exist is empty.
    pub fn read(&self) -> io::Result<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(Vec::new());
        let file = match self.open(OFlags::RDONLY) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(bytes),
            Err(error) => return Err(error),
        };

        file.take(LARGEST_SOURCE as u64 + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() > LARGEST_SOURCE {
            return Err(Errno::FBIG.into());
        }
        Ok(bytes)
    }

    /// Takes away each of the file's permissions that `mode` lacks.
    pub fn narrow(&self, mode: u32) -> io::Result<()> {
        let file = self.open(OFlags::RDONLY)?;
        let old = file.metadata()?.mode() & PERMISSION_BITS;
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
            created.set_permissions(Permissions::from_mode(mode & PERMISSION_BITS))?;
            return in_place::append(&created, new);
        }

        let added = new.strip_prefix(old);
        if added.is_none() && *self.read()? != old {
            return Err(io::Error::other("it was changed outside meanwhile"));
        }

        // Replacing a file would part it from its other names, so that is worse than a long write.
        let may_overwrite = old.len().max(new.len()) <= PAGE || self.metadata()?.nlink() > 1;
        let saved = match added {
            Some(added) => self.append(added),
            None if may_overwrite => self.overwrite(old, new),
            None => return disk::replace(&self.path, new, mode),
        };
        match saved {
            // An editor can replace a file that nobody may write to.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                debug!(
                    "a file is read-only, so it is replaced",
                    name = Path::new(&self.name)
                );
                disk::replace(&self.path, new, mode)
            }
            saved => saved,
        }
    }

    fn append(&self, added: &[u8]) -> io::Result<()> {
        let file = self.open(OFlags::WRONLY | OFlags::APPEND)?;
        in_place::append(&file, added)
    }

    fn overwrite(&self, old: &[u8], new: &[u8]) -> io::Result<()> {
        let file = self.open(OFlags::WRONLY)?;
        in_place::overwrite(&file, old, new)
    }

    /// Opens the file, if it is a regular one. It does not wait for a named pipe.
    fn open(&self, flags: OFlags) -> io::Result<File> {
        let opened = open_at(
            &self.folder,
            &self.name,
            flags | OFlags::NONBLOCK,
            NEW_FILE_MODE,
        )?;
        let file = File::from(opened);
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is no plain file"));
        }
        Ok(file)
    }
}

/// Opens `name` in `folder`, unless it is a symbolic link.
fn open_at(folder: &OwnedFd, name: &OsStr, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    match rustix::fs::openat(folder, name, flags, mode) {
        Ok(opened) => Ok(opened),
        Err(Errno::LOOP | Errno::NOTDIR) => Err(io::Error::other(
            "it, or a folder above it, is a link or a file",
        )),
        Err(error) => Err(error.into()),
    }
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

    #[test]
    fn what_another_program_appended_survives_an_append() {
        let scratch = crate::testing::Scratch::new();
        let path = scratch.write(".env", "A=1\nB=2\n");
        let location = Location::of(&path, MissingFolders::Fail).unwrap();

        location.save(b"A=1\n", b"A=1\nC=3\n", 0o600).unwrap();

        assert_eq!(*location.read().unwrap(), b"A=1\nB=2\nC=3\n");
    }

    #[test]
    fn narrowing_never_adds_a_permission() {
        let scratch = crate::testing::Scratch::new();
        let location = Location::of(&scratch.path(".env"), MissingFolders::Fail).unwrap();
        location.save(b"", b"A=1\n", 0o644).unwrap();

        location.narrow(0o770).unwrap();

        assert_eq!(location.metadata().unwrap().mode() & PERMISSION_BITS, 0o640);
    }
}
