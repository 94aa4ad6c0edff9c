//! Fakes that take a secret's place. One keeps the public prefix, the length and the alphabet, and carries a mark.

use std::ops::Range;

use memchr::memmem;

use crate::shapes;

pub const MARK: &str = "HUSHFAKE";
/// For any value, a hexadecimal one, and a UUID.
const MARKS: [&str; 3] = [MARK, "fa4efa4efa4e", "fa4efa4e-fa4e-"];
/// The length of a shorter value is itself a secret, and would leave too little room after the mark.
const SHORTEST: usize = 16;

pub fn is_in(text: &[u8]) -> bool {
    memchr::memchr2_iter(b'H', b'f', text).any(|at| {
        MARKS
            .iter()
            .any(|mark| text[at..].starts_with(mark.as_bytes()))
    })
}

/// The words of `text` that are no stand-ins.
pub fn others(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-.+/".contains(byte))
        .filter(|word| !is_in(word))
}

/// The part of `value` that a stand-in replaces.
pub fn secret_part(value: &[u8]) -> Range<usize> {
    if let Some(title) = value
        .strip_prefix(b"-----BEGIN")
        .and_then(|rest| memmem::find(rest, b"-----"))
    {
        let start = title + b"-----BEGIN-----".len();
        let mut body = start
            ..memmem::rfind(&value[start..], b"-----END").map_or(value.len(), |end| start + end);
        // In JSON that is itself quoted, a line end is escaped twice.
        for gap in [&b"\r"[..], br"\\r", br"\r", b"\n", br"\\n", br"\n", b"\r"] {
            body.start += if value[body.clone()].starts_with(gap) {
                gap.len()
            } else {
                0
            };
            body.end -= if value[body.clone()].ends_with(gap) {
                gap.len()
            } else {
                0
            };
        }
        return body;
    }
    let word = ["base64:", "Bearer "]
        .iter()
        .find(|word| value.starts_with(word.as_bytes()))
        .map_or(0, |word| word.len());
    let public = word + shapes::random_part(&value[word..]).start;
    // A password may start like a token by chance.
    let is_token = value.len() - public >= 12;
    if is_token {
        public..value.len()
    } else {
        0..value.len()
    }
}

/// For a [`secret_part`]. `noise` must be endless, and is all that the result's own characters come from.
pub fn make(secret: &[u8], noise: impl Iterator<Item = u8>) -> String {
    let is_hex = |byte: &u8| byte.is_ascii_hexdigit();
    let is_uuid = secret.len() == 36
        && secret.iter().enumerate().all(|(at, byte)| {
            if [8, 13, 18, 23].contains(&at) {
                *byte == b'-'
            } else {
                is_hex(byte)
            }
        });
    let padding = secret
        .iter()
        .rev()
        .take(2)
        .take_while(|&&byte| byte == b'=' && secret.len().is_multiple_of(4))
        .count();
    let (pattern, letters) = match secret.len() {
        _ if is_uuid => (format!("{}4???-8???-{}", MARKS[2], "?".repeat(12)), 16),
        length @ 24.. if secret.iter().all(is_hex) => (format!("{:?<length$}", MARKS[1]), 16),
        _ if secret.contains(&b'\n') || memmem::find(secret, b"\\n").is_some() => {
            (format!("{MARK:?<64}"), 36)
        }
        ..SHORTEST => (format!("{MARK:?<20}"), 36),
        // Base64's last character must leave no bits over.
        length if padding > 0 => (
            format!("{MARK:?<0$}A{1}", length - padding - 1, "=".repeat(padding)),
            36,
        ),
        length => (format!("{MARK:?<length$}"), 36),
    };
    let alphabet = if letters == 16 {
        &b"0123456789abcdef"[..]
    } else {
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    };
    pattern
        .chars()
        .zip(noise)
        .map(|(c, random)| {
            if c == '?' {
                char::from(alphabet[usize::from(random) % letters])
            } else {
                c
            }
        })
        .collect()
}

#[test]
fn a_stand_in_keeps_the_shape_and_nothing_else() {
    let fake = |value: &str| {
        let part = secret_part(value.as_bytes());
        [
            &value[..part.start],
            &make(&value.as_bytes()[part.clone()], std::iter::repeat(1)),
            &value[part.end..],
        ]
        .concat()
    };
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
    pairs.iter().for_each(|(value, expected)| {
        assert!(
            fake(value) == *expected && is_in(expected.as_bytes()),
            "{}",
            fake(value)
        )
    });
}
