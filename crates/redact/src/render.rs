//! Writes a text out with its secrets replaced.
//!
//! Security property: of the bytes inside a span, only complete colour codes are written.

use std::ops::Range;

use crate::decode::colour;
use crate::findings::Span;
use crate::marker;
use crate::masker::{Audience, Masker};

/// How long the text is that replaces a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplacementLength {
    /// It is as long as the marker or the stand-in.
    Natural,
    /// It is cut, or padded with `*`, to the length of what it hides.
    AsHidden,
}

impl Masker {
    /// Appends `range` of `text` to `out`, and replaces each span that reaches into that range.
    ///
    /// `spans` must be sorted and must not overlap.
    pub(crate) fn render(
        &self,
        text: &[u8],
        range: Range<usize>,
        spans: &[Span],
        length: ReplacementLength,
        out: &mut Vec<u8>,
    ) {
        let mut at = range.start;
        for span in spans {
            if span.range.end <= range.start || span.range.start >= range.end {
                continue;
            }

            let start = span.range.start.max(at);
            out.extend_from_slice(&text[at..start]);

            let hidden = &text[start..span.range.end];
            let written = out.len();
            self.write_replacement(hidden, span.label, out);
            if length == ReplacementLength::AsHidden {
                out.resize(written + hidden.len(), b'*');
            }
            at = span.range.end;
        }
        out.extend_from_slice(&text[at.min(range.end)..range.end]);
    }

    /// Appends the stand-in for `hidden` if it has one, and otherwise a marker with `label`.
    fn write_replacement(&self, hidden: &[u8], label: &str, out: &mut Vec<u8>) {
        match self.stand_in_for(hidden) {
            Some(stand_in) => out.extend_from_slice(stand_in.as_bytes()),
            None => marker::write(label, out),
        }

        // A colour that was switched inside the secret must still be switched for what follows.
        for code in colour::codes(hidden) {
            out.extend_from_slice(&hidden[code]);
        }
    }

    fn stand_in_for(&self, hidden: &[u8]) -> Option<&str> {
        let Audience::Program(substitutes) = &self.audience else {
            return None;
        };
        let substitute = substitutes
            .iter()
            .find(|known| known.value.expose() == hidden)?;
        Some(&substitute.stand_in)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Builder;
    use crate::findings::Rank;

    fn render(
        text: &str,
        range: Range<usize>,
        hidden: Range<usize>,
        length: ReplacementLength,
    ) -> String {
        let spans = [Span {
            range: hidden,
            label: "K",
            rank: Rank::Literal,
            order: 0,
        }];
        let mut out = Vec::new();
        Builder::default()
            .build()
            .render(text.as_bytes(), range, &spans, length, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn only_a_span_that_reaches_into_the_range_gets_a_marker() {
        let natural = ReplacementLength::Natural;
        assert_eq!(render("abXXXXcd", 0..8, 2..6, natural), "ab[REDACTED:K]cd");
        assert_eq!(render("abXXXXcd", 4..8, 2..6, natural), "[REDACTED:K]cd");
        assert_eq!(render("abXXXXcd", 0..4, 2..6, natural), "ab[REDACTED:K]");
        assert_eq!(render("abXXXXcd", 0..2, 2..6, natural), "ab");
        assert_eq!(render("abXXXXcd", 6..8, 2..6, natural), "cd");
    }

    #[test]
    fn a_marker_can_be_cut_or_padded_to_the_hidden_length() {
        let text = "X".repeat(15);
        assert_eq!(
            render(&text, 0..4, 0..4, ReplacementLength::AsHidden),
            "[RED"
        );
        assert_eq!(
            render(&text, 0..15, 0..15, ReplacementLength::AsHidden),
            "[REDACTED:K]***"
        );
    }

    #[test]
    fn a_colour_code_inside_a_secret_follows_its_marker() {
        let masked = render("XX\x1b[0mXX!", 0..9, 0..8, ReplacementLength::Natural);
        assert_eq!(masked, "[REDACTED:K]\x1b[0m!");
    }
}
