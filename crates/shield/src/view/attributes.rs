//! Tells and changes the attributes of a file: its length, its mode and its times.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fuser::{FileAttr, FileType, INodeNo, TimeOrNow};
use rustix::fs::{Access, AtFlags, CWD, OFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::io::Errno;

use super::changes::SHORT_WHILE;
use super::nodes::{Nodes, kind_of};
use super::open_files::Backing;
use super::stamp::Stamp;
use super::{View, disk};

/// The size of the pieces in which programs are advised to read and write.
const PREFERRED_PIECE: u32 = 128 << 10;

/// The unit in which the room that a file takes is told.
const SECTOR: u64 = 512;

/// The attributes that a program wants to set.
#[derive(Default)]
pub struct AttributeChanges {
    pub length: Option<u64>,
    pub mode: Option<u32>,
    /// Whether it sets the owner or the group. It can name only its own, so both stay.
    pub is_chown: bool,
    pub accessed: Option<TimeOrNow>,
    pub modified: Option<TimeOrNow>,
}

/// How much work a description is worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// A program has asked for this very file.
    Full,
    /// None has. No file is read and no folder is watched, so the kernel may have to ask again.
    Least,
}

/// What the sandbox is told of a file.
pub struct Described {
    pub attributes: FileAttr,
    /// How long the kernel may rely on that.
    pub lifetime: Duration,
    pub is_source: bool,
}

/// The length that a file is shown with.
enum Length {
    /// That on the disk, since it is no source.
    Real,
    /// That on the disk for now, since it has not been judged.
    Unjudged,
    /// That of a source's text with stand-ins, if that is at hand.
    OfSource(Option<u64>),
}

impl View {
    /// Describes the file of a node. One that is open need not have a name any more.
    pub fn attributes(&self, node: u64, effort: Effort) -> io::Result<Described> {
        let reached = match self.reach(node) {
            Err(error) if error.kind() == ErrorKind::NotFound => return self.of_lost_folder(node),
            outcome => outcome?,
        };
        if reached.is_named {
            return Ok(self.describe(node, &reached.path, &reached.found, effort));
        }

        let mut length = self.with_draft(node, |draft| draft.text.len()).ok();
        for open in self.open_files().of_node(node) {
            if let Backing::Text(shown) = &open.backing {
                length = length.or(Some(shown.text.len()));
            }
        }
        let length = Length::OfSource(length.map(|length| length as u64));
        Ok(self.describe_with(node, &reached.found, &length))
    }

    /// Makes the `changes` to the file of a node, and describes it.
    pub fn set_attributes(
        &mut self,
        node: u64,
        handle: Option<u64>,
        changes: &AttributeChanges,
    ) -> io::Result<Described> {
        if let Some(length) = changes.length {
            self.resize(node, handle, length)?;
        }
        let sets_times = changes.accessed.is_some() || changes.modified.is_some();
        // A truncation sets the times too, and must not save a source that is half written.
        if sets_times && changes.length.is_none() {
            self.flush_node(node)?;
        }
        if sets_times || changes.mode.is_some() || changes.is_chown {
            self.set_mode_and_times(node, changes)?;
        }
        self.attributes(node, Effort::Full)
    }

    /// Fails unless the user has the `wanted` access to the file of a node.
    pub fn check_access(&self, node: u64, wanted: Access) -> io::Result<()> {
        let reached = self.reach(node)?;
        // The kernel asks this when a program changes its working folder.
        if reached.is_named && reached.found.is_dir() && wanted == Access::EXEC_OK {
            self.note_entered(node, &reached.file);
        }
        if !wanted.is_empty() {
            rustix::fs::accessat(CWD, disk::alias(&reached.file), wanted, AtFlags::empty())?;
        }
        Ok(())
    }

    /// Turns what was `found` at `path` into what the sandbox is told.
    pub fn describe(&self, node: u64, path: &Path, found: &Metadata, effort: Effort) -> Described {
        let length = self.shown_length(node, path, found, effort);
        self.describe_with(node, found, &length)
    }

