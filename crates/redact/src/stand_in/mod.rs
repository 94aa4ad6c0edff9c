//! Makes and recognises stand-ins. A *stand-in* is a fake that takes a secret's place in a file.
//!
//! It keeps the value's public prefix, length and alphabet, so that programs accept it, and it
//! carries a *mark* by which it is recognised. [`secret_part`] says which part of a value to
//! replace, and [`make`] fills in a template for that part, with noise for each `?`:
//!
//! ```text
//! value      base64:q3Zt8LmV0xKp2RwN7cY=
//! template          HUSHFAKE??????????A=
//! stand-in   base64:HUSHFAKE7K2M9QX4TBA=
//! ```
//!
//! Security property: a stand-in tells nothing about the secret part but its length and its kind
//! (hexadecimal, a UUID, padded base64 or several lines).
//!
//! Stand-ins are stored in people's files, and are matched with their values by making them again.
//! So the result for a given value and noise must never change. The tests pin it.

mod keys;

use std::ops::Range;

use memchr::memmem;

pub use self::keys::{CURVE_NAMES, KEY_MARK, after_parameters, has_key, key_ranges};
use crate::{runs, shapes};

/// The mark of a stand-in that may have any letter.
pub const MARK: &str = "HUSHFAKE";
const HEX_MARK: &str = "fa4efa4efa4e";
const UUID_MARK: &str = "fa4efa4e-fa4e-";
const MARKS: [&str; 3] = [MARK, HEX_MARK, UUID_MARK];

/// The length from which a stand-in is as long as its secret. The length of a shorter value is
/// itself a secret, and would leave too little room after the mark.
const SHORTEST_KEPT_LENGTH: usize = 16;
/// The length of the stand-in for a shorter secret.
const LENGTH_FOR_SHORT: usize = 20;
/// The length of the stand-in for a secret of several lines: one line of a PEM block.
const LENGTH_FOR_LINES: usize = 64;
/// The length from which a hexadecimal secret gets a hexadecimal stand-in.
const SHORTEST_HEX: usize = 24;
/// The fewest bytes that must follow a prefix for it to count as public.
const SHORTEST_AFTER_PREFIX: usize = 12;

const UUID_LENGTH: usize = 36;
const UUID_DASHES: [usize; 4] = [8, 13, 18, 23];

const HEX_DIGITS: &[u8] = b"0123456789abcdef";
const DIGITS_AND_CAPITALS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Words before a value that say how it is used, and are no secret.
const PUBLIC_WORDS: [&str; 2] = ["base64:", "Bearer "];

/// The line ends that are trimmed from the body of a PEM block, each at most once and in this
/// order. In JSON that is itself quoted, a line end is escaped twice.
const LINE_ENDS: [&[u8]; 7] = [b"\r", br"\\r", br"\r", b"\n", br"\\n", br"\n", b"\r"];

/// Returns whether `text` holds the mark of a stand-in.
pub fn is_in(text: &[u8]) -> bool {
    // Each mark starts with one of these two bytes.
    let has_plain_mark = memchr::memchr2_iter(b'H', b'f', text).any(|at| {
        MARKS
            .iter()
            .any(|mark| text[at..].starts_with(mark.as_bytes()))
    });
    has_plain_mark || keys::has_encoded_mark(text)
}

/// Returns the words of `text` that are not stand-ins. Some of them may be empty.
pub fn others(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut stretches = Vec::new();
    let mut start = 0;
    for key in key_ranges(text) {
        stretches.push(&text[start..key.start.max(start)]);
        start = key.end;
    }
    stretches.push(&text[start..]);

    let words = stretches.into_iter().flat_map(|stretch| {
        stretch.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-.+/".contains(byte))
    });
    words.filter(|word| !is_in(word))
}

/// Returns the part of `value` that a stand-in replaces.
///
/// That is the body of a PEM block, what follows a public prefix, or else all of the value.
pub fn secret_part(value: &[u8]) -> Range<usize> {
    if let Some(body) = pem_body(value) {
        return without_line_ends(value, body);
    }

    let word = PUBLIC_WORDS
        .iter()
        .find(|word| value.starts_with(word.as_bytes()));
    let after_word = word.map_or(0, |word| word.len());
    let public = after_word + shapes::random_part(&value[after_word..]).start;

    // A password may start like a token by chance.
    let is_token = value.len() - public >= SHORTEST_AFTER_PREFIX;
    if is_token {
        public..value.len()
    } else {
        0..value.len()
    }
}

