//! Checks the edit of a file of settings, such as JSON or YAML.
//!
//! Security property: a value returns only to its own field, beside its own hosts, and only if the
//! file then still parses and still shows it to be a secret.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use hushgate_formats::holds;
use hushgate_formats::spans::{self, line_around};
use hushgate_inventory::files;
use hushgate_inventory::kept::{FieldFile, FieldPlace, is_edited_by_field};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::Refusal;
use super::restoring::{Fit, Matching, Restorable, needs_no_quotes};
use crate::stand_ins::StandIns;

/// Where a value was in a file of settings.
pub(super) struct OldField {
    place: FieldPlace,
    /// What was written before its stand-in, from the opening quote on.
    before: Zeroizing<Vec<u8>>,
    /// What was written after it, up to the closing quote.
    after: Zeroizing<Vec<u8>>,
}

/// How a stand-in's place differs from its value's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    Indentation,
    Text,
    Host,
    Field,
}

/// A field whose quotes must be as they were, because they matter to its value.
pub(in crate::stand_ins) struct Requoted {
    /// Where the agent's text has the field's value, with any quotes.
    pub range: Range<usize>,
    /// What to write there.
    pub written: Zeroizing<Vec<u8>>,
}

impl OldField {
    /// Describes the stand-in at `range` of `text`, which `file` was read from.
    pub fn at(file: &FieldFile, text: &[u8], range: &Range<usize>) -> Self {
        let place = file.at(range);
        let before = text.get(place.written.start..range.start);
        let after = text.get(range.end..place.written.end);
        Self {
            before: before.unwrap_or_default().to_vec().into(),
            after: after.unwrap_or_default().to_vec().into(),
            place,
        }
    }

    /// Tells whether `value` may go to a `new` place, and if so whether it needs its old quotes.
    pub fn compare(
        &self,
        value: &Restorable,
        new: &FieldPlace,
        matching: Matching,
    ) -> Result<Option<Requoted>, Difference> {
        let old = &self.place;
        let raw = value.on_disk.expose();
        if old.key != new.key && matching != Matching::AnyKey {
            return Err(Difference::Field);
        }
        if old.url_host != new.url_host || (old.hosts != new.hosts && !value.kept.is_weak) {
            return Err(Difference::Host);
        }
        if old.route != new.route {
            return Err(Difference::Text);
        }
        if raw.contains(&b'\n') && (old.indentation != new.indentation || old.quotes != new.quotes)
        {
            return Err(Difference::Indentation);
        }
        if old.quotes == new.quotes || is_a_word(raw) {
            return Ok(None);
        }

        // A formatter drops the quotes that a stand-in does not need, and its value does.
        if old.value != new.value {
            return Err(Difference::Text);
        }
        Ok(Some(Requoted {
            range: new.written.clone(),
            written: [&self.before[..], raw, &self.after].concat().into(),
        }))
    }
}

/// Tells whether `raw` is the same text in any quotes and in none, and so no number.
fn is_a_word(raw: &[u8]) -> bool {
    let is_no_digit = |byte: &u8| byte.is_ascii_alphabetic() && !byte.is_ascii_hexdigit();
    needs_no_quotes(raw) && raw.iter().filter(|byte| is_no_digit(byte)).count() > 1
}

/// Tells whether `text` has the first or the last three quarters of `stand_in`.
pub(super) fn has_most_of(text: &[u8], stand_in: &str) -> bool {
    let bytes = stand_in.as_bytes();
    let quarter = bytes.len() / 4;
    // One without a mark is a number or base64, and may share as much with a new value.
    stand_in::is_in(bytes)
        && (holds(text, &bytes[quarter..]) || holds(text, &bytes[..bytes.len() - quarter]))
}

impl Difference {
    /// Says that the stand-in of `key` differs in this way.
    pub fn refusal(self, key: String) -> Refusal {
        match self {
            Self::Field => Refusal::OtherField { key },
            Self::Host => Refusal::OtherHost { key },
            Self::Text => Refusal::OtherText { key },
            Self::Indentation => Refusal::OtherIndentation { key },
        }
    }
}

impl StandIns {
    /// Reads a `text` for the source at `path`, if that is a file of settings.
    pub(in crate::stand_ins) fn field_file<'t>(
        &self,
        path: &Path,
        text: &'t [u8],
    ) -> Option<FieldFile<'t>> {
        let format = self.format(path)?;
        is_edited_by_field(format, path).then(|| FieldFile::parse(format, path, text))
    }

    /// Refuses a `text` with a new reference such as `${db.password}` to a hidden value.
    pub(super) fn check_field_references(
        &self,
        path: &Path,
        text: &[u8],
        fits: &[Fit],
    ) -> Result<(), Refusal> {
        let Some(record) = self.kept.record(path).filter(|_| holds(text, b"${")) else {
            return Ok(());
        };
        for kept in fits.iter().map(|fit| &fit.value.kept) {
            let earlier = record.text(&kept.text);
            for reference in [format!("${{{}}}", kept.key), format!("${{{}:", kept.key)] {
                for range in spans::occurrences(text, &reference) {
                    let line = text[line_around(text, &range)].trim_ascii();
                    if kept.was_hidden && !holds(earlier, line) {
                        return Err(Refusal::NewReference {
                            key: "another field".to_owned(),
                            referred: kept.key.clone(),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// Refuses the `filled` form of the agent's `text`, if the values make it read differently.
    pub(super) fn check_reads_alike(
        &self,
        path: &Path,
        text: &[u8],
        filled: &[u8],
    ) -> Result<(), Refusal> {
        let filled = files::decode_source(filled);
        let (Some(seen), Some(real)) =
            (self.field_file(path, text), self.field_file(path, &filled))
        else {
            return Ok(());
        };
        match real.broken_line {
            Some(line) if seen.broken_line.is_none() => Err(Refusal::ValuesBreakIt { line }),
            _ => Ok(()),
        }
    }

    /// Refuses a `filled` text in which a value that was its file's own secret counts as none.
    ///
    /// The shield would still hide it, but masking outside the shield would not.
    pub(super) fn check_still_secret(&self, path: &Path, filled: &[u8]) -> Result<(), Refusal> {
        let history = self.kept.history(path);
        let Some(before) = history.and_then(|history| history.last_bytes.as_ref()) else {
            return Ok(());
        };
        let before = self.scan_alone(path, before.expose())?;
        let after = self.scan_alone(path, filled)?;
        let recognised: HashSet<_> = after
            .occurrences
            .iter()
            .map(|found| found.raw.expose())
            .collect();

        for occurrence in &before.occurrences {
            let raw = occurrence.raw.expose();
            let is_hidden_everywhere = !occurrence.is_weak && !self.is_passing(path, occurrence);
            if is_hidden_everywhere && holds(&after.text, raw) && !recognised.contains(raw) {
                return Err(Refusal::WouldBeShown);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
