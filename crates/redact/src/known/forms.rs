//! Lists the ways in which programs write a value out.
//!
//! Escapes, dumps with offsets and colour codes vary too much to list, so `decode` undoes them in
//! the text instead.
//!
//! Base64 and base32 encode groups of bytes, so a value looks different at each offset in a group.
//! There is a pattern for each offset, made of the characters that depend on the value alone:
//!
//! ```text
//! bytes       base64         pattern
//! x7Qz9w      eDdRejl3       eDdRejl3
//! ?x7Qz9w     ??g3UXo5d?     g3UXo5d
//! ??x7Qz9w    ???4N1F6OX?    4N1F6OX
//! ```

use data_encoding::{BASE32_NOPAD, BASE64, BASE64_NOPAD, Encoding, HEXLOWER};
use zeroize::Zeroize;

use crate::decode::escapes;

/// The longest value that gets every form. Longer ones are matched only literally and in base64,
/// which bounds memory.
const LONG_VALUE: usize = 8 * 1024;

/// The shortest reversed or encoded pattern. A shorter one would turn up by chance.
const SHORTEST_ENCODED: usize = 6;

/// The number of bytes that base64 encodes together.
const BASE64_GROUP: usize = 3;
/// The number of bytes that base32 encodes together.
const BASE32_GROUP: usize = 5;

/// The number of zeros before a value that give it every offset in a group.
const LEADING_ZEROS: usize = BASE32_GROUP - 1;

/// The scratch space for each byte of a value: 1 for a copy, 2 for hex and 5 for a C array.
const SCRATCH_PER_BYTE: usize = 8;

/// How a pattern was made from its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Literal,
    Reversed,
    Base64,
    Base32,
    Hex,
}

impl Form {
    /// Returns how far apart the indexed windows of a long pattern may be.
    ///
    /// Encoding stretches a value, so fewer windows find as much of it.
    pub fn widest_step(self) -> usize {
        match self {
            Self::Literal | Self::Reversed => 1,
            Self::Base64 => 2,
            Self::Base32 | Self::Hex => 3,
        }
    }

    /// Returns whether a value's blanks are still blanks in this form.
    pub fn keeps_blanks(self) -> bool {
        matches!(self, Self::Literal | Self::Reversed)
    }

    /// Returns whether this form may end in `=` signs.
    pub fn has_padding(self) -> bool {
        matches!(self, Self::Base64 | Self::Base32)
    }

    /// Returns whether `byte`, next to a pattern, could hold some bits of the value's edge.
    pub fn may_straddle(self, byte: u8) -> bool {
        match self {
            Self::Base64 => byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte),
            Self::Base32 => byte.is_ascii_alphanumeric(),
            Self::Literal | Self::Reversed | Self::Hex => false,
        }
    }
}

/// Calls `emit` with every form of `value` but the literal one. `value` must not be empty.
///
/// `scratch` is for the work, and the caller wipes it.
pub fn encodings(value: &[u8], scratch: &mut Vec<u8>, mut emit: impl FnMut(Form, &[u8])) {
    each_encoding(value, scratch, &mut |form, pattern| {
        if pattern.len() >= SHORTEST_ENCODED {
            emit(form, pattern);
        }
    });
}

fn each_encoding(value: &[u8], scratch: &mut Vec<u8>, emit: &mut impl FnMut(Form, &[u8])) {
    let needed = SCRATCH_PER_BYTE * (LEADING_ZEROS + value.len());
    if scratch.len() < needed {
        // It is wiped first, since growing may move it.
        scratch.zeroize();
        scratch.resize(needed, 0);
    }
    let (after_zeros, scratch) = scratch.split_at_mut(LEADING_ZEROS + value.len());
    after_zeros[..LEADING_ZEROS].fill(0);
    after_zeros[LEADING_ZEROS..].copy_from_slice(value);

    at_each_offset(
        after_zeros,
        &BASE64_NOPAD,
        BASE64_GROUP,
        scratch,
        |pattern| {
            emit(Form::Base64, pattern);
            if memchr::memchr2(b'+', b'/', pattern).is_some() {
                make_url_safe(pattern);
                emit(Form::Base64, pattern);
            }
        },
    );
    if value.len() > LONG_VALUE {
        return;
    }

    // The patterns above may be too short to count. These are longer, for a value that is encoded
    // on its own, or with the line end that `echo` adds.
    if value.len() < SHORTEST_ENCODED {
        emit(Form::Base64, BASE64.encode(value).as_bytes());
        emit(
            Form::Base64,
            BASE64.encode(&[value, b"\n"].concat()).as_bytes(),
        );
    }
    at_each_offset(
        after_zeros,
        &BASE32_NOPAD,
        BASE32_GROUP,
        scratch,
        |pattern| {
            emit(Form::Base32, pattern);
        },
    );
    emit(Form::Reversed, reversed(value, scratch));
    hex_encodings(value, scratch, emit);
}