/// Returns what lies between the first and the last line of `value`, if it is a PEM block.
fn pem_body(value: &[u8]) -> Option<Range<usize>> {
    let after_begin = value.strip_prefix(b"-----BEGIN")?;
    let title_length = memmem::find(after_begin, b"-----")?;
    let start = b"-----BEGIN".len() + title_length + b"-----".len();
    match memmem::rfind(&value[start..], b"-----END") {
        Some(length) => Some(start..start + length),
        None => Some(start..value.len()),
    }
}

fn without_line_ends(value: &[u8], mut body: Range<usize>) -> Range<usize> {
    for line_end in LINE_ENDS {
        if value[body.clone()].starts_with(line_end) {
            body.start += line_end.len();
        }
        if value[body.clone()].ends_with(line_end) {
            body.end -= line_end.len();
        }
    }
    body
}

/// Returns the stand-in for `secret`, which is the [`secret_part`] of a value.
///
/// `noise` must be endless, and is all that the result's own characters come from. One byte of it
/// is used up for each character of the result, those of the mark included.
pub fn make(secret: &[u8], noise: impl Iterator<Item = u8>) -> String {
    let Template { text, alphabet } = Template::of(secret);
    let mut stand_in = String::with_capacity(text.len());
    for (character, random) in text.chars().zip(noise) {
        if character == '?' {
            stand_in.push(char::from(alphabet[usize::from(random) % alphabet.len()]));
        } else {
            stand_in.push(character);
        }
    }
    stand_in
}

/// The fixed characters of a stand-in.
struct Template {
    /// The stand-in, with `?` for each character that noise chooses.
    text: String,
    /// The characters that may replace a `?`.
    alphabet: &'static [u8],
}

impl Template {
    /// Returns the template that suits `secret`.
    fn of(secret: &[u8]) -> Self {
        let length = secret.len();
        if is_uuid(secret) {
            // The `4` and the `8` make it a valid UUID of version 4.
            return Self::hex(format!("{UUID_MARK}4???-8???-????????????"));
        }
        if length >= SHORTEST_HEX && secret.iter().all(u8::is_ascii_hexdigit) {
            return Self::hex(filled(HEX_MARK, length));
        }
        if secret.contains(&b'\n') || memmem::find(secret, br"\n").is_some() {
            return Self::alphanumeric(filled(MARK, LENGTH_FOR_LINES));
        }
        if length < SHORTEST_KEPT_LENGTH {
            return Self::alphanumeric(filled(MARK, LENGTH_FOR_SHORT));
        }

        let padding = base64_padding(secret);
        if padding > 0 {
            // Base64's last character must leave no bits over, and `A` has none set.
            let head = filled(MARK, length - padding - 1);
            return Self::alphanumeric(format!("{head}A{}", "=".repeat(padding)));
        }
        Self::alphanumeric(filled(MARK, length))
    }

    fn hex(text: String) -> Self {
        Self {
            text,
            alphabet: HEX_DIGITS,
        }
    }

    fn alphanumeric(text: String) -> Self {
        Self {
            text,
            alphabet: DIGITS_AND_CAPITALS,
        }
    }
}

/// Returns `mark`, filled up to `length` with `?`.
fn filled(mark: &str, length: usize) -> String {
    format!("{mark:?<length$}")
}

fn is_uuid(secret: &[u8]) -> bool {
    secret.len() == UUID_LENGTH
        && secret.iter().enumerate().all(|(at, &byte)| {
            if UUID_DASHES.contains(&at) {
                byte == b'-'
            } else {
                byte.is_ascii_hexdigit()
            }
        })
}

