//! Carries a child's output through a filter, and the keyboard's input to the child.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use hushgate_platform::debug;
use rustix::event::{PollFd, PollFlags};

use crate::lane::{self, Flow, Lane};
use crate::terminal::{self, Keyboard};
use crate::{Filter, Output};

/// The most that a pipe can hold when the child ends. Anything beyond it comes from a background
/// process.
pub(crate) const LARGEST_BACKLOG: usize = 1 << 20;

/// All that flows between this process and a child.
pub(crate) struct Relay<'f> {
    /// The lanes that have not ended.
    lanes: Vec<Lane>,
    keyboard: Option<Keyboard>,
    filter: &'f mut dyn Filter,
    /// The error by which output was lost, which the child could not have noticed.
    error: Option<io::Error>,
}

/// Whether a lane can carry more.
#[derive(PartialEq, Eq)]
enum LaneState {
    Open,
    Ended,
}

impl<'f> Relay<'f> {
    /// Makes a relay. `keyboard` is given if a person is typing at the child.
    pub(crate) fn new(
        lanes: Vec<Lane>,
        keyboard: Option<Keyboard>,
        filter: &'f mut dyn Filter,
    ) -> Self {
        Self {
            lanes,
            keyboard,
            filter,
            error: None,
        }
    }

    /// Returns whether some process can still write to a lane.
    pub(crate) fn is_open(&self) -> bool {
        !self.lanes.is_empty()
    }

    /// Returns whether a lane still leads to `output`.
    pub(crate) fn carries(&self, output: Output) -> bool {
        self.lanes.iter().any(|lane| lane.output == output)
    }

    /// Waits until something happens or `wake` can be read, and deals with what has happened.
    pub(crate) fn turn(&mut self, wake: Option<&UnixStream>) -> io::Result<()> {
        let mut descriptors = Vec::new();
        for lane in &self.lanes {
            descriptors.push(PollFd::from_borrowed_fd(lane.source(), PollFlags::IN));
        }
        let keyboard_position = descriptors.len();
        if let Some(keyboard) = &self.keyboard {
            descriptors.push(keyboard.interest());
        }
        if let Some(wake) = wake {
            descriptors.push(PollFd::from_borrowed_fd(wake.as_fd(), PollFlags::IN));
        }

        let patience = self.lanes.iter().filter_map(Lane::time_to_pause).min();
        lane::wait(&mut descriptors, patience)?;

        let is_keyboard_ready = descriptors
            .get(keyboard_position)
            .is_some_and(|descriptor| !descriptor.revents().is_empty());
        if is_keyboard_ready
            && let Some(keyboard) = &mut self.keyboard
            && !keyboard.relay()
        {
            self.keyboard = None;
        }

        self.serve_each_lane(serve_once);
        Ok(())
    }

    /// Gives each of the child's terminals the size of the real one.
    pub(crate) fn copy_sizes(&self) {
        for lane in &self.lanes {
            terminal::copy_size(lane.output.descriptor(), lane.source());
        }
    }

    /// Shows what the child wrote before it ended, and gives the real terminal its modes back.
    pub(crate) fn drain(&mut self) {
        self.serve_each_lane(serve_backlog);
        self.keyboard = None;
    }

    /// Returns the error by which output was lost, if there was one.
    pub(crate) fn finish(self) -> io::Result<()> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Calls `serve` for each lane, and closes those that have ended or lost their reader.
    ///
    /// The child then finds that out as it would have without hushgate.
    fn serve_each_lane(&mut self, serve: fn(&mut Lane, &mut dyn Filter) -> io::Result<LaneState>) {
        self.lanes
            .retain_mut(|lane| match serve(lane, self.filter) {
                Ok(state) => state == LaneState::Open,
                Err(error) => {
                    debug!("closed one of the command's outputs", cause = error);
                    if error.kind() != io::ErrorKind::BrokenPipe {
                        self.error = Some(error);
                    }
                    false
                }
            });
    }
}

/// Reads from `lane` once, or ends a pause that is due.
fn serve_once(lane: &mut Lane, filter: &mut dyn Filter) -> io::Result<LaneState> {
    // Reading comes first, so that time spent on the other lane is never taken for a pause.
    match lane.pump(filter)? {
        Flow::Ended => return Ok(LaneState::Ended),
        Flow::Empty if lane.is_pause_due() => lane.pause(filter)?,
        Flow::Empty | Flow::Read(_) => {}
    }
    Ok(LaneState::Open)
}

/// Reads all that `lane` can have held when the child ended.
fn serve_backlog(lane: &mut Lane, filter: &mut dyn Filter) -> io::Result<LaneState> {
    let mut drained = 0;
    while drained <= LARGEST_BACKLOG {
        match lane.pump(filter)? {
            Flow::Read(length) => drained += length,
            Flow::Empty => break,
            Flow::Ended => return Ok(LaneState::Ended),
        }
    }
    lane.pause(filter)?;
    Ok(LaneState::Open)
}
