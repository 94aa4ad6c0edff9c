//! Finds and starts the system's own programs, and explains why one did not start.

use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

/// A program of the system's own. `PATH` may lead into a project, where an agent can put anything.
pub fn system_program(name: &str) -> Option<std::path::PathBuf> {
    let folders = [
        "/usr/local/bin",
        "/usr/bin",
        "/bin",
        "/opt/homebrew/bin",
        "/run/current-system/sw/bin",
    ];
    folders
        .iter()
        .map(|folder| Path::new(folder).join(name))
        .find(|path| path.is_file())
}

/// git, in a `folder` that may be anyone's. A repository's own config could name a program for it to start.
pub fn git_in(folder: &Path) -> Option<Command> {
    let mut git = Command::new(system_program("git")?);
    git.args([
        "-c",
        "core.fsmonitor=false",
        "-c",
        "safe.bareRepository=explicit",
    ]);
    git.current_dir(folder)
        .env_clear()
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    Some(git)
}

/// Says why `program` did not start, and returns the code that a shell would.
pub fn report_no_start(program: &str, error: &io::Error, advice_if_missing: &str) -> ExitCode {
    let (code, reason) = match error.kind() {
        io::ErrorKind::NotFound => (127, format!("{}{advice_if_missing}", not_found(program))),
        io::ErrorKind::ArgumentListTooLong => (
            126,
            "the values do not fit into an environment; choose some with --only".to_owned(),
        ),
        _ => (126, error.to_string()),
    };
    let _ = io::Write::write_all(
        &mut io::stderr(),
        format!("hushgate: {program}: {reason}\n").as_bytes(),
    );
    ExitCode::from(code)
}

/// What to say of a `program` that does not exist.
fn not_found(program: &str) -> &'static str {
    if program.contains([' ', '=']) {
        "command not found; no shell reads it, so use sh -c '…' or env"
    } else {
        "command not found"
    }
}