/// Returns how many `=` pad `secret`, if it has the length of padded base64.
fn base64_padding(secret: &[u8]) -> usize {
    if secret.len().is_multiple_of(4) {
        runs::trailing(secret, 2, |byte| byte == b'=')
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    /// Returns `value` with a stand-in for its secret part.
    fn replaced(value: &str, noise: impl Iterator<Item = u8>) -> String {
        let part = secret_part(value.as_bytes());
        let stand_in = make(&value.as_bytes()[part.clone()], noise);
        [&value[..part.start], &stand_in, &value[part.end..]].concat()
    }

    #[test]
    fn a_stand_in_keeps_the_shape_and_nothing_else() {
        let pairs = [
            (
                format!("{}{}", "ghp_", "aZ3".repeat(12)),
                format!("{}{MARK}{}", "ghp_", "1".repeat(28)),
            ),
            ("c0".repeat(12), "fa4efa4efa4e111111111111".to_owned()),
            (
                "123e4567-e89b-12d3-a456-426614174000".to_owned(),
                "fa4efa4e-fa4e-4111-8111-111111111111".to_owned(),
            ),
            (
                format!("base64:{}=", "x".repeat(19)),
                format!("base64:{MARK}1111111111A="),
            ),
            ("sk-é!".to_owned(), format!("{MARK}111111111111")),
            (
                "-----BEGIN A-----\r\nab\r\ncd\r\n-----END A-----".to_owned(),
                format!("-----BEGIN A-----\r\n{MARK:1<64}\r\n-----END A-----"),
            ),
        ];
        for (value, expected) in pairs {
            assert_eq!(replaced(&value, iter::repeat(1)), expected);
            assert!(is_in(expected.as_bytes()));
        }
    }

    /// People's files hold stand-ins that were made this way. Never change an expected text.
    #[test]
    fn stored_stand_ins_are_made_again_byte_for_byte() {
        let lines = "HUSHFAKE89ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789ABCDEFGHIJKLMNOPQR";
        let pinned = [
            ("x".repeat(15), "HUSHFAKE89ABCDEFGHIJ"),
            ("x".repeat(16), "HUSHFAKE89ABCDEF"),
            ("c".repeat(23), "HUSHFAKE89ABCDEFGHIJKLM"),
            ("C".repeat(24), "fa4efa4efa4ecdef01234567"),
            (
                "123E4567-e89b-12d3-a456-426614174000".to_owned(),
                "fa4efa4e-fa4e-4f01-8456-89abcdef0123",
            ),
            ("x".repeat(19) + "=", "HUSHFAKE89ABCDEFGHA="),
            ("x".repeat(17) + "===", "HUSHFAKE89ABCDEFGA=="),
            ("x".repeat(18) + "=", "HUSHFAKE89ABCDEFGHI"),
            ("a\nb".to_owned(), lines),
            (r"a\nb".to_owned(), lines),
            (
                format!("Bearer {}", "x".repeat(16)),
                "Bearer HUSHFAKE89ABCDEF",
            ),
            (
                format!("Bearer {}", "x".repeat(12)),
                "Bearer HUSHFAKE89ABCDEFGHIJ",
            ),
            (format!("Bearer {}", "x".repeat(11)), "HUSHFAKE89ABCDEFGH"),
        ];
        for (value, expected) in pinned {
            assert_eq!(replaced(&value, 0..=u8::MAX), expected, "{value}");
        }
        assert_eq!(make(b"x", iter::repeat(u8::MAX)), "HUSHFAKE333333333333");
    }

    #[test]
    fn the_secret_part_of_a_pem_block_is_its_body_however_lines_end() {
        for line_end in ["\n", "\r\n", r"\n", r"\\n"] {
            let value = format!("-----BEGIN A-----{line_end}body{line_end}-----END A-----\n");
            assert_eq!(
                &value[secret_part(value.as_bytes())],
                "body",
                "{line_end:?}"
            );
        }
        assert_eq!(secret_part(b"-----BEGIN A-----\ncut"), 18..21);

        // Of an escaped `\r\n` after the body, the `\r` is replaced with it.
        let value = r"-----BEGIN A-----\r\nbody\r\n-----END A-----";
        assert_eq!(&value[secret_part(value.as_bytes())], r"body\r");
    }

    #[test]
    fn only_a_whole_mark_in_its_own_letter_case_counts() {
        for text in ["hushfake", "HUSHFAK", "fa4efa4efa4", "fa4efa4e-fa4e"] {
            assert!(!is_in(text.as_bytes()), "{text}");
        }
        assert_eq!(
            Vec::from_iter(others(b"app:a-HUSHFAKE12@db")),
            [&b"app"[..], b"db"]
        );
    }
}
