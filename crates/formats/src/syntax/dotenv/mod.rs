//! The one `.env` parser.
//!
//! `#` opens a comment only after white space, a bare `$` is literal, and `${NAME}` expands outside single quotes.

pub mod loose;
mod value;

use std::ops::Range;

use hushgate_core::text;

pub use self::value::{Quote, Value};

/// One assignment, or one line that is neither that nor a comment.
pub struct Entry {
    pub kind: EntryKind,
    /// For a stray line, the key before it, if any.
    pub key: String,
    pub line: usize,
    /// The value in the text, with its quotes.
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Assignment,
    /// An old value is as secret as a current one.
    CommentedOut,
    /// Most often the rest of a value that spans lines without quotes.
    Stray,
}

pub fn parse(text: &[u8]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let (mut at, mut line) = (0, 1);
    let mut unclosed = Vec::new();
    while at < text.len() {
        let start = skip_spaces(text, at);
        let mut end = line_end(text, start);
        let is_comment = text.get(start) == Some(&b'#');
        let from = skip_spaces(
            text,
            start
                + text[start..]
                    .iter()
                    .take_while(|&&byte| byte == b'#')
                    .count(),
        );
        if let Some((key, value_start)) = assignment(&text[..end], from, is_comment) {
            let limit = if is_comment { end } else { text.len() };
            let (span, value) = read_value(&text[..limit], value_start, &mut unclosed);
            end = line_end(text, span.end);
            let kind = if is_comment {
                EntryKind::CommentedOut
            } else {
                EntryKind::Assignment
            };
            entries.push(Entry {
                kind,
                key: String::from_utf8_lossy(&text[key]).into_owned(),
                line,
                span,
                value,
            });
        } else if !is_comment && start < end {
            let key = entries
                .last()
                .map(|previous| previous.key.clone())
                .unwrap_or_default();
            let span = start..trim_end(text, start..end);
            let value = Value::new(&text[span.clone()], Quote::Single);
            entries.push(Entry {
                kind: EntryKind::Stray,
                key,
                line,
                span,
                value,
            });
        }
        let next = text.len().min(
            end + if text[end..].starts_with(b"\r\n") {
                2
            } else {
                1
            },
        );
        line += (at..next)
            .filter(|&i| text[i] == b'\n' || (text[i] == b'\r' && text.get(i + 1) != Some(&b'\n')))
            .count();
        at = next;
    }
    entries
}

/// What editors and web pages leave where a space was meant: also no-break and zero-width spaces, and a stray mark.
const SPACES: [&[u8]; 7] = [
    b" ",
    b"\t",
    b"\x0c",
    b"\xc2\xa0",
    b"\xe2\x80\x8b",
    b"\xe3\x80\x80",
    b"\xef\xbb\xbf",
];

/// `line` without the spaces of any kind around it.
pub fn trim(line: &[u8]) -> &[u8] {
    let start = skip_spaces(line, 0);
    &line[start..trim_end(line, start..line.len())]
}

/// The words of `line`, between spaces of any kind.
pub fn words(line: &[u8]) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = skip_spaces(line, 0);
    while start < line.len() {
        let end = word_end(line, start);
        words.push(start..end);
        start = skip_spaces(line, end);
    }
    words
}

fn word_end(line: &[u8], start: usize) -> usize {
    // The first byte turns nearly every position away.
    let is_space = |at: usize| {
        !line[at].is_ascii_graphic() && SPACES.iter().any(|space| line[at..].starts_with(space))
    };
    (start..line.len())
        .find(|&at| is_space(at))
        .unwrap_or(line.len())
}

fn skip_spaces(text: &[u8], mut at: usize) -> usize {
    while let Some(space) = SPACES.iter().find(|space| text[at..].starts_with(space)) {
        at += space.len();
    }
    at
}

fn trim_end(text: &[u8], mut range: Range<usize>) -> usize {
    while let Some(space) = SPACES
        .iter()
        .find(|space| text[range.clone()].ends_with(space))
    {
        range.end -= space.len();
    }
    range.end
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |end| from + end)
}

