//! Turns a search and replace that the agent wrote against the masked text into one against the
//! real file.

use std::ops::Range;

use super::document::position_after;
use super::{MaskedDocument, Refusal, has_marker};

/// How many matches after the first are compared with it. Each takes a pass over the file.
const MOST_FURTHER_MATCHES: usize = 32;

/// A search and replace. Either text may hold values.
#[derive(PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(super) struct Edit {
    /// The text to look for.
    pub old: String,
    /// The text to put in its place.
    pub new: String,
}

impl Edit {
    fn is(&self, old: &str, new: &str) -> bool {
        self.old == old && self.new == new
    }
}

/// Which of its matches an edit replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EditScope {
    /// Only one. The client itself objects if there are more.
    One,
    /// All of them.
    All,
}

impl MaskedDocument {
    /// Returns the edit to make in place of this one, or `None` if it can go ahead as it is.
    pub fn edit(&self, old: &str, new: &str, scope: EditScope) -> Result<Option<Edit>, Refusal> {
        if old.is_empty() || !self.has_secrets() {
            return Ok(None);
        }
        if let Some(label) =
            matches(&self.original, old).find_map(|range| self.value_cut_by(&range))
        {
            return Err(Refusal::InsideValue(label.to_owned()));
        }
        if !has_marker(old) && !has_marker(new) {
            self.check_hosts(&self.masked.replace(old, new))?;
            return Ok(None);
        }

        let mut edits = matches(&self.masked, old).filter_map(|range| self.edit_at(range, new));
        let Some(edit) = edits.next().transpose()? else {
            // The client reports a text that is nowhere. But one with a real value in it is found
            // in the file, and that value would be replaced by a marker.
            return match self.held_label(new) {
                Some(label) if self.original.contains(old) => Err(Refusal::Moved(label.to_owned())),
                _ => Ok(None),
            };
        };
        if edit.is(old, new) && scope == EditScope::One {
            return Ok(None);
        }

        // One edit has to serve for every match.
        for (count, other) in edits.enumerate() {
            if count == MOST_FURTHER_MATCHES || other? != edit {
                let label = self.held_label(old).unwrap_or_default();
                return Err(Refusal::Ambiguous(label.to_owned()));
            }
        }
        Ok(if edit.is(old, new) { None } else { Some(edit) })
    }

    /// Returns the real edit that puts `new` at `range` of the masked text.
    ///
    /// There is none if the range starts or ends inside the marker of a value.
    fn edit_at(&self, range: Range<usize>, new: &str) -> Option<Result<Edit, Refusal>> {
        let start = self.position_in_original(range.start)?;
        let end = self.position_in_original(range.end)?;
        let old = self.original[start..end].to_owned();
        Some(self.restore(range, new).map(|new| Edit { old, new }))
    }

    /// Turns a position of the masked text into one of the original, unless it is inside a value.
    fn position_in_original(&self, at: usize) -> Option<usize> {
        let started = self
            .markers
            .partition_point(|marker| marker.site.range.start < at);
        let previous = self.markers[..started].last();
        if previous.is_some_and(|marker| marker.is_secret && at < marker.site.range.end) {
            return None;
        }
        Some(position_after(previous, at))
    }

    /// Returns the label of a value that `range` of the original covers only in part.
    fn value_cut_by(&self, range: &Range<usize>) -> Option<&str> {
        self.value_around(range.start)
            .or_else(|| self.value_around(range.end))
    }

    /// Returns the label of the value that the position `at` of the original is strictly inside.
    fn value_around(&self, at: usize) -> Option<&str> {
        let ended = self
            .markers
            .partition_point(|marker| marker.in_original.end <= at);
        let marker = self.markers.get(ended)?;
        if marker.is_secret && marker.in_original.start < at {
            Some(&marker.site.label)
        } else {
            None
        }
    }
}

/// Returns the range of each match of `wanted` in `text`.
fn matches(text: &str, wanted: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(wanted)
        .map(|(at, found)| at..at + found.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::restore::testing::{document, masked, real};

    const FILE: &str = "A=<A>\nPORT=1\nB=<B>\n";

    fn edit(file: &str, old: &str, new: &str) -> Result<Option<Edit>, Refusal> {
        document(file).edit(&masked(old), &masked(new), EditScope::One)
    }

    #[test]
    fn both_texts_get_their_values() {
        for (old, new) in [
            ("1\nB=<B>", "2\nB=<B>"),
            ("<A>\n", "<A>\nNEW=1\n"),
            ("A=<A>\n", ""),
        ] {
            assert_eq!(
                edit(FILE, old, new),
                Ok(Some(Edit {
                    old: real(old),
                    new: real(new)
                }))
            );
        }
    }

    #[test]
    fn an_edit_that_touches_no_value_goes_ahead() {
        assert_eq!(edit(FILE, "PORT=1", "PORT=2"), Ok(None));
        assert_eq!(edit(FILE, "PORT=1", "PORT=1 # [REDACTED:OTHER]"), Ok(None));
        assert_eq!(edit(FILE, "MISSING=<A>", "A=<A>"), Ok(None));
        assert_eq!(edit(FILE, "", "A=<A>"), Ok(None));
        assert_eq!(edit("PORT=1\n", "PORT=1", "A=<A>"), Ok(None));
    }

    #[test]
    fn a_value_from_outside_the_replaced_text_is_not_filled_in() {
        assert_eq!(
            edit(FILE, "PORT=1", "A=<A>"),
            Err(Refusal::Moved("A".into()))
        );
    }

    #[test]
    fn the_key_is_read_from_around_the_replaced_text() {
        assert_eq!(
            edit(FILE, "<A>", "\nPUBLIC=<A>"),
            Err(Refusal::Moved("A".into()))
        );
    }

    #[test]
    fn a_text_that_cuts_a_value_is_refused() {
        let value = real("<A>");

        for old in [
            &value[4..12],
            &format!("A={}", &value[..4]),
            &format!("{}\n", &value[20..]),
        ] {
            assert_eq!(edit(FILE, old, "x"), Err(Refusal::InsideValue("A".into())));
        }
    }

    #[test]
    fn a_text_that_cuts_a_marker_gets_no_value() {
        assert_eq!(edit(FILE, "A]\nPORT=1\nB=<B>", "x"), Ok(None));
    }

    #[test]
    fn a_real_value_is_not_replaced_by_its_marker() {
        assert_eq!(
            edit(FILE, &real("A=<A>"), "A=<A>"),
            Err(Refusal::Moved("A".into()))
        );
    }

    #[test]
    fn all_matches_must_come_to_the_same_edit() {
        assert!(edit("A=<A>\nA=<A>\n", "A=<A>", "A=<A> # x").is_ok_and(|edit| edit.is_some()));
        assert_eq!(
            edit("A=<A>\nA=<A2>\n", "A=<A>", "A=<A> # x"),
            Err(Refusal::Ambiguous("A".into()))
        );
    }

    #[test]
    fn replacing_all_looks_past_a_first_match_that_is_plain_text() {
        let document = document("# [REDACTED:A]\nA=<A>\n");
        let old = masked("<A>");

        assert_eq!(document.edit(&old, "x", EditScope::One), Ok(None));
        assert_eq!(
            document.edit(&old, "x", EditScope::All),
            Err(Refusal::Ambiguous("A".into()))
        );
    }
}
