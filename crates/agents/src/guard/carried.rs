//! Tells which secrets are in the variables, files and text that a program is given.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_core::access::KeyRules;
use hushgate_formats::Format;
use hushgate_formats::classify::Class;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{
    Context, Error, Inventory, Key, Source, expand_pattern, is_source, sources_below,
};
use hushgate_platform::log::{Cause, debug};
use hushgate_redact::Masker;

use crate::shell::{DataLocation, DataOrigin, DataOrigins, is_name_character};

/// The shortest word of a pattern that is taken for a part of a key's name.
const SHORTEST_TELLING_WORD: usize = 3;

/// What follows `^NAME` in a pattern that matches the line of that one key.
const ENDS_OF_A_NAME: &[&str] = &["=", "\\s*=", " *="];

/// The rules of the secrets that are in some data.
#[derive(Default)]
pub(super) struct CarriedKeys {
    /// Those that are in it.
    pub keys: Vec<KeyRules>,
    /// Those in a folder that is sent whole, of which the program may skip some files.
    pub in_folders: Vec<KeyRules>,
}

/// What is known of the secrets while one call is judged.
pub(super) struct KnownSecrets<'k> {
    pub inventory: &'k Inventory,
    pub masker: &'k Masker,
    pub rulebook: &'k Rulebook,
    /// The whole text of the command, which tells what env files it may load.
    pub script: &'k str,
}

/// Adds the sources that are among `origins` to `inventory`.
pub(super) fn add_sources(inventory: &mut Inventory, origins: &DataOrigins) -> Result<(), Error> {
    for origin in origins {
        for path in files_at(inventory.context(), &origin.location) {
            inventory.add_file(&path)?;
        }
    }
    Ok(())
}

/// Tells whether a file called `name` is a source, or may be one by its content.
pub(super) fn may_be_source(name: &str) -> bool {
    // A word such as `API_KEY` names a variable, and not a file that is one value.
    let is_variable = !name.contains(|letter: char| letter.is_lowercase() || "./".contains(letter));
    is_source(name.as_ref()) || (!is_variable && Format::of_syntax(name.as_ref()).is_some())
}

/// Lists the keys whose values are in `text`. A weak value is too common a word to tell anything.
pub(super) fn written_out<'i>(
    inventory: &'i Inventory,
    masker: &Masker,
    text: &[u8],
) -> Vec<&'i Key> {
    let mut keys = inventory.keys_carried_in(masker, text);
    keys.retain(|key| key.class() == Class::Secret);
    keys
}

