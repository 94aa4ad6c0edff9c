//! Gives unit tests a home folder and a project of their own.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Context, Injection, Inventory};

/// A temporary home folder with one repository in it, which is the working directory.
pub(crate) struct Scratch {
    pub context: Context,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let directory = home.join("project");
        fs::create_dir_all(directory.join(".git")).unwrap();

        let context = Context {
            directory,
            environment: [("HOME".into(), home.clone().into())].into(),
            policy_file: home.join("policy.toml"),
        };
        Self {
            context,
            _folder: folder,
        }
    }

    /// Returns the absolute path for `name`, which is relative to the project or starts with `~`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.context
            .resolve(&self.context.directory, Path::new(name))
    }

    /// Writes a file, with the folders above it, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Sets a variable in the made-up environment.
    pub fn export(&mut self, name: &str, value: &str) {
        self.context.environment.insert(name.into(), value.into());
    }

    /// Runs git in the project.
    pub fn git(&self, arguments: &[&str]) {
        let mut git = hushgate_platform::programs::git_in(&self.context.directory).unwrap();
        assert!(git.args(arguments).output().unwrap().status.success());
    }

    /// Loads the inventory as a hook does.
    pub fn load(&self) -> Inventory {
        Inventory::load(self.context.clone(), Injection::None).unwrap()
    }
}

/// Makes up a random-looking value, which is the same for the same `seed`.
pub(crate) fn made_up(seed: &str) -> String {
    format!("Zq{}", &crate::files::digest(seed.as_bytes())[..22])
}
