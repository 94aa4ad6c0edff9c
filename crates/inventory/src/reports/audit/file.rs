//! Finds, opens, rotates and reads the audit log's file.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde_json::Value;

use crate::{Context, Error, files};

/// The size at which the log becomes the previous one, and the one before that is dropped.
pub(super) const LARGEST: u64 = 4 << 20;

/// The flags that refuse a link, and do not wait for a pipe's reader.
const FLAGS: i32 = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).bits() as i32;

const PRIVATE_FOLDER: u32 = 0o700;

/// The bits of a mode that give rights to anyone but the owner.
const OTHER_USERS: u32 = 0o077;

/// Returns where the audit log is.
pub fn path(context: &Context) -> Option<PathBuf> {
    match context.variable("SECURE_API_AUDIT_LOG") {
        Some(chosen) => Some(PathBuf::from(chosen)),
        None => Some(context.state_folder()?.join("audit.log")),
    }
}

/// Returns the entries, oldest first, and the number of lines that are not entries.
pub fn read(context: &Context) -> Result<(Vec<Value>, usize), Error> {
    let mut entries = Vec::new();
    let mut damaged = 0;
    let Some(latest) = path(context) else {
        return Ok((entries, damaged));
    };

    for path in [previous(&latest), latest] {
        if !path.is_file() {
            continue;
        }
        let bytes = fs::read(&path).map_err(Error::io(&path))?;
        for line in files::decode(&bytes).lines() {
            if line.trim().is_empty() {
                continue;
            }
            match serde_json::from_str(line) {
                Ok(entry @ Value::Object(_)) => entries.push(entry),
                _ => damaged += 1,
            }
        }
    }
    Ok((entries, damaged))
}

/// Opens the log for appending, and makes it private.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options
        .append(true)
        .create(true)
        .mode(files::PRIVATE)
        .custom_flags(FLAGS);

    let file = match options.open(path) {
        Ok(file) => file,
        Err(_) => {
            let folder = path.parent().unwrap_or(path);
            DirBuilder::new()
                .recursive(true)
                .mode(PRIVATE_FOLDER)
                .create(folder)?;
            options.open(path)?
        }
    };

    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.mode() & OTHER_USERS != 0 {
        file.set_permissions(Permissions::from_mode(files::PRIVATE))?;
    }
    Ok(file)
}

/// Opens the log as [`open`] does, after moving it away if it is full.
pub(super) fn open_with_room(path: &Path) -> io::Result<File> {
    let file = open(path)?;
    let metadata = file.metadata()?;
    let is_full = metadata.is_file() && metadata.len() >= LARGEST;

    // Of several writers that find the log full, only one may move it.
    if is_full && file.try_lock().is_ok() && path.metadata()?.ino() == metadata.ino() {
        fs::rename(path, previous(path))?;
        return open(path);
    }
    Ok(file)
}

/// Opens the log for changing the lines that it has.
pub(super) fn open_in_place(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .custom_flags(FLAGS)
        .open(path)
}

/// Returns where a full log is moved to.
fn previous(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".1");
    name.into()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::testing::Scratch;

    const LOG: &str = "~/.local/state/hushgate/audit.log";

    #[test]
    fn a_full_log_is_moved_away_and_is_still_read_first() {
        let scratch = Scratch::new();
        let blank = " ".repeat(LARGEST as usize);
        let path = scratch.write(LOG, &format!("{{\"n\":1}}\n[]\n{blank}\n"));

        open_with_room(&path)
            .unwrap()
            .write_all(b"{\"n\":2}\n")
            .unwrap();

        let (entries, damaged) = read(&scratch.context).unwrap();
        assert_eq!([&entries[0]["n"], &entries[1]["n"]], [1, 2]);
        assert_eq!(damaged, 1);
        assert_eq!(fs::read(&path).unwrap(), b"{\"n\":2}\n");
        assert_eq!(previous(&path).metadata().unwrap().mode() & OTHER_USERS, 0);
    }

    #[test]
    fn a_link_is_not_followed() {
        let scratch = Scratch::new();
        let link = scratch.path("log");
        std::os::unix::fs::symlink(scratch.write("profile", ""), &link).unwrap();

        assert!(open(&link).is_err());
        assert!(open_in_place(&link).is_err());
    }
}
