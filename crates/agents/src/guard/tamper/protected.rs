//! Knows where hushgate's own files are, and the clients' settings that its hooks depend on.
//!
//! What belongs to a client comes from that client's [`AgentFiles`].
//!
//! [`AgentFiles`]: hushgate_core::agent_files::AgentFiles

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use hushgate_core::agent_files::Paths;
use hushgate_inventory::config::PROJECT_FILE;
use hushgate_inventory::{Context, expand_pattern};

use super::git::WHOLE_REPOSITORY;
use super::paths::{absolute, is_match, resolved};
use super::{settings, text_of};
use crate::clients::{agents, paths_from};
use crate::shell::braces::alternatives;
use crate::tool::LONGEST_PATH;

/// How many of the files in one of our folders are matched against a pattern.
const MOST_OWN_ENTRIES: usize = 256;

/// The files and folders that an agent must not change by itself.
///
/// They are worked out only when a call changes some file.
pub(super) struct ProtectedPaths<'c> {
    context: &'c Context,
    names: OnceCell<ProtectedNames>,
    in_use: OnceCell<Vec<PathBuf>>,
}

impl<'c> ProtectedPaths<'c> {
    /// Returns the protected paths of `context`, without looking at the disk yet.
    pub fn new(context: &'c Context) -> Self {
        Self {
            context,
            names: OnceCell::new(),
            in_use: OnceCell::new(),
        }
    }

    /// Returns the context that the paths belong to.
    pub fn context(&self) -> &'c Context {
        self.context
    }

    /// Tells whether `path` is hushgate's own, or leads to what is.
    pub fn is_own(&self, path: &Path) -> bool {
        self.has_own_name(path) || resolved(path).is_some_and(|real| self.has_own_name(&real))
    }

    fn has_own_name(&self, path: &Path) -> bool {
        self.is_in_own_folder(path) || is_listed(&self.names().own_files, path)
    }

    /// Tells whether `path` is in one of the folders with hushgate's config, data and records.
    pub fn is_in_own_folder(&self, path: &Path) -> bool {
        self.names()
            .own_folders
            .iter()
            .any(|folder| path.starts_with(folder))
    }

    /// Tells whether a client takes hooks, or a switch for them, from the file at `path`.
    pub fn is_hook_settings(&self, path: &Path) -> bool {
        let listed = &self.names().hook_settings;
        if is_listed(listed, path) {
            return true;
        }

        // Either may be a link, as into a repository of dotfiles.
        let Some(real) = resolved(path) else {
            return false;
        };
        is_listed(listed, &real) || listed.iter().any(|known| leads_to(known, &real))
    }

    /// Lists what the protection would lose with the folder or file at `path`.
    pub fn within(&self, path: &Path) -> Vec<PathBuf> {
        // Removing a link leaves what it leads to.
        let real = if path.is_symlink() {
            None
        } else {
            resolved(path)
        };

        let mut found = Vec::new();
        for known in self.in_use() {
            if known.starts_with(path) || real.as_ref().is_some_and(|real| known.starts_with(real))
            {
                found.push(known.clone());
            }
        }

        // The packages of this project may have configs of their own.
        if path.starts_with(self.context.project_root()) {
            for pattern in [path.join(PROJECT_FILE), path.join("*").join(PROJECT_FILE)] {
                found.extend(
                    expand_pattern(&pattern)
                        .into_iter()
                        .filter(|config| config.is_file()),
                );
            }
        }
        found
    }

    /// Expands a `word` of a command into the paths that it may mean.
    pub fn meant_by(&self, word: &Path) -> Vec<PathBuf> {
        let word = word.to_string_lossy();
        if word.len() > LONGEST_PATH {
            return Vec::new();
        }

        let mut paths = Vec::new();
        for alternative in alternatives(&word) {
            let mut path = absolute(self.context, Path::new(&alternative));
            if path.ends_with(WHOLE_REPOSITORY)
                && path.pop()
                && let Some(root) = self.context.project_folders(&path).into_iter().next()
            {
                path = root;
            }

            if alternative.contains(['*', '?', '[']) {
                paths.extend(self.matches_of(&path));
            }
            paths.push(path);
        }
        paths
    }

    /// Lists paths that `pattern` matches.
    ///
    /// The search of the disk misses a name with only `[…]` in it, and a folder of ours that does
    /// not exist yet, so the protected paths are also tried one by one.
    fn matches_of(&self, pattern: &Path) -> Vec<PathBuf> {
        let mut found = expand_pattern(pattern);
        found.retain(|path| is_match(pattern, path));

        for path in self.in_use().iter().flat_map(|known| known.ancestors()) {
            if is_match(pattern, path) {
                found.push(path.to_owned());
            }
        }
        found
    }

    fn names(&self) -> &ProtectedNames {
        self.names.get_or_init(|| ProtectedNames::of(self.context))
    }

    fn in_use(&self) -> &[PathBuf] {
        self.in_use
            .get_or_init(|| self.names().find_in_use(self.context))
    }
}

