//! The project configs that a person has accepted, each pinned to its place and its content.
//!
//! Security property: a config that has changed or moved is not trusted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::ConfigFile;
use crate::{Context, Error, files};

const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
struct Record {
    /// The SHA-256 of each config, by its real path.
    configs: BTreeMap<String, String>,
}

pub fn is_trusted(context: &Context, file: &ConfigFile) -> Result<bool, Error> {
    let Some(path) = record_path(context) else { return Ok(false) };
    let record: Record = files::read_record(&path, VERSION)?.unwrap_or_default();
    Ok(record.configs.get(&place(&file.path)?) == Some(&files::digest(&file.bytes)))
}

pub fn trust(context: &Context, file: &ConfigFile) -> Result<(), Error> {
    let reason = "cannot be trusted, because HOME is not set".to_owned();
    let path = record_path(context).ok_or(Error::Unusable { path: file.path.clone(), reason })?;
    let _lock = files::lock_folder_of(&path)?;
    let mut record: Record = files::read_record(&path, VERSION)?.unwrap_or_default();
    record.configs.insert(place(&file.path)?, files::digest(&file.bytes));
    files::write_atomic(&path, &files::record_bytes(&path, VERSION, &record)?, 0o600)
}

fn record_path(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("trusted.json"))
}

/// The folder is resolved, not the file: a link to a trusted config must not carry its trust into another project.
fn place(path: &Path) -> Result<String, Error> {
    let folder = path.with_file_name(".").canonicalize().map_err(Error::io(path))?;
    Ok(folder.join(crate::config::PROJECT_FILE).to_string_lossy().into_owned())
}
