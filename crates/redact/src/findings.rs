//! What a scan reports: the spans to mask, and how much of the text must wait for more input.
//!
//! A stream that has read `key: Zq81Lm` cannot tell yet whether the rest of a secret follows. The
//! finder that notices this asks for a *hold* at the `Z`, and the stream writes only `key: `.

use std::cmp::Reverse;
use std::ops::Range;

/// The length from which the start of a secret is held even through a pause.
pub const FIRM_MATCH: usize = 8;

/// What follows the text that is being scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing follows.
    Closed,
    /// More may follow at any moment.
    Open,
    /// More may follow, but the writer has stopped, and a person may be waiting to see a prompt.
    Paused,
}

impl End {
    /// Returns whether more input may follow.
    pub fn may_continue(self) -> bool {
        self != Self::Closed
    }
}

/// How long text that may be the start of a secret is held back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The text is probably innocent, so a pause shows it.
    UntilPause,
    /// The text is probably a secret, so it waits until more input or the end decides.
    ThroughPause,
}

impl Hold {
    /// Returns the hold for a match, which outlasts a pause if the match `is_firm`.
    pub fn through_pause_if(is_firm: bool) -> Self {
        if is_firm {
            Self::ThroughPause
        } else {
            Self::UntilPause
        }
    }
}

/// How a secret was found, best first. Where spans overlap, the best rank names the marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A known value, exactly as it is written.
    Literal,
    /// A part of a known value, such as a URL's password, exactly as it is written.
    LiteralPart,
    /// All of a known value or part, but encoded, reversed, spaced out or in another letter case.
    OtherForm,
    /// A piece from the random part of a known value.
    Fragment,
    /// A weak value, in a place where a credential sits.
    Weak,
    /// An unknown value with the shape of a provider's token.
    Shape,
    /// An unknown value in a place where a credential sits.
    Position,
}

impl Rank {
    /// Returns whether the text was an exact copy of a known value or part.
    pub fn is_literal(self) -> bool {
        self <= Self::LiteralPart
    }

    /// Returns whether the text only looked like a secret, and matched no value that was given.
    pub fn is_guess(self) -> bool {
        self >= Self::Shape
    }
}

/// A stretch of text to hide. It is never empty.
#[derive(Clone, Debug)]
pub struct Span<'m> {
    pub range: Range<usize>,
    /// The label of its marker.
    pub label: &'m str,
    pub rank: Rank,
    /// The number of the known value. It breaks ties: the value that was added first wins.
    pub order: usize,
}

impl Span<'_> {
    /// Returns a key that is least for the span that should name a shared marker.
    fn precedence(&self) -> impl Ord + use<> {
        (self.rank, Reverse(self.range.len()), self.order)
    }
}

/// The results of a scan, which each finder adds to.
pub struct Findings<'m> {
    /// The stretches to hide. Until [`Self::merge`], they are in no order and may overlap.
    pub spans: Vec<Span<'m>>,
    /// Where the text starts that must wait. Further input cannot add or change a span that starts
    /// before it.
    pub held_from: Option<usize>,
    /// The records whose spans are found only from their start, so that no cut may fall in one.
    pub wholes: Vec<Range<usize>>,
    /// What follows the text.
    pub end: End,
}

/// Spans that overlap, and so get one marker.
struct Overlap<'m> {
    /// What the spans cover together.
    range: Range<usize>,
    /// The span that names the marker.
    best: Span<'m>,
}

impl<'m> Findings<'m> {
    /// Starts the findings for a text that `end` follows.
    pub fn new(end: End) -> Self {
        Self {
            spans: Vec::new(),
            held_from: None,
            wholes: Vec::new(),
            end,
        }
    }

    /// Records a stretch to hide.
    pub fn add(&mut self, range: Range<usize>, label: &'m str, rank: Rank) {
        self.spans.push(Span {
            range,
            label,
            rank,
            order: 0,
        });
    }

    /// Records that the text ends before it is clear whether a secret starts at `start`.
    pub fn hold(&mut self, start: usize, hold: Hold) {
        let must_wait = match self.end {
            End::Closed => false,
            End::Open => true,
            End::Paused => hold == Hold::ThroughPause,
        };
        if must_wait {
            self.held_from = Some(self.held_from.map_or(start, |held| held.min(start)));
        }
    }

    /// Records that a stream must write `range` all at once, or else keep all of it.
    pub fn keep_together(&mut self, range: Range<usize>) {
        if self.end.may_continue() && !range.is_empty() {
            self.wholes.push(range);
        }
    }

    /// Sorts the spans and joins those that overlap, so that no remainder of either shows.
    pub fn merge(&mut self) {
        self.spans.sort_by_key(|span| span.range.start);

        let mut overlaps: Vec<Overlap> = Vec::new();
        for span in self.spans.drain(..) {
            match overlaps.last_mut() {
                Some(last) if span.range.start < last.range.end => {
                    last.range.end = last.range.end.max(span.range.end);
                    if span.precedence() < last.best.precedence() {
                        last.best = span;
                    }
                }
                _ => overlaps.push(Overlap {
                    range: span.range.clone(),
                    best: span,
                }),
            }
        }

        for Overlap { range, best } in overlaps {
            self.spans.push(Span { range, ..best });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(mut findings: Findings<'_>) -> Vec<(Range<usize>, &str)> {
        findings.merge();
        findings
            .spans
            .into_iter()
            .map(|span| (span.range, span.label))
            .collect()
    }

    #[test]
    fn overlapping_spans_join_under_the_best_rank_and_touching_ones_do_not() {
        let mut findings = Findings::new(End::Closed);
        findings.add(12..15, "touching", Rank::Shape);
        findings.add(0..10, "guess", Rank::Position);
        findings.add(2..4, "known", Rank::Literal);
        findings.add(9..12, "piece", Rank::Fragment);
        assert_eq!(merged(findings), [(0..12, "known"), (12..15, "touching")]);
    }

    #[test]
    fn of_equal_ranks_the_longer_span_names_the_marker() {
        let mut findings = Findings::new(End::Closed);
        findings.add(0..4, "short", Rank::Literal);
        findings.add(2..9, "long", Rank::Literal);
        assert_eq!(merged(findings), [(0..9, "long")]);
    }

    #[test]
    fn the_earliest_hold_that_applies_to_the_end_counts() {
        for (end, expected) in [
            (End::Open, Some(2)),
            (End::Paused, Some(5)),
            (End::Closed, None),
        ] {
            let mut findings = Findings::new(end);
            findings.hold(5, Hold::ThroughPause);
            findings.hold(2, Hold::UntilPause);
            findings.hold(7, Hold::ThroughPause);
            assert_eq!(findings.held_from, expected, "{end:?}");
        }
    }
}
