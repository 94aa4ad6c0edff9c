//! Finds 1Password's references inside a longer value, and those with a bare `$NAME` in them.
//!
//! They are written as in the templates of `op inject`. Each becomes a managed key of its own that
//! no command gets, and the value is made from those as it would be from `${KEY}`.

use hushgate_core::managed::Reference;
use hushgate_formats::dotenv::{Quote, Value};
use hushgate_formats::holds;
use memchr::memmem;

/// How a reference starts.
pub(in crate::inventory) const SCHEME: &[u8] = b"op://";

/// Bounds the search for the end of a reference.
const LONGEST: usize = 2048;

/// Bounds how many references of one value are looked at.
const MOST_PARTS: usize = 64;

/// A value whose references have been taken out.
pub(super) struct Split {
    /// It has the `${NAME}` that [`part_name`] gives in place of each.
    pub value: Value,
    pub addresses: Vec<String>,
}

/// Returns the name of the variable that stands for the reference with this `number`.
pub(super) fn part_name(number: usize) -> String {
    format!("HUSHGATE_PART_{number}")
}

/// Takes the references out of `value`, if it has any. `expand` fills in a reference's variables.
pub(super) fn split(
    value: &Value,
    mut expand: impl FnMut(&Value) -> Option<Vec<u8>>,
) -> Option<Split> {
    let raw = value.raw();
    let quote = match value.quote {
        Quote::None | Quote::Single if raw.starts_with(b"'") => return None,
        Quote::None | Quote::Double => value.quote,
        Quote::Single if !holds(raw, b"${") => Quote::None,
        Quote::Single | Quote::Backtick | Quote::Unclosed => return None,
    };
    let mut address_in = |written: &[u8]| {
        let expanded = match value.quote {
            Quote::Single => written.to_vec(),
            _ => expand(&Value::exact(&with_braces(written), Quote::None))?,
        };
        match Reference::parse(&expanded)? {
            Reference::OnePassword(address) => Some(address),
            _ => None,
        }
    };

    let mut rewritten = Vec::new();
    let mut addresses = Vec::new();
    let mut done = 0;
    for at in memmem::find_iter(raw, SCHEME).take(MOST_PARTS) {
        // A reference that is the whole value may have spaces in it.
        let whole = (at == 0).then_some((0, raw, raw.len()));
        for (start, written, end) in [whole, enclosed(raw, at), bare(raw, at)]
            .into_iter()
            .flatten()
        {
            if start >= done
                && let Some(address) = address_in(written)
            {
                rewritten.extend(&raw[done..start]);
                rewritten.extend(format!("${{{}}}", part_name(addresses.len())).bytes());
                addresses.push(address);
                done = end;
            }
        }
    }
    if addresses.is_empty() {
        return None;
    }
    rewritten.extend(&raw[done..]);
    Some(Split {
        value: Value::exact(&rewritten, quote),
        addresses,
    })
}

/// Where a reference starts in its value, its address as it is written, and where it ends.
type Place<'r> = (usize, &'r [u8], usize);

/// Returns the place of `{{ op://… }}`, whose address starts `at`.
fn enclosed(raw: &[u8], at: usize) -> Option<Place<'_>> {
    let before = raw[..at].trim_ascii_end().strip_suffix(b"{{")?;
    let rest = &raw[at..raw.len().min(at + LONGEST)];
    let mut length = memmem::find(rest, b"}}")?;
    // The first brace may close a `${NAME}`.
    if rest.get(length + 2) == Some(&b'}') && holds(&rest[..length], b"${") {
        length += 1;
    }
    let end = at + length + "}}".len();
    (!before.ends_with(b"\\")).then_some((before.len(), rest[..length].trim_ascii_end(), end))
}

/// Returns the place of the reference without braces that starts `at`.
fn bare(raw: &[u8], at: usize) -> Option<Place<'_>> {
    if let Some(before) = raw[..at].last()
        && (before.is_ascii_alphanumeric() || b"-+\\.".contains(before))
    {
        return None;
    }

    let mut end = at + SCHEME.len();
    let mut has_query = false;
    while end < at + LONGEST {
        end += match &raw[end..] {
            [b'$', b'{', rest @ ..] => memchr::memchr(b'}', rest)? + "${}".len(),
            [b'?', ..] => {
                has_query = true;
                1
            }
            [b'=', ..] if has_query => 1,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"-_./$".contains(byte) => 1,
            _ => break,
        };
    }
    Some((at, &raw[at..end], end))
}

/// Returns `written` with `${NAME}` for each `$NAME`.
fn with_braces(written: &[u8]) -> Vec<u8> {
    let mut braced = Vec::new();
    let mut rest = written;
    while let [first, after @ ..] = rest {
        braced.push(*first);
        rest = after;
        if *first != b'$' {
            continue;
        }
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let (name, after) = rest.split_at(rest.iter().take_while(is_in_name).count());
        if !name.is_empty() {
            braced.extend([b"{", name, b"}"].concat());
            rest = after;
        }
    }
    braced
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the value with `<address>` for each reference that is found in it.
    fn marked(raw: &str, quote: Quote) -> Option<String> {
        let stage = |name: &[u8]| (name == b"STAGE").then_some(&b"dev"[..]);
        let found = split(&Value::exact(raw.as_bytes(), quote), |part| {
            part.read(stage)
        })?;
        let mut text = String::from_utf8(found.value.raw().to_vec()).unwrap();
        for (number, address) in found.addresses.iter().enumerate() {
            let name = format!("${{{}}}", part_name(number));
            text = text.replace(&name, &format!("<{address}>"));
        }
        Some(text)
    }

    #[test]
    fn a_reference_ends_where_op_ends_it() {
        for (raw, expected) in [
            (
                "x://op://a/b/u:op://a/b/p@h",
                "x://<op://a/b/u>:<op://a/b/p>@h",
            ),
            (
                "a{{ op://My Team/b/c }}{{op://a/b/d}}/e",
                "a<op://My Team/b/c><op://a/b/d>/e",
            ),
            ("op://$STAGE/my item/c", "<op://dev/my item/c>"),
            (
                "x op://${STAGE}/b/c?attribute=otp&y",
                "x <op://dev/b/c?attribute=otp>&y",
            ),
            ("{{op://a/b/${STAGE}}}", "<op://a/b/dev>"),
        ] {
            assert_eq!(marked(raw, Quote::Double).as_deref(), Some(expected));
        }
    }

    #[test]
    fn what_only_looks_like_one_is_text() {
        for raw in [
            "shop://a/b/c",
            "x op://a/b",
            "op://$UNSET/b/c",
            "x op://a/b/${",
            "{{ op://",
        ] {
            assert_eq!(marked(raw, Quote::None), None, "{raw}");
        }
        assert_eq!(marked("op://$STAGE/b/c", Quote::Single), None);
        assert_eq!(marked("${STAGE} op://a/b/c", Quote::Single), None);
    }
}
