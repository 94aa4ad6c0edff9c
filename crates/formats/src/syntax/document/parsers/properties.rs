//! Parses Java's properties, in which every text is valid.

use super::escapes::{Dialect, unescaped};
use crate::spans::run_length;
use crate::syntax::document::tree::{Body, Node};

/// Parses `file`.
pub fn parse(file: &[u8]) -> Body {
    let mut members = Vec::new();
    let mut at = 0;
    loop {
        at += run_length(&file[at..], u8::is_ascii_whitespace);
        match file.get(at) {
            None => return Body::Map(members),
            Some(b'#' | b'!') => at += run_length(&file[at..], |byte| !b"\r\n".contains(byte)),
            Some(_) => {
                let end = unescaped_end(file, at, b"\r\n");
                members.push(property(&file[..end], at));
                at = end;
            }
        }
    }
}

/// Reads the property that goes from `start` to the end of `text`.
fn property(text: &[u8], start: usize) -> Node {
    let name_end = unescaped_end(text, start, b"=: \t\x0c");
    let mut at = after_spaces(text, name_end);
    if matches!(text.get(at), Some(b'=' | b':')) {
        at = after_spaces(text, at + 1);
    }

    // Java keeps quotes, but Gradle's scripts and Android's builds often rely on them.
    let written = text[at..].trim_ascii_end();
    let span = match written {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => at + 1..at + written.len() - 1,
        _ => at..at + written.len(),
    };
    let name = unescaped(&text[start..name_end], Dialect::Properties);
    let value = unescaped(&text[span.clone()], Dialect::Properties);
    Node::new(String::from_utf8_lossy(&name), Body::written(value, span))
}

/// Finds the first of `ends` from `at` on that no backslash escapes, or else the end of `text`.
fn unescaped_end(text: &[u8], mut at: usize, ends: &[u8]) -> usize {
    loop {
        match text[at..] {
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if !ends.contains(&byte) => at += 1,
            _ => return at,
        }
    }
}

/// Passes white space, and the backslashes that continue a line.
fn after_spaces(text: &[u8], mut at: usize) -> usize {
    loop {
        match text[at..] {
            [b'\\', b'\r' | b'\n', ..] => at += 2,
            [byte, ..] if byte.is_ascii_whitespace() => at += 1,
            _ => return at,
        }
    }
}