    /// Returns the attributes of an empty file of this `kind`, which belongs to the user.
    pub fn blank_attributes(&self, inode: u64, kind: FileType) -> FileAttr {
        FileAttr {
            ino: INodeNo(inode),
            size: 0,
            blocks: 0,
            atime: UNIX_EPOCH,
            mtime: UNIX_EPOCH,
            ctime: UNIX_EPOCH,
            crtime: UNIX_EPOCH,
            kind,
            perm: 0o700,
            nlink: 1,
            // The sandbox knows no other user. The real folder still checks each access.
            uid: self.user,
            gid: self.group,
            rdev: 0,
            blksize: PREFERRED_PIECE,
            flags: 0,
        }
    }

    /// Describes the folder of a node that was not where it had been. A removed one is empty.
    fn of_lost_folder(&self, node: u64) -> io::Result<Described> {
        if let Ok(moved) = self.reach_folder(node, OFlags::PATH) {
            return Ok(self.describe_with(node, &moved.found, &Length::Real));
        }
        let mut nodes = self.nodes();
        nodes.folder(node).ok_or(Errno::NOENT)?;
        Ok(Described {
            attributes: self.blank_attributes(nodes.get(node)?.inode, FileType::Directory),
            lifetime: Duration::ZERO,
            is_source: false,
        })
    }

    fn describe_with(&self, node: u64, found: &Metadata, length: &Length) -> Described {
        let mut nodes = self.nodes();
        if let Ok(node) = nodes.get(node) {
            node.told = Stamp::of(found);
        }
        let mut attributes = FileAttr {
            size: found.len(),
            blocks: found.blocks(),
            atime: system_time(found.atime(), found.atime_nsec()),
            mtime: system_time(found.mtime(), found.mtime_nsec()),
            ctime: system_time(found.ctime(), found.ctime_nsec()),
            perm: self.shown_permissions(found),
            nlink: found.nlink() as u32,
            ..self.blank_attributes(nodes.inode_of(found), kind_of(found))
        };
        if let Length::OfSource(Some(length)) = *length {
            attributes.size = length;
            // With too few, it would be taken for a file of holes.
            attributes.blocks = attributes.blocks.max(length.div_ceil(SECTOR));
        }

        let lifetime = match length {
            Length::Real => self.lifetime_of_attributes(&nodes, node, found),
            Length::Unjudged | Length::OfSource(_) => Duration::ZERO,
        };
        Described {
            attributes,
            lifetime,
            is_source: matches!(length, Length::OfSource(_)),
        }
    }

    /// Returns how long the kernel may keep the attributes of a node, as they were `found`.
    fn lifetime_of_attributes(&self, nodes: &Nodes, node: u64, found: &Metadata) -> Duration {
        if found.is_dir() {
            return self.lifetime_under(nodes.watch_of(node));
        }
        let Some(name) = nodes.names_of(node).first() else {
            return Duration::ZERO;
        };
        let lifetime = self.lifetime_under(nodes.watch_of(name.folder));
        // It may be changed under a name in a folder that is not watched.
        if found.nlink() > 1 {
            return lifetime.min(SHORT_WHILE);
        }
        lifetime
    }

