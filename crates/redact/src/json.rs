//! Splits any part of a JSON text into tokens.
//!
//! Output is often a part of a document, is cut short, or has markers in it already. A parser would
//! refuse all of those.

use std::ops::Range;

use crate::marker;

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `{` or `[`
    Open,
    /// `}` or `]`
    Close,
    /// `:`, or the `=` that HCL has in its place
    Colon,
    Comma,
    /// A string. It ends with its line if it has no closing quote.
    Text,
    /// Anything else, such as a number, `true` or a marker.
    Word,
}

/// One token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    /// Where it is, without any quotes.
    pub range: Range<usize>,
    /// Where it ends, after any closing quote.
    pub end: usize,
}

/// A string or a word in JSON that is itself inside a string.
pub struct NestedValue {
    /// The name of the last field before it.
    pub name: Range<usize>,
    pub value: Range<usize>,
}

/// Returns the first token of `text` from `at` on.
pub fn token(text: &[u8], at: usize) -> Option<Token> {
    let start = text.len() - text[at..].trim_ascii_start().len();
    let rest = &text[start..];
    let (kind, length) = match *rest.first()? {
        b'"' => return Some(string(text, start + 1)),
        b'[' => match marker::length_at_start(rest) {
            Some(length) => (Kind::Word, length),
            None => (Kind::Open, 1),
        },
        b'{' => (Kind::Open, 1),
        b'}' | b']' => (Kind::Close, 1),
        b':' | b'=' => (Kind::Colon, 1),
        b',' => (Kind::Comma, 1),
        _ => {
            let length = rest.iter().position(|&byte| ends_word(byte));
            (Kind::Word, length.unwrap_or(rest.len()))
        }
    };
    Some(Token {
        kind,
        range: start..start + length,
        end: start + length,
    })
}

/// Lists the tokens of `text` from `at` on.
pub fn tokens(text: &[u8], mut at: usize) -> impl Iterator<Item = Token> {
    std::iter::from_fn(move || {
        let next = token(text, at)?;
        at = next.end;
        Some(next)
    })
}

/// Returns whether `token` is the name of a field.
pub fn is_name(text: &[u8], token: &Token) -> bool {
    token.kind == Kind::Text && matches!(text[token.end..].trim_ascii_start(), [b':' | b'=', ..])
}

/// Returns whether `word` is `true`, `false` or `null`.
pub fn is_constant(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null")
}

/// Lists the values of the object that the string at `range` holds, if it holds one.
pub fn nested_values(text: &[u8], range: Range<usize>) -> Option<Vec<NestedValue>> {
    if !text[range.clone()].starts_with(b"{") {
        return None;
    }

    let mut inner = Vec::new();
    let mut places = Vec::new();
    let mut at = range.start;
    while at < range.end {
        let (byte, length) = match text[at..range.end] {
            [b'\\', escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
            [b'\\', b'n' | b'r' | b't', ..] => (b' ', 2),
            _ => (text[at], 1),
        };
        inner.push(byte);
        places.push(at);
        at += length;
    }
    places.push(range.end);
    if !is_name(&inner, &token(&inner, 1)?) {
        return None;
    }

    let mut values = Vec::new();
    let mut name = 0..0;
    for token in tokens(&inner, 0) {
        let place = places[token.range.start]..places[token.range.end];
        if is_name(&inner, &token) {
            name = place;
        } else if matches!(token.kind, Kind::Text | Kind::Word)
            && !place.is_empty()
            && !is_constant(&inner[token.range])
        {
            values.push(NestedValue {
                name: name.clone(),
                value: place,
            });
        }
    }
    Some(values)
}

/// Reads the string whose content starts at `start`.
fn string(text: &[u8], start: usize) -> Token {
    let mut at = start;
    while let Some(distance) = memchr::memchr3(b'"', b'\\', b'\n', &text[at..]) {
        at += distance;
        if text[at] != b'\\' {
            return Token {
                kind: Kind::Text,
                range: start..at,
                end: at + usize::from(text[at] == b'"'),
            };
        }
        at = text.len().min(at + 2);
    }
    Token {
        kind: Kind::Text,
        range: start..text.len(),
        end: text.len(),
    }
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'"' | b'{' | b'}' | b'[' | b']' | b':' | b',')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_a_word_and_a_string_may_be_cut_short() {
        let text = r#"{"a\"": [[REDACTED:K], 1], "b": "cut\"#;
        let found = tokens(text.as_bytes(), 0).map(|token| &text[token.range]);
        #[rustfmt::skip]
        let expected = [
            "{", "a\\\"", ":", "[", "[REDACTED:K]", ",", "1", "]", ",", "b", ":", "cut\\",
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn values_are_found_in_an_object_inside_a_string() {
        let text = r#"{\n \"a\":\"x\\\"y\",\"b\":[12,null]}"#;
        let values = nested_values(text.as_bytes(), 0..text.len()).unwrap();
        let found = values
            .into_iter()
            .map(|it| (&text[it.name], &text[it.value]));
        assert_eq!(Vec::from_iter(found), [("a", r#"x\\\"y"#), ("b", "12")]);
        assert!(nested_values(b"{x7Qz", 0..5).is_none());
    }
}
