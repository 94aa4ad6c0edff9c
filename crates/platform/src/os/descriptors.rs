//! Hands one file descriptor from a process to the program that it starts.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The first descriptor after standard input, output and error.
const FIRST_EXTRA: RawFd = 3;

/// Lets the child inherit `descriptor`. On Linux it inherits no other but the standard three.
pub fn hand_down(command: &mut Command, descriptor: &impl AsRawFd) {
    let descriptor = descriptor.as_raw_fd();
    // SAFETY: the closure makes only bare system calls, and does not allocate.
    unsafe { command.pre_exec(move || keep_open_alone(descriptor)) };
}

/// Marks `descriptor` to stay open when the next program starts, and on Linux the others to close.
fn keep_open_alone(descriptor: RawFd) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    for other in FIRST_EXTRA..1024 {
        // SAFETY: it is a system call on a number, and fails for one that is not open.
        unsafe { libc::fcntl(other, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    // SAFETY: it is a system call on a number.
    if unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Takes over the descriptor that the parent handed down.
///
/// # Safety
/// Nothing else in this process may own `descriptor`. That holds if this is called once, before
/// the program has opened a file of its own.
pub unsafe fn inherited(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: it is a system call on a number.
    let is_open = unsafe { libc::fcntl(descriptor, libc::F_GETFD) } != -1;
    if descriptor < FIRST_EXTRA || !is_open {
        return Err(io::Error::other("only `hushgate shield` starts this"));
    }
    // SAFETY: it is open, and the caller vouches that nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standard_or_closed_descriptor_is_refused() {
        for descriptor in [-1, 0, 2, RawFd::MAX] {
            // SAFETY: each is refused before it is owned.
            let taken = unsafe { inherited(descriptor) };
            assert!(taken.is_err(), "{descriptor}");
        }
    }
}
