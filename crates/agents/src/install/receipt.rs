//! Records what each file of settings had before `init`, where that cannot be told afterwards.
//!
//! Managed settings get no receipts: they may be written on another machine, and belong to no user.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plan::PRIVATE_MODE;
use super::reading::current_bytes;
use super::{InstallError, Plan, Setup};

/// The name of the file of receipts in hushgate's data folder.
const FILE_NAME: &str = "installed.json";

/// The version of that file's format.
const VERSION: u32 = 1;

/// What one file of settings was like before `init`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Receipt {
    /// The name of the agent whose file it is.
    pub agent: String,
    /// Whether `init` made the file.
    pub created_file: bool,
    /// Whether `init` made the file's folder.
    pub created_folder: bool,
    /// JSON pointers to what `init` filled or replaced, and `uninstall` must therefore not remove.
    pub existed: Vec<String>,
    /// JSON pointers to what was made to hold the MCP server's entry, innermost first.
    #[serde(default)]
    pub created_for_server: Vec<String>,
    /// The old values of the fields that `init` set in the user's own server of the same name.
    ///
    /// The keys are JSON pointers, and a value is null where there was no such field.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced: BTreeMap<String, Value>,
}

impl Receipt {
    /// Starts the receipt for the file at `path`, which has nothing of hushgate's yet.
    pub fn of_path(agent: &str, path: &Path) -> Self {
        Self {
            agent: agent.to_owned(),
            created_file: path.symlink_metadata().is_err(),
            created_folder: path.parent().is_some_and(|folder| !folder.exists()),
            ..Self::default()
        }
    }

    /// Returns whether the file had something of the user's at `pointer` before `init`.
    pub fn had(&self, pointer: &str) -> bool {
        self.existed.iter().any(|existing| existing == pointer)
    }
}

/// All of the user's receipts.
#[derive(Default, Deserialize, Serialize)]
pub struct Receipts {
    /// The receipt for each file of settings, by its path.
    pub installs: BTreeMap<String, Receipt>,
}

impl Receipts {
    /// Reads the receipts. A file that is damaged or newer is an error.
    pub(super) fn load(setup: &Setup) -> Result<Self, InstallError> {
        if setup.managed.is_some() {
            return Ok(Self::default());
        }

        let stored = files::read_record(&file_path(&setup.context)?, VERSION)?;
        Ok(stored.unwrap_or_default())
    }

    /// Plans to write the receipts, or to remove their file if none is left.
    pub(super) fn save(&self, setup: &Setup, plan: &mut Plan) -> Result<(), InstallError> {
        if setup.managed.is_some() {
            return Ok(());
        }

        let path = file_path(&setup.context)?;
        if self.installs.is_empty() {
            plan.remove(&path, current_bytes(&path)?, Vec::new());
        } else {
            let bytes = files::record_bytes(&path, VERSION, self)?;
            plan.write_own(&path, bytes, PRIVATE_MODE)?;
        }
        Ok(())
    }
}

fn file_path(context: &Context) -> Result<PathBuf, InstallError> {
    let folder = context.data_folder().ok_or(InstallError::NoHome)?;
    Ok(folder.join(FILE_NAME))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    const STORED: &str = "../home/.local/share/hushgate/installed.json";

    fn save(receipts: &Receipts, setup: &Setup) {
        let mut plan = Plan::new(setup);
        receipts.save(setup, &mut plan).unwrap();
        plan.apply().unwrap();
    }

    fn one_receipt() -> Receipts {
        let receipt = Receipt {
            existed: vec!["/hooks".to_owned()],
            ..Receipt::default()
        };
        Receipts {
            installs: BTreeMap::from([("/a.json".to_owned(), receipt)]),
        }
    }

    #[test]
    fn a_receipt_tells_what_init_must_make() {
        let project = Project::new();
        let existing = project.write("a/settings.json", "{}");
        let dangling = existing.with_file_name("link.json");
        std::os::unix::fs::symlink("nowhere", &dangling).unwrap();

        for (path, expected) in [
            (existing.with_file_name("new.json"), [true, false]),
            (existing.with_file_name("b/new.json"), [true, true]),
            (dangling, [false, false]),
            (existing, [false, false]),
        ] {
            let receipt = Receipt::of_path("robot", &path);
            assert_eq!([receipt.created_file, receipt.created_folder], expected);
        }
    }

    #[test]
    fn receipts_are_read_back_and_their_file_goes_with_the_last() {
        let project = Project::new();
        let setup = project.setup();

        save(&one_receipt(), &setup);
        let loaded = Receipts::load(&setup).unwrap();
        save(&Receipts::default(), &setup);

        assert!(loaded.installs["/a.json"].had("/hooks"));
        assert!(!loaded.installs["/a.json"].had("/hooks/Stop"));
        assert!(!file_path(&setup.context).unwrap().exists());
    }

    #[test]
    fn damaged_or_newer_receipts_are_an_error() {
        let project = Project::new();
        for text in ["{", r#"{"version": 2, "installs": {}}"#] {
            project.write(STORED, text);
            assert!(Receipts::load(&project.setup()).is_err(), "{text}");
        }
    }

    #[test]
    fn managed_settings_neither_read_nor_write_the_users_receipts() {
        let project = Project::new();
        let path = project.write(STORED, "{");
        let mut setup = project.setup();
        setup.managed = Some(project.context.directory.clone());

        assert!(Receipts::load(&setup).unwrap().installs.is_empty());
        save(&one_receipt(), &setup);

        assert_eq!(std::fs::read(path).unwrap(), b"{");
    }
}
