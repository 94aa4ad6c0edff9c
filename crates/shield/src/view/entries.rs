//! Makes and removes names: folders, links, pipes and sockets.
//!
//! Security property: a source, a protected file and a file with a copy of a value get no second
//! name, under which other rules would apply to them.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use hushgate_inventory::files::LARGEST_SOURCE;
use hushgate_platform::debug;
use rustix::fs::inotify::ReadFlags;
use rustix::fs::{AtFlags, CWD, FileType};
use rustix::io::Errno;

use super::changes::Watch;
use super::covers::Window;
use super::disk::{NameInFolder, mode_of_folder, permitted_mode};
use super::lookup::Entry;
use super::path_rules::is_swap_file;
use super::reach::Reached;
use super::refusal::Refusal;
use super::sources::Edit;
use super::{View, disk};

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
    pub fn make_file(&mut self, path: &Path, file_type: FileType, mode: u32) -> io::Result<Entry> {
        if file_type != FileType::RegularFile {
            self.may_be_link_or_pipe(path)?;
        }
        let new = self.changeable_name(path)?;
        rustix::fs::mknodat(new.folder, new.name, file_type, permitted_mode(mode), 0)?;
        self.look_up_own(path)
    }

    /// Makes an empty folder.
    pub fn make_folder(&mut self, path: &Path, mode: u32) -> io::Result<Entry> {
        let new = self.changeable_name(path)?;
        rustix::fs::mkdirat(new.folder, new.name, mode_of_folder(mode))?;
        self.look_up_own(path)
    }

    /// Makes a symbolic link to `target`.
    pub fn make_symlink(&mut self, path: &Path, target: &Path) -> io::Result<Entry> {
        self.may_be_link_or_pipe(path)?;
        let new = self.changeable_name(path)?;
        rustix::fs::symlinkat(target, new.folder, new.name)?;
        self.look_up_own(path)
    }

    /// Gives the file of a node the name `path`, as a further one or as its first.
    pub fn make_hard_link(&mut self, node: u64, path: &Path) -> io::Result<Entry> {
        let original = self.reach(node)?;
        self.may_change(path)?;
        if original.is_named {
            self.may_get_second_name(&original.path, path)?;
        } else if !self.nodes().get(node)?.awaits_name {
            return Err(Errno::NOENT.into());
        } else if self.is_named_like_a_source(path)
            && (!self.is_named_like_a_key(path) || self.may_hold_a_key(&original.file, path))
        {
            return self.save_unnamed_as_source(&original, path);
        }

        self.prepare_new_name(&original.file, &original.path, path);
        let new = self.disk.name_in_folder(path)?;
        let alias = disk::alias(&original.file);
        self.with_same_content(&original.file, || {
            let flags = AtFlags::SYMLINK_FOLLOW;
            Ok(rustix::fs::linkat(CWD, alias, new.folder, new.name, flags)?)
        })?;
        if !original.is_named {
            self.verdicts().forget(&original.path);
            self.uncover_all(&original.file, path)?;
        }
        self.look_up_own(path)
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
        let old = self.disk.name_in_folder(path)?;
        let file = disk::locate_in(&old.folder, old.name)?;
        self.keep_before_removal(&file, path)?;
        self.with_same_content(&file, || {
            Ok(rustix::fs::unlinkat(old.folder, old.name, flags)?)
        })?;
        self.note_removed(path, Some(file));
        Ok(())
    }

    /// Records that the sandbox has taken the name `path` from a `file`.
    ///
    /// A call that has looked the name up may still be on its way, so the file stays in reach.
    pub fn note_removed(&self, path: &Path, file: Option<File>) {
        self.note_own_removal(path);
        self.verdicts().forget(path);

        let mut nodes = self.nodes();
        let Some(name) = nodes.name_at(path) else {
            return;
        };
        self.expect_event(&name, ReadFlags::DELETE);
        if let Some(node) = nodes.detach(&name)
            && nodes.names_of(node).is_empty()
            // A network's file system would keep it under another name, and its folder with it.
            && nodes.watch_of(name.folder) != Watch::Remote
            && let Some(file) = file
            && file.metadata().is_ok_and(|found| nodes.is_same(node, &found))
        {
            nodes.pin(node, Arc::new(file));
        }
    }

    /// Saves the text of an `unnamed` file as the new source `path`, with the checks of any edit.
    fn save_unnamed_as_source(&mut self, unnamed: &Reached, path: &Path) -> io::Result<Entry> {
        if self.disk.metadata(path).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let whole = Window::read(&unnamed.file, 0, LARGEST_SOURCE)?;
        if !whole.is_whole() {
            return Err(self.refuse_to_change(path, Refusal::SourceTooLarge));
        }
        let edit = Edit {
            mode: unnamed.found.mode(),
            ..Edit::new(path, &whole.bytes)
        };
        self.save(b"", &edit)?;
        self.look_up_own(path)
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

    fn link(fixture: &mut Fixture, original: &str, new: &str) -> io::Result<Entry> {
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
        let linked = link(&mut fixture, "notes", "new").unwrap();
        assert_eq!(linked.described.attributes.nlink, 2);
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
