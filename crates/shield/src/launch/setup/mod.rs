//! Finds what the user's settings point to, so that it is there in the sandbox.
//!
//! A text file comes as a copy with stand-ins, a folder through the view, and a compiled program
//! as it is.
//!
//! Security property: only a file that the sandbox cannot write, and that no project brings, can
//! name another. [`Limits`] says what is left out whoever names it.

mod agent;
mod git;
mod limits;
pub(super) mod packages;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_core::path::without_parents;
use hushgate_formats::Format;
use hushgate_inventory::Context;

use self::limits::{Kind, Limits};
use super::agent::AgentPaths;
use crate::stand_ins::StandIns;

/// What the user's settings bring into the sandbox.
#[derive(Default)]
pub(super) struct Brought {
    /// The files that it gets copies of, each with its format if that is known.
    pub copies: BTreeMap<PathBuf, Option<Format>>,
    /// The folders and the compiled programs that it may read.
    pub read_only: BTreeSet<PathBuf>,
    /// The folders that it may write to, but whose changes stay there.
    pub layered: Vec<PathBuf>,
}

impl Brought {
    /// Follows the settings of git, of the package managers and of the `agent`.
    pub fn find(context: &Context, projects: &[PathBuf], agent: &AgentPaths) -> Self {
        let mut search = Search {
            context,
            limits: Limits::new(context, projects, agent),
            shown: &agent.extensions,
            visited: BTreeSet::new(),
            brought: Self::default(),
        };
        search.follow_git();
        search.follow_agent(agent);
        search.follow_package_managers();
        search.brought
    }

    /// Tells `stand_ins` the formats of the copies, and returns the paths of all of them.
    pub fn make_sources(&self, stand_ins: &mut StandIns) -> Vec<PathBuf> {
        for (path, format) in &self.copies {
            if let Some(format) = format {
                stand_ins.list_source(path, *format);
            }
        }
        self.copies.keys().cloned().collect()
    }
}

/// The work of following the user's settings.
struct Search<'s> {
    context: &'s Context,
    limits: Limits<'s>,
    /// The folders that the sandbox shows anyway.
    shown: &'s [PathBuf],
    /// The files and folders that have been searched for more.
    visited: BTreeSet<PathBuf>,
    brought: Brought,
}

impl Search<'_> {
    /// Brings the file or the folder at `path` in, within the limits. Returns whether it is there.
    fn bring(&mut self, path: &Path, format: Option<Format>) -> bool {
        let Some(path) = plain(path) else {
            return false;
        };
        let Some(kind) = self.limits.judge(&path) else {
            return false;
        };

        if self.shown.iter().any(|folder| path.starts_with(folder)) {
            return true;
        }
        match kind {
            Kind::Text => {
                self.brought.copies.insert(path, format);
            }
            Kind::Program => {
                self.brought.read_only.insert(path);
            }
            Kind::Folder => {
                self.bring_targets_of_links(&path);
                self.brought.read_only.insert(path);
            }
        }
        true
    }

    /// Brings in what the links lead to that lie directly in `folder`.
    ///
    /// Those deeper down, and those of a clone, came with something that the user installed.
    fn bring_targets_of_links(&mut self, folder: &Path) {
        let is_the_users = self.limits.is_the_users(folder) && !folder.join(".git").exists();
        if !is_the_users || !self.visited.insert(folder.to_owned()) {
            return;
        }
        let Ok(entries) = folder.read_dir() else {
            return;
        };
        for entry in entries.flatten() {
            if let Some(target) = target_of(&entry.path()) {
                self.bring_installed(&target);
            }
        }
    }

    /// Brings `path` in, but follows no link in it, because those are not the user's choice.
    fn bring_installed(&mut self, path: &Path) -> bool {
        if path.is_dir() {
            self.visited.insert(path.to_owned());
        }
        self.bring(path, None)
    }
}

/// Returns where the `link` leads in the sandbox, if that is where it leads outside.
fn target_of(link: &Path) -> Option<PathBuf> {
    plain(&link.with_file_name(link.read_link().ok()?))
}

/// Returns `path` without `..`, if it exists and then still names the same file.
fn plain(path: &Path) -> Option<PathBuf> {
    let plain = without_parents(path);
    let is_the_same = plain.canonicalize().ok()? == path.canonicalize().ok()?;
    (plain.is_absolute() && is_the_same).then_some(plain)
}

#[cfg(test)]
mod tests;
