//! Tells which files are sources, and in which format.
//!
//! An env file, an old credential file and a listed file are sources whatever they hold. A file of
//! settings is only a *candidate*. It is an ordinary file until it holds a secret that the agent
//! does not know, and from then on a source for good.
//!
//! Security property: a candidate is judged before the agent reads, changes, moves or links it, so
//! nothing that the agent does to it keeps it from becoming a source.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_inventory::format::{HomeKind, home_files};
use hushgate_inventory::kept::Record;
use hushgate_inventory::{Inventory, finding, git, trust};
use hushgate_platform::log::{self, Cause, debug};

use zeroize::Zeroizing;

use super::StandIns;
use super::passing::withhold_from_log;
use super::scanned_file::ScannedFile;
use crate::sandbox::home;

/// What is needed, besides a file's name, to tell whether it is a source.
pub(super) struct SourceFiles {
    root: PathBuf,
    /// The sources whose names do not tell that they are.
    listed: HashMap<PathBuf, Format>,
    /// The candidates that have become sources.
    adopted: HashMap<PathBuf, Format>,
    /// The user's files whose logins can fetch other secrets.
    opening_secrets: HashSet<PathBuf>,
    /// The folders outside the projects that only installers fill.
    installed: Vec<PathBuf>,
    git: git::Layout,
}

/// What a file can be by its path. It does not change once the sandbox runs.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Role {
    /// See [`StandIns::is_searched`].
    pub is_searched: bool,
    /// See [`StandIns::is_candidate`].
    pub is_candidate: bool,
    /// Whether it is a source, or can become one.
    pub may_be_source: bool,
}

impl SourceFiles {
    /// Lists the user's credential files, and the files that the config names.
    pub(super) fn new(inventory: &Inventory) -> Self {
        let context = inventory.context();
        let mut listed = HashMap::new();
        let mut opening_secrets = HashSet::new();
        for file in home_files(context) {
            if file.kind == HomeKind::OpensSecrets {
                opening_secrets.insert(file.path.clone());
            }
            listed.insert(file.path, file.format);
        }
        // Only a pattern or a variable makes these sources.
        for (path, format) in inventory.source_files() {
            if format == Format::Unknown || !finding::may_be_source(&path) {
                listed.entry(path).or_insert(format);
            }
        }
        for path in inventory.policy().files() {
            listed.insert(path.clone(), Format::of_listed(path));
        }

        Self {
            root: context.project_root(),
            listed,
            adopted: HashMap::new(),
            opening_secrets,
            installed: home::installed_folders(context),
            git: git::Layout::default(),
        }
    }

    /// Returns the project's root.
    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Makes the file of `record` a source again, if a link or its content once made it one.
    pub(super) fn add_former(&mut self, record: &Record) {
        let path = record.path();
        if let Some(format) = record.link().and_then(format_by_name) {
            self.listed.entry(path.to_owned()).or_insert(format);
        }
        if record.values.iter().any(|value| !value.is_in_text)
            && let Some(format) = format_as_candidate(path)
        {
            self.adopted.insert(path.to_owned(), format);
        }
    }

    /// Tells whether the file at `path` is a login of the user's that can fetch other secrets.
    pub(super) fn opens_secrets(&self, path: &Path) -> bool {
        self.opening_secrets.contains(path)
    }
}

/// Returns the format that the file at `path` has if it is a source.
fn format_by_name(path: &Path) -> Option<Format> {
    Format::of_path(path).or_else(|| Format::of_syntax(path))
}

/// Returns the format of the file at `path`, if only its content can make it a source.
fn format_as_candidate(path: &Path) -> Option<Format> {
    format_by_name(path).filter(|format| depends_on_content(*format))
}

/// Tells whether the name of the file at `path`, or a field in its `bytes`, suggests a secret.
pub(super) fn looks_like_a_source(path: &Path, bytes: &[u8]) -> bool {
    Format::of_path(path).is_some() || finding::format_by_content(path, bytes).is_some()
}

fn depends_on_content(format: Format) -> bool {
    matches!(
        format,
        Format::Settings(_) | Format::Secrets(_) | Format::OneValue
    )
}

impl StandIns {
    /// Returns the format of the file at `path`, if it is known to be a source.
    pub(super) fn format(&self, path: &Path) -> Option<Format> {
        if let Some(format) = self.sources.listed.get(path) {
            return Some(*format);
        }
        let adopted = self.sources.adopted.get(path).copied();
        let format = self.inventory.listed_format(path).or(adopted);
        let format = format.or_else(|| self.format_by_name_alone(path))?;
        if self.is_gits_own(path) {
            return None;
        }
        Some(format)
    }

    /// Makes the file at `path` a source in `format`, unless it is listed already.
    pub(crate) fn list_source(&mut self, path: &Path, format: Format) {
        self.sources.listed.entry(path.to_owned()).or_insert(format);
    }

    fn format_by_name_alone(&self, path: &Path) -> Option<Format> {
        let format = Format::of_path(path)?;
        if depends_on_content(format) || self.is_sample_key(path) {
            return None;
        }
        Some(format)
    }

    /// Tells whether the file at `path` is a private key that came with a package.
    pub(super) fn is_sample_key(&self, path: &Path) -> bool {
        Format::of_path(path) == Some(Format::KeyFile) && self.is_in_a_package(path)
    }

