//! Covers the copies of a withheld value in files that are no source, such as a log or a build.
//!
//! In a text file each copy is overwritten with a cover of its own length, so that the file can be
//! served a piece at a time.
//!
//! Security property: a cover becomes its value again only in the file that showed it, after the
//! same name and beside the same host.

mod in_file;
mod matcher;
mod place;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hushgate_inventory::{Error, git};
use hushgate_platform::log::{Cause, Name, debug};

pub(super) use self::matcher::{CopyMatcher, Needle, blanked, cover_for, pieces};
use self::place::place_of;
use super::StandIns;

/// How many different places of covers one file's record has room for.
const MOST_PLACES: usize = 20_000;

// A copy that touches what is parsed of a repository must be seen whole.
const _: () = assert!(matcher::LONGEST_NEEDLE <= git::SIGHT_MARGIN);

/// One copy of a value in a piece of a file.
#[doc(hidden)]
pub struct ValueCopy {
    /// Where it is in the piece.
    pub range: Range<usize>,
    /// The key whose value it is.
    pub key: String,
    pub(super) cover: Vec<u8>,
}

impl ValueCopy {
    /// Overwrites this copy in the `piece` that it was found in.
    pub fn cover(&self, piece: &mut [u8]) {
        piece[self.range.clone()].copy_from_slice(&self.cover);
    }
}

/// What became of the covers in a piece of a file.
#[doc(hidden)]
#[derive(Default)]
pub struct Uncovered {
    /// Where a value is back, with its key.
    pub restored: Vec<(Range<usize>, String)>,
    /// The keys of the covers that are in no place of theirs.
    pub left: Vec<String>,
}

impl StandIns {
    /// How much text is needed on each side of a piece in order to find its copies and their
    /// places.
    pub const MARGIN: usize = matcher::LONGEST_NEEDLE + 2 * place::AROUND;

    /// Returns the matcher of the current snapshot.
    pub(super) fn copy_matcher(&self) -> Arc<CopyMatcher> {
        self.snapshot().copy_matcher().clone()
    }

    /// Returns a number that changes whenever other copies would be covered.
    #[doc(hidden)]
    pub fn generation(&self) -> u64 {
        self.snapshot().generation()
    }

    /// Finds the copies in `piece`, which is from the file at `path`, that the agent must not see.
    #[doc(hidden)]
    pub fn find_copies(&mut self, path: &Path, piece: &[u8]) -> Vec<ValueCopy> {
        let matcher = self.file_matcher(path);
        if !matcher.is_complete() {
            debug!(
                "took a whole piece for a copy, because it cannot be searched",
                path = path
            );
            return vec![ValueCopy {
                range: 0..piece.len(),
                key: String::new(),
                cover: vec![b'0'; piece.len()],
            }];
        }

        // A log may have the same value on each line.
        let mut is_hidden = HashMap::new();
        let mut copies = Vec::new();
        for (range, needle) in matcher.copies(piece) {
            let judged = is_hidden.entry(needle.value.expose());
            if *judged.or_insert_with(|| self.hides_copies(path, needle)) {
                copies.push(ValueCopy {
                    range,
                    key: needle.key.clone(),
                    cover: needle.cover.clone(),
                });
            }
        }
        copies
    }

    /// Tells whether the copies of `needle` are covered in the file at `path`, and logs why.
    fn hides_copies(&mut self, path: &Path, needle: &Needle) -> bool {
        let key = Name(&needle.key);
        if self.is_copy_passing(path, needle.value.expose()) {
            debug!(
                "let a copy pass, because git has it",
                path = path,
                key = key
            );
            return false;
        }
        debug!(
            "hid a copy, because its value is withheld and git does not have it there",
            path = path,
            key = key,
        );
        true
    }

    /// Overwrites the `copies` that were found in `piece`, which is from the text file at `path`.
    ///
    /// The places of those that overlap `shown` are recorded, so that each can become its value
    /// again.
    pub fn mask_copies(
        &mut self,
        path: &Path,
        piece: &mut [u8],
        copies: &[ValueCopy],
        shown: &Range<usize>,
    ) {
        for copy in copies {
            copy.cover(piece);
        }

        let mut places = HashSet::new();
        for ValueCopy { range, .. } in copies {
            if range.start < shown.end && shown.start < range.end {
                places.insert(place_of(piece, range));
            }
        }
        // The value itself is safe in its source, so a place that cannot be kept stops nothing.
        if let Err(error) = self.keep_places(path, places) {
            debug!(
                "could not keep the place of a cover",
                path = path,
                cause = Cause(&error)
            );
        }
    }

