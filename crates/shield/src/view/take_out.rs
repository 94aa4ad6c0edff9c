//! Leaves a file that is about to move with the stand-ins or covers that the agent sees in it.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, OFlags};

use super::covers::Copies;
use super::{Project, disk};

impl Project {
    /// Takes the values out of each file below `top`, but for git's and installed packages'.
    pub fn take_all_out(&mut self, top: &Path) -> io::Result<()> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            if self.is_out_of_reach(&folder)? {
                continue;
            }
            let open = self
                .disk
                .file(&folder, OFlags::PATH | OFlags::DIRECTORY, 0)?;
            let entries: Vec<_> = disk::alias(&open).read_dir()?.collect::<io::Result<_>>()?;
            for entry in entries {
                let path = folder.join(entry.file_name());
                let kind = entry.file_type()?;
                if kind.is_dir() && !self.rules.is_unchecked(&path) {
                    folders.push(path);
                } else if !kind.is_file() || self.is_out_of_reach(&path)? {
                    continue;
                } else if self.is_source(&path) {
                    self.take_values_out(&path)?;
                } else {
                    self.take_copies_out(&path)?;
                }
            }
        }
        Ok(())
    }

    /// Leaves the source at `path` with the stand-ins that the agent sees. Its other hard links keep the values.
    pub fn take_values_out(&mut self, path: &Path) -> io::Result<()> {
        let bytes = self.disk.read(path)?;
        let view = self.view_of(path, &bytes)?;
        if view == bytes {
            return Ok(());
        }
        self.may_change(path)?;
        let found = self.disk.metadata(path)?;
        if found.nlink() > 1 {
            self.expect_change(path, &bytes, &view)?;
            let (folder, name) = self.disk.place(path)?;
            rustix::fs::unlinkat(folder, name, AtFlags::empty())?;
            self.disk
                .file(
                    path,
                    OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
                    found.mode(),
                )?
                .write_all(&view)?;
        } else {
            self.write_source(path, &bytes, &view, found.mode())?;
        }
        self.homes.insert(path.to_owned(), path.to_owned());
        Ok(())
    }

    /// Returns the key of a value that the file at `path`, which is no source, has a copy of.
    pub fn copy_in(&self, path: &Path) -> io::Result<Option<String>> {
        if self.is_out_of_reach(path)? {
            return Ok(None);
        }
        self.search(&self.disk.file(path, OFlags::PATH, 0)?, path, Copies::Leave)
    }

    /// Leaves the file at `path` with the covers that the agent sees, or else refuses.
    pub fn take_copies_out(&mut self, path: &Path) -> io::Result<()> {
        let Some(key) = self.copy_in(path)? else {
            return Ok(());
        };
        let file = self.disk.file(path, OFlags::PATH, 0)?;
        if !self.may_be_covered(&file, path)
            || file.metadata()?.nlink() > 1
            || self.rules.is_protected(path)
        {
            return Err(self.refuse(
                path,
                &format!("it holds the value of {key}, which cannot be moved there"),
            ));
        }
        self.search(&file, path, Copies::Overwrite)?;
        self.homes.insert(path.to_owned(), path.to_owned());
        Ok(())
    }

    /// Whether `path` is another user's and unreadable, as a container's data is. The agent's own could be
    /// made readable after the move, so that is refused.
    fn is_out_of_reach(&self, path: &Path) -> io::Result<bool> {
        match self.disk.file(path, OFlags::RDONLY, 0) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            opened => return opened.map(|_| false),
        }
        let found = self.disk.metadata(path)?;
        if found.uid() == self.user && found.len() > 0 {
            return Err(self.refuse(path, "it cannot be moved while it is unreadable"));
        }
        Ok(true)
    }
}
