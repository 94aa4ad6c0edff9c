//! Runs `ssh` or `limactl` within a time limit, and with a bound on what it may say.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Result, failed, printable};

const KEPT_COMPLAINT: usize = 4096;
const TICK: Duration = Duration::from_millis(20);

enum Piece {
    Output(Vec<u8>),
    Complaint(Vec<u8>),
}

/// Stops the program on every way out.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A buffer that refuses to grow past its limit.
pub struct Bounded {
    pub bytes: Vec<u8>,
    pub limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + piece.len() > self.limit {
            return Err(io::Error::other(format!(
                "the guest sent more than {} MiB, the limit",
                self.limit >> 20
            )));
        }
        self.bytes.write(piece)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn cannot_run(command: &Command) -> impl Fn(io::Error) -> Error + use<> {
    let program = command.get_program().to_string_lossy().into_owned();
    move |error| {
        Error::Failed(format!(
            "cannot run {program} ({}); is it installed?",
            error.kind()
        ))
    }
}

pub fn run(
    mut command: Command,
    mut input: impl Read + Send + 'static,
    output: &mut dyn Write,
    patience: Option<Duration>,
) -> Result<()> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut child, started) = (
        Running(command.spawn().map_err(cannot_run(&command))?),
        Instant::now(),
    );
    let (sender, pieces) = mpsc::sync_channel(16);
    let stdin = child.0.stdin.take();
    thread::spawn(move || stdin.map(|mut stdin| io::copy(&mut input, &mut stdin)));
    let reader = forward(child.0.stdout.take(), Piece::Output, sender.clone());
    forward(child.0.stderr.take(), Piece::Complaint, sender);

    let (mut complaint, mut status) = (Vec::new(), None);
    let status = loop {
        match (pieces.recv_timeout(TICK), status) {
            (Ok(Piece::Output(piece)), _) => output.write_all(&piece)?,
            (Ok(Piece::Complaint(piece)), _) => {
                complaint.extend(piece);
                complaint.drain(..complaint.len().saturating_sub(KEPT_COMPLAINT));
            }
            // A shared ssh connection may keep standard error open long after this.
            (Err(_), Some(status)) => break status,
            (Err(reason), None) => {
                status = if reader.is_finished() {
                    child.0.try_wait()?
                } else {
                    None
                };
                if status.is_none() && reason == RecvTimeoutError::Disconnected {
                    thread::sleep(TICK / 10);
                }
            }
        }
        if let Some(patience) = patience.filter(|&patience| started.elapsed() > patience) {
            return failed(format!("no answer in {} seconds", patience.as_secs()));
        }
    };
    let complaint = String::from_utf8_lossy(&complaint);
    let lines: Vec<_> = complaint
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(printable)
        .collect();
    match &lines[lines.len().saturating_sub(2)..] {
        _ if status.success() => Ok(()),
        [] => failed(format!(
            "{} ended with {status}",
            command.get_program().display()
        )),
        last => failed(last.join("; ")),
    }
}

pub fn output(command: Command, patience: Option<Duration>) -> Result<String> {
    let mut output = Bounded {
        bytes: Vec::new(),
        limit: 16 << 20,
    };
    run(command, io::empty(), &mut output, patience)?;
    Ok(String::from_utf8_lossy(&output.bytes).into_owned())
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Piece,
    sender: SyncSender<Piece>,
) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        let (Some(mut pipe), mut buffer) = (pipe, vec![0; 64 << 10]) else {
            return;
        };
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send(wrap(buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    })
}