/// The names that are protected, whether or not a file has them.
///
/// An absolute path in these lists means one file. A relative one means any path that ends with it.
#[derive(Default)]
struct ProtectedNames {
    own_folders: Vec<PathBuf>,
    own_files: Vec<PathBuf>,
    hook_settings: Vec<PathBuf>,
}

impl ProtectedNames {
    fn of(context: &Context) -> Self {
        let mut names = Self::default();

        let own_folders = [
            context.config_folder(),
            context.data_folder(),
            context.state_folder(),
            context.policy_file.parent().map(Path::to_owned),
        ];
        for folder in own_folders.into_iter().flatten() {
            names.add_own_folder(folder);
        }
        names.own_files.push(PROJECT_FILE.into());

        for agent in agents() {
            let files = agent.files();
            let managed_folder = Path::new(files.managed_folder);
            names.add_client(
                Path::new(""),
                files.hooks.project,
                files.hook_settings.project,
            );
            names.add_client(
                managed_folder,
                files.hooks.managed,
                files.hook_settings.managed,
            );
            if let Some(folder) = agent.folder(context) {
                names.add_client(&folder, files.hooks.user, files.hook_settings.user);
            }
        }
        names
    }

    /// Adds `folder`, and also its real path if a link leads to it.
    fn add_own_folder(&mut self, folder: PathBuf) {
        if let Ok(real) = folder.canonicalize()
            && real != folder
        {
            self.own_folders.push(real);
        }
        self.own_folders.push(folder);
    }

    /// Adds a client's settings in `folder`, and the file there that `init` puts the `hooks` in.
    fn add_client(&mut self, folder: &Path, hooks: &str, hook_settings: Paths) {
        let holds_nothing_else = Path::new(hooks)
            .file_stem()
            .is_some_and(|stem| stem == "hushgate");
        if holds_nothing_else {
            self.own_files.push(folder.join(hooks));
            // The same file in another user's folder, or in one that a variable names.
            self.own_files.push(hooks.into());
        }

        self.hook_settings.extend(paths_from(folder, hook_settings));
    }

    /// Lists hushgate's folders with what is in them, and the files that protect the project now.
    fn find_in_use(&self, context: &Context) -> Vec<PathBuf> {
        let mut found = self.own_folders.clone();
        for folder in &self.own_folders {
            if let Ok(entries) = folder.read_dir() {
                found.extend(
                    entries
                        .flatten()
                        .take(MOST_OWN_ENTRIES)
                        .map(|entry| entry.path()),
                );
            }
        }

        for folder in context.project_folders(&context.directory) {
            let own = self.own_files.iter().map(|name| folder.join(name));
            found.extend(own.filter(|path| path.is_file()));

            let shared = self.hook_settings.iter().map(|name| folder.join(name));
            found.extend(shared.filter(|path| settings::has_hooks(&text_of(path))));
        }

        found.sort();
        found.dedup();
        found
    }
}

fn is_listed(names: &[PathBuf], path: &Path) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

/// Tells whether `known` names one file, whose real path is `real`.
fn leads_to(known: &Path, real: &Path) -> bool {
    known.is_absolute() && known.canonicalize().is_ok_and(|path| path == real)
}
