//! The last steps, inside the sandbox, before the command starts.
//!
//! Nothing is logged here, because this process knows no value with which to mask a line.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitCode};

use hushgate_platform::programs::report_no_start;
use rustix::io::{FdFlags, fcntl_setfd};

use super::{PROGRAMS, Start, old_node};

const ADVICE_IF_MISSING: &str =
    ". For one that is not found inside the shield alone, add --read DIR";

/// Receives a [`Start`] on `channel`, carries it out, and runs its command.
///
/// It returns the code with which the command ended, or a shell's code for one that did not start.
pub fn inside(channel: OwnedFd) -> io::Result<ExitCode> {
    inside_adding(channel, || {})
}

/// Does as [`inside`], and calls `add_to_files` once the sandbox has its copies of the settings.
pub fn inside_adding(channel: OwnedFd, add_to_files: impl FnOnce()) -> io::Result<ExitCode> {
    fcntl_setfd(&channel, FdFlags::CLOEXEC)?;
    let channel = UnixStream::from(channel);
    let (mut start, executable) = Start::receive(&channel)?;

    for (path, content) in std::mem::take(&mut start.files) {
        let is_program = path.starts_with(PROGRAMS) || executable.contains(&path);
        place_file(&path, &content, if is_program { 0o700 } else { 0o600 })?;
    }
    std::env::set_current_dir(&start.directory)?;
    add_to_files();

    #[cfg(target_os = "linux")]
    super::linux::finish_inside(&channel, start.confined_port)?;

    if let Some(warning) = old_node(&start.directory) {
        let _ = writeln!(io::stderr(), "{warning}");
    }
    let (program, arguments) = start.command.split_first().ok_or(ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // Bubblewrap has set PWD to its own directory, and OpenCode would work there.
    command.args(arguments).env("PWD", &start.directory);
    run(&mut command, channel)
}

/// Runs `command` as a child, and tells the shield at `channel` what happens to it.
#[cfg(target_os = "linux")]
fn run(command: &mut Command, channel: UnixStream) -> io::Result<ExitCode> {
    match super::linux::init::start(command) {
        Ok(child) => super::linux::init::supervise(child, &channel),
        Err(error) => Ok(no_start(command, &error)),
    }
}

/// Replaces this process with `command`.
#[cfg(not(target_os = "linux"))]
fn run(command: &mut Command, channel: UnixStream) -> io::Result<ExitCode> {
    use std::os::unix::process::CommandExt;

    drop(channel);
    hushgate_platform::os::heed_keyboard_signals();
    let error = command.exec();
    Ok(no_start(command, &error))
}

/// Says why `command` did not start, and returns a shell's code for that.
fn no_start(command: &Command, error: &io::Error) -> ExitCode {
    let name = command.get_program().to_string_lossy();
    report_no_start(&name, error, ADVICE_IF_MISSING)
}

/// Puts a private file at `path`, unless the system's own file shows there already.
fn place_file(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let Err(error) = replace_file(path, content, mode) else {
        return Ok(());
    };
    match error.kind() {
        ErrorKind::ReadOnlyFilesystem | ErrorKind::AlreadyExists => Ok(()),
        _ => Err(io::Error::other(format!("{}: {error}", path.display()))),
    }
}

fn replace_file(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    // If something stays in the way, making the file fails.
    let _ = fs::remove_file(path);

    File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?
        .write_all(content)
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

        place_file(&path, b"text", 0o600).unwrap();

        assert_eq!(fs::read(&path).unwrap(), b"text");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_link_that_an_earlier_run_left_is_replaced_and_not_followed() {
        let scratch = Scratch::new();
        let target = scratch.write("target", "old");
        let path = scratch.path("link");
        symlink(&target, &path).unwrap();

        place_file(&path, b"new", 0o600).unwrap();

        assert!(!path.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"old");
    }
}
