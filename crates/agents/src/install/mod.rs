//! What `init` and `uninstall` will do, worked out in full before anything is written.

mod json_file;
mod receipt;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushgate_sources::files::{self, Content};
use hushgate_sources::{Context, Error};

pub(crate) use self::json_file::JsonFile;
pub(crate) use self::receipt::{Receipt, Receipts};

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error(transparent)]
    File(#[from] Error),
    #[error("{}: {reason}; the file was left as it is. Fix it and try again", path.display())]
    Settings { path: PathBuf, reason: String },
    #[error("HOME is not set, so there is nowhere to install")]
    NoHome,
    #[error("{}: an agent's settings can only name paths that are UTF-8", .0.display())]
    NotUnicode(PathBuf),
}

pub struct Setup {
    pub context: Context,
    /// The project's root, or `None` for all of the user's projects.
    pub project: Option<PathBuf>,
    pub program: PathBuf,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What will keep the protection from working in full.
    pub warnings: Vec<String>,
}

pub struct Change {
    pub path: PathBuf,
    /// For the user to review; empty for hushgate's own book-keeping.
    pub summary: Vec<String>,
    action: Action,
}

enum Action {
    /// `before` is what the plan was made from. No `after` removes the file.
    Replace {
        before: Option<Vec<u8>>,
        after: Option<Vec<u8>>,
        mode: u32,
    },
    RemoveOwnFolder,
    RemoveIfEmpty,
}

impl Plan {
    pub(crate) fn replace(
        &mut self,
        path: &Path,
        before: Option<Vec<u8>>,
        after: Option<Vec<u8>>,
        mode: u32,
        summary: Vec<String>,
    ) {
        if before != after {
            self.changes.push(Change {
                path: path.to_owned(),
                summary,
                action: Action::Replace { before, after, mode },
            });
        }
    }

    pub(crate) fn write_own(&mut self, path: &Path, content: impl Into<Vec<u8>>, mode: u32) -> Result<(), Error> {
        self.replace(path, current(path)?, Some(content.into()), mode, Vec::new());
        Ok(())
    }

    pub(crate) fn remove_own_folder(&mut self, path: &Path, summary: &str) {
        if path.exists() {
            self.changes.push(Change {
                path: path.to_owned(),
                summary: vec![summary.to_owned()],
                action: Action::RemoveOwnFolder,
            });
        }
    }

    pub(crate) fn remove_if_empty(&mut self, folder: &Path) {
        self.changes.push(Change { path: folder.to_owned(), summary: Vec::new(), action: Action::RemoveIfEmpty });
    }

    /// Refuses if a file has changed since the plan was made, such as while the user read it.
    pub fn apply(&self) -> Result<(), Error> {
        for Change { path, action, .. } in &self.changes {
            if matches!(action, Action::Replace { before, .. } if *before != current(path)?) {
                let reason = "changed in the meantime, so nothing was written; run the command again".to_owned();
                return Err(Error::Unusable { path: path.clone(), reason });
            }
        }
        for Change { path, action, .. } in &self.changes {
            let removal = match action {
                Action::Replace { after: Some(bytes), mode, .. } => {
                    files::write_atomic(path, bytes, *mode)?;
                    continue;
                }
                Action::Replace { after: None, .. } => fs::remove_file(path),
                Action::RemoveOwnFolder => fs::remove_dir_all(path),
                Action::RemoveIfEmpty => fs::remove_dir(path).or(Ok(())),
            };
            removal.or_else(|error| {
                if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(Error::Io { path: path.clone(), error }) }
            })?;
        }
        Ok(())
    }
}

fn current(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(Some(bytes.to_vec())),
        Content::Absent if !path.exists() => Ok(None),
        _ => Err(Error::Unusable { path: path.to_owned(), reason: "not a regular file".to_owned() }),
    }
}

pub(crate) fn as_text(path: &Path) -> Result<&str, InstallError> {
    path.to_str().ok_or_else(|| InstallError::NotUnicode(path.to_owned()))
}

/// The first file called `name` in the folders of `PATH`.
pub(crate) fn on_path(context: &Context, name: &str) -> Option<PathBuf> {
    let folders = context.variable("PATH").into_iter().flat_map(std::env::split_paths);
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// This program. A link on `PATH` is preferred, because a package manager keeps it valid across upgrades.
pub fn this_program(context: &Context) -> std::io::Result<PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    Ok(on_path(context, "hushgate")
        .filter(|link| link.canonicalize().is_ok_and(|target| target == real))
        .unwrap_or(real))
}