/// The key of the assignment at `start`, and where its separator ends. `text` ends with the line.
fn assignment(text: &[u8], mut start: usize, is_comment: bool) -> Option<(Range<usize>, usize)> {
    if text[start..].starts_with(b"export") && skip_spaces(text, start + 6) > start + 6 {
        start = Some(skip_spaces(text, start + 6))
            .filter(|&key| text.get(key) != Some(&b'='))
            .unwrap_or(start);
    }
    let length = text[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
        .count();
    let key = &text[start..start + length];
    let separator = skip_spaces(text, start + length);
    let is_separated = match text[separator..] {
        [b'=', ..] => true,
        [b':', b' ' | b'\t', ..] => !is_comment,
        _ => false,
    };
    // The last line of base64 ends in padding, and must never be listed as a name.
    let is_mixed = key.iter().any(u8::is_ascii_lowercase) && key.iter().any(u8::is_ascii_uppercase);
    let is_base64 = match text[separator..].trim_ascii_end() {
        b"=" => !key.contains(&b'_') && (is_mixed || length >= 16) && text::is_random(key, 35),
        rest => rest.len() > 1 && rest.iter().all(|&byte| byte == b'='),
    };
    (length > 0 && is_separated && !is_base64).then_some((start..start + length, separator + 1))
}

/// `unclosed` lists the quotes that the rest of the text lacks, so that it is searched only once for each.
fn read_value(
    text: &[u8],
    after_separator: usize,
    unclosed: &mut Vec<u8>,
) -> (Range<usize>, Value) {
    let start = skip_spaces(text, after_separator);
    let end = line_end(text, start);
    let opening = text
        .get(start)
        .copied()
        .filter(|byte| b"\"'`".contains(byte));
    if let Some(opening) = opening.filter(|opening| !unclosed.contains(opening)) {
        let quote = match opening {
            b'"' => Quote::Double,
            b'\'' => Quote::Single,
            _ => Quote::Backtick,
        };
        let ends_line = |close: usize| {
            matches!(
                text.get(skip_spaces(text, close + 1)),
                None | Some(b'#' | b'\n' | b'\r')
            )
        };
        match closing_quote(text, start) {
            Some(close) if ends_line(close) => {
                return (start..close + 1, Value::new(&text[start + 1..close], quote));
            }
            None if end < text.len() && !text[end..].contains(&opening) => unclosed.push(opening),
            _ => {}
        }
        // `"C:\dir\"` and `"{"a":1}"` are meant as quoted, whatever is inside.
        let last = trim_end(text, start..end) - 1;
        let is_shell_word =
            opening == b'\'' && memchr::memmem::find(&text[start..end], br"'\''").is_some();
        if last > start && text[last] == opening && !is_shell_word {
            return (start..last + 1, Value::new(&text[start + 1..last], quote));
        }
    }
    if text[start..].starts_with(b"-----BEGIN ")
        && let Some(last_line) =
            memchr::memmem::find(&text[start..text.len().min(start + 65536)], b"-----END ")
        && start + last_line > end
    {
        let span = start..trim_end(text, start..line_end(text, start + last_line));
        return (span.clone(), Value::new(&text[span], Quote::Single));
    }
    let comment =
        (start..end).find(|&at| text[at] == b'#' && trim_end(text, after_separator..at) < at);
    let span = start..trim_end(text, start..comment.unwrap_or(end));
    let is_unclosed =
        opening.is_some_and(|opening| opening != b'`' && !text[start + 1..end].contains(&opening));
    (
        span.clone(),
        Value::new(
            &text[span],
            if is_unclosed {
                Quote::Unclosed
            } else {
                Quote::None
            },
        ),
    )
}

fn closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    while *text.get(at)? != text[opening] {
        at += if text[at] == b'\\' && text[opening] == b'"' {
            2
        } else {
            1
        };
    }
    Some(at)
}
