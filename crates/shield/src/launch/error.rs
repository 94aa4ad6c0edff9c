//! Why a shield did not run its command.

use std::io;
use std::path::PathBuf;

use crate::sandbox::inputs::Unfit;

/// Why a shield did not run its command. A variant with a source is printed before that.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `HOME` is missing, or is not an absolute path.
    #[error("HOME is not set")]
    NoHome,
    /// A folder cannot be a project.
    #[error(transparent)]
    Folder(#[from] Unfit),
    /// The secrets cannot be found, or hushgate's own state cannot be read.
    #[error(transparent)]
    Secrets(#[from] hushgate_inventory::Error),
    /// There is nowhere to keep the values of the projects' sources.
    #[error("the values here cannot be kept safe, so nothing was run")]
    CannotKeep(#[source] hushgate_inventory::Error),
    /// The environment or a source cannot be given its stand-ins.
    #[error("nothing was run")]
    NoStandIns(#[source] hushgate_inventory::Error),
    /// A key that is to pass is no secret here. It is not named, because it may be a value.
    #[error("--pass takes the name of a secret here, as `hushgate keys` lists them")]
    UnknownKey,
    /// A path that is to be shown cannot be found.
    #[error("{}: {cause}", path.display())]
    NotReadable {
        /// The path as the person gave it.
        path: PathBuf,
        /// Why it has no real path.
        cause: io::Error,
    },
    /// The broker or the sandbox could not be set up.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Returns whether the mistake is in the person's arguments.
    pub fn is_wrong_call(&self) -> bool {
        matches!(
            self,
            Self::Folder(Unfit::NoFolder(_)) | Self::UnknownKey | Self::NotReadable { .. }
        )
    }
}
