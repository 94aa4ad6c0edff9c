//! Reads the sources of a directory: the store, the project's files, the files that the config
//! lists, the environment, the user's credential files, and what lies deeper in the project.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass};
use hushgate_platform::log::{self, Name, debug};

use super::weak::Names;
use super::{Injection, Inventory, Key, Manner, Seen, Source};
use crate::files::{self, Stamp};
use crate::finding::Effort;
use crate::{Context, Error, config};

impl Inventory {
    /// Reads every source that applies in the directory of `context`.
    ///
    /// A source that cannot be read is a warning, so that the others are still masked. It is an
    /// error if `injection` needs it, or if it exceeds a limit.
    pub fn load(context: Context, injection: Injection) -> Result<Self, Error> {
        let _hold = log::hold();

        let folders = context.project_folders(&context.directory);
        let root = folders.first().unwrap_or(&context.directory);
        debug!(
            "found the project",
            root = root,
            directory = context.directory
        );

        let config = config::load(&context, &folders)?;
        let names = Names::new(&context.directory, root.clone());
        let mut inventory = Self::empty(context, config.policy, names);
        inventory.warnings = config.warnings;
        inventory.environment_wins = matches!(injection, Injection::Project | Injection::Files(_));

        // A command that gets secrets can wait a little longer than a hook.
        let effort = match injection {
            Injection::None => Effort::Glance,
            Injection::Project | Injection::Confined | Injection::Files(_) => Effort::Sweep,
        };

        // The store comes first, so that env files can override its values and refer to them.
        let stored = inventory.read_store()?;
        for value in &stored {
            let name = value.name.clone();
            inventory.variables.insert(name, value.value.clone());
        }
        inventory.read_injected_files(&folders, injection)?;
        inventory.bind_stored(stored);

        for folder in folders.iter().rev() {
            inventory.read_folder(folder)?;
        }
        inventory.read_configured_files()?;
        inventory.warn_of_absent_values(folders.first().map_or(Path::new("/"), PathBuf::as_path));
        inventory.read_environment()?;
        inventory.read_home_files()?;

        let mut pointers = inventory.pointers_in_environment();
        pointers.extend(inventory.pointers_from(0));
        inventory.follow(pointers)?;
        inventory.read_project(&folders, effort)?;
        Ok(inventory)
    }

    /// Returns the keys of one file's `text`, with nothing expanded from elsewhere.
    ///
    /// This inventory does not get them.
    #[doc(hidden)]
    pub fn keys_in(&self, path: &Path, text: &[u8], format: Format) -> Result<Vec<Key>, Error> {
        let _hold = log::hold();

        let context = Context {
            directory: self.context.directory.clone(),
            environment: BTreeMap::new(),
            policy_file: PathBuf::new(),
        };
        let mut alone = Self::empty(context, self.policy.clone(), self.names.clone());
        alone.recall = Arc::clone(&self.recall);
        if self.needs_evidence_in(path) {
            alone.note_file_as(path, format, None, Manner::ByContent);
        }
        alone.add_text(path, text, format)?;
        Ok(alone.keys)
    }

    /// Tells whether only what looks like a credential counts in the file at `path`.
    fn needs_evidence_in(&self, path: &Path) -> bool {
        match self.seen.get(path) {
            Some(seen) => seen.manner.needs_evidence(),
            None => {
                Format::of_syntax(path).is_some()
                    && Format::of_path(path).is_none()
                    && self.listed_format(path).is_none()
            }
        }
    }

    /// Reads the files in `folder` whose names make them sources, unless it was listed before.
    pub(super) fn read_folder(&mut self, folder: &Path) -> Result<(), Error> {
        // The stamp must stay that of the listing, or `refresh` would miss a file made since.
        if self.seen.contains_key(folder) {
            return Ok(());
        }
        let seen = Seen {
            format: None,
            stamp: Stamp::of(folder),
            manner: Manner::Whole,
        };
        self.seen.insert(folder.to_owned(), seen);

        let mut sources = BTreeSet::new();
        for entry in files::entries(folder) {
            let name = entry.file_name();
            if Format::of_name(&name.to_string_lossy()).is_some() {
                sources.insert(name);
            } else if log::is_on() && name.as_bytes().starts_with(b".env") {
                debug!(
                    "skipped a file, because its name is not a source's",
                    path = entry.path()
                );
            }
        }
        debug!(
            "looked for sources in a folder",
            folder = folder,
            found = sources.len()
        );

        for name in sources {
            self.add_by_name(&folder.join(name))?;
        }
        Ok(())
    }

    /// Adds the variables that hold a secret, and those that the config speaks of.
    fn read_environment(&mut self) -> Result<(), Error> {
        for (name, value) in self.context.environment.clone() {
            let name = name.to_string_lossy();
            let value = value.as_bytes();
            self.note_names(&name, value);

            let key = self.judge(
                &name,
                Source::Environment,
                value,
                &[],
                DefaultClass::Setting,
            );
            let is_told = !key.parts.public.is_empty() || self.policy.is_secret(&name).is_some();
            if key.class() != Class::Setting || is_told {
                self.push(key)?;
            } else {
                debug!("took a variable for a setting", key = Name(&name));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    fn is_masked(inventory: &Inventory, value: &str) -> bool {
        !inventory.masker().find(value.as_bytes()).is_empty()
    }

    #[test]
    fn every_kind_of_source_is_masked_and_an_example_is_not() {
        let mut scratch = Scratch::new();
        scratch.write("hushgate.toml", "files = ['api.key']\n");
        scratch.write("api.key", &made_up("listed"));
        scratch.write(".env.staging", &format!("A={}\n", made_up("stage")));
        scratch.write(".env.example", &format!("A={}\n", made_up("example")));
        scratch.write(
            "~/.netrc",
            &format!("machine a.test password {}\n", made_up("netrc")),
        );
        scratch.export("CI_TOKEN", &made_up("exported"));
        let inventory = scratch.load();

        for seed in ["listed", "stage", "netrc", "exported"] {
            assert!(is_masked(&inventory, &made_up(seed)), "{seed}");
        }
        assert!(!is_masked(&inventory, &made_up("example")));
    }

    #[test]
    fn a_variable_with_a_neutral_name_is_secret_only_if_the_config_says_so() {
        let mut scratch = Scratch::new();
        scratch.export("BUILD", &made_up("build"));
        assert!(!is_masked(&scratch.load(), &made_up("build")));

        scratch.write("hushgate.toml", "[keys.BUILD]\nsecret = true\n");
        assert!(is_masked(&scratch.load(), &made_up("build")));
    }

    #[test]
    fn a_file_read_alone_expands_nothing_from_elsewhere_and_is_not_added() {
        let mut scratch = Scratch::new();
        scratch.export("CI_TOKEN", &made_up("exported"));
        let inventory = scratch.load();

        let keys = inventory
            .keys_in(Path::new(".env"), b"COPY=a${CI_TOKEN}\n", Format::Dotenv)
            .unwrap();

        assert!(!super::super::has_within(
            keys[0].value.expose(),
            &inventory.keys[0].value
        ));
        assert_eq!(inventory.keys.len(), 1);
    }
}
