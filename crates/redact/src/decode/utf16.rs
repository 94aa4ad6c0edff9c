//! Decodes the stretches of a text that are ASCII written as UTF-16, in either byte order.
//!
//! Both orders put a zero between two characters, so one method reads them: start at the byte
//! before a zero, and take every second byte.
//!
//! ```text
//! little-endian      Z \0 q \0 8 \0 1 \0
//! big-endian      \0 Z \0 q \0 8 \0 1
//! ```

use super::{Decoded, Scale};
use crate::findings::End;

/// The fewest characters in a stretch. Fewer are more likely binary data, or fields that end in a
/// zero byte.
const SHORTEST_STRETCH: usize = 4;

/// Returns the stretches of UTF-16 in `text`, with one byte for each character.
pub fn decode(text: &[u8], end: End) -> Option<Decoded> {
    let mut copy = Decoded::default();
    let mut at = 1;
    while let Some(to_zero) = text.get(at..).and_then(|rest| memchr::memchr(0, rest)) {
        let start = at + to_zero - 1;
        let pairs = text[start..]
            .chunks(2)
            .take_while(|pair| is_ascii_character(pair))
            .count();
        let pairs_end = start + pairs * 2;

        // Big-endian text ends in a character with no zero after it.
        let characters = pairs + usize::from(text.get(pairs_end).is_some_and(u8::is_ascii_graphic));
        if characters >= SHORTEST_STRETCH {
            let narrow: Vec<u8> = text[start..]
                .iter()
                .step_by(2)
                .take(characters)
                .copied()
                .collect();
            copy.start_stretch(start);
            copy.push(
                &narrow,
                start..start + characters * 2 - 1,
                Scale::EverySecondByte,
            );

            let may_go_on = end.may_continue() && pairs_end >= text.len();
            copy.open_from = if may_go_on { Some(start) } else { None };
        }

        // Binary data has long runs of zeros, which are passed in one step.
        at = pairs_end.max(start + 2);
        let rest = text.get(at..).unwrap_or_default();
        at += rest.iter().take_while(|&&byte| byte == 0).count();
    }
    copy.unless_empty()
}

/// Returns whether `pair` is a character of ASCII and a zero. The text's end may cut the zero off.
fn is_ascii_character(pair: &[u8]) -> bool {
    matches!(pair, [1..=b'~'] | [1..=b'~', 0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_byte_orders_are_read() {
        let little = decode(b"Z\0q\0x\0y\0", End::Closed).unwrap();
        assert_eq!(little.bytes, b"Zqxy");
        assert_eq!(little.original(3), 6..7);

        let big = decode(b"\0Z\0q\0x\0y\xff", End::Closed).unwrap();
        assert_eq!(big.bytes, b"Zqxy");
        assert_eq!(big.original(3), 7..8);
    }

    #[test]
    fn short_stretches_and_fields_that_end_in_zero_are_not_text() {
        for text in [
            &b"a\0b\0c\0"[..],
            b"one\0two\0three\0",
            b"\0\0\0\0\0\0\0\0",
            b"",
        ] {
            assert!(decode(text, End::Closed).is_none());
        }
    }

    #[test]
    fn only_a_stretch_at_the_end_can_go_on() {
        assert_eq!(
            decode(b"..a\0b\0c\0d", End::Open).unwrap().open_from,
            Some(2)
        );
        assert_eq!(
            decode(b"a\0b\0c\0d\0\xff\xff", End::Open)
                .unwrap()
                .open_from,
            None
        );
    }
}
