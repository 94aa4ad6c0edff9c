//! Looks names up, and decides which node each leads to and for how long the kernel may keep it.

use std::ffi::{CString, OsStr};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hushgate_platform::debug;
use rustix::fs::OFlags;
use rustix::fs::inotify::ReadFlags;
use rustix::io::Errno;

use super::attributes::{Described, Effort};
use super::changes::Watch;
use super::nodes::{Known, Name, Nodes};
use super::path_rules::is_swap_file;
use super::stamp::Stamp;
use super::{View, disk};

/// What a name leads to. Its lookup has been counted.
pub struct Entry {
    pub node: u64,
    pub described: Described,
    /// How long the kernel may rely on the name leading there.
    pub lifetime: Duration,
}

/// The answer to a lookup.
pub enum Lookup {
    Found(Entry),
    /// Nothing has the name, and the kernel may rely on that for this long.
    Absent(Duration),
}

/// A file that was just found under a name.
pub struct Sighting<'s> {
    pub name: &'s Name,
    pub path: &'s Path,
    pub file: Arc<File>,
    pub found: Metadata,
}

impl View {
    /// Returns the path of `name` in the folder whose node is `parent`.
    pub fn child(&self, parent: u64, name: &OsStr) -> io::Result<PathBuf> {
        let path = self.nodes().path_of(&Name::new(parent, name));
        path.ok_or(Errno::NOENT.into())
    }

    /// Looks `text` up in the folder whose node is `parent`.
    pub fn look_up(&self, parent: u64, text: &OsStr, effort: Effort) -> io::Result<Lookup> {
        let name = Name::new(parent, text);
        // By its path alone, the answer could be that of another folder, and would be kept.
        let folder = self.reach_folder(parent, OFlags::PATH)?;
        self.may_enter(&folder.path)?;
        let path = folder.path.join(text);

        let file = match disk::locate_in(&folder.file, text) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(self.absent(&name)),
            Err(error) => return Err(error),
        };
        let sighting = Sighting {
            name: &name,
            path: &path,
            found: file.metadata()?,
            file: Arc::new(file),
        };
        self.enter(sighting, effort).map(Lookup::Found)
    }

    /// Looks up what the sandbox has just made at `path`.
    pub fn look_up_own(&self, path: &Path) -> io::Result<Entry> {
        let file = Arc::new(self.disk.locate(path)?);
        let found = file.metadata()?;
        self.look_up_made(path, file, found)
    }

    /// Looks up the `file` that the sandbox has just made at `path`, and that is as it was `found`.
    pub fn look_up_made(&self, path: &Path, file: Arc<File>, found: Metadata) -> io::Result<Entry> {
        let mut nodes = self.nodes();
        let name = nodes.name_at(path).ok_or(Errno::NOENT)?;
        // A new folder is none that has moved here, even if it has got such a one's number.
        if let Some(old) = nodes.of_file(&found).filter(|_| found.is_dir()) {
            nodes.get(old)?.is_retired = true;
        }
        drop(nodes);

        self.expect_event(&name, ReadFlags::CREATE);
        self.note_own_state(&found);
        let sighting = Sighting {
            name: &name,
            path,
            file,
            found,
        };
        self.enter(sighting, Effort::Full)
    }

    /// Gives a file that was just found its node, and describes it.
    pub fn enter(&self, sighting: Sighting, effort: Effort) -> io::Result<Entry> {
        let Sighting {
            name,
            path,
            file,
            mut found,
        } = sighting;
        // A pipe would hand over what its writer sends, unseen.
        if found.file_type().is_fifo() && self.stand_ins.lock().has_a_sources_name(path) {
            debug!("hid a pipe that is named like a source", path = path);
            return Err(Errno::NOENT.into());
        }

        let is_restless = !found.is_dir() && self.is_restless(path);
        let mut nodes = self.nodes();
        let node = self.place(&mut nodes, name, path, &found);
        nodes.count_lookup(node)?;
        if is_restless {
            nodes.pin(node, file.clone());
        } else {
            nodes.unpin(node);
        }

        // A folder is watched once it is used, which a listing of the one above does not do.
        let mut awaits_watch = found.is_dir() && nodes.watch_of(node) == Watch::Untried;
        if awaits_watch && effort == Effort::Full {
            self.watch(&mut nodes, node, &file);
            found = file.metadata().unwrap_or(found);
            awaits_watch = false;
        }
        let mut lifetime = self.lifetime_under(nodes.watch_of(name.folder));
        drop(nodes);

        let described = self.describe(node, path, &found, effort);
        if is_restless || awaits_watch || described.is_source {
            lifetime = Duration::ZERO;
        }
        Ok(Entry {
            node,
            described,
            lifetime,
        })
    }

    /// Takes back some `lookups` of a node.
    pub fn forget(&self, node: u64, lookups: u64) {
        let mut nodes = self.nodes();
        if let Some(watch) = nodes.forget(node, lookups) {
            self.watches.remove(watch);
            self.stop_following(node);
        }
    }

    /// Returns the target of a symbolic link.
    pub fn read_link(&self, node: u64) -> io::Result<CString> {
        let link = self.reach(node)?;
        Ok(rustix::fs::readlinkat(&link.file, "", Vec::new())?)
    }

    /// Returns the node that the file which was `found` at `path` has under another name, if it may
    /// have this `name` too.
    ///
    /// The disk gives the number of a removed file to the next new one, so a number alone says
    /// little.
    pub fn node_to_share(
        &self,
        nodes: &mut Nodes,
        name: &Name,
        path: &Path,
        found: &Metadata,
    ) -> Option<u64> {
        let node = nodes.of_file(found)?;
        let paths = nodes.paths(node);
        let is_still_there = paths.iter().any(|other| {
            let there = self.disk.metadata(other);
            other != path && there.is_ok_and(|there| nodes.is_same(node, &there))
        });
        if found.is_dir() {
            let has_moved = !is_still_there && !nodes.is_within(name.folder, node);
            return has_moved.then_some(node);
        }

        let is_held = nodes.pinned(node).is_some() || self.open_files().is_open(node);
        let former = nodes.former_path(node);
        let mut all = paths.iter().map(PathBuf::as_path).chain([path]);
        let may_share = (is_still_there || is_held)
            && !all.any(|path| self.has_rules_of_its_own(path))
            && !former.is_some_and(|former| self.has_rules_of_its_own(former));
        may_share.then_some(node)
    }

    /// Tells whether the name `path` must not share its node with the file's other names.
    ///
    /// The kernel does not say by which of a node's names it is opened.
    fn has_rules_of_its_own(&self, path: &Path) -> bool {
        self.is_named_like_a_source(path)
            || is_swap_file(path)
            || self.is_hidden(path)
            || self.rules.is_protected(path)
    }

    /// Finds or makes the node for the file that was `found` at `path`, and gives it `name`.
    fn place(&self, nodes: &mut Nodes, name: &Name, path: &Path, found: &Metadata) -> u64 {
        if let Known::Node(node) = nodes.known(name)
            && nodes.is_same(node, found)
            && !has_other_target(nodes, node, found)
        {
            nodes.follow(node, found);
            return node;
        }

        let shared = self.node_to_share(nodes, name, path, found);
        let node = shared.unwrap_or_else(|| nodes.add(found));
        if let Some(replaced) = nodes.attach(name, node) {
            self.note_lost_name(nodes, replaced);
        }
        node
    }

    /// Records that nothing has `name`.
    fn absent(&self, name: &Name) -> Lookup {
        let mut nodes = self.nodes();
        if let Some(removed) = nodes.detach(name) {
            self.note_lost_name(&mut nodes, removed);
        }
        let watch = nodes.watch_of(name.folder);
        if matches!(watch, Watch::On(_)) && nodes.note_absent(name) {
            return Lookup::Absent(self.lifetime_under(watch));
        }
        Lookup::Absent(Duration::ZERO)
    }
}

