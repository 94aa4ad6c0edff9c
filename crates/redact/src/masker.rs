//! The [`Masker`], and the ways to ask it about a whole text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Deref, Range};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use hushgate_core::Secret;

use crate::findings::End;
use crate::known::KnownValues;
use crate::position::{self, PositionFinder};
use crate::render::ReplacementLength;
use crate::shapes;

/// The labels of the markers that were written.
pub type Labels = BTreeSet<String>;

/// Tells whether a person has said that a value is no secret.
pub(crate) type IsFreed = Arc<dyn Fn(&[u8]) -> bool + Send + Sync + RefUnwindSafe>;

/// Replaces the secrets in a text with markers. A [`Builder`](crate::Builder) makes one.
///
/// Masking is deterministic and idempotent, and text with no secret comes out byte for byte.
pub struct Masker {
    pub(crate) known: KnownValues,
    pub(crate) positions: PositionFinder,
    pub(crate) audience: Audience,
    /// Values that stay visible although they look like secrets.
    pub(crate) settings: Vec<Secret>,
    pub(crate) is_freed: Option<IsFreed>,
    /// The labels of the known and the weak values.
    pub(crate) labels: Labels,
}

/// Who gets the masked text.
#[derive(Default)]
pub(crate) enum Audience {
    /// An agent or a person, from whom everything that looks like a secret is hidden.
    #[default]
    Reader,
    /// A program, which a wrong guess would break, so only known values are replaced.
    Program(Vec<Substitute>),
}

/// A known value, and the stand-in that a program gets in its place.
pub(crate) struct Substitute {
    pub value: Secret,
    pub stand_in: String,
}

/// A stretch of text that a marker replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found<'m> {
    /// Where the stretch is in the text, in bytes.
    pub range: Range<usize>,
    /// The label of its marker.
    pub label: &'m str,
}

/// A text that has been through a [`Masker`]. Only [`Masker::text`] makes one.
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
    /// Returns the stretches of `text` that masking would replace, in order and never overlapping.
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

    /// Returns `text` with its secrets replaced, and adds the labels of their markers to `labels`.
    ///
    /// The result is borrowed exactly when no secret was found.
    pub fn mask<'t>(&self, text: &'t [u8], labels: &mut Labels) -> Cow<'t, [u8]> {
        let spans = self.scan(text, End::Closed).spans;
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }

        let mut masked = Vec::with_capacity(text.len());
        self.render(
            text,
            0..text.len(),
            &spans,
            ReplacementLength::Natural,
            &mut masked,
        );

        // A label is copied once, however many markers have it.
        let distinct: BTreeSet<&str> = spans.iter().map(|span| span.label).collect();
        labels.extend(distinct.into_iter().map(str::to_owned));
        Cow::Owned(masked)
    }

    /// Returns the masked `text`, or `None` if it holds no secret.
    pub fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        match self.mask(text.as_bytes(), labels) {
            Cow::Borrowed(_) => None,
            Cow::Owned(masked) => Some(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    /// Returns the masked `text`, in a type that proves that it was masked.
    pub fn text(&self, text: &str) -> Masked {
        match self.changed(text, &mut Labels::new()) {
            Some(masked) => Masked(masked),
            None => Masked(text.to_owned()),
        }
    }

    /// Returns whether this masker writes markers with `label`.
    pub fn is_label(&self, label: &str) -> bool {
        self.labels.contains(label)
            || position::LABELS.contains(&label)
            || shapes::is_label(label)
            || label == crate::fetched::LABEL
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, github_token, masker_of};

    #[test]
    fn text_with_no_secret_is_not_copied() {
        let masker = masker_of(VALUE);
        let mut labels = Labels::new();

        assert!(matches!(
            masker.mask(b"plain \xff", &mut labels),
            Cow::Borrowed(b"plain \xff")
        ));
        assert_eq!(masker.changed("plain", &mut labels), None);
        assert_eq!(&*masker.text("plain"), "plain");
        assert!(labels.is_empty());
    }

    #[test]
    fn each_secret_is_reported_in_order_with_its_label() {
        let masker = masker_of(VALUE);
        let text = format!("{} {VALUE}", github_token());
        let expected = [
            Found {
                range: 0..40,
                label: "github-token",
            },
            Found {
                range: 41..65,
                label: "K",
            },
        ];
        assert_eq!(masker.find(text.as_bytes()), expected);

        let mut labels = Labels::new();
        let masked = masker.changed(&text, &mut labels).unwrap();
        assert_eq!(masked, "[REDACTED:github-token] [REDACTED:K]");
        assert_eq!(Vec::from_iter(labels), ["K", "github-token"]);
    }

    #[test]
    fn a_label_is_a_key_a_shape_or_a_position() {
        let masker = masker_of(VALUE);
        for label in ["K", "jwt", "password"] {
            assert!(masker.is_label(label), "{label}");
        }
        assert!(!masker.is_label("OTHER"));
    }
}
