//! Tells which paths of a project the sandbox may not change.
//!
//! Security property: the agent cannot change what git, an agent or hushgate will run or obey
//! outside.

#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, git, is_source};

use super::paths::{ends_with, is_within, plain};
use crate::sandbox::protected::{self, IN_GIT};
use crate::stand_ins::StandIns;

/// The folders whose names make the files in them sources.
const CREDENTIAL_FOLDERS: &[&str] = &[".aws", ".docker", ".kube", ".cargo", "gh"];

/// The folders of installed packages.
const PACKAGE_FOLDERS: &[&str] = &["node_modules", "site-packages"];

/// The parts of git's folder in which a name means nothing to git but a branch or an object.
const GIT_DATA: &[&str] = &["objects", "refs", "logs", "lfs"];

/// The files that would have git read another repository's objects.
const ALTERNATES: &[&str] = &["objects/info/alternates", "objects/info/http-alternates"];

/// How the names of editors' working copies end.
const SWAP_ENDINGS: &[&str] = &[".swp", ".swo", ".un~", ".kate-swp", "#"];

/// What the rules need from [`StandIns`], copied so that they are worked out without its lock.
pub struct KnownPaths {
    pub context: Context,
    git: git::Layout,
    /// The sources that are known by their path.
    listed: Vec<PathBuf>,
}

impl KnownPaths {
    /// Copies what `stand_ins` knows at this moment.
    pub fn of(stand_ins: &StandIns) -> Self {
        Self {
            context: stand_ins.context().clone(),
            git: stand_ins.git_layout().clone(),
            listed: stand_ins.listed().cloned().collect(),
        }
    }
}

/// Why a path is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    BareRepository,
    GitSetting,
    Alternates,
    AgentSetting,
    Listed,
}

impl Protection {
    /// Returns the reason in words, for the log.
    pub fn reason(self) -> &'static str {
        match self {
            Self::BareRepository => "with a HEAD, its folder can pass for a repository",
            Self::GitSetting => "it decides what git runs",
            Self::Alternates => "it would have git read another repository's objects",
            Self::AgentSetting => "an agent or hushgate obeys it",
            Self::Listed => "a tool obeys it, git's config names it, or such a link leads to it",
        }
    }
}

/// The rules for one project. Its paths are in small letters, for file systems that ignore case.
#[derive(Default)]
pub struct PathRules {
    root: PathBuf,
    /// The paths that are protected, with all that is below them.
    protected: Vec<PathBuf>,
    /// The names that steer an agent, at any depth.
    agent_files: Vec<PathBuf>,
    git: git::Layout,
    /// The sources that are known by their path.
    listed: Vec<PathBuf>,
}

impl PathRules {
    /// Works out the rules for the folder at `root`, in a sandbox that starts in `directory`.
    pub fn new(root: &Path, directory: &Path, agent_files: &[&str], known: &KnownPaths) -> Self {
        let mut protected = protected::paths(&known.context, root, directory, agent_files);
        protected.extend(known.git.folders.iter().map(|folder| folder.join("hooks")));

        Self {
            root: folded(&plain(root)),
            protected: all_folded(&protected),
            agent_files: all_folded(agent_files),
            git: git::Layout {
                folders: all_folded(&known.git.folders),
                working_trees: all_folded(&known.git.working_trees),
            },
            listed: all_folded(known.listed.iter().filter(|path| path.starts_with(root))),
        }
    }

    /// Returns whether the sandbox may not change what is at `path`.
    pub fn is_protected(&self, path: &Path) -> bool {
        self.protection(path).is_some()
    }

    /// Returns why the sandbox may not change what is at `path`, or `None` if it may.
    pub fn protection(&self, path: &Path) -> Option<Protection> {
        // With a HEAD, any folder can pass for a repository, with a config of its own.
        if (path.ends_with("HEAD") || runs_with_a_bare_repository(path)) && !self.is_in_git(path) {
            return Some(Protection::BareRepository);
        }

        let path = folded(path);
        if self.runs_with_git(&path) {
            Some(Protection::GitSetting)
        } else if ALTERNATES.iter().any(|name| path.ends_with(name)) {
            Some(Protection::Alternates)
        } else if self.steers_an_agent(&path) {
            Some(Protection::AgentSetting)
        } else if self.protected.iter().any(|top| is_within(&path, top)) {
            Some(Protection::Listed)
        } else {
            None
        }
    }

