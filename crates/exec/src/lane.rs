//! Carries bytes from one descriptor through a filter to standard output or standard error.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use hushgate_platform::os;
use hushgate_redact::{PAUSE, PIECE};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::{Filter, Output};

const READ_SIZE: usize = 256 * 1024;
const MAP_SIZE: usize = 2 << 20;

pub struct Lane {
    source: OwnedFd,
    pub output: Output,
    /// When the writer will count as silent.
    pause_at: Option<Instant>,
    input: Vec<u8>,
    shown: Vec<u8>,
}

#[derive(PartialEq, Eq)]
pub enum Flow {
    Read(usize),
    Empty,
    Ended,
}

impl Lane {
    pub fn new(source: OwnedFd, output: Output) -> Self {
        os::keep_freed_memory();
        Self {
            source,
            output,
            pause_at: None,
            input: Vec::with_capacity(READ_SIZE),
            shown: Vec::new(),
        }
    }

    pub fn source(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }

    pub fn time_to_pause(&self) -> Option<Duration> {
        self.pause_at
            .map(|at| at.saturating_duration_since(Instant::now()))
    }

    /// Reads once.
    pub fn pump(&mut self, filter: &mut dyn Filter) -> io::Result<Flow> {
        self.input.clear();
        let length = match rustix::io::read(
            &self.source,
            rustix::buffer::spare_capacity(&mut self.input),
        ) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(Flow::Empty),
            // How a terminal says that its other side is closed.
            Err(Errno::IO) if rustix::termios::isatty(&self.source) => 0,
            length => length?,
        };
        if length == 0 {
            filter.finish(self.output, &mut self.shown);
            return self.show().map(|()| Flow::Ended);
        }
        filter.push(self.output, &self.input, &mut self.shown);
        self.show()?;
        self.pause_at = Some(Instant::now() + PAUSE);
        Ok(Flow::Read(length))
    }

    /// Takes in the bulk of a large regular file through memory maps, which spares the kernel a slow copy.
    fn pump_file(&mut self, filter: &mut dyn Filter) -> io::Result<()> {
        let mut file = File::from(self.source.try_clone()?);
        while let Some(window) = os::map_next(&file, MAP_SIZE) {
            for (number, piece) in window.chunks(PIECE).enumerate() {
                if number == 0 {
                    filter.push(self.output, piece, &mut self.shown);
                } else {
                    filter.push_more(self.output, piece, &mut self.shown);
                }
                self.show()?;
            }
            file.seek_relative(MAP_SIZE as i64)?;
        }
        Ok(())
    }

    pub fn pause(&mut self, filter: &mut dyn Filter) -> io::Result<()> {
        self.pause_at = None;
        filter.pause(self.output, &mut self.shown);
        self.show()
    }

    fn show(&mut self) -> io::Result<()> {
        let mut rest = &self.shown[..];
        while !rest.is_empty() {
            match rustix::io::write(self.output.descriptor(), rest) {
                Ok(written) => rest = &rest[written..],
                // Another program may have made the shared descriptor non-blocking.
                Err(Errno::AGAIN) => wait(
                    &mut [PollFd::new(&self.output.descriptor(), PollFlags::OUT)],
                    None,
                )?,
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.shown.clear();
        Ok(())
    }
}

impl Output {
    pub(crate) fn descriptor(self) -> BorrowedFd<'static> {
        match self {
            Self::Standard => rustix::stdio::stdout(),
            Self::Error => rustix::stdio::stderr(),
        }
    }
}

/// Returns early on a signal, with nothing ready.
pub fn wait(descriptors: &mut [PollFd], patience: Option<Duration>) -> io::Result<()> {
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match rustix::event::poll(descriptors, patience.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Filters standard input to standard output.
pub fn copy(filter: &mut dyn Filter) -> io::Result<()> {
    let mut lane = Lane::new(io::stdin().as_fd().try_clone_to_owned()?, Output::Standard);
    lane.pump_file(filter)?;
    loop {
        let mut descriptors = [PollFd::new(&lane.source, PollFlags::IN)];
        wait(&mut descriptors, lane.time_to_pause())?;
        if descriptors[0].revents().is_empty() {
            if lane.time_to_pause() == Some(Duration::ZERO) {
                lane.pause(filter)?;
            }
        } else if lane.pump(filter)? == Flow::Ended {
            return Ok(());
        }
    }
}
