//! Adds the sources that come up after loading, and reads again those that have changed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass};
use hushgate_platform::log::{self, debug};

use super::{Inventory, Seen, Source};
use crate::files::Stamp;
use crate::finding::Effort;
use crate::{Error, git, is_source, search};

impl Inventory {
    /// Masks `value` everywhere from this call on, however common it is.
    pub fn add_credential(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        let mut key = self.judge(
            name,
            Source::Environment,
            value,
            &[],
            DefaultClass::Declared,
        );
        key.is_listed = false;
        self.push(key)
    }

    /// Adds the sources of the project that `directory` is in.
    pub fn add_project(&mut self, directory: &Path) -> Result<(), Error> {
        if self.seen.contains_key(directory) {
            return Ok(());
        }

        let _hold = log::hold();
        for folder in self.context.project_folders(directory) {
            self.read_folder(&folder)?;
        }
        Ok(())
    }

    /// Adds the file at `path`, if its name, its link's target or its content makes it a source.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let _hold = log::hold();
        self.add_files(vec![self.resolve(path)])
    }

    /// Adds those of the files at the absolute `paths` that are sources.
    fn add_files(&mut self, paths: Vec<PathBuf>) -> Result<(), Error> {
        let mut added = Vec::new();
        let mut others = Vec::new();
        for path in paths {
            let is_new = !self.seen.contains_key(&path);
            let revision = self.revision();
            self.add_by_name(&path)?;
            if !self.seen.contains_key(&path) {
                others.push(path);
            } else if is_new && self.revision() != revision {
                added.push(path);
            }
        }
        self.catch_up_with(&added)?;
        self.add_by_content(others)
    }

    /// Adds the file at the absolute `path`, if its name or its link's target makes it a source.
    pub(super) fn add_by_name(&mut self, path: &Path) -> Result<(), Error> {
        match format_by_name_or_target(path) {
            Some(format) => self.read(path, format),
            None => Ok(()),
        }
    }

    /// Adds what a word that may be a path leads to: the file, and the sources of its project.
    pub fn add_path(&mut self, path: &Path) -> Result<(), Error> {
        let path = self.resolve(path);
        let Ok(metadata) = path.metadata() else {
            return Ok(());
        };

        let _hold = log::hold();
        if metadata.is_dir() {
            self.add_project(&path)?;
        } else if let Some(folder) = path.parent() {
            self.add_file(&path)?;
            self.add_project(folder)?;
        }
        Ok(())
    }

    /// Adds the sources that the shell command `command` may read.
    pub fn add_named_in_command(&mut self, command: &str) -> Result<(), Error> {
        let _hold = log::hold();
        let found = search::in_command(&self.context, command)?;
        self.add_files(Vec::from_iter(found.sources))?;
        self.add_by_content(found.named_settings)?;
        if found.settings_below.is_empty() {
            return Ok(());
        }

        // The catalog spares reading the files that have not changed.
        self.search_again(Effort::Sweep)?;
        let cleared = self.cleared_files();
        let mut paths = found.settings_below;
        paths.retain(|path| !cleared.contains(path));
        self.add_by_content(paths)
    }

    /// Adds the sources whose lines `output` shows.
    pub fn add_named_in_output(&mut self, output: &[u8]) -> Result<(), Error> {
        let _hold = log::hold();
        let mut paths = Vec::new();
        for path in BTreeSet::from_iter(search::in_output(output)) {
            // A listing may name any number of files that are elsewhere, and each would be
            // remembered.
            let path = self.resolve(path);
            if path.symlink_metadata().is_ok() {
                paths.push(path);
            }
        }
        self.add_files(paths)
    }

    /// Adds the sources in the index of the repository at `root`, and describes those that hold a
    /// secret.
    pub fn add_tracked(&mut self, root: &Path) -> Result<BTreeSet<String>, Error> {
        let _hold = log::hold();

        let mut tracked = git::tracked_files(root);
        tracked.retain(|path| is_source(path) || self.seen.contains_key(path));
        for path in &tracked {
            self.add_by_name(path)?;
        }

        let mut committed = BTreeSet::new();
        for key in self.keys() {
            if key.class() == Class::Secret
                && let Source::File(path) = &key.source
                && tracked.contains(path)
            {
                committed.insert(key.source.describe(&self.context));
            }
        }
        Ok(committed)
    }

    /// Reads again each file and folder that has changed, and looks for new sources.
    ///
    /// Old values stay, because they may still be on their way out.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let _hold = log::hold();

        let mut changed = Vec::new();
        for (path, seen) in &self.seen {
            if Stamp::is_outdated(seen.stamp, path) {
                changed.push(path.clone());
            }
        }
        for path in changed {
            self.read_again(path)?;
        }

        self.read_home_files()?;
        self.judge_named_again()?;
        self.search_now_and_then()
    }

    /// Reads the file at `path` again as it was read before, or lists the folder again.
    pub(super) fn read_again(&mut self, path: PathBuf) -> Result<(), Error> {
        debug!(
            "a file or a folder may have changed, so it is read again",
            path = path
        );
        let Some(Seen { format, manner, .. }) = self.seen.remove(&path) else {
            return Ok(());
        };
        self.release(&path, format);

        let first_new = self.keys.len();
        match format {
            Some(Format::Store) => {
                self.read_store()?;
            }
            Some(format) => self.read_as(&path, format, manner)?,
            None => self.read_folder(&path)?,
        }
        self.drop_repeats(first_new);
        Ok(())
    }

    /// Drops each key from `first_new` on that has the name and the value of a key before it.
    fn drop_repeats(&mut self, first_new: usize) {
        let mut new = self.keys.split_off(first_new);
        let known: HashSet<_> = self
            .keys
            .iter()
            .map(|key| (&key.name, key.value.expose()))
            .collect();
        new.retain(|key| !known.contains(&(&key.name, key.value.expose())));
        self.keys.extend(new);
    }
}

