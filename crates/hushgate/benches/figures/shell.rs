//! Long-lived shells inside and outside the shield, so that no start is in the time of their work.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::project::{HUSHGATE, Project};
use crate::speed::{median, megabytes};

/// Comes between a script's output and its exit status.
const END: &str = "end of the script: ";

pub struct Shell {
    process: Child,
    output: BufReader<ChildStdout>,
    log: PathBuf,
}

impl Shell {
    /// Starts bash in a fresh shield. The programs of a `toolchain` come first on its `PATH`.
    pub fn inside(project: &Project, toolchain: Option<&Path>) -> Self {
        let mut command = project.command(HUSHGATE, &["shield"]);
        if let Some(toolchain) = toolchain {
            command.arg("--read").arg(toolchain);
        }
        command
            .args(["--", "bash"])
            .env("XDG_CONFIG_HOME", project.outside("config"));
        let mut shell = Self::start(command, project.outside("inside.log"), toolchain);
        let settings = shell.run("cat .env");
        assert!(settings.contains("HUSHFAKE") && !settings.contains(&project.secrets[0]));
        shell
    }

    /// Starts plain bash. Its temporary files are in memory, as those in the shield are.
    pub fn outside(project: &Project, toolchain: Option<&Path>) -> Self {
        let mut command = project.command("bash", &[]);
        command.env("TMPDIR", "/dev/shm");
        Self::start(command, project.outside("outside.log"), toolchain)
    }

    fn start(mut command: Command, log: PathBuf, toolchain: Option<&Path>) -> Self {
        if let Some(toolchain) = toolchain {
            let path = std::env::var("PATH").unwrap();
            command.env("PATH", format!("{}/bin:{path}", toolchain.display()));
        }
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Self {
            process,
            output,
            log,
        }
    }

    /// Runs a script of which every command must succeed, and returns what it printed.
    pub fn run(&mut self, script: &str) -> String {
        let request = format!("(set -euo pipefail\n{script}\n) </dev/null; echo \"{END}$?\"\n");
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(request.as_bytes()).unwrap();
        let mut printed = String::new();
        while !printed.contains(END) && self.output.read_line(&mut printed).unwrap() > 0 {}
        match printed.split_once(END) {
            Some((output, "0\n")) => output.to_owned(),
            _ => panic!(
                "this failed, as {} tells:\n{script}\n{printed}{}",
                self.log.display(),
                std::fs::read_to_string(&self.log).unwrap()
            ),
        }
    }

    /// The most memory that the process has had, in MB. Inside, that process serves the view.
    pub fn peak_memory(&self) -> f64 {
        megabytes(&self.process, "VmHWM:")
    }

    /// Ends the shell, and passes on a warning about inotify, after which the view is slower.
    pub fn finish(mut self) {
        let status = self.process.wait().unwrap();
        let log = std::fs::read_to_string(&self.log).unwrap();
        assert!(status.success(), "{log}");
        for line in log.lines().filter(|line| line.contains("inotify")) {
            println!("{line}");
        }
    }
}

/// One pass of work, as two scripts. Both sides must print the same.
pub struct Pass<'a> {
    pub timed: &'a str,
    /// Checks the result, and sets up the next pass.
    pub afterwards: &'a str,
}

#[derive(Clone, Copy)]
pub struct Seconds {
    pub inside: f64,
    pub outside: f64,
}

impl Seconds {
    pub fn ratio(self) -> f64 {
        self.inside / self.outside
    }
}

pub struct Comparison {
    /// The first pass.
    pub cold: Seconds,
    /// The medians of the later passes.
    pub warm: Seconds,
    /// What the last pass's untimed script printed.
    pub summary: String,
}

struct Outcome {
    seconds: f64,
    output: String,
    summary: String,
}

impl Pass<'_> {
    /// Runs one cold pass and `rounds` warm ones on each side. The sides take turns at going first.
    pub fn compare(&self, inside: &mut Shell, outside: &mut Shell, rounds: usize) -> Comparison {
        let mut times = Vec::new();
        let mut summary = String::new();
        for round in 0..=rounds {
            let (shielded, plain) = if round % 2 == 0 {
                let plain = self.run(outside);
                (self.run(inside), plain)
            } else {
                (self.run(inside), self.run(outside))
            };
            assert_eq!(shielded.output, plain.output, "{}", self.timed);
            assert_eq!(shielded.summary, plain.summary, "{}", self.afterwards);
            times.push(Seconds {
                inside: shielded.seconds,
                outside: plain.seconds,
            });
            summary = plain.summary;
        }
        let cold = times.remove(0);
        let warm = Seconds {
            inside: median(times.iter().map(|time| time.inside).collect()),
            outside: median(times.iter().map(|time| time.outside).collect()),
        };
        Comparison {
            cold,
            warm,
            summary: summary.trim().to_owned(),
        }
    }

    fn run(&self, shell: &mut Shell) -> Outcome {
        let start = Instant::now();
        let output = shell.run(self.timed);
        Outcome {
            seconds: start.elapsed().as_secs_f64(),
            output,
            summary: shell.run(self.afterwards),
        }
    }
}
