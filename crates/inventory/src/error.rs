use std::path::PathBuf;
use std::{fmt, io};

use hushgate_core::ConfigError;

/// Stops the work: masking without these secrets would let them through.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: larger than 8 MiB, the limit for a source of secrets; split it, or move it out of the project", .0.display())]
    TooLarge(PathBuf),
    #[error("{}: more than 10,000 secrets in all, which is the limit; remove those no longer in use", .0.display())]
    TooMany(PathBuf),
    #[error("{}: line {line}: ${{…}} references grow past 8 MiB; remove the repeated references", path.display())]
    Expansion { path: PathBuf, line: usize },
    #[error("{}: {error}", path.display())]
    Config { path: PathBuf, error: ConfigError },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("{}: a symbolic link to a file outside the project, which is not used until the user runs `hushgate trust`, or lists that file under `files` in ~/.config/hushgate/config.toml", .0.display())]
    Escapes(PathBuf),
    #[error("{}: {reason}", path.display())]
    Unusable { path: PathBuf, reason: String },
}

impl Error {
    #[doc(hidden)]
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io {
            path: path.into(),
            error,
        }
    }
}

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    pub path: PathBuf,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.message)
    }
}
