//! Where hushgate's own files are, and the agents' settings that its hooks depend on.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use hushgate_inventory::config::PROJECT_FILE;
use hushgate_inventory::{Context, expand_pattern};

use super::changes::Reach;
use super::git::WHOLE_REPOSITORY;
use super::{settings, text_of};
use crate::agents;
use crate::clients::paths_from;
use crate::shell::braces::alternatives;
use crate::tool::LONGEST_PATH;

/// How many of the files in one of our folders are matched against a pattern.
const MOST_OWN_ENTRIES: usize = 256;

/// The places, worked out only when a command changes some file.
pub struct Places<'c> {
    pub context: &'c Context,
    lists: OnceCell<Lists>,
    at_stake: OnceCell<Vec<PathBuf>>,
}

/// An absolute path in these lists means one file. A relative one means any path that ends with it.
#[derive(Default)]
struct Lists {
    own_folders: Vec<PathBuf>,
    own_files: Vec<PathBuf>,
    hook_settings: Vec<PathBuf>,
}

impl Lists {
    fn of(context: &Context) -> Self {
        let mut lists = Self::default();
        let policy_folder = context.policy_file.parent().map(Path::to_owned);
        let own = [
            context.config_folder(),
            context.data_folder(),
            context.state_folder(),
            policy_folder,
        ];
        for folder in own.into_iter().flatten() {
            lists
                .own_folders
                .extend(folder.canonicalize().ok().filter(|real| *real != folder));
            lists.own_folders.push(folder);
        }
        lists.own_files.push(PROJECT_FILE.into());
        for agent in agents() {
            let files = agent.files();
            lists.add(
                Path::new(""),
                files.hooks.project,
                files.hook_settings.project,
            );
            lists.add(
                Path::new(files.managed_folder),
                files.hooks.managed,
                files.hook_settings.managed,
            );
            if let Some(folder) = agent.folder(context) {
                lists.add(&folder, files.hooks.user, files.hook_settings.user);
            }
        }
        lists
    }

    fn add(&mut self, folder: &Path, hooks: &str, hook_settings: &'static [&'static str]) {
        if Path::new(hooks)
            .file_stem()
            .is_some_and(|stem| stem == "hushgate")
        {
            self.own_files.push(folder.join(hooks));
            // The same file in another user's folder, or in one that a variable names.
            self.own_files.push(hooks.into());
        }
        self.hook_settings.extend(paths_from(folder, hook_settings));
    }
}

