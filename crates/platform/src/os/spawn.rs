//! Starts processes in ways that the standard library does not offer.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Makes the terminal on the child's standard input its controlling terminal.
pub fn take_terminal(command: &mut Command) {
    fn take() -> io::Result<()> {
        rustix::process::setsid()?;
        rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        Ok(())
    }
    // SAFETY: both are bare system calls that do not allocate.
    unsafe { command.pre_exec(take) };
}

/// Gives the child a process group of its own, and no terminal on which to ask for a password.
pub fn start_own_session(command: &mut Command) {
    fn start() -> io::Result<()> {
        rustix::process::setsid()?;
        Ok(())
    }
    // SAFETY: it is a bare system call that does not allocate.
    unsafe { command.pre_exec(start) };
}

/// Has the command started through `execvp`, which runs a script without a `#!` line as a shell
/// would.
pub fn exec_like_a_shell(command: &mut Command) {
    // SAFETY: the closure does nothing. Having one keeps the standard library from `posix_spawn`.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// Which of the two processes [`fork`] has returned in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The process that called it.
    Parent,
    /// The new copy, which has only the calling thread.
    Child,
}

/// Splits this process in two.
///
/// # Safety
/// The child must need no lock that another thread holds, other than the allocator's, which libc
/// frees.
pub unsafe fn fork() -> io::Result<Side> {
    // SAFETY: the caller answers for what the child does.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(Side::Child),
        _ => Ok(Side::Parent),
    }
}
