//! What `init` and `uninstall` will do, worked out in full before anything is written.

pub(crate) mod entries;
mod json_file;
pub mod policy;
mod program;
mod receipt;
mod toml_file;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushgate_core::agent_files::Scoped;
use hushgate_core::text::line_at;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Context, Error};

pub use self::json_file::JsonFile;
pub use self::program::{keep_program, this_program};
pub(crate) use self::receipt::{Receipt, Receipts};
pub(crate) use self::toml_file::TomlFile;
use crate::Agent;

pub(crate) const SERVER_SUMMARY: &str =
    "the MCP server `hushgate`, whose tools use secrets by name";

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

#[derive(Clone)]
pub struct Setup {
    pub context: Context,
    /// The project's root, or `None` for all of the user's projects.
    pub project: Option<PathBuf>,
    /// For everyone on a machine: the folder that stands for its `/`.
    pub managed: Option<PathBuf>,
    pub program: PathBuf,
}

/// A folder of managed settings on Linux, and on macOS.
pub(crate) struct SystemPath(pub &'static str, pub &'static str);

impl SystemPath {
    /// Returns the one for this system.
    pub const fn folder(&self) -> &'static str {
        if cfg!(target_os = "macos") {
            self.1
        } else {
            self.0
        }
    }

    pub fn join(&self, name: &str) -> PathBuf {
        Path::new(self.folder()).join(name)
    }
}

impl Setup {
    /// Where to write what the managed machine will have at `path`.
    pub(crate) fn system_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        self.managed.as_ref().map_or_else(
            || path.to_owned(),
            |root| root.join(path.strip_prefix("/").unwrap_or(path)),
        )
    }

    /// Of the places where `agent` reads a file, returns the one that this set-up is for.
    pub(crate) fn choose(
        &self,
        agent: &dyn Agent,
        file: &Scoped<&str>,
    ) -> Result<PathBuf, InstallError> {
        match (&self.managed, &self.project) {
            (Some(_), _) => {
                Ok(self.system_path(Path::new(agent.files().managed_folder).join(file.managed)))
            }
            (_, Some(root)) => Ok(root.join(file.project)),
            _ => Ok(agent
                .folder(&self.context)
                .ok_or(InstallError::NoHome)?
                .join(file.user)),
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What will keep the protection from working in full.
    pub warnings: Vec<String>,
    /// Whether every user must be able to read what it writes.
    is_public: bool,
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
    pub(crate) fn new(setup: &Setup) -> Self {
        Self {
            is_public: setup.managed.is_some(),
            ..Self::default()
        }
    }

    pub(crate) fn with_receipts(
        setup: &Setup,
        work: impl FnOnce(&mut Receipts, &mut Self) -> Result<(), InstallError>,
    ) -> Result<Self, InstallError> {
        let (mut plan, mut receipts) = (Self::new(setup), Receipts::load(setup)?);
        work(&mut receipts, &mut plan)?;
        receipts.save(setup, &mut plan)?;
        Ok(plan)
    }

    /// For a new file.
    fn settings_mode(&self) -> u32 {
        if self.is_public { 0o644 } else { 0o600 }
    }

    pub(crate) fn write_reviewed(
        &mut self,
        path: &Path,
        content: &str,
        summary: &str,
    ) -> Result<(), Error> {
        self.replace(
            path,
            current(path)?,
            Some(content.into()),
            0o644,
            vec![summary.to_owned()],
        );
        Ok(())
    }

    pub(crate) fn remove_own_file(&mut self, path: &Path) -> Result<(), Error> {
        if let Some(before) = current(path)? {
            self.replace(
                path,
                Some(before),
                None,
                0,
                vec!["remove the file".to_owned()],
            );
            path.parent()
                .into_iter()
                .for_each(|folder| self.remove_if_empty(folder));
        }
        Ok(())
    }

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
                action: Action::Replace {
                    before,
                    after,
                    mode,
                },
            });
        }
    }

    pub(crate) fn write_own(
        &mut self,
        path: &Path,
        content: impl Into<Vec<u8>>,
        mode: u32,
    ) -> Result<(), Error> {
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
        self.changes.push(Change {
            path: folder.to_owned(),
            summary: Vec::new(),
            action: Action::RemoveIfEmpty,
        });
    }

    /// Refuses if a file has changed since the plan was made, such as while the user read it.
    pub fn apply(&self) -> Result<(), Error> {
        for Change { path, action, .. } in &self.changes {
            if matches!(action, Action::Replace { before, .. } if *before != current(path)?) {
                let reason =
                    "changed in the meantime, so nothing was written; run the command again"
                        .to_owned();
                return Err(Error::Unusable {
                    path: path.clone(),
                    reason,
                });
            }
        }
        for Change { path, action, .. } in &self.changes {
            let removal = match action {
                Action::Replace {
                    after: Some(bytes),
                    mode,
                    ..
                } => {
                    files::write_atomic(path, bytes, *mode)?;
                    continue;
                }
                Action::Replace { after: None, .. } => fs::remove_file(path),
                Action::RemoveOwnFolder => fs::remove_dir_all(path),
                Action::RemoveIfEmpty => fs::remove_dir(path).or(Ok(())),
            };
            removal.or_else(|error| {
                if error.kind() == ErrorKind::NotFound {
                    Ok(())
                } else {
                    Err(Error::Io {
                        path: path.clone(),
                        error,
                    })
                }
            })?;
        }
        Ok(())
    }
}

fn current(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(Some(bytes.to_vec())),
        Content::Absent if !path.exists() => Ok(None),
        _ => Err(Error::Unusable {
            path: path.to_owned(),
            reason: "not a regular file".to_owned(),
        }),
    }
}

/// The bytes, if there is a file, and their text. What would not be written back the same is refused.
fn current_text(path: &Path) -> Result<(Option<Vec<u8>>, String), InstallError> {
    let before = current(path)?;
    let text = files::decode(before.as_deref().unwrap_or_default()).into_owned();
    if before
        .as_ref()
        .is_some_and(|before| *before != files::encode_like(before, text.as_bytes()))
    {
        return Err(InstallError::Settings {
            path: path.to_owned(),
            reason: "not valid UTF-8".to_owned(),
        });
    }
    Ok((before, text))
}

/// A client's settings in JSON or TOML, for reading alone. Null if there is no file.
pub(crate) fn settings(path: &Path) -> Result<serde_json::Value, InstallError> {
    let Content::Bytes(bytes) = files::read(path)? else {
        return Ok(serde_json::Value::Null);
    };
    parse_settings(path, &files::decode(&bytes))
}

/// Parses `text` in the syntax that the name of `path` tells.
pub(crate) fn parse_settings(path: &Path, text: &str) -> Result<serde_json::Value, InstallError> {
    let parsed = match path.extension().is_some_and(|end| end == "toml") {
        true => toml::from_str(text).map_err(|error| line_at(text, error.span())),
        false => jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|error| error.line_display()),
    };
    parsed.map_err(|line| InstallError::Settings {
        path: path.to_owned(),
        reason: format!("line {line}: its syntax is broken"),
    })
}

pub(crate) fn as_text(path: &Path) -> Result<&str, InstallError> {
    path.to_str()
        .ok_or_else(|| InstallError::NotUnicode(path.to_owned()))
}

/// The first file called `name` in the folders of `PATH`.
pub(crate) fn on_path(context: &Context, name: &str) -> Option<PathBuf> {
    let folders = context
        .variable("PATH")
        .into_iter()
        .flat_map(std::env::split_paths);
    folders
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}
