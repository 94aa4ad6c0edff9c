//! Reads `name = value` as env files, JSON, YAML, XML, headers, flags and most languages write it.

use std::ops::Range;

use hushgate_core::text;

const LONGEST_GAP: usize = 64;

pub struct Assignment {
    /// Where the value starts, after any quote.
    pub start: usize,
    pub quote: Option<u8>,
    /// `NAME=value`, as `env` prints it: nothing but a space ends the value.
    pub is_variable: bool,
}

/// What may stand between an operator and a literal.
const WRAPPERS: [&str; 14] = [
    "b",
    "r",
    "u",
    "@",
    "[",
    "Some(",
    "[]byte(",
    "String::from(",
    "new String(",
    "Buffer.from(",
    "Secret(",
    "SecretStr(",
    "Secret::new(",
    "SecretString::from(",
];

/// After these, a name and its value have only spaces between them.
const SETTERS: [&str; 9] = [
    "--", "ENV ", "#define ", " set ", "set -x ", "set -gx ", "set -Ux ", "setx ", "setenv ",
];

/// How a function's name starts if its argument is the credential itself, and not a way to look it up.
const TAKERS: &str = "set with api access auth bearer client password private secret token";

fn skip(text: &[u8], at: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    at + text[at..]
        .iter()
        .take(LONGEST_GAP)
        .take_while(|byte| belongs(byte))
        .count()
}

fn skip_spaces(text: &[u8], at: usize) -> usize {
    skip(text, at, |byte| b" \t".contains(byte))
}

fn skip_lines(text: &[u8], at: usize) -> usize {
    skip(text, at, u8::is_ascii_whitespace)
}

/// `at`, if a quoted word starts there. A quote before a sign more likely closes a string that the name is in.
fn if_quoted(text: &[u8], at: usize) -> Option<usize> {
    matches!(text[skip_spaces(text, at)..], [b'"' | b'\'', first, ..] if first.is_ascii_alphanumeric()).then_some(at)
}

/// Where the name is itself a value: the end of `value:` or `value=` in the next field.
fn paired_value(text: &[u8], at: usize) -> Option<usize> {
    let field = skip(text, at, |byte| {
        byte.is_ascii_whitespace() || b",\"".contains(byte)
    });
    let name = ["value", "Value", "ParameterValue"]
        .iter()
        .find(|name| text[field..].starts_with(name.as_bytes()))?;
    let operator = skip(text, field + name.len(), |byte| b"\" ".contains(byte));
    matches!(text.get(operator), Some(b':' | b'=')).then_some(operator + 1)
}

