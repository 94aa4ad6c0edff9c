//! A made-up home and project for unit tests, which must never see the machine's own.

use std::fs;
use std::path::PathBuf;

use hushgate_inventory::Context;
use tempfile::TempDir;

use crate::vault::Vault;

/// A temporary home folder with a git checkout in `project`. It is deleted when this is dropped.
pub struct Scratch {
    /// The folder's path, with links resolved.
    pub home: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    /// Makes the folders.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::create_dir_all(home.join("project/.git")).unwrap();
        Self {
            home,
            _folder: folder,
        }
    }

    /// Returns the context of a command that runs in the project, with only `HOME` set.
    pub fn context(&self) -> Context {
        Context {
            directory: self.home.join("project"),
            environment: [("HOME".into(), self.home.clone().into())].into(),
            policy_file: self.home.join("etc/policy.toml"),
        }
    }

    /// Returns the vault of that context.
    pub fn vault(&self) -> Vault {
        Vault::new(self.context()).unwrap()
    }

    /// Writes the file at `path` below the home folder, and makes its folders.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Returns the text of the file at `path` below the home folder.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }
}

/// Returns a value that is random enough to count as a secret.
pub fn made_up_value() -> String {
    ["q7Zr", "Lm2x", "V9tb", "K4wd", "Hs8n", "P3cy"].concat()
}
