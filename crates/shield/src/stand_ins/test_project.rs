//! A project in a scratch home folder, for the unit tests of `stand_ins`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use data_encoding::BASE32_NOPAD;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_platform::programs::git_in;
use sha2::{Digest, Sha256};

use super::{Environment, Exemptions, StandIns};

/// Returns a made-up strong value, which differs for each `number`.
pub(super) fn value(number: u8) -> String {
    let noise = BASE32_NOPAD.encode(&Sha256::digest([number]));
    format!("{}{}", &noise[..16], noise[16..32].to_lowercase())
}

/// A git repository in a home folder of its own.
pub(super) struct TestProject {
    _scratch: tempfile::TempDir,
    home: PathBuf,
}

impl TestProject {
    pub(super) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let project = Self {
            home: scratch.path().canonicalize().unwrap(),
            _scratch: scratch,
        };
        fs::create_dir(project.root()).unwrap();
        project.git(&["init", "--quiet", "--template="]);
        project
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    fn root(&self) -> PathBuf {
        self.home.join("project")
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(super) fn git(&self, arguments: &[&str]) {
        let status = git_in(&self.root()).unwrap().args(arguments).status();
        assert!(status.unwrap().success());
    }

    pub(super) fn context(&self) -> Context {
        Context {
            directory: self.root(),
            environment: BTreeMap::from([("HOME".into(), self.home.clone().into())]),
            policy_file: self.home.join("policy.toml"),
        }
    }

    /// Returns a shield that keeps values, and has not seen any source yet.
    pub(super) fn shield_before_start(&self, exemptions: Exemptions) -> StandIns {
        let inventory = Inventory::load(self.context(), Injection::None).unwrap();
        let mut stand_ins = StandIns::new(inventory, exemptions).unwrap();
        stand_ins.keep_below(&[self.root()]).unwrap();
        stand_ins.find_repositories(&[self.root()]);
        stand_ins
    }

    /// Returns a shield that has started with `.env`, if there is one.
    pub(super) fn shield(&self) -> StandIns {
        self.shield_passing(&[])
    }

    /// Does as [`Self::shield`], with `--pass` for each of `keys`.
    pub(super) fn shield_passing(&self, keys: &[&str]) -> StandIns {
        let mut stand_ins = self.shield_before_start(Exemptions {
            named: keys.iter().map(|key| key.to_string()).collect(),
            login: Vec::new(),
        });
        let mut files = Vec::new();
        if let Ok(bytes) = fs::read(self.path(".env")) {
            files.push((self.path(".env"), bytes));
        }
        stand_ins
            .begin(&mut Environment::new(), &mut files)
            .unwrap();
        stand_ins
    }

    /// Returns the source `name` as the agent sees it.
    pub(super) fn view(&self, stand_ins: &mut StandIns, name: &str) -> String {
        let view = stand_ins.view(&self.path(name), self.read(name).as_bytes());
        String::from_utf8(view.unwrap()).unwrap()
    }

    /// Saves the agent's `text` of the source `name` as the project's view does, or says why not.
    pub(super) fn save(
        &self,
        stand_ins: &mut StandIns,
        name: &str,
        text: &str,
    ) -> Result<(), String> {
        let path = self.path(name);
        let old = fs::read(&path).unwrap_or_default();
        let new = stand_ins.restore(&path, &old, text.as_bytes())?;
        stand_ins.expect_change(&path, &old, &new).unwrap();
        fs::write(&path, &new).unwrap();
        stand_ins.view(&path, &new).unwrap();
        Ok(())
    }
}
