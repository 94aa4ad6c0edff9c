//! What each settings file had before `init`, where that cannot be told afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use serde::{Deserialize, Serialize};

use super::{InstallError, JsonFile, Plan, Setup};

const VERSION: u32 = 1;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Receipt {
    pub agent: String,
    pub created_file: bool,
    pub created_folder: bool,
    /// JSON pointers to what `init` filled or replaced, and `uninstall` must therefore not remove.
    pub existed: Vec<String>,
    /// Pointers to what was made to hold the MCP server's entry, innermost first.
    #[serde(default)]
    pub created_for_server: Vec<String>,
    /// The user's own server of the same name: the fields that `init` set, null where there was none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Receipts {
    /// By the path of the settings file.
    pub installs: BTreeMap<String, Receipt>,
}

impl Receipt {
    /// For a file that has nothing of hushgate's yet.
    pub fn of(agent: &str, file: &JsonFile, existed: Vec<String>) -> Self {
        Self {
            existed,
            ..Self::of_path(agent, &file.path)
        }
    }

    pub fn of_path(agent: &str, path: &Path) -> Self {
        let (created_file, created_folder) = (
            path.symlink_metadata().is_err(),
            path.parent().is_some_and(|folder| !folder.exists()),
        );
        Self {
            agent: agent.to_owned(),
            created_file,
            created_folder,
            ..Self::default()
        }
    }
}

/// Managed settings get none: they may be written on another machine, and belong to no user.
impl Receipts {
    pub fn load(setup: &Setup) -> Result<Self, InstallError> {
        if setup.managed.is_some() {
            return Ok(Self::default());
        }
        Ok(files::read_record(&path(&setup.context)?, VERSION)?.unwrap_or_default())
    }

    pub fn save(&self, setup: &Setup, plan: &mut Plan) -> Result<(), InstallError> {
        if setup.managed.is_none() {
            let path = path(&setup.context)?;
            let after = (!self.installs.is_empty())
                .then(|| files::record_bytes(&path, VERSION, self))
                .transpose()?;
            plan.replace(&path, super::current(&path)?, after, 0o600, Vec::new());
        }
        Ok(())
    }
}

fn path(context: &Context) -> Result<PathBuf, InstallError> {
    Ok(context
        .data_folder()
        .ok_or(InstallError::NoHome)?
        .join("installed.json"))
}