    /// Tells whether the file at `path` is a part of an installed package.
    pub(super) fn is_in_a_package(&self, path: &Path) -> bool {
        let mut projects = self.kept.writable_folders().iter();
        let project = projects.find(|folder| path.starts_with(folder) && folder.parent().is_some());
        finding::in_installed_package(project.map_or(self.root(), PathBuf::as_path), path)
    }

    /// Tells whether the file at `path` is searched for secrets that no source has.
    ///
    /// Git's own files are not, and neither are installed packages and programs.
    #[doc(hidden)]
    pub fn is_searched(&self, path: &Path) -> bool {
        let mut installed = self.sources.installed.iter();
        let is_a_program =
            !self.is_inside(path) && installed.any(|folder| path.starts_with(folder));
        !is_a_program && !self.is_in_a_package(path) && !self.is_gits_own(path)
    }

    /// Tells whether the file at `path` becomes a source once it holds a secret.
    #[doc(hidden)]
    pub fn is_candidate(&self, path: &Path) -> bool {
        format_as_candidate(path).is_some() && self.is_searched(path)
    }

    /// Returns what the file at `path` can be.
    #[doc(hidden)]
    pub fn role(&self, path: &Path) -> Role {
        let is_searched = self.is_searched(path);
        let is_candidate = is_searched && format_as_candidate(path).is_some();
        // Whether that is git's config depends on the files beside it.
        let may_be_config = path.file_stem().is_some_and(|stem| stem == "config");
        Role {
            is_searched,
            is_candidate,
            may_be_source: is_candidate || may_be_config || self.is_source(path),
        }
    }

    /// Tells whether hushgate would open the file at `path` outside the shield, by its name alone.
    #[doc(hidden)]
    pub fn has_a_sources_name(&self, path: &Path) -> bool {
        self.is_source(path) || (Format::of_path(path).is_some() && self.is_searched(path))
    }

    /// Makes the candidate at `path` a source, whatever it holds. Returns whether it is one.
    #[doc(hidden)]
    pub fn adopt(&mut self, path: &Path) -> bool {
        if self.is_candidate(path)
            && let Some(format) = format_as_candidate(path)
        {
            self.sources.adopted.insert(path.to_owned(), format);
        }
        self.is_source(path)
    }

    /// Makes the candidate at `path` a source if its `bytes` hold a secret that the agent does not
    /// know. Returns whether it is one.
    #[doc(hidden)]
    pub fn judge(&mut self, path: &Path, bytes: &[u8]) -> bool {
        if self.is_source(path) {
            return true;
        }
        let _hold = log::hold();
        if !self.may_hold_a_secret(path, bytes) || !self.adopt(path) {
            return false;
        }

        if self.holds_an_unknown_secret(path, bytes) {
            debug!("took a file for a source by what it holds", path = path);
            return true;
        }
        self.sources.adopted.remove(path);
        false
    }

    /// Tells whether the source at `path` has a secret that is neither git's nor the agent's own.
    ///
    /// One that cannot be scanned counts, and reading it then tells why.
    fn holds_an_unknown_secret(&mut self, path: &Path, bytes: &[u8]) -> bool {
        let Ok(scanned) = self.scan_file(path, bytes) else {
            return !self.git_has_exactly(path, bytes);
        };
        for occurrence in &scanned.occurrences {
            withhold_from_log(occurrence);
        }
        let mut occurrences = scanned.occurrences.iter();
        occurrences.any(|occurrence| !self.is_known_in_ordinary(path, occurrence.raw.expose()))
            && !self.git_has_exactly(path, bytes)
    }

    /// Finds the secrets that the candidate at `path` would have as a source with this `text`.
    pub(super) fn scan_as_candidate(
        &mut self,
        path: &Path,
        text: Zeroizing<Vec<u8>>,
    ) -> Option<ScannedFile> {
        if self.is_source(path) || !self.may_hold_a_secret(path, &text) || !self.adopt(path) {
            return None;
        }
        let scanned = self.scan_text(path, text, None);
        self.sources.adopted.remove(path);
        scanned.ok()
    }

    /// Tells cheaply whether the candidate at `path` is worth a scan.
    fn may_hold_a_secret(&self, path: &Path, bytes: &[u8]) -> bool {
        looks_like_a_source(path, bytes) || self.is_sealed(path)
    }

    /// Tells whether `seal` has moved values of the file at `path` into the store.
    pub(super) fn is_sealed(&self, path: &Path) -> bool {
        let mut entries = self.inventory.sealed.iter();
        entries.any(|entry| entry.is_for(self.context(), path))
    }

    /// Tells whether the file at `path` is a source because of what it has held.
    pub(super) fn is_adopted(&self, path: &Path) -> bool {
        self.sources.adopted.contains_key(path)
    }

    /// Tells whether the file at `path` is a source, whatever it holds now. Git's config is one.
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
        BTreeSet::from_iter(self.sources.listed.keys()).into_iter()
    }

    /// Returns the sources that the inventory has read, at any depth.
    #[doc(hidden)]
    pub fn files_read(&self) -> Vec<PathBuf> {
        let files = self.inventory.source_files().into_iter();
        files.map(|(path, _)| path).collect()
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
