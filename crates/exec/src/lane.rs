//! Carries bytes from one descriptor through a filter to standard output or standard error.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use hushgate_platform::os;
use hushgate_redact::PAUSE;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::{Filter, Output, mapped};

/// The most that is read at once.
const READ_SIZE: usize = 256 * 1024;

/// The way from one source of bytes to one of this process's outputs.
pub(crate) struct Lane {
    source: OwnedFd,
    pub(crate) output: Output,
    /// The time at which the writer will count as silent, if it has written since its last pause.
    pause_at: Option<Instant>,
    /// The buffer for what is read.
    input: Vec<u8>,
    /// The buffer for what the filter lets through.
    shown: Vec<u8>,
}

/// The result of one read from a lane's source.
#[derive(PartialEq, Eq)]
pub(crate) enum Flow {
    /// This many bytes were read.
    Read(usize),
    /// There is nothing to read now.
    Empty,
    /// The source is closed.
    Ended,
}

impl Lane {
    /// Makes a lane from `source` to `output`.
    pub(crate) fn new(source: OwnedFd, output: Output) -> Self {
        os::keep_freed_memory();
        Self {
            source,
            output,
            pause_at: None,
            input: Vec::with_capacity(READ_SIZE),
            shown: Vec::new(),
        }
    }

    /// Returns the descriptor that this lane reads.
    pub(crate) fn source(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }

    /// Returns how long the writer may yet be silent before [`Self::pause`] is due.
    pub(crate) fn time_to_pause(&self) -> Option<Duration> {
        let pause_at = self.pause_at?;
        Some(pause_at.saturating_duration_since(Instant::now()))
    }

    /// Returns whether the writer has been silent for so long that [`Self::pause`] is due.
    pub(crate) fn is_pause_due(&self) -> bool {
        self.time_to_pause() == Some(Duration::ZERO)
    }

    /// Reads once, and shows what `filter` lets through.
    pub(crate) fn pump(&mut self, filter: &mut dyn Filter) -> io::Result<Flow> {
        self.input.clear();
        let length = match rustix::io::read(&self.source, spare_capacity(&mut self.input)) {
            Ok(length) => length,
            Err(Errno::AGAIN | Errno::INTR) => return Ok(Flow::Empty),
            // This is how a terminal says that its other side is closed.
            Err(Errno::IO) if rustix::termios::isatty(&self.source) => 0,
            Err(error) => return Err(error.into()),
        };

        if length == 0 {
            filter.finish(self.output, &mut self.shown);
            self.show()?;
            return Ok(Flow::Ended);
        }

        filter.push(self.output, &self.input, &mut self.shown);
        self.show()?;
        self.pause_at = Some(Instant::now() + PAUSE);
        Ok(Flow::Read(length))
    }

    /// Tells `filter` that the writer is silent, and shows what it then lets through.
    pub(crate) fn pause(&mut self, filter: &mut dyn Filter) -> io::Result<()> {
        self.pause_at = None;
        filter.pause(self.output, &mut self.shown);
        self.show()
    }

    fn show(&mut self) -> io::Result<()> {
        write_all(self.output, &self.shown)?;
        self.shown.clear();
        Ok(())
    }
}

/// Writes all of `bytes` to `output`, with no buffer in between.
pub(crate) fn write_all(output: Output, mut bytes: &[u8]) -> io::Result<()> {
    let descriptor = output.descriptor();
    while !bytes.is_empty() {
        match rustix::io::write(descriptor, bytes) {
            Ok(written) => bytes = &bytes[written..],
            // Another program may have made the shared descriptor non-blocking.
            Err(Errno::AGAIN) => wait(&mut [PollFd::new(&descriptor, PollFlags::OUT)], None)?,
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Waits until one of `descriptors` is ready, `patience` has run out, or a signal has come.
pub(crate) fn wait(descriptors: &mut [PollFd], patience: Option<Duration>) -> io::Result<()> {
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match rustix::event::poll(descriptors, patience.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Filters standard input to standard output, until the input ends.
pub fn copy(filter: &mut dyn Filter) -> io::Result<()> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let mut lane = Lane::new(input, Output::Standard);
    mapped::filter_bulk(File::from(lane.source.try_clone()?), filter)?;

    loop {
        let mut descriptors = [PollFd::new(&lane.source, PollFlags::IN)];
        wait(&mut descriptors, lane.time_to_pause())?;
        let has_input = !descriptors[0].revents().is_empty();

        if has_input {
            if lane.pump(filter)? == Flow::Ended {
                return Ok(());
            }
        } else if lane.is_pause_due() {
            lane.pause(filter)?;
        }
    }
}