impl KnownSecrets<'_> {
    /// Finds the secrets that come from `origins`.
    pub fn carried_by(&self, origins: &DataOrigins) -> CarriedKeys {
        let mut carried = CarriedKeys::default();
        for origin in origins {
            let location = &origin.location;
            let pattern = origin.pattern.as_deref();
            match location {
                DataLocation::Environment | DataLocation::File(_) if origin.is_only_names => {
                    carried.keys.extend(self.in_names(location));
                }
                DataLocation::Variable(name) => carried.keys.extend(self.in_variable(name)),
                DataLocation::Environment => carried.keys.extend(self.in_environment(pattern)),
                DataLocation::File(_) => carried.keys.extend(self.in_files(location, pattern)),
                DataLocation::Folder(folder) => {
                    carried.in_folders.extend(self.in_folder(folder, origin))
                }
            }
        }
        carried
    }

    /// Finds the secrets whose values are in `text`.
    pub fn in_text(&self, text: &[u8]) -> Vec<KeyRules> {
        self.rules_of(written_out(self.inventory, self.masker, text))
    }

    /// Finds the secrets in the variable `name`.
    ///
    /// A variable that is no secret by its name may still have been given one's value.
    fn in_variable(&self, name: &str) -> Vec<KeyRules> {
        let named = self.under_name(name);
        match self.inventory.context().variable(name) {
            Some(exported) if named.is_empty() => self.in_text(exported.as_encoded_bytes()),
            _ => named,
        }
    }

    /// Finds the secrets called `name` that the shell may have in that variable.
    fn under_name(&self, name: &str) -> Vec<KeyRules> {
        let mut keys: Vec<&Key> = self
            .inventory
            .keys()
            .filter(|key| key.name == name)
            .collect();

        if keys.is_empty() {
            // A name that has hosts counts even when its value is not known here, because the
            // agent's shell may have it.
            let has_hosts = self.inventory.policy().hosts(name).is_some();
            if has_hosts && self.inventory.context().variable(name).is_none() {
                return vec![self.rulebook.of_value(name, b"")];
            }
            return Vec::new();
        }

        // Another stage's file sets the variable only if the script loads it.
        if keys.iter().any(|key| self.may_be_set(key)) {
            keys.retain(|key| self.may_be_set(key));
        }
        self.rules_of(keys)
    }

    /// Finds the secrets among the lines of the environment that `pattern` picks.
    fn in_environment(&self, pattern: Option<&str>) -> Vec<KeyRules> {
        let loaded = self.inventory.keys().filter(|key| self.is_loaded(key));
        self.rules_of(picked(loaded.collect(), pattern))
    }

    /// Finds the secrets in the files at `location`: a source's by key, any other file's by value.
    fn in_files(&self, location: &DataLocation, pattern: Option<&str>) -> Vec<KeyRules> {
        self.in_paths(files_at(self.inventory.context(), location), pattern)
    }

    /// Finds the secrets in those sources below `folder` that `origin` does not leave out.
    fn in_folder(&self, folder: &Path, origin: &DataOrigin) -> Vec<KeyRules> {
        let context = self.inventory.context();
        let folder = context.resolve(&context.directory, folder);

        let mut paths = BTreeSet::from_iter(files_at(context, &origin.location));
        paths.extend(self.sources_in(&folder));
        paths.retain(|path| !origin.leaves_out(&folder, path));
        self.in_paths(Vec::from_iter(paths), origin.pattern.as_deref())
    }

    fn in_paths(&self, paths: Vec<PathBuf>, pattern: Option<&str>) -> Vec<KeyRules> {
        let mut found = Vec::new();
        for path in paths {
            let source = Source::File(path.clone());
            let keys: Vec<&Key> = self
                .inventory
                .keys()
                .filter(|key| key.source == source)
                .collect();
            if !keys.is_empty() {
                found.extend(self.rules_of(picked(keys, pattern)));
                continue;
            }

            match files::read(&path) {
                Ok(Content::Bytes(bytes)) => found.extend(self.in_text(&bytes)),
                Ok(_) => debug!("did not search a file that is sent", path = path),
                Err(error) => {
                    debug!(
                        "could not search a file that is sent",
                        path = path,
                        cause = Cause(&error)
                    );
                }
            }
        }
        found
    }

    /// Lists the known sources below `folder`, of which some are sources only by their content.
    fn sources_in(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for key in self.inventory.keys() {
            if let Source::File(path) = &key.source
                && path.starts_with(folder)
            {
                paths.push(path.clone());
            }
        }
        paths
    }

    /// Finds the secrets that are left at `location` when each line is cut at its first `=`.
    ///
    /// Those are the values of several lines, and all in a file of another syntax.
    fn in_names(&self, location: &DataLocation) -> Vec<KeyRules> {
        let mut found = Vec::new();
        if *location == DataLocation::Environment {
            let mut keys: Vec<&Key> = self.inventory.keys().collect();
            keys.retain(|key| self.is_loaded(key) && key.value.expose().contains(&b'\n'));
            found.extend(self.rules_of(keys));
        }
        for path in files_at(self.inventory.context(), location) {
            let Ok(Content::Bytes(bytes)) = files::read(&path) else {
                return self.in_files(location, None);
            };
            found.extend(self.in_text(&before_equals_signs(&bytes)));
        }
        found
    }

    /// Tells whether the shell may have `key` by the time that the script uses it.
    fn may_be_set(&self, key: &Key) -> bool {
        self.is_loaded(key)
            || matches!(&key.source, Source::File(path) if is_named_in(self.script, path))
    }

    /// Tells whether the shell may have `key` already. It may have loaded the project's env files.
    fn is_loaded(&self, key: &Key) -> bool {
        let injected = self.inventory.variables().get(&key.name);
        let is_injected = injected.is_some_and(|value| value.expose() == key.value.expose());
        let is_injected = is_injected || self.inventory.is_from_command(key);
        let is_in_base_file = match &key.source {
            Source::File(path) if self.inventory.is_far(path) => false,
            Source::File(path) => path.ends_with(".env") || path.ends_with(".envrc"),
            _ => false,
        };
        key.source == Source::Environment || is_injected || is_in_base_file
    }

    /// Returns the rules of those `keys` that are secrets.
    fn rules_of(&self, keys: Vec<&Key>) -> Vec<KeyRules> {
        keys.into_iter()
            .filter(|key| self.rulebook.is_secret(key) || self.inventory.stands_for_secret(key))
            .map(|key| self.rulebook.of_key(key))
            .collect()
    }
}

