//! The real folder. No link is followed here: the kernel resolves those inside the sandbox.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use hushgate_inventory::files::LARGEST_SOURCE;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

pub struct Disk {
    root: PathBuf,
    folder: File,
}

/// A path to what `file` has open, whatever has become of its name.
pub fn alias(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl Disk {
    pub fn open(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            folder: File::open(root)?,
        })
    }

    pub fn file(&self, path: &Path, flags: OFlags, mode: u32) -> io::Result<File> {
        let below = Path::new(".").join(path.strip_prefix(&self.root).map_err(|_| Errno::XDEV)?);
        // A named pipe in a file's place must not hold the whole file system up.
        let flags = flags
            | OFlags::CLOEXEC
            | OFlags::NOFOLLOW
            | if flags.contains(OFlags::PATH) {
                OFlags::empty()
            } else {
                OFlags::NONBLOCK
            };
        Ok(rustix::fs::openat2(
            &self.folder,
            below,
            flags,
            Mode::from_raw_mode(mode & 0o777),
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
        )?
        .into())
    }

    pub fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.file(path, OFlags::PATH, 0)?.metadata()
    }

    /// The folder that `path` is in, and its name there.
    pub fn place<'p>(&self, path: &'p Path) -> io::Result<(OwnedFd, &'p OsStr)> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((
            self.file(folder, OFlags::PATH | OFlags::DIRECTORY, 0)?
                .into(),
            name,
        ))
    }

    /// For a regular file of a source's size.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (self.file(path, OFlags::RDONLY, 0)?, Vec::new());
        if !file
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SOURCE as u64)
        {
            return Err(Errno::FBIG.into());
        }
        file.take(LARGEST_SOURCE as u64)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    }
}