    /// Returns whether a folder or a link at `path` decides what a protected file or a source is.
    pub fn is_on_the_way(&self, path: &Path) -> bool {
        let path = folded(path);
        let mut known = self.protected.iter().chain(&self.listed);

        self.in_gits_set_up(&path).is_some()
            || known.any(|below| is_within(below, &path) && *below != path)
            || CREDENTIAL_FOLDERS.iter().any(|name| path.ends_with(name))
            || self.can_hold_an_agents_file(&path)
    }

    /// Returns whether `path` is one of git's folders, or is in one.
    pub fn is_in_git(&self, path: &Path) -> bool {
        self.git.below_folder(&folded(path)).is_some()
    }

    /// Returns whether `path` is the config of a repository.
    pub fn is_gits_config(&self, path: &Path) -> bool {
        self.git.below_folder(&folded(path)) == Some(Path::new("config"))
    }

    /// Returns whether `path` is in git's folder or among installed packages.
    ///
    /// Some names are free there that are protected elsewhere.
    pub fn is_unchecked(&self, path: &Path) -> bool {
        let path = folded(path);
        let in_project = path.strip_prefix(&self.root).unwrap_or(&path);
        self.is_in_git(&path)
            || in_project
                .iter()
                .any(|part| is_one_of(part, PACKAGE_FOLDERS))
    }

    /// Returns whether a move stays among installed packages, or within git's folder.
    pub fn stays_unchecked(&self, from: &Path, to: &Path) -> bool {
        self.is_unchecked(from)
            && self.is_unchecked(to)
            && self.is_in_git(from) == self.is_in_git(to)
    }

    /// Returns what follows git's folder in a folded `path`, unless that is only data.
    fn in_gits_set_up<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let rest = self.git.below_folder(path)?;
        let is_data = GIT_DATA
            .iter()
            .any(|data| rest.starts_with(data) && rest != Path::new(data));
        let is_special = rest.iter().any(|part| part == ".git") || rest.ends_with("objects/info");

        if is_data && !is_special {
            None
        } else {
            Some(rest)
        }
    }

    /// Returns whether a folded `path` is git's folder itself, or one of the settings in that.
    fn runs_with_git(&self, path: &Path) -> bool {
        let Some(rest) = self.in_gits_set_up(path) else {
            return false;
        };
        rest == ""
            || rest
                .iter()
                .any(|part| part == ".git" || is_one_of(part, &IN_GIT))
    }

    /// Returns whether a folded `path` is, or is in, one of the agents' files.
    fn steers_an_agent(&self, path: &Path) -> bool {
        let root = self.root.as_os_str();
        let mut in_project = path
            .ancestors()
            .take_while(|above| above.as_os_str() != root);
        in_project.any(|above| self.agent_files.iter().any(|name| ends_with(above, name)))
            && !self.is_unchecked(path)
    }

    /// Returns whether a folded `path` is a folder such as `.github`, above an agent's file.
    fn can_hold_an_agents_file(&self, path: &Path) -> bool {
        let mut folders = self.agent_files.iter().filter_map(|name| name.parent());
        !self.is_unchecked(path) && folders.any(|folder| folder != "" && path.ends_with(folder))
    }
}

/// Returns whether `path` is an editor's working copy of a source.
///
/// Such a file holds values in a form of its own.
pub fn is_swap_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(stem) = SWAP_ENDINGS.iter().find_map(|end| name.strip_suffix(end)) else {
        return false;
    };

    // Emacs puts a `#` before the source's name, and other editors a dot.
    is_source(stem.trim_start_matches('#').as_ref())
        || is_source(stem.get(1..).unwrap_or_default().as_ref())
}

/// Returns whether `path` is, or is in, a setting of a folder that is shaped like a repository.
fn runs_with_a_bare_repository(path: &Path) -> bool {
    path.ancestors().any(|above| {
        let name = above.file_name().unwrap_or_default();
        IN_GIT
            .iter()
            .any(|setting| name.eq_ignore_ascii_case(setting))
            && above.with_file_name("HEAD").exists()
    })
}

fn is_one_of(part: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|name| part == *name)
}

/// Returns `path` in small letters.
fn folded(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

fn all_folded(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths
        .into_iter()
        .map(|path| folded(&plain(path.as_ref())))
        .collect()
}
