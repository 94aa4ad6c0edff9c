//! Files that are sources: their views, and saving or removing them.
//!
//! Security property: a source's values are kept before it is changed, and a refused text costs none.

use std::io;
use std::path::Path;

use hushgate_inventory::Error;
use hushgate_inventory::save::{Location, MissingFolders};
use rustix::io::Errno;

use super::Project;

const TOO_LARGE: &str = "it is larger than 8 MiB, the limit for a file of secrets";

/// A text that the agent wants a source to have.
pub struct Saving<'s> {
    pub path: &'s Path,
    pub text: &'s [u8],
    /// For a file that does not exist yet.
    pub mode: u32,
    /// The file whose values it may get: `path`, or the one that it was renamed from.
    pub home: &'s Path,
    /// What a refusal goes back to, if a part of the agent's writes may have been saved already.
    pub original: Option<&'s [u8]>,
}

impl<'s> Saving<'s> {
    /// Describes a plain save of `text` at `path`.
    pub fn of(path: &'s Path, text: &'s [u8]) -> Self {
        Self {
            path,
            text,
            mode: 0o600,
            home: path,
            original: None,
        }
    }
}

/// Returns the reason in `error`, without the path if that is the file's own.
fn reason_for(path: &Path, error: &Error) -> String {
    match error {
        Error::Unusable { path: own, reason } if own == path => reason.clone(),
        _ => error.to_string(),
    }
}

impl Project {
    /// Whether the file's name is a source's, whatever it holds.
    pub fn is_named_like_a_source(&self, path: &Path) -> bool {
        self.disguise.lock().is_source(path)
    }

    /// Whether the file is served from its view. A presentation named `talk.key` is not.
    pub fn is_source(&self, path: &Path) -> bool {
        if !self.is_named_like_a_source(path) {
            return false;
        }
        let is_named_like_a_key = self.disguise.lock().is_named_like_a_key(path);
        !is_named_like_a_key || self.may_be_a_key(path)
    }

    /// Whether the agent's view of the file differs from it, or cannot be made.
    pub fn hides_something(&self, path: &Path) -> bool {
        self.is_source(path)
            && self
                .read_source(path)
                .map_or(true, |bytes| self.disguise.hides_something(path, &bytes))
    }

    /// Reads a source as it is on the disk. One that does not exist is empty.
    pub fn read_source(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.disk.read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            bytes => bytes,
        }
    }

    /// Returns a source as the agent sees it, or else says why it cannot be shown.
    pub fn view(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.disk.read(path) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(self.refuse_to_show(path, TOO_LARGE))
            }
            bytes => self.view_of(path, &bytes?),
        }
    }

    /// Does the same for `bytes` that were just read.
    pub fn view_of(&self, path: &Path, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let view = self.disguise.view(path, bytes);
        view.map_err(|error| self.refuse_to_show(path, &reason_for(path, &error)))
    }

    /// Saves the agent's text of a source, with its values.
    pub fn save(&self, saving: Saving) -> io::Result<()> {
        let old = self.read_source(saving.path)?;
        self.save_over(&old, saving)
    }

    /// Does the same for a source that was just read as `old`.
    pub fn save_over(&self, old: &[u8], saving: Saving) -> io::Result<()> {
        let Saving {
            path,
            text,
            mode,
            home,
            original,
        } = saving;
        let restored = self.disguise.lock().restore_moved(home, path, old, text);
        let reason = match restored {
            Ok(new) => return self.write_source(path, old, &new, mode),
            Err(reason) => reason,
        };
        let original = original.unwrap_or(old);
        let earlier = self
            .disguise
            .lock()
            .bytes_before(path, text)
            .filter(|_| original.is_empty());
        let wanted = earlier
            .as_ref()
            .map_or(original, |earlier| earlier.expose());
        let refusal = self.refuse(path, &reason);
        if wanted != old {
            self.write_source(path, old, wanted, mode)?;
        }
        Err(refusal)
    }

    /// Changes a source on the disk from `old` to `new`.
    pub fn write_source(&self, path: &Path, old: &[u8], new: &[u8], mode: u32) -> io::Result<()> {
        self.expect_change(path, old, new)?;
        // Values that return to a new file are no more widely readable than they were.
        let kept_mode = self.disguise.lock().mode_for_values(path, old, new);
        let write = || {
            let location = Location::of(path, MissingFolders::Fail)?;
            if let Some(kept_mode) = kept_mode.filter(|_| location.metadata().is_ok()) {
                location.narrow(kept_mode)?;
            }
            location.save(old, new, mode & kept_mode.unwrap_or(mode))
        };
        write().inspect_err(|error| {
            _ = self.refuse(path, &format!("it could not be saved: {error}"))
        })?;
        // This keeps what is new. If it fails, so will the next read.
        let _ = self.disguise.view(path, new);
        Ok(())
    }

    /// Keeps the values of a source that is about to change from `old` to `new`.
    pub fn expect_change(&self, path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
        let kept = self.disguise.lock().expect_change(path, old, new);
        kept.map_err(|error| {
            self.refuse(
                path,
                &format!("its values cannot be kept: {}", reason_for(path, &error)),
            )
        })
    }

    /// Keeps the values of the file at `path`, if it is a source, before its name goes.
    pub fn expect_removal(&self, path: &Path) -> io::Result<()> {
        if !self.is_source(path) || !self.disk.metadata(path).is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        match self.disk.read(path) {
            Ok(bytes) => self.expect_change(path, &bytes, b""),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(self.refuse(path, TOO_LARGE))
            }
            Err(_) => Err(Errno::ACCESS.into()),
        }
    }
}
