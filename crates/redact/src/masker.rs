//! The crate's front door.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Deref, Range};

use hushgate_core::Secret;

use crate::findings::{End, Span};
use crate::known::{Known, Patterns, Role};
use crate::position::{self, Positions, Weak};
use crate::views::colour;
use crate::{marker, shapes};

/// The labels of the markers that were written.
pub type Labels = BTreeSet<String>;

/// Collects the values to mask. Where two have equal claim to a marker, the one added first names it.
#[derive(Default)]
pub struct Builder {
    patterns: Patterns,
    weak: Vec<Weak>,
    settings: Vec<Secret>,
    labels: Labels,
    stand_ins: Option<Vec<(Secret, String)>>,
}

impl Builder {
    /// For data that a program will use: only known values are replaced, and one of `stand_ins` by its fake.
    pub fn for_programs(stand_ins: Vec<(Secret, String)>) -> Self {
        Self {
            stand_ins: Some(stand_ins),
            ..Self::default()
        }
    }

    /// Masks `value` everywhere, if it has 4 or more characters.
    pub fn secret(&mut self, key: &str, value: &[u8], role: Role) -> &mut Self {
        let label = marker::label(key);
        self.patterns.add(&label, value, role);
        self.labels.insert(label);
        self
    }

    /// Masks `value` only after the last dotted part of `key`, and as the password of a URL or of a line of `.pgpass`.
    pub fn weak(&mut self, key: &str, value: &[u8]) -> &mut Self {
        let label = marker::label(key);
        self.weak.extend(Weak::new(key, &label, value));
        self.labels.insert(label);
        self
    }

    /// As [`Self::weak`], for a `value` inside the `whole` value of `key`. It is also masked after its field there.
    #[doc(hidden)]
    pub fn weak_in(&mut self, key: &str, whole: &[u8], value: &[u8]) -> &mut Self {
        let label = marker::label(key);
        for field in position::fields_with(whole, value) {
            self.weak.extend(Weak::new(&field, &label, value));
        }
        self.weak(key, value)
    }

    /// Keeps `value` visible even though it looks like a token or sits where a credential would.
    pub fn setting(&mut self, value: &[u8]) -> &mut Self {
        self.settings.push(Secret::new(value));
        self
    }

    pub fn build(self) -> Masker {
        let Self {
            patterns,
            weak,
            settings,
            labels,
            stand_ins,
        } = self;
        Masker {
            known: patterns.index(),
            positions: Positions::new(weak),
            settings,
            labels,
            stand_ins,
        }
    }
}

/// Masking is deterministic and idempotent, and text with no secret comes out byte for byte.
pub struct Masker {
    pub(crate) known: Known,
    pub(crate) positions: Positions,
    pub(crate) stand_ins: Option<Vec<(Secret, String)>>,
    settings: Vec<Secret>,
    labels: Labels,
}

/// A stretch of text that a marker replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found<'m> {
    pub range: Range<usize>,
    pub label: &'m str,
}

/// Proof that a text has been through a [`Masker`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Masked(String);

impl Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl From<Masked> for String {
    fn from(masked: Masked) -> Self {
        masked.0
    }
}

impl Masker {
    /// In order, and never overlapping.
    pub fn find(&self, text: &[u8]) -> Vec<Found<'_>> {
        let spans = self.scan(text, End::Closed).spans;
        spans
            .into_iter()
            .map(|span| Found {
                range: span.range,
                label: span.label,
            })
            .collect()
    }

    pub fn mask<'t>(&self, text: &'t [u8], labels: &mut Labels) -> Cow<'t, [u8]> {
        let spans = self.scan(text, End::Closed).spans;
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = Vec::with_capacity(text.len());
        self.render(text, 0..text.len(), &spans, false, &mut masked);
        labels.extend(
            spans
                .iter()
                .map(|span| span.label)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(str::to_owned),
        );
        Cow::Owned(masked)
    }

    /// The new text, if masking changes anything.
    pub fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        let Cow::Owned(masked) = self.mask(text.as_bytes(), labels) else {
            return None;
        };
        Some(String::from_utf8_lossy(&masked).into_owned())
    }

    pub fn text(&self, text: &str) -> Masked {
        Masked(
            self.changed(text, &mut Labels::new())
                .unwrap_or_else(|| text.to_owned()),
        )
    }

    /// Whether this masker writes markers with `label`.
    pub fn is_label(&self, label: &str) -> bool {
        self.labels.contains(label) || position::LABELS.contains(&label) || shapes::is_label(label)
    }

    /// A stand-in, or a value that the config declares to be a setting.
    pub(crate) fn is_harmless(&self, found: &[u8]) -> bool {
        crate::stand_in::is_in(found)
            || self
                .settings
                .iter()
                .any(|setting| memchr::memmem::find(setting.expose(), found).is_some())
    }

    /// Writes `range` of `text`, with a marker for each span that reaches into it.
    pub(crate) fn render(
        &self,
        text: &[u8],
        range: Range<usize>,
        spans: &[Span],
        keeps_length: bool,
        out: &mut Vec<u8>,
    ) {
        let mut at = range.start;
        for span in spans
            .iter()
            .filter(|span| span.range.end > range.start && span.range.start < range.end)
        {
            let start = span.range.start.max(at);
            out.extend_from_slice(&text[at..start]);
            let (hidden, written) = (&text[start..span.range.end], out.len());
            match self
                .stand_ins
                .iter()
                .flatten()
                .find(|(real, _)| real.expose() == hidden)
            {
                Some((_, fake)) => out.extend(fake.bytes()),
                None => out.extend(
                    [marker::OPENING, span.label, "]"]
                        .into_iter()
                        .flat_map(str::bytes),
                ),
            }
            // A colour that was switched inside the secret must still be switched for the text after it.
            colour::codes(hidden).for_each(|code| out.extend_from_slice(&hidden[code]));
            if keeps_length {
                out.resize(written + hidden.len(), b'*');
            }

            at = span.range.end;
        }
        out.extend_from_slice(&text[at.min(range.end)..range.end]);
    }
}
