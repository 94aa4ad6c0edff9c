//! Gets from a node to its file on the disk, which may have been renamed or replaced meanwhile.
//!
//! The kernel looks a name up and then opens the node, and a rename can come between the two. A
//! file that the sandbox itself has replaced is pinned, so it still opens. For any other the answer
//! is `ESTALE`, which has the kernel look the name up once more. The name is then *restless*: the
//! kernel does not keep it, and each lookup pins its file, so that the second try cannot fail.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::{View, disk, lock};

/// How long a name stays restless.
const RESTLESS_FOR: Duration = Duration::from_secs(2);

/// The errors which say that a path has come to lead elsewhere.
const LEADS_ELSEWHERE: [Errno; 5] = [
    Errno::NOENT,
    Errno::NOTDIR,
    Errno::LOOP,
    Errno::ISDIR,
    Errno::NXIO,
];

/// The file of a node.
pub struct Reached {
    pub file: Arc<File>,
    pub found: Metadata,
    /// The path by which it is judged.
    pub path: PathBuf,
    /// Whether it is still at that path.
    pub is_named: bool,
}

/// The paths that are restless, and since when.
#[derive(Default)]
pub struct Restless(HashMap<PathBuf, Instant>);

impl View {
    /// Lists the paths of a node, with first the one under which it is examined most closely.
    pub fn paths(&self, node: u64) -> Vec<PathBuf> {
        let mut paths = self.nodes().paths(node);
        if paths.len() > 1 {
            paths.sort_by_cached_key(|path| {
                let role = self.role(path);
                let is_source = self.is_named_like_a_source(path);
                Reverse([is_source, role.is_candidate, role.is_searched])
            });
        }
        paths
    }

    /// Returns the path by which a node is judged, if it still has one.
    pub fn path(&self, node: u64) -> io::Result<PathBuf> {
        let first = self.paths(node).into_iter().next();
        first.ok_or(Errno::STALE.into())
    }

    /// Returns a descriptor that stands for the file of a node, which need not have a name.
    pub fn reach(&self, node: u64) -> io::Result<Reached> {
        if let Some(named) = self.reach_by_name(node, OFlags::PATH)? {
            return Ok(named);
        }
        let pinned = self.nodes().pinned(node);
        let held = pinned.or_else(|| self.open_files().file_of(node));
        self.reach_unnamed(node, held)
    }

    /// Opens the folder of a node with these `flags`, also if it has just been renamed outside.
    pub fn reach_folder(&self, node: u64, flags: OFlags) -> io::Result<Reached> {
        if let Some(named) = self.reach_by_name(node, flags | OFlags::DIRECTORY)? {
            return Ok(named);
        }
        self.take_in_changes();
        let named = self.reach_by_name(node, flags | OFlags::DIRECTORY)?;
        named.ok_or(Errno::NOENT.into())
    }

    /// Opens the file of a node with these `flags`.
    pub fn reach_to_open(&self, node: u64, flags: OFlags) -> io::Result<Reached> {
        if let Some(named) = self.reach_by_name(node, flags)? {
            return Ok(named);
        }

        let mut held = self.nodes().pinned(node);
        // Only an open through `/proc` comes back to the same node on its second try.
        if held.is_none()
            && self
                .last_path(node)
                .is_some_and(|path| self.is_restless(&path))
        {
            held = self.open_files().file_of(node);
        }
        let mut reached = self.reach_unnamed(node, held)?;
        reached.file = Arc::new(disk::reopen(&reached.file, flags)?);
        Ok(reached)
    }

    /// Tells whether the file at `path` has just been replaced under a call of the sandbox.
    pub fn is_restless(&self, path: &Path) -> bool {
        let restless = lock(&self.restless);
        let since = restless.0.get(path);
        since.is_some_and(|since| since.elapsed() < RESTLESS_FOR)
    }

    /// Returns where a node is, or else where it was last.
    pub fn last_path(&self, node: u64) -> Option<PathBuf> {
        let former = self.nodes().former_path(node).map(Path::to_owned);
        former
            .or_else(|| self.path(node).ok())
            .or_else(|| self.open_files().path_of(node))
            .or_else(|| self.nodes().path_below_former(node))
    }

    fn reach_by_name(&self, node: u64, flags: OFlags) -> io::Result<Option<Reached>> {
        for path in self.paths(node) {
            let file = match self.disk.file(&path, flags) {
                Ok(file) => file,
                Err(error) if leads_elsewhere(&error) => continue,
                Err(error) => return Err(error),
            };
            let found = file.metadata()?;
            if self.nodes().is_same(node, &found) {
                return Ok(Some(Reached {
                    file: Arc::new(file),
                    found,
                    path,
                    is_named: true,
                }));
            }
        }
        Ok(None)
    }

    /// Describes the file of a node that no name leads to, if something has `held` it.
    fn reach_unnamed(&self, node: u64, held: Option<Arc<File>>) -> io::Result<Reached> {
        // Watchers know what a missing file means, and end at any other error.
        let path = self.last_path(node).ok_or(Errno::NOENT)?;
        let Some(file) = held else {
            if self.nodes().folder(node).is_some() {
                return Err(Errno::NOENT.into());
            }
            let mut restless = lock(&self.restless);
            restless.0.retain(|_, since| since.elapsed() < RESTLESS_FOR);
            restless.0.insert(path, Instant::now());
            return Err(Errno::STALE.into());
        };
        Ok(Reached {
            found: file.metadata()?,
            file,
            path,
            is_named: false,
        })
    }
}

fn leads_elsewhere(error: &io::Error) -> bool {
    Errno::from_io_error(error).is_some_and(|errno| LEADS_ELSEWHERE.contains(&errno))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, errno};
    use super::*;

    fn replace_outside(fixture: &Fixture, text: &str) {
        std::fs::write(fixture.path("new"), text).unwrap();
        std::fs::rename(fixture.path("new"), fixture.path("file")).unwrap();
    }

    fn text_of(fixture: &mut Fixture, node: u64) -> io::Result<Vec<u8>> {
        let handle = fixture.view.open(node, OFlags::RDONLY)?.handle;
        fixture.view.read(handle, 0, 100)
    }

    #[test]
    fn a_file_that_the_sandbox_has_replaced_still_opens() {
        let mut fixture = Fixture::with(&[("file", "old"), ("new", "new")]);
        let old = fixture.node("file").unwrap();

        fixture.rename("new", "file").unwrap();

        assert_eq!(text_of(&mut fixture, old).unwrap(), b"old");
    }

    #[test]
    fn the_second_try_to_open_a_file_that_is_replaced_outside_cannot_fail() {
        let mut fixture = Fixture::with(&[("file", "one")]);
        let first = fixture.node("file").unwrap();
        replace_outside(&fixture, "two");
        assert_eq!(errno(text_of(&mut fixture, first)), Errno::STALE);

        let second = fixture.entry("file").unwrap();
        replace_outside(&fixture, "three");

        assert!(second.lifetime.is_zero());
        assert_eq!(text_of(&mut fixture, second.node).unwrap(), b"two");
    }
}
