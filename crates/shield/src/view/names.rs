//! Looking up, listing, making and removing names.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirEntryExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use fuser::{FileAttr, FileType, INodeNo};
use rustix::fs::{AtFlags, OFlags};
use rustix::io::Errno;

use super::{Access, Project, disk, rules};

pub type Listed = (u64, FileType, OsString);

const RUNS_OUTSIDE: &str = "programs outside the shield run what it holds, so change it outside";

impl Project {
    pub fn child(&self, parent: u64, name: &OsStr) -> io::Result<PathBuf> {
        Ok(self.nodes.path(parent)?.join(name))
    }

    pub fn may_change(&self, path: &Path) -> io::Result<()> {
        if let Access::ReadOnly { .. } = self.access {
            return Err(Errno::ROFS.into());
        }
        if self.rules.is_protected(path) {
            Err(self.refuse(path, RUNS_OUTSIDE))
        } else {
            Ok(())
        }
    }

    /// Refuses to open, list or look into what is hidden.
    pub fn may_enter(&self, path: &Path) -> io::Result<()> {
        match &self.access {
            Access::ReadOnly { hidden } if hidden.iter().any(|hidden| path.starts_with(hidden)) => {
                Err(Errno::ACCESS.into())
            }
            _ => Ok(()),
        }
    }

    pub fn look_up(&mut self, path: &Path) -> io::Result<FileAttr> {
        self.may_enter(path.parent().unwrap_or(path))?;
        let found = self.disk.metadata(path)?;
        // A pipe would hand over what its writer sends, unseen.
        if found.file_type().is_fifo() && self.is_named_like_a_source(path) {
            return Err(Errno::NOENT.into());
        }
        let id = self.nodes.look_up(path, &found);
        Ok(self.describe(id, Some(path), &found))
    }

    pub fn attributes(&mut self, id: u64) -> io::Result<FileAttr> {
        let (node, open) = (
            self.nodes.get(id)?,
            self.open
                .values()
                .find(|open| open.node == id)
                .and_then(|open| open.file()),
        );
        let (path, inode) = (node.path.clone(), node.inode);
        let named = path
            .as_ref()
            .map_or(Err(Errno::NOENT.into()), |path| self.disk.metadata(path));
        let found = match open {
            Some(file) if named.as_ref().is_ok_and(|found| found.ino() == inode) => {
                named.or_else(|_| file.metadata())
            }
            Some(file) => file.metadata(),
            None => named,
        };
        Ok(self.describe(id, path.as_deref(), &found?))
    }

    fn describe(&mut self, id: u64, path: Option<&Path>, found: &Metadata) -> FileAttr {
        let time = |seconds: i64, nanoseconds: i64| {
            UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32)
        };
        let source = path
            .filter(|path| found.is_file() && self.may_enter(path).is_ok() && self.is_source(path));
        let length = source.and_then(|path| self.length_of_view(id, path));
        FileAttr {
            ino: INodeNo(id),
            size: length.map_or(found.len(), |length| length as u64),
            blocks: found.blocks(),
            atime: time(found.atime(), found.atime_nsec()),
            mtime: time(found.mtime(), found.mtime_nsec()),
            ctime: time(found.ctime(), found.ctime_nsec()),
            crtime: UNIX_EPOCH,
            kind: FileType::from_std(found.file_type()).unwrap_or(FileType::RegularFile),
            perm: self.permissions(found),
            nlink: found.nlink() as u32,
            // The sandbox knows no other user. The real folder still checks each access.
            uid: self.user,
            gid: rustix::process::getegid().as_raw(),
            rdev: 0,
            blksize: 128 << 10,
            flags: 0,
        }
    }

    /// Root could read any file for the sandbox, where it has no such power and owns them all.
    fn permissions(&self, found: &Metadata) -> u16 {
        let mode = (found.mode() & 0o7777) as u16;
        let is_anothers =
            matches!(self.access, Access::ReadOnly { .. }) && found.uid() != self.user;
        if is_anothers && self.user == 0 {
            (mode & 0o7) * 0o111
        } else {
            mode
        }
    }

    pub fn list(&mut self, id: u64) -> io::Result<u64> {
        self.may_enter(&self.nodes.path(id)?)?;
        let folder = self
            .disk
            .file(&self.nodes.path(id)?, OFlags::PATH | OFlags::DIRECTORY, 0)?;
        let mut listing: Vec<Listed> = [".", ".."]
            .map(|name| (id, FileType::Directory, name.into()))
            .into();
        for entry in disk::alias(&folder).read_dir()?.flatten() {
            listing.extend(
                entry
                    .file_type()
                    .ok()
                    .and_then(FileType::from_std)
                    .map(|kind| (entry.ino(), kind, entry.file_name())),
            );
        }
        let handle = self.new_handle();
        self.listings.insert(handle, listing);
        Ok(handle)
    }

    pub fn make(
        &mut self,
        path: &Path,
        make: impl FnOnce(&OwnedFd, &OsStr) -> rustix::io::Result<()>,
    ) -> io::Result<FileAttr> {
        self.may_change(path)?;
        let (folder, name) = self.disk.place(path)?;
        make(&folder, name)?;
        self.look_up(path)
    }

    /// Refuses a link or a pipe that hushgate or git would open outside the sandbox.
    pub fn may_be_link(&self, path: &Path) -> io::Result<()> {
        let is_refused = self.rules.is_on_the_way(path)
            || self.rules.is_in_git(path)
            || self.is_named_like_a_source(path);
        if is_refused {
            Err(self.refuse(path, "it cannot be a link or a pipe"))
        } else {
            Ok(())
        }
    }

    pub fn link(&mut self, id: u64, path: &Path) -> io::Result<FileAttr> {
        let original = self.nodes.path(id)?;
        if self.rules.is_protected(&original)
            || rules::is_swap_file(&original)
            || self.is_source(&original)
            || self.becomes_source(&original, path)
        {
            return Err(Errno::PERM.into());
        }
        if !self.disk.metadata(&original)?.is_file() {
            self.may_be_link(path)?;
        } else if !self.stays_unchecked(&original, path)
            && let Some(key) = self.copy_in(&original)?
        {
            return Err(self.refuse(
                &original,
                &format!("it holds the value of {key}, so it cannot get a second name"),
            ));
        }
        let (from, old_name) = self.disk.place(&original)?;
        self.make(path, |folder, name| {
            rustix::fs::linkat(from, old_name, folder, name, AtFlags::empty())
        })
    }

    fn has_entries(&self, path: &Path) -> io::Result<bool> {
        let folder = self.disk.file(path, OFlags::PATH | OFlags::DIRECTORY, 0)?;
        Ok(disk::alias(&folder).read_dir()?.next().is_some())
    }

    pub fn remove(&mut self, path: &Path, flags: AtFlags) -> io::Result<()> {
        // Git tries to remove every folder that it may have emptied, its own too.
        if flags.contains(AtFlags::REMOVEDIR)
            && self.rules.is_protected(path)
            && self.has_entries(path)?
        {
            return Err(Errno::NOTEMPTY.into());
        }
        self.may_change(path)?;
        self.expect_removal(path)?;
        let (folder, name) = self.disk.place(path)?;
        rustix::fs::unlinkat(folder, name, flags)?;
        self.nodes.detach(path);
        Ok(())
    }
}
