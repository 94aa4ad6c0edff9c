//! Strips the values from a file that is about to move, and leaves what the agent sees in it.

use std::fs::DirEntry;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_platform::debug;
use hushgate_platform::log::Name;
use rustix::fs::{AtFlags, OFlags};

use super::View;
use super::covers::OnCopy;
use super::refusal::Refusal;

impl View {
    /// Strips each file below `top`, but for git's and those of installed packages.
    pub fn strip_folder(&mut self, top: &Path) -> io::Result<()> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            if self.is_out_of_reach(&folder)? {
                continue;
            }

            // Stripping can make and remove names, so the folder is listed first.
            let entries: Vec<DirEntry> = self.disk.list(&folder)?.collect::<io::Result<_>>()?;
            for entry in entries {
                let path = folder.join(entry.file_name());
                let file_type = entry.file_type()?;
                if file_type.is_dir() && !self.rules.is_unchecked(&path) {
                    folders.push(path);
                } else if file_type.is_file() && !self.is_out_of_reach(&path)? {
                    self.strip_file(&path)?;
                }
            }
        }
        Ok(())
    }

    /// Leaves the source at `path` with its stand-ins. Its other hard links keep the values.
    pub fn strip_source(&mut self, path: &Path) -> io::Result<()> {
        let bytes = self.disk.read(path)?;
        let text = self.with_stand_ins(path, &bytes)?;
        if text == bytes {
            return Ok(());
        }
        self.may_change(path)?;

        let found = self.disk.metadata(path)?;
        if found.nlink() > 1 {
            self.keep_before_change(path, &bytes, &text)?;
            self.disk.unlink(path, AtFlags::empty())?;
            let mut file = self.disk.create(path, OFlags::WRONLY, found.mode())?;
            file.write_all(&text)?;
            self.note_own_save(path);
        } else {
            self.write_source(path, &bytes, &text, found.mode())?;
        }

        debug!("left only stand-ins in a source that moves", path = path);
        self.stripped_at.insert(path.to_owned(), path.to_owned());
        Ok(())
    }

    /// Leaves the file at `path`, which is no source, with its covers, or else refuses.
    pub fn strip_copies(&mut self, path: &Path) -> io::Result<()> {
        let Some(key) = self.key_of_a_copy_in(path)? else {
            return Ok(());
        };
        let file = self.disk.locate(path)?;
        if !self.may_be_covered(&file, path)
            || file.metadata()?.nlink() > 1
            || self.rules.is_protected(path)
        {
            return Err(self.refuse_to_change(path, Refusal::CopyNotMovable { key }));
        }

        self.expect_loss(&file, path, 0..file.metadata()?.len())?;
        self.search(&file, path, OnCopy::Overwrite)?;
        debug!(
            "left only covers in a file that moves",
            path = path,
            key = Name(&key)
        );
        self.stripped_at.insert(path.to_owned(), path.to_owned());
        Ok(())
    }

    /// Returns the key of a value that the file at `path`, which is no source, has a copy of.
    pub fn key_of_a_copy_in(&self, path: &Path) -> io::Result<Option<String>> {
        let file = self.disk.locate(path)?;
        self.note_writes(&file, path);
        self.search_unless_cleared(&file, path, || {
            if self.is_out_of_reach(path)? {
                return Ok(None);
            }
            self.search(&file, path, OnCopy::Leave)
        })
    }

    fn strip_file(&mut self, path: &Path) -> io::Result<()> {
        if self.is_source(path) {
            self.strip_source(path)
        } else {
            self.strip_copies(path)
        }
    }

    /// Returns whether `path` is another user's and unreadable, as a container's data is.
    ///
    /// The agent's own could be made readable after the move, so that is refused.
    fn is_out_of_reach(&self, path: &Path) -> io::Result<bool> {
        match self.disk.file(path, OFlags::RDONLY) {
            Ok(_) => return Ok(false),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            Err(error) => return Err(error),
        }

        let found = self.disk.metadata(path)?;
        if found.uid() == self.user && found.len() > 0 {
            return Err(self.refuse_to_change(path, Refusal::Unreadable));
        }
        debug!(
            "did not search what the sandbox cannot read either",
            path = path
        );
        Ok(true)
    }
}