impl<'c> Places<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self {
            context,
            lists: OnceCell::new(),
            at_stake: OnceCell::new(),
        }
    }

    fn lists(&self) -> &Lists {
        self.lists.get_or_init(|| Lists::of(self.context))
    }

    /// Tells whether `path` is hushgate's own, or leads to what is.
    pub fn is_own(&self, path: &Path) -> bool {
        let is_own =
            |path: &Path| self.is_in_own_folder(path) || is_listed(&self.lists().own_files, path);
        is_own(path) || resolved(path).is_some_and(|real| is_own(&real))
    }

    /// Tells whether `path` is in one of the folders with hushgate's config, data and records.
    pub fn is_in_own_folder(&self, path: &Path) -> bool {
        self.lists()
            .own_folders
            .iter()
            .any(|folder| path.starts_with(folder))
    }

    /// Tells whether a client takes hooks, or a switch for them, from the file at `path`.
    pub fn is_hook_settings(&self, path: &Path) -> bool {
        let listed = &self.lists().hook_settings;
        if is_listed(listed, path) {
            return true;
        }
        // Either may be a link, as into a repository of dotfiles.
        let Some(real) = resolved(path) else {
            return false;
        };
        let leads_there = |known: &PathBuf| {
            known.is_absolute() && known.canonicalize().is_ok_and(|it| it == real)
        };
        is_listed(listed, &real) || listed.iter().any(leads_there)
    }

    /// Lists what the protection would lose with the folder or file at `path`.
    pub fn within(&self, path: &Path, reach: &Reach) -> Vec<PathBuf> {
        if matches!(reach, Reach::File) {
            return Vec::new();
        }
        let real = resolved(path).filter(|_| !path.is_symlink());
        let is_within = |known: &&PathBuf| {
            known.starts_with(path) || real.iter().any(|real| known.starts_with(real))
        };
        let mut found: Vec<PathBuf> = self.at_stake().iter().filter(is_within).cloned().collect();
        // The packages of this project may have configs of their own.
        if path.starts_with(self.context.project_root()) {
            for nested in [path.join(PROJECT_FILE), path.join("*").join(PROJECT_FILE)] {
                found.extend(
                    expand_pattern(&nested)
                        .into_iter()
                        .filter(|config| config.is_file()),
                );
            }
        }
        found
    }

    /// Lists hushgate's folders and what is in them, and the files that protect the working directory now.
    fn at_stake(&self) -> &[PathBuf] {
        self.at_stake.get_or_init(|| {
            let lists = self.lists();
            let mut found = lists.own_folders.clone();
            for entries in lists
                .own_folders
                .iter()
                .filter_map(|folder| folder.read_dir().ok())
            {
                found.extend(
                    entries
                        .flatten()
                        .take(MOST_OWN_ENTRIES)
                        .map(|entry| entry.path()),
                );
            }
            for folder in self.context.project_folders(&self.context.directory) {
                let own = lists.own_files.iter().map(|name| folder.join(name));
                found.extend(own.filter(|path| path.is_file()));
                let shared = lists.hook_settings.iter().map(|name| folder.join(name));
                found.extend(shared.filter(|path| settings::has_hooks(&text_of(path))));
            }
            found.sort();
            found.dedup();
            found
        })
    }

    /// Expands a word of a command into the paths that it may mean. Of a pattern's matches, only ours are looked for.
    pub fn meant_by(&self, word: &Path) -> Vec<PathBuf> {
        let word = word.to_string_lossy();
        if word.len() > LONGEST_PATH {
            return Vec::new();
        }
        let mut paths = Vec::new();
        for alternative in alternatives(&word) {
            let mut path = absolute(self.context, Path::new(&alternative));
            if path.ends_with(WHOLE_REPOSITORY) && path.pop() {
                path = self
                    .context
                    .project_folders(&path)
                    .into_iter()
                    .next()
                    .unwrap_or(path);
            }
            if alternative.contains(['*', '?', '[']) {
                paths.extend(self.matches_of(&path));
            }
            paths.push(path);
        }
        paths
    }

    fn matches_of(&self, pattern: &Path) -> Vec<PathBuf> {
        let mut found = expand_pattern(pattern);
        found.retain(|path| is_match(pattern, path));
        for known in self.at_stake() {
            found.extend(
                known
                    .ancestors()
                    .filter(|above| is_match(pattern, above))
                    .map(Path::to_owned),
            );
        }
        found
    }
}

fn is_listed(list: &[PathBuf], path: &Path) -> bool {
    list.iter().any(|known| path.ends_with(known))
}

/// Follows the links in `path`, whose last part need not exist.
fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()
        .or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
}

/// Tells whether a shell would expand `pattern` to `path`.
fn is_match(pattern: &Path, path: &Path) -> bool {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let mut names = path.iter();
    for wanted in pattern {
        let Some(name) = names.next() else {
            return false;
        };
        let wanted_name = Pattern::new(&wanted.to_string_lossy());
        if wanted != name
            && !wanted_name
                .is_ok_and(|wanted| wanted.matches_with(&name.to_string_lossy(), options))
        {
            return false;
        }
    }
    names.next().is_none()
}

/// Makes `path` absolute, with the values of the variables that start it, as in `${XDG_STATE_HOME:-${HOME}/x}/y`.
pub fn absolute(context: &Context, path: &Path) -> PathBuf {
    const DEEPEST_DEFAULT: usize = 4;
    let mut path = path.to_owned();
    for _ in 0..DEEPEST_DEFAULT {
        match path
            .to_str()
            .and_then(|text| with_leading_variable(context, text))
        {
            Some(expanded) => path = expanded.into(),
            None => break,
        }
    }
    hushgate_core::path::without_parents(&context.resolve(&context.directory, &path))
}

fn with_leading_variable(context: &Context, text: &str) -> Option<String> {
    let inside = text.strip_prefix("${")?;
    let mut depth = 1;
    let end = inside.find(|sign| {
        depth += i32::from(sign == '{') - i32::from(sign == '}');
        depth == 0
    })?;
    let (name, default) = inside[..end]
        .split_once(":-")
        .unwrap_or((&inside[..end], ""));
    let value = context
        .variable(name)
        .and_then(|value| value.to_str())
        .unwrap_or(default);
    (!value.is_empty()).then(|| format!("{value}{}", &inside[end + 1..]))
}
