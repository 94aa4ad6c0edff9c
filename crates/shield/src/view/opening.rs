//! Opens, makes and closes files, and decides how each is served.
//!
//! Most are passed through, with copies of values covered on the way. A source is served with its
//! stand-ins, and writes to it collect until the file is closed.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use hushgate_platform::debug;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::attributes::Effort;
use super::drafts::Closing;
use super::lookup::{Entry, Sighting};
use super::open_files::{Backing, OpenFile};
use super::pages::Caching;
use super::path_rules::is_swap_file;
use super::reach::Reached;
use super::refusal::Refusal;
use super::stamp::Stamp;
use super::{View, disk};

/// A file that was just opened.
pub struct Opened {
    pub handle: u64,
    pub caching: Caching,
    /// Whether each close must reach the view, and not only the last.
    pub reports_closing: bool,
}

/// A file that was just made and opened.
pub struct Created {
    pub entry: Entry,
    pub opened: Opened,
}

/// Tells whether opening a file with these `flags` can change it.
pub fn is_writing(flags: OFlags) -> bool {
    flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC)
}

impl View {
    /// Opens the file of a node for reading.
    pub fn open_to_read(&self, node: u64) -> io::Result<Opened> {
        self.catch_up();
        // It has been judged as it is now, and any further read is judged again.
        if let Some(reached) = self.reach_with_kept_pages(node) {
            return Ok(self.register(node, reached, Backing::Disk, OFlags::RDONLY));
        }

        let reached = self.reach_to_open(node, OFlags::RDONLY)?;
        self.may_open(&reached)?;
        let backing = if self.is_served_as_source(&reached)? {
            debug!("opened a source for reading", path = reached.path);
            Backing::Text(Arc::new(self.shown_text(node, &reached.path)?))
        } else {
            Backing::Disk
        };
        Ok(self.register(node, reached, backing, OFlags::RDONLY))
    }

