//! Which secrets some data may hold.

use std::path::{Path, PathBuf};

use hushgate_core::access::KeyRules;
use hushgate_formats::classify::Class;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Error, Inventory, Key, Source, is_source};
use hushgate_redact::Masker;

use super::code;
use crate::shell::{Origin, Origins, Place};

/// The rules of the secrets in some data.
#[derive(Default)]
pub struct Carried {
    pub keys: Vec<KeyRules>,
    /// Those in a folder that is sent whole, of which the program may skip some files.
    pub perhaps: Vec<KeyRules>,
}

/// What is known of the secrets while one call is judged.
pub struct Knowledge<'k> {
    pub inventory: &'k Inventory,
    pub masker: &'k Masker,
    pub rulebook: &'k Rulebook,
}

/// Makes the sources among `origins` known.
pub fn load(inventory: &mut Inventory, origins: &Origins) -> Result<(), Error> {
    for origin in origins {
        for path in paths(inventory, &origin.place) {
            inventory.add_file(&path)?;
        }
    }
    Ok(())
}

/// Lists the keys whose values are in `text`. A weak value is too common a word to tell anything.
pub fn written_out<'i>(inventory: &'i Inventory, masker: &Masker, text: &[u8]) -> Vec<&'i Key> {
    let mut keys = inventory.keys_carried_in(masker, text);
    keys.retain(|key| key.class() == Class::Secret);
    keys
}

impl Knowledge<'_> {
    /// Finds the secrets that come from `origins`, in a command whose whole text is `script`.
    pub fn carried_by(&self, origins: &Origins, script: &str) -> Carried {
        let mut carried = Carried::default();
        for Origin { place, pattern } in origins {
            let pattern = pattern.as_deref();
            match place {
                Place::Variable(name) => carried.keys.extend(self.in_variable(name, script)),
                Place::Environment => carried.keys.extend(self.in_environment(pattern)),
                Place::File(_) => carried.keys.extend(self.in_files(place, pattern)),
                Place::Folder(_) => carried.perhaps.extend(self.in_files(place, pattern)),
            }
        }
        carried
    }

    /// Finds the secrets whose values are in `text`.
    pub fn in_text(&self, text: &[u8]) -> Vec<KeyRules> {
        self.rules_of(written_out(self.inventory, self.masker, text))
    }

    /// A variable that is no secret by its name may still have been given one's value.
    fn in_variable(&self, name: &str, script: &str) -> Vec<KeyRules> {
        let named = self.under_name(name, script);
        match self.inventory.context().variable(name) {
            Some(exported) if named.is_empty() => self.in_text(exported.as_encoded_bytes()),
            _ => named,
        }
    }

    /// A name that has hosts counts even when its value is not known here: the agent's shell may have it.
    fn under_name(&self, name: &str, script: &str) -> Vec<KeyRules> {
        let mut keys: Vec<&Key> = self
            .inventory
            .keys()
            .filter(|key| key.name == name)
            .collect();
        if keys.is_empty() {
            let may_be_set = self.inventory.policy().hosts(name).is_some()
                && self.inventory.context().variable(name).is_none();
            return Vec::from_iter(may_be_set.then(|| self.rulebook.of_value(name, b"")));
        }
        // Another stage's file sets the variable only if the script loads it.
        let may_set_it = |key: &&Key| {
            self.is_loaded(key)
                || matches!(&key.source, Source::File(path) if is_named_in(script, path))
        };
        if keys.iter().any(may_set_it) {
            keys.retain(may_set_it);
        }
        self.rules_of(keys)
    }

    fn in_environment(&self, pattern: Option<&str>) -> Vec<KeyRules> {
        self.rules_of(picked(
            self.inventory
                .keys()
                .filter(|key| self.is_loaded(key))
                .collect(),
            pattern,
        ))
    }

    fn in_files(&self, place: &Place, pattern: Option<&str>) -> Vec<KeyRules> {
        let mut found = Vec::new();
        for path in paths(self.inventory, place) {
            let source = Source::File(path.clone());
            let keys: Vec<&Key> = self
                .inventory
                .keys()
                .filter(|key| key.source == source)
                .collect();
            if !keys.is_empty() {
                found.extend(self.rules_of(picked(keys, pattern)));
            } else if let Ok(Content::Bytes(bytes)) = files::read(&path) {
                found.extend(self.in_text(&bytes));
            }
        }
        found
    }

    /// Tells whether the shell may have `key` already. It may have loaded the project's env files.
    fn is_loaded(&self, key: &Key) -> bool {
        let is_injected = self
            .inventory
            .variables()
            .get(&key.name)
            .is_some_and(|set| set.expose() == key.value.expose());
        let is_base_file = matches!(&key.source, Source::File(path) if path.ends_with(".env") || path.ends_with(".envrc"));
        key.source == Source::Environment || is_injected || is_base_file
    }

    fn rules_of(&self, keys: Vec<&Key>) -> Vec<KeyRules> {
        keys.into_iter()
            .filter(|key| self.rulebook.is_secret(key))
            .map(|key| self.rulebook.of_key(key))
            .collect()
    }
}

fn is_named_in(script: &str, path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| script.contains(&*name.to_string_lossy()))
}

/// The `keys` that `pattern` names, or all if it names none.
fn picked<'k>(keys: Vec<&'k Key>, pattern: Option<&str>) -> Vec<&'k Key> {
    let words: Vec<&str> = code::names(pattern.unwrap_or_default())
        .map(|(_, word)| word)
        .filter(|word| word.len() > 2)
        .collect();
    let is_exact = |word: &str| {
        ["=", "\\s*=", " *="]
            .iter()
            .any(|sign| pattern.is_some_and(|pattern| pattern.contains(&format!("^{word}{sign}"))))
    };
    let is_named = |key: &Key| {
        words.iter().any(|word| {
            if is_exact(word) {
                key.name == *word
            } else {
                key.name.to_uppercase().contains(&word.to_uppercase())
            }
        })
    };
    let names_some =
        keys.iter().any(|key| is_named(key)) || words.iter().any(|word| is_exact(word));
    keys.into_iter()
        .filter(|key| !names_some || is_named(key))
        .collect()
}

fn paths(inventory: &Inventory, place: &Place) -> Vec<PathBuf> {
    let context = inventory.context();
    let resolved = |path: &Path| context.resolve(&context.directory, path);
    match place {
        Place::File(pattern) => {
            let path = resolved(pattern);
            // `$app/.env` most likely means the one that is here.
            let here = pattern
                .file_name()
                .filter(|_| is_source(pattern) && path.to_string_lossy().contains('$'));
            let mut paths = hushgate_inventory::expand_pattern(
                &here.map_or(path, |name| resolved(Path::new(name))),
            );
            // As in the shell, `*` skips hidden files.
            let is_hidden = |path: &Path| {
                path.file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            };
            paths.retain(|path| path.is_file() && (is_hidden(pattern) || !is_hidden(path)));
            paths
        }
        Place::Folder(folder) => hushgate_inventory::sources_below(&resolved(folder), usize::MAX),
        Place::Variable(_) | Place::Environment => Vec::new(),
    }
}