/// Calls `emit`, for each offset that a value can have in a `group` of bytes, with the characters
/// that depend on the value alone. `after_zeros` is [`LEADING_ZEROS`] and then the value.
fn at_each_offset(
    after_zeros: &[u8],
    encoding: &Encoding,
    group: usize,
    scratch: &mut [u8],
    mut emit: impl FnMut(&mut [u8]),
) {
    let bits_per_character = encoding.bit_width();
    for offset in 0..group {
        let input = &after_zeros[LEADING_ZEROS - offset..];
        encoding.encode_mut(input, &mut scratch[..encoding.encode_len(input.len())]);

        let start = (offset * 8).div_ceil(bits_per_character);
        let end = input.len() * 8 / bits_per_character;
        emit(&mut scratch[start..end]);
    }
}

/// Rewrites `base64` in the alphabet for URLs.
fn make_url_safe(base64: &mut [u8]) {
    for byte in base64 {
        if *byte == b'+' {
            *byte = b'-';
        } else if *byte == b'/' {
            *byte = b'_';
        }
    }
}

/// Returns `value` backwards: by characters if it is UTF-8, as `rev` writes it, or else by bytes.
fn reversed<'s>(value: &[u8], scratch: &'s mut [u8]) -> &'s [u8] {
    let reversed = &mut scratch[..value.len()];
    reversed.copy_from_slice(value);

    // The bytes of each character are reversed twice, which leaves them in order.
    if let Ok(text) = str::from_utf8(value)
        && !text.is_ascii()
    {
        for (at, character) in text.char_indices() {
            reversed[at..at + character.len_utf8()].reverse();
        }
    }
    reversed.reverse();
    reversed
}

/// Calls `emit` with `value` in plain hex, as a C array, and as 16-bit words.
fn hex_encodings(value: &[u8], scratch: &mut [u8], emit: &mut impl FnMut(Form, &[u8])) {
    let (hex, scratch) = scratch.split_at_mut(2 * value.len());
    HEXLOWER.encode_mut(value, hex);
    emit(Form::Hex, hex);

    // `xxd -i` writes `0x61, 0x62`, with no comma after the last byte.
    for (cell, &[high, low]) in scratch.as_chunks_mut().0.iter_mut().zip(hex.as_chunks().0) {
        *cell = [b'0', b'x', high, low, b','];
    }
    emit(
        Form::Hex,
        &scratch[..value.len() * "0x61,".len() - ",".len()],
    );

    // `od -An -x` swaps the bytes of each pair, and a pair may start at the value's second byte.
    for skipped_digits in [0, 2] {
        let (pairs, _) = hex[skipped_digits..].as_chunks();
        for (cell, &[a, b, c, d]) in scratch.as_chunks_mut().0.iter_mut().zip(pairs) {
            *cell = [c, d, a, b];
        }
        emit(Form::Hex, &scratch[..pairs.as_flattened().len()]);
    }
}

