//! Runs a command so that, but for the filter on its output, it behaves as if started directly.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use hushgate_platform::os;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Resource, Rlimit};

use crate::lane::{self, Flow, Lane};
use crate::terminal::{self, Keyboard};
use crate::{Filter, Output};

/// The most that a pipe can hold when the child ends. Anything beyond it comes from a background process.
pub const LARGEST_BACKLOG: usize = 1 << 20;

/// Returns when the command ends. If it leaves a background process that can still write, a copy of this process
/// stays behind to filter that. That is not done if the caller `has_threads` that the filter shares locks with.
pub fn run(
    mut command: Command,
    filter: &mut dyn Filter,
    has_threads: bool,
) -> io::Result<ExitStatus> {
    let is_interactive = terminal::is_interactive();
    let lanes = connect(&mut command, is_interactive)?;
    let (mut wake, waker) = UnixStream::pair()?;
    wake.set_nonblocking(true)?;
    signal_hook::low_level::pipe::register(libc::SIGWINCH, waker.try_clone()?)?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, waker)?;

    let keyboard = is_interactive
        .then(|| Keyboard::attach(lanes[0].source()))
        .transpose()?;
    os::exec_like_a_shell(&mut command);
    let mut child = command.spawn()?;
    // It holds the child's ends, and the lanes would never end.
    drop(command);
    let forwarding = os::Forwarding::start(&child, !is_interactive)?;
    let mut relay = Relay {
        lanes,
        keyboard,
        filter,
        error: None,
    };
    let status = loop {
        relay.turn(Some(&wake))?;
        if wake.read(&mut [0; 64]).is_ok() {
            relay
                .lanes
                .iter()
                .for_each(|lane| terminal::copy_size(lane.output.descriptor(), lane.source()));
            if let Some(status) = child.try_wait()? {
                break status;
            }
        }
    };
    drop(forwarding);
    relay.drain();
    relay.keyboard = None;
    if !relay.lanes.is_empty() && !has_threads && os::fork()? {
        std::process::exit(relay.serve_background().is_err().into());
    }
    relay.error.map_or(Ok(status), Err)
}

/// Ends this process the way the child ended, by the same signal if it was one.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core file would hold every secret.
        let _ = rustix::process::setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        );
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(
        status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1),
    )
}

fn connect(command: &mut Command, is_interactive: bool) -> io::Result<Vec<Lane>> {
    let open = |output: Output, has_keyboard: bool| -> io::Result<(Lane, OwnedFd)> {
        let (ours, theirs) = if rustix::termios::isatty(output.descriptor()) {
            terminal::open(output.descriptor(), has_keyboard)?
        } else {
            io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))?
        };
        rustix::io::ioctl_fionbio(&ours, true)?;
        Ok((Lane::new(ours, output), theirs))
    };
    let (standard, theirs) = open(Output::Standard, is_interactive)?;
    let mut lanes = vec![standard];
    let identity = |output: Output| {
        rustix::fs::fstat(output.descriptor()).map(|file| (file.st_dev, file.st_ino))
    };
    // Where both outputs go to one place, one lane keeps them in order.
    if identity(Output::Standard)? == identity(Output::Error)? {
        command.stderr(theirs.try_clone()?);
    } else {
        let (error, theirs) = open(Output::Error, false)?;
        lanes.push(error);
        command.stderr(theirs);
    }
    if is_interactive {
        os::take_terminal(command.stdin(theirs.try_clone()?));
    }
    command.stdout(theirs);
    Ok(lanes)
}

struct Relay<'f> {
    lanes: Vec<Lane>,
    keyboard: Option<Keyboard>,
    filter: &'f mut dyn Filter,
    /// Output was lost, which the child could not have noticed.
    error: Option<io::Error>,
}

impl Relay<'_> {
    /// Waits until something happens, and deals with it.
    fn turn(&mut self, wake: Option<&UnixStream>) -> io::Result<()> {
        let readable = |descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN);
        let mut descriptors: Vec<_> = self.lanes.iter().map(Lane::source).map(readable).collect();
        descriptors.extend(self.keyboard.as_ref().map(Keyboard::interest));
        descriptors.extend(wake.map(AsFd::as_fd).map(readable));
        lane::wait(
            &mut descriptors,
            self.lanes.iter().filter_map(Lane::time_to_pause).min(),
        )?;
        let has_keys = descriptors
            .get(self.lanes.len())
            .is_some_and(|keys| !keys.revents().is_empty());
        self.keyboard
            .take_if(|keyboard| has_keys && !keyboard.relay());
        // Reading comes first, so that time spent on the other lane is never taken for a pause.
        self.each_lane(|lane, filter| match lane.pump(filter)? {
            Flow::Empty if lane.time_to_pause() == Some(Duration::ZERO) => {
                lane.pause(filter).map(|()| true)
            }
            flow => Ok(flow != Flow::Ended),
        });
        Ok(())
    }

    /// Shows what the child wrote before it ended.
    fn drain(&mut self) {
        self.each_lane(|lane, filter| {
            let mut drained = 0;
            while drained <= LARGEST_BACKLOG {
                match lane.pump(filter)? {
                    Flow::Read(length) => drained += length,
                    Flow::Empty => break,
                    Flow::Ended => return Ok(false),
                }
            }
            lane.pause(filter).map(|()| true)
        });
    }

    /// Closes a lane that has ended or lost its reader, which the child then finds out as it would have.
    fn each_lane(
        &mut self,
        mut stays_open: impl FnMut(&mut Lane, &mut dyn Filter) -> io::Result<bool>,
    ) {
        self.lanes.retain_mut(|lane| {
            stays_open(lane, self.filter).unwrap_or_else(|error| {
                if error.kind() != io::ErrorKind::BrokenPipe {
                    self.error = Some(error);
                }
                false
            })
        });
    }

    fn serve_background(mut self) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        rustix::process::setsid()?;
        rustix::stdio::dup2_stdin(&null)?;
        while !self.lanes.is_empty() {
            // A reader that waits for the end of an output must not wait for the other one too.
            if !self
                .lanes
                .iter()
                .any(|lane| lane.output == Output::Standard)
            {
                rustix::stdio::dup2_stdout(&null)?;
            }
            if !self.lanes.iter().any(|lane| lane.output == Output::Error) {
                rustix::stdio::dup2_stderr(&null)?;
            }
            self.turn(None)?;
        }
        Ok(())
    }
}
