//! Runs git within limits of time and size.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use hushgate_platform::log::debug;
use hushgate_platform::programs::git_in;

use crate::files::LARGEST_SOURCE;

/// How long git may take. A named pipe in the place of one of its files would keep it waiting for
/// ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs git with `input`, and returns its output if it succeeds within the limits.
pub(super) fn output_of(git: &mut Command, input: &[u8]) -> Option<Vec<u8>> {
    git.env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_LITERAL_PATHSPECS", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());

    match git.spawn().and_then(|child| finish(child, input)) {
        Ok(output) => Some(output),
        Err(error) => {
            debug!(
                "git gave no answer",
                folder = git.get_current_dir(),
                cause = error
            );
            None
        }
    }
}

/// Feeds `child` and waits for it. It is killed if it takes too long or prints too much.
fn finish(mut child: Child, input: &[u8]) -> io::Result<Vec<u8>> {
    let stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();

    std::thread::scope(|scope| {
        scope.spawn(move || sender.send(exchange(stdin, stdout, input)));
        let output = match receiver.recv_timeout(PATIENCE) {
            Ok(output) => output,
            Err(_) => Err(io::ErrorKind::TimedOut.into()),
        };
        if output.is_err() {
            // That also ends the thread, which the scope waits for.
            let _ = child.kill();
        }

        let status = child.wait()?;
        let output = output?;
        if !status.success() {
            return Err(io::Error::other(status.to_string()));
        }
        Ok(output)
    })
}

/// Writes all of `input`, and then reads the output.
fn exchange(mut stdin: ChildStdin, stdout: ChildStdout, input: &[u8]) -> io::Result<Vec<u8>> {
    // If git stops reading, its exit status tells.
    let _ = stdin.write_all(input);
    drop(stdin);

    let mut output = Vec::new();
    stdout
        .take(LARGEST_SOURCE as u64 + 1)
        .read_to_end(&mut output)?;
    if output.len() > LARGEST_SOURCE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(output)
}

/// Returns the real path that `git rev-parse` prints for `option` in `folder`.
pub(super) fn rev_parse_path(folder: &Path, option: &str) -> Option<PathBuf> {
    let line = output_of(git_in(folder)?.args(["rev-parse", option]), b"")?;
    let printed = OsStr::from_bytes(line.strip_suffix(b"\n")?);
    folder.join(printed).canonicalize().ok()
}
