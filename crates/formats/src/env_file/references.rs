//! Finds references such as `${DB_PASSWORD}` in a value.
//!
//! Whatever any loader might expand counts here, which is more than hushgate itself expands.

use std::ops::Range;

use crate::spans::run_length;

/// Bounds the search for the brace that closes a reference.
const LONGEST_REFERENCE: usize = 1024;

/// One `$NAME` or `${NAME…}`. It may be in any quotes, since some loader expands it in each.
pub struct Reference {
    /// The variable that it refers to.
    pub name: String,
    /// Where it is in the value, from its `$` to its closing brace.
    pub range: Range<usize>,
}

/// Finds the references in a value as it is written.
pub fn in_value(raw: &[u8]) -> impl Iterator<Item = Reference> {
    memchr::memchr_iter(b'$', raw).filter_map(|start| reference_at(raw, start))
}

/// Reads the reference whose `$` is at `start`, if a name follows that.
fn reference_at(raw: &[u8], start: usize) -> Option<Reference> {
    let opening = run_length(&raw[start + 1..], |byte| b"{!".contains(byte));
    let name_start = start + 1 + opening;
    let rest = &raw[name_start..];
    let name = &rest[..run_length(rest, |byte| byte.is_ascii_alphanumeric() || *byte == b'_')];
    if name.is_empty() {
        return None;
    }

    let mut length = name.len();
    if opening > 0
        && let Some(closing) = memchr::memchr(b'}', &rest[..rest.len().min(LONGEST_REFERENCE)])
    {
        length = closing + 1;
    }
    Some(Reference {
        name: String::from_utf8_lossy(name).into_owned(),
        range: start..name_start + length,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(raw: &str) -> Vec<String> {
        in_value(raw.as_bytes())
            .map(|reference| format!("{} in {}", reference.name, &raw[reference.range]))
            .collect()
    }

    #[test]
    fn every_spelling_of_a_reference_is_found() {
        assert_eq!(
            found("$A}/${!B}/${C:-$D}/${E"),
            [
                "A in $A",
                "B in ${!B}",
                "C in ${C:-$D}",
                "D in $D",
                "E in ${E"
            ]
        );
    }

    #[test]
    fn a_dollar_with_no_name_is_none() {
        assert_eq!(found("$ ${} $(x) $"), [""; 0]);
    }
}
