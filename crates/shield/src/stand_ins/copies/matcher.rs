//! Searches a text for copies of withheld values, and for their covers.
//!
//! Security property: a value that an agent may have chosen is searched for only where the other
//! values are blanked out. See `authorship` for why.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use hushgate_core::{Secret, text};
use hushgate_formats::holds;
use hushgate_inventory::kept::{KeptValue, OnDisk};
use hushgate_platform::log::debug;
use hushgate_redact::stand_in::CURVE_NAMES;
use memchr::memmem;
use zeroize::Zeroizing;

use crate::stand_ins::credentials::SHORTEST_HIDDEN;
use crate::stand_ins::snapshot::KnownText;
use crate::stand_ins::state::Salt;

/// The length of the longest needle. A longer value is looked for in pieces.
pub(super) const LONGEST_NEEDLE: usize = 256;
/// The length of a line of PEM. A longer line may be several, joined by `\n`.
const PEM_LINE: usize = 64;
/// How unlike words a line of a longer value must be in order to count by itself.
const FEWEST_SURPRISES: usize = 4;
/// The most patterns for which the fastest kind of automaton is worth building.
const MOST_FOR_FAST_SEARCH: usize = 100;

/// A piece of a withheld value, which is searched for.
pub struct Needle {
    pub key: String,
    pub(in crate::stand_ins) value: Secret,
    /// What the agent sees in its place. It has the same length.
    pub cover: Vec<u8>,
    /// See [`KeptValue::round`]. It is the same for all values of sources.
    round: u32,
}

/// Finds copies and their covers.
pub struct CopyMatcher {
    needles: Vec<Needle>,
    /// How many of the first needles no agent can have chosen.
    vouched: usize,
    /// How many of the first needles are covered. The rest only have their covers restored.
    covered: usize,
    // Each of these is `None` if there is too much to search for.
    vouched_searcher: Option<AhoCorasick>,
    chosen_searcher: Option<AhoCorasick>,
    cover_searcher: Option<AhoCorasick>,
}

impl CopyMatcher {
    /// Makes a matcher for those of the `hidden` texts that are not too common to cover.
    pub(in crate::stand_ins) fn new<'t>(
        hidden: impl Iterator<Item = &'t KnownText>,
        salt: &Salt,
    ) -> Self {
        let mut strong: Vec<_> = hidden.filter(|known| !known.is_weak).collect();
        // A piece that is in both kinds of value counts as vouched.
        strong.sort_by_key(|known| !known.is_vouched);

        let mut needles = Vec::new();
        let mut seen = HashSet::new();
        let mut vouched = 0;
        for known in &strong {
            for piece in pieces(known.text.expose()) {
                if seen.insert(piece) {
                    needles.push(Needle {
                        key: known.key.clone(),
                        value: Secret::new(piece),
                        cover: cover_for(salt, piece),
                        round: 0,
                    });
                }
            }
            if known.is_vouched {
                vouched = needles.len();
            }
        }

        // Earlier releases covered the name of a key's curve, and files may still have that cover.
        let covered = needles.len();
        for name in CURVE_NAMES.map(str::as_bytes) {
            let mut texts = strong.iter();
            if let Some(known) = texts.find(|known| holds(known.text.expose(), name)) {
                needles.push(Needle {
                    key: known.key.clone(),
                    value: Secret::new(name),
                    cover: cover_for(salt, name),
                    round: 0,
                });
            }
        }
        Self::of_needles(needles, vouched, covered)
    }

    /// Makes a matcher for the `values` that were found in one text file.
    pub(in crate::stand_ins) fn of_found<'v>(values: impl Iterator<Item = &'v KeptValue>) -> Self {
        let mut needles = Vec::new();
        for value in values {
            if let OnDisk::Value(bytes) = &value.on_disk
                && bytes.0.len() == value.stand_in.len()
            {
                needles.push(Needle {
                    key: value.key.clone(),
                    value: Secret::new(&bytes.0[..]),
                    cover: value.stand_in.clone().into_bytes(),
                    round: value.round,
                });
            }
        }
        let count = needles.len();
        Self::of_needles(needles, count, count)
    }

    fn of_needles(needles: Vec<Needle>, vouched: usize, covered: usize) -> Self {
        Self {
            vouched_searcher: searcher(&needles[..vouched], |needle| needle.value.expose()),
            chosen_searcher: searcher(&needles[vouched..covered], |needle| needle.value.expose()),
            cover_searcher: searcher(&needles, |needle| &needle.cover),
            needles,
            vouched,
            covered,
        }
    }

    /// Tells whether every value is searched for. If not, any text may hold a copy.
    pub(super) fn is_complete(&self) -> bool {
        self.vouched_searcher.is_some() && self.chosen_searcher.is_some()
    }

    /// Finds the copies of the values that no agent can have chosen.
    pub fn vouched_copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let copies = search(
            self.vouched_searcher.as_ref(),
            &self.needles[..self.vouched],
            piece,
        );
        without_later_overlaps(copies, piece.len())
    }

    /// Finds the copies of the other values, in a piece that is [`blanked`].
    pub fn chosen_copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut copies = search(
            self.chosen_searcher.as_ref(),
            &self.needles[self.vouched..self.covered],
            piece,
        );
        copies.retain(|(range, _)| !piece[range.clone()].contains(&0));
        copies
    }

    /// Finds every copy.
    pub fn copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut copies = self.vouched_copies(piece);
        if self.vouched < self.covered {
            let rest = blanked(piece, copies.iter().map(|(range, _)| range));
            copies.extend(self.chosen_copies(&rest));
        }
        copies
    }

    /// Finds the covers in `piece`. None of them overlaps another.
    pub fn covers(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let Some(searcher) = &self.cover_searcher else {
            return Vec::new();
        };
        let matches = searcher.find_iter(piece);
        matches
            .map(|found| (found.range(), &self.needles[found.pattern()]))
            .collect()
    }
}