fn operator_end(text: &[u8], name: Range<usize>) -> Option<usize> {
    let closing = match text[name.end..] {
        [b'"' | b'\'', b']' | b')', ..] | [b'[', b']', ..] => 2,
        [b'"' | b'\'', ..] => 1,
        _ => 0,
    };
    let (before, at) = (&text[..name.start], skip_spaces(text, name.end + closing));
    let is_argument = closing == 2 && text[name.end + 1] == b')';
    let (name, is_spaced) = (&text[name.clone()], at > name.end && closing == 0);
    let is_compound = || name.iter().any(|byte| b"-_".contains(byte));
    let follows = |leads: &[&str]| {
        let before = &before[..before.len().saturating_sub(closing)];
        leads.iter().any(|lead| before.ends_with(lead.as_bytes()))
    };
    match text[at..] {
        // A default.
        [b'|', b'|', ..] | [b'?', b'?' | b':', ..] | [b'o', b'r', b' ', ..] => {
            if_quoted(text, at + 2)
        }
        // What else follows a call is about its result.
        _ if is_argument => None,
        [b'=', b'=', ..] | [b':', b':' | b'/', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] | [b'<', b'-', b' ', ..] => Some(at + 2),
        [b':', b'-', ..] if follows(&["${"]) => Some(at + 2),
        // `name: type = value`
        [b':', b' ', ..] => {
            let end = skip(text, at + 2, |byte| {
                byte.is_ascii_alphabetic() || b"&'[]| ".contains(byte)
            });
            Some(if text[end - 1..].starts_with(b" = ") {
                end + 1
            } else {
                at + 1
            })
        }
        [b'=' | b':', ..] => Some(at + 1),
        [b'>', ..] if before.ends_with(b"<") => Some(at + 1),
        [b's', b't', b'r', b'i', b'n', b'g', b' ', b'=', ..] => Some(at + 8),
        [b'(', ..] => if_quoted(text, at + 1).filter(|_| {
            let first = text::words(name)
                .next()
                .map(|word| String::from_utf8_lossy(&name[word]));
            closing == 0
                && !is_spaced
                && first.is_some_and(|word| text::is_among_in_any_case(TAKERS, &word))
        }),
        // `define('NAME', 'value')`
        [b',', ..]
            if closing == 1 && follows(&["("]) && !name.iter().any(u8::is_ascii_lowercase) =>
        {
            Some(at + 1)
        }
        // A flag in a list of arguments, or a header that is being set.
        [b',', ..]
            if closing == 1 && (name.starts_with(b"--") || (follows(&["("]) && is_compound())) =>
        {
            if_quoted(text, at + 1)
        }
        _ if is_spaced
            && (name.starts_with(b"--") || name == b"_authToken" || follows(&SETTERS)) =>
        {
            Some(at)
        }
        _ if follows(&[
            "name: ", "name=", "name\": ", "name\":", "Name\": ", "Name\":", "key=", "key: ",
            "Key=", "Key\": ", "key\": ", "key\":",
        ]) =>
        {
            paired_value(text, at)
        }
        // As SQL and Gradle have it.
        _ if is_spaced && name.eq_ignore_ascii_case(b"password") => if_quoted(text, at),
        _ => None,
    }
}

fn value_start(text: &[u8], operator_end: usize) -> usize {
    let (near, far) = (
        skip_spaces(text, operator_end),
        skip_lines(text, operator_end),
    );
    let is_quote = |at: usize| matches!(text.get(at), Some(b'"' | b'\''));
    let wraps = |wrapper: &&&str| {
        text[near..].starts_with(wrapper.as_bytes()) && is_quote(near + wrapper.len())
    };
    let is_yaml = text[..operator_end].ends_with(b":");
    let after_header = skip(text, near, |byte| b"|>-".contains(byte));
    match text[near..] {
        // A block scalar, or a list.
        [b'|' | b'>', ..] if is_yaml && matches!(text.get(after_header), Some(b'\r' | b'\n')) => {
            skip_lines(text, after_header)
        }
        [b'\r' | b'\n', ..] if is_yaml && text[far..].starts_with(b"- ") => far + 2,
        // A formatter has moved a long literal to the next line.
        [b'\r' | b'\n', ..] if is_quote(far) && text[..operator_end].ends_with(b" =") => far,
        _ => {
            near + WRAPPERS
                .iter()
                .find(wraps)
                .map_or(0, |wrapper| wrapper.len())
        }
    }
}

impl Assignment {
    pub fn after(text: &[u8], name: Range<usize>) -> Option<Self> {
        let (before, start) = (
            &text[..name.start],
            value_start(text, operator_end(text, name.clone())?),
        );
        let is_in_capitals = || !text[name.clone()].iter().any(u8::is_ascii_lowercase);
        let quote = text
            .get(start)
            .copied()
            .filter(|byte| b"\"'`".contains(byte));
        let is_tight = text[name.end..start] == *b"="
            && !matches!(before, [.., b'?' | b'&' | b';' | b'(' | b',']);
        Some(Self {
            start: start + usize::from(quote.is_some()),
            quote,
            is_variable: quote.is_none() && is_tight && is_in_capitals(),
        })
    }

    /// Whether the value goes on with `byte`. Without quotes it ends where the text around it goes on.
    pub fn holds(&self, byte: u8) -> bool {
        match (self.quote, byte) {
            (_, ..=b' ' | b'\\' | 0x7f..) | (None, b'"' | b'\'' | b'`' | b',' | b';' | b'<') => {
                false
            }
            (Some(quote), byte) => byte != quote,
            (None, byte) => self.is_variable || !matches!(byte, b'&' | b'>' | b')' | b']' | b'}'),
        }
    }
}
