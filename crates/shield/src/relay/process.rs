//! Runs one of the user's programs for a client, and ends it if the client leaves.
//!
//! Security property: the program has no terminal, may start no helper that asks for a passphrase,
//! and holds no descriptor that the sandbox has.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hushgate_platform::os;
use hushgate_redact::Stream;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::server::{Client, FAILED, Service, Stop};
use super::wire::{self, Kind};

/// The pause between two looks at a program.
const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 10_000_000,
};

/// How long the last complaints may take. A master connection that stays can keep their pipe open.
const WAIT_FOR_COMPLAINTS: Duration = Duration::from_millis(500);

/// The most bytes that are kept of what a program prints into a file.
const LARGEST_OUTPUT: u64 = 8 << 20;

/// Starts a program with a strict mask, since this process has none while it serves files.
const WITH_MASK: &str = "umask 077; exec \"$0\" \"$@\"";

/// How a program ended, and what it printed.
pub struct Collected {
    pub code: u8,
    pub output: Vec<u8>,
    pub complaints: Vec<u8>,
}

/// Prepares to run the program in `words`, unless it or one of its files is the agent's to change.
pub fn command(service: &Service, words: Vec<String>) -> Result<Command, Stop> {
    let launcher = &service.terms.launcher;
    let found = launcher.program(words).map_err(|reason| {
        Stop::Refused(format!(
            "the program that git's config names for this {reason}. The user can keep it and \
             its files outside the project, or do this outside the shield"
        ))
    })?;

    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", WITH_MASK])
        .arg(found.get_program())
        .args(found.get_args())
        .current_dir("/")
        .env_clear()
        .envs(launcher.environment())
        .env("SSH_ASKPASS_REQUIRE", "never")
        .env("SSH_ASKPASS", "/bin/false")
        // GnuPG's agent would otherwise open the terminal by its name.
        .env("GPG_TTY", "/dev/null")
        .env_remove("GIT_PROTOCOL");
    os::start_own_session(&mut command);
    Ok(command)
}

/// Runs `command` to its end with this `input`.
pub fn collect(
    service: &Service,
    client: &Client,
    mut command: Command,
    input: &[u8],
) -> Result<Collected, Stop> {
    let mut stdin = tempfile::tempfile_in(&service.folder)?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let output = tempfile::tempfile_in(&service.folder)?;
    let complaints = tempfile::tempfile_in(&service.folder)?;

    let child = command
        .stdin(stdin)
        .stdout(output.try_clone()?)
        .stderr(complaints.try_clone()?)
        .spawn()?;
    Ok(Collected {
        code: Running(child).wait(client)?,
        output: content(output)?,
        complaints: content(complaints)?,
    })
}

fn content(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LARGEST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Runs `command` with its input from `client` and its output to it, and returns its exit code.
pub fn connect(service: &Service, client: &Arc<Client>, mut command: Command) -> Result<u8, Stop> {
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut running = Running(child);
    let Running(child) = &mut running;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(Stop::Failed(io::ErrorKind::BrokenPipe.into()));
    };

    let source = client.clone();
    thread::Builder::new()
        .spawn(move || wire::pump(&source.stream, |piece| stdin.write_all(piece)))?;
    let output = forward(stdout, client)?;
    let masking = masking(service);
    let listener = client.clone();
    let complaints = thread::Builder::new().spawn(move || complain(stderr, masking, &listener))?;

    let code = running.wait(client)?;
    while !output.is_finished() {
        pause(client)?;
    }
    let ended = Instant::now();
    while !complaints.is_finished() && ended.elapsed() < WAIT_FOR_COMPLAINTS {
        pause(client)?;
    }
    Ok(code)
}

/// Starts a thread that sends all of `pipe` to `client`.
fn forward(
    pipe: impl Read + Send + 'static,
    client: &Arc<Client>,
) -> io::Result<JoinHandle<io::Result<()>>> {
    let client = client.clone();
    thread::Builder::new().spawn(move || wire::pump(pipe, |piece| client.send(Kind::Output, piece)))
}

/// Starts masking what a program complains of, since it has the user's real variables.
pub fn masking(service: &Service) -> Stream {
    Stream::new(service.stand_ins.snapshot().masker().clone())
}

/// Sends all of the `complaints` to `client`, masked.
pub fn complain(complaints: impl Read, mut masking: Stream, client: &Client) -> io::Result<()> {
    let mut masked = Vec::new();
    wire::pump(complaints, |piece| {
        masking.push(piece, &mut masked);
        // A master connection can keep the pipe open, so a finished line must not wait for its end.
        if piece.ends_with(b"\n") {
            masking.pause(&mut masked);
        }
        client.send(Kind::Complaint, &mem::take(&mut masked))
    })?;
    masking.finish(&mut masked);
    client.send(Kind::Complaint, &masked)
}

/// Waits for a moment, and fails if the client has hung up. The end of its input is not that.
fn pause(client: &Client) -> Result<(), Stop> {
    let mut watched = [PollFd::new(&client.stream, PollFlags::empty())];
    match poll(&mut watched, Some(&PAUSE)) {
        Ok(1..) => Err(Stop::HungUp),
        _ => Ok(()),
    }
}

/// A program that leads its own process group. If it is dropped while it runs, the group is killed.
struct Running(Child);

impl Running {
    /// Returns the exit code, unless `client` hangs up first.
    fn wait(mut self, client: &Client) -> Result<u8, Stop> {
        loop {
            if let Some(status) = self.0.try_wait()? {
                let code = status.code().and_then(|code| u8::try_from(code).ok());
                return Ok(code.unwrap_or(FAILED));
            }
            pause(client)?;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once it has been waited for, its id may be another's.
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.wait();
        }
    }
}
