//! A long-lived Python on one side of the wall, which a test drives over its standard streams.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::eventually;
use crate::claude::session::tool;
use crate::shield::newer;
use crate::world::{HUSHGATE, World};

/// After this long without an answer, a call has hung.
const HANG: Duration = Duration::from_secs(120);

/// Where a program finds the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Disk,
    Shield,
}

impl Place {
    /// The disk is first, so that a failure there shows a fault of the test.
    pub const BOTH: [Self; 2] = [Self::Disk, Self::Shield];
}

/// How a [`Side`] is started.
#[derive(Default)]
pub struct Launch<'a> {
    /// The words of a shell command that runs the rest.
    pub through: &'a str,
    /// A further folder for `--read`.
    pub readable: Option<&'a str>,
}

/// A running `driver.py`.
pub struct Side {
    place: Place,
    child: Child,
    answers: Receiver<String>,
    errors: NamedTempFile,
}

impl Side {
    /// Starts the driver in the project.
    pub fn start(world: &World, place: Place) -> Self {
        Self::launch(world, place, &Launch::default())
    }

    /// Starts the driver as `launch` says, and returns once it answers.
    pub fn launch(world: &World, place: Place, launch: &Launch) -> Self {
        let mut command = world.command("sh");
        command.args(["-c", &format!("exec {} \"$@\"", launch.through), "sh"]);
        if place == Place::Shield {
            command.args([HUSHGATE, "shield", "--read"]);
            command.arg(tool("../target/conda"));
            if let Some(folder) = launch.readable {
                command.args(["--read", folder]);
            }
            command.arg("--");
        }
        command.args([&newer("python3"), "-IBSuc", include_str!("driver.py")]);

        let errors = NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(errors.reopen().unwrap()).spawn().unwrap();

        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, answers) = channel();
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                let _ = sender.send(line);
            }
        });

        let mut side = Self {
            place,
            child,
            answers,
            errors,
        };
        side.ask("'ready'");
        side
    }

    /// Runs `code`, and returns the value of its last expression. An exception fails the test.
    #[track_caller]
    pub fn ask(&mut self, code: &str) -> String {
        self.send(code);
        self.receive()
    }

    /// Starts `code`, whose value [`Self::receive`] then returns.
    pub fn send(&mut self, code: &str) {
        let input = self.child.stdin.as_mut().unwrap();
        let line = format!("{}\n", serde_json::json!(code));
        // If the driver has ended, `receive` says why.
        let _ = input.write_all(line.as_bytes());
    }

    /// Waits for the value of the code that was sent.
    #[track_caller]
    pub fn receive(&mut self) -> String {
        match self.answers.recv_timeout(HANG) {
            Ok(line) => serde_json::from_str(&line).unwrap(),
            Err(error) => panic!("{:?}: {error}\n{}", self.place, self.messages()),
        }
    }

    /// Checks that `code` gives `expected` at the first try.
    #[track_caller]
    pub fn expect(&mut self, code: &str, expected: &str) {
        assert_eq!(self.ask(code), expected, "{:?}: {code}", self.place);
    }

    /// Runs `code` until it gives `expected`.
    #[track_caller]
    pub fn expect_soon(&mut self, code: &str, expected: &str) {
        eventually(|| {
            let got = self.ask(code);
            if got == expected {
                return Ok(());
            }
            let place = self.place;
            Err(format!("{place:?}: {code}\n got: {got}\nwant: {expected}"))
        });
    }

    /// Returns the id of the process that was started, which in the shield is hushgate.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Ends the driver, and returns all that went to standard error.
    #[track_caller]
    pub fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}\n{}", self.messages());
        self.messages()
    }

    fn messages(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.errors).unwrap()).into_owned()
    }
}

impl Drop for Side {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
