//! Reads one escape sequence.
//!
//! | Syntax | Ways to write `+` |
//! |---|---|
//! | URLs | `%2B` |
//! | JSON, C, Python and shells | `\u002B`, `\x2B`, `\053`, `\U0000002B`, `\+` |
//! | HTML and XML | `&#43;`, `&#x2B;` |
//!
//! It also reads `\n`, `\r`, `\t`, the `\e` of a colour code, and XML's five named entities.

use crate::decode::Reading;
use crate::decode::colour::ESCAPE;
use crate::runs;

const OCTAL: u32 = 8;
const DECIMAL: u32 = 10;
const HEX: u32 = 16;

/// The most bytes between the `&` and the `;` of an entity, as in `&#x10FFFF;`.
const LONGEST_ENTITY: usize = 8;

/// An escape sequence that was read.
pub struct Escape {
    pub meaning: Meaning,
    /// How many bytes of the text it takes.
    pub length: usize,
}

/// What an escape sequence stands for.
pub enum Meaning {
    /// One byte, which may be part of a character.
    Byte(u8),
    Character(char),
}

/// Returns whether an escape may start at `at`, going by two bytes. It has no branches, so that
/// many positions can be tested at once.
#[inline(always)]
pub fn may_start(text: &[u8], at: usize) -> bool {
    let opening = text[at];
    // At the end of the text anything may follow, and `a` passes both tests below.
    let next = text.get(at + 1).copied().unwrap_or(b'a');
    (opening == b'\\')
        | ((opening == b'%') & next.is_ascii_hexdigit())
        | ((opening == b'&') & matches!(next, b'#' | b'a' | b'g' | b'l' | b'q'))
}

/// Reads the escape at the start of `text`, whose first byte is `\`, `%` or `&`.
#[inline(always)]
pub fn read(text: &[u8]) -> Reading<Escape> {
    match text {
        // Most escapes are this one.
        [b'\\', b'n', ..] => byte(b'\n', 2),
        [_] => Reading::Unfinished,
        [b'%', digits @ ..] => number(digits, 2, HEX, |code| byte(code as u8, "%2B".len())),
        [b'\\', b'x', digits @ ..] => {
            number(digits, 2, HEX, |code| byte(code as u8, r"\x2B".len()))
        }
        [b'\\', b'0'..=b'3', ..] => {
            number(&text[1..], 3, OCTAL, |code| byte(code as u8, r"\053".len()))
        }
        [b'\\', b'U', digits @ ..] => {
            number(digits, 8, HEX, |code| character(code, r"\U0000002B".len()))
        }
        [b'\\', b'u', digits @ ..] => number(digits, 4, HEX, |unit| utf16_unit(unit, &digits[4..])),
        [b'\\', b'r', ..] => byte(b'\r', 2),
        [b'\\', b't', ..] => byte(b'\t', 2),
        [b'\\', b'E' | b'e', b'[', ..] => byte(ESCAPE, 2),
        [b'\\', b'E' | b'e'] => Reading::Unfinished,
        [b'\\', other, ..] if other.is_ascii_punctuation() || *other == b' ' => byte(*other, 2),
        [b'&', rest @ ..] => entity(rest),
        _ => Reading::Invalid,
    }
}

/// Finishes a `\u` escape for `unit`, which `rest` follows. The first half of a surrogate pair
/// takes the next escape too.
#[inline]
fn utf16_unit(unit: u32, rest: &[u8]) -> Reading<Escape> {
    const LENGTH: usize = r"\u002B".len();

    let is_first_half = (0xd800..0xdc00).contains(&unit);
    match rest {
        [] | [b'\\'] if is_first_half => Reading::Unfinished,
        [b'\\', b'u', digits @ ..] if is_first_half => number(digits, 4, HEX, |second| {
            // Each half holds ten bits.
            character(
                0x10000 + ((unit & 0x3ff) << 10 | second & 0x3ff),
                2 * LENGTH,
            )
        }),
        _ => character(unit, LENGTH),
    }
}

