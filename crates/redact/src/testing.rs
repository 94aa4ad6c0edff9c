//! Made-up values and assertions that the unit tests share.

use std::sync::Arc;

use crate::{Builder, Labels, Masker, Role, Stream};

/// A made-up secret with no word and no provider's prefix in it.
pub const VALUE: &str = "Zq81Lm42Rt07Vw55Hk96Tb10";

/// Returns `length` bytes of `alphabet` that look random, and are the same on every run.
pub fn drawn_from(alphabet: &[u8], length: usize) -> Vec<u8> {
    let mut state = 7u64;
    let mut bytes = Vec::new();
    for _ in 0..length {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        bytes.push(alphabet[(state >> 33) as usize % alphabet.len()]);
    }
    bytes
}

/// Returns `length` letters and digits that look random. With no vowels, they spell no word.
pub fn random(length: usize) -> String {
    let alphabet = b"BCDFGHJKLMNPQRSTVWZbcdfghjklmnpqrstvwz0123456789";
    String::from_utf8(drawn_from(alphabet, length)).unwrap()
}

/// Returns `length` scrambled bytes, of any value.
pub fn scrambled(length: u32) -> Vec<u8> {
    (0..length)
        .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9E37_79B1) >> 24) as u8)
        .collect()
}

/// Returns a made-up token with the shape of GitHub's.
pub fn github_token() -> String {
    format!("{}{}", "ghp_", random(36))
}

/// Returns a masker that knows `value` as the key `K`.
pub fn masker_of(value: &str) -> Masker {
    let mut builder = Builder::default();
    builder.secret("K", value.as_bytes(), Role::Value);
    builder.build()
}

/// Returns `text` as `masker` masks it.
pub fn mask(masker: &Masker, text: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(&masker.mask(text.as_ref(), &mut Labels::new())).into_owned()
}

/// Asserts that a masker with no known values gives `secret` a marker with `label` wherever
/// `template` has `<>`, and changes nothing else.
#[track_caller]
pub fn assert_found(template: &str, secret: &str, label: &str) {
    let expected = template.replace("<>", &crate::marker::marker(label));
    assert_masked_as(&template.replace("<>", secret), &expected);
}

/// Asserts what a masker with no known values makes of `text`: whole, byte by byte, and twice.
#[track_caller]
fn assert_masked_as(text: &str, expected: &str) {
    let masker = Arc::new(Builder::default().build());
    assert_eq!(mask(&masker, text), expected);
    assert_eq!(mask(&masker, expected), expected, "masked twice");

    let mut stream = Stream::new(masker);
    let mut out = Vec::new();
    for byte in text.bytes() {
        stream.push(&[byte], &mut out);
    }
    stream.finish(&mut out);
    assert_eq!(String::from_utf8_lossy(&out), expected, "byte by byte");
}

/// Asserts that a masker with no known values leaves `text` as it is.
#[track_caller]
pub fn assert_left_alone(text: &str) {
    assert_masked_as(text, text);
}
