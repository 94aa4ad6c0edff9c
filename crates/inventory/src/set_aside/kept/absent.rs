//! Tells whether a kept value is still on the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_formats::dotenv::{self, EntryKind};
use hushgate_formats::holds;
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::{ABSENT, Absence, Kept, KeptValue, OnDisk, names_in};
use crate::save::{Location, MissingFolders};
use crate::{Context, files, is_backup_of, is_env_file};

/// What a source has now, where it had a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The file has the value.
    InFile,
    /// The file was a backup, and its original has the value under the same key.
    Nearby,
    /// A person has given the key another value since.
    Superseded,
    Absent,
}

fn text_of(path: &Path) -> Zeroizing<Vec<u8>> {
    let bytes = Location::of(path, MissingFolders::Fail).and_then(|location| location.read());
    files::decode_source(&bytes.unwrap_or_default())
}

/// Whether an entry of `key` in an env file's `text` has `on_disk` in it.
fn has_under_key(text: &[u8], key: &str, on_disk: &[u8]) -> bool {
    let entries = dotenv::parse(text);
    entries
        .iter()
        .any(|entry| entry.key == key && holds(&text[entry.span.clone()], on_disk))
}

/// Looks for `value`, which the file at `path` had as `on_disk`.
pub fn presence(path: &Path, value: &KeptValue, on_disk: &[u8]) -> Presence {
    let text = text_of(path);
    if !is_env_file(path) {
        return if holds(&text, on_disk) {
            Presence::InFile
        } else {
            Presence::Absent
        };
    }
    // A weak value may well be another key's too.
    let is_in_file = if value.is_weak {
        has_under_key(&text, &value.key, on_disk)
    } else {
        holds(&text, on_disk)
    };
    if is_in_file {
        return Presence::InFile;
    }
    let folder = path
        .with_file_name("")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut neighbours = folder
        .map(|entry| entry.path())
        .filter(|other| is_backup_of(path, other));
    if neighbours.any(|other| has_under_key(&text_of(&other), &value.key, on_disk)) {
        return Presence::Nearby;
    }
    let has_another = dotenv::parse(&text).iter().any(|entry| {
        let raw = entry.value.raw();
        entry.kind == EntryKind::Assignment
            && entry.key == value.key
            && !is_placeholder(raw)
            && !stand_in::is_in(raw)
    });
    if has_another && value.absence != Some(Absence::Replaced) {
        Presence::Superseded
    } else {
        Presence::Absent
    }
}

/// Whether `raw` is blank, or only marks where a value goes, as `your-key-here`, `<token>` and `sk_test_...` do.
pub fn is_placeholder(raw: &[u8]) -> bool {
    // A URL at example.com may have a real password.
    let is_words = raw
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"-_ <>*.".contains(byte));
    let is_bracketed = matches!(raw, [b'<', .., b'>']);
    let is_filler = raw.ends_with(b"...") || raw.iter().all(|byte| b"xX*".contains(byte));
    is_words && (is_bracketed || is_filler || hushgate_core::text::is_sample(raw))
}

/// Returns, by file, the keys whose values left the project inside a shield and are not back.
///
/// A hook calls this, so it reads nothing unless some value has left.
pub fn absent_keys(context: &Context, root: &Path) -> BTreeMap<PathBuf, BTreeSet<String>> {
    let mut absent = BTreeMap::<_, BTreeSet<_>>::new();
    let names = super::folder(context)
        .map(|folder| names_in(&folder.join(ABSENT)))
        .unwrap_or_default();
    if names.is_empty() {
        return absent;
    }
    let (Ok(kept), Ok(root)) = (Kept::open(context), root.canonicalize()) else {
        return absent;
    };
    for record in kept
        .read_each(&names)
        .iter()
        .filter(|record| record.path().starts_with(&root))
    {
        for value in record.values.iter().filter(|value| value.absence.is_some()) {
            let on_disk = match &value.on_disk {
                OnDisk::Value(bytes) => &bytes.0[..],
                OnDisk::Sealed(stand_in) => stand_in.as_bytes(),
                OnDisk::Stored => continue,
            };
            if presence(record.path(), value, on_disk) == Presence::Absent {
                absent
                    .entry(record.path().to_owned())
                    .or_default()
                    .insert(value.key.clone());
            }
        }
    }
    absent
}
