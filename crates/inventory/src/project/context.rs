//! Holds all that the search for secrets takes from the process, as a value that a demo or a test
//! can make up.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;
use hushgate_store::Store;

/// The ways in which a path can start at the home folder.
const HOME_SIGNS: [&str; 3] = ["~", "$HOME", "${HOME}"];

/// The mode bits of a folder such as `/tmp`: it is sticky, and anyone can write to it.
const SHARED_FOLDER: u32 = 0o1002;

/// The surroundings of a process.
#[derive(Clone)]
pub struct Context {
    /// The working directory.
    pub directory: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// The organisation's config. No variable moves it, so a user cannot step around it.
    pub policy_file: PathBuf,
}

impl Context {
    /// The variable that is set inside the sandbox.
    pub const SHIELD: &str = "HUSHGATE_SHIELD";
    /// The variable with the broker's address.
    pub const BROKER: &str = "HUSHGATE_BROKER";

    /// Returns the surroundings of this process.
    pub fn of_process() -> Self {
        let environment: BTreeMap<_, _> = std::env::vars_os().collect();
        let directory = std::env::current_dir().unwrap_or_else(|error| {
            // It may have been deleted.
            debug!(
                "cannot find the working directory, so PWD counts",
                cause = error
            );
            match environment.get(OsStr::new("PWD")) {
                Some(path) => PathBuf::from(path),
                None => PathBuf::from("/"),
            }
        });
        Self {
            directory,
            environment,
            policy_file: "/etc/hushgate/policy.toml".into(),
        }
    }

    /// Returns the value of a variable. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// Tells whether this process has stand-ins, and the broker as its proxy.
    pub fn is_brokered(&self) -> bool {
        self.variable(Self::BROKER).is_some()
    }

    /// Returns the home folder, going by `HOME` alone.
    pub fn home(&self) -> Option<&Path> {
        self.variable("HOME").map(Path::new)
    }

    /// Returns the folder that the store's scopes start from.
    pub(crate) fn home_or_root(&self) -> &Path {
        self.home().unwrap_or(Path::new("/"))
    }

    /// Returns the path in `variable` if that is absolute, or else `default` in the home folder.
    pub fn path_in(&self, variable: &str, default: &str) -> Option<PathBuf> {
        if let Some(chosen) = self.variable(variable).map(Path::new)
            && chosen.is_absolute()
        {
            return Some(chosen.to_owned());
        }
        Some(self.home()?.join(default))
    }

    /// Returns hushgate's folder for the user's config and for keys.
    pub fn config_folder(&self) -> Option<PathBuf> {
        self.own_folder("XDG_CONFIG_HOME", ".config")
    }

    /// Returns hushgate's folder for the store, and for all else that must not be lost.
    pub fn data_folder(&self) -> Option<PathBuf> {
        self.own_folder("XDG_DATA_HOME", ".local/share")
    }

    /// Returns hushgate's folder for the audit log and other state.
    pub fn state_folder(&self) -> Option<PathBuf> {
        self.own_folder("XDG_STATE_HOME", ".local/state")
    }

    fn own_folder(&self, variable: &str, default: &str) -> Option<PathBuf> {
        Some(self.path_in(variable, default)?.join("hushgate"))
    }

    /// Returns where the user's store is. It need not exist.
    pub fn store(&self) -> Option<Store> {
        Some(Store {
            path: self.data_folder()?.join("secrets.store"),
            key_folder: self.config_folder()?.join("keys"),
            runtime_folder: self.variable("XDG_RUNTIME_DIR").map(Into::into),
        })
    }

    /// Returns `path` as seen from `base`, with a leading `~` or `$HOME` expanded.
    pub fn resolve(&self, base: &Path, path: &Path) -> PathBuf {
        let below_home = HOME_SIGNS
            .iter()
            .find_map(|sign| path.strip_prefix(sign).ok());
        let joined = match (self.home(), below_home) {
            (Some(home), Some(rest)) => home.join(rest),
            _ => base.join(path),
        };
        joined.components().collect()
    }

