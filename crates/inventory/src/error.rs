//! Tells what went wrong in the search for secrets: errors stop the work, and warnings do not.

use std::path::PathBuf;
use std::{fmt, io};

use hushgate_core::ConfigError;

/// A failure that stops the work, because masking without these secrets would let them through.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is larger than any source may be.
    #[error(
        "{}: larger than 8 MiB, the limit for a source of secrets; split it, or move it out of \
         the project",
        .0.display()
    )]
    TooLarge(PathBuf),

    /// The source brings the number of secrets over the limit.
    #[error(
        "{}: more than 10,000 secrets in all, which is the limit; remove those no longer in use",
        .0.display()
    )]
    TooMany(PathBuf),

    /// The references in an env file expand to more than any source may hold.
    #[error(
        "{}: line {line}: ${{…}} references grow past 8 MiB; remove the repeated references",
        path.display()
    )]
    Expansion { path: PathBuf, line: usize },

    /// A config file is not valid.
    #[error("{}: {error}", path.display())]
    Config { path: PathBuf, error: ConfigError },

    /// A file could not be read or written.
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },

    /// An env file links to a file outside the project, and no person has accepted that.
    #[error(
        "{}: a symbolic link to a file outside the project, which is not used until the user runs \
         `hushgate trust`, or lists that file under `files` in ~/.config/hushgate/config.toml",
        .0.display()
    )]
    Escapes(PathBuf),

    /// A file cannot be used, for a reason that quotes no value.
    #[error("{}: {reason}", path.display())]
    Unusable { path: PathBuf, reason: String },
}

impl Error {
    /// Returns a function, for `map_err`, that adds `path` to an I/O error.
    #[doc(hidden)]
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io {
            path: path.into(),
            error,
        }
    }

    /// Makes an [`Error::Unusable`].
    pub(crate) fn unusable(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self::Unusable {
            path: path.into(),
            reason: reason.into(),
        }
    }
}

/// What a warning is about. Each command chooses the kinds that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// Some secrets are unknown, so they may show.
    Unavailable,
    /// A value is too common to hide everywhere.
    Weak,
    /// Other programs read this line differently, or not at all.
    Reading,
    /// A project's config asks for more than an untrusted one may.
    Untrusted,
}

/// Something that the user should know, and that does not stop masking.
///
/// Its text is not masked. [`Inventory::warning_lines`](crate::Inventory::warning_lines) gives
/// lines that are safe to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    /// The file that it is about, or words such as "the environment".
    pub path: PathBuf,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.message)
    }
}