/// Tells whether the link that was `found` may not be the one whose target the kernel has kept.
fn has_other_target(nodes: &mut Nodes, node: u64, found: &Metadata) -> bool {
    found.is_symlink()
        && nodes
            .get(node)
            .is_ok_and(|node| node.told != Stamp::of(found))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rustix::fs::{CWD, Mode, mkfifoat};

    use super::super::fixture::{Fixture, env_text, errno};
    use super::*;

    #[test]
    fn a_pipe_does_not_exist_under_a_sources_name() {
        let fixture = Fixture::with(&[]);
        for name in [".env", "pipe"] {
            mkfifoat(CWD, fixture.path(name), Mode::RWXU).unwrap();
        }

        assert_eq!(errno(fixture.node(".env")), Errno::NOENT);
        assert!(fixture.node("pipe").is_ok());
    }

    #[test]
    fn hard_links_share_a_node_unless_one_has_rules_of_its_own() {
        let fixture = Fixture::with(&[("a", ""), (".env", &env_text()), (".claude/b", "")]);
        for (original, link, is_shared) in [
            ("a", "a2", true),
            (".env", "copy", false),
            (".claude/b", "b2", false),
        ] {
            fs::hard_link(fixture.path(original), fixture.path(link)).unwrap();

            let first = fixture.entry(original).unwrap();
            let second = fixture.entry(link).unwrap();

            assert_eq!(first.node == second.node, is_shared, "{original}");
            assert_eq!(
                first.described.attributes.ino,
                second.described.attributes.ino
            );
        }
    }

    #[test]
    fn a_file_that_may_only_have_got_anothers_number_gets_a_node_of_its_own() {
        let fixture = Fixture::with(&[("a", "")]);
        let old = fixture.node("a").unwrap();

        fs::rename(fixture.path("a"), fixture.path("b")).unwrap();

        assert_ne!(fixture.node("b").unwrap(), old);
    }

    #[test]
    fn a_folder_that_is_renamed_outside_keeps_its_node() {
        let fixture = Fixture::with(&[("a/file", "")]);
        let file = fixture.node("a/file").unwrap();

        fs::rename(fixture.path("a"), fixture.path("b")).unwrap();
        fixture.node("b").unwrap();

        assert_eq!(fixture.view.path(file).unwrap(), fixture.path("b/file"));
    }

    #[test]
    fn a_name_is_not_kept_as_absent_because_its_folder_has_just_moved() {
        let fixture = Fixture::with(&[("a/file", "")]);
        let folder = fixture.node("a").unwrap();

        fs::rename(fixture.path("a"), fixture.path("b")).unwrap();
        fs::create_dir(fixture.path("a")).unwrap();

        let found = fixture.view.look_up(folder, "file".as_ref(), Effort::Full);
        assert!(matches!(found, Ok(Lookup::Found(_))));
    }

    #[test]
    fn the_kernel_keeps_an_ordinary_name_and_asks_for_a_source_each_time() {
        let fixture = Fixture::with(&[("notes", ""), (".env", &env_text())]);

        let notes = fixture.entry("notes").unwrap();
        let source = fixture.entry(".env").unwrap();

        assert!(!notes.lifetime.is_zero() && !notes.described.lifetime.is_zero());
        assert!(source.lifetime.is_zero() && source.described.lifetime.is_zero());
    }
}
