//! Opens paths in the real folder.
//!
//! Security property: no path leaves the folder, and no link is followed. The kernel resolves links
//! inside the sandbox, where they can lead only to what that shows.

use std::ffi::OsStr;
use std::fs::{File, Metadata, ReadDir};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use hushgate_inventory::files::LARGEST_SOURCE;
use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, StatVfs};
use rustix::io::Errno;

use super::paths;

const WITHIN: ResolveFlags = ResolveFlags::BENEATH.union(ResolveFlags::NO_SYMLINKS);

/// The real folder of a view.
pub struct Disk {
    root: PathBuf,
    folder: File,
}

/// A name in an open folder, for the calls that work on names.
pub struct NameInFolder<'p> {
    pub folder: File,
    pub name: &'p OsStr,
}

/// Returns a path to what `file` has open, whatever has become of its name.
pub fn alias(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Opens what `file` has open once more, with other `flags`.
pub fn reopen(file: &File, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NONBLOCK;
    Ok(rustix::fs::open(alias(file), flags, Mode::empty())?.into())
}

/// Returns a descriptor that stands for the entry `name` of an open `folder`, which may be a link.
pub fn locate_in(folder: &File, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(folder, name, flags, Mode::empty(), WITHIN)?.into())
}

/// Returns the bits of `mode` that the sandbox may give a file: all but set-user-id and
/// set-group-id.
pub fn permitted_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode & 0o1777)
}

/// Returns the bits of `mode` that a folder gets. There, none lends anyone's rights.
pub fn mode_of_folder(mode: u32) -> Mode {
    Mode::from_raw_mode(mode & 0o7777)
}

impl Disk {
    /// Opens the folder at `root`.
    pub fn open(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: paths::plain(root),
            folder: File::open(root)?,
        })
    }

    /// Opens the existing file at `path`.
    pub fn file(&self, path: &Path, flags: OFlags) -> io::Result<File> {
        self.open_below(path, flags, Mode::empty())
    }

    /// Makes a file at `path` and opens it. It fails if the name is taken.
    pub fn create(&self, path: &Path, flags: OFlags, mode: u32) -> io::Result<File> {
        let flags = flags | OFlags::CREATE | OFlags::EXCL;
        self.open_below(path, flags, permitted_mode(mode))
    }

    /// Makes a file that has no name in the folder at `path`, and opens it.
    pub fn create_unnamed(&self, path: &Path, mode: u32) -> io::Result<File> {
        self.open_below(path, OFlags::TMPFILE | OFlags::RDWR, permitted_mode(mode))
    }

    /// Returns a descriptor that stands for whatever is at `path`, but cannot read or write it.
    pub fn locate(&self, path: &Path) -> io::Result<File> {
        self.file(path, OFlags::PATH)
    }

    /// Describes what is at `path`, which may be a link.
    pub fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.locate(path)?.metadata()
    }

    /// Lists the folder at `path`. Only the names of the entries are of use, and not their paths.
    pub fn list(&self, path: &Path) -> io::Result<ReadDir> {
        alias(&self.locate_folder(path)?).read_dir()
    }

    /// Opens the folder that `path` is in.
    pub fn name_in_folder<'p>(&self, path: &'p Path) -> io::Result<NameInFolder<'p>> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Errno::INVAL.into());
        };
        Ok(NameInFolder {
            folder: self.locate_folder(folder)?,
            name,
        })
    }

    /// Removes the name `path`. For a folder, `flags` must say so.
    pub fn unlink(&self, path: &Path, flags: AtFlags) -> io::Result<()> {
        let entry = self.name_in_folder(path)?;
        Ok(rustix::fs::unlinkat(entry.folder, entry.name, flags)?)
    }

    /// Reads a whole file. Any but a regular file of a source's size counts as too large.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.file(path, OFlags::RDONLY)?;
        let has_a_sources_size = file
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SOURCE as u64);
        if !has_a_sources_size {
            return Err(Errno::FBIG.into());
        }

        let mut bytes = Vec::new();
        file.take(LARGEST_SOURCE as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Returns the size and the free space of the file system that the folder is on.
    pub fn usage(&self) -> io::Result<StatVfs> {
        Ok(rustix::fs::statvfs(&self.root)?)
    }

    /// Returns what follows the folder in `path`.
    pub fn below_root<'p>(&self, path: &'p Path) -> io::Result<&'p Path> {
        paths::below(path, &self.root).ok_or(Errno::XDEV.into())
    }

    fn locate_folder(&self, path: &Path) -> io::Result<File> {
        self.file(path, OFlags::PATH | OFlags::DIRECTORY)
    }

    fn open_below(&self, path: &Path, flags: OFlags, mode: Mode) -> io::Result<File> {
        let mut relative = self.below_root(path)?;
        if relative.as_os_str().is_empty() {
            relative = Path::new(".");
        }

        let mut flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        if !flags.contains(OFlags::PATH) {
            // A named pipe in a file's place must not hold the whole file system up.
            flags |= OFlags::NONBLOCK | OFlags::NOCTTY;
        }
        Ok(rustix::fs::openat2(&self.folder, relative, flags, mode, WITHIN)?.into())
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::errno;
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn no_path_leaves_the_folder_or_goes_through_a_link() {
        let scratch = Scratch::new();
        let diary = scratch.write("home/diary", "text");
        let link = scratch.link("project/link", "../home/diary");
        scratch.link("project/up", "../home");
        let disk = Disk::open(&scratch.path("project")).unwrap();

        assert_eq!(errno(disk.read(&diary)), Errno::XDEV);
        assert_eq!(
            errno(disk.read(&scratch.path("project/../home/diary"))),
            Errno::XDEV
        );
        assert_eq!(errno(disk.read(&link)), Errno::LOOP);
        assert_eq!(
            errno(disk.read(&scratch.path("project/up/diary"))),
            Errno::LOOP
        );
        assert!(disk.metadata(&link).unwrap().is_symlink());
    }

    #[test]
    fn a_pipe_is_refused_and_not_waited_for() {
        let scratch = Scratch::new();
        let pipe = scratch.path("project/.env");
        rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, Mode::RWXU).unwrap();
        let disk = Disk::open(&scratch.path("project")).unwrap();

        assert_eq!(errno(disk.read(&pipe)), Errno::FBIG);
    }
}
