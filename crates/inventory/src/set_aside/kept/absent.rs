//! Tells whether a kept value is still on the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_core::text::is_sample;
use hushgate_formats::dotenv::{self, EntryKind};
use hushgate_formats::{Format, holds};
use hushgate_platform::log::{Cause, debug};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::{
    ABSENT, Absence, FieldFile, Kept, KeptValue, OnDisk, Record, is_edited_by_field, names_in,
};
use crate::save::{Location, MissingFolders};
use crate::{Context, Error, files, is_backup_of, is_env_file};

/// What a source has where it once had a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The file has the value.
    InFile,
    /// The file was a backup, and its original has the value under the same key.
    Nearby,
    /// A person has given the key another value since.
    Superseded,
    /// The value is gone.
    Absent,
}

/// Looks for `value`, which the file at `path` had as `on_disk`.
pub fn presence(path: &Path, value: &KeptValue, on_disk: &[u8]) -> Presence {
    let text = text_of(path);
    let is_env_file = is_env_file(path);

    // A weak value may well be another key's too.
    let is_in_file = if is_env_file && value.is_weak {
        has_under_key(&text, &value.key, on_disk)
    } else {
        holds(&text, on_disk)
    };
    if is_in_file {
        return Presence::InFile;
    }
    if !is_env_file {
        let is_persons_choice = value.absence != Some(Absence::Replaced)
            && !value.is_in_text
            && has_real_field(path, &text, &value.key);
        return if is_persons_choice {
            Presence::Superseded
        } else {
            Presence::Absent
        };
    }

    if is_in_original(path, &value.key, on_disk) {
        return Presence::Nearby;
    }
    // If an agent replaced the value, the new one is no person's choice.
    if value.absence != Some(Absence::Replaced) && has_real_value(&text, &value.key) {
        return Presence::Superseded;
    }
    Presence::Absent
}

/// Tells whether `raw` is blank, or only marks where a value goes, as `your-key-here`, `<token>`
/// and `sk_test_...` do.
pub fn is_placeholder(raw: &[u8]) -> bool {
    // A URL at example.com may have a real password.
    let is_words = raw
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"-_ <>*.".contains(byte));
    let is_bracketed = matches!(raw, [b'<', .., b'>']);
    let is_filler = raw.ends_with(b"...") || raw.iter().all(|byte| b"xX*".contains(byte));
    is_words && (is_bracketed || is_filler || is_sample(raw))
}

/// Returns, by file, the keys whose values left the project inside a shield and are not back.
///
/// A hook calls this, so it reads nothing unless some value has left.
pub fn absent_keys(context: &Context, root: &Path) -> BTreeMap<PathBuf, BTreeSet<String>> {
    let records = records_with_absences(context, root).unwrap_or_else(|error| {
        debug!(
            "cannot tell whether kept values are missing",
            cause = Cause(&error)
        );
        Vec::new()
    });

    let mut absent = BTreeMap::<PathBuf, BTreeSet<String>>::new();
    for record in &records {
        for value in &record.values {
            // A log can have thousands of values under one label, and each costs a read.
            let known = absent.get(record.path());
            let is_known = known.is_some_and(|keys| keys.contains(&value.key));
            if !is_known && is_still_absent(record.path(), value) {
                let keys = absent.entry(record.path().to_owned()).or_default();
                keys.insert(value.key.clone());
            }
        }
    }
    absent
}

/// Reads the records that are marked as having absent values, and are of files below `root`.
fn records_with_absences(context: &Context, root: &Path) -> Result<Vec<Record>, Error> {
    let Some(folder) = super::folder(context) else {
        return Ok(Vec::new());
    };
    let names = names_in(&folder.join(ABSENT));
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let kept = Kept::open(context)?;
    let root = root.canonicalize().map_err(Error::io(root))?;
    let mut records = kept.read_each(&names);
    records.retain(|record| record.path().starts_with(&root));
    Ok(records)
}

/// Tells whether `value` left the file at `path`, and nothing has made up for that.
fn is_still_absent(path: &Path, value: &KeptValue) -> bool {
    if value.absence.is_none() {
        return false;
    }
    let on_disk = match &value.on_disk {
        OnDisk::Value(bytes) => bytes.0.as_slice(),
        OnDisk::Sealed(stand_in) => stand_in.as_bytes(),
        OnDisk::Stored => return false,
    };
    presence(path, value, on_disk) == Presence::Absent
}

