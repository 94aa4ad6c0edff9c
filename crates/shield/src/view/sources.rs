//! Reads a source with its stand-ins, and saves the agent's text of one with its values.
//!
//! Security property: a source's values are kept before it is changed, and a refused text costs
//! none.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use hushgate_inventory::Error;
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_platform::debug;
use hushgate_platform::log::Cause;
use rustix::io::Errno;

use super::View;
use super::refusal::Refusal;

/// The mode of a file that only its owner can use.
pub const PRIVATE_MODE: u32 = 0o600;

/// A text that the agent wants a source to have.
pub struct Edit<'e> {
    pub path: &'e Path,
    /// The text, with stand-ins.
    pub text: &'e [u8],
    /// The mode for a file that does not exist yet.
    pub mode: u32,
    /// The file whose values it may get: `path`, or the one that it was renamed from.
    pub values_from: &'e Path,
    /// What a refusal goes back to, if a part of the agent's writes may have been saved already.
    pub original: Option<&'e [u8]>,
}

impl<'e> Edit<'e> {
    /// Describes a plain save of `text` at `path`.
    pub fn new(path: &'e Path, text: &'e [u8]) -> Self {
        Self {
            path,
            text,
            mode: PRIVATE_MODE,
            values_from: path,
            original: None,
        }
    }
}

impl View {
    /// Returns whether the file is a source by its name or its past, whatever it holds now.
    pub fn is_named_like_a_source(&self, path: &Path) -> bool {
        self.role(path).may_be_source && self.stand_ins.lock().is_source(path)
    }

    /// Returns whether the file is a source only by a name that other kinds of files have too.
    pub fn is_named_like_a_key(&self, path: &Path) -> bool {
        self.stand_ins.lock().is_named_like_a_key(path)
    }

    /// Returns whether the file is served as a source. A presentation named `talk.key` is not.
    pub fn is_source(&self, path: &Path) -> bool {
        if self.is_named_like_a_source(path) {
            self.becomes_source(path, path)
        } else {
            self.judge(path)
        }
    }

    /// Returns whether the file at `from` would be a source at `to`.
    pub fn becomes_source(&self, from: &Path, to: &Path) -> bool {
        self.is_named_like_a_source(to)
            && (!self.is_named_like_a_key(to) || self.may_be_a_key(from))
    }

    /// Returns whether the file is a source that the agent does not see as it is, or not at all.
    pub fn hides_something(&self, path: &Path) -> bool {
        if !self.is_source(path) {
            return false;
        }
        match self.read_source(path) {
            Ok(bytes) => self.stand_ins.hides_something(path, &bytes),
            Err(_) => true,
        }
    }

    /// Reads a source as it is on the disk, with its values. One that does not exist is empty.
    pub fn read_source(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.disk.read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    /// Reads a source as the agent sees it, or else records why it cannot be shown.
    pub fn read_with_stand_ins(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.disk.read(path) {
            Ok(bytes) => self.with_stand_ins(path, &bytes),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(self.refuse_to_show(path, Refusal::SourceTooLarge))
            }
            Err(error) => Err(error),
        }
    }

    /// Returns the `bytes` of a source as the agent sees them, or else records why it cannot.
    pub fn with_stand_ins(&self, path: &Path, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let text = self.stand_ins.view(path, bytes);
        text.map_err(|error| {
            self.refuse_to_show(path, Refusal::NoStandIns(reason_for(path, &error)))
        })
    }

    /// Saves the agent's text of a source that was just read as `old`, with its values.
    pub fn save(&self, old: &[u8], edit: &Edit) -> io::Result<()> {
        self.note_all_waiting();
        let restored =
            self.stand_ins
                .lock()
                .restore_moved(edit.values_from, edit.path, old, edit.text);

        match restored {
            Ok(new) => self.write_source(edit.path, old, &new, edit.mode),
            Err(reason) => {
                let refused = self.refuse_to_change(edit.path, Refusal::BadEdit(reason));
                self.undo(old, edit)?;
                Err(refused)
            }
        }
    }

    /// Takes a source that holds `old` back to what it held before a refused `edit` began.
    fn undo(&self, old: &[u8], edit: &Edit) -> io::Result<()> {
        let original = edit.original.unwrap_or(old);
        // The program may have emptied or removed the file before it wrote the new text.
        let before_emptying = self.stand_ins.lock().bytes_before(edit.path, edit.text);
        let wanted = match &before_emptying {
            Some(bytes) if original.is_empty() => bytes.expose(),
            _ => original,
        };

        if wanted == old {
            return Ok(());
        }
        debug!(
            "put a source back as it was before a refused edit",
            path = edit.path
        );
        self.write_source(edit.path, old, wanted, edit.mode)
    }

