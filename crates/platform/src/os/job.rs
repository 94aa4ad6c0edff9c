//! Lets the processes around a sandbox's command outlast the signals that are meant for it.

use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;
use std::sync::Arc;

use libc::{
    SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU,
    SIGUSR1, SIGUSR2, SIGWINCH, c_int,
};

/// The signals that are meant for the command, whichever process of its job gets them.
pub const JOB_SIGNALS: [c_int; 10] = [
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT,
];

/// The signals with which a terminal stops a whole job that uses it from the background.
const BACKGROUND_SIGNALS: [c_int; 2] = [SIGTTIN, SIGTTOU];

/// The signals that a terminal sends to all of its foreground job.
const TERMINAL_SIGNALS: [c_int; 4] = [SIGINT, SIGQUIT, SIGTSTP, SIGWINCH];

/// The command of `fcntl` that chooses the signal for `O_ASYNC`. The libc crate lacks it.
const F_SETSIG: c_int = 10;

/// Where a signal came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The terminal, which has sent it to the whole job.
    Terminal,
    /// A process in this one's namespace of process ids.
    Visible,
    /// The kernel, or a process outside that namespace.
    Unseen,
}

/// A signal that this process got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caught {
    /// Its number.
    pub signal: c_int,
    /// Where it came from.
    pub sender: Sender,
}

/// The signals that have arrived. It can be polled, and is readable while there are any.
pub struct Inbox(UnixStream);

impl Inbox {
    /// Catches the [`JOB_SIGNALS`] and `SIGCHLD`. None of them ends or stops this process again.
    ///
    /// Start the child first, so that it inherits an ignored signal as it would without hushgate.
    pub fn open() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        let writer = Arc::new(writer);

        for signal in JOB_SIGNALS.into_iter().chain([SIGCHLD]) {
            let writer = writer.clone();
            // SAFETY: the handler makes one bare system call, and does not allocate.
            unsafe {
                signal_hook_registry::register_sigaction(signal, move |info| {
                    let _ = rustix::io::write(&*writer, &[signal as u8, sender_of(info) as u8]);
                })
            }?;
        }
        change_mask(libc::SIG_UNBLOCK, &JOB_SIGNALS);
        Ok(Self(reader))
    }

    /// Returns the signals that have arrived since the last call, without waiting.
    pub fn take(&self) -> Vec<Caught> {
        let mut caught = Vec::new();
        let mut record = [0; 2];
        while (&self.0).read_exact(&mut record).is_ok() {
            let [signal, sender] = record;
            let sender = match sender {
                code if code == Sender::Terminal as u8 => Sender::Terminal,
                code if code == Sender::Visible as u8 => Sender::Visible,
                _ => Sender::Unseen,
            };
            caught.push(Caught {
                signal: signal.into(),
                sender,
            });
        }
        caught
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn sender_of(info: &libc::siginfo_t) -> Sender {
    if info.si_code == libc::SI_KERNEL && TERMINAL_SIGNALS.contains(&info.si_signo) {
        return Sender::Terminal;
    }
    // SAFETY: the kernel fills the whole structure, and any bytes are a valid number.
    if info.si_code == libc::SI_USER && unsafe { info.si_pid() } != 0 {
        return Sender::Visible;
    }
    Sender::Unseen
}

/// Blocks a job's signals in the child, and in what that starts, up to a [`heed_job_signals`].
pub fn block_job_signals(command: &mut Command) {
    change_mask_of_child(command, libc::SIG_BLOCK);
}

/// Lets a job's signals reach the child.
pub fn heed_job_signals(command: &mut Command) {
    change_mask_of_child(command, libc::SIG_UNBLOCK);
}

fn change_mask_of_child(command: &mut Command, how: c_int) {
    // SAFETY: the closure calls only async-signal-safe functions, and does not allocate.
    unsafe {
        command.pre_exec(move || {
            change_mask(how, &JOB_SIGNALS);
            change_mask(how, &BACKGROUND_SIGNALS);
            Ok(())
        })
    };
}

/// Blocks or unblocks `signals` in this thread.
fn change_mask(how: c_int, signals: &[c_int]) {
    let mut set = MaybeUninit::<libc::sigset_t>::uninit();
    // SAFETY: the first call initialises the set, which outlives the others.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(how, set.as_ptr(), ptr::null_mut());
    }
}

/// Tells whether the process `id` is in this one's group, whose leader need not be visible here.
pub fn shares_process_group(id: u32) -> bool {
    // SAFETY: both are system calls on numbers.
    unsafe { libc::getpgid(id.cast_signed()) == libc::getpgid(0) }
}

/// Stops this process as Ctrl-Z does, until it is continued or there is news on `channel`.
///
/// A job that has the terminal is stopped whole, because the shell may wait for another of its
/// processes. One that no shell could continue is not stopped.
pub fn suspend_until_news(channel: &UnixStream) {
    let descriptor = channel.as_raw_fd();
    let mut handler = MaybeUninit::<libc::sigaction>::uninit();
    let mut news = libc::pollfd {
        fd: descriptor,
        events: libc::POLLIN,
        revents: 0,
    };
    let has_terminal = is_in_the_foreground();

    change_mask(libc::SIG_BLOCK, &[SIGTSTP]);
    // SAFETY: the descriptor is open, and each pointer is to a local that outlives its call. The
    // first `sigaction` fills `handler`, and the second puts that same handler back.
    unsafe {
        let flags = libc::fcntl(descriptor, libc::F_GETFL);
        libc::fcntl(descriptor, libc::F_SETOWN, libc::getpid());
        libc::fcntl(descriptor, F_SETSIG, SIGCONT);
        libc::fcntl(descriptor, libc::F_SETFL, flags | libc::O_ASYNC);
        libc::sigaction(SIGTSTP, ptr::null(), handler.as_mut_ptr());
        libc::signal(SIGTSTP, libc::SIG_DFL);

        // While the signal waits, later news cancels it. Ignoring it does so for earlier news.
        libc::raise(SIGTSTP);
        if libc::poll(&raw mut news, 1, 0) != 0 {
            libc::signal(SIGTSTP, libc::SIG_IGN);
        } else if has_terminal {
            libc::kill(0, SIGTSTP);
        }
        change_mask(libc::SIG_UNBLOCK, &[SIGTSTP]);

        libc::sigaction(SIGTSTP, handler.as_ptr(), ptr::null_mut());
        libc::fcntl(descriptor, libc::F_SETFL, flags);
    }
}

fn is_in_the_foreground() -> bool {
    let Ok(terminal) = std::fs::File::open("/dev/tty") else {
        return false;
    };
    // SAFETY: both are system calls on numbers.
    unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgid(0) }
}