    fn shown_length(&self, node: u64, path: &Path, found: &Metadata, effort: Effort) -> Length {
        if !found.is_file() || self.is_hidden(path) {
            return Length::Real;
        }
        match effort {
            Effort::Full if self.is_source(path) => {
                Length::OfSource(self.length_with_stand_ins(node, path))
            }
            // Its real length would tell that of a short value. The kernel asks again anyway.
            Effort::Least if self.is_named_like_a_source(path) => {
                Length::OfSource(found.len().checked_next_multiple_of(PREFERRED_PIECE.into()))
            }
            Effort::Least if self.role(path).is_candidate => Length::Unjudged,
            Effort::Full | Effort::Least => Length::Real,
        }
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

    fn set_mode_and_times(&self, node: u64, changes: &AttributeChanges) -> io::Result<()> {
        let reached = self.reach(node)?;
        self.may_change(&reached.path)?;
        let file = &*reached.file;

        self.as_own_touch(file, &reached.path, || {
            if changes.is_chown {
                rustix::fs::chownat(file, "", None, None, AtFlags::EMPTY_PATH)?;
            }
            if let Some(mode) = changes.mode {
                set_mode(file, &reached.found, mode)?;
            }
            let times = Timestamps {
                last_access: timespec(changes.accessed),
                last_modification: timespec(changes.modified),
            };
            Ok(rustix::fs::utimensat(
                file,
                "",
                &times,
                AtFlags::EMPTY_PATH,
            )?)
        })?;
        self.note_own_change(file);

        let is_limited = changes.mode.is_some_and(|mode| !mode & libc::S_IRWXU != 0);
        if reached.found.is_dir() && is_limited {
            self.doubt_entries_of(node);
        }
        Ok(())
    }
}

fn set_mode(file: &File, found: &Metadata, mode: u32) -> io::Result<()> {
    let mode = if found.is_dir() {
        disk::mode_of_folder(mode)
    } else {
        disk::permitted_mode(mode)
    };
    Ok(rustix::fs::chmod(disk::alias(file), mode)?)
}

fn system_time(seconds: i64, nanoseconds: i64) -> SystemTime {
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let second = if seconds < 0 {
        UNIX_EPOCH.checked_sub(whole)
    } else {
        UNIX_EPOCH.checked_add(whole)
    };
    let rest = Duration::from_nanos(nanoseconds.unsigned_abs());
    let time = second.and_then(|second| second.checked_add(rest));
    time.unwrap_or(UNIX_EPOCH)
}

/// Returns the time in the form that `utimensat` takes, in which `None` leaves it as it is.
fn timespec(time: Option<TimeOrNow>) -> Timespec {
    let special = match time {
        Some(TimeOrNow::SpecificTime(time)) => {
            let signed = match time.duration_since(UNIX_EPOCH) {
                Ok(after) => Timespec::try_from(after).ok(),
                Err(before) => Timespec::try_from(before.duration()).ok().map(|it| -it),
            };
            return signed.unwrap_or_default();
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

    fn set_mode(fixture: &mut Fixture, name: &str, mode: u32) -> io::Result<u16> {
        let changes = AttributeChanges {
            mode: Some(mode),
            ..AttributeChanges::default()
        };
        let node = fixture.node(name)?;
        let described = fixture.view.set_attributes(node, None, &changes)?;
        Ok(described.attributes.perm)
    }

    #[test]
    fn a_sources_length_is_that_of_its_text_with_stand_ins() {
        let mut fixture = Fixture::with(&[(".env", "DB_PASSWORD=Zq81Lm42Rt\n")]);

        let length = fixture.entry(".env").unwrap().described.attributes.size;

        assert_eq!(length, fixture.read(".env").unwrap().len() as u64);
        assert_ne!(length, fixture.on_disk(".env").len() as u64);
    }

    #[test]
    fn no_file_becomes_set_user_id_and_no_hook_executable() {
        let files = [
            ("script", ""),
            ("team/a", ""),
            (".git/hooks/pre-commit", ""),
        ];
        let mut fixture = Fixture::with(&files);

        assert_eq!(set_mode(&mut fixture, "script", 0o6755).unwrap(), 0o755);
        assert_eq!(set_mode(&mut fixture, "team", 0o3775).unwrap(), 0o3775);
        assert_eq!(
            errno(set_mode(&mut fixture, ".git/hooks/pre-commit", 0o755)),
            Errno::PERM
        );
    }

    #[test]
    fn a_time_before_1970_comes_back_as_it_went() {
        let time = system_time(-5, 250);

        let back = timespec(Some(TimeOrNow::SpecificTime(time)));

        assert_eq!((back.tv_sec, back.tv_nsec), (-5, 250));
    }
}
