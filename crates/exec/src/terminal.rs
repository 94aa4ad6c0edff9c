//! Gives the child a terminal where hushgate has one, so that it keeps its colours, layout and prompts.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, OutputModes, Termios};

/// Opens a pseudo-terminal that is set up like `real`, and returns hushgate's side and the child's.
pub fn open(real: BorrowedFd, has_keyboard: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    let (ours, theirs) = pty_process::blocking::open().map_err(io::Error::other)?;
    let mut modes = termios::tcgetattr(real)?;
    if !has_keyboard {
        // The real terminal still turns line feeds into line ends, and must not get them turned already.
        modes.output_modes -= OutputModes::OPOST;
    }
    termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    copy_size(real, theirs.as_fd());
    Ok((
        ours.as_fd().try_clone_to_owned()?,
        theirs.as_fd().try_clone_to_owned()?,
    ))
}

pub fn copy_size(real: BorrowedFd, pseudo: BorrowedFd) {
    let _ = termios::tcgetwinsize(real).and_then(|size| termios::tcsetwinsize(pseudo, size));
}

/// Whether a person is typing at this process. A background job or a part of a pipeline must leave the terminal be.
pub fn is_interactive() -> bool {
    termios::isatty(stdout()) && termios::tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
}

/// Hands every key to the child's terminal. The real one is raw until this is dropped.
pub struct Keyboard {
    pseudo: OwnedFd,
    modes: Termios,
    typed: Vec<u8>,
}

impl Keyboard {
    pub fn attach(pseudo: BorrowedFd) -> io::Result<Self> {
        let keyboard = Self {
            pseudo: pseudo.try_clone_to_owned()?,
            modes: termios::tcgetattr(stdin())?,
            typed: Vec::with_capacity(4096),
        };
        let mut raw = keyboard.modes.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(keyboard)
    }

    pub fn interest(&self) -> PollFd<'_> {
        if self.typed.is_empty() {
            PollFd::from_borrowed_fd(stdin(), PollFlags::IN)
        } else {
            PollFd::new(&self.pseudo, PollFlags::OUT)
        }
    }

    /// Returns whether both sides are still there.
    pub fn relay(&mut self) -> bool {
        let moved = if self.typed.is_empty() {
            rustix::io::read(stdin(), rustix::buffer::spare_capacity(&mut self.typed))
        } else {
            rustix::io::write(&self.pseudo, &self.typed)
                .inspect(|&written| drop(self.typed.drain(..written)))
        };
        matches!(moved, Ok(1..) | Err(Errno::AGAIN | Errno::INTR))
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.modes);
    }
}
