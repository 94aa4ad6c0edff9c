//! Runs every finder over a text and over its decoded copies.
//!
//! Two functions call each other. `scan_without_colour` takes out a terminal's colour codes, and
//! `scan_plain` runs the finders and then decodes one layer more:
//!
//! ```text
//! depth 0   {"url":"?k=Zq81\u0025\u0032\u0042Lm42"}    nothing found
//! depth 1   {"url":"?k=Zq81%2BLm42"}                   nothing found
//! depth 2   {"url":"?k=Zq81+Lm42"}                     the known value `Zq81+Lm42`
//! ```
//!
//! What is found in a copy is carried back up, so every span in the result is a range of the
//! original text.

use std::ops::Range;

use memchr::memmem;

use crate::classes::{Class, Classified};
use crate::decode::{Decoded, colour, dump, escapes, utf16};
use crate::findings::{End, Findings, Hold};
use crate::masker::{Audience, Masker};
use crate::{marker, shapes, stand_in};

/// How many characters a finder may need before it notices the start of a secret. So many at the
/// end of a text always wait, until a pause.
const UNNOTICED: usize = 28;

/// How many layers are decoded. Two suffice for JSON inside JSON, or a dump inside a JSON string.
const MOST_LAYERS: usize = 2;

/// The most bytes that follow the first byte of a character in UTF-8.
const MOST_CONTINUATION_BYTES: usize = 3;

impl Masker {
    /// Finds the secrets in `text`. The spans come sorted and do not overlap.
    pub(crate) fn scan(&self, text: &[u8], end: End) -> Findings<'_> {
        let mut findings = self.scan_without_colour(text, end, 0);
        for span in &mut findings.spans {
            widen_to_whole_characters(text, &mut span.range);
        }
        findings.merge();
        findings.wholes.sort_by_key(|whole| whole.start);
        findings
    }

    /// Scans `text` as if it had no colour codes. It is the result of decoding `depth` layers.
    fn scan_without_colour(&self, text: &[u8], end: End, depth: usize) -> Findings<'_> {
        let input = Classified::new(text);
        let colourless = if input.has(Class::Control) {
            colour::decode(text, end)
        } else {
            None
        };
        let Some(colourless) = colourless else {
            return self.scan_plain(input, &[], end, depth);
        };

        // A code that was cut short takes the first letter of what follows for its own last, so
        // exact copies of known values are also looked for with the codes left in.
        let mut findings = Findings::new(end);
        self.known.find(&input, &mut findings);
        drop(input);
        findings.spans.retain(|span| span.rank.is_literal());
        self.drop_harmless(text, &mut findings);

        let seams: Vec<usize> = colourless.seams().collect();
        let inner = self.scan_plain(Classified::new(&colourless.bytes), &seams, end, depth);
        carry_back(inner, &colourless, &mut findings);
        findings
    }

    /// Scans a text that has no colour codes, and its decoded copies.
    ///
    /// `seams` are where codes were taken out. Each counts as the start of a word.
    fn scan_plain(
        &self,
        input: Classified,
        seams: &[usize],
        end: End,
        depth: usize,
    ) -> Findings<'_> {
        let mut findings = Findings::new(end);
        self.known.find(&input, &mut findings);
        if matches!(self.audience, Audience::Reader) {
            self.find_unknown(&input, seams, &mut findings);
        }
        self.drop_harmless(input.text, &mut findings);

        if !input.skeleton().is_empty() {
            let unnoticed = input.skeleton().len().saturating_sub(UNNOTICED);
            findings.hold(input.position(unnoticed), Hold::UntilPause);
        }

        if depth < MOST_LAYERS {
            self.scan_next_layer(input, depth, &mut findings);
        }
        findings
    }

    /// Adds what shapes and positions give away to `findings`, which holds the known values.
    fn find_unknown<'m>(
        &'m self,
        input: &Classified,
        seams: &[usize],
        findings: &mut Findings<'m>,
    ) {
        // Once masked, a known value leaves a word boundary behind, and masking twice must equal
        // masking once.
        let known_ends: Vec<usize> = findings.spans.iter().map(|span| span.range.end).collect();
        shapes::find(input, seams.iter().copied().chain(known_ends), findings);
        self.positions.find(input.text, findings);
    }

    /// Decodes `input` in each way that applies to it, and scans the copies.
    fn scan_next_layer<'m>(&'m self, input: Classified, depth: usize, findings: &mut Findings<'m>) {
        let end = findings.end;
        let copies = [
            escapes::decode(&input, end),
            dump::decode(&input, end),
            if input.has(Class::Control) {
                utf16::decode(input.text, end)
            } else {
                None
            },
        ];
        // The scans below can use its memory again.
        drop(input);

        for copy in copies.into_iter().flatten() {
            let end = if copy.open_from.is_some() {
                end
            } else {
                End::Closed
            };
            let inner = self.scan_without_colour(&copy.bytes, end, depth + 1);
            carry_back(inner, &copy, findings);
        }
    }

    /// Drops the spans that lie inside one of our own markers, and the guesses that are harmless.
    fn drop_harmless(&self, text: &[u8], findings: &mut Findings) {
        if findings.spans.is_empty() {
            return;
        }
        if let Some(start) = marker::unfinished(text) {
            findings.hold(start, Hold::UntilPause);
        }

        // Only a label of ours counts, or a secret could hide as the label of a made-up marker.
        let markers: Vec<Range<usize>> = marker::find(text)
            .filter(|(_, label)| self.is_label(label))
            .map(|(range, _)| range)
            .collect();
        findings.spans.retain(|span| {
            if is_inside_one_of(&markers, &span.range) {
                return false;
            }
            !(span.rank.is_guess() && self.is_harmless(&text[span.range.clone()]))
        });
    }

    /// Returns whether `found` is a stand-in, public, encrypted, freed, or part of a setting.
    pub(crate) fn is_harmless(&self, found: &[u8]) -> bool {
        stand_in::is_in(found)
            || shapes::is_publishable(found)
            || hushgate_core::managed::is_not_secret("", found)
            || self
                .is_freed
                .as_ref()
                .is_some_and(|is_freed| is_freed(found))
            || self
                .settings
                .iter()
                .any(|setting| memmem::find(setting.expose(), found).is_some())
    }
}

