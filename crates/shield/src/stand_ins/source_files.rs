//! Tells which files are sources, and in which format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_inventory::{Inventory, format, git, trust};
use hushgate_platform::log::{Cause, debug};

use super::StandIns;

/// What is needed, besides a file's name, to tell whether it is a source.
pub(super) struct SourceFiles {
    root: PathBuf,
    /// The sources whose names do not tell that they are.
    listed: BTreeMap<PathBuf, Format>,
    git: git::Layout,
}

impl SourceFiles {
    /// Lists the user's credential files, and the files that the config names.
    pub(super) fn new(inventory: &Inventory) -> Self {
        let context = inventory.context();
        let mut listed = BTreeMap::from_iter(format::credential_files(context));
        for path in inventory.policy().files() {
            let format = match Format::of_path(path) {
                None | Some(Format::KeyFile) => Format::Unknown,
                Some(format) => format,
            };
            listed.insert(path.clone(), format);
        }

        Self {
            root: context.project_root(),
            listed,
            git: git::Layout::default(),
        }
    }

    /// Returns the project's root.
    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Makes the file at `path` a source in the format of its former `link`, unless it is listed.
    pub(super) fn add_former_target(&mut self, path: &Path, link: &Path) {
        if let Some(format) = Format::of_path(link) {
            self.listed.entry(path.to_owned()).or_insert(format);
        }
    }
}

impl StandIns {
    /// Returns the format of the file at `path`, if it is listed or named like a source.
    pub(super) fn format(&self, path: &Path) -> Option<Format> {
        if let Some(format) = self.sources.listed.get(path) {
            return Some(*format);
        }
        let format = Format::of_path(path)?;
        if self.is_gits_own(path) {
            return None;
        }
        Some(format)
    }

    /// Tells whether the file at `path` is a source, whatever it holds. Git's config is one.
    pub fn is_source(&self, path: &Path) -> bool {
        self.format(path).is_some() || self.sources.git.is_config(path)
    }

    /// Tells whether the file at `path` is a source that an agent may edit line by line.
    pub(super) fn is_env_file(&self, path: &Path) -> bool {
        matches!(self.format(path), Some(Format::Dotenv | Format::Envrc))
    }

    /// Tells whether the file is a source only by a name such as `talk.key`, which other kinds of
    /// files have too.
    #[doc(hidden)]
    pub fn is_named_like_a_key(&self, path: &Path) -> bool {
        self.format(path) == Some(Format::KeyFile)
    }

    /// Tells whether the file is in one of git's folders, where `a.env` is the name of a branch.
    #[doc(hidden)]
    pub fn is_gits_own(&self, path: &Path) -> bool {
        self.sources.git.below_folder(path).is_some()
    }

    /// Tells whether `path` is in the project, or in another folder that the agent can change.
    pub(super) fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(self.root()) || self.kept.is_writable(path)
    }

    /// Asks git where it keeps the repositories of `folders`.
    #[doc(hidden)]
    pub fn find_repositories(&mut self, folders: &[PathBuf]) {
        self.sources.git = git::Layout::of(folders);
    }

    /// Returns where git's own files are.
    #[doc(hidden)]
    pub fn git_layout(&self) -> &git::Layout {
        &self.sources.git
    }

    /// Returns the sources whose names do not tell that they are.
    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.listed.keys()
    }

    /// Tells whether a person lets the env file at `link` lead to `target`, outside the project.
    #[doc(hidden)]
    pub fn may_follow(&self, link: &Path, target: &Path) -> bool {
        let is_configured =
            self.inventory.policy().files().any(|file| {
                !file.is_symlink() && file.canonicalize().is_ok_and(|file| file == target)
            });
        is_configured || trust::is_link_trusted(self.context(), link, target)
    }

    /// Makes the `target` of a source's `link` a source too.
    pub fn follow(&mut self, link: &Path, target: PathBuf) {
        let Some(format) = self.format(link) else {
            return;
        };
        if link == target {
            return;
        }

        // It stays a source if the agent removes the link. If this fails, so does keeping its
        // values.
        if let Err(error) = self.kept.change(&target, |record| record.set_link(link)) {
            debug!(
                "could not record a source's link",
                link = link,
                cause = Cause(&error)
            );
        }
        debug!(
            "took the target of a link for a source",
            link = link,
            target = target
        );
        self.sources.listed.insert(target, format);
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_project::TestProject;

    #[test]
    fn a_branch_that_is_named_like_an_env_file_is_no_source() {
        let project = TestProject::new();
        let stand_ins = project.shield();

        assert!(stand_ins.is_source(&project.path("a.env")));
        assert!(!stand_ins.is_source(&project.path(".git/refs/heads/a.env")));
        assert!(stand_ins.is_source(&project.path(".git/config")));
    }

    #[test]
    fn the_target_of_a_sources_link_is_a_source_in_later_runs_too() {
        let project = TestProject::new();
        let target = project.path("values.txt");
        let unrelated = project.path("notes.txt");
        let mut stand_ins = project.shield();
        assert!(!stand_ins.is_source(&target));

        stand_ins.follow(&project.path(".env"), target.clone());
        stand_ins.follow(&project.path("README"), unrelated.clone());

        assert!(stand_ins.is_env_file(&target));
        assert!(!stand_ins.is_source(&unrelated));
        assert!(project.shield().is_env_file(&target));
    }
}
