//! Runs `ssh` or `limactl` within a time limit, and with a bound on what it may say.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hushgate_core::quote::printable;
use hushgate_platform::debug;

use crate::error::{Error, Result, failed};

/// The number of bytes that are kept from the end of standard error.
const KEPT_STDERR_BYTES: usize = 4096;
/// The number of lines from the end of standard error that explain a failure.
const SHOWN_STDERR_LINES: usize = 2;
/// The most that [`output`] accepts.
const LARGEST_OUTPUT_MIB: usize = 16;

const PIECE_BYTES: usize = 64 << 10;
const QUEUED_PIECES: usize = 16;

/// The time after which a silent program is checked on.
const TICK: Duration = Duration::from_millis(20);
/// The time between checks on a program that has closed its pipes.
const SHORT_TICK: Duration = Duration::from_millis(2);

/// A buffer that refuses to grow past its limit.
pub struct BoundedBuffer {
    bytes: Vec<u8>,
    limit_mib: usize,
}

impl BoundedBuffer {
    /// Makes an empty buffer that takes up to `limit_mib` MiB.
    pub fn new(limit_mib: usize) -> Self {
        Self {
            bytes: Vec::new(),
            limit_mib,
        }
    }

    /// Returns all that was written.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Write for BoundedBuffer {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + piece.len() > self.limit_mib << 20 {
            let reason = format!("the guest sent more than {} MiB, the limit", self.limit_mib);
            return Err(io::Error::other(reason));
        }
        self.bytes.write(piece)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `command` with `input` on its standard input, and copies its standard output to `output`.
///
/// If the program fails, the error has the last lines of its standard error.
pub fn run(
    mut command: Command,
    input: impl Read + Send + 'static,
    output: &mut dyn Write,
    time_limit: Option<Duration>,
) -> Result<()> {
    let mut program = Program::start(&mut command, input)?;
    let status = program.wait(output, time_limit)?;
    if status.success() {
        return Ok(());
    }

    let lines = last_lines(&program.stderr_end);
    if lines.is_empty() {
        return failed(format!(
            "{} ended with {status}",
            command.get_program().display()
        ));
    }
    failed(lines.join("; "))
}

/// Runs `command` with no input, and returns its standard output as text.
pub fn output(command: Command, time_limit: Option<Duration>) -> Result<String> {
    let mut output = BoundedBuffer::new(LARGEST_OUTPUT_MIB);
    run(command, io::empty(), &mut output, time_limit)?;
    Ok(String::from_utf8_lossy(&output.into_bytes()).into_owned())
}

/// Returns the error for a `command` that did not start.
pub fn cannot_run(command: &Command, error: &io::Error) -> Error {
    let program = Path::new(command.get_program());
    debug!("cannot start a program", program = program, cause = error);
    Error::Failed(format!(
        "cannot run {} ({}); is it installed?",
        program.display(),
        error.kind()
    ))
}

/// Some bytes that a program wrote.
enum Piece {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// A child process, which is stopped on every way out.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Err(error) = self.0.kill().and_then(|()| self.0.wait()) {
            debug!("cannot stop a program", cause = error);
        }
    }
}

/// A running program, with the threads that serve its pipes.
struct Program {
    child: Running,
    started: Instant,
    pieces: Receiver<Piece>,
    stdout_reader: JoinHandle<()>,
    /// The last bytes of its standard error.
    stderr_end: Vec<u8>,
}

impl Program {
    fn start(command: &mut Command, input: impl Read + Send + 'static) -> Result<Self> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = Running(
            command
                .spawn()
                .map_err(|error| cannot_run(command, &error))?,
        );
        let started = Instant::now();

        let (sender, pieces) = mpsc::sync_channel(QUEUED_PIECES);
        spawn_writer(input, child.0.stdin.take());
        let stdout_reader = spawn_reader(child.0.stdout.take(), Piece::Stdout, sender.clone());
        spawn_reader(child.0.stderr.take(), Piece::Stderr, sender);

