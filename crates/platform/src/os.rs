//! The few operations on processes and memory that have no safe wrapper.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// Sends the child the signals that this process gets, until dropped. It works even while a write is blocked.
pub struct Forwarding(Arc<AtomicI32>);

impl Forwarding {
    /// Call after the spawn, so that the child inherits an ignored signal as it would without hushgate.
    pub fn start(child: &Child, shares_terminal: bool) -> io::Result<Self> {
        /// Linux's `SI_KERNEL`: the terminal sent the signal to the whole job.
        const FROM_TERMINAL: i32 = 0x80;
        let target = Arc::new(AtomicI32::new(child.id().cast_signed()));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM] {
            let target = target.clone();
            let forward = move |info: &libc::siginfo_t| match target.load(Ordering::SeqCst) {
                0 => drop(signal_hook::low_level::emulate_default_handler(signal)),
                _ if shares_terminal && info.si_code == FROM_TERMINAL && signal != SIGHUP => {}
                // SAFETY: `kill` takes no pointers.
                child => _ = unsafe { libc::kill(child, signal) },
            };
            // SAFETY: the handler loads an atomic and calls only async-signal-safe functions.
            unsafe { signal_hook_registry::register_sigaction(signal, forward) }?;
        }
        Ok(Self(target))
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.0.store(0, Ordering::SeqCst);
    }
}

/// Makes the terminal on the child's standard input its controlling one.
pub fn take_terminal(command: &mut Command) {
    let take = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: both are bare system calls that do not allocate.
    unsafe { command.pre_exec(take) };
}

/// Gives the child a process group of its own, and no terminal on which to ask for a password.
pub fn start_own_session(command: &mut Command) {
    // SAFETY: a bare system call that does not allocate.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Has the command started through `execvp`, which runs a script that lacks its `#!` line, as a shell would.
pub fn exec_like_a_shell(command: &mut Command) {
    // SAFETY: the closure does nothing. Having one is what keeps the standard library from `posix_spawn`.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// Returns twice: `true` in a copy of this process.
pub fn fork() -> io::Result<bool> {
    // SAFETY: any other threads are a keychain client's, and the copy takes none of their locks. libc frees the
    // allocator's.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(id == 0),
    }
}

/// The `length` bytes at the position of `file`, if it is a regular file that has so many left.
pub fn map_next(mut file: &File, length: usize) -> Option<memmap2::Mmap> {
    let (found, position) = (file.metadata().ok()?, file.stream_position().ok()?);
    if !found.is_file() || found.len().saturating_sub(position) < length as u64 {
        return None;
    }
    // SAFETY: a stream copies its input before it judges it, so a concurrent write cannot slip text past the masker.
    // If the file shrinks, SIGBUS ends the process and nothing more is shown.
    unsafe {
        memmap2::MmapOptions::new()
            .offset(position)
            .len(length)
            .populate()
            .map(file)
    }
    .ok()
}

/// For a process that ends within milliseconds: one heap for all threads, grown in few steps.
pub fn expect_short_run() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [
        (libc::M_ARENA_MAX, 1),
        (libc::M_TOP_PAD, 1 << 20),
        (libc::M_MMAP_THRESHOLD, 4 << 20),
        (libc::M_TRIM_THRESHOLD, 4 << 20),
    ] {
        // SAFETY: it only sets a number in the allocator.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// glibc would hand the masker's working memory back to the kernel after every piece, and fault it in for the next.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_TRIM_THRESHOLD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: it only sets a number in the allocator.
        unsafe { libc::mallopt(threshold, 4 << 20) };
    }
}

/// Lets the child inherit `descriptor`, and on Linux no other above the standard three.
pub fn hand_down(command: &mut Command, descriptor: &impl AsRawFd) {
    let descriptor = descriptor.as_raw_fd();
    let mark = move || {
        #[cfg(target_os = "linux")]
        for other in 3..1024 {
            // SAFETY: a bare system call on a number, which fails for one that is not open.
            unsafe { libc::fcntl(other, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        // SAFETY: as above.
        if unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) } == -1 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    // SAFETY: the closure does not allocate.
    unsafe { command.pre_exec(mark) };
}

/// What the parent handed down. Call it once.
pub fn inherited(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: a bare system call on a number.
    if descriptor < 3 || unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == -1 {
        return Err(io::Error::other("only `hushgate shield` starts this"));
    }
    // SAFETY: it is open, and was so before this program began, so nothing here owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

/// The keyboard's signals are for the command in a sandbox, not for the processes around it.
pub fn ignore_keyboard_signals(is_ignored: bool) {
    for signal in [SIGINT, SIGQUIT] {
        // SAFETY: neither disposition is a handler.
        unsafe {
            libc::signal(
                signal,
                if is_ignored {
                    libc::SIG_IGN
                } else {
                    libc::SIG_DFL
                },
            )
        };
    }
}

#[cfg(target_os = "linux")]
pub fn enter_own_namespaces() -> io::Result<()> {
    use rustix::thread::{UnshareFlags, unshare_unsafe};
    // SAFETY: only unsharing the table of descriptors is unsafe.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?)
}

/// Sets, or else asks about, a lock that belongs to the open `file`. Returns the kind that is in the way.
#[cfg(target_os = "linux")]
pub fn range_lock(
    file: &File,
    is_setting: bool,
    kind: i32,
    start: i64,
    length: i64,
) -> io::Result<i32> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: start,
        l_len: length,
        l_pid: 0,
    };
    // SAFETY: the pointer is to a whole `flock`, which outlives the call.
    match unsafe {
        libc::fcntl(
            file.as_raw_fd(),
            if is_setting {
                libc::F_OFD_SETLK
            } else {
                libc::F_OFD_GETLK
            },
            &raw mut lock,
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
