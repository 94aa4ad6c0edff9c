//! Keeps the unlocked key in memory that only the user can read, so that a hook never waits for a
//! keychain.
//!
//! The login's runtime folder ends with the login. Where there is none, shared memory lasts until
//! the next boot.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_platform::{debug, disk};
use rustix::process::geteuid;

use crate::key::StoreKey;
use crate::shared_memory;

/// The bits of a mode that give access to others than the owner.
const GROUP_AND_OTHERS: u32 = 0o077;

/// The places in which one unlocked key may be.
pub struct KeyCache {
    /// The key's file in each usable runtime folder. A key is put in the first.
    files: Vec<PathBuf>,
    /// The key's name in shared memory.
    shared_name: String,
}

impl KeyCache {
    /// Finds the places for the key that is named `id`.
    pub fn new(runtime_folder: Option<&Path>, id: &str) -> Self {
        // Some clients start hooks and servers without the variable that names the folder.
        let usual_folder = PathBuf::from(format!("/run/user/{}", geteuid().as_raw()));

        let mut files = Vec::new();
        for folder in [Some(usual_folder.as_path()), runtime_folder]
            .into_iter()
            .flatten()
        {
            if is_in_memory(folder) && File::open(folder).is_ok_and(|open| is_private(&open)) {
                files.push(folder.join("hushgate").join(id));
            } else {
                debug!(
                    "a runtime folder is missing, on a disk or not private",
                    path = folder
                );
            }
        }

        Self {
            files,
            // macOS allows 31 characters.
            shared_name: format!("/hushgate-{id:.20}"),
        }
    }

    /// Returns the key, if this login has unlocked it.
    pub fn get(&self) -> Option<StoreKey> {
        for path in &self.files {
            match read_private(path) {
                Ok(key) => {
                    debug!("read the store's key from the runtime folder", path = path);
                    return Some(key);
                }
                Err(error) => log_unless_missing("read", Some(path), &error),
            }
        }

        match shared_memory::read(&self.shared_name) {
            Ok(key) => {
                debug!("read the store's key from shared memory");
                Some(key)
            }
            Err(error) => {
                log_unless_missing("read", None, &error);
                None
            }
        }
    }

    /// Keeps `key` in a runtime folder, or else in shared memory.
    pub fn put(&self, key: &StoreKey) -> io::Result<()> {
        let Some(path) = self.files.first() else {
            debug!("no runtime folder is usable, so the store's key goes to shared memory");
            return shared_memory::write(&self.shared_name, key);
        };

        disk::private_folder(&path.with_file_name(""))?;
        disk::write_private(path, key.expose())
    }

    /// Removes the key from every place.
    pub fn clear(&self) {
        for path in &self.files {
            if let Err(error) = fs::remove_file(path) {
                log_unless_missing("remove", Some(path), &error);
            }
        }
        if let Err(error) = rustix::shm::unlink(&self.shared_name) {
            log_unless_missing("remove", None, &error.into());
        }
    }
}

/// Returns whether `file` is this user's, and closed to all others.
///
/// Anyone can create a name in shared memory, so a name alone proves nothing.
pub fn is_private(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| {
        metadata.uid() == geteuid().as_raw() && metadata.mode() & GROUP_AND_OTHERS == 0
    })
}

/// Reads a key from a file that nobody else has access to.
fn read_private(path: &Path) -> io::Result<StoreKey> {
    let mut file = File::open(path)?;
    if !is_private(&file) {
        return Err(ErrorKind::PermissionDenied.into());
    }

    let mut key = StoreKey::blank();
    file.read_exact(key.bytes_mut())?;
    Ok(key)
}

/// Logs why `action` failed for the key at `path`, or with `None` for the one in shared memory.
fn log_unless_missing(action: &'static str, path: Option<&Path>, error: &io::Error) {
    if error.kind() != ErrorKind::NotFound {
        debug!(
            "cannot use an unlocked key",
            action = action,
            path = path,
            cause = error
        );
    }
}

/// Returns whether files in `folder` are kept in memory, and not on a disk.
#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| is_memory(&found))
}

/// Returns whether a file system keeps its files in memory.
#[cfg(target_os = "linux")]
pub fn is_memory(file_system: &rustix::fs::StatFs) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    [TMPFS, RAMFS].contains(&(file_system.f_type as u32))
}

/// Returns false, because only Linux has runtime folders in memory.
#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_key_is_read_only_while_it_is_private_and_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hushgate/key");
        let cache = KeyCache {
            files: vec![path.clone()],
            shared_name: format!("/hushgate-{:.20}", crate::key::new_id().unwrap()),
        };
        let key = StoreKey::random().unwrap();

        cache.put(&key).unwrap();
        assert_eq!(cache.get().unwrap().expose(), key.expose());

        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        assert!(cache.get().is_none());

        disk::write_private(&path, b"short").unwrap();
        assert!(cache.get().is_none());

        cache.clear();
        assert!(!path.exists());
    }
}
