use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("the store is locked until you run `hushgate secret unlock`")]
    Locked,
    #[error(
        "damaged, and left as it is; restore it from a backup, or move it away and import an export"
    )]
    Damaged,
    #[error("written by a newer hushgate, and left as it is; upgrade this one")]
    Newer,
    #[error("wrong key or passphrase; nothing was changed")]
    WrongKey,
    #[error("its key is not in {0}; put it back, or move the store away and import an export")]
    NoKey(String),
    #[error("the keychain cannot be used ({0})")]
    Keychain(String),
    #[error("the unlocked key cannot be kept in memory ({0}), so hooks could not mask its values")]
    NoCache(io::Error),
    #[error("more than 5,000 secrets or 8 MiB, which is the limit; remove those no longer in use")]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Problem {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error {
            path: path.to_owned(),
            problem: self,
        }
    }
}
