//! Has inotify report the changes in each folder that the kernel keeps anything of.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::event::epoll;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::view::disk;

/// The settings that limit a user's watches, on the machine and in this user namespace.
const LIMITS: [&str; 2] = [
    "/proc/sys/fs/inotify/max_user_watches",
    "/proc/sys/user/max_inotify_watches",
];

/// The file systems that change only through this machine's kernel, by their magic numbers.
const LOCAL_FILE_SYSTEMS: &[u32] = &[
    0x0000_ef53, // ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x8584_58f6, // ramfs
    0x794c_7630, // overlayfs
    0x0000_f15f, // eCryptfs
    0x7371_7368, // SquashFS
    0xe0f5_e1e2, // EROFS
];

const WATCHED: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::EXCL_UNLINK);

/// How many bytes of events are read at once.
const PIECE: usize = 16 << 10;

/// Whether the changes in a folder are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Watch {
    /// Nothing has needed that so far.
    #[default]
    Untried,
    /// They are, under this number.
    On(i32),
    /// They are not, because it has no watch.
    Missing,
    /// They cannot be, because another machine may make them.
    Remote,
}

/// Why a folder gets no watch.
#[derive(Debug, PartialEq, Eq)]
pub enum NoWatch {
    /// The user has too few watches or instances left.
    RunOut,
    /// Its file system is not known to be local.
    Remote,
    /// It cannot be read, or is gone.
    Unreadable,
}

/// One report of inotify.
pub struct Event {
    pub watch: i32,
    pub flags: ReadFlags,
    /// The entry that it is about, or `None` for the folder itself.
    pub name: Option<OsString>,
}

/// The watches of one view.
pub struct Watches {
    /// It is `None` if the user may have no more instances.
    inotify: Option<OwnedFd>,
    /// Becomes readable when there are events, unless they are muted.
    bell: OwnedFd,
    /// The most watches to take. The user's editor and dev servers need the rest.
    most: usize,
}

impl Watches {
    /// Returns an empty set of watches.
    pub fn new() -> io::Result<Self> {
        let limit = LIMITS.into_iter().filter_map(read_limit).min();
        let watches = Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            bell: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            most: limit.map_or(usize::MAX, |limit| limit / 2),
        };
        watches.unmute();
        Ok(watches)
    }

    /// Watches `folder`, beside the `count` that are watched already, and returns the number.
    pub fn add(&self, folder: &File, count: usize) -> Result<i32, NoWatch> {
        let file_system = rustix::fs::fstatfs(folder).map_err(|_| NoWatch::Unreadable)?;
        if !LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32)) {
            return Err(NoWatch::Remote);
        }
        let inotify = self.inotify.as_ref().filter(|_| count < self.most);
        let inotify = inotify.ok_or(NoWatch::RunOut)?;

        inotify::add_watch(inotify, disk::alias(folder), WATCHED).map_err(|error| match error {
            Errno::NOSPC | Errno::NOMEM => NoWatch::RunOut,
            _ => NoWatch::Unreadable,
        })
    }

    /// Ends a `watch`, unless it has ended with its folder.
    pub fn remove(&self, watch: i32) {
        if let Some(inotify) = &self.inotify {
            let _ = inotify::remove_watch(inotify, watch);
        }
    }

    /// Removes and returns the events so far.
    pub fn take_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        let Some(inotify) = &self.inotify else {
            return events;
        };
        let mut buffer = [MaybeUninit::uninit(); PIECE];
        let mut reader = inotify::Reader::new(inotify, &mut buffer);
        let mut filled = 0;
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| name.to_bytes());
            filled += size_in_queue(name);
            events.push(Event {
                watch: event.wd(),
                flags: event.events(),
                name: name.map(|name| OsStr::from_bytes(name).to_owned()),
            });
            // A piece that is half empty has had all there was.
            if reader.is_buffer_empty() && std::mem::take(&mut filled) < PIECE / 2 {
                break;
            }
        }
        events
    }

    /// Returns a descriptor that is readable while there are events, unless they are muted.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    /// Keeps events from ringing the bell.
    pub fn mute(&self) {
        if let Some(inotify) = &self.inotify {
            // It fails only if they are muted already.
            let _ = epoll::delete(&self.bell, inotify);
        }
    }

    /// Has events ring the bell.
    pub fn unmute(&self) {
        if let Some(inotify) = &self.inotify {
            let data = epoll::EventData::new_u64(0);
            // If it fails, they are taken at the next patrol, and the next change tries again.
            let _ = epoll::add(&self.bell, inotify, data, epoll::EventFlags::IN);
        }
    }
}

/// Returns how many bytes an event with this `name` takes. The name is padded like another header.
fn size_in_queue(name: Option<&[u8]>) -> usize {
    const HEADER: usize = size_of::<libc::inotify_event>();

    HEADER + name.map_or(0, |name| (name.len() + 1).next_multiple_of(HEADER))
}

fn read_limit(path: &str) -> Option<usize> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn every_event_so_far_is_taken_however_many_there_are() {
        let scratch = Scratch::new();
        let watches = Watches::new().unwrap();
        watches.add(&File::open(scratch.top()).unwrap(), 0).unwrap();
        for number in 0..1000 {
            let name = format!("{number:0width$}", width = number % 40);
            std::os::unix::fs::symlink("x", scratch.path(&name)).unwrap();
        }

        assert_eq!(watches.take_events().len(), 1000);
        assert!(watches.take_events().is_empty());
    }

    #[test]
    fn a_folder_gets_no_watch_past_the_limit_or_on_an_unknown_file_system() {
        let scratch = Scratch::new();
        let watches = Watches::new().unwrap();
        let folder = File::open(scratch.top()).unwrap();

        assert_eq!(watches.add(&folder, watches.most), Err(NoWatch::RunOut));
        assert_eq!(
            watches.add(&File::open("/proc").unwrap(), 0),
            Err(NoWatch::Remote)
        );
    }
}
