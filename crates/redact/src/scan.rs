//! Runs every finder over a text and over its views.

use crate::Masker;
use crate::classes::{Class, Classified};
use crate::findings::{End, Findings, Rank};
use crate::views::{View, colour, dump, escapes, wide};
use crate::{marker, shapes};

/// How many characters a finder may need before it notices the start of a secret. Until a pause, these wait.
const UNNOTICED: usize = 28;

/// Views of views: JSON inside JSON, or a dump inside a JSON string.
const DEEPEST_VIEW: usize = 2;

impl Masker {
    /// The spans come sorted and do not overlap.
    pub(crate) fn scan(&self, text: &[u8], end: End) -> Findings<'_> {
        let mut findings = self.scan_without_colour(text, end, 0);
        // A fragment may start or end inside a character.
        let continues = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        for range in findings.spans.iter_mut().map(|span| &mut span.range) {
            range.start -= (0..3)
                .take_while(|&back| back < range.start && continues(range.start - back))
                .count();
            if !text[range.end - 1].is_ascii() {
                range.end += (0..3)
                    .take_while(|&ahead| continues(range.end + ahead))
                    .count();
            }
        }
        findings.merge();
        findings
    }

    fn scan_without_colour(&self, text: &[u8], end: End, depth: usize) -> Findings<'_> {
        let input = Classified::new(text);
        let view = input
            .has(Class::Control)
            .then(|| colour::view(text, end != End::Closed))
            .flatten();
        let Some(view) = view else {
            return self.scan_plain(input, &[], end, depth);
        };
        let seams: Vec<usize> = view.seams().collect();
        let mut findings = Findings::new(end);
        // A code that was cut short takes the first letter of what follows for its own last.
        self.known.find(&input, &mut findings);
        drop(input);
        findings.spans.retain(|span| span.rank <= Rank::LiteralPart);
        self.drop_harmless(text, &mut findings);
        absorb(
            &mut findings,
            &view,
            self.scan_plain(Classified::new(&view.bytes), &seams, end, depth),
        );
        findings
    }

    /// `seams` are positions that count as the start of a word, whatever precedes them.
    fn scan_plain(
        &self,
        input: Classified,
        seams: &[usize],
        end: End,
        depth: usize,
    ) -> Findings<'_> {
        let text = input.text;
        let mut findings = Findings::new(end);
        self.known.find(&input, &mut findings);
        // Once masked, a known value leaves a word boundary behind, and masking twice must equal masking once.
        let boundaries: Vec<usize> = findings.spans.iter().map(|span| span.range.end).collect();
        if self.stand_ins.is_none() {
            shapes::find(
                &input,
                seams.iter().copied().chain(boundaries),
                &mut findings,
            );
            self.positions.find(text, &mut findings);
        }
        self.drop_harmless(text, &mut findings);
        if !input.skeleton.is_empty() {
            findings.undecided(
                input.position(input.skeleton.len().saturating_sub(UNNOTICED)),
                false,
            );
        }
        if depth < DEEPEST_VIEW {
            let open = end != End::Closed;
            let views = [
                escapes::view(&input, open),
                dump::view(&input, open),
                input
                    .has(Class::Control)
                    .then(|| wide::view(text, open))
                    .flatten(),
            ];
            drop(input);
            for view in views.into_iter().flatten() {
                let end = if view.open_from.is_some() {
                    end
                } else {
                    End::Closed
                };
                absorb(
                    &mut findings,
                    &view,
                    self.scan_without_colour(&view.bytes, end, depth + 1),
                );
            }
        }
        findings
    }

    /// Leaves our own markers alone, and values that the config declares to be settings.
    fn drop_harmless(&self, text: &[u8], findings: &mut Findings) {
        if findings.spans.is_empty() {
            return;
        }
        if let Some(start) = marker::unfinished(text) {
            findings.undecided(start, false);
        }
        let markers: Vec<_> = marker::find(text)
            .filter(|(_, label)| self.is_label(label))
            .collect();
        findings.spans.retain(|span| {
            let nearest =
                markers.get(markers.partition_point(|(marker, _)| marker.end <= span.range.start));
            let in_marker = nearest.is_some_and(|(marker, _)| {
                marker.start <= span.range.start && span.range.end <= marker.end
            });
            !in_marker && (span.rank < Rank::Shape || !self.is_harmless(&text[span.range.clone()]))
        });
    }
}

/// Carries what was found in a view over to its source.
fn absorb<'m>(findings: &mut Findings<'m>, view: &View, inner: Findings<'m>) {
    for mut span in inner
        .spans
        .into_iter()
        .filter(|span| view.is_unbroken(span.range.clone()))
    {
        span.range = view.source(span.range.start).start..view.source(span.range.end - 1).end;
        findings.spans.push(span);
    }
    if let (Some(hold), Some(open_from)) = (
        inner.hold.filter(|&hold| hold < view.bytes.len()),
        view.open_from,
    ) {
        findings.undecided(view.source(hold).start.max(open_from), true);
    }
    if let Some(start) = view.unfinished {
        findings.undecided(start, false);
    }
}