/// Returns each line of `text` up to its first `=`.
fn before_equals_signs(text: &[u8]) -> Vec<u8> {
    let mut names = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        names.extend(line.iter().take_while(|&&byte| byte != b'='));
        names.push(b'\n');
    }
    names
}

fn is_named_in(script: &str, path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| script.contains(&*name.to_string_lossy()))
}

/// A word in the pattern of `grep` or the like, which may be meant to pick keys by their names.
enum NameTest<'p> {
    /// The whole name, as in `^NAME=`.
    Whole(&'p str),
    /// Any part of a name, in any case. It is kept in upper case.
    Part(String),
}

impl<'p> NameTest<'p> {
    /// Lists the tests that `pattern` seems to make.
    fn all_in(pattern: &'p str) -> Vec<Self> {
        let mut tests = Vec::new();
        for word in pattern.split(|character| !is_name_character(character)) {
            if word.len() < SHORTEST_TELLING_WORD {
                continue;
            }
            if ENDS_OF_A_NAME
                .iter()
                .any(|end| pattern.contains(&format!("^{word}{end}")))
            {
                tests.push(Self::Whole(word));
            } else {
                tests.push(Self::Part(word.to_uppercase()));
            }
        }
        tests
    }

    fn matches(&self, key: &Key) -> bool {
        match self {
            Self::Whole(name) => key.name == *name,
            Self::Part(part) => key.name.to_uppercase().contains(part),
        }
    }
}

/// Returns the `keys` that `pattern` names, or all of them if it does not seem to pick by name.
fn picked<'k>(keys: Vec<&'k Key>, pattern: Option<&str>) -> Vec<&'k Key> {
    let tests = NameTest::all_in(pattern.unwrap_or_default());
    let named: Vec<&Key> = keys
        .iter()
        .copied()
        .filter(|key| tests.iter().any(|test| test.matches(key)))
        .collect();

    let has_whole_name = tests.iter().any(|test| matches!(test, NameTest::Whole(_)));
    if named.is_empty() && !has_whole_name {
        keys
    } else {
        named
    }
}

/// Lists the files that `location` means. Of a folder, only the sources are listed.
fn files_at(context: &Context, location: &DataLocation) -> Vec<PathBuf> {
    match location {
        DataLocation::File(pattern) => files_matching(context, pattern),
        DataLocation::Folder(folder) => {
            sources_below(&context.resolve(&context.directory, folder), usize::MAX)
        }
        DataLocation::Variable(_) | DataLocation::Environment => Vec::new(),
    }
}

