//! Finds and starts the system's own programs, and explains why a program did not start.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use crate::debug;
use crate::log::Name;

/// The folders that hold the system's own programs.
const SYSTEM_FOLDERS: [&str; 5] = [
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
    "/opt/homebrew/bin",
    "/run/current-system/sw/bin",
];

/// The code with which a shell ends when it cannot find a program.
const NOT_FOUND: u8 = 127;

/// The code with which a shell ends when it cannot start a program that it has found.
const NOT_STARTED: u8 = 126;

/// Finds the system's own program called `name`.
///
/// `PATH` is not used, because it may lead into a project, where an agent can put anything.
pub fn system_program(name: &str) -> Option<PathBuf> {
    for folder in SYSTEM_FOLDERS {
        let path = Path::new(folder).join(name);
        if path.is_file() {
            return Some(path);
        }
    }
    debug!(
        "a program is in none of the system's folders",
        program = Name(name)
    );
    None
}

/// Prepares a run of git in a `folder` that may be anyone's.
///
/// A repository's own config could name a program for git to start, so those features are off.
pub fn git_in(folder: &Path) -> Option<Command> {
    let mut git = Command::new(system_program("git")?);
    git.args(["-c", "core.fsmonitor=false"])
        .args(["-c", "safe.bareRepository=explicit"])
        .current_dir(folder)
        .env_clear()
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    Some(git)
}

/// Says on standard error why `program` did not start, and returns the code that a shell would.
pub fn report_no_start(program: &str, error: &io::Error, advice_if_missing: &str) -> ExitCode {
    let reason = reason_for_no_start(program, error, advice_if_missing);
    let line = format!("hushgate: {program}: {reason}\n");
    let _ = io::stderr().write_all(line.as_bytes());

    match error.kind() {
        io::ErrorKind::NotFound => ExitCode::from(NOT_FOUND),
        _ => ExitCode::from(NOT_STARTED),
    }
}

fn reason_for_no_start(program: &str, error: &io::Error, advice_if_missing: &str) -> String {
    let is_shell_text = program.contains([' ', '=']);
    match error.kind() {
        io::ErrorKind::NotFound if is_shell_text => format!(
            "command not found; no shell reads it, so use sh -c '…' or env{advice_if_missing}"
        ),
        io::ErrorKind::NotFound => format!("command not found{advice_if_missing}"),
        io::ErrorKind::ArgumentListTooLong => {
            "the values do not fit into an environment; choose some with --only".to_owned()
        }
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_command_line_in_place_of_a_program_gets_advice() {
        let error = io::ErrorKind::NotFound.into();
        assert_eq!(
            reason_for_no_start("nmp", &error, "!"),
            "command not found!"
        );
        assert!(reason_for_no_start("npm test", &error, "").contains("sh -c"));
        assert!(reason_for_no_start("A=1", &error, "").contains("sh -c"));
    }
}