    /// Changes a source on the disk from `old` to `new`. If it does not exist, it gets `mode`.
    pub fn write_source(&self, path: &Path, old: &[u8], new: &[u8], mode: u32) -> io::Result<()> {
        self.keep_before_change(path, old, new)?;

        let written = self.write_with_mode(path, old, new, mode);
        self.note_own_save(path);
        if let Err(error) = written {
            self.record_failed_change(path, &Refusal::NotSaved(error.to_string()));
            return Err(error);
        }
        debug!("saved a source", path = path);

        // This keeps what is new. If it fails, so will the next read.
        let kept = self.stand_ins.view(path, new);
        if let Err(error) = kept {
            debug!(
                "could not keep a source's new values",
                path = path,
                cause = Cause(&error)
            );
        }
        Ok(())
    }

    /// Writes a source, so that values which return to it are no more widely readable than before.
    fn write_with_mode(&self, path: &Path, old: &[u8], new: &[u8], mode: u32) -> io::Result<()> {
        let mode_with_values = self.stand_ins.lock().mode_for_values(path, old, new);
        let location = Location::of(path, MissingFolders::Fail)?;
        let Some(widest) = mode_with_values else {
            return location.save(old, new, mode);
        };

        if location.metadata().is_ok() {
            location.narrow(widest)?;
        }
        location.save(old, new, mode & widest)
    }

    /// Keeps the values of a source that is about to change from `old` to `new`.
    pub fn keep_before_change(&self, path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
        let kept = self.stand_ins.lock().expect_change(path, old, new);
        kept.map_err(|error| {
            self.refuse_to_change(path, Refusal::NotKept(reason_for(path, &error)))
        })
    }

    /// Keeps the values of the `file` at `path`, before its name goes.
    pub fn keep_before_removal(&self, file: &File, path: &Path) -> io::Result<()> {
        if !self.is_source(path) {
            return self.prepare_emptying(file, path);
        }
        if !self.disk.metadata(path).is_ok_and(|found| found.is_file()) {
            return Ok(());
        }

        match self.disk.read(path) {
            Ok(bytes) => self.keep_before_change(path, &bytes, b""),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(self.refuse_to_change(path, Refusal::SourceTooLarge))
            }
            Err(error) => {
                debug!(
                    "refused to remove an unreadable source",
                    path = path,
                    cause = error
                );
                Err(Errno::ACCESS.into())
            }
        }
    }
}

/// Returns the reason in `error`, without the path if that is the file's own.
pub fn reason_for(path: &Path, error: &Error) -> String {
    match error {
        Error::Unusable { path: own, reason } if own == path => reason.clone(),
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use hushgate_inventory::files::LARGEST_SOURCE;

    use super::super::fixture::{Fixture, env_text, errno};
    use super::*;

    #[test]
    fn an_edit_keeps_each_value_in_its_place() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        let seen = fixture.read(".env").unwrap();

        fixture.write(".env", &format!("PORT=80\n{seen}")).unwrap();

        assert_eq!(fixture.on_disk(".env"), format!("PORT=80\n{}", env_text()));
    }

    #[test]
    fn an_edit_that_moves_a_value_is_refused_and_undoes_the_emptying_before_it() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        let moved = fixture
            .read(".env")
            .unwrap()
            .replace("API_KEY", "PUBLIC_TITLE");
        fixture.write(".env", "").unwrap();
        assert_eq!(fixture.on_disk(".env"), "");

        assert_eq!(errno(fixture.write(".env", &moved)), Errno::PERM);

        assert_eq!(fixture.on_disk(".env"), env_text());
        assert!(fixture.refused_writes()[0].starts_with(".env: the stand-in of API_KEY was moved"));
    }

    #[test]
    fn a_source_that_is_too_large_to_check_is_neither_shown_nor_removed() {
        let mut fixture = Fixture::with(&[]);
        let path = fixture.path(".env");
        let file = std::fs::File::create(&path).unwrap();
        file.set_len(LARGEST_SOURCE as u64 + 1).unwrap();

        assert_eq!(errno(fixture.read(".env")), Errno::ACCESS);
        assert_eq!(errno(fixture.view.remove_file(&path)), Errno::PERM);
        assert!(fixture.view.hides_something(&path));
    }
}
