//! Makes and removes names: folders, links, pipes and sockets.
//!
//! Security property: a source, a protected file and a file with a copy of a value get no second
//! name, under which other rules would apply to them.

use std::io;
use std::path::Path;

use fuser::FileAttr;
use hushgate_platform::debug;
use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;

use super::View;
use super::disk::{NameInFolder, permitted_mode};
use super::path_rules::is_swap_file;
use super::refusal::Refusal;

/// Returns the type of file that `mode` names, if the sandbox may make one. Devices are refused.
pub fn permitted_type(mode: u32) -> io::Result<FileType> {
    let file_type = FileType::from_raw_mode(mode);
    match file_type {
        FileType::Fifo | FileType::Socket | FileType::RegularFile => Ok(file_type),
        _ => {
            debug!("refused to make a device");
            Err(Errno::PERM.into())
        }
    }
}

impl View {
    /// Makes a pipe, a socket or an empty file.
    pub fn make_file(
        &mut self,
        path: &Path,
        file_type: FileType,
        mode: u32,
    ) -> io::Result<FileAttr> {
        if file_type != FileType::RegularFile {
            self.may_be_link_or_pipe(path)?;
        }
        let new = self.changeable_name(path)?;
        rustix::fs::mknodat(new.folder, new.name, file_type, permitted_mode(mode), 0)?;
        self.look_up(path)
    }

    /// Makes an empty folder.
    pub fn make_folder(&mut self, path: &Path, mode: u32) -> io::Result<FileAttr> {
        let new = self.changeable_name(path)?;
        rustix::fs::mkdirat(new.folder, new.name, permitted_mode(mode))?;
        self.look_up(path)
    }

    /// Makes a symbolic link to `target`.
    pub fn make_symlink(&mut self, path: &Path, target: &Path) -> io::Result<FileAttr> {
        self.may_be_link_or_pipe(path)?;
        let new = self.changeable_name(path)?;
        rustix::fs::symlinkat(target, new.folder, new.name)?;
        self.look_up(path)
    }

    /// Gives the file of a node the second name `path`.
    pub fn make_hard_link(&mut self, node: u64, path: &Path) -> io::Result<FileAttr> {
        let original = self.nodes.path(node)?;
        self.may_get_second_name(&original, path)?;

        let old = self.disk.name_in_folder(&original)?;
        let new = self.changeable_name(path)?;
        self.prepare_new_name(&original, path)?;
        rustix::fs::linkat(old.folder, old.name, new.folder, new.name, AtFlags::empty())?;
        self.look_up(path)
    }

    /// Removes a name that is no folder's. Its values are kept first.
    pub fn remove_file(&mut self, path: &Path) -> io::Result<()> {
        self.remove(path, AtFlags::empty())
    }

    /// Removes an empty folder.
    pub fn remove_folder(&mut self, path: &Path) -> io::Result<()> {
        // Git tries to remove every folder that it may have emptied, its own too.
        if self.rules.is_protected(path) && self.disk.list(path)?.next().is_some() {
            return Err(Errno::NOTEMPTY.into());
        }
        self.remove(path, AtFlags::REMOVEDIR)
    }

    fn remove(&mut self, path: &Path, flags: AtFlags) -> io::Result<()> {
        self.may_change(path)?;
        self.keep_before_removal(path)?;
        self.disk.unlink(path, flags)?;
        self.nodes.detach(path);
        self.verdicts.borrow_mut().forget(path);
        Ok(())
    }

    /// Opens the folder that `path` is in, if the sandbox may change what has that name.
    fn changeable_name<'p>(&self, path: &'p Path) -> io::Result<NameInFolder<'p>> {
        self.may_change(path)?;
        self.disk.name_in_folder(path)
    }

    fn may_get_second_name(&self, original: &Path, new: &Path) -> io::Result<()> {
        // Programs copy a file that they cannot link, so the person is not told of these.
        if let Some(reason) = self.why_name_is_unique(original, new) {
            debug!(
                "refused a hard link",
                from = original,
                to = new,
                reason = reason
            );
            return Err(Errno::PERM.into());
        }

        if !self.disk.metadata(original)?.is_file() {
            return self.may_be_link_or_pipe(new);
        }
        if !self.rules.stays_unchecked(original, new)
            && let Some(key) = self.key_of_a_copy_in(original)?
        {
            return Err(self.refuse_to_change(original, Refusal::CopyNotLinkable { key }));
        }
        Ok(())
    }

    /// Returns why the file at `original` cannot also be at `new`, whatever it holds.
    fn why_name_is_unique(&self, original: &Path, new: &Path) -> Option<&'static str> {
        if self.rules.is_protected(original) {
            Some("the file is protected")
        } else if is_swap_file(original) {
            Some("the file is an editor's working copy of a source")
        } else if self.is_source(original) {
            Some("the file is a source")
        } else if self.becomes_source(original, new) {
            Some("the file would become a source")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, errno, log_text};
    use super::*;

    fn link(fixture: &mut Fixture, original: &str, new: &str) -> io::Result<FileAttr> {
        let node = fixture.node(original)?;
        let new = fixture.path(new);
        fixture.view.make_hard_link(node, &new)
    }

    #[test]
    fn only_a_harmless_file_gets_a_second_name() {
        let mut fixture = Fixture::with(&[
            (".env", &env_text()),
            (".env.swp", ""),
            ("app.log", &log_text()),
            (".git/config", ""),
            ("notes", "text"),
        ]);

        for original in [".env", ".env.swp", "app.log", ".git/config"] {
            assert_eq!(
                errno(link(&mut fixture, original, "new")),
                Errno::PERM,
                "{original}"
            );
        }
        for new in [".env.local", ".git/hooks"] {
            assert_eq!(
                errno(link(&mut fixture, "notes", new)),
                Errno::PERM,
                "{new}"
            );
        }
        assert_eq!(link(&mut fixture, "notes", "new").unwrap().nlink, 2);
    }

    #[test]
    fn no_link_or_pipe_takes_a_name_that_is_opened_outside() {
        let mut fixture = Fixture::with(&[(".git/HEAD", "")]);

        for name in [".env", ".aws", ".git/index"] {
            let path = fixture.path(name);
            let link = fixture.view.make_symlink(&path, "/etc".as_ref());
            let pipe = fixture.view.make_file(&path, FileType::Fifo, 0o600);
            assert_eq!([errno(link), errno(pipe)], [Errno::PERM; 2], "{name}");
        }
    }

    #[test]
    fn no_device_is_made() {
        assert_eq!(errno(permitted_type(libc::S_IFCHR | 0o600)), Errno::PERM);
        assert_eq!(errno(permitted_type(libc::S_IFBLK | 0o600)), Errno::PERM);
        assert_eq!(permitted_type(libc::S_IFSOCK).unwrap(), FileType::Socket);
    }

    #[test]
    fn git_may_try_to_remove_a_full_protected_folder_without_a_report() {
        let mut fixture = Fixture::with(&[(".git/hooks/pre-commit", "")]);
        let hooks = fixture.path(".git/hooks");

        assert_eq!(errno(fixture.view.remove_folder(&hooks)), Errno::NOTEMPTY);
        assert!(fixture.refused_writes().is_empty());
    }

    #[test]
    fn a_source_that_is_removed_and_written_anew_gets_its_values_back() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        let seen = fixture.read(".env").unwrap();
        let path = fixture.path(".env");

        fixture.view.remove_file(&path).unwrap();
        fixture.write(".env", &seen).unwrap();

        assert_eq!(fixture.on_disk(".env"), env_text());
    }
}
