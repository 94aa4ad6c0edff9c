//! Lets an agent's preferences and conversations last from run to run in the sandbox.
//!
//! Security property: nothing here writes to the user's own files. What the sandbox has left in its
//! home is hostile input, which is read without following a link, and goes only back there.

pub(super) mod conversations;
pub(super) mod document;
pub(super) mod preferences;
mod transcript;

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Dir, Mode, OFlags};

/// The size of the largest file that is read, which is that of a very long conversation.
const LARGEST_FILE: u64 = 256 << 20;

/// The folder that a sandbox has in place of the user's home folder.
pub(super) struct OwnHome {
    /// Its path inside, which is that of the user's home folder.
    pub inside: PathBuf,
    /// Its path outside.
    pub outside: PathBuf,
}

impl OwnHome {
    /// Returns the content of the regular file that the sandbox has at `path`.
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let file = self.open(path)?;
        let found = file.metadata().ok()?;
        if !found.is_file() || found.nlink() > 1 || found.len() > LARGEST_FILE {
            return None;
        }
        let mut bytes = Vec::new();
        file.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Returns when the file that the sandbox has at `path` was last written to.
    fn modified(&self, path: &Path) -> Option<SystemTime> {
        self.open(path)?.metadata().ok()?.modified().ok()
    }

    /// Returns the names in the folder that the sandbox has at `path`.
    fn list(&self, path: &Path) -> Vec<String> {
        let Some(entries) = self.open(path).and_then(|folder| Dir::new(folder).ok()) else {
            return Vec::new();
        };
        let entries = entries.map_while(Result::ok);
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        names.collect()
    }

    fn open(&self, path: &Path) -> Option<File> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::open(&self.outside).ok()?;
        for part in path.strip_prefix(&self.inside).ok()?.components() {
            let Component::Normal(name) = part else {
                return None;
            };
            let opened = rustix::fs::openat(&file, name, flags, Mode::empty());
            file = opened.ok()?.into();
        }
        Some(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn no_link_that_the_sandbox_left_is_followed() {
        let scratch = Scratch::new();
        scratch.write("home/private/a", "real");
        scratch.write("own/folder/a", "own");
        scratch.link("own/file", "../home/private/a");
        scratch.link("own/linked", "../home/private");
        let home = OwnHome {
            inside: scratch.path("home"),
            outside: scratch.path("own"),
        };

        assert_eq!(home.read(&scratch.path("home/folder/a")).unwrap(), b"own");
        for name in ["home/file", "home/linked/a", "home/../home/private/a"] {
            assert_eq!(home.read(&scratch.path(name)), None, "{name}");
        }
        assert!(home.list(&scratch.path("home/linked")).is_empty());
    }
}
