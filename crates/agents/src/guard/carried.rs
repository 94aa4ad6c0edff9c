//! Which secrets some data may hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_redact::Masker;
use hushgate_sources::files::{self, Content};
use hushgate_sources::{Class, Error, Inventory, Key, Source, is_source};

use super::code;
use crate::shell::{Origin, Origins, Place};

const MOST_FILES: usize = 200;

#[derive(Default)]
pub struct Carried {
    pub keys: BTreeSet<String>,
    /// Those in a folder that is sent whole, of which the program may skip some files.
    pub perhaps: BTreeSet<String>,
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

/// A weak value is too common a word to tell anything.
pub fn written_out(inventory: &Inventory, masker: &Masker, text: &[u8]) -> BTreeSet<String> {
    let keys = inventory.keys_written_in(masker, text).into_iter();
    keys.filter(|key| key.class() == Class::Secret).map(|key| key.name.clone()).collect()
}

pub fn by(inventory: &Inventory, masker: &Masker, origins: &Origins) -> Carried {
    let mut carried = Carried::default();
    for Origin { place, pattern } in origins {
        let from = |is_wanted: &dyn Fn(&Key) -> bool| {
            picked(inventory.keys().filter(|key| is_wanted(key)).collect(), pattern.as_deref())
        };
        match place {
            Place::Variable(name) => carried.keys.extend(is_secret(inventory, name).then(|| name.clone())),
            // The shell may have loaded the project's env files before.
            Place::Environment => carried.keys.extend(from(&|key| {
                key.source == Source::Environment || inventory.variables().contains_key(&key.name)
            })),
            Place::File(_) | Place::Folder(_) => {
                let found = if matches!(place, Place::File(_)) { &mut carried.keys } else { &mut carried.perhaps };
                for path in paths(inventory, place) {
                    let source = Source::File(path.clone());
                    if inventory.keys().any(|key| key.source == source) {
                        found.extend(from(&|key| key.source == source));
                    } else if let Ok(Content::Bytes(bytes)) = files::read(&path) {
                        found.extend(written_out(inventory, masker, &bytes));
                    }
                }
            }
        }
    }
    carried
}

/// A name that has hosts counts even when its value is not known here: the agent's shell may have it.
fn is_secret(inventory: &Inventory, name: &str) -> bool {
    let mut keys = inventory.keys().filter(|key| key.name == name).peekable();
    match keys.peek() {
        Some(_) => keys.any(|key| key.class() != Class::Setting),
        None => inventory.policy().hosts(name).is_some() && inventory.context().variable(name).is_none(),
    }
}

/// The secrets among the `keys` that `pattern` names, or among all if it names none.
fn picked(keys: Vec<&Key>, pattern: Option<&str>) -> Vec<String> {
    let words: Vec<&str> =
        code::names(pattern.unwrap_or_default()).map(|(_, word)| word).filter(|word| word.len() > 2).collect();
    let is_exact = |word: &str| {
        ["=", "\\s*=", " *="]
            .iter()
            .any(|sign| pattern.is_some_and(|pattern| pattern.contains(&format!("^{word}{sign}"))))
    };
    let is_named = |key: &Key| {
        words.iter().any(|word| {
            if is_exact(word) { key.name == *word } else { key.name.to_uppercase().contains(&word.to_uppercase()) }
        })
    };
    let names_some = keys.iter().any(|key| is_named(key)) || words.iter().any(|word| is_exact(word));
    let kept = keys.into_iter().filter(|key| key.class() != Class::Setting && (!names_some || is_named(key)));
    kept.map(|key| key.name.clone()).collect()
}

fn paths(inventory: &Inventory, place: &Place) -> Vec<PathBuf> {
    let context = inventory.context();
    let resolved = |path: &Path| context.resolve(&context.directory, path);
    match place {
        Place::File(pattern) => {
            let path = resolved(pattern);
            // `$app/.env` most likely means the one that is here.
            let here = pattern.file_name().filter(|_| is_source(pattern) && path.to_string_lossy().contains('$'));
            let mut paths = hushgate_sources::expand_pattern(&here.map_or(path, |name| resolved(Path::new(name))));
            // As in the shell, `*` skips hidden files.
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            paths.retain(|path| path.is_file() && (is_hidden(pattern) || !is_hidden(path)));
            paths.truncate(MOST_FILES);
            paths
        }
        Place::Folder(folder) => hushgate_sources::sources_below(&resolved(folder), MOST_FILES),
        Place::Variable(_) | Place::Environment => Vec::new(),
    }
}
