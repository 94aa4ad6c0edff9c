//! The text around percent, backslash and HTML escapes, with those undone.
//!
//! Programs disagree on which characters to escape, so decoding the text finds what no list of encoded values could.

use super::{Read, View};
use crate::classes::{Class, Classified};

/// Of a long line, such as minified code, only this much around each escape is looked at again.
const REACH: usize = 192;

pub fn view(input: &Classified, open: bool) -> Option<View> {
    let text = input.text;
    let mut view = View::default();
    // The current stretch goes on at least to `end`.
    let (mut start, mut copied, mut end) = (0, 0, 0);
    let may_escape = |at: usize| {
        let (opening, next) = (text[at], text.get(at + 1).copied().unwrap_or(b'a'));
        (opening == b'\\')
            | ((opening == b'%') & next.is_ascii_hexdigit())
            | ((opening == b'&') & matches!(next, b'#' | b'a' | b'g' | b'l' | b'q'))
    };
    input.each(Class::Escape, may_escape, |at| {
        if at < copied {
            return;
        }
        let escape = match read(&text[at..]) {
            Read::Complete(escape) => Some(escape),
            Read::Unfinished if open => None,
            _ => return,
        };
        if at >= end {
            end = if copied > 0 {
                stretch_end(text, copied).unwrap_or(text.len())
            } else {
                0
            };
            let from = if at < end {
                start
            } else {
                stretch_start(text, at)
            };
            if copied == 0 || from >= end {
                view.reserve(text.len() - from);
                view.copy(text, copied..end);
                view.separate(from);
                (start, copied) = (from, from);
            }
        }
        view.copy(text, copied..at);
        match escape {
            Some((decoded, length)) => {
                match decoded {
                    Decoded::Byte(byte) => view.replace(&[byte], at..at + length),
                    Decoded::Char(character) => view.replace(
                        character.encode_utf8(&mut [0; 4]).as_bytes(),
                        at..at + length,
                    ),
                }
                copied = at + length;
            }
            None => {
                view.unfinished = Some(at);
                copied = text.len();
            }
        }
    });
    let end = stretch_end(text, Some(copied).filter(|&copied| copied > 0)?);
    view.copy(text, copied..end.unwrap_or(text.len()));
    view.open_from = (open && end.is_none()).then_some(start);
    Some(view)
}

/// No token has one of these, so a stretch that ends here cuts none short.
fn is_break(byte: &u8) -> bool {
    matches!(byte, 0..=b' ' | b',' | b';' | b'(' | b')')
}

fn stretch_start(text: &[u8], escape: usize) -> usize {
    let from = escape.saturating_sub(REACH);
    let in_word = || {
        text[..from]
            .iter()
            .rev()
            .take(2 * REACH)
            .take_while(|byte| !is_break(byte))
            .count()
    };
    memchr::memrchr(b'\n', &text[from..escape])
        .map_or_else(|| from - in_word(), |newline| from + newline + 1)
}

/// `None` if the text ends first.
fn stretch_end(text: &[u8], after_escape: usize) -> Option<usize> {
    let rest = &text[after_escape..];
    let (near, far) = rest.split_at(rest.len().min(REACH));
    let last =
        memchr::memchr(b'\n', near).or_else(|| Some(REACH + far.iter().position(is_break)?))?;
    Some(after_escape + last + 1)
}

/// `value` as the view would show it, if that differs.
pub fn decoded(value: &[u8]) -> Option<Vec<u8>> {
    if value.contains(&b'\n')
        || (value.len() > REACH && value.iter().any(is_break))
        || memchr::memchr3(b'\\', b'%', b'&', value).is_none()
    {
        return None;
    }
    view(&Classified::new(value), false).map(|view| view.bytes)
}

enum Decoded {
    Byte(u8),
    Char(char),
}

/// What the escape that opens `text` stands for, and its length.
#[inline(always)]
fn read(text: &[u8]) -> Read<(Decoded, usize)> {
    let byte = |byte: u8, length| Read::Complete((Decoded::Byte(byte), length));
    match text {
        // Most escapes are this one.
        [b'\\', b'n', ..] => byte(b'\n', 2),
        [_] => Read::Unfinished,
        [b'%', ..] => number(text, 1, 2, 16, |code| byte(code as u8, 3)),
        [b'\\', b'x', ..] => number(text, 2, 2, 16, |code| byte(code as u8, 4)),
        [b'\\', b'0'..=b'3', ..] => number(text, 1, 3, 8, |code| byte(code as u8, 4)),
        [b'\\', b'U', ..] => number(text, 2, 8, 16, |code| character(code, 10)),
        [b'\\', b'u', ..] => number(text, 2, 4, 16, |code| match (code, &text[6..]) {
            (0xd800..0xdc00, [] | [b'\\']) => Read::Unfinished,
            (0xd800..0xdc00, [b'\\', b'u', ..]) => number(text, 8, 4, 16, |low| {
                character(0x10000 + ((code & 0x3ff) << 10 | low & 0x3ff), 12)
            }),
            _ => character(code, 6),
        }),
        [b'\\', b'r', ..] => byte(b'\r', 2),
        [b'\\', b't', ..] => byte(b'\t', 2),
        [b'\\', b'E' | b'e', b'[', ..] => byte(0x1b, 2),
        [b'\\', b'E' | b'e'] => Read::Unfinished,
        [b'\\', other, ..] if other.is_ascii_punctuation() || *other == b' ' => byte(*other, 2),
        [b'&', rest @ ..] => entity(rest),
        _ => Read::Invalid,
    }
}

fn number<T>(
    text: &[u8],
    start: usize,
    length: usize,
    radix: u32,
    then: impl FnOnce(u32) -> Read<T>,
) -> Read<T> {
    let mut digits = text[start..].iter().take(length);
    match digits.try_fold(0, |sum: u32, &digit| {
        Some(sum * radix + char::from(digit).to_digit(radix)?)
    }) {
        None => Read::Invalid,
        Some(_) if text.len() < start + length => Read::Unfinished,
        Some(code) => then(code),
    }
}

fn character(code: u32, length: usize) -> Read<(Decoded, usize)> {
    char::from_u32(code).map_or(Read::Invalid, |character| {
        Read::Complete((Decoded::Char(character), length))
    })
}

/// `text` starts after the ampersand.
fn entity(text: &[u8]) -> Read<(Decoded, usize)> {
    let name = 1 + text[1..]
        .iter()
        .take(7)
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let length = name + 2;
    match (text.get(name), &text[..name]) {
        (None, _) => Read::Unfinished,
        (Some(b';'), b"amp") => character('&'.into(), length),
        (Some(b';'), b"lt") => character('<'.into(), length),
        (Some(b';'), b"gt") => character('>'.into(), length),
        (Some(b';'), b"quot") => character('"'.into(), length),
        (Some(b';'), b"apos") => character('\''.into(), length),
        (Some(b';'), [b'#', b'x' | b'X', _, ..]) => {
            number(text, 2, name - 2, 16, |code| character(code, length))
        }
        (Some(b';'), [b'#', _, ..]) => {
            number(text, 1, name - 1, 10, |code| character(code, length))
        }
        _ => Read::Invalid,
    }
}