    /// Returns `path` as a person would write it from the working directory.
    pub fn shorten(&self, path: &Path) -> String {
        let is_at_home = self.home() == Some(&self.directory);
        if !is_at_home
            && let Ok(rest) = path.strip_prefix(&self.directory)
            && rest != ""
        {
            return rest.display().to_string();
        }
        if let Some(home) = self.home()
            && let Ok(rest) = path.strip_prefix(home)
        {
            return Path::new("~").join(rest).display().to_string();
        }
        path.display().to_string()
    }

    /// Returns the root of the project that the working directory is in.
    pub fn project_root(&self) -> PathBuf {
        let root = self.project_folders(&self.directory).into_iter().next();
        root.unwrap_or_else(|| self.directory.clone())
    }

    /// Lists the folders from the project's root down to `directory`.
    ///
    /// The root is the repository's. A submodule or a nested worktree belongs to the repository
    /// around it. Outside a repository the walk stops below the home folder, and below a folder
    /// such as `/tmp` that anyone can write to.
    pub fn project_folders(&self, directory: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        // How many of the folders lead up to the outermost one whose `.git` is a file.
        let mut up_to_worktree = None;

        for folder in directory.ancestors() {
            if !folders.is_empty() && self.is_above_projects(folder) {
                if let Some(count) = up_to_worktree {
                    folders.truncate(count);
                }
                break;
            }
            folders.push(folder.to_owned());
            match folder.join(".git").metadata() {
                Ok(git) if git.is_dir() => break,
                Ok(_) => up_to_worktree = Some(folders.len()),
                Err(_) => {}
            }
        }

        folders.reverse();
        folders
    }

    /// Tells whether `folder` is the home folder, the root, or one that all users share.
    pub(crate) fn is_above_projects(&self, folder: &Path) -> bool {
        Some(folder) == self.home() || folder.parent().is_none() || is_shared(folder)
    }
}

fn is_shared(folder: &Path) -> bool {
    folder
        .metadata()
        .is_ok_and(|metadata| metadata.permissions().mode() & SHARED_FOLDER == SHARED_FOLDER)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};

    use super::*;
    use crate::testing::Scratch;

    fn root_of(scratch: &Scratch, directory: &str) -> PathBuf {
        scratch.context.project_folders(&scratch.path(directory))[0].clone()
    }

    #[test]
    fn a_submodule_belongs_to_its_repository_and_a_lone_worktree_to_itself() {
        let scratch = Scratch::new();
        scratch.write("module/.git", "gitdir: elsewhere");
        scratch.write("~/trees/one/.git", "gitdir: elsewhere");

        assert_eq!(root_of(&scratch, "module/src"), scratch.path("~/project"));
        assert_eq!(
            root_of(&scratch, "~/trees/one/src"),
            scratch.path("~/trees/one")
        );
    }

    #[test]
    fn without_a_repository_the_root_is_below_the_home_folder_or_a_shared_one() {
        let scratch = Scratch::new();
        let shared = scratch.path("~/shared");
        fs::create_dir(&shared).unwrap();
        fs::set_permissions(&shared, Permissions::from_mode(0o1777)).unwrap();

        assert_eq!(root_of(&scratch, "~/a/b"), scratch.path("~/a"));
        assert_eq!(root_of(&scratch, "~/shared/a/b"), shared.join("a"));
    }

    #[test]
    fn a_relative_or_empty_variable_moves_no_folder() {
        let mut scratch = Scratch::new();
        let usual = scratch.context.config_folder();

        for value in ["", "relative"] {
            scratch.export("XDG_CONFIG_HOME", value);
            assert_eq!(scratch.context.config_folder(), usual);
        }
        scratch.export("XDG_CONFIG_HOME", "/moved");
        assert_eq!(
            scratch.context.config_folder(),
            Some("/moved/hushgate".into())
        );
    }

    #[test]
    fn a_path_is_shortened_as_it_would_be_typed() {
        let scratch = Scratch::new();
        for name in ["a/.env", "~/.netrc", "~/project", "/etc/a"] {
            assert_eq!(scratch.context.shorten(&scratch.path(name)), name);
        }
    }
}
