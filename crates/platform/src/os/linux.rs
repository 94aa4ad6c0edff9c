//! Namespaces and file locks that only Linux has.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use libc::{c_int, c_short};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// Moves this process into a user namespace and a mount namespace of its own.
pub fn enter_own_namespaces() -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsafe, and these flags do not.
    unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
    Ok(())
}

/// A lock on a range of bytes, which belongs to an open file and not to a process.
#[derive(Clone, Copy)]
pub struct RangeLock {
    /// `F_RDLCK`, `F_WRLCK` or `F_UNLCK`.
    pub kind: c_int,
    /// The position of the first byte.
    pub start: i64,
    /// The number of bytes. Zero means all that follow.
    pub length: i64,
}

impl RangeLock {
    /// Sets this lock on `file`, or fails at once if another is in the way.
    pub fn set(self, file: &File) -> io::Result<()> {
        self.control(file, libc::F_OFD_SETLK)?;
        Ok(())
    }

    /// Returns the lock that is in the way of this one. Its kind is `F_UNLCK` if none is.
    pub fn conflict(self, file: &File) -> io::Result<Self> {
        let found = self.control(file, libc::F_OFD_GETLK)?;
        Ok(Self {
            kind: found.l_type.into(),
            start: found.l_start,
            length: found.l_len,
        })
    }

    fn control(self, file: &File, command: c_int) -> io::Result<libc::flock> {
        let mut lock = libc::flock {
            l_type: self.kind as c_short,
            l_whence: libc::SEEK_SET as c_short,
            l_start: self.start,
            l_len: self.length,
            l_pid: 0,
        };
        // SAFETY: the pointer is to a whole `flock`, which outlives the call.
        if unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == -1 {
            return Err(io::Error::last_os_error());
        }
        Ok(lock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_lock(start: i64) -> RangeLock {
        RangeLock {
            kind: libc::F_WRLCK,
            start,
            length: 10,
        }
    }

    #[test]
    fn a_lock_holds_against_another_opening_in_the_same_process() {
        let first = tempfile::NamedTempFile::new().unwrap();
        let second = first.reopen().unwrap();

        write_lock(0).set(first.as_file()).unwrap();

        assert_eq!(write_lock(9).conflict(&second).unwrap().kind, libc::F_WRLCK);
        assert!(write_lock(9).set(&second).is_err());
        assert_eq!(
            write_lock(10).conflict(&second).unwrap().kind,
            libc::F_UNLCK
        );
    }
}
