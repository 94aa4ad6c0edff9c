//! Adds the values that a source has to its record, each with the text that it is in.

use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::{holds, spans};
use hushgate_inventory::kept::{KeptValue, OnDisk, Record};
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{Cause, debug};
use zeroize::Zeroizing;

use crate::stand_ins::StandIns;
use crate::stand_ins::edits::references;
use crate::stand_ins::scanned_file::{Form, Occurrence, ScannedFile};

/// How many earlier sets of references a file may return to.
const MOST_REFERRING_TEXTS: usize = 4;
const PERMISSION_BITS: u32 = 0o777;

/// A text in which stand-ins have replaced some occurrences.
pub(in crate::stand_ins) struct Substituted<'o> {
    pub text: Zeroizing<Vec<u8>>,
    pub substitutes: Vec<Substitute<'o>>,
}

/// The stand-in that has replaced one occurrence.
pub(in crate::stand_ins) struct Substitute<'o> {
    pub occurrence: &'o Occurrence,
    pub stand_in: String,
    /// Where the stand-in is in the new text.
    pub range: Range<usize>,
}

/// A source's text with stand-ins, and the values to keep with it.
struct Version {
    text: Zeroizing<Vec<u8>>,
    values: Vec<KeptValue>,
}

impl StandIns {
    /// Replaces the `occurrences` in `text` with their stand-ins. They must be in order.
    pub(in crate::stand_ins) fn substitute<'o>(
        &self,
        text: &[u8],
        occurrences: impl IntoIterator<Item = &'o Occurrence>,
    ) -> Substituted<'o> {
        self.substitute_with(text, occurrences, Self::stand_in_of)
    }

    /// Does as [`Self::substitute`], with the stand-ins that `stand_in_of` gives.
    pub(in crate::stand_ins) fn substitute_with<'o>(
        &self,
        text: &[u8],
        occurrences: impl IntoIterator<Item = &'o Occurrence>,
        stand_in_of: fn(&Self, &Occurrence) -> String,
    ) -> Substituted<'o> {
        let mut removed = 0;
        let mut added = 0;
        let mut substitutes = Vec::new();
        for occurrence in occurrences {
            let stand_in = stand_in_of(self, occurrence);
            let start = occurrence.range.start - removed + added;
            removed += occurrence.range.len();
            added += stand_in.len();
            substitutes.push(Substitute {
                occurrence,
                range: start..start + stand_in.len(),
                stand_in,
            });
        }

        let mut replacements = Vec::new();
        for substitute in &substitutes {
            replacements.push((substitute.occurrence.range.clone(), &substitute.stand_in));
        }
        Substituted {
            text: spans::replaced(text, replacements),
            substitutes,
        }
    }

    /// Keeps the values that were `scanned` in the source at `path`, which has these `bytes`.
    ///
    /// A stand-in that is on the disk as text is not kept, or a copy would become a value at the
    /// next edit.
    pub(in crate::stand_ins) fn keep(
        &mut self,
        path: &Path,
        bytes: &[u8],
        scanned: &ScannedFile,
    ) -> Result<(), Error> {
        let on_disk = files::decode_source(bytes);
        let occurrences = &scanned.occurrences;

        let mut passing = self.version(path, &on_disk, self.substitute(&scanned.text, occurrences));
        passing.values.retain(|value| !value.was_hidden);
        // A hidden value's place is as the agent sees it, with the values that pass around it.
        let hidden = occurrences
            .iter()
            .filter(|occurrence| !self.is_passing(path, occurrence));
        let view = self.version(path, &on_disk, self.substitute(&scanned.text, hidden));

        let mode = path
            .symlink_metadata()
            .ok()
            .map(|found| found.mode() & PERMISSION_BITS);
        let saved = self.kept.change(path, |record| {
            merge(record, &[&passing, &view]);
            if !occurrences.is_empty() {
                record.mode = mode.or(record.mode);
                record.byte_order_mark = files::encode_like(bytes, b"")[..].into();
            }
            if scanned.is_env_file {
                note_references(record, &view.text);
            }
        });
        if let Err(error) = saved {
            debug!(
                "could not keep a source's values",
                path = path,
                cause = Cause(&error)
            );
            // On a full disk, a file whose values were all kept before can still be read.
            let mut values = passing.values.iter().chain(&view.values);
            if !values.all(|value| self.was_kept(path, value)) {
                return Err(error);
            }
        }

        if !view.values.is_empty() {
            let history = self.kept.this_run.entry(path.to_owned()).or_default();
            history
                .stand_ins
                .extend(view.values.into_iter().map(|value| value.stand_in));
            history.last_bytes = Some(Secret::new(bytes));
        }
        Ok(())
    }

    fn was_kept(&self, path: &Path, value: &KeptValue) -> bool {
        self.kept.record(path).is_some_and(|record| {
            record
                .values
                .iter()
                .any(|old| old.identity() == value.identity())
        })
    }

    /// Describes each value that was `substituted` in the source at `path`.
    fn version(&self, path: &Path, on_disk: &[u8], substituted: Substituted) -> Version {
        let stored: HashSet<&[u8]> = self.stored_values().into_iter().collect();
        let mut values = Vec::new();
        for Substitute {
            occurrence,
            stand_in,
            range,
        } in substituted.substitutes
        {
            let raw = occurrence.raw.expose();
            let sealed = self.inventory.sealed.iter().find(|sealed| {
                (sealed.key == occurrence.key || !self.is_env_file(path))
                    && sealed.raw.expose() == raw
                    && holds(on_disk, sealed.stand_in.as_bytes())
            });
            values.push(KeptValue {
                key: occurrence.key.clone(),
                stand_in,
                on_disk: match sealed {
                    Some(sealed) => OnDisk::Sealed(sealed.stand_in.clone()),
                    None if stored.contains(raw) && matches!(occurrence.form, Form::Text) => {
                        OnDisk::Stored
                    }
                    None => OnDisk::Value(raw.into()),
                },
                // The record names the text when it is merged.
                text: String::new(),
                start: range.start,
                is_weak: occurrence.is_weak,
                was_hidden: !self.is_passing(path, occurrence),
                absence: None,
                is_in_text: false,
                round: 0,
            });
        }
        Version {
            text: substituted.text,
            values,
        }
    }
}

