//! Runs a command so that, but for the filter on its output, it behaves as if started directly.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

use hushgate_platform::debug;
use hushgate_platform::os::{self, Forwarding, Terminal};
use rustix::process::{Resource, Rlimit};

use crate::background::{self, Background};
use crate::lane::Lane;
use crate::relay::Relay;
use crate::terminal::{self, Keyboard};
use crate::{Filter, Output};

/// A shell reports a process that a signal ended as this number plus the signal's.
const SIGNAL_BASE: i32 = 128;

/// Runs `command` with its output filtered, and returns when it ends.
pub fn run_filtered(
    mut command: Command,
    filter: &mut dyn Filter,
    background: Background,
) -> io::Result<ExitStatus> {
    let terminal = if terminal::is_interactive() {
        Terminal::Own
    } else {
        Terminal::Shared
    };
    let lanes = connect(&mut command, terminal)?;
    let wake = wake_on_signals()?;
    let keyboard = match terminal {
        Terminal::Own => Some(Keyboard::attach(lanes[0].source())?),
        Terminal::Shared => None,
    };

    os::exec_like_a_shell(&mut command);
    let mut child = command.spawn()?;
    // It holds the child's ends of the lanes, which would never end.
    drop(command);

    let forwarding = Forwarding::start(&child, terminal)?;
    let mut relay = Relay::new(lanes, keyboard, filter);
    let status = relay_until_exit(&mut relay, &mut child, &wake)?;
    drop(forwarding);

    relay.drain();
    if relay.is_open() && background == Background::Filtered {
        debug!("the command left a process running, so a copy of hushgate stays to mask it");
        background::leave_copy_behind(&mut relay)?;
    }
    relay.finish()?;
    Ok(status)
}

/// Ends this process the way the child ended, by the same signal if it was one.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core file would hold every secret.
        let no_core_file = Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        let _ = rustix::process::setrlimit(Resource::Core, no_core_file);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(exit_code(status))
}

/// Returns the number that a shell would report for `status`.
pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    match (status.code(), status.signal()) {
        (Some(code), _) => code,
        (None, Some(signal)) => SIGNAL_BASE + signal,
        (None, None) => 1,
    }
}

/// Returns a socket that can be read whenever a child has ended or the terminal has a new size.
fn wake_on_signals() -> io::Result<UnixStream> {
    let (wake, waker) = UnixStream::pair()?;
    wake.set_nonblocking(true)?;
    signal_hook::low_level::pipe::register(libc::SIGWINCH, waker.try_clone()?)?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, waker)?;
    Ok(wake)
}

fn relay_until_exit(
    relay: &mut Relay,
    child: &mut Child,
    mut wake: &UnixStream,
) -> io::Result<ExitStatus> {
    loop {
        relay.turn(Some(wake))?;
        let has_signal = wake.read(&mut [0; 64]).is_ok();
        if has_signal {
            relay.copy_sizes();
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
        }
    }
}

/// Leads the outputs of `command` into lanes. The first lane is that of standard output.
fn connect(command: &mut Command, terminal: Terminal) -> io::Result<Vec<Lane>> {
    let standard = Connection::open(Output::Standard, terminal)?;
    let mut lanes = vec![standard.lane];

    // Where both outputs go to one place, one lane keeps them in order.
    if outputs_are_one_file()? {
        command.stderr(standard.childs_end.try_clone()?);
    } else {
        let error = Connection::open(Output::Error, Terminal::Shared)?;
        lanes.push(error.lane);
        command.stderr(error.childs_end);
    }

    if terminal == Terminal::Own {
        command.stdin(standard.childs_end.try_clone()?);
        os::take_terminal(command);
    }
    command.stdout(standard.childs_end);
    Ok(lanes)
}

fn outputs_are_one_file() -> io::Result<bool> {
    let standard = rustix::fs::fstat(Output::Standard.descriptor())?;
    let error = rustix::fs::fstat(Output::Error.descriptor())?;
    Ok(standard.st_dev == error.st_dev && standard.st_ino == error.st_ino)
}

/// A lane, with the end that the child writes to.
struct Connection {
    lane: Lane,
    childs_end: OwnedFd,
}

impl Connection {
    /// Opens a pseudo-terminal if `output` is a terminal, and otherwise a pipe.
    fn open(output: Output, terminal: Terminal) -> io::Result<Self> {
        let (our_end, childs_end) = if rustix::termios::isatty(output.descriptor()) {
            let pseudo = terminal::open(output.descriptor(), terminal)?;
            (pseudo.our_end, pseudo.childs_end)
        } else {
            let (reader, writer) = io::pipe()?;
            (reader.into(), writer.into())
        };
        rustix::io::ioctl_fionbio(&our_end, true)?;
        Ok(Self {
            lane: Lane::new(our_end, output),
            childs_end,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_numbered_as_a_shell_does_it() {
        assert_eq!(exit_code(ExitStatus::from_raw(3 << 8)), 3);
        assert_eq!(exit_code(ExitStatus::from_raw(libc::SIGTERM)), 143);
    }
}
