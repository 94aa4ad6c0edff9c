//! A made-up home folder and project, for the tests of the sandbox, the view and the launch.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, Injection, Inventory};
use tempfile::TempDir;

use crate::stand_ins::{Exemptions, StandIns};

/// Returns a value that looks like a secret, and that differs for each `seed`.
pub fn made_up_value(seed: u8) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, &[seed]);
    data_encoding::BASE32_NOPAD.encode(&digest.as_ref()[..20])
}

/// A temporary folder with the folders `home` and `project` in it.
pub struct Scratch {
    top: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        // As a shared folder, it ends the search for the project's root.
        fs::set_permissions(&top, fs::Permissions::from_mode(0o1777)).unwrap();
        for name in ["home", "project"] {
            fs::create_dir(top.join(name)).unwrap();
        }
        Self {
            top,
            _folder: folder,
        }
    }

    /// Returns the real path of the temporary folder.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Returns the absolute path of `name`, which need not exist.
    pub fn path(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    /// Writes a file, with the folders on the way to it, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.prepared(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// Makes a symbolic link, with the folders on the way to it, and returns its path.
    pub fn link(&self, name: &str, target: &str) -> PathBuf {
        let path = self.prepared(name);
        symlink(target, &path).unwrap();
        path
    }

    /// Returns the context of a process in `project` whose only variable is `HOME`.
    pub fn context(&self) -> Context {
        Context {
            directory: self.path("project"),
            environment: [("HOME".into(), self.path("home").into())].into(),
            policy_file: self.path("policy.toml"),
        }
    }

    /// Returns the stand-ins of a shield in `project`, which has been shown no file yet.
    pub fn stand_ins(&self) -> StandIns {
        let inventory = Inventory::load(self.context(), Injection::None).unwrap();
        let mut stand_ins = StandIns::new(inventory, Exemptions::default()).unwrap();
        stand_ins.keep_below(&[self.path("project")]).unwrap();
        stand_ins
    }

    fn prepared(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}
