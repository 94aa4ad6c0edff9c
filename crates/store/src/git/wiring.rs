//! Makes git ask hushgate for the hosts that have a stored token.
//!
//! The settings are in a file of hushgate's own, which the user's global git config includes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hushgate_core::quote;
use hushgate_platform::{debug, disk};

use super::include;
use crate::{Contents, Error, Problem, forge};

/// The mode of a git config that hushgate has to make.
const NEW_CONFIG_MODE: u32 = 0o644;

/// The folders that have a token, for each host.
type FoldersByHost = BTreeMap<String, BTreeSet<PathBuf>>;

/// The files through which git finds hushgate.
pub struct Wiring {
    /// The config that hushgate writes whole.
    pub own_file: PathBuf,
    /// The user's global configs, in the order in which git reads them.
    pub user_files: Vec<PathBuf>,
    /// The folder that `~` in a scope stands for.
    pub home: PathBuf,
}

/// Whether a user's config is to include hushgate's.
#[derive(Clone, Copy)]
enum Include {
    Present,
    Absent,
}

impl Wiring {
    /// Returns whether hushgate's own config exists.
    pub fn is_wired(&self) -> bool {
        self.own_file.exists()
    }

    /// Makes git ask `program` for the hosts of the tokens in `contents`.
    ///
    /// Returns the user's config that includes hushgate's. With no token, it undoes the wiring and
    /// returns `None`.
    pub fn update(&self, contents: &Contents, program: &Path) -> Result<Option<&Path>, Error> {
        let folders = self.folders_by_host(contents);
        let including = match self.last_config() {
            Some(path) if !folders.is_empty() => path,
            _ => {
                self.remove()?;
                return Ok(None);
            }
        };

        disk::write_private(&self.own_file, own_config(&folders, program).as_bytes())
            .map_err(|error| Problem::Io(error).at(&self.own_file))?;
        for path in &self.user_files {
            let include = if path == including {
                Include::Present
            } else {
                Include::Absent
            };
            self.edit(path, include)
                .map_err(|error| Problem::Io(error).at(path))?;
        }
        debug!("git is set to ask hushgate for tokens", config = including);
        Ok(Some(including))
    }

    /// Takes hushgate out of the user's configs, and deletes its own.
    pub fn remove(&self) -> Result<(), Error> {
        if !self.is_wired() {
            return Ok(());
        }

        for path in &self.user_files {
            self.edit(path, Include::Absent)
                .map_err(|error| Problem::Io(error).at(path))?;
        }
        fs::remove_file(&self.own_file).map_err(|error| Problem::Io(error).at(&self.own_file))
    }

    fn folders_by_host(&self, contents: &Contents) -> FoldersByHost {
        let mut folders = FoldersByHost::new();
        for (slot, entry) in contents.of(&None) {
            if let Some(login) = forge::login(slot, entry) {
                let folder = slot.scope.folder(&self.home);
                folders.entry(login.host).or_default().insert(folder);
            }
        }
        folders
    }

    /// Returns the last of the user's configs that exists, or else the last that could.
    fn last_config(&self) -> Option<&Path> {
        let existing = self.user_files.iter().rfind(|path| path.exists());
        existing.or(self.user_files.last()).map(PathBuf::as_path)
    }

    /// Adds the include to the user's config at `path`, or takes it out.
    fn edit(&self, path: &Path, include: Include) -> io::Result<()> {
        if path.exists() && !path.is_file() {
            debug!(
                "left a git config alone, because it is not a regular file",
                path = path
            );
            return match include {
                Include::Present => Err(io::Error::other("not a regular file")),
                Include::Absent => Ok(()),
            };
        }

        let old = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(error),
        };
        let setting = format!("path = {}", config_quoted(&self.own_file.to_string_lossy()));
        let new = match include {
            Include::Present => include::with(&old, &setting),
            Include::Absent => include::without(&old, &setting),
        };

        if new == old {
            Ok(())
        } else if new.is_empty() && !path.is_symlink() {
            fs::remove_file(path)
        } else {
            disk::write_atomic(path, &new, NEW_CONFIG_MODE)
        }
    }
}

/// Returns the text of hushgate's own config.
fn own_config(folders: &FoldersByHost, program: &Path) -> String {
    let command = format!(
        "!{} git-credential",
        quote::word(&program.to_string_lossy())
    );
    let helper = config_quoted(&command);

    let mut config = "# hushgate writes this file. It holds no secret.\n".to_owned();
    for (host, folders) in folders {
        // The empty helper drops all that were set before it.
        config += &format!("[credential \"https://{host}\"]\n\thelper =\n\thelper = {helper}\n");

        // With these, the helper knows a scope even while the store is locked.
        config += &format!("[hushgate \"{host}\"]\n");
        for folder in folders {
            config += &format!("\tscope = {}\n", config_quoted(&folder.to_string_lossy()));
        }
    }
    config
}

/// Returns `text` as a quoted value of a git config.
pub fn config_quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::contents;

    #[test]
    fn a_quoted_value_cannot_start_another_setting() {
        assert_eq!(config_quoted("a\"\n[b]\\"), r#""a\"\n[b]\\""#);
    }

    #[test]
    fn the_wiring_holds_no_token_and_goes_with_the_last_one() {
        let folder = tempfile::tempdir().unwrap();
        let existing = folder.path().join("config");
        let missing = folder.path().join(".gitconfig");
        fs::write(&existing, "[user]\n").unwrap();
        let wiring = Wiring {
            own_file: folder.path().join("own"),
            user_files: vec![existing.clone(), missing.clone()],
            home: "/h".into(),
        };
        let program = Path::new("/my bin/hg");

        let including = wiring.update(&contents("[work]\nGH_TOKEN=made-up"), program);

        assert_eq!(including.unwrap(), Some(existing.as_path()));
        assert_eq!(
            fs::read_to_string(&wiring.own_file).unwrap(),
            "# hushgate writes this file. It holds no secret.\n\
             [credential \"https://github.com\"]\n\
             \thelper =\n\
             \thelper = \"!'/my bin/hg' git-credential\"\n\
             [hushgate \"github.com\"]\n\
             \tscope = \"/h/work\"\n"
        );

        assert_eq!(wiring.update(&contents("OTHER=v"), program).unwrap(), None);
        assert_eq!(fs::read_to_string(&existing).unwrap(), "[user]\n");
        assert!(!wiring.is_wired() && !missing.exists());
    }
}
