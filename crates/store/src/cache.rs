//! The unlocked key, in memory that only the user can read, so that a hook never waits for a keychain.
//!
//! The login's runtime folder ends with the login. Where there is none, shared memory lasts until the next boot.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_platform::disk;

use crate::envelope::Key;
use crate::shared_memory;

pub struct Cache {
    files: Vec<PathBuf>,
    shared_name: String,
}

/// Anyone can create a name in shared memory.
pub fn is_private(file: &File) -> bool {
    file.metadata().is_ok_and(|found| {
        found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0
    })
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    rustix::fs::statfs(folder).is_ok_and(|found| [TMPFS, RAMFS].contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

impl Cache {
    pub fn new(runtime_folder: Option<&Path>, id: &str) -> Self {
        // Some clients start hooks and servers without the variable that names it.
        let usual = PathBuf::from(format!("/run/user/{}", rustix::process::geteuid().as_raw()));
        let folders = [usual.as_path()].into_iter().chain(runtime_folder);
        let is_usable = |folder: &&Path| {
            is_in_memory(folder) && File::open(folder).is_ok_and(|open| is_private(&open))
        };
        let files = folders
            .filter(is_usable)
            .map(|folder| folder.join("hushgate").join(id))
            .collect();
        // macOS allows 31 characters.
        Self {
            files,
            shared_name: format!("/hushgate-{id:.20}"),
        }
    }

    pub fn get(&self) -> Option<Key> {
        let read = |path: &PathBuf| {
            let mut key = Key([0; 32].into());
            File::open(path)
                .ok()
                .filter(is_private)?
                .read_exact(&mut *key.0)
                .ok()
                .map(|()| key)
        };
        self.files
            .iter()
            .find_map(read)
            .or_else(|| shared_memory::read(&self.shared_name).ok())
    }

    pub fn put(&self, key: &Key) -> io::Result<()> {
        let Some(path) = self.files.first() else {
            return shared_memory::write(&self.shared_name, key);
        };
        disk::private_folder(&path.with_file_name(""))?;
        disk::write_private(path, &*key.0)
    }

    pub fn clear(&self) {
        self.files.iter().for_each(|path| _ = fs::remove_file(path));
        let _ = rustix::shm::unlink(&self.shared_name);
    }
}
