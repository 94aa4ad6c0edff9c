//! What each settings file had before `init`, where that cannot be told afterwards.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hushgate_sources::{Context, files};
use serde::{Deserialize, Serialize};

use super::{InstallError, Plan};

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
}

#[derive(Default, Deserialize, Serialize)]
pub struct Receipts {
    /// By the path of the settings file.
    pub installs: BTreeMap<String, Receipt>,
}

impl Receipts {
    pub fn load(context: &Context) -> Result<Self, InstallError> {
        Ok(files::read_record(&path(context)?, VERSION)?.unwrap_or_default())
    }

    pub fn save(&self, context: &Context, plan: &mut Plan) -> Result<(), InstallError> {
        let path = path(context)?;
        let after = (!self.installs.is_empty()).then(|| files::record_bytes(&path, VERSION, self)).transpose()?;
        plan.replace(&path, super::current(&path)?, after, 0o600, Vec::new());
        Ok(())
    }
}

fn path(context: &Context) -> Result<PathBuf, InstallError> {
    Ok(context.data_folder().ok_or(InstallError::NoHome)?.join("installed.json"))
}
