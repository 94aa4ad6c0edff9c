//! Keeps the secrets that were found in a text file, and marks those that leave it.
//!
//! A small file is kept whole, with covers, so that `recover` can make it anew. Of a large one,
//! only the line of each value is kept.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_formats::holds;
use hushgate_formats::spans::line_around;
use hushgate_inventory::kept::{Absence, KeptValue, OnDisk, Record};
use hushgate_inventory::{Error, files};
use zeroize::Zeroizing;

use super::{Find, Stretch};
use crate::stand_ins::copies::cover_for;
use crate::stand_ins::{StandIns, ValueCopy};

/// The most found values that are kept of one file.
const MOST_FOUND: usize = 10_000;

/// The most of a line that is kept on each side of a value.
const LONGEST_SIDE: usize = 200;

const PERMISSION_BITS: u32 = 0o777;

const TOO_MANY: &str = "it has had over 10,000 secrets, which is more than can be kept; use it \
                        outside, or drop them with `hushgate recover --forget`";

impl StandIns {
    /// Adds the `finds` in a `stretch` of the file at `path` to its record.
    pub(super) fn keep_finds(
        &mut self,
        path: &Path,
        stretch: &Stretch,
        finds: &[Find],
    ) -> Result<(), Error> {
        let kept_before = self
            .kept
            .record(path)
            .map_or(0, |record| record.values.len());
        if kept_before + finds.len() > MOST_FOUND {
            return Err(Error::Unusable {
                path: path.to_owned(),
                reason: TOO_MANY.to_owned(),
            });
        }

        let mut text = self.covered(path, stretch.bytes);
        let mut values = Vec::new();
        for Find { range, label } in finds {
            let value = &stretch.bytes[range.clone()];
            let cover = cover_for(self.state.salt(), value);
            text[range.clone()].copy_from_slice(&cover);
            values.push(KeptValue {
                key: label.clone(),
                stand_in: String::from_utf8_lossy(&cover).into_owned(),
                on_disk: OnDisk::Value(value.into()),
                // The record names the text when it is added.
                text: String::new(),
                start: range.start,
                is_weak: false,
                was_hidden: true,
                absence: None,
                is_in_text: true,
                round: 0,
            });
        }
        if !stretch.is_whole {
            text = lines_of(&text, &mut values);
        }

        let found = path.symlink_metadata().ok();
        let mode = found.map(|found| found.mode() & PERMISSION_BITS);
        let present = self.starts_of_copies(path, stretch);
        self.kept.change(path, |record| {
            let name = move_to_text(record, &text, &present);
            // Another shield may have found the same.
            let known: HashSet<_> = record.values.iter().map(KeptValue::identity).collect();
            let round = next_round(&record.values);
            for mut value in values {
                value.text = name.clone();
                value.round = round;
                if !known.contains(&value.identity()) {
                    record.values.push(value);
                }
            }
            record.mode = mode.or(record.mode);
        })
    }

    /// Tells whether secrets that no source has were ever found in the file at `path`.
    #[doc(hidden)]
    pub fn has_found_values(&self, path: &Path) -> bool {
        self.found_matcher(path).is_some()
    }

    /// Marks the found values among `copies`, which a change is about to take from the file at
    /// `path`. Those that return to it are unmarked.
    ///
    /// A `stretch` that is all of the file is kept as its latest text.
    #[doc(hidden)]
    pub fn expect_loss(
        &mut self,
        path: &Path,
        stretch: &Stretch,
        copies: &[ValueCopy],
    ) -> Result<(), Error> {
        if copies.is_empty() || !self.has_found_values(path) {
            return Ok(());
        }
        let leaving: HashSet<&[u8]> = copies.iter().map(|copy| &copy.cover[..]).collect();
        let text = self.covered(path, stretch.bytes);
        let present = self.starts_of_copies(path, stretch);

        self.kept.change(path, |record| {
            move_to_text(record, &text, &present);
            for value in &mut record.values {
                if value.is_in_text && leaving.contains(value.stand_in.as_bytes()) {
                    value.absence = Some(Absence::Removed);
                }
            }
        })
    }

    /// Unmarks the found values that `piece` of the file at `path` has again.
    #[doc(hidden)]
    pub fn note_returned(&mut self, path: &Path, piece: &[u8]) -> Result<(), Error> {
        let Some(found) = self.found_matcher(path) else {
            return Ok(());
        };
        if !self.kept.record(path).is_some_and(Record::has_absences) {
            return Ok(());
        }
        let copies = found.copies(piece).into_iter();
        let back: HashSet<&[u8]> = copies.map(|(_, needle)| &needle.cover[..]).collect();
        self.kept.change(path, |record| {
            for value in &mut record.values {
                if back.contains(value.stand_in.as_bytes()) {
                    value.absence = None;
                }
            }
        })
    }

