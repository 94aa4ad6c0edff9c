//! Undoes the backslashes in the strings of the languages whose parsers leave them in.

use crate::spans::run_length;

/// Which escapes a string has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// A backslash before any other character is dropped.
    Properties,
    /// A backslash before any other character stays.
    Python,
    /// The same holds between PHP's double quotes.
    PhpDouble,
    /// Only a quote and a backslash are escaped.
    PhpSingle,
}

/// Returns what `written` stands for.
pub fn unescaped(mut written: &[u8], dialect: Dialect) -> Vec<u8> {
    let mut value = Vec::with_capacity(written.len());
    while let Some(backslash) = memchr::memchr(b'\\', written) {
        value.extend_from_slice(&written[..backslash]);
        written = &written[backslash + 1..];
        let length = push_escaped(&mut value, written, dialect);
        written = &written[length..];
    }
    value.extend_from_slice(written);
    value
}

/// Adds what the escape at the start of `rest` stands for, and returns its length.
fn push_escaped(value: &mut Vec<u8>, rest: &[u8], dialect: Dialect) -> usize {
    use Dialect::{PhpDouble, PhpSingle, Properties, Python};

    if let Some((letter, length)) = numbered(rest, dialect) {
        value.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        return length;
    }
    let byte = match (rest, dialect) {
        ([b'\r' | b'\n', ..], Properties) => return run_length(rest, u8::is_ascii_whitespace),
        ([b'\r', b'\n', ..], Python) => return 2,
        ([b'\n', ..], Python) => return 1,
        ([b'\\', ..], _) => b'\\',
        ([b'\'', ..], PhpSingle | Python) => b'\'',
        ([b'"', ..], PhpDouble | Python) => b'"',
        ([b'$', ..], PhpDouble) => b'$',
        ([b'n', ..], Properties | Python | PhpDouble) => b'\n',
        ([b'r', ..], Properties | Python | PhpDouble) => b'\r',
        ([b't', ..], Properties | Python | PhpDouble) => b'\t',
        ([b'f', ..], Properties | Python | PhpDouble) => b'\x0c',
        ([other, ..], Properties) => *other,
        _ => {
            value.push(b'\\');
            return 0;
        }
    };
    value.push(byte);
    1
}

/// Reads an escape such as `u00e9` or `x41`, and returns its character and its length.
fn numbered(rest: &[u8], dialect: Dialect) -> Option<(char, usize)> {
    let length = match (rest.first()?, dialect) {
        (b'u', Dialect::Properties | Dialect::Python) => 5,
        (b'x', Dialect::Python | Dialect::PhpDouble) => 3,
        _ => return None,
    };
    let digits = str::from_utf8(rest.get(1..length)?).ok()?;
    let letter = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    Some((letter, length))
}