    /// Opens the file of a node with any `flags`.
    pub fn open(&mut self, node: u64, flags: OFlags) -> io::Result<Opened> {
        if !is_writing(flags) {
            return self.open_to_read(node);
        }
        self.may_change(&self.last_path(node).ok_or(Errno::NOENT)?)?;

        // Whatever is written is examined, and so it is read too if that is permitted.
        let reached = match self.reach_to_open(node, OFlags::RDWR) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.reach_to_open(node, flags & OFlags::ACCMODE)?
            }
            outcome => outcome?,
        };
        self.open_to_write(node, reached, flags)
    }

    /// Makes a file and opens it. Unless `flags` forbid that, it opens one that is there already.
    pub fn create(&mut self, path: &Path, flags: OFlags, mode: u32) -> io::Result<Created> {
        self.may_change(path)?;
        self.may_be_compiled_copy(path)?;

        let file = match self.disk.create(path, OFlags::RDWR, mode) {
            Ok(file) => Arc::new(file),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return self.open_instead_of_making(path, flags);
            }
            Err(error) => return Err(error),
        };
        let found = file.metadata()?;
        let entry = self.look_up_made(path, file.clone(), found.clone())?;
        let reached = Reached {
            file,
            found,
            path: path.to_owned(),
            is_named: true,
        };

        let opened = match (entry.described.is_source, is_writing(flags)) {
            (false, _) => Ok(self.register(entry.node, reached, Backing::Disk, flags)),
            (true, false) => self.open_to_read(entry.node),
            (true, true) => self.open_to_write(entry.node, reached, flags),
        };
        self.created(entry, opened)
    }

    /// Makes and opens a file that has no name, in the folder of a node.
    pub fn create_unnamed(&mut self, folder: u64, flags: OFlags, mode: u32) -> io::Result<Created> {
        let folder = self.reach_folder(folder, OFlags::PATH)?.path;
        self.may_change(&folder.join("#"))?;
        let file = Arc::new(self.disk.create_unnamed(&folder, mode)?);
        let found = file.metadata()?;
        // The kernel calls it that too.
        let path = folder.join(format!("#{}", found.ino()));

        let mut nodes = self.nodes();
        let node = nodes.add(&found);
        nodes.count_lookup(node)?;
        nodes.get(node)?.awaits_name = true;
        nodes.set_former_path(node, path.clone());
        nodes.pin(node, file.clone());
        drop(nodes);

        let entry = Entry {
            node,
            described: self.describe(node, &path, &found, Effort::Least),
            lifetime: Default::default(),
        };
        let reached = Reached {
            file,
            found,
            path,
            is_named: false,
        };
        let opened = self.register(node, reached, Backing::Disk, flags);
        Ok(Created { entry, opened })
    }

    /// Closes a file for the last time, and saves what was written to it.
    pub fn release(&mut self, handle: u64) -> io::Result<()> {
        let saved = self.flush(handle, Closing::Last);
        let Some(closed) = self.open_files().remove(handle) else {
            return saved;
        };

        match closed.backing {
            Backing::Disk => {
                self.note_closed(&closed.file, &self.current_path(&closed));
                self.note_own_close(closed.node);
            }
            Backing::Draft => self.drop_unused_draft(closed.node),
            Backing::Text(_) | Backing::Appending(_) => {}
        }
        saved
    }

    /// Returns the file that is open as `handle`.
    pub fn open_file(&self, handle: u64) -> io::Result<OpenFile> {
        self.open_files().get(handle).cloned()
    }

    /// Opens a file that has come to be at `path` since the kernel last looked.
    fn open_instead_of_making(&mut self, path: &Path, flags: OFlags) -> io::Result<Created> {
        if flags.contains(OFlags::EXCL) {
            return Err(Errno::EXIST.into());
        }
        let file = Arc::new(self.disk.locate(path).map_err(|_| Errno::STALE)?);
        // The kernel looks again, and deals with a folder or a link itself.
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(Errno::STALE.into());
        }

        let name = self.nodes().name_at(path).ok_or(Errno::STALE)?;
        let sighting = Sighting {
            name: &name,
            path,
            file,
            found,
        };
        let entry = self.enter(sighting, Effort::Full)?;
        let opened = self.open(entry.node, flags);
        self.created(entry, opened)
    }

    /// Puts an `entry` and its `opened` file together. If there is none, the kernel gets neither.
    pub fn created(&self, entry: Entry, opened: io::Result<Opened>) -> io::Result<Created> {
        if opened.is_err() {
            self.forget(entry.node, 1);
        }
        Ok(Created {
            opened: opened?,
            entry,
        })
    }

    fn open_to_write(&mut self, node: u64, reached: Reached, flags: OFlags) -> io::Result<Opened> {
        self.may_open(&reached)?;
        self.may_change(&reached.path)?;

        if self.is_served_as_source(&reached)? {
            debug!("opened a source for writing", path = reached.path);
            if !reached.is_named {
                return Err(Errno::STALE.into());
            }
            let backing = self.open_source_for_writing(node, &reached.path, flags)?;
            return Ok(self.register(node, reached, backing, flags));
        }

        self.may_write_directly(&reached.path, &reached.found)?;
        self.drop_privileges(&reached)?;
        if flags.contains(OFlags::TRUNC) {
            self.prepare_emptying(&reached.file, &reached.path)?;
            reached.file.set_len(0)?;
            self.nodes().drop_pages(node);
            self.note_own_change(&reached.file);
        }
        Ok(self.register(node, reached, Backing::Disk, flags))
    }

    fn may_open(&self, reached: &Reached) -> io::Result<()> {
        let path = &reached.path;
        if is_swap_file(path) {
            debug!(
                "refused to open an editor's working copy of a source",
                path = path
            );
            return Err(Errno::ACCESS.into());
        }
        self.may_enter(path)
    }

    /// Tells whether a file that is being opened is served as the source at its path.
    ///
    /// One that has lost its name cannot be judged by what is there now. If it may have been a
    /// source, the present source is served in its place, or else the kernel must look again.
    fn is_served_as_source(&self, reached: &Reached) -> io::Result<bool> {
        let path = &reached.path;
        if !reached.is_named && self.may_have_been_a_source(&reached.file, path) {
            let is_there = self.disk.metadata(path).is_ok_and(|found| found.is_file());
            if !is_there || !self.is_source(path) {
                return Err(Errno::STALE.into());
            }
            return Ok(true);
        }

        let is_source = reached.is_named && self.is_source(path);
        if !is_source && hushgate_platform::log::is_on() && self.is_named_like_a_source(path) {
            debug!(
                "served a file as it is, because it is only named like a key",
                path = path
            );
        }
        Ok(is_source)
    }

    /// Refuses a write that would change a source through another of its names.
    fn may_write_directly(&self, path: &Path, found: &Metadata) -> io::Result<()> {
        // A name that is gone was one of its links too.
        let has_other_names = found.nlink() > 1 || self.nodes().at(path).is_none();
        if has_other_names && self.stand_ins.lock().is_a_source_too(found) {
            return Err(self.refuse_to_change(path, Refusal::LinkedToASource));
        }
        Ok(())
    }

    /// Takes set-user-id and set-group-id from a program that is about to be written to.
    ///
    /// The disk does that itself for any user but root.
    fn drop_privileges(&self, reached: &Reached) -> io::Result<()> {
        let mode = reached.found.mode();
        if self.user == 0 && mode & (libc::S_ISUID | libc::S_ISGID) != 0 {
            rustix::fs::fchmod(&reached.file, disk::permitted_mode(mode))?;
        }
        Ok(())
    }

    /// Records an open file, and decides what the kernel does by itself.
    fn register(&self, node: u64, reached: Reached, backing: Backing, flags: OFlags) -> Opened {
        let is_only_writing = flags & OFlags::ACCMODE == OFlags::WRONLY;
        // Through its pages, the kernel would split an append, and misplace it in those.
        let appends = flags.contains(OFlags::APPEND) && self.can_map_uncached;
        let open = OpenFile {
            node,
            file: reached.file,
            opened_as: reached.path.into(),
            backing,
            is_writing: is_writing(flags),
            is_left_behind: false,
            caching: Caching::Off,
        };
        let is_cached = open.is_ordinary() && !is_only_writing && !appends;
        let reports_closing = open.collects_writes() || flags.contains(OFlags::RDWR);
        let handle = self.open_files().add(open, Stamp::of(&reached.found));

        let mut caching = Caching::Off;
        if is_cached {
            caching = self.caching_of(node, &reached.found);
            if let Ok(open) = self.open_files().get(handle) {
                open.caching = caching;
            }
        }
        if caching != Caching::Kept {
            self.check_attributes(node, &reached.found);
        }
        Opened {
            handle,
            caching,
            reports_closing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, errno, value};
    use super::super::nodes::ROOT;
    use super::*;

    #[test]
    fn a_source_has_its_stand_ins_however_it_is_opened() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);

        for flags in [OFlags::RDONLY, OFlags::RDWR, OFlags::RDWR | OFlags::APPEND] {
            let handle = fixture.open(".env", flags).unwrap();
            let seen = String::from_utf8(fixture.view.read(handle, 0, 4096).unwrap()).unwrap();
            fixture.view.release(handle).unwrap();

            assert!(seen.starts_with("API_KEY="), "{flags:?}");
            assert!(!seen.contains(&value()), "{flags:?}");
        }
    }

    #[test]
    fn a_source_that_has_lost_its_name_is_not_opened_as_an_ordinary_file() {
        let weak = "DB_HOST=db.example.test\nDB_PASSWORD=postgres\n";
        let mut fixture = Fixture::with(&[(".env", weak)]);
        let node = fixture.node(".env").unwrap();
        fixture.view.remove_file(&fixture.path(".env")).unwrap();

        for flags in [OFlags::RDONLY, OFlags::RDWR] {
            assert_eq!(errno(fixture.view.open(node, flags)), Errno::STALE);
        }
    }

    #[test]
    fn an_editors_working_copy_of_a_source_is_not_opened() {
        let mut fixture = Fixture::with(&[(".env.swp", "text")]);

        assert_eq!(errno(fixture.read(".env.swp")), Errno::ACCESS);
    }

    #[test]
    fn a_source_is_not_written_through_a_hard_link() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        std::fs::hard_link(fixture.path(".env"), fixture.path("other")).unwrap();
        assert_eq!(errno(fixture.write("other", "")), Errno::PERM);

        let node = fixture.node("other").unwrap();
        fixture.view.remove_file(&fixture.path("other")).unwrap();
        assert_eq!(errno(fixture.view.open(node, OFlags::RDWR)), Errno::PERM);

        assert_eq!(fixture.on_disk(".env"), env_text());
    }

    #[test]
    fn an_unnamed_file_that_gets_a_sources_name_is_saved_like_any_edit() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        let seen = fixture.read(".env").unwrap();
        let path = fixture.path(".env");
        fixture.view.remove_file(&path).unwrap();

        let made = fixture.view.create_unnamed(ROOT, OFlags::RDWR, 0o600);
        let Created { entry, opened } = made.unwrap();
        let written = fixture.view.write(opened.handle, 0, seen.as_bytes());
        written.unwrap();
        fixture.view.make_hard_link(entry.node, &path).unwrap();

        assert_eq!(fixture.on_disk(".env"), env_text());
        let unnamed = fixture.view.read(opened.handle, 0, 4096).unwrap();
        assert_eq!(unnamed, seen.as_bytes());
    }
}
