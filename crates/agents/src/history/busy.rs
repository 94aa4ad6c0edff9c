//! Tells which files of a history a running client still needs as they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_platform::log::debug;
use rustix::process::{Pid, test_kill_process};

use super::{History, Record};
use crate::agents;

/// What was in use at one moment.
pub struct Busy {
    /// The files that any process has open.
    open_files: BTreeSet<PathBuf>,
    /// The [`History::open_sessions`] of all agents.
    open_sessions: Vec<String>,
    /// The names of the agents whose client is running.
    running: Vec<&'static str>,
}

impl Busy {
    /// Finds out which files are open, and which clients and sessions are running.
    pub fn now(context: &Context) -> Self {
        let mut busy = Self {
            open_files: open_files(),
            open_sessions: Vec::new(),
            running: Vec::new(),
        };

        for agent in agents() {
            let history = agent.history(context);
            if busy.has_open_file_in(&history) || !history.open_sessions.is_empty() {
                debug!("a client is running", agent = agent.name());
                busy.running.push(agent.name());
            }
            busy.open_sessions.extend(history.open_sessions);
        }
        busy
    }

    /// Returns whether the file of `record` is in use, and must be left as it is.
    pub fn has(&self, record: &Record) -> bool {
        let Some(reason) = self.use_of(record) else {
            return false;
        };
        debug!(
            "a history's file is in use",
            path = record.path,
            reason = reason
        );
        true
    }

    /// Returns how the file of `record` is in use, in words for the log.
    fn use_of(&self, record: &Record) -> Option<&'static str> {
        if self.open_files.contains(&record.path) {
            return Some("a process has it open");
        }

        let path = record.path.to_string_lossy();
        if self
            .open_sessions
            .iter()
            .any(|session| path.contains(session))
        {
            return Some("its session is running");
        }

        // A client loads a snapshot for each command, and would put the marker into its variable.
        if is_shell_snapshot(&record.path) && self.running.contains(&record.agent.name()) {
            return Some("it is a shell snapshot of a running client");
        }
        None
    }

    fn has_open_file_in(&self, history: &History) -> bool {
        let roots = history.resolved_roots();
        let mut files = self.open_files.iter();
        files.any(|file| roots.iter().any(|root| file.starts_with(root)))
    }
}

/// Returns whether there is a process with the id `process` that this user may signal.
pub fn is_running(process: i64) -> bool {
    // Zero and negative numbers name groups of processes.
    let Ok(id @ 1..) = i32::try_from(process) else {
        return false;
    };
    Pid::from_raw(id).is_some_and(|process| test_kill_process(process).is_ok())
}

/// Returns whether `path` is in a folder in which any agent keeps snapshots of the user's shell.
fn is_shell_snapshot(path: &Path) -> bool {
    let Some(folder) = path.parent() else {
        return false;
    };
    agents()
        .flat_map(|agent| agent.files().history.shell_snapshots)
        .any(|name| folder.ends_with(name))
}

/// Lists the files that are open in the processes that this user may look at.
#[cfg(target_os = "linux")]
fn open_files() -> BTreeSet<PathBuf> {
    let Ok(descriptors) = glob::glob("/proc/[0-9]*/fd/*") else {
        return BTreeSet::new();
    };

    // Errors are expected here: processes end, and those of other users cannot be looked at.
    descriptors
        .flatten()
        .filter_map(|descriptor| descriptor.read_link().ok())
        .collect()
}

/// Lists the files that are open in the processes that this user may look at.
#[cfg(not(target_os = "linux"))]
fn open_files() -> BTreeSet<PathBuf> {
    let outcome = std::process::Command::new("/usr/sbin/lsof")
        .args(["-nPw", "-Fn"])
        .output();
    let listing = match outcome {
        Ok(output) => output.stdout,
        Err(error) => {
            debug!("cannot list the open files", cause = error);
            return BTreeSet::new();
        }
    };

    // A line that starts with `n` has a file's name.
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| line.strip_prefix('n'))
        .map(PathBuf::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::testing::record;

    fn has(busy: &Busy, path: &str) -> bool {
        busy.has(&record(Path::new(path)))
    }

    #[test]
    fn an_open_file_and_the_files_of_an_open_session_are_busy() {
        let busy = Busy {
            open_files: ["/h/open".into()].into(),
            open_sessions: vec!["session-1".to_owned()],
            running: Vec::new(),
        };

        assert!(has(&busy, "/h/open"));
        assert!(has(&busy, "/h/session-1/output"));
        assert!(!has(&busy, "/h/session-2/output"));
    }

    #[test]
    fn a_snapshot_is_busy_only_while_its_own_client_runs() {
        for (running, is_busy) in [(crate::usual_agent().name(), true), ("other", false)] {
            let busy = Busy {
                open_files: BTreeSet::new(),
                open_sessions: Vec::new(),
                running: vec![running],
            };

            assert_eq!(has(&busy, "/h/shell-snapshots/a.sh"), is_busy);
            assert_eq!(has(&busy, "/h/shell_snapshots/a.sh"), is_busy);
            assert!(!has(&busy, "/h/sessions/a.jsonl"));
        }
    }

    #[test]
    fn only_the_id_of_one_living_process_is_running() {
        let own = i64::from(std::process::id());

        assert!(is_running(own));
        for process in [0, -1, i64::from(i32::MAX), own + (1 << 32)] {
            assert!(!is_running(process), "{process}");
        }
    }
}
