//! The sandbox's first process, which is the command's parent.
//!
//! It is restricted like the command. When it ends, the kernel ends all others in the sandbox.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitCode};
use std::time::{Duration, Instant};

use hushgate_platform::os::job::{self, Inbox, Sender};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, kill_current_process_group, kill_process,
    set_dumpable_behavior, wait,
};

use super::{Message, wait_for_news};

/// How long after a signal to the whole job the shield may take to tell of the same one.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// What a shell adds to the number of the signal that has ended a command.
const SIGNAL_BASE: u8 = 128;

/// The command, as its parent knows it.
struct Supervised<'c> {
    child: Child,
    channel: &'c UnixStream,
    is_stopped: bool,
    /// When each signal last came to this process from outside, and so to the whole job.
    sent_to_the_job: HashMap<i32, Instant>,
}

/// Starts `command` with the signals that it would have outside.
pub fn start(command: &mut Command) -> io::Result<Child> {
    // The command must not take the channel from this process.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    job::heed_job_signals(command);
    command.spawn()
}

/// Stands between `child` and the shield at `channel`, and returns the code with which it ended.
pub fn supervise(child: Child, channel: &UnixStream) -> io::Result<ExitCode> {
    let inbox = Inbox::open()?;
    // These may have come before the command was there.
    inbox.take();

    let mut command = Supervised {
        child,
        channel,
        is_stopped: false,
        sent_to_the_job: HashMap::new(),
    };
    let mut has_message = false;
    loop {
        for caught in inbox.take() {
            if caught.sender == Sender::Unseen {
                let now = Instant::now();
                command.sent_to_the_job.insert(caught.signal, now);
            }
        }
        if let Some(code) = command.reap() {
            return Ok(code);
        }

        if has_message {
            match Message::receive(channel) {
                Some(Message::Signal(signal)) => command.pass_on(signal.into()),
                Some(Message::IsItStopped) if command.is_stopped => {
                    Message::StillStopped.send(channel);
                }
                Some(_) => {}
                None => return Ok(ExitCode::FAILURE),
            }
        }
        has_message = wait_for_news(channel, &inbox)?;
    }
}

impl Supervised<'_> {
    /// Collects the orphans that have ended, and reports what has happened to the command.
    ///
    /// Returns its code if it has ended.
    fn reap(&mut self) -> Option<ExitCode> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        while let Ok(Some((process, status))) = wait(options) {
            if process != Pid::from_child(&self.child) {
                continue;
            }
            if let Some(code) = status.exit_status() {
                return Some(ExitCode::from(code as u8));
            }
            if let Some(signal) = status.terminating_signal() {
                Message::Killed(signal as u8).send(self.channel);
                return Some(ExitCode::from(SIGNAL_BASE | signal as u8));
            }

            self.is_stopped = status.stopped();
            if self.is_stopped {
                Message::Stopped.send(self.channel);
            } else {
                Message::Continued.send(self.channel);
            }
        }
        None
    }

    /// Sends the command a signal that the shield got, unless it got that one too.
    fn pass_on(&mut self, number: i32) {
        let Some(signal) = Signal::from_named_raw(number) else {
            return;
        };
        let is_in_the_job = job::shares_process_group(self.child.id());
        let to_the_job = self.sent_to_the_job.remove(&number);

        let is_needed = match signal {
            Signal::CONT => self.is_stopped,
            _ => !is_in_the_job || to_the_job.is_none_or(|at| at.elapsed() > LONGEST_DELAY),
        };
        if !is_needed {
            return;
        }
        // Either fails only if the command has just ended. Its children may have stopped with it.
        let _ = if signal == Signal::CONT && is_in_the_job {
            kill_current_process_group(signal)
        } else {
            kill_process(Pid::from_child(&self.child), signal)
        };
    }
}
