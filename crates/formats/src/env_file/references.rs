//! Finds references such as `${DB_PASSWORD}` in a value.

use std::ops::Range;

/// One `$NAME` or `${NAME…}`, in any quotes, since some loader expands each.
pub struct Reference {
    pub name: String,
    pub range: Range<usize>,
}

/// Finds the references in a value as it is written.
pub fn in_value(raw: &[u8]) -> impl Iterator<Item = Reference> {
    memchr::memchr_iter(b'$', raw).filter_map(|start| reference_at(raw, start))
}

fn reference_at(raw: &[u8], start: usize) -> Option<Reference> {
    const LONGEST_DEFAULT: usize = 1024;
    let opening = raw[start + 1..]
        .iter()
        .take_while(|byte| b"{!".contains(byte))
        .count();
    let rest = &raw[start + 1 + opening..];
    let length = rest
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
        .count();
    let closing = rest
        .iter()
        .take(LONGEST_DEFAULT)
        .position(|&byte| byte == b'}')
        .filter(|_| opening > 0);
    let end = start + 1 + opening + closing.map_or(length, |closing| closing + 1);
    let name = String::from_utf8_lossy(&rest[..length]).into_owned();
    (length > 0).then_some(Reference {
        name,
        range: start..end,
    })
}