    /// Adds the `places` of covers to the record of the file at `path`, while that has room.
    fn keep_places(&mut self, path: &Path, mut places: HashSet<String>) -> Result<(), Error> {
        if let Some(record) = self.kept.record(path) {
            let known = &record.covers;
            places.retain(|place| known.len() < MOST_PLACES && !known.contains(place));
        }
        if places.is_empty() {
            return Ok(());
        }
        self.kept.change(path, |record| {
            record.covers.extend(places.into_iter().take(MOST_PLACES));
        })
    }

    /// Tells whether the file at `path` has ever been shown with a cover.
    pub fn has_covered(&self, path: &Path) -> bool {
        self.kept
            .record(path)
            .is_some_and(|record| !record.covers.is_empty())
    }

    /// Gives each cover in `piece` its value, if the file at `path` has shown it in the same place.
    #[doc(hidden)]
    pub fn unmask_copies(&self, path: &Path, piece: &mut [u8]) -> Uncovered {
        let matcher = self.file_matcher(path);
        // Places are told from the text as the agent sees it.
        let mut seen = piece.to_vec();
        for (range, needle) in matcher.copies(piece) {
            seen[range].copy_from_slice(&needle.cover);
        }

        let record = self.kept.record(path);
        let mut uncovered = Uncovered::default();
        for (range, needle) in matcher.covers(piece) {
            let key = &needle.key;
            if record.is_some_and(|record| record.covers.contains(&place_of(&seen, &range))) {
                piece[range.clone()].copy_from_slice(needle.value.expose());
                uncovered.restored.push((range, key.clone()));
            } else {
                debug!(
                    "left a cover that is in a new place",
                    path = path,
                    key = Name(key)
                );
                uncovered.left.push(key.clone());
            }
        }
        uncovered
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_project::{TestProject, value};
    use super::*;

    /// Returns a shield that withholds `value(1)`.
    fn shield(project: &TestProject) -> StandIns {
        project.write(".env", &format!("API_KEY={}\n", value(1)));
        project.shield()
    }

    fn masked(stand_ins: &mut StandIns, path: &Path, text: &str) -> String {
        let mut piece = text.as_bytes().to_vec();
        let copies = stand_ins.find_copies(path, &piece);
        stand_ins.mask_copies(path, &mut piece, &copies, &(0..text.len()));
        String::from_utf8(piece).unwrap()
    }

    fn unmasked(stand_ins: &StandIns, path: &Path, text: &str) -> String {
        let mut piece = text.as_bytes().to_vec();
        stand_ins.unmask_copies(path, &mut piece);
        String::from_utf8(piece).unwrap()
    }

    #[test]
    fn a_cover_gets_its_value_only_in_its_own_file_and_place() {
        let project = TestProject::new();
        let mut stand_ins = shield(&project);
        let log = project.path("app.log");
        let text = format!("token: {}\n", value(1));

        let seen = masked(&mut stand_ins, &log, &text);
        assert!(!seen.contains(&value(1)));
        assert_eq!(unmasked(&stand_ins, &log, &seen), text);

        let renamed = seen.replace("token", "public");
        assert_eq!(unmasked(&stand_ins, &log, &renamed), renamed);
        assert_eq!(
            unmasked(&stand_ins, &project.path("other.log"), &seen),
            seen
        );
    }

    #[test]
    fn the_place_of_a_copy_in_the_margin_is_not_kept() {
        let project = TestProject::new();
        let mut stand_ins = shield(&project);
        let log = project.path("app.log");
        let mut piece = format!("token: {}\n", value(1)).into_bytes();

        let copies = stand_ins.find_copies(&log, &piece);
        stand_ins.mask_copies(&log, &mut piece, &copies, &(0.."token: ".len()));

        assert!(!String::from_utf8(piece).unwrap().contains(&value(1)));
        assert!(!stand_ins.has_covered(&log));
    }

    #[test]
    fn a_copy_is_covered_after_its_source_is_gone() {
        let project = TestProject::new();
        shield(&project);
        std::fs::remove_file(project.path(".env")).unwrap();

        let seen = masked(&mut project.shield(), &project.path("app.log"), &value(1));

        assert_ne!(seen, value(1));
    }
}
