//! Runs a command to its end, or to a time-out, and returns its masked output.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hushgate_platform::os;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::child::LARGEST_BACKLOG;
use crate::excerpt::Excerpt;
use crate::{Filter, Masking, Output, lane};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As a shell reports it: 128 and the signal's number if one ended it.
    Exited(i32),
    TimedOut,
    Cancelled,
}

pub struct Captured {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub is_cut: bool,
}

struct Reader {
    /// `None` once it has ended.
    pipe: Option<PipeReader>,
    output: Output,
    excerpt: Excerpt,
}

/// The command gets no input and no terminal. What it leaves running in the background is not waited for.
pub fn capture(
    mut command: Command,
    masking: &mut Masking,
    timeout: Duration,
    is_cancelled: &AtomicBool,
) -> io::Result<Captured> {
    let ((stdout, stdout_end), (stderr, stderr_end)) = (
        Reader::open(Output::Standard)?,
        Reader::open(Output::Error)?,
    );
    os::start_own_session(
        command
            .stdin(Stdio::null())
            .stdout(stdout_end)
            .stderr(stderr_end),
    );
    let mut child = command.spawn()?;
    drop(command);
    let (mut readers, started) = ([stdout, stderr], Instant::now());
    let ending = loop {
        pump(&mut readers, masking);
        if let Some(status) = child.try_wait()? {
            break Ending::Exited(
                status
                    .code()
                    .or(status.signal().map(|signal| 128 + signal))
                    .unwrap_or(1),
            );
        }
        if is_cancelled.load(Ordering::Relaxed) || started.elapsed() >= timeout {
            let ending = if started.elapsed() >= timeout {
                Ending::TimedOut
            } else {
                Ending::Cancelled
            };
            end_group(&mut child, || pump(&mut readers, masking))?;
            break ending;
        }
    };
    let [(stdout, is_stdout_cut), (stderr, is_stderr_cut)] =
        readers.map(|reader| reader.finish(masking));
    Ok(Captured {
        ending,
        stdout,
        stderr,
        is_cut: is_stdout_cut || is_stderr_cut,
    })
}

fn pump(readers: &mut [Reader], masking: &mut Masking) {
    let mut descriptors: Vec<_> = readers
        .iter()
        .filter_map(|reader| Some(PollFd::new(reader.pipe.as_ref()?, PollFlags::IN)))
        .collect();
    // With both pipes closed, the child is about to end.
    let patience = if descriptors.is_empty() {
        TICK / 10
    } else {
        TICK
    };
    let _ = lane::wait(&mut descriptors, Some(patience));
    readers
        .iter_mut()
        .for_each(|reader| _ = reader.read(masking));
}

fn end_group(child: &mut Child, mut wait_a_moment: impl FnMut()) -> io::Result<()> {
    let (group, asked) = (Pid::from_child(child), Instant::now());
    let _ = kill_process_group(group, Signal::TERM);
    while child.try_wait()?.is_none() || test_kill_process_group(group).is_ok() {
        if asked.elapsed() >= GRACE {
            let _ = kill_process_group(group, Signal::KILL);
            return child.wait().map(drop);
        }
        wait_a_moment();
    }
    Ok(())
}

impl Reader {
    fn open(output: Output) -> io::Result<(Self, io::PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok((
            Self {
                pipe: Some(pipe),
                output,
                excerpt: Excerpt::default(),
            },
            writer,
        ))
    }

    fn read(&mut self, masking: &mut Masking) -> usize {
        let (mut input, mut masked) = ([0; 64 * 1024], Vec::new());
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut input)) {
            Some(Ok(length @ 1..)) => {
                masking.push(self.output, &input[..length], &mut masked);
                self.excerpt.push(&masked);
                return length;
            }
            Some(Err(error))
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) => {}
            _ => self.pipe = None,
        }
        0
    }

    fn finish(mut self, masking: &mut Masking) -> (String, bool) {
        let (mut drained, mut rest) = (0, Vec::new());
        while let (..=LARGEST_BACKLOG, length @ 1..) = (drained, self.read(masking)) {
            drained += length;
        }
        // A server that was started in the background would die of SIGPIPE at its next line of output.
        if let Some(mut pipe) = self
            .pipe
            .filter(|pipe| rustix::io::ioctl_fionbio(pipe, false).is_ok())
        {
            let _ = std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()));
        }
        masking.finish(self.output, &mut rest);
        self.excerpt.push(&rest);
        self.excerpt.finish(|text| masking.mask_again(text))
    }
}