/// Puts `versions` into `record`, in place of what it knew of the same values.
fn merge(record: &mut Record, versions: &[&Version]) {
    let mut current = Vec::new();
    for version in versions.iter().filter(|version| !version.values.is_empty()) {
        let text = record.add_text(&version.text);
        for value in &version.values {
            current.push(KeptValue {
                text: text.clone(),
                ..value.clone()
            });
        }
    }

    let hidden_before = record.values.iter().filter(|value| value.was_hidden);
    let hidden_before: HashSet<_> = hidden_before.map(KeptValue::identity).collect();
    let present: HashSet<_> = current.iter().map(KeptValue::identity).collect();
    record
        .values
        .retain(|value| !present.contains(&value.identity()));
    // What an earlier release kept under another stand-in stays, but is missing no more.
    for old in record.values.iter_mut().filter(|old| old.absence.is_some()) {
        if current.iter().any(|new| is_same_value(old, new)) {
            old.absence = None;
        }
    }
    for mut value in current {
        value.was_hidden |= hidden_before.contains(&value.identity());
        record.values.push(value);
    }
}

fn is_same_value(one: &KeptValue, other: &KeptValue) -> bool {
    one.key == other.key && one.on_disk == other.on_disk && one.on_disk != OnDisk::Stored
}

/// Remembers an env file's `view` if it has references that the latest such text lacks.
fn note_references(record: &mut Record, view: &[u8]) {
    let latest = match record.referring_texts.last() {
        Some(name) => references::uses(record.text(name)),
        None => HashSet::new(),
    };
    if references::uses(view).is_subset(&latest) {
        return;
    }

    let name = record.add_text(view);
    record.referring_texts.push(name);
    if record.referring_texts.len() > MOST_REFERRING_TEXTS {
        record.referring_texts.remove(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stand_ins::test_project::{TestProject, value};

    #[test]
    fn each_value_is_kept_with_a_text_that_has_its_stand_in_there() {
        let project = TestProject::new();
        let text = format!(
            "A_KEY={}\nB_PASSWORD=postgres\nC_KEY={}\n",
            value(1),
            value(2)
        );
        project.write(".env", &text);
        project.shield_passing(&["A_KEY"]);

        let stand_ins = project.shield_before_start(Default::default());
        let record = stand_ins.kept.record(&project.path(".env")).unwrap();
        let values = record
            .values
            .iter()
            .map(|value| (value.key.as_str(), value.was_hidden));
        assert_eq!(
            Vec::from_iter(values),
            [("A_KEY", false), ("B_PASSWORD", true), ("C_KEY", true)]
        );
        assert!(record.is_consistent());
    }

    #[test]
    fn a_value_that_was_hidden_once_is_recorded_as_such_after_it_has_passed() {
        let project = TestProject::new();
        project.write(".env", &format!("A_KEY={}\n", value(1)));
        project.shield();

        let stand_ins = project.shield_passing(&["A_KEY"]);

        let record = stand_ins.kept.record(&project.path(".env")).unwrap();
        assert!(matches!(&record.values[..], [value] if value.was_hidden));
    }

    #[test]
    fn only_the_last_few_texts_with_new_references_are_remembered() {
        let mut record = Record::new(Path::new("/.env"));
        note_references(&mut record, b"A=1\n");
        assert!(record.referring_texts.is_empty());

        for number in 0..=MOST_REFERRING_TEXTS {
            let text = format!("A{number}=${{B}}\n");
            note_references(&mut record, text.as_bytes());
            note_references(&mut record, text.as_bytes());
        }

        assert_eq!(record.referring_texts.len(), MOST_REFERRING_TEXTS);
        assert_eq!(record.text(&record.referring_texts[0]), b"A1=${B}\n");
    }
}
