//! Which files a running client still needs as they are.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hushgate_inventory::Context;

use super::Record;
use crate::agents;

pub struct Busy {
    open_files: BTreeSet<PathBuf>,
    open_sessions: Vec<String>,
    running: Vec<&'static str>,
}

impl Busy {
    pub fn now(context: &Context) -> Self {
        let mut busy = Self {
            open_files: open_files(),
            open_sessions: Vec::new(),
            running: Vec::new(),
        };
        for agent in agents() {
            let history = agent.history(context);
            let roots: Vec<PathBuf> = history
                .roots
                .iter()
                .filter_map(|root| root.canonicalize().ok())
                .collect();
            let has_open_file = busy
                .open_files
                .iter()
                .any(|file| roots.iter().any(|root| file.starts_with(root)));
            busy.running.extend(
                (has_open_file || !history.open_sessions.is_empty()).then_some(agent.name()),
            );
            busy.open_sessions.extend(history.open_sessions);
        }
        busy
    }

    pub fn has(&self, Record { agent, path, .. }: &Record) -> bool {
        let name = path.to_string_lossy();
        // A running client loads a snapshot for each command, and would put the marker into its variable.
        let is_snapshot = path.parent().is_some_and(|folder| {
            folder.ends_with("shell-snapshots") || folder.ends_with("shell_snapshots")
        });
        self.open_files.contains(path)
            || self
                .open_sessions
                .iter()
                .any(|session| name.contains(session))
            || (is_snapshot && self.running.contains(&agent.name()))
    }
}

pub fn is_running(process: i64) -> bool {
    let process = i32::try_from(process)
        .ok()
        .filter(|&process| process > 0)
        .and_then(rustix::process::Pid::from_raw);
    process.is_some_and(|process| rustix::process::test_kill_process(process).is_ok())
}

#[cfg(target_os = "linux")]
fn open_files() -> BTreeSet<PathBuf> {
    let descriptors = glob::glob("/proc/[0-9]*/fd/*")
        .into_iter()
        .flatten()
        .flatten();
    descriptors
        .filter_map(|descriptor| descriptor.read_link().ok())
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn open_files() -> BTreeSet<PathBuf> {
    let listing = std::process::Command::new("/usr/sbin/lsof")
        .args(["-nPw", "-Fn"])
        .output();
    let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| line.strip_prefix('n'))
        .map(PathBuf::from)
        .collect()
}