/// Tells whether the file at `path` is a backup of one that has `on_disk` under `key`.
fn is_in_original(path: &Path, key: &str, on_disk: &[u8]) -> bool {
    files::entries(&path.with_file_name(""))
        .map(|entry| entry.path())
        .filter(|other| is_backup_of(path, other))
        .any(|original| has_under_key(&text_of(&original), key, on_disk))
}

/// Tells whether an entry of `key` in an env file's `text` has `on_disk` in it.
fn has_under_key(text: &[u8], key: &str, on_disk: &[u8]) -> bool {
    dotenv::parse(text)
        .iter()
        .any(|entry| entry.key == key && holds(&text[entry.span.clone()], on_disk))
}

/// Tells whether an env file's `text` sets `key` to anything but a placeholder or a stand-in.
fn has_real_value(text: &[u8], key: &str) -> bool {
    dotenv::parse(text)
        .iter()
        .filter(|entry| entry.kind == EntryKind::Assignment && entry.key == key)
        .map(|entry| entry.value.raw())
        .any(|raw| !is_placeholder(raw) && !stand_in::is_in(raw))
}

/// Tells whether a file of settings sets `key` to anything but a placeholder or a stand-in.
fn has_real_field(path: &Path, text: &[u8], key: &str) -> bool {
    let format = Format::of_named(path);
    if !is_edited_by_field(format, path) {
        return false;
    }
    let file = FieldFile::parse(format, path, text);
    file.named(key).is_some_and(|field| {
        let value = field.value.expose();
        !is_placeholder(value) && !stand_in::is_in(value)
    })
}

/// Returns the text of the file at `path`. It is empty if it cannot be read without following a
/// link.
fn text_of(path: &Path) -> Zeroizing<Vec<u8>> {
    match Location::of(path, MissingFolders::Fail).and_then(|location| location.read()) {
        Ok(bytes) => files::decode_source(&bytes),
        Err(error) => {
            debug!(
                "cannot look for a kept value in its file",
                path = path,
                cause = error
            );
            Zeroizing::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    fn removed_value() -> KeptValue {
        KeptValue {
            key: "KEY".to_owned(),
            stand_in: String::new(),
            on_disk: OnDisk::Stored,
            text: String::new(),
            start: 0,
            is_weak: false,
            was_hidden: true,
            absence: Some(Absence::Removed),
            is_in_text: false,
            round: 0,
        }
    }

    fn presence_in(text: &str, value: &KeptValue) -> Presence {
        presence(&Scratch::new().write(".env", text), value, b"old1")
    }

    #[test]
    fn only_a_real_value_from_a_person_supersedes_a_kept_one() {
        let mut value = removed_value();
        assert_eq!(presence_in("KEY=new2\n", &value), Presence::Superseded);
        for text in [
            "",
            "KEY=\n",
            "KEY=<token>\n",
            "# KEY=new2\n",
            "OTHER=new2\n",
        ] {
            assert_eq!(presence_in(text, &value), Presence::Absent, "{text}");
        }

        value.absence = Some(Absence::Replaced);
        assert_eq!(presence_in("KEY=new2\n", &value), Presence::Absent);
    }

    #[test]
    fn a_weak_value_counts_only_under_its_own_key() {
        let mut value = removed_value();
        assert_eq!(presence_in("OTHER=old1\n", &value), Presence::InFile);

        value.is_weak = true;
        assert_eq!(presence_in("OTHER=old1\n", &value), Presence::Absent);
        assert_eq!(presence_in("KEY=old1\n", &value), Presence::InFile);
    }

    #[test]
    fn an_original_makes_up_for_its_backup_but_not_the_other_way_round() {
        let scratch = Scratch::new();
        scratch.write(".env.local", "KEY=old1\n");
        scratch.write(".env.bak", "KEY=old1\n");

        let backup = presence(&scratch.path(".env.local.bak"), &removed_value(), b"old1");
        let original = presence(&scratch.path(".env"), &removed_value(), b"old1");

        assert_eq!([backup, original], [Presence::Nearby, Presence::Absent]);
    }

    #[test]
    fn a_url_at_an_example_host_is_no_placeholder() {
        for raw in ["", "your-key-here", "<token>", "sk_test_...", "xxxx"] {
            assert!(is_placeholder(raw.as_bytes()), "{raw}");
        }
        assert!(!is_placeholder(b"https://me:word@example.com"));
    }
}
