//! Looking up, listing, making, moving and removing names.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirEntryExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use fuser::{FileAttr, FileType, INodeNo};
use hushgate_sources::is_env_file;
use rustix::fs::{AtFlags, OFlags, RenameFlags};
use rustix::io::Errno;

use super::{Project, disk, rules};

pub type Listed = (u64, FileType, OsString);

const RUNS_OUTSIDE: &str = "programs outside the shield run what it holds, so change it outside";

impl Project {
    pub fn child(&self, parent: u64, name: &OsStr) -> io::Result<PathBuf> {
        Ok(self.nodes.path(parent)?.join(name))
    }

    pub fn is_source(&self, path: &Path) -> bool {
        self.disguise.lock().is_source(path)
    }

    pub fn may_change(&self, path: &Path) -> io::Result<()> {
        if self.rules.is_protected(path) { Err(self.refuse(path, RUNS_OUTSIDE)) } else { Ok(()) }
    }

    pub fn look_up(&mut self, path: &Path) -> io::Result<FileAttr> {
        let found = self.disk.metadata(path)?;
        // A pipe would hand over what its writer sends, unseen.
        if found.file_type().is_fifo() && self.is_source(path) {
            return Err(Errno::NOENT.into());
        }
        let id = self.nodes.look_up(path, &found);
        Ok(self.describe(id, Some(path), &found))
    }

    pub fn attributes(&mut self, id: u64) -> io::Result<FileAttr> {
        let (node, open) =
            (self.nodes.get(id)?, self.open.values().find(|open| open.node == id).and_then(|open| open.file()));
        let (path, inode) = (node.path.clone(), node.inode);
        let named = path.as_ref().map_or(Err(Errno::NOENT.into()), |path| self.disk.metadata(path));
        let found = match open {
            Some(file) if named.as_ref().is_ok_and(|found| found.ino() == inode) => named.or_else(|_| file.metadata()),
            Some(file) => file.metadata(),
            None => named,
        };
        Ok(self.describe(id, path.as_deref(), &found?))
    }

    fn describe(&mut self, id: u64, path: Option<&Path>, found: &Metadata) -> FileAttr {
        let time =
            |seconds: i64, nanoseconds: i64| UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        let draft = self.nodes.get(id).ok().and_then(|node| Some(node.draft.as_ref()?.bytes.len()));
        let view = || {
            path.filter(|path| found.is_file() && self.is_source(path))
                .map(|path| self.view(path).map_or(0, |view| view.len()))
        };
        FileAttr {
            ino: INodeNo(id),
            size: draft.or_else(view).map_or(found.len(), |length| length as u64),
            blocks: found.blocks(),
            atime: time(found.atime(), found.atime_nsec()),
            mtime: time(found.mtime(), found.mtime_nsec()),
            ctime: time(found.ctime(), found.ctime_nsec()),
            crtime: UNIX_EPOCH,
            kind: FileType::from_std(found.file_type()).unwrap_or(FileType::RegularFile),
            perm: (found.mode() & 0o7777) as u16,
            nlink: found.nlink() as u32,
            // The sandbox knows no other user. The real folder still checks each access.
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            rdev: 0,
            blksize: 128 << 10,
            flags: 0,
        }
    }

    pub fn list(&mut self, id: u64) -> io::Result<u64> {
        let folder = self.disk.file(&self.nodes.path(id)?, OFlags::PATH | OFlags::DIRECTORY, 0)?;
        let mut listing: Vec<Listed> = [".", ".."].map(|name| (id, FileType::Directory, name.into())).into();
        for entry in disk::alias(&folder).read_dir()?.flatten() {
            listing.extend(
                entry.file_type().ok().and_then(FileType::from_std).map(|kind| (entry.ino(), kind, entry.file_name())),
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

    /// Outside the sandbox, a link under a source's name would have hushgate read whatever it leads to.
    pub fn may_be_link(&self, path: &Path) -> io::Result<()> {
        let is_refused = self.rules.is_on_the_way(path) || self.is_source(path);
        if is_refused { Err(self.refuse(path, "it cannot be a link")) } else { Ok(()) }
    }

    pub fn link(&mut self, id: u64, path: &Path) -> io::Result<FileAttr> {
        let original = self.nodes.path(id)?;
        if self.rules.is_protected(&original)
            || rules::is_swap_file(&original)
            || self.is_source(&original)
            || self.is_source(path)
        {
            return Err(Errno::PERM.into());
        }
        if self.disk.metadata(&original)?.is_symlink() {
            self.may_be_link(path)?;
        }
        let (from, old_name) = self.disk.place(&original)?;
        self.make(path, |folder, name| rustix::fs::linkat(from, old_name, folder, name, AtFlags::empty()))
    }

    pub fn remove(&mut self, path: &Path, flags: AtFlags) -> io::Result<()> {
        self.may_change(path)?;
        let (folder, name) = self.disk.place(path)?;
        rustix::fs::unlinkat(folder, name, flags)?;
        self.nodes.detach(path);
        Ok(())
    }

    pub fn rename(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if !RenameFlags::NOREPLACE.contains(flags) {
            return Err(Errno::INVAL.into());
        }
        if to.ends_with(".git/config") && from == to.with_extension("lock") && flags.is_empty() {
            let (old, new) = (self.disk.read(to)?, self.disk.read(from)?);
            if rules::only_changes_tracking(&old, &new) {
                // Not renamed, since the sandbox may still have that file open.
                self.disk.replace(to, &new, self.disk.metadata(to)?.mode())?;
                return self.remove(from, AtFlags::empty());
            }
        }
        [from, to].into_iter().try_for_each(|path| self.may_change(path))?;
        let found = self.disk.metadata(from)?;
        let is_refused =
            |path: &&Path| (!found.is_file() && self.rules.is_on_the_way(path)) || rules::is_swap_file(path);
        if let Some(path) = [from, to].into_iter().find(is_refused) {
            return Err(self.refuse(path, "protected files depend on its name"));
        }
        if found.is_symlink() {
            self.may_be_link(to)?;
        }
        if found.is_dir() && rules::is_unchecked(from) && !rules::is_unchecked(to) {
            // As between file systems: `mv` then copies each file, and each is checked.
            return Err(Errno::XDEV.into());
        }
        if !flags.is_empty() && self.disk.metadata(to).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let text = (found.is_file() && self.is_source(from)).then(|| self.disk.read(from)).transpose()?;
        if let Some(text) = text.filter(|text| self.disguise.lock().hides_something(from, text)) {
            if !(is_env_file(from) && is_env_file(to) && self.disguise.lock().may_move(from, &text, to)) {
                return Err(self.refuse(from, "under another name, its values would not be hidden"));
            }
        } else if found.is_file() && self.is_source(to) {
            // As an editor saves: the new text goes through the same checks as a write.
            if self.note_copies(from) {
                return Err(self.refuse(from, "it holds a copy of a value, which cannot be moved there"));
            }
            self.save(to, &self.disk.read(from)?, found.mode())?;
            let (folder, name) = self.disk.place(from)?;
            rustix::fs::unlinkat(folder, name, AtFlags::empty())?;
            self.nodes.rename(from, to);
            return Ok(());
        } else if found.is_file() {
            self.uncover_as(from, to)?;
        }
        let ((old_folder, old_name), (new_folder, new_name)) = (self.disk.place(from)?, self.disk.place(to)?);
        rustix::fs::renameat_with(old_folder, old_name, new_folder, new_name, flags)?;
        self.nodes.rename(from, to);
        Ok(())
    }
}
