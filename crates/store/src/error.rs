//! Says why the store cannot be used, or why something cannot be put in it.

use std::io;
use std::path::{Path, PathBuf};

/// A problem with one file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    /// The file that could not be read or written.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The reason why a store or a backup cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// The key comes from the keychain or a passphrase, and this login does not have it.
    #[error("the store is locked until you run `hushgate secret unlock`")]
    Locked,
    /// The file is not whole, or is no store.
    #[error(
        "damaged, and left as it is; restore it from a backup, or move it away and import an export"
    )]
    Damaged,
    /// The file has a later version of the format.
    #[error("written by a newer hushgate, and left as it is; upgrade this one")]
    Newer,
    /// The file is whole, but the key does not open it.
    #[error("wrong key or passphrase; nothing was changed")]
    WrongKey,
    /// The key is missing from the place that is named.
    #[error("its key is not in {0}; put it back, or move the store away and import an export")]
    NoKey(String),
    /// The keychain failed, for the reason that is given.
    #[error("the keychain cannot be used ({0})")]
    Keychain(String),
    /// The unlocked key could not be kept for this login.
    #[error("the unlocked key cannot be kept in memory ({0}), so hooks could not mask its values")]
    NoCache(io::Error),
    /// The contents exceed the format's limits.
    #[error("more than 5,000 secrets or 8 MiB, which is the limit; remove those no longer in use")]
    TooLarge,
    /// The system refused an operation.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Problem {
    /// Makes an error that names `path` as the file with this problem.
    pub(crate) fn at(self, path: &Path) -> Error {
        Error {
            path: path.to_owned(),
            problem: self,
        }
    }

    /// Returns fixed words for the log, which leave out whatever the keychain's server said.
    pub(crate) fn summary(&self) -> &'static str {
        match self {
            Self::Locked => "locked",
            Self::Damaged => "damaged",
            Self::Newer => "newer format",
            Self::WrongKey => "wrong key",
            Self::NoKey(_) => "missing key",
            Self::Keychain(_) => "unusable keychain",
            Self::NoCache(_) => "no memory for the key",
            Self::TooLarge => "too large",
            Self::Io(_) => "I/O error",
        }
    }

    /// Returns the system's error, if that is what caused the problem.
    pub(crate) fn io_cause(&self) -> Option<&io::Error> {
        match self {
            Self::NoCache(error) | Self::Io(error) => Some(error),
            _ => None,
        }
    }
}

/// The reason why a name, a scope or a value cannot be stored.
///
/// No message quotes the input, which may be a value in the wrong place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// The key cannot name a variable.
    #[error("a key has only ASCII letters, digits and _, and does not start with a digit")]
    Key,
    /// The scope is not one that a guest can have.
    #[error(
        "a guest's scope is a path below its home, of letters, digits and . _ - with no . or .. \
         part"
    )]
    GuestScope,
    /// The scope is not one that this machine can have.
    #[error(
        "a scope is a folder such as ~/work or /srv/app, with no . or .. part or control character"
    )]
    Scope,
    /// The guest's name or its connection has a character that is not allowed.
    #[error("a guest's name has only letters, digits and . _ -, and starts with a letter or digit")]
    GuestName,
    /// The value has a zero byte.
    #[error("a value cannot hold a zero byte, because no environment can")]
    ZeroByte,
    /// The value is too long for an environment.
    #[error("a value may have 100 KiB")]
    TooLarge,
}