/// Returns the format that the name of `path` implies, or else the name that it links to.
fn format_by_name_or_target(path: &Path) -> Option<Format> {
    if let Some(format) = Format::of_path(path) {
        return Some(format);
    }
    Format::of_path(&path.read_link().ok()?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::{Scratch, made_up};

    fn line(seed: &str) -> String {
        format!("TOKEN={}\n", made_up(seed))
    }

    fn is_masked(inventory: &Inventory, seed: &str) -> bool {
        !inventory.masker().find(made_up(seed).as_bytes()).is_empty()
    }

    #[test]
    fn a_refresh_adds_the_new_value_and_keeps_the_old_one() {
        let scratch = Scratch::new();
        scratch.write(".env", &line("old"));
        let mut inventory = scratch.load();

        scratch.write(".env", &line("new"));
        scratch.write(".env.test", &line("added"));
        inventory.refresh().unwrap();
        inventory.refresh().unwrap();

        for seed in ["old", "new", "added"] {
            assert!(is_masked(&inventory, seed), "{seed}");
        }
        assert_eq!(inventory.revision(), 3);
    }

    #[test]
    fn adding_a_subfolder_does_not_hide_a_new_source_from_a_refresh() {
        let scratch = Scratch::new();
        scratch.write("web/index.html", "");
        let mut inventory = scratch.load();

        scratch.write(".env", &line("new"));
        // A folder that has only just changed is listed again in any case.
        std::thread::sleep(std::time::Duration::from_millis(50));
        inventory.add_project(&scratch.path("web")).unwrap();
        inventory.refresh().unwrap();

        assert!(is_masked(&inventory, "new"));
    }

    #[test]
    fn a_file_is_added_by_its_name_or_by_the_name_that_it_links_to() {
        let scratch = Scratch::new();
        let notes = scratch.write("notes", &line("notes"));
        symlink(
            scratch.write("~/other/.env", &line("linked")),
            scratch.path("link"),
        )
        .unwrap();
        let mut inventory = scratch.load();

        inventory.add_file(&notes).unwrap();
        inventory.add_file(Path::new("link")).unwrap();

        assert!(!is_masked(&inventory, "notes"));
        assert!(is_masked(&inventory, "linked"));
    }

    #[test]
    fn a_path_in_another_project_brings_in_the_sources_of_that_project() {
        let scratch = Scratch::new();
        scratch.write("~/other/.env", &line("other"));
        let code = scratch.write("~/other/src/main.rs", "");
        let mut inventory = scratch.load();
        assert!(!is_masked(&inventory, "other"));

        inventory.add_path(&code).unwrap();

        assert!(is_masked(&inventory, "other"));
    }

    #[test]
    fn a_credential_is_masked_however_common_it_is_and_is_not_listed() {
        let mut inventory = Scratch::new().load();

        inventory.add_credential("user", b"postgres").unwrap();

        assert_eq!(inventory.masker().find(b"I am postgres").len(), 1);
        assert_eq!(inventory.keys().count(), 0);
    }
}
