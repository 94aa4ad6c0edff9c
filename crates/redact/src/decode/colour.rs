//! Takes a terminal's colour and cursor codes out of a text.
//!
//! `grep --color` can put codes in the middle of a secret: `Zq␛[1;31m81␛[0mLm42` shows as
//! `Zq81Lm42`.
//!
//! Security property: only codes that have no room for a secret count, because what is taken out
//! here is searched for nothing but exact copies of known values, and is kept after a marker.

use std::ops::Range;

use super::{Decoded, Reading};
use crate::findings::End;
use crate::runs;

/// The character that starts every code.
pub const ESCAPE: u8 = 0x1b;

/// The most bytes between `␛[` and a code's letter.
const LONGEST_PARAMETERS: usize = 40;
/// The most digits in one number of a colour or cursor code.
const LONGEST_NUMBER: usize = 3;
/// The most bytes that name a private mode, as `?2004` does.
const LONGEST_MODE: usize = 5;

/// The letters of the codes that set colours, erase, and move the cursor.
const COLOUR_AND_CURSOR: &[u8] = b"mKJGHABCD";
/// The letters of the codes that switch a private mode on and off.
const MODE_SWITCHES: &[u8] = b"hl";

/// Returns all of `text` without its codes, or `None` if it has no code.
pub fn decode(text: &[u8], end: End) -> Option<Decoded> {
    let mut copy = Decoded::default();
    if end.may_continue() {
        copy.open_from = Some(0);
    }

    let mut copied_to = 0;
    for start in memchr::memchr_iter(ESCAPE, text) {
        let code_end = match code_length(&text[start..]) {
            Reading::Complete(length) => start + length,
            Reading::Unfinished if end.may_continue() => {
                copy.unfinished = Some(start);
                text.len()
            }
            Reading::Unfinished | Reading::Invalid => continue,
        };
        copy.push_unchanged(text, copied_to..start);
        copied_to = code_end;
    }

    if copied_to == 0 {
        return None;
    }
    copy.push_unchanged(text, copied_to..text.len());
    Some(copy)
}

/// Returns the range of each complete code in `text`.
pub fn codes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(ESCAPE, text).filter_map(|start| match code_length(&text[start..]) {
        Reading::Complete(length) => Some(start..start + length),
        Reading::Unfinished | Reading::Invalid => None,
    })
}

/// Returns the length of the code at the start of `text`, whose first byte is [`ESCAPE`].
fn code_length(text: &[u8]) -> Reading<usize> {
    match text {
        [_] | [_, b'('] => Reading::Unfinished,
        // `tput sgr0` resets the character set with this.
        [_, b'(', b'B', ..] => Reading::Complete(3),
        [_, b'[', rest @ ..] => control_sequence_length(rest),
        _ => Reading::Invalid,
    }
}

/// Returns the whole length of a code that is `␛[` and then the start of `rest`: some parameters,
/// and a letter.
fn control_sequence_length(rest: &[u8]) -> Reading<usize> {
    let length = runs::leading(rest, LONGEST_PARAMETERS, |byte| {
        b"0123456789;:?".contains(&byte)
    });
    let is_private = rest.first() == Some(&b'?');
    if !is_private && has_long_number(&rest[..length]) {
        return Reading::Invalid;
    }

    let Some(letter) = rest.get(length) else {
        return Reading::Unfinished;
    };
    let is_known = if is_private {
        MODE_SWITCHES.contains(letter) && length <= LONGEST_MODE
    } else {
        COLOUR_AND_CURSOR.contains(letter)
    };
    if is_known {
        Reading::Complete("\x1b[".len() + length + 1)
    } else {
        Reading::Invalid
    }
}

fn has_long_number(parameters: &[u8]) -> bool {
    parameters.len() > LONGEST_NUMBER
        && parameters
            .split(|byte| !byte.is_ascii_digit())
            .any(|number| number.len() > LONGEST_NUMBER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_cursor_and_mode_codes_are_taken_out() {
        let text = b"a\x1b[1;38:5:208mb\x1b[K\x1b(Bc\x1b[?2004hd";
        assert_eq!(decode(text, End::Closed).unwrap().bytes, b"abcd");
        assert_eq!(codes(text).count(), 4);
    }

    #[test]
    fn a_code_with_room_for_a_secret_stays() {
        let many_numbers = format!("\x1b[{}m", "1;".repeat(21));
        for code in [
            "\x1b[4711m",
            "\x1b[?47110h",
            "\x1b[?1m",
            "\x1b]0;title\x07",
            &many_numbers,
        ] {
            assert!(decode(code.as_bytes(), End::Closed).is_none(), "{code:?}");
        }
    }

    #[test]
    fn a_code_that_is_cut_short_waits_only_if_more_may_come() {
        let copy = decode(b"ab\x1b[3", End::Open).unwrap();
        assert_eq!(copy.bytes, b"ab");
        assert_eq!(copy.unfinished, Some(2));
        assert!(decode(b"ab\x1b[3", End::Closed).is_none());
    }
}
