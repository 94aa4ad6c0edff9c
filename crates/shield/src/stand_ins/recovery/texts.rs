//! Puts back the secrets that were found in a text file which is no source.
//!
//! Security property: such a value returns only with the line that it was on.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::holds;
use hushgate_formats::spans::line_around;
use hushgate_inventory::files;
use hushgate_inventory::kept::{KeptValue, OnDisk, Record};

use super::{Recovery, Remedy, Repair, Trouble, is_asked_for, read, rebuild};
use crate::stand_ins::StandIns;

const CANNOT_BE_READ: &str = "the file is too large, is a link or is not text; move it aside first";

/// Returns the found values of `record` that are not in its file, and that `keys` ask for.
///
/// One that a person took out counts only if its key is named.
pub(super) fn missing<'r>(record: &'r Record, keys: &[String]) -> Vec<&'r KeptValue> {
    let on_disk = LazyCell::new(|| read(record.path()).unwrap_or_else(|_| Secret::new("")));
    let mut missing = Vec::new();
    for value in record.values.iter().filter(|value| value.is_in_text) {
        let is_wanted = value.absence.is_some() || !keys.is_empty();
        if let OnDisk::Value(bytes) = &value.on_disk
            && is_wanted
            && is_asked_for(keys, &value.key)
            && !holds(on_disk.expose(), &bytes.0)
        {
            missing.push(value);
        }
    }
    missing
}

impl StandIns {
    /// Adds to `recovery` the found values that are missing from the file of `record`.
    ///
    /// Returns whether any is.
    pub(super) fn plan_text(
        &self,
        record: &Record,
        keys: &[String],
        recovery: &mut Recovery,
    ) -> bool {
        let path = record.path();
        let missing = missing(record, keys);
        let Some(latest) = missing.last() else {
            return false;
        };
        let Some(old) = read(path).ok().filter(|old| files::is_text(old.expose())) else {
            for value in missing {
                let remedy = Remedy::None(CANNOT_BE_READ.to_owned());
                recovery.note(path, &value.key, Trouble::Missing, remedy);
            }
            return true;
        };

        let mut new = old.expose().to_vec();
        if new.trim_ascii().is_empty() {
            new = self.with_values(path, record.text(&latest.text));
        }
        self.unmask_copies(path, &mut new);
        for value in &missing {
            if let OnDisk::Value(bytes) = &value.on_disk
                && !holds(&new, &bytes.0)
            {
                let earlier = self.with_values(path, record.text(&value.text));
                let line = line_around(&earlier, &value.range());
                new = rebuild::with_line_in_place(&new, &earlier, &line)
                    .unwrap_or_else(|| rebuild::appended(&new, &earlier[line]));
            }
            recovery.note(path, &value.key, Trouble::Missing, Remedy::PutBack);
        }

        recovery.repairs.push(Repair {
            file: path.to_owned(),
            old,
            new: Secret::new(new),
            mode: record.mode,
            returned: missing.iter().map(|value| value.stand_in.clone()).collect(),
            is_moved: false,
            found_in: Vec::new(),
        });
        true
    }

    /// Works out how to fill in the covers in the file at `path`, which a person named.
    ///
    /// Returns `None` if it has no cover of a found value in a place that one has had.
    #[doc(hidden)]
    pub fn plan_text_into(&self, path: &Path, keys: &[String]) -> Option<Recovery> {
        let old = read(path).ok().filter(|old| files::is_text(old.expose()))?;
        let mut new = old.expose().to_vec();
        let mut recovery = Recovery::default();
        let mut returned = BTreeSet::new();
        let mut found_in: Vec<PathBuf> = Vec::new();
        let mut mode = None;

        for record in self.kept.records() {
            if !self.has_found_values(record.path()) {
                continue;
            }
            let mut filled = new.clone();
            for (range, key) in self.unmask_copies(record.path(), &mut filled).restored {
                if is_asked_for(keys, &key) {
                    returned.insert(String::from_utf8_lossy(&new[range.clone()]).into_owned());
                    new[range.clone()].copy_from_slice(&filled[range]);
                    recovery.note(path, &key, Trouble::StandIn, Remedy::PutBack);
                    found_in.push(record.path().to_owned());
                    mode = record.mode;
                }
            }
        }
        if returned.is_empty() {
            return None;
        }

        found_in.dedup();
        recovery.repairs.push(Repair {
            file: path.to_owned(),
            old,
            new: Secret::new(new),
            mode,
            returned,
            is_moved: true,
            found_in,
        });
        Some(recovery)
    }

    /// Returns a `kept` text of the file at `path` with a value for each of its covers.
    fn with_values(&self, path: &Path, kept: &[u8]) -> Vec<u8> {
        let mut text = kept.to_vec();
        if let Some(found) = self.found_matcher(path) {
            for (range, needle) in found.covers(kept) {
                text[range].copy_from_slice(needle.value.expose());
            }
        }
        // The agent may have written any other cover, so those need their places.
        self.unmask_copies(path, &mut text);
        text
    }
}
