//! Everything that the search for secrets takes from the process, as a value that a demo or a test can make up.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hushgate_store::Store;

#[derive(Clone)]
pub struct Context {
    pub directory: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// The organisation's config. No variable moves it, so a user cannot step around it.
    pub policy_file: PathBuf,
}

impl Context {
    /// Set inside the sandbox.
    pub const SHIELD: &str = "HUSHGATE_SHIELD";
    /// The variable with the broker's address.
    pub const BROKER: &str = "HUSHGATE_BROKER";

    pub fn of_process() -> Self {
        let environment: BTreeMap<_, _> = std::env::vars_os().collect();
        // The working directory may have been deleted.
        let directory = std::env::current_dir()
            .ok()
            .or_else(|| environment.get(OsStr::new("PWD")).map(PathBuf::from));
        Self {
            directory: directory.unwrap_or_else(|| "/".into()),
            environment,
            policy_file: "/etc/hushgate/policy.toml".into(),
        }
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// Whether this process has stand-ins, and the broker as its proxy.
    pub fn is_brokered(&self) -> bool {
        self.variable(Self::BROKER).is_some()
    }

    pub fn home(&self) -> Option<&Path> {
        self.variable("HOME").map(Path::new)
    }

    /// The path in `variable`, or else `default` in the home folder.
    pub fn path_in(&self, variable: &str, default: &str) -> Option<PathBuf> {
        let chosen = self
            .variable(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        chosen.or_else(|| Some(self.home()?.join(default)))
    }

    pub fn config_folder(&self) -> Option<PathBuf> {
        Some(self.path_in("XDG_CONFIG_HOME", ".config")?.join("hushgate"))
    }

    pub fn data_folder(&self) -> Option<PathBuf> {
        Some(
            self.path_in("XDG_DATA_HOME", ".local/share")?
                .join("hushgate"),
        )
    }

    pub fn state_folder(&self) -> Option<PathBuf> {
        Some(
            self.path_in("XDG_STATE_HOME", ".local/state")?
                .join("hushgate"),
        )
    }

    pub fn store(&self) -> Option<Store> {
        Some(Store {
            path: self.data_folder()?.join("secrets.store"),
            key_folder: self.config_folder()?.join("keys"),
            runtime_folder: self.variable("XDG_RUNTIME_DIR").map(Into::into),
        })
    }

    /// `path` from `base`, with a leading `~` or `$HOME` expanded.
    pub fn resolve(&self, base: &Path, path: &Path) -> PathBuf {
        let in_home = ["~", "$HOME", "${HOME}"]
            .iter()
            .find_map(|sign| path.strip_prefix(sign).ok());
        let joined = in_home
            .zip(self.home())
            .map_or_else(|| base.join(path), |(rest, home)| home.join(rest));
        joined.components().collect()
    }

    /// `path` as a person would write it from here.
    pub fn shorten(&self, path: &Path) -> String {
        match (
            path.strip_prefix(&self.directory),
            self.home().map(|home| path.strip_prefix(home)),
        ) {
            (Ok(rest), _) if Some(self.directory.as_path()) != self.home() && rest != "" => {
                rest.display().to_string()
            }
            (_, Some(Ok(rest))) => Path::new("~").join(rest).display().to_string(),
            _ => path.display().to_string(),
        }
    }

    pub fn project_root(&self) -> PathBuf {
        self.project_folders(&self.directory)
            .into_iter()
            .next()
            .unwrap_or_else(|| self.directory.clone())
    }

    /// The folders from the project's root down to `directory`.
    ///
    /// The root is the repository's; a submodule or a nested worktree belongs to the repository around it. Outside a
    /// repository the walk stops below the home folder, and below a folder such as `/tmp` that anyone can write to.
    pub fn project_folders(&self, directory: &Path) -> Vec<PathBuf> {
        let is_shared = |folder: &Path| {
            folder
                .metadata()
                .is_ok_and(|found| found.permissions().mode() & 0o1002 == 0o1002)
        };
        let mut folders = Vec::new();
        let mut worktree = None;
        for folder in directory.ancestors() {
            if !folders.is_empty()
                && (Some(folder) == self.home() || folder.parent().is_none() || is_shared(folder))
            {
                folders.truncate(worktree.unwrap_or(folders.len()));
                break;
            }
            folders.push(folder.to_owned());
            match folder.join(".git").metadata() {
                Ok(git) if git.is_dir() => break,
                Ok(_) => worktree = Some(folders.len()),
                Err(_) => {}
            }
        }
        folders.reverse();
        folders
    }
}
