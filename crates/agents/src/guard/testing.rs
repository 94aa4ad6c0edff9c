//! A scratch project with a home folder of its own, for tests that need files.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use tempfile::TempDir;

use super::Objection;

/// A project in `~/project`, with an environment that holds only `HOME`.
pub(crate) struct Project {
    /// What the code under test takes for its process.
    pub context: Context,
    _root: TempDir,
}

impl Project {
    /// Makes an empty project.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let real_root = root.path().canonicalize().unwrap();
        let home = real_root.join("home");
        let directory = home.join("project");
        fs::create_dir_all(&directory).unwrap();

        let context = Context {
            directory,
            environment: [("HOME".into(), home.into())].into(),
            policy_file: real_root.join("etc/hushgate/policy.toml"),
        };
        Self {
            context,
            _root: root,
        }
    }

    /// Adds a file. Its `name` is from the project, or starts with `~`.
    pub fn file(self, name: &str, content: &str) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Adds a variable to the environment.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.context.environment.insert(name.into(), value.into());
        self
    }

    /// Returns the absolute path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.context
            .resolve(&self.context.directory, Path::new(name))
    }
}

/// What the guard makes of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GuardAnswer {
    Pass,
    Ask,
    Refuse,
}

impl GuardAnswer {
    /// Returns the answer that a check has given with `objection`.
    pub fn of(objection: Option<Objection>) -> Self {
        match objection {
            None => Self::Pass,
            Some(objection) if objection.is_question => Self::Ask,
            Some(_) => Self::Refuse,
        }
    }
}

/// Returns a value that looks random, and is the same for the same `seed`.
pub(crate) fn made_up(seed: &str) -> String {
    const CHARACTERS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZbcdfghjkmnpqrstvwxz23456789";
    const LENGTH: usize = 32;

    let mut hasher = DefaultHasher::new();
    let mut value = String::new();
    for _ in 0..LENGTH {
        seed.hash(&mut hasher);
        value.push(CHARACTERS[hasher.finish() as usize % CHARACTERS.len()].into());
    }
    value
}
