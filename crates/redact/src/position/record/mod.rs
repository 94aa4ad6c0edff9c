//! Finds the values that the record around them declares to be secret, whatever they look like.
//!
//! | Record | Rule |
//! |---|---|
//! | `"value"` beside `"sensitive": true`, `"CONCEALED"` or a cookie's `"domain"` | `value` |
//! | `"SecretString": "…"` | `value` |
//! | The `data` of a Kubernetes Secret | `kubernetes` |
//!
//! What decides may come after the value, so a stream holds a record until its end.

pub mod kubernetes;
pub mod value;

use std::ops::Range;

use hushgate_core::text;

use super::SECRET;
use crate::findings::{Findings, Rank};

/// Masks the declared secret at `range`, unless it only shows where one goes.
fn mask(text: &[u8], range: Range<usize>, findings: &mut Findings) {
    let value = &text[range.clone()];
    let is_stand_by = value.is_empty()
        || text::is_slot(value)
        || is_short_sample(value)
        || matches!(value, b"string" | b"..." | b"null" | b"true" | b"false")
        || matches!(value, [b'$' | b'{', b'{', ..] | [b'<', .., b'>'])
        // In a decoded copy, JSON inside a string ends that string at its first quote.
        || matches!(value.trim_ascii(), b"{" | b"[" | b"[{")
        || value.starts_with(b"ENC[");
    if !is_stand_by {
        findings.add(range, SECRET, Rank::Position);
    }
}

/// Returns whether `value` is a sample. A URL with `example` in its host may have a real password.
fn is_short_sample(value: &[u8]) -> bool {
    text::is_sample(value) && !value.contains(&b'@')
}
