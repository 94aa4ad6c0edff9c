//! Has git print the objects of a repository that an agent may have written.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hushgate_platform::programs::git_in;
use rustix::process::{Pid, setpriority_process};

/// The most bytes of the list of tips.
const LONGEST_LIST: u64 = 4 << 20;

/// The niceness of git, which must not take the processor from the agent.
const NICENESS: i32 = 10;

/// How often a git that has closed its output is asked whether it has ended.
const POLL: Duration = Duration::from_millis(1);

/// The runs of git in one folder, which any thread can stop.
pub(super) struct Git {
    folder: PathBuf,
    /// It is `None` once they have been stopped.
    running: Mutex<Option<Vec<Child>>>,
}

/// The ends of the pipes of one run.
struct Pipes {
    input: Option<ChildStdin>,
    output: ChildStdout,
}

impl Git {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            running: Mutex::new(Some(Vec::new())),
        }
    }

    /// Returns the commits that any branch, tag, stash or reflog names.
    pub fn tips(&self) -> io::Result<BTreeSet<String>> {
        let arguments = [
            "rev-list",
            "--no-walk",
            "--ignore-missing",
            "--all",
            "--reflog",
        ];
        let output = self.spawn(&arguments, Stdio::null())?.output;
        let list = io::read_to_string(output.take(LONGEST_LIST))?;
        self.wait()?;

        let ids = list.lines().filter(|line| is_id(line));
        Ok(ids.map(str::to_owned).collect())
    }

    /// Returns the objects that the `tips` lead to and the `known` ones do not, newest first.
    pub fn objects(
        &self,
        tips: &BTreeSet<String>,
        known: &BTreeSet<String>,
    ) -> io::Result<ChildStdout> {
        let arguments = [
            "rev-list",
            "--objects",
            "--no-object-names",
            "--filter=blob:limit=8m",
            "--missing=allow-any",
            "--ignore-missing",
            "--stdin",
        ];
        let list = self.spawn(&arguments, Stdio::piped())?;
        let objects = self.spawn(&["cat-file", "--batch", "--buffer"], list.output.into())?;

        let mut lines = String::new();
        for id in tips {
            lines.push_str(&format!("{id}\n"));
        }
        for id in known.iter().filter(|id| is_id(id)) {
            lines.push_str(&format!("^{id}\n"));
        }
        // Git reads all of this before it prints anything.
        let mut input = list.input.ok_or(ErrorKind::BrokenPipe)?;
        input.write_all(lines.as_bytes())?;
        Ok(objects.output)
    }

    /// Waits for every run so far, and fails unless each has succeeded.
    pub fn wait(&self) -> io::Result<()> {
        loop {
            let mut running = self.running();
            let children = running.as_mut().ok_or(ErrorKind::TimedOut)?;
            let Some(child) = children.last_mut() else {
                return Ok(());
            };
            match child.try_wait()? {
                Some(status) if status.success() => children.truncate(children.len() - 1),
                Some(status) => return Err(io::Error::other(status.to_string())),
                None => {
                    // Waiting with the lock would keep `stop` out.
                    drop(running);
                    std::thread::sleep(POLL);
                }
            }
        }
    }

    /// Ends every run, and lets no other start.
    pub fn stop(&self) {
        let children = self.running().take();
        for mut child in children.unwrap_or_default() {
            if child.kill().is_ok() {
                let _ = child.wait();
            }
        }
    }

    fn spawn(&self, arguments: &[&str], input: Stdio) -> io::Result<Pipes> {
        let mut git = git_in(&self.folder).ok_or(ErrorKind::NotFound)?;
        // No transport is allowed, in case this git is too old to know GIT_NO_LAZY_FETCH.
        git.env("GIT_ALLOW_PROTOCOL", "")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_ALLOC_LIMIT", "256m")
            .args(arguments)
            .stdin(input)
            .stdout(Stdio::piped());

        let mut running = self.running();
        let children = running.as_mut().ok_or(ErrorKind::TimedOut)?;
        let mut child = git.spawn()?;
        // Without this, the agent is only slower for a while.
        let _ = setpriority_process(Some(Pid::from_child(&child)), NICENESS);
        let input = child.stdin.take();
        let output = child.stdout.take();
        children.push(child);

        let output = output.ok_or(ErrorKind::BrokenPipe)?;
        Ok(Pipes { input, output })
    }

    fn running(&self) -> MutexGuard<'_, Option<Vec<Child>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
