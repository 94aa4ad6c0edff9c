//! Gives the child a terminal where hushgate has one, so that it keeps its colours, layout and
//! prompts.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use hushgate_platform::os::Terminal;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, OutputModes, Termios};

/// The most typed input that is read at once.
const TYPED_AT_ONCE: usize = 4096;

/// The two ends of a pseudo-terminal.
pub(crate) struct PseudoTerminal {
    pub(crate) our_end: OwnedFd,
    pub(crate) childs_end: OwnedFd,
}

/// Opens a pseudo-terminal that is set up like `real`.
///
/// `terminal` tells whether it will be the child's own, with the keyboard, or only carry output.
pub(crate) fn open(real: BorrowedFd, terminal: Terminal) -> io::Result<PseudoTerminal> {
    let (our_end, childs_end) = pty_process::blocking::open().map_err(io::Error::other)?;

    let mut modes = termios::tcgetattr(real)?;
    if terminal == Terminal::Shared {
        // The real terminal still turns line feeds into line ends, and must not get them turned.
        modes.output_modes -= OutputModes::OPOST;
    }
    termios::tcsetattr(&childs_end, OptionalActions::Now, &modes)?;
    copy_size(real, childs_end.as_fd());

    Ok(PseudoTerminal {
        our_end: our_end.as_fd().try_clone_to_owned()?,
        childs_end: childs_end.as_fd().try_clone_to_owned()?,
    })
}

/// Gives `pseudo` the size of `real`, if both are terminals.
pub(crate) fn copy_size(real: BorrowedFd, pseudo: BorrowedFd) {
    if let Ok(size) = termios::tcgetwinsize(real) {
        let _ = termios::tcsetwinsize(pseudo, size);
    }
}

/// Returns whether a person is typing at this process.
///
/// A background job or a part of a pipeline must leave the terminal as it is.
pub(crate) fn is_interactive() -> bool {
    termios::isatty(stdout()) && termios::tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
}

/// Hands every key to the child's terminal. The real terminal is raw until this is dropped.
pub(crate) struct Keyboard {
    pseudo: OwnedFd,
    /// The modes that the real terminal gets back.
    modes: Termios,
    /// The input that was read and not yet passed on.
    typed: Vec<u8>,
}

impl Keyboard {
    /// Makes the real terminal raw, so that its keys can go to `pseudo` as they are.
    pub(crate) fn attach(pseudo: BorrowedFd) -> io::Result<Self> {
        let keyboard = Self {
            pseudo: pseudo.try_clone_to_owned()?,
            modes: termios::tcgetattr(stdin())?,
            typed: Vec::with_capacity(TYPED_AT_ONCE),
        };
        let mut raw = keyboard.modes.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(keyboard)
    }

    /// Returns what to wait for before [`Self::relay`] can make progress.
    pub(crate) fn interest(&self) -> PollFd<'_> {
        if self.typed.is_empty() {
            PollFd::from_borrowed_fd(stdin(), PollFlags::IN)
        } else {
            PollFd::new(&self.pseudo, PollFlags::OUT)
        }
    }

    /// Reads typed input or passes it on, and returns whether both sides are still there.
    pub(crate) fn relay(&mut self) -> bool {
        let moved = if self.typed.is_empty() {
            rustix::io::read(stdin(), spare_capacity(&mut self.typed))
        } else {
            self.pass_on()
        };
        matches!(moved, Ok(1..) | Err(Errno::AGAIN | Errno::INTR))
    }

    fn pass_on(&mut self) -> Result<usize, Errno> {
        let written = rustix::io::write(&self.pseudo, &self.typed)?;
        self.typed.drain(..written);
        Ok(written)
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.modes);
    }
}
