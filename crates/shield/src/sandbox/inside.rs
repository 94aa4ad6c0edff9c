//! The last steps, inside the sandbox, before the command takes this process's place.
//!
//! Nothing is logged here, because this process knows no value with which to mask a line.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use hushgate_platform::os;
use hushgate_platform::programs::report_no_start;

use super::{PROGRAMS, Start, old_node};

const ADVICE_IF_MISSING: &str =
    ". For one that is not found inside the shield alone, add --read DIR";

/// Receives a [`Start`] on `channel`, carries it out, and becomes its command.
///
/// It returns only if the command does not start.
pub fn inside(channel: OwnedFd) -> io::Result<ExitCode> {
    inside_adding(channel, || {})
}

/// Does as [`inside`], and calls `add_to_files` once the sandbox has its copies of the settings.
pub fn inside_adding(channel: OwnedFd, add_to_files: impl FnOnce()) -> io::Result<ExitCode> {
    let channel = UnixStream::from(channel);
    let start = Start::receive(&channel)?;

    for (path, content) in &start.files {
        place_file(path, content)?;
    }
    std::env::set_current_dir(&start.directory)?;
    add_to_files();

    #[cfg(target_os = "linux")]
    super::linux::finish_inside(&channel, start.confined_port)?;
    drop(channel);
    os::heed_keyboard_signals();

    if let Some(warning) = old_node(&start.directory) {
        let _ = writeln!(io::stderr(), "{warning}");
    }
    become_command(&start.command, &start.directory)
}

/// Puts a private file at `path`, unless the system's own file shows there already.
fn place_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let Err(error) = replace_file(path, content) else {
        return Ok(());
    };
    match error.kind() {
        ErrorKind::ReadOnlyFilesystem | ErrorKind::AlreadyExists => Ok(()),
        _ => Err(io::Error::other(format!("{}: {error}", path.display()))),
    }
}

fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    // If something stays in the way, making the file fails.
    let _ = fs::remove_file(path);

    File::options()
        .write(true)
        .create_new(true)
        .mode(if path.starts_with(PROGRAMS) {
            0o700
        } else {
            0o600
        })
        .open(path)?
        .write_all(content)
}

/// Replaces this process with `command`, or else says why not and returns a shell's code for that.
fn become_command(command: &[OsString], directory: &Path) -> io::Result<ExitCode> {
    let (program, arguments) = command.split_first().ok_or(ErrorKind::InvalidInput)?;
    // Bubblewrap has set PWD to its own directory, and OpenCode would work there.
    let error = Command::new(program)
        .args(arguments)
        .env("PWD", directory)
        .exec();

    let name = program.to_string_lossy();
    Ok(report_no_start(&name, &error, ADVICE_IF_MISSING))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn a_file_is_private_and_gets_its_folders() {
        let scratch = Scratch::new();
        let path = scratch.path("home/.aws/credentials");

        place_file(&path, b"text").unwrap();

        assert_eq!(fs::read(&path).unwrap(), b"text");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_link_that_an_earlier_run_left_is_replaced_and_not_followed() {
        let scratch = Scratch::new();
        let target = scratch.write("target", "old");
        let path = scratch.path("link");
        symlink(&target, &path).unwrap();

        place_file(&path, b"new").unwrap();

        assert!(!path.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"old");
    }
}
