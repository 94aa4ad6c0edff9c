//! Runs a command to its end, or to a time-out, and returns its masked output.

use std::io::{self, PipeReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hushgate_platform::{debug, os};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::child::exit_code;
use crate::excerpt::{Excerpt, Shown};
use crate::relay::LARGEST_BACKLOG;
use crate::{Filter, Masking, Output, lane};

/// How long a command has to end after SIGTERM, before it gets SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// How often the command, the time-out and cancellation are checked.
const TICK: Duration = Duration::from_millis(10);

/// The most that is read at once.
const READ_SIZE: usize = 64 * 1024;

/// How a captured command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ended with this code. After a signal the code is 128 plus its number, as in a shell.
    Exited(i32),
    /// It was stopped because its time was up.
    TimedOut,
    /// It was stopped because the caller cancelled it.
    Cancelled,
}

/// The result of a captured command.
pub struct Captured {
    /// How it ended.
    pub ending: Ending,
    /// Its standard output, masked.
    pub stdout: String,
    /// Its standard error, masked.
    pub stderr: String,
    /// Whether the middle of a long output was left out.
    pub is_cut: bool,
}

/// Runs `command` with no input and no terminal, and returns its masked output.
///
/// What the command leaves running in the background is not waited for.
pub fn capture(
    mut command: Command,
    masking: &mut Masking,
    timeout: Duration,
    is_cancelled: &AtomicBool,
) -> io::Result<Captured> {
    let (stdout_pipe, stdout_end) = io::pipe()?;
    let (stderr_pipe, stderr_end) = io::pipe()?;
    let mut readers = [
        Reader::new(stdout_pipe, Output::Standard)?,
        Reader::new(stderr_pipe, Output::Error)?,
    ];
    command
        .stdin(Stdio::null())
        .stdout(stdout_end)
        .stderr(stderr_end);
    os::start_own_session(&mut command);
    let mut child = command.spawn()?;
    // It holds the child's ends of the pipes, which would never end.
    drop(command);

    let started = Instant::now();
    let ending = loop {
        pump(&mut readers, masking);
        if let Some(status) = child.try_wait()? {
            break Ending::Exited(exit_code(status));
        }
        let is_late = started.elapsed() >= timeout;
        if is_late || is_cancelled.load(Ordering::Relaxed) {
            debug!("stopping the command", timed_out = is_late);
            stop_group(&mut child, &mut readers, masking)?;
            break if is_late {
                Ending::TimedOut
            } else {
                Ending::Cancelled
            };
        }
    };

    let [stdout, stderr] = readers.map(|reader| reader.finish(masking));
    Ok(Captured {
        ending,
        is_cut: stdout.is_cut || stderr.is_cut,
        stdout: stdout.text,
        stderr: stderr.text,
    })
}

/// Waits a moment for output, and reads once from each pipe.
fn pump(readers: &mut [Reader], masking: &mut Masking) {
    let mut descriptors = Vec::new();
    for reader in readers.iter() {
        if let Some(pipe) = &reader.pipe {
            descriptors.push(PollFd::new(pipe, PollFlags::IN));
        }
    }
    // With both pipes closed, the child is about to end.
    let patience = if descriptors.is_empty() {
        TICK / 10
    } else {
        TICK
    };
    let _ = lane::wait(&mut descriptors, Some(patience));

    for reader in readers {
        reader.read(masking);
    }
}

/// Ends the child and all of its process group, and reads their output meanwhile.
fn stop_group(child: &mut Child, readers: &mut [Reader], masking: &mut Masking) -> io::Result<()> {
    let group = Pid::from_child(child);
    let asked = Instant::now();
    let _ = kill_process_group(group, Signal::TERM);

    while child.try_wait()?.is_none() || test_kill_process_group(group).is_ok() {
        if asked.elapsed() >= GRACE {
            debug!("the command did not end on SIGTERM, and gets SIGKILL");
            let _ = kill_process_group(group, Signal::KILL);
            child.wait()?;
            break;
        }
        pump(readers, masking);
    }
    Ok(())
}

/// Collects one of the child's outputs.
struct Reader {
    /// The pipe, until it has ended.
    pipe: Option<PipeReader>,
    output: Output,
    excerpt: Excerpt,
}

impl Reader {
    fn new(pipe: PipeReader, output: Output) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self {
            pipe: Some(pipe),
            output,
            excerpt: Excerpt::default(),
        })
    }

    /// Reads once without waiting, and returns the number of bytes.
    fn read(&mut self, masking: &mut Masking) -> usize {
        let Some(pipe) = &mut self.pipe else {
            return 0;
        };
        let mut input = [0; READ_SIZE];
        match pipe.read(&mut input) {
            Ok(length @ 1..) => {
                let mut masked = Vec::new();
                masking.push(self.output, &input[..length], &mut masked);
                self.excerpt.push(&masked);
                length
            }
            Err(error) if is_passing(&error) => 0,
            Ok(0) | Err(_) => {
                self.pipe = None;
                0
            }
        }
    }

    /// Reads what the child wrote before it ended, and returns the masked excerpt.
    fn finish(mut self, masking: &mut Masking) -> Shown {
        let mut drained = 0;
        loop {
            let length = self.read(masking);
            if length == 0 || drained > LARGEST_BACKLOG {
                break;
            }
            drained += length;
        }
        if let Some(pipe) = self.pipe {
            discard_rest(pipe);
        }

        let mut rest = Vec::new();
        masking.finish(self.output, &mut rest);
        self.excerpt.push(&rest);
        self.excerpt.finish(|text| masking.mask_again(text))
    }
}

/// Returns whether a read that failed with `error` can be tried again.
fn is_passing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
    )
}

/// Keeps reading `pipe` on a thread of its own, and drops what it reads.
///
/// A server that was started in the background would otherwise die of SIGPIPE at its next line.
fn discard_rest(mut pipe: PipeReader) {
    if rustix::io::ioctl_fionbio(&pipe, false).is_ok() {
        let _ = std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()));
    }
}
