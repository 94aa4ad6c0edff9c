//! Looks names up, lists folders and reads links.

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::unix::fs::{DirEntryExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use fuser::{FileAttr, FileType};
use hushgate_platform::debug;
use rustix::io::Errno;

use super::View;

/// One entry of a folder.
pub struct ListedName {
    pub inode: u64,
    pub file_type: FileType,
    pub name: OsString,
}

impl View {
    /// Returns the path of `name` in the folder whose node is `parent`.
    pub fn child(&self, parent: u64, name: &OsStr) -> io::Result<PathBuf> {
        Ok(self.nodes.path(parent)?.join(name))
    }

    /// Gives what is at `path` a node, and describes it.
    pub fn look_up(&mut self, path: &Path) -> io::Result<FileAttr> {
        self.may_enter(path.parent().unwrap_or(path))?;
        let found = self.disk.metadata(path)?;

        // A pipe would hand over what its writer sends, unseen.
        if found.file_type().is_fifo() && self.stand_ins.lock().has_a_sources_name(path) {
            debug!("hid a pipe that is named like a source", path = path);
            return Err(Errno::NOENT.into());
        }

        let node = self.nodes.look_up(path, found.ino());
        Ok(self.describe(node, Some(path), &found))
    }

    /// Returns the target of a symbolic link.
    pub fn read_link(&self, node: u64) -> io::Result<CString> {
        let link = self.disk.locate(&self.nodes.path(node)?)?;
        Ok(rustix::fs::readlinkat(link, "", Vec::new())?)
    }

    /// Lists a folder as it is at this moment, and returns a handle for the list.
    pub fn open_folder(&mut self, node: u64) -> io::Result<u64> {
        let path = self.nodes.path(node)?;
        self.may_enter(&path)?;

        let mut listing = Vec::new();
        for name in [".", ".."] {
            listing.push(ListedName {
                inode: node,
                file_type: FileType::Directory,
                name: name.into(),
            });
        }
        for entry in self.disk.list(&path)?.flatten() {
            if let Some(file_type) = entry.file_type().ok().and_then(FileType::from_std) {
                listing.push(ListedName {
                    inode: entry.ino(),
                    file_type,
                    name: entry.file_name(),
                });
            }
        }

        let handle = self.new_handle();
        self.listings.insert(handle, listing);
        Ok(handle)
    }

    /// Returns the entries of an open folder.
    pub fn listing(&self, handle: u64) -> &[ListedName] {
        self.listings.get(&handle).map_or(&[], Vec::as_slice)
    }

    /// Drops the list of an open folder.
    pub fn close_folder(&mut self, handle: u64) {
        self.listings.remove(&handle);
    }
}

#[cfg(test)]
mod tests {
    use rustix::fs::{CWD, Mode, mkfifoat};

    use super::super::fixture::{Fixture, errno};
    use super::*;

    #[test]
    fn a_pipe_does_not_exist_under_a_sources_name() {
        let mut fixture = Fixture::with(&[]);
        for name in [".env", "pipe"] {
            mkfifoat(CWD, fixture.path(name), Mode::RWXU).unwrap();
        }

        assert_eq!(errno(fixture.node(".env")), Errno::NOENT);
        assert!(fixture.node("pipe").is_ok());
    }
}
