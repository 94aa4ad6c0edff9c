//! Works out what `init` and `uninstall` will change, in full, before anything is written.
//!
//! Each client says what it needs in its settings for a [`Setup`]. The editors for JSON and TOML
//! work out the new text of each file, and add it to a [`Plan`]. The user reviews the plan, and
//! only [`Plan::apply`] changes the settings. Receipts record what each file had before, so that
//! `uninstall` takes out exactly what `init` put in.
//!
//! Security property: settings may hold secrets, so no error and no line of the log quotes one of
//! these files. A parser's error is reduced to its position.

pub(crate) mod entries;
mod json_file;
mod plan;
pub mod policy;
mod program;
mod reading;
mod receipt;
mod setup;
mod toml_file;

use std::path::{Path, PathBuf};

use hushgate_inventory::Error;

pub use self::json_file::JsonFile;
pub use self::plan::{Change, Plan};
pub(crate) use self::program::on_path;
pub use self::program::{keep_program, this_program};
pub(crate) use self::reading::{parse_settings, settings};
pub(crate) use self::receipt::{Receipt, Receipts};
pub use self::setup::Setup;
pub(crate) use self::setup::SystemPath;
pub(crate) use self::toml_file::{IfBlank, TomlFile};

/// The line of a change's summary that tells of the MCP server.
pub(crate) const SERVER_SUMMARY: &str =
    "the MCP server `hushgate`, whose tools use secrets by name";

/// A reason that no plan could be made.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// A file could not be read.
    #[error(transparent)]
    File(#[from] Error),

    /// A file of settings cannot be understood or edited. The reason quotes none of its values.
    #[error("{}: {reason}; the file was left as it is. Fix it and try again", path.display())]
    Settings { path: PathBuf, reason: String },

    /// The user has no home folder.
    #[error("HOME is not set, so there is nowhere to install")]
    NoHome,

    /// A path that must be written into the settings is not UTF-8.
    #[error("{}: an agent's settings can only name paths that are UTF-8", .0.display())]
    NotUnicode(PathBuf),
}

impl InstallError {
    /// Makes the error for the settings at `path`.
    pub(crate) fn settings(path: &Path, reason: impl Into<String>) -> Self {
        Self::Settings {
            path: path.to_owned(),
            reason: reason.into(),
        }
    }
}

/// Returns `path` as the text that goes into a client's settings.
pub(crate) fn as_text(path: &Path) -> Result<&str, InstallError> {
    path.to_str()
        .ok_or_else(|| InstallError::NotUnicode(path.to_owned()))
}
