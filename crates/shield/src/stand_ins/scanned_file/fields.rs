//! Fits the hits in a file of settings to its fields, so that its view still parses.
//!
//! Security property: each field that is a secret gets a hit, however its value is escaped.

use std::collections::HashMap;
use std::ops::Range;

use hushgate_core::Secret;
use hushgate_formats::classify::Class;
use hushgate_formats::{Field, holds};
use hushgate_inventory::Key;
use hushgate_redact::{Role, stand_in};

use super::hits::joined;
use crate::stand_ins::finder::Hit;

/// Returns the `hits` in `text`, with one for each secret field, and none that breaks the syntax.
pub(super) fn fitted(text: &[u8], fields: &[Field], keys: &[Key], hits: Vec<Hit>) -> Vec<Hit> {
    let mut secret_keys = HashMap::new();
    for key in keys.iter().filter(|key| key.class() != Class::Setting) {
        secret_keys.insert((key.name.as_str(), key.value.expose()), key);
    }

    let mut whole = Vec::new();
    for field in fields {
        let Some(key) = secret_keys.get(&(field.name.as_str(), field.value.expose())) else {
            continue;
        };
        // A stand-in on the disk must stay recognisable. The masker finds what is beside it.
        let has_stand_in = stand_in::is_in(&text[field.span.clone()]);
        if !has_stand_in && (is_secret_whole(key) || has_missed_part(text, field, key, &hits)) {
            whole.push(hit_of(text, field));
        }
    }

    let mut fitted = Vec::new();
    for mut hit in joined(whole, hits) {
        if let Some(field) = first_overlapping(fields, &hit.range) {
            fit_to(text, field, &mut hit);
            spare_user(text, field, &mut hit);
        }
        if !hit.range.is_empty() {
            fitted.push(hit);
        }
    }
    joined(fitted, Vec::new())
}

/// Tells whether all of the value of `key` is the secret, and not only a part such as a password.
fn is_secret_whole(key: &Key) -> bool {
    let value = key.value.expose().trim_ascii();
    let mut strong = key.parts.secret.iter();
    strong.any(|(part, role)| *role == Role::Value && part.expose() == value)
        || key.parts.weak.iter().any(|part| part.expose() == value)
}

/// Tells whether the `hits` leave out a secret part of `field`, as its escapes can make them.
fn has_missed_part(text: &[u8], field: &Field, key: &Key, hits: &[Hit]) -> bool {
    let first = hits.partition_point(|hit| hit.range.end <= field.span.start);
    let inside = hits[first..].iter();
    let inside: Vec<&Hit> = inside
        .take_while(|hit| hit.range.start < field.span.end)
        .collect();
    if inside.is_empty() {
        return true;
    }

    let mut parts = key.parts.secret.iter();
    parts.any(|(part, role)| {
        let part = &part.expose()[stand_in::secret_part(part.expose())];
        let is_escaped =
            holds(field.value.expose(), part) && !holds(&text[field.span.clone()], part);
        let is_found = inside.iter().any(|hit| hit.range.len() >= part.len());
        *role != Role::Container && is_escaped && !is_found
    })
}

/// Returns a hit for all of the value of `field`, except for its public prefix.
fn hit_of(text: &[u8], field: &Field) -> Hit {
    let span = trimmed(text, field.span.clone());
    let secret = stand_in::secret_part(&text[span.clone()]);
    let value = field.value.expose().trim_ascii();
    Hit {
        range: span.start + secret.start..span.start + secret.end,
        label: field.name.clone(),
        value: Secret::new(&value[stand_in::secret_part(value)]),
        is_known: true,
    }
}

fn first_overlapping<'f>(fields: &'f [Field], range: &Range<usize>) -> Option<&'f Field> {
    let passed = fields.partition_point(|field| field.span.end <= range.start);
    fields
        .get(passed)
        .filter(|field| field.span.start < range.end)
}

/// Makes `hit` leave the quotes and the indentation of `field`, and take all that cannot be split.
fn fit_to(text: &[u8], field: &Field, hit: &mut Hit) {
    let span = &field.span;
    let range = &mut hit.range;
    if range.start < span.start && is_only_signs(&text[range.start..span.start]) {
        range.start = span.start;
    }
    if span.end < range.end && is_only_signs(&text[span.end..range.end]) {
        range.end = span.end;
    }
    if field.is_base64 || is_bare_number(text, span) {
        *range = range.start.min(span.start)..range.end.max(span.end);
    }

    // A password may well start with a space, but a block's lines only seem to.
    if text[range.clone()].contains(&b'\n') || text[..range.start].ends_with(b"\n") {
        *range = trimmed(text, range.clone());
    }
}

/// Leaves the user of Bundler's `user:password` out of `hit`, since Bundler takes that apart.
///
/// A user that is longer than the password may be a token, and stays hidden.
fn spare_user(text: &[u8], field: &Field, hit: &mut Hit) {
    let written = &text[field.span.clone()];
    if field.name.starts_with("BUNDLE_")
        && hit.range == field.span
        && written == field.value.expose()
        && let Some(colon) = memchr::memchr(b':', written)
        && colon < written.len() / 2
    {
        hit.range.start += colon + 1;
        hit.value = Secret::new(&written[colon + 1..]);
    }
}

fn is_only_signs(text: &[u8]) -> bool {
    !text.iter().any(u8::is_ascii_alphanumeric)
}

/// Tells whether `span` of `text` is a number that has no quotes.
pub(super) fn is_bare_number(text: &[u8], span: &Range<usize>) -> bool {
    let written = &text[span.clone()];
    let is_quoted = matches!(text[..span.start].last(), Some(b'"' | b'\'' | b'>'));
    !is_quoted
        && written.last().is_some_and(u8::is_ascii_digit)
        && written
            .iter()
            .all(|byte| byte.is_ascii_digit() || b"+-._".contains(byte))
}

/// Returns `range` of `text` without the white space at its ends.
pub(super) fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let rest = text[range.clone()].trim_ascii_start();
    let start = range.end - rest.len();
    start..start + rest.trim_ascii_end().len()
}
