//! What a scan reports: the spans to mask, and how much of the text must wait for more input.

use std::cmp::Reverse;
use std::ops::Range;

/// What follows the text being scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing.
    Closed,
    /// More, any moment.
    Open,
    /// More, but the writer has stopped for now, and a person may be waiting to see a prompt.
    Paused,
}

/// Where spans overlap, the best rank names the marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Literal,
    LiteralPart,
    OtherForm,
    Fragment,
    Weak,
    Shape,
    Position,
}

#[derive(Clone, Debug)]
pub struct Span<'m> {
    pub range: Range<usize>,
    pub label: &'m str,
    pub rank: Rank,
    /// Breaks ties between known values: the one registered first wins.
    pub order: usize,
}

/// A shorter start of a secret is shown after a pause.
pub const FIRM_MATCH: usize = 8;

pub struct Findings<'m> {
    pub spans: Vec<Span<'m>>,
    /// Further input cannot add or change a span that starts before this position.
    pub hold: Option<usize>,
    pub end: End,
}

impl<'m> Findings<'m> {
    pub fn new(end: End) -> Self {
        Self {
            spans: Vec::new(),
            hold: None,
            end,
        }
    }

    pub fn add(&mut self, range: Range<usize>, label: &'m str, rank: Rank) {
        self.spans.push(Span {
            range,
            label,
            rank,
            order: 0,
        });
    }

    /// Notes that the text ends before it is clear whether a secret starts at `start`. A `firm` match outlasts a pause.
    pub fn undecided(&mut self, start: usize, firm: bool) {
        if self.end == End::Open || (self.end == End::Paused && firm) {
            self.hold = Some(self.hold.map_or(start, |hold| hold.min(start)));
        }
    }

    /// Sorts the spans and joins those that overlap, so that no remainder of either shows.
    pub fn merge(&mut self) {
        self.spans.sort_by_key(|span| span.range.start);
        let merit = |span: &Span| (span.rank, Reverse(span.range.len()), span.order);
        let mut merged: Vec<(Range<usize>, Span)> = Vec::new();
        for span in self.spans.drain(..) {
            match merged.last_mut() {
                Some((range, best)) if span.range.start < range.end => {
                    range.end = range.end.max(span.range.end);
                    if merit(&span) < merit(best) {
                        *best = span;
                    }
                }
                _ => merged.push((span.range.clone(), span)),
            }
        }
        self.spans.extend(
            merged
                .into_iter()
                .map(|(range, best)| Span { range, ..best }),
        );
    }
}