/// Returns `text` with zero bytes in each of the `ranges`.
pub fn blanked<'r>(
    text: &[u8],
    ranges: impl Iterator<Item = &'r Range<usize>>,
) -> Zeroizing<Vec<u8>> {
    let mut blanked = Zeroizing::new(text.to_vec());
    for range in ranges {
        blanked[range.clone()].fill(0);
    }
    blanked
}

/// Builds a searcher for one `pattern` of each needle. A match's number is its needle's position.
fn searcher(needles: &[Needle], pattern: fn(&Needle) -> &[u8]) -> Option<AhoCorasick> {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest);
    if needles.len() > MOST_FOR_FAST_SEARCH {
        builder.kind(Some(AhoCorasickKind::ContiguousNFA));
    }

    let searcher = builder.build(needles.iter().map(pattern));
    if searcher.is_err() {
        debug!(
            "there are too many values to search for",
            needles = needles.len()
        );
    }
    searcher.ok()
}

/// Finds each copy of the `needles` that `searcher` was built for, also one that overlaps another.
fn search<'n>(
    searcher: Option<&AhoCorasick>,
    needles: &'n [Needle],
    piece: &[u8],
) -> Vec<(Range<usize>, &'n Needle)> {
    let mut copies = Vec::new();
    if let Some(searcher) = searcher
        && !needles.is_empty()
    {
        let mut start = 0;
        while let Some(found) = searcher.find(Input::new(piece).range(start..)) {
            copies.push((found.range(), &needles[found.pattern()]));
            start = found.start() + 1;
        }
    }
    copies
}

/// Drops those of the `copies` in a piece of this `length` that overlap one of an earlier round.
fn without_later_overlaps(
    mut copies: Vec<(Range<usize>, &Needle)>,
    length: usize,
) -> Vec<(Range<usize>, &Needle)> {
    if copies.is_sorted_by(|(one, _), (next, _)| one.end <= next.start) {
        return copies;
    }

    copies.sort_by_key(|(_, needle)| needle.round);
    let mut rounds = vec![u32::MAX; length];
    copies.retain(|(range, needle)| {
        let rounds = &mut rounds[range.clone()];
        let is_free = rounds.iter().all(|round| *round >= needle.round);
        if is_free {
            rounds.fill(needle.round);
        }
        is_free
    });
    copies.sort_by_key(|(range, _)| range.start);
    copies
}

/// Splits `value` into the pieces that are searched for.
pub fn pieces(value: &[u8]) -> Vec<&[u8]> {
    let mut lines = lines(value);
    if lines.len() > 1 {
        lines.retain(|line| text::surprises(line, 0..line.len()) >= FEWEST_SURPRISES);
        // A key's stand-in names the same curve.
        lines.retain(|line| !CURVE_NAMES.iter().any(|name| name.as_bytes() == *line));
    }
    let pieces = lines
        .into_iter()
        .flat_map(|line| line.chunks(LONGEST_NEEDLE));
    pieces
        .filter(|piece| piece.len() >= SHORTEST_HIDDEN)
        .collect()
}

