//! Runs a manager's tool, and collects its output within limits of time and size.
//!
//! The tool stays in the terminal's process group, so that it can ask for a passphrase there.

use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hushgate_formats::LARGEST_SOURCE;
use zeroize::Zeroizing;

/// The pause between two looks at a tool.
const PAUSE: Duration = Duration::from_millis(2);

/// Room for most answers. A buffer that has to grow leaves a copy behind.
const USUAL_OUTPUT: usize = 64 << 10;

/// How long a tool may take.
#[derive(Clone, Copy)]
pub struct Patience<'p> {
    pub limit: Duration,
    pub is_cancelled: Option<&'p AtomicBool>,
}

/// What a tool has printed, and how it ended.
pub struct Finished {
    pub status: ExitStatus,
    pub output: Zeroizing<Vec<u8>>,
    pub complaints: Zeroizing<Vec<u8>>,
}

/// Why a tool did not run to its end.
#[derive(Debug)]
pub enum Stopped {
    TimedOut,
    Cancelled,
    TooMuchOutput,
    Failed(io::Error),
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

/// Runs `command` with `input`. It never gets what was piped to hushgate.
pub fn run(
    mut command: Command,
    input: Option<&[u8]>,
    patience: Patience,
) -> Result<Finished, Stopped> {
    let stdin = match input {
        Some(_) => Stdio::piped(),
        // GnuPG finds the terminal for its question that way.
        None if io::stdin().is_terminal() => Stdio::inherit(),
        None => Stdio::null(),
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;

    let outcome = attend(&mut child, input.unwrap_or_default(), patience);
    if outcome.is_err() {
        // Either fails only if it has ended already.
        let _ = child.kill();
        let _ = child.wait();
    }
    outcome
}

/// Feeds and reads `child` until it ends. An agent that it leaves behind may keep its pipes open.
fn attend(child: &mut Child, mut input: &[u8], patience: Patience) -> Result<Finished, Stopped> {
    let started = Instant::now();
    let mut stdin = without_blocking(child.stdin.take())?;
    let mut stdout = without_blocking(child.stdout.take())?;
    let mut stderr = without_blocking(child.stderr.take())?;
    let mut output = Zeroizing::new(Vec::with_capacity(USUAL_OUTPUT));
    let mut complaints = Zeroizing::new(Vec::with_capacity(USUAL_OUTPUT));

    loop {
        feed(&mut stdin, &mut input);
        let status = child.try_wait()?;
        drain(&mut stdout, &mut output)?;
        drain(&mut stderr, &mut complaints)?;
        if let Some(status) = status {
            return Ok(Finished {
                status,
                output,
                complaints,
            });
        }

        if let Some(is_cancelled) = patience.is_cancelled
            && is_cancelled.load(Ordering::Relaxed)
        {
            return Err(Stopped::Cancelled);
        }
        if started.elapsed() > patience.limit {
            return Err(Stopped::TimedOut);
        }
        std::thread::sleep(PAUSE);
    }
}

fn without_blocking<P: AsFd>(pipe: Option<P>) -> io::Result<Option<P>> {
    if let Some(pipe) = &pipe {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    Ok(pipe)
}

/// Writes as much of `input` as fits, and closes the pipe after the last of it.
fn feed(stdin: &mut Option<ChildStdin>, input: &mut &[u8]) {
    let Some(pipe) = stdin else { return };
    match pipe.write(input) {
        Ok(length) => *input = &input[length..],
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
        // The tool has stopped reading, and its status will say why.
        Err(_) => *input = &[],
    }
    if input.is_empty() {
        *stdin = None;
    }
}

/// Adds what waits in `pipe` to `bytes`.
fn drain(pipe: &mut Option<impl Read>, bytes: &mut Vec<u8>) -> Result<(), Stopped> {
    let Some(pipe) = pipe else { return Ok(()) };
    let room = LARGEST_SOURCE + 1 - bytes.len();
    match pipe.take(room as u64).read_to_end(bytes) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error.into()),
        _ if bytes.len() > LARGEST_SOURCE => Err(Stopped::TooMuchOutput),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENT: Patience = Patience {
        limit: Duration::from_secs(60),
        is_cancelled: None,
    };

    fn sh(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = vec![b'a'; 300_000];
        let finished = run(sh("cat"), Some(&input), PATIENT).unwrap();
        assert_eq!(*finished.output, input);
    }

    #[test]
    fn an_agent_that_a_tool_leaves_behind_is_not_waited_for() {
        let finished = run(sh("(sleep 2; echo late) & echo one"), None, PATIENT).unwrap();
        assert_eq!(*finished.output, b"one\n");
    }

    #[test]
    fn a_tool_is_ended_at_each_limit() {
        let hasty = Patience {
            limit: Duration::ZERO,
            ..PATIENT
        };
        let cancelled = Patience {
            is_cancelled: Some(&AtomicBool::new(true)),
            ..PATIENT
        };

        let hanging = || sh("exec sleep 600");
        assert!(matches!(
            run(hanging(), None, hasty),
            Err(Stopped::TimedOut)
        ));
        assert!(matches!(
            run(hanging(), None, cancelled),
            Err(Stopped::Cancelled)
        ));
        assert!(matches!(
            run(sh("exec yes"), None, PATIENT),
            Err(Stopped::TooMuchOutput)
        ));
    }
}