/// Bytes that some syntax writes in another way, and how it writes them.
const REWRITES: [(u8, &str); 7] = [
    (b' ', "+"),         // a web form
    (b'$', "$$"),        // Compose and make
    (b'\'', r"'\''"),    // a shell
    (b'\'', r#"'"'"'"#), // Python's shlex
    (b'\'', "''"),       // SQL and YAML
    (b'"', r#""""#),     // CSV
    (b'\\', r"\\"),      // most languages
];

/// Returns the other spellings of `value` that no decoder turns back into it.
pub fn spellings(value: &[u8]) -> Vec<Vec<u8>> {
    if value.len() > LONG_VALUE || is_plain_word(value) {
        return Vec::new();
    }

    let mut spellings = Vec::new();
    for (special, rewritten) in REWRITES {
        if value.contains(&special) {
            let pieces: Vec<&[u8]> = value.split(|&byte| byte == special).collect();
            spellings.push(pieces.join(rewritten.as_bytes()));
        }
    }

    // A decoder that undoes real escapes also undoes what only looks like one inside the value.
    if let Some(unescaped) = escapes::unescaped(value) {
        spellings.push(unescaped);
    }

    // Skeletons and the decoder of UTF-16 deal only with ASCII.
    if !value.is_ascii() {
        let text = String::from_utf8_lossy(value);
        spellings.push(text.to_lowercase().into_bytes());
        spellings.push(text.to_uppercase().into_bytes());
        spellings.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        spellings.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());

        // A program may read it as Latin-1, and escape or print it as such.
        let as_latin1: String = value.iter().map(|&byte| char::from(byte)).collect();
        spellings.push(as_latin1.into_bytes());
    }

    spellings.retain(|spelling| !spelling.eq_ignore_ascii_case(value));
    spellings
}

/// Returns whether `value` has no byte that any syntax would rewrite.
fn is_plain_word(value: &[u8]) -> bool {
    value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(value: &str, wanted: Form) -> Vec<String> {
        let mut patterns = Vec::new();
        encodings(value.as_bytes(), &mut Vec::new(), |form, pattern| {
            if form == wanted {
                patterns.push(String::from_utf8(pattern.to_vec()).unwrap());
            }
        });
        patterns
    }

    #[test]
    fn base64_has_a_pattern_for_each_offset_and_alphabet() {
        assert_eq!(
            encoded("x7Qz9w", Form::Base64),
            ["eDdRejl3", "g3UXo5d", "4N1F6OX"]
        );
        assert_eq!(
            encoded("???>>>", Form::Base64)[..2],
            ["Pz8/Pj4+", "Pz8_Pj4-"]
        );
        assert_eq!(encoded("x7Qz", Form::Base64), ["eDdReg==", "eDdRego="]);
    }

    #[test]
    fn base32_is_covered_at_each_offset() {
        let patterns = encoded("x7Qz9w", Form::Base32);
        assert_eq!(patterns.len(), BASE32_GROUP);
        for (offset, pattern) in patterns.iter().enumerate() {
            let text = format!("{}x7Qz9w~", "~".repeat(offset));
            assert!(BASE32_NOPAD.encode(text.as_bytes()).contains(pattern));
        }
    }

    #[test]
    fn hex_is_plain_a_c_array_or_swapped_pairs() {
        let expected = [
            "6162636465",
            "0x61,0x62,0x63,0x64,0x65",
            "62616463",
            "63626564",
        ];
        assert_eq!(encoded("abcde", Form::Hex), expected);
    }

    #[test]
    fn a_value_is_reversed_by_characters_unless_it_is_short() {
        assert_eq!(encoded("abé€1", Form::Reversed), ["1€éba"]);
        assert!(encoded("abcde", Form::Reversed).is_empty());
    }

    #[test]
    fn a_very_long_value_gets_only_base64() {
        let value = "x$".repeat(LONG_VALUE);
        encodings(value.as_bytes(), &mut Vec::new(), |form, _| {
            assert_eq!(form, Form::Base64)
        });
        assert!(!encoded(&value, Form::Base64).is_empty());
        assert!(spellings(value.as_bytes()).is_empty());
    }

    #[test]
    fn a_value_is_spelled_as_other_syntaxes_write_it() {
        assert!(spellings(b"plain_Word-1").is_empty());
        assert_eq!(spellings(b"a b$"), [&b"a+b$"[..], b"a b$$"]);
        assert_eq!(spellings(b"a%41"), [b"aA"]);
        for expected in ["É".as_bytes(), b"\xe9\0", b"\0\xe9", "Ã©".as_bytes()] {
            assert!(
                spellings("é".as_bytes())
                    .iter()
                    .any(|spelling| spelling == expected)
            );
        }
    }
}