/// Returns whether `range` lies wholly inside one of `markers`, which are in order.
fn is_inside_one_of(markers: &[Range<usize>], range: &Range<usize>) -> bool {
    let nearest = markers.partition_point(|marker| marker.end <= range.start);
    markers
        .get(nearest)
        .is_some_and(|marker| marker.start <= range.start && range.end <= marker.end)
}

/// Widens `range` so that it cuts no character of UTF-8 in two, as a fragment may.
fn widen_to_whole_characters(text: &[u8], range: &mut Range<usize>) {
    range.start -= (0..MOST_CONTINUATION_BYTES)
        .take_while(|&back| back < range.start && continues_character(text, range.start - back))
        .count();
    if !text[range.end - 1].is_ascii() {
        range.end += (0..MOST_CONTINUATION_BYTES)
            .take_while(|&ahead| continues_character(text, range.end + ahead))
            .count();
    }
}

fn continues_character(text: &[u8], at: usize) -> bool {
    text.get(at)
        .is_some_and(|byte| byte & 0b1100_0000 == 0b1000_0000)
}

/// Adds `inner`, which was found in `copy`, to the `findings` for the text that was decoded.
fn carry_back<'m>(inner: Findings<'m>, copy: &Decoded, findings: &mut Findings<'m>) {
    for mut span in inner.spans {
        if copy.is_unbroken(span.range.clone()) {
            let first = copy.original(span.range.start);
            let last = copy.original(span.range.end - 1);
            span.range = first.start..last.end;
            findings.spans.push(span);
        }
    }

    for whole in inner.wholes {
        let first = copy.original(whole.start);
        let last = copy.original(whole.end - 1);
        findings.keep_together(first.start..last.end);
    }

    // The inner scan knew of any pause, so a hold that it still reports outlasts that pause.
    if let Some(held_from) = inner.held_from
        && held_from < copy.bytes.len()
        && let Some(open_from) = copy.open_from
    {
        findings.hold(
            copy.original(held_from).start.max(open_from),
            Hold::ThroughPause,
        );
    }
    if let Some(start) = copy.unfinished {
        findings.hold(start, Hold::UntilPause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_left_alone, github_token, mask, masker_of, random};

    fn percent_encoded(text: &str) -> String {
        text.bytes().map(|byte| format!("%{byte:02X}")).collect()
    }

    #[test]
    fn two_layers_of_escapes_are_undone_and_no_more() {
        let masker = masker_of(VALUE);
        let once = percent_encoded(VALUE);
        let twice = percent_encoded(&once);
        let thrice = percent_encoded(&twice);

        assert_eq!(mask(&masker, format!("k={once}&")), "k=[REDACTED:K]&");
        assert_eq!(mask(&masker, format!("k={twice}&")), "k=[REDACTED:K]&");
        assert_eq!(mask(&masker, &thrice), thrice);
    }

    #[test]
    fn a_colour_code_neither_hides_a_value_nor_takes_its_first_letter() {
        let masker = masker_of("m7Qz9w");
        assert_eq!(mask(&masker, "m7Q\x1b[31mz9w"), "[REDACTED:K]\x1b[31m");
        assert_eq!(mask(&masker, "\x1b[3m7Qz9w"), "\x1b[3[REDACTED:K]");
    }

    #[test]
    fn a_token_may_start_right_after_a_colour_code_or_a_known_value() {
        let masker = masker_of(VALUE);
        let token = github_token();
        assert_eq!(
            mask(&masker, format!("a\x1b[0m{token}")),
            "a\x1b[0m[REDACTED:github-token]"
        );
        assert_eq!(
            mask(&masker, format!("{VALUE}{token}")),
            "[REDACTED:K][REDACTED:github-token]"
        );
    }

    #[test]
    fn only_markers_with_our_labels_are_left_alone() {
        assert_eq!(mask(&masker_of("DACTED"), "[REDACTED:K]"), "[REDACTED:K]");
        assert_eq!(
            mask(&masker_of(VALUE), marker::marker(VALUE)),
            "[REDACTED:[REDACTED:K]]"
        );
    }

    #[test]
    fn a_stand_in_is_left_alone_unless_it_is_a_known_value() {
        let fake = format!("{}{}{}", "ghp_", stand_in::MARK, random(28));
        assert_left_alone(&fake);
        assert_eq!(mask(&masker_of(&fake), &fake), "[REDACTED:K]");
    }

    #[test]
    fn a_span_never_cuts_a_character_in_two() {
        let mut range = 2..6;
        widen_to_whole_characters("aéb€c".as_bytes(), &mut range);
        assert_eq!(range, 1..7);
    }

    #[test]
    fn the_end_of_an_open_text_waits_until_a_pause() {
        let masker = masker_of(VALUE);
        let text = ".".repeat(100);
        assert_eq!(
            masker.scan(text.as_bytes(), End::Open).held_from,
            Some(100 - UNNOTICED)
        );
        assert_eq!(masker.scan(text.as_bytes(), End::Paused).held_from, None);
    }
}