        Ok(Self {
            child,
            started,
            pieces,
            stdout_reader,
            stderr_end: Vec::new(),
        })
    }

    /// Passes on what the program writes, until it has ended and a tick has brought no more.
    fn wait(&mut self, output: &mut dyn Write, time_limit: Option<Duration>) -> Result<ExitStatus> {
        let mut status = None;
        loop {
            match self.pieces.recv_timeout(TICK) {
                Ok(Piece::Stdout(piece)) => output.write_all(&piece)?,
                Ok(Piece::Stderr(piece)) => self.keep_stderr(piece),
                Err(silence) => {
                    // A shared ssh connection may keep standard error open long after this.
                    if let Some(status) = status {
                        return Ok(status);
                    }
                    if self.stdout_reader.is_finished() {
                        status = self.child.0.try_wait()?;
                    }
                    // With both pipes closed, receiving returns at once and the loop would spin.
                    if status.is_none() && silence == RecvTimeoutError::Disconnected {
                        thread::sleep(SHORT_TICK);
                    }
                }
            }

            if let Some(limit) = time_limit
                && self.started.elapsed() > limit
            {
                return failed(format!("no answer in {} seconds", limit.as_secs()));
            }
        }
    }

    fn keep_stderr(&mut self, piece: Vec<u8>) {
        self.stderr_end.extend(piece);
        let excess = self.stderr_end.len().saturating_sub(KEPT_STDERR_BYTES);
        self.stderr_end.drain(..excess);
    }
}

/// Starts a thread that copies `input` to a program, and then closes the pipe.
fn spawn_writer(mut input: impl Read + Send + 'static, pipe: Option<ChildStdin>) {
    thread::spawn(move || {
        if let Some(mut pipe) = pipe
            && let Err(error) = io::copy(&mut input, &mut pipe)
        {
            debug!("a program did not get all of its input", cause = error);
        }
    });
}

/// Starts a thread that sends all that comes from `pipe`, as pieces that `wrap` makes.
fn spawn_reader(
    pipe: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Piece,
    sender: SyncSender<Piece>,
) -> JoinHandle<()> {
    thread::spawn(move || {
        let Some(mut pipe) = pipe else { return };
        let mut buffer = vec![0; PIECE_BYTES];
        loop {
            let length = match pipe.read(&mut buffer) {
                Ok(0) => return,
                Ok(length) => length,
                Err(error) => {
                    debug!("cannot read a program's output", cause = error);
                    return;
                }
            };
            if sender.send(wrap(buffer[..length].to_vec())).is_err() {
                return;
            }
        }
    })
}

/// Returns the last lines of `stderr` that are not blank, in a form that is safe to show.
fn last_lines(stderr: &[u8]) -> Vec<String> {
    let mut lines: Vec<_> = String::from_utf8_lossy(stderr)
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(printable)
        .collect();
    lines.split_off(lines.len().saturating_sub(SHOWN_STDERR_LINES))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", script]);
        command
    }

    fn failure(command: Command) -> String {
        output(command, None).unwrap_err().to_string()
    }

    #[test]
    fn input_reaches_the_program_and_only_its_output_comes_back() {
        let mut output = Vec::new();
        let script = r#"read -r line; echo noise >&2; echo "got $line""#;

        run(shell(script), &b"it\n"[..], &mut output, None).unwrap();

        assert_eq!(output, b"got it\n");
    }

    #[test]
    fn a_failure_is_explained_by_its_last_lines_made_printable() {
        let script = r"printf 'one\n two \n\n\033[2Jthree\n' >&2; exit 1";

        assert_eq!(failure(shell(script)), r"two; \u{1b}[2Jthree");
        assert_eq!(
            failure(shell("exit 3")),
            "/bin/sh ended with exit status: 3"
        );
        assert!(failure(Command::new("/no/such")).starts_with("cannot run /no/such ("));
    }

    #[test]
    fn a_program_that_writes_without_end_is_stopped() {
        let endless = shell("while :; do printf '%9999s' .; done");

        let outcome = run(endless, io::empty(), &mut BoundedBuffer::new(1), None);

        assert_eq!(
            outcome.unwrap_err().to_string(),
            "the guest sent more than 1 MiB, the limit"
        );
    }
}
