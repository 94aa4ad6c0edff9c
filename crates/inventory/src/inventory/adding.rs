//! Adds the sources that come up after loading, and reads again those that have changed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass};
use hushgate_platform::log::{self, debug};

use super::{Inventory, Source};
use crate::files::Stamp;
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

    /// Adds the file at `path`, if its name or its link's target makes it a source.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let path = self.resolve(path);
        let Some(format) = format_by_name_or_target(&path) else {
            return Ok(());
        };

        let _hold = log::hold();
        self.read(&path, format)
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
        for path in search::in_command(&self.context, command)? {
            self.add_file(&path)?;
        }
        Ok(())
    }

    /// Adds the env files whose lines `output` shows.
    pub fn add_named_in_output(&mut self, output: &[u8]) -> Result<(), Error> {
        let _hold = log::hold();
        for path in search::in_output(output) {
            // A listing may name any number of files that are elsewhere, and each would be
            // remembered.
            if self.resolve(path).symlink_metadata().is_ok() {
                self.add_file(path)?;
            }
        }
        Ok(())
    }

    /// Adds the sources in the index of the repository at `root`, and describes those that hold a
    /// secret.
    pub fn add_tracked(&mut self, root: &Path) -> Result<BTreeSet<String>, Error> {
        let _hold = log::hold();

        let mut tracked = git::tracked_files(root);
        tracked.retain(|path| is_source(path));
        for path in &tracked {
            self.add_file(path)?;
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

    /// Reads again each file and folder that has changed.
    ///
    /// Old values stay, because they may still be on their way out.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let _hold = log::hold();

        let mut changed = Vec::new();
        for (path, seen) in &self.seen {
            if Stamp::is_outdated(seen.stamp, path) {
                changed.push((path.clone(), seen.format));
            }
        }
        for (path, format) in changed {
            self.read_again(path, format)?;
        }
        Ok(())
    }

    /// Reads the file at `path` again or, if there is no `format`, lists the folder again.
    fn read_again(&mut self, path: PathBuf, format: Option<Format>) -> Result<(), Error> {
        debug!(
            "a file or a folder may have changed, so it is read again",
            path = path
        );
        self.seen.remove(&path);

        // What the file held before does not count against the limit twice.
        let source = Source::File(path.clone());
        let is_store = format == Some(Format::Store);
        self.secret_count = 0;
        for key in &self.keys {
            let is_read_again = key.source == source || (is_store && key.is_stored());
            if !is_read_again {
                self.secret_count += key.weight();
            }
        }

        let first_new = self.keys.len();
        match format {
            Some(Format::Store) => {
                self.read_store()?;
            }
            Some(format) => self.read(&path, format)?,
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
