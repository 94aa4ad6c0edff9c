//! The diagnostic log, which tells why a file, a value or a connection was treated as it was.
//!
//! ```text
//! debug!("read a source", path = path, keys = keys.len());
//! debug!("refused a connection", key = Name(&key), host = Name(host), cause = &error);
//! ```
//!
//! Security property: no value is passed to the log. A line is a fixed sentence with [`Detail`]s,
//! and no secret or byte string is a detail. Names, paths and causes could still have a value in
//! them, so each is masked with every value that this process has been told to [`withhold`]. Lines
//! wait while secrets are being found, so that they are masked with those too.

mod detail;
mod writer;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use self::detail::{Cause, Detail, Name};
use self::writer::{Line, Sink, Writer};
pub use crate::debug;

/// The variable that sends the log to standard error, when it is set to `debug`.
pub const LEVEL_VARIABLE: &str = "HUSHGATE_LOG";

/// The variable that names a file to add the log to.
pub const FILE_VARIABLE: &str = "HUSHGATE_LOG_FILE";

/// The process's log. It is unset while the log is off.
static WRITER: OnceLock<Mutex<Writer>> = OnceLock::new();

/// Adds a line to the log: a fixed sentence, and then any number of `name = detail`.
///
/// The details are not evaluated while the log is off.
#[macro_export]
macro_rules! debug {
    ($sentence:literal $(, $name:ident = $detail:expr)* $(,)?) => {
        if $crate::log::is_on() {
            $crate::log::write(
                module_path!(),
                $sentence,
                &[$((stringify!($name), &$detail as &dyn $crate::log::Detail)),*],
            );
        }
    };
}

/// Switches the log on, if the environment asks for it.
///
/// A wrong setting is reported on standard error, and does not stop the program.
pub fn start() {
    let mut sinks: Vec<Sink> = Vec::new();

    let level = std::env::var_os(LEVEL_VARIABLE).unwrap_or_default();
    if level.eq_ignore_ascii_case("debug") {
        sinks.push(Box::new(io::stderr()));
    } else if !is_off(&level) {
        complain(LEVEL_VARIABLE, "it must be debug or off");
    }

    let path = std::env::var_os(FILE_VARIABLE).unwrap_or_default();
    if !path.is_empty() {
        match open(Path::new(&path)) {
            Ok(file) => sinks.push(Box::new(file)),
            Err(error) => complain(FILE_VARIABLE, &error.to_string()),
        }
    }

    if !sinks.is_empty() {
        WRITER.get_or_init(|| Mutex::new(Writer::new(sinks)));
    }
}

/// Returns whether lines are written anywhere.
#[inline]
pub fn is_on() -> bool {
    WRITER.get().is_some()
}

/// Masks `value` in every line that has not been written yet.
///
/// Whatever learns of a secret calls this, with the whole value and with each secret part of it.
pub fn withhold(key: &str, value: &[u8]) {
    if let Some(mut writer) = writer() {
        writer.withhold(key, value);
    }
}

/// Makes all lines wait until the result is dropped.
///
/// Whatever reads sources holds the log meanwhile, because a line about one file may name a value
/// that only the next file shows to be secret.
pub fn hold() -> Hold {
    let Some(mut writer) = writer() else {
        return Hold { is_counted: false };
    };
    writer.hold();
    Hold { is_counted: true }
}

/// Keeps lines from being written for as long as it lives.
#[must_use = "lines wait only until this is dropped"]
pub struct Hold {
    is_counted: bool,
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.is_counted
            && let Some(mut writer) = writer()
        {
            writer.release();
        }
    }
}

/// Adds a line to the log. Call it through [`debug!`].
#[cold]
#[doc(hidden)]
pub fn write(
    module: &'static str,
    sentence: &'static str,
    details: &[(&'static str, &dyn Detail)],
) {
    let line = Line::new(module, sentence, details);
    if let Some(mut writer) = writer() {
        writer.add(line);
    }
}

fn writer() -> Option<MutexGuard<'static, Writer>> {
    let writer = WRITER.get()?;
    Some(writer.lock().unwrap_or_else(PoisonError::into_inner))
}

fn is_off(level: &OsStr) -> bool {
    level.is_empty() || level.eq_ignore_ascii_case("off")
}

/// Opens the log's file for adding lines, and makes it private if it is new.
fn open(path: &Path) -> io::Result<File> {
    // An agent could have put a link or a pipe under the file's name.
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    let opened = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(flags)
        .open(path);
    match opened {
        Err(_) if path.is_symlink() => Err(io::Error::other("it names a symbolic link")),
        opened => opened,
    }
}

fn complain(variable: &str, reason: &str) {
    let _ = writeln!(io::stderr(), "hushgate: {variable} is ignored: {reason}");
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_new_file_is_private_and_an_old_one_is_added_to() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");

        open(&path).unwrap().write_all(b"one\n").unwrap();
        open(&path).unwrap().write_all(b"two\n").unwrap();

        assert_eq!(std::fs::read(&path).unwrap(), b"one\ntwo\n");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_link_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("profile");
        let link = folder.path().join("log");
        symlink(&target, &link).unwrap();

        let error = open(&link).unwrap_err();

        assert_eq!(error.to_string(), "it names a symbolic link");
        assert!(!target.exists());
    }
}