/// Splits `value` at its line ends, also those written as `\n`, so that a cover breaks no escape.
fn lines(value: &[u8]) -> Vec<&[u8]> {
    const ESCAPED_LINE_END: &[u8] = b"\\n";

    let mut lines = Vec::new();
    for line in value.split(|byte| b"\r\n".contains(byte)) {
        let mut start = 0;
        if line.len() > PEM_LINE {
            for escape in memmem::find_iter(line, ESCAPED_LINE_END) {
                let before = &line[start..escape];
                lines.push(before.strip_suffix(b"\\").unwrap_or(before));
                start = escape + ESCAPED_LINE_END.len();
            }
        }
        lines.push(&line[start..]);
    }
    lines
}

/// Returns the stand-in of `needle`, cut or padded to its length.
pub(in crate::stand_ins) fn cover_for(salt: &Salt, needle: &[u8]) -> Vec<u8> {
    let mut cover = salt.stand_in_for(needle).into_bytes();
    if cover.len() > needle.len() {
        // From the middle, so that a short value's cover is still its own.
        let middle = needle.len() / 2;
        cover.drain(middle..middle + cover.len() - needle.len());
    }
    cover.resize(needle.len(), b'0');
    cover
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stand_ins::test_project::{TestProject, value};

    fn known(key: &str, text: &str, is_vouched: bool) -> KnownText {
        KnownText {
            key: key.to_owned(),
            text: Secret::new(text),
            is_passing: false,
            is_weak: false,
            is_vouched,
        }
    }

    fn keys_found(hidden: &[KnownText], text: &str) -> Vec<String> {
        let stand_ins = TestProject::new().shield();
        let matcher = CopyMatcher::new(hidden.iter(), stand_ins.state.salt());
        let copies = matcher.copies(text.as_bytes());
        copies
            .iter()
            .map(|(_, needle)| needle.key.clone())
            .collect()
    }

    #[test]
    fn a_key_on_one_line_has_the_pieces_of_its_lines() {
        let lines = [
            "Zq81Lm42Rt07Vw55".repeat(4),
            "Kp93Hx27".repeat(8),
            "Yb5".to_owned(),
        ];
        let expected = [lines[0].as_bytes(), lines[1].as_bytes()];
        assert_eq!(pieces(lines.join("\\n").as_bytes()), expected);
        assert_eq!(pieces(lines.join("\r\n").as_bytes()), expected);
    }

    #[test]
    fn the_name_of_a_curve_is_not_covered_but_an_old_cover_of_it_is_known() {
        let stand_ins = TestProject::new().shield();
        let salt = stand_ins.state.salt();
        for name in CURVE_NAMES {
            let hidden = [known("KEY", &format!("{name}\n{}", value(1)), true)];
            let matcher = CopyMatcher::new(hidden.iter(), salt);

            assert!(matcher.copies(name.as_bytes()).is_empty());
            let covers = matcher.covers(&cover_for(salt, name.as_bytes()));
            assert_eq!(covers[0].1.value.expose(), name.as_bytes());
        }
    }

    #[test]
    fn a_cover_has_the_length_of_its_needle() {
        let stand_ins = TestProject::new().shield();
        let long = value(1).repeat(LONGEST_NEEDLE);
        for length in SHORTEST_HIDDEN..=LONGEST_NEEDLE {
            let needle = &long.as_bytes()[..length];
            let cover = cover_for(stand_ins.state.salt(), needle);
            assert_eq!(cover.len(), length);
            assert_ne!(cover, needle);
        }
    }

    #[test]
    fn copies_that_overlap_are_all_found() {
        let text = value(1);
        let hidden = [known("A", &text[..20], true), known("B", &text[10..], true)];

        assert_eq!(keys_found(&hidden, &text), ["A", "B"]);
    }

    #[test]
    fn a_right_guess_at_the_start_of_a_value_finds_no_more_than_a_wrong_one() {
        let secret = value(1);
        let text = format!("the token is {secret}");
        for guess in [&secret[..2], "!!"] {
            let chosen = known("GUESS", &format!("the token is {guess}"), false);
            let hidden = [chosen, known("REAL", &secret, true)];

            assert_eq!(keys_found(&hidden, &text), ["REAL"]);
        }
    }
}
