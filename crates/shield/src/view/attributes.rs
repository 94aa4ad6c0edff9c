//! Tells and changes the attributes of a file: its length, its mode and its times.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fuser::{FileAttr, FileType, INodeNo, TimeOrNow};
use rustix::fs::{AtFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::io::Errno;

use super::open_files::OpenFile;
use super::{View, disk};

/// The size of the pieces in which programs are advised to read and write.
const PREFERRED_PIECE: u32 = 128 << 10;

/// The attributes that a program wants to set. Its wishes for an owner are ignored.
pub struct AttributeChanges {
    pub length: Option<u64>,
    pub mode: Option<u32>,
    pub accessed: Option<TimeOrNow>,
    pub modified: Option<TimeOrNow>,
}

impl View {
    /// Describes the file of a node. One that is open need not have a name any more.
    pub fn attributes(&mut self, node: u64) -> io::Result<FileAttr> {
        let known = self.nodes.get(node)?;
        let inode = known.inode;
        let path = known.path.clone();

        let by_name = match &path {
            Some(path) => self.disk.metadata(path),
            None => Err(Errno::NOENT.into()),
        };
        let is_same_file = by_name.as_ref().is_ok_and(|found| found.ino() == inode);
        let open = self.open_files.values().find(|open| open.node == node);
        let found = match open.and_then(OpenFile::real_file) {
            Some(file) if !is_same_file => file.metadata()?,
            _ => by_name?,
        };

        Ok(self.describe(node, path.as_deref(), &found))
    }

    /// Makes the `changes` to the file of a node, and describes it.
    pub fn set_attributes(
        &mut self,
        node: u64,
        handle: Option<u64>,
        changes: &AttributeChanges,
    ) -> io::Result<FileAttr> {
        if let Some(length) = changes.length {
            self.resize(node, handle, length)?;
        }

        let changes_more =
            changes.mode.is_some() || changes.accessed.is_some() || changes.modified.is_some();
        if changes_more && let Ok(path) = self.nodes.path(node) {
            self.set_mode_and_times(&path, changes)?;
        }
        self.attributes(node)
    }

    /// Turns what was `found` on the disk into what the sandbox is told.
    pub fn describe(&mut self, node: u64, path: Option<&Path>, found: &Metadata) -> FileAttr {
        FileAttr {
            ino: INodeNo(node),
            size: self.shown_length(node, path, found),
            blocks: found.blocks(),
            atime: system_time(found.atime(), found.atime_nsec()),
            mtime: system_time(found.mtime(), found.mtime_nsec()),
            ctime: system_time(found.ctime(), found.ctime_nsec()),
            crtime: UNIX_EPOCH,
            kind: FileType::from_std(found.file_type()).unwrap_or(FileType::RegularFile),
            perm: self.shown_permissions(found),
            nlink: found.nlink() as u32,
            // The sandbox knows no other user. The real folder still checks each access.
            uid: self.user,
            gid: rustix::process::getegid().as_raw(),
            rdev: 0,
            blksize: PREFERRED_PIECE,
            flags: 0,
        }
    }

    /// Returns a file's length, which for a source is that of its text with stand-ins.
    fn shown_length(&mut self, node: u64, path: Option<&Path>, found: &Metadata) -> u64 {
        if let Some(path) = path
            && found.is_file()
            && !self.is_hidden(path)
            && self.is_source(path)
            && let Some(length) = self.length_with_stand_ins(node, path)
        {
            return length as u64;
        }
        found.len()
    }

    /// Returns the permissions by which the kernel is to judge the sandbox's access to a file.
    ///
    /// Root could read any file for the sandbox, where it has no such power and owns them all. So
    /// for another user's file, it gets what everyone has.
    fn shown_permissions(&self, found: &Metadata) -> u16 {
        let mode = (found.mode() & 0o7777) as u16;
        let is_root = self.user == 0;
        if is_root && self.is_read_only() && found.uid() != self.user {
            let everyones = mode & 0o7;
            return everyones << 6 | everyones << 3 | everyones;
        }
        mode
    }

    fn set_mode_and_times(&self, path: &Path, changes: &AttributeChanges) -> io::Result<()> {
        self.may_change(path)?;
        let file = self.disk.locate(path)?;
        // This makes another version of the file.
        self.note_writes(&file, path);

        if let Some(mode) = changes.mode {
            rustix::fs::chmod(disk::alias(&file), disk::permitted_mode(mode))?;
        }
        let times = Timestamps {
            last_access: timespec(changes.accessed),
            last_modification: timespec(changes.modified),
        };
        Ok(rustix::fs::utimensat(
            &file,
            "",
            &times,
            AtFlags::EMPTY_PATH,
        )?)
    }
}

fn system_time(seconds: i64, nanoseconds: i64) -> SystemTime {
    UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32)
}

/// Returns the time in the form that `utimensat` takes, in which `None` leaves it as it is.
fn timespec(time: Option<TimeOrNow>) -> Timespec {
    let special = match time {
        Some(TimeOrNow::SpecificTime(time)) => {
            let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
            return since_epoch.try_into().unwrap_or_default();
        }
        Some(TimeOrNow::Now) => UTIME_NOW,
        None => UTIME_OMIT,
    };
    Timespec {
        tv_sec: 0,
        tv_nsec: special,
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, errno};
    use super::*;

    fn set_mode(fixture: &mut Fixture, name: &str, mode: u32) -> io::Result<FileAttr> {
        let changes = AttributeChanges {
            length: None,
            mode: Some(mode),
            accessed: None,
            modified: None,
        };
        let node = fixture.node(name)?;
        fixture.view.set_attributes(node, None, &changes)
    }

    #[test]
    fn a_sources_length_is_that_of_its_text_with_stand_ins() {
        let mut fixture = Fixture::with(&[(".env", "DB_PASSWORD=Zq81Lm42Rt\n")]);
        let node = fixture.node(".env").unwrap();

        let length = fixture.view.attributes(node).unwrap().size;

        assert_eq!(length, fixture.read(".env").unwrap().len() as u64);
        assert_ne!(length, fixture.on_disk(".env").len() as u64);
    }

    #[test]
    fn no_file_becomes_set_user_id_and_no_hook_executable() {
        let mut fixture = Fixture::with(&[("script", ""), (".git/hooks/pre-commit", "")]);

        assert_eq!(
            set_mode(&mut fixture, "script", 0o4755).unwrap().perm,
            0o755
        );
        assert_eq!(
            errno(set_mode(&mut fixture, ".git/hooks/pre-commit", 0o755)),
            Errno::PERM
        );
    }
}
