//! Reads `name = value` as env files, JSON, YAML, XML, headers, flags and most languages write it.
//!
//! It knows no grammar. From the end of a name it passes over what any of them puts before a value:
//!
//! ```text
//! config["api_key"] = String::from("VALUE")
//!         ^^^^^^^                             the name
//!                ^^                           what closes the name   (`operator`)
//!                   ^                         the operator           (`operator`)
//!                     ^^^^^^^^^^^^^           a wrapper
//!                                  ^          the quote
//! ```

mod operator;

use std::ops::Range;

use crate::runs;

/// The most spaces, or other bytes of one kind, that are passed over at a time.
const LONGEST_GAP: usize = 64;

/// What may stand between an operator and a quoted literal.
#[rustfmt::skip]
const WRAPPERS: [&str; 14] = [
    "b", "r", "u", "@", "[", "Some(", "[]byte(", "String::from(", "new String(", "Buffer.from(",
    "Secret(", "SecretStr(", "Secret::new(", "SecretString::from(",
];

/// Where the value of a name is, and how it is written.
pub struct Assignment {
    /// Where the value starts, after any quote.
    pub value_start: usize,
    pub quoting: Quoting,
}

/// How a value is set off from what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// It was opened with this quote.
    Quoted(u8),
    /// It is in `NAME=value`, as `env` prints it, where brackets and `&` are part of the value.
    Variable,
    /// It has no quotes, and ends where the code, URL or markup around it goes on.
    Bare,
}

impl Assignment {
    /// Reads the assignment to the `name` in `text`, if something is assigned to it.
    pub fn after(text: &[u8], name: Range<usize>) -> Option<Self> {
        let operator_end = operator::end(text, name.clone())?;
        let start = literal_start(text, operator_end);

        if let Some(&quote @ (b'"' | b'\'' | b'`')) = text.get(start) {
            return Some(Self {
                value_start: start + 1,
                quoting: Quoting::Quoted(quote),
            });
        }
        let quoting = if is_variable(text, name, start) {
            Quoting::Variable
        } else {
            Quoting::Bare
        };
        Some(Self {
            value_start: start,
            quoting,
        })
    }

    /// Returns whether the value goes on with `byte`.
    ///
    /// White space, a backslash and what is not ASCII end every value, even inside quotes.
    pub fn value_may_have(&self, byte: u8) -> bool {
        if matches!(byte, 0..=b' ' | b'\\' | 0x7f..) {
            return false;
        }
        match self.quoting {
            Quoting::Quoted(quote) => byte != quote,
            Quoting::Variable => !ends_unquoted_value(byte),
            Quoting::Bare => {
                !ends_unquoted_value(byte) && !matches!(byte, b'&' | b'>' | b')' | b']' | b'}')
            }
        }
    }
}

#[inline]
fn ends_unquoted_value(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`' | b',' | b';' | b'<')
}

/// Returns whether `name` is in capitals, is outside any query or list, and has only `=` before
/// its value.
fn is_variable(text: &[u8], name: Range<usize>, value_start: usize) -> bool {
    text[name.end..value_start] == *b"="
        && !matches!(text[..name.start], [.., b'?' | b'&' | b';' | b'(' | b','])
        && !text[name].iter().any(u8::is_ascii_lowercase)
}

/// Returns where the value or its opening quote is, after the operator that ends at `operator_end`.
fn literal_start(text: &[u8], operator_end: usize) -> usize {
    let before = &text[..operator_end];
    let is_yaml = before.ends_with(b":");
    let next = skip_spaces(text, operator_end);

    match text.get(next) {
        // A block scalar of YAML has a header such as `|` or `>-`, and its text on the next line.
        Some(b'|' | b'>') if is_yaml => {
            let header_end = skip(text, next, |byte| b"|>-".contains(&byte));
            if matches!(text.get(header_end), Some(b'\r' | b'\n')) {
                return skip_lines(text, header_end);
            }
        }
        Some(b'\r' | b'\n') => {
            let next_line = skip_lines(text, operator_end);
            if is_yaml && text[next_line..].starts_with(b"- ") {
                return next_line + "- ".len();
            }
            // A formatter has moved a long literal to the next line.
            if is_quote_at(text, next_line) && before.ends_with(b" =") {
                return next_line;
            }
        }
        _ => {}
    }
    skip_wrapper(text, next)
}

/// Returns the position after the wrapper at `at`, or `at` if no wrapper and quote are there.
fn skip_wrapper(text: &[u8], at: usize) -> usize {
    // Node prints a list with a space in it.
    if text[at..].starts_with(b"[ ") && is_quote_at(text, at + 2) {
        return at + 2;
    }
    for wrapper in &WRAPPERS {
        if text[at..].starts_with(wrapper.as_bytes()) && is_quote_at(text, at + wrapper.len()) {
            return at + wrapper.len();
        }
    }
    at
}

fn is_quote_at(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), Some(b'"' | b'\''))
}

/// Returns the position after the run of bytes at `at` that pass `belongs`.
fn skip(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> usize {
    at + runs::leading(&text[at..], LONGEST_GAP, belongs)
}

fn skip_spaces(text: &[u8], at: usize) -> usize {
    skip(text, at, |byte| b" \t".contains(&byte))
}

fn skip_lines(text: &[u8], at: usize) -> usize {
    skip(text, at, |byte| byte.is_ascii_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the value that `text` assigns to `name`.
    fn value_of(name: &str, text: &str) -> Option<String> {
        let start = text.find(name).unwrap();
        let assignment = Assignment::after(text.as_bytes(), start..start + name.len())?;
        let rest = text[assignment.value_start..].bytes();
        Some(
            rest.take_while(|&byte| assignment.value_may_have(byte))
                .map(char::from)
                .collect(),
        )
    }

    #[test]
    fn the_value_is_found_past_wrappers_and_line_ends() {
        for text in [
            "key = String::from(\"V\")",
            "key = b'V'",
            "key = `V`",
            "key: >-\n  V\n",
            "key:\n  - V\n",
            "key =\n    \"V\";",
        ] {
            assert_eq!(value_of("key", text).as_deref(), Some("V"), "{text}");
        }
    }

    #[test]
    fn the_next_line_is_not_the_value_of_an_empty_assignment() {
        for text in ["key=\nV", "key=\n\"V\"", "key:\nV"] {
            assert_eq!(value_of("key", text).as_deref(), Some(""), "{text}");
        }
    }

    #[test]
    fn the_quoting_says_where_a_value_ends() {
        assert_eq!(value_of("KEY", "KEY='a&b;c'd").as_deref(), Some("a&b;c"));
        assert_eq!(value_of("KEY", "KEY=a&b;c").as_deref(), Some("a&b"));
        assert_eq!(value_of("KEY", "?KEY=a&b;c").as_deref(), Some("a"));
        assert_eq!(value_of("key", "key=a&b;c").as_deref(), Some("a"));
        assert_eq!(value_of("key", "key='a b'").as_deref(), Some("a"));
    }
}