/// Reads an entity from `text`, which starts after the ampersand and is not empty.
fn entity(text: &[u8]) -> Reading<Escape> {
    // The first byte may be a `#`.
    let name_length = 1 + runs::leading(&text[1..], LONGEST_ENTITY - 1, |byte| {
        byte.is_ascii_alphanumeric()
    });
    match text.get(name_length) {
        Some(b';') => {}
        Some(_) => return Reading::Invalid,
        None => return Reading::Unfinished,
    }

    let length = name_length + "&;".len();
    match &text[..name_length] {
        b"amp" => character('&'.into(), length),
        b"lt" => character('<'.into(), length),
        b"gt" => character('>'.into(), length),
        b"quot" => character('"'.into(), length),
        b"apos" => character('\''.into(), length),
        [b'#', b'x' | b'X', digits @ ..] if !digits.is_empty() => {
            number(digits, digits.len(), HEX, |code| character(code, length))
        }
        [b'#', digits @ ..] if !digits.is_empty() => {
            number(digits, digits.len(), DECIMAL, |code| {
                character(code, length)
            })
        }
        _ => Reading::Invalid,
    }
}

/// Reads a number of `count` digits from the start of `text`, and gives it to `then`.
fn number(
    text: &[u8],
    count: usize,
    radix: u32,
    then: impl FnOnce(u32) -> Reading<Escape>,
) -> Reading<Escape> {
    let mut sum = 0;
    for &digit in text.iter().take(count) {
        let Some(value) = char::from(digit).to_digit(radix) else {
            return Reading::Invalid;
        };
        sum = sum * radix + value;
    }
    if text.len() < count {
        Reading::Unfinished
    } else {
        then(sum)
    }
}

/// Returns an escape of `length` bytes that stands for the byte `value`.
#[inline(always)]
fn byte(value: u8, length: usize) -> Reading<Escape> {
    Reading::Complete(Escape {
        meaning: Meaning::Byte(value),
        length,
    })
}

/// Returns an escape of `length` bytes that stands for the character `code`, if there is one.
fn character(code: u32, length: usize) -> Reading<Escape> {
    match char::from_u32(code) {
        Some(character) => Reading::Complete(Escape {
            meaning: Meaning::Character(character),
            length,
        }),
        None => Reading::Invalid,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rustfmt::skip]
    const ESCAPES: [(&str, char); 18] = [
        ("%2B", '+'), (r"\x2b", '+'), (r"\053", '+'), (r"\u002B", '+'), (r"\U0000002B", '+'),
        (r"\+", '+'), ("&#43;", '+'), ("&#x2B;", '+'), (r"\ud83d\ude00", '😀'), (r"\n", '\n'),
        (r"\r", '\r'), (r"\t", '\t'), (r"\ ", ' '), ("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'),
        ("&quot;", '"'), ("&apos;", '\''),
    ];

    #[test]
    fn each_escape_gives_its_character_and_its_length() {
        for (text, expected) in ESCAPES {
            let Reading::Complete(escape) = read(format!("{text}00").as_bytes()) else {
                panic!("{text}");
            };
            let character = match escape.meaning {
                Meaning::Byte(byte) => char::from(byte),
                Meaning::Character(character) => character,
            };
            assert_eq!((character, escape.length), (expected, text.len()));
        }
    }

    #[test]
    fn every_start_of_an_escape_is_noticed_and_unfinished() {
        for (text, _) in ESCAPES {
            for length in 1..text.len() {
                let start = &text.as_bytes()[..length];
                assert!(may_start(start, 0), "{text} {length}");
                assert!(
                    matches!(read(start), Reading::Unfinished),
                    "{text} {length}"
                );
            }
        }
    }

    #[test]
    fn what_only_looks_like_an_escape_is_invalid() {
        let texts = [
            "%2G",
            r"\q",
            r"\400",
            r"\ex",
            r"\ud83dx",
            r"\UFFFFFFFF",
            "&#;",
            "&#x;",
            "&lte;",
            "&amp ",
        ];
        for text in texts {
            assert!(matches!(read(text.as_bytes()), Reading::Invalid), "{text}");
        }
    }
}
