//! Tells which files git's index has, and what it has for them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;
use hushgate_platform::programs::git_in;

use super::run::output_of;
use super::{Reader, Sight};

/// The length of an object's id under SHA-1. Under SHA-256 it is longer.
const SHORTEST_ID: usize = 40;

/// Lists the files in the index of the repository at `root`. It lists none if git cannot tell.
pub(crate) fn tracked_files(root: &Path) -> Vec<PathBuf> {
    let Some(mut git) = git_in(root) else {
        debug!("cannot list the tracked files, because the system has no git");
        return Vec::new();
    };
    let listing = match git.args(["ls-files", "-z"]).output() {
        Ok(output) => output.stdout,
        Err(error) => {
            debug!("cannot list the tracked files", root = root, cause = error);
            return Vec::new();
        }
    };
    listing
        .split(|&byte| byte == 0)
        .map(|name| root.join(OsStr::from_bytes(name)))
        .collect()
}

/// Tells whether git's index has the file at `path`.
pub fn is_tracked(path: &Path) -> bool {
    id_in_index(path).is_some()
}

/// Returns the file as git's index has it, if the repository is one that `is_shown` accepts.
///
/// No sandbox can hide that from an agent that may use git. To ask often, keep a [`Reader`].
pub fn staged(path: &Path, is_shown: impl Fn(&Path) -> bool) -> Option<Vec<u8>> {
    let mut reader = Reader::default();
    let mut texts = reader.staged(path, &WholeFolders(is_shown)).texts();
    texts.next().map(<[u8]>::to_vec)
}

/// Shows every byte in the folders that its function accepts.
pub(super) struct WholeFolders<F>(pub F);

impl<F: Fn(&Path) -> bool> Sight for WholeFolders<F> {
    fn shows_folder(&self, folder: &Path) -> bool {
        self.0(folder)
    }

    fn shows_bytes(&self, _: &Path, _: &[u8]) -> bool {
        true
    }
}

/// Returns the id that git's index has for the file at `path`.
fn id_in_index(path: &Path) -> Option<String> {
    let mut git = git_in(path.parent()?)?;
    git.args(["ls-files", "--stage", "--"])
        .arg(path.file_name()?);
    let output = output_of(&mut git, b"")?;

    // A line is the mode, the id and the stage, and then the name.
    let listing = String::from_utf8_lossy(&output);
    let id = listing.split(' ').nth(1)?;
    if id.len() < SHORTEST_ID || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(id.to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::Scratch;

    fn git(scratch: &Scratch, arguments: &[&str]) {
        let mut git = git_in(&scratch.context.directory).unwrap();
        assert!(git.args(arguments).output().unwrap().status.success());
    }

    /// Makes a repository whose index has the files `one` and `two`.
    fn repository() -> Scratch {
        let scratch = Scratch::new();
        scratch.write("one", "first");
        scratch.write("two", "second");
        git(&scratch, &["init"]);
        git(&scratch, &["add", "one", "two"]);
        scratch
    }

    fn object_of(scratch: &Scratch, name: &str) -> PathBuf {
        let id = id_in_index(&scratch.path(name)).unwrap();
        scratch.path(&format!(".git/objects/{}/{}", &id[..2], &id[2..]))
    }

    #[test]
    fn the_staged_text_is_returned_only_from_a_repository_that_is_shown() {
        let scratch = repository();
        let path = scratch.write("one", "changed");

        assert_eq!(staged(&path, |_| true).unwrap(), b"first");
        assert_eq!(staged(&path, |_| false), None);
        assert!(!is_tracked(&scratch.write("on*", "")));
    }

    #[test]
    fn a_blob_under_another_id_is_not_believed() {
        let scratch = repository();
        fs::rename(object_of(&scratch, "two"), object_of(&scratch, "one")).unwrap();

        assert_eq!(staged(&scratch.path("one"), |_| true), None);
    }

    #[test]
    fn a_blob_behind_a_link_or_beside_alternates_is_not_believed() {
        let scratch = repository();
        let object = object_of(&scratch, "one");
        fs::rename(&object, scratch.path("~/moved")).unwrap();
        std::os::unix::fs::symlink(scratch.path("~/moved"), object).unwrap();
        assert_eq!(staged(&scratch.path("one"), |_| true), None);

        assert!(staged(&scratch.path("two"), |_| true).is_some());
        scratch.write(".git/objects/info/alternates", "");
        assert_eq!(staged(&scratch.path("two"), |_| true), None);
    }
}