    /// Has the values that were found in the file at `from` covered in the one at `to` as well.
    #[doc(hidden)]
    pub fn carry_found(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        let Some(old) = self
            .kept
            .record(from)
            .filter(|_| self.has_found_values(from))
        else {
            return Ok(());
        };
        let old = old.clone();
        self.found.forget_matcher(to);
        self.kept.change(to, |record| {
            yield_to(record, &old.values);
            let known: HashSet<_> = record.values.iter().map(KeptValue::identity).collect();
            for value in &old.values {
                if value.is_in_text && !known.contains(&value.identity()) {
                    record.values.push(KeptValue {
                        absence: None,
                        ..value.clone()
                    });
                }
            }
            record.texts.extend(old.texts);
            record.covers.extend(old.covers);
            record.mode = record.mode.or(old.mode);
        })
    }

    /// Returns the `bytes` of a source with the values of the covers that it showed before it was
    /// one, where those are in their places.
    pub(in crate::stand_ins) fn uncover_found(&self, path: &Path, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.has_found_values(path) && !self.has_kept_values(path) && files::is_text(&bytes) {
            self.unmask_copies(path, &mut bytes);
        }
        bytes
    }

    /// Tells whether the agent may see a found `value` after all, by `--pass` or `unmask`.
    pub(super) fn is_released(&self, value: &KeptValue) -> bool {
        matches!(&value.on_disk, OnDisk::Value(bytes) if self.passing.contains(&bytes.0) || self.is_public(&bytes.0))
    }

    /// Returns `text`, which is from the file at `path`, with a cover on each value found there.
    fn covered(&self, path: &Path, text: &[u8]) -> Zeroizing<Vec<u8>> {
        let mut covered = Zeroizing::new(text.to_vec());
        for (range, needle) in self.file_matcher(path).vouched_copies(text) {
            covered[range].copy_from_slice(&needle.cover);
        }
        covered
    }

    /// Returns where each copy starts, by its cover, if `stretch` is all of the file at `path`.
    fn starts_of_copies(&self, path: &Path, stretch: &Stretch) -> HashMap<Vec<u8>, usize> {
        let mut starts = HashMap::new();
        if stretch.is_whole {
            for (range, needle) in self.file_matcher(path).vouched_copies(stretch.bytes) {
                starts.insert(needle.cover.clone(), range.start);
            }
        }
        starts
    }
}

/// Returns the round of what is found after all of `values`.
fn next_round(values: &[KeptValue]) -> u32 {
    let rounds = values.iter().map(|value| value.round.saturating_add(1));
    rounds.max().unwrap_or_default()
}

/// Has the found values of `record` count as later than the `carried` ones, whose file moves here.
///
/// The agent may have planted either. So those that leave lose their places, and cannot be brought
/// back beside a guess.
fn yield_to(record: &mut Record, carried: &[KeptValue]) {
    let rounds: HashMap<_, _> = carried
        .iter()
        .map(|value| (value.identity(), value.round))
        .collect();
    let after_carried = next_round(carried);
    for value in record.values.iter_mut().filter(|value| value.is_in_text) {
        if let Some(round) = rounds.get(&value.identity()) {
            value.round = *round;
        } else {
            value.round = value.round.saturating_add(after_carried);
            record.covers.clear();
        }
    }
}

/// Adds `text` to `record`, makes it the text of the values that are `present` in it, and returns
/// its name. Those values become the latest.
fn move_to_text(record: &mut Record, text: &[u8], present: &HashMap<Vec<u8>, usize>) -> String {
    let name = record.add_text(text);
    for value in record.values.iter_mut().filter(|value| value.is_in_text) {
        let cover = value.stand_in.as_bytes();
        // A value that overlaps another has no whole cover.
        if let Some(&start) = present.get(cover)
            && holds(&text[start..start + cover.len()], cover)
        {
            value.text = name.clone();
            value.start = start;
        }
    }
    record.values.sort_by_key(|value| value.text == name);
    name
}

/// Returns the lines of `text` that the `values` are on, and has their places refer to those.
///
/// The values must be in the order of the text.
fn lines_of(text: &[u8], values: &mut [KeptValue]) -> Zeroizing<Vec<u8>> {
    let mut lines = Zeroizing::new(Vec::new());
    for value in values {
        let line = part_of_line(text, &value.range());
        value.start = lines.len() + value.start - line.start;
        lines.extend_from_slice(&text[line]);
        lines.push(b'\n');
    }
    lines
}

/// Widens `range` to its line of `text`, but not by more than [`LONGEST_SIDE`] on each side.
fn part_of_line(text: &[u8], range: &Range<usize>) -> Range<usize> {
    let start = range.start.saturating_sub(LONGEST_SIDE);
    let near = &text[start..text.len().min(range.end + LONGEST_SIDE)];
    let line = line_around(near, &(range.start - start..range.end - start));
    start + line.start..start + line.end
}