/// Lists the files that a shell would expand `pattern` to.
fn files_matching(context: &Context, pattern: &Path) -> Vec<PathBuf> {
    let mut absolute = context.resolve(&context.directory, pattern);

    // `$app/.env` most likely means the one that is here.
    if let Some(name) = pattern.file_name()
        && is_source(pattern)
        && absolute.to_string_lossy().contains('$')
    {
        absolute = context.resolve(&context.directory, Path::new(name));
    }

    // As in the shell, `*` skips hidden files.
    let mut paths = expand_pattern(&absolute);
    paths.retain(|path| path.is_file() && (is_hidden(pattern) || !is_hidden(path)));
    paths
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::guard::testing::{Project, made_up};
    use crate::shell::testing::last_command;
    use crate::tool;

    fn project() -> Project {
        let env_file = format!(
            "PORT=3000\nDB_PASSWORD=postgres\nAPI_TOKEN={}\nAPI_TOKEN_OLD={}\n",
            made_up("new"),
            made_up("old"),
        );
        Project::new()
            .variable("SHELL_TOKEN", &made_up("shell"))
            .file(".env", &env_file)
            .file(
                "api/.env.production",
                &format!("LIVE_TOKEN={}\n", made_up("live")),
            )
            .file("notes.txt", &format!("the token is {}", made_up("new")))
            .file("plain.txt", "3000 postgres")
    }

    /// Finds the secrets that the last command of `script` is given.
    fn carried(project: &Project, script: &str) -> CarriedKeys {
        let origins = last_command(script).origins();
        let mut inventory = tool::project_inventory(project.context.clone()).unwrap();
        add_sources(&mut inventory, &origins).unwrap();

        let masker = inventory.masker();
        let rulebook = Rulebook::open(&inventory).unwrap();
        KnownSecrets {
            inventory: &inventory,
            masker: &masker,
            rulebook: &rulebook,
            script,
        }
        .carried_by(&origins)
    }

    /// Returns the sorted names of `keys`, without that of the weak value.
    fn names(keys: &[KeyRules]) -> Vec<&str> {
        let names: BTreeSet<&str> = keys.iter().map(KeyRules::key).collect();
        names
            .into_iter()
            .filter(|&name| name != "DB_PASSWORD")
            .collect()
    }

    #[track_caller]
    fn assert_carries(project: &Project, cases: &[(&str, &[&str])]) {
        for (script, expected) in cases {
            assert_eq!(names(&carried(project, script).keys), *expected, "{script}");
        }
    }

    #[test]
    fn a_variable_carries_the_secret_of_its_name() {
        assert_carries(
            &project(),
            &[
                ("sink $API_TOKEN", &["API_TOKEN"]),
                ("sink $SHELL_TOKEN", &["SHELL_TOKEN"]),
                ("sink $PORT $HOME $UNSET", &[]),
            ],
        );
    }

    #[test]
    fn a_variable_with_a_harmless_name_carries_the_value_that_it_was_given() {
        let project = project().variable("GREETING", &format!("hello {}", made_up("new")));

        assert_carries(&project, &[("sink $GREETING", &["API_TOKEN"])]);
    }

    #[test]
    fn a_name_with_hosts_counts_though_its_value_is_unknown() {
        assert_carries(&project(), &[("sink $OPENAI_API_KEY", &["OPENAI_API_KEY"])]);
    }

    #[test]
    fn the_environment_carries_what_the_shell_may_have_loaded() {
        assert_carries(
            &project(),
            &[("env | sink", &["API_TOKEN", "API_TOKEN_OLD", "SHELL_TOKEN"])],
        );
    }

    #[test]
    fn a_file_carries_its_keys_or_the_values_in_it() {
        assert_carries(
            &project(),
            &[
                ("sink < .env", &["API_TOKEN", "API_TOKEN_OLD"]),
                ("sink < $app/.env", &["API_TOKEN", "API_TOKEN_OLD"]),
                ("cd api; sink < .env.production", &["LIVE_TOKEN"]),
                ("sink < notes.txt", &["API_TOKEN"]),
                ("sink < missing.txt", &[]),
                ("cat api/.e* | sink", &["LIVE_TOKEN"]),
                ("cat api/* | sink", &[]),
            ],
        );
    }

    #[test]
    fn a_weak_value_in_other_text_tells_nothing() {
        assert!(carried(&project(), "sink < plain.txt").keys.is_empty());
    }

    #[test]
    fn a_pattern_narrows_a_source_only_if_it_names_keys() {
        assert_carries(
            &project(),
            &[
                ("grep ^API_TOKEN= .env | sink", &["API_TOKEN"]),
                (
                    "grep API_TOKEN .env | sink",
                    &["API_TOKEN", "API_TOKEN_OLD"],
                ),
                ("grep -i old .env | sink", &["API_TOKEN_OLD"]),
                ("grep ^MISSING= .env | sink", &[]),
                ("grep '[a-z]' .env | sink", &["API_TOKEN", "API_TOKEN_OLD"]),
                ("grep anything .env | sink", &["API_TOKEN", "API_TOKEN_OLD"]),
            ],
        );
    }

    #[test]
    fn the_secrets_of_a_folder_are_kept_apart() {
        let carried = carried(&project(), "tar c api | sink");

        assert!(carried.keys.is_empty());
        assert_eq!(names(&carried.in_folders), ["LIVE_TOKEN"]);
    }
}
