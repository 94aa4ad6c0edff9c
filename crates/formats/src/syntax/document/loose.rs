//! Picks names and values from lines of any language: those of a broken file, of a comment, or of a
//! file inside a string.

use std::ops::Range;

use hushgate_core::name;

use super::keys::is_generated;
use super::tree::{Body, Kind, Node, Text};
use crate::classify::is_name_like;
use crate::spans::{run_length, span_of, up_to};
use crate::syntax::lines::without_backslashes;
use crate::syntax::spaces;

const LONGEST_NAME: usize = 100;
const WIDEST_INDENTATION: usize = 256;

/// Bounds the search for a closing quote.
const LONGEST_VALUE: usize = 16 << 10;

/// A value that was found on a line.
struct Value<'t> {
    written: &'t [u8],
    is_quoted: bool,
}

/// Lists each name with its value in the `part` of `file`. All of them are [`Kind::Guessed`].
pub fn pairs(file: &[u8], part: Range<usize>) -> Vec<Node> {
    let mut pairs: Vec<Node> = Vec::new();
    for line in file[part].split(|byte| b"\r\n".contains(byte)) {
        let mut at = 0;
        while at < line.len() {
            let Some((name, value)) = pair_at(line, at) else {
                at += 1;
                continue;
            };
            let name = name_in_force(name, pairs.last());
            let written = whole_value(line, &name, &value);
            at = span_of(line, written).end.max(at + 1);

            let decoded = if value.is_quoted && !written.windows(2).any(|pair| pair == br"\n") {
                without_backslashes(written)
            } else {
                written.to_vec()
            };
            let text = Text::new(Kind::Guessed, decoded, span_of(file, written));
            pairs.push(Node::new(name, Body::Text(text)));
        }
    }
    pairs
}

/// Reads the name before, and the value after, a separator that is at `at` of `line`.
fn pair_at(line: &[u8], at: usize) -> Option<(&[u8], Value<'_>)> {
    let (before, rest) = line.split_at(at);
    let after = match rest {
        [b':', b'/', b'/', ..] | [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', after @ ..] | [b'=' | b':', after @ ..] => after,
        // `define('NAME', 'value')`
        [b',', after @ ..] if before.ends_with(b"'") || before.ends_with(b"\"") => after,
        [b'>', after @ ..] => return element(before, after),
        [b' ', after @ ..] => return option(before, after),
        _ => return None,
    };

    let before = &before[..spaces::trim_end(before, 0..at)];
    let closing = before
        .iter()
        .rev()
        .take_while(|byte| b"\"']\\".contains(byte));
    let before = &before[..before.len() - closing.count()];
    let (lead, name) = last_name(before)?;
    let value = value_at(&after[spaces::skip_spaces(after, 0)..])?;
    let is_first_argument = lead
        .split_last()
        .is_some_and(|(_quote, call)| call.trim_ascii_end().ends_with(b"("));
    if rest[0] == b',' && !(is_first_argument && value.is_quoted) {
        return None;
    }
    Some((name, value))
}

/// Reads `<name>value<`, around its `>`.
fn element<'t>(before: &'t [u8], after: &'t [u8]) -> Option<(&'t [u8], Value<'t>)> {
    let (lead, name) = last_name(before)?;
    if !lead.ends_with(b"<") {
        return None;
    }
    let value = Value {
        written: up_to(after, b"<").trim_ascii(),
        is_quoted: true,
    };
    (!value.written.is_empty()).then_some((name, value))
}

/// Reads `--password value`, around its space.
fn option<'t>(before: &'t [u8], after: &'t [u8]) -> Option<(&'t [u8], Value<'t>)> {
    let (_, name) = last_name(before)?;
    let takes_a_secret = name.starts_with(b"--")
        && (name.ends_with(b"pass") || name::hint(name).is_secret())
        && !matches!(after, [b'-' | b'=' | b':' | b' ', ..]);
    if !takes_a_secret {
        return None;
    }
    let value = value_at(after)?;
    // After a switch such as `--no-auth` comes any other argument.
    let is_path = value.written.contains(&b'/') && !is_generated(value.written);
    (!is_path && !is_name_like(value.written)).then_some((name, value))
}

/// Splits `text` before the name that it ends with.
fn last_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = text
        .iter()
        .rev()
        .take(LONGEST_NAME)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte))
        .count();
    (1..LONGEST_NAME)
        .contains(&length)
        .then(|| text.split_at(text.len() - length))
}

/// Reads the string or the word that `text` starts with.
fn value_at(text: &[u8]) -> Option<Value<'_>> {
    let (written, is_quoted) = match text {
        [] | [b'{' | b'[' | b'(' | b'|', ..] => return None,
        // A string inside a string of JSON.
        [b'\\', b'"', rest @ ..] => (up_to(rest, b"\\"), true),
        [quote @ (b'"' | b'\''), rest @ ..] => (up_to_quote(rest, *quote), true),
        _ => {
            let word = up_to(text, b" \t\"'\\");
            let end = word.iter().rposition(|byte| !b",;".contains(byte))?;
            (&word[..=end], false)
        }
    };
    Some(Value { written, is_quoted })
}

fn up_to_quote(text: &[u8], quote: u8) -> &[u8] {
    let text = &text[..text.len().min(LONGEST_VALUE)];
    let mut length = 0;
    loop {
        match text[length..] {
            [b'\\', _, ..] => length += 2,
            [byte, ..] if byte != quote => length += 1,
            _ => return &text[..length],
        }
    }
}

/// Returns `name`, or what the pair `before` it says if the two are `name: KEY` and `value: …`.
fn name_in_force(name: &[u8], before: Option<&Node>) -> String {
    let label = before
        .filter(|before| before.is_called("name") || before.is_called("key"))
        .and_then(Node::text)
        .map(|text| text.value.expose());
    match label {
        Some(label) if name.eq_ignore_ascii_case(b"value") => String::from_utf8_lossy(label),
        _ => String::from_utf8_lossy(name),
    }
    .trim_start_matches('-')
    .to_owned()
}

/// Widens a password without quotes over its spaces, if it is all that its `line` sets.
fn whole_value<'t>(line: &'t [u8], name: &str, value: &Value<'t>) -> &'t [u8] {
    let start = span_of(line, value.written).start;
    let indentation = run_length(&line[..start.min(WIDEST_INDENTATION)], |byte| {
        b" \t-".contains(byte)
    });
    let is_alone = line[indentation..].starts_with(name.as_bytes())
        && start <= indentation + name.len() + " = ".len();
    let is_shell = line[..start].ends_with(b"=");
    if value.is_quoted || !is_alone || is_shell || !name::hint(name.as_bytes()).is_secret() {
        return value.written;
    }

    let rest = &line[start..];
    let comment = rest.windows(2).position(|pair| pair == b" #");
    rest[..comment.unwrap_or(rest.len())].trim_ascii_end()
}
