//! A URL's user part.

use hushgate_core::text;

use super::{URL_CREDENTIAL, Weak};
use crate::findings::{FIRM_MATCH, Findings, Rank};

const LONGEST_AUTHORITY: usize = 2048;

/// `start` is just after `://`.
pub fn examine<'p>(text: &[u8], start: usize, weak: &'p [Weak], findings: &mut Findings<'p>) {
    let belongs = |byte: &&u8| {
        !matches!(
            byte,
            0..=b' ' | b'/' | b'"' | b'\'' | b'`' | b'<' | b'>' | b'\\' | 0xff
        )
    };
    let length = text[start..]
        .iter()
        .take(LONGEST_AUTHORITY)
        .take_while(belongs)
        .count();
    let authority = &text[start..start + length];
    let colon = memchr::memchr(b':', authority);
    if start + length == text.len() {
        let password = colon.map_or(&[][..], |colon| &authority[colon + 1..]);
        findings.undecided(start, false);
        findings.undecided(
            text.len() - password.len(),
            password.len() >= FIRM_MATCH && !password.contains(&b'@'),
        );
    }
    let Some(at) = memchr::memrchr(b'@', authority) else {
        return;
    };
    let colon = colon.filter(|&colon| colon < at);
    let user = &authority[..colon.unwrap_or(at)];
    if user.iter().any(|byte| b"?#[(".contains(byte)) {
        return;
    }
    if user.len() >= 20
        && user.iter().any(u8::is_ascii_digit)
        && !user.iter().any(|byte| b".%".contains(byte))
        && text::is_random(user, 55)
    {
        findings.add(start..start + user.len(), URL_CREDENTIAL, Rank::Position);
    }
    let Some(range) = colon.map(|colon| start + colon + 1..start + at) else {
        return;
    };
    let password = &text[range.clone()];
    if let Some(weak) = weak.iter().find(|weak| weak.value.expose() == password) {
        findings.add(range, &weak.label, Rank::Weak);
    } else if !is_placeholder(password) {
        findings.add(range, URL_CREDENTIAL, Rank::Position);
    }
}

/// Whether `password` is what documentation, tests and templates put in a password's place.
pub fn is_placeholder(password: &[u8]) -> bool {
    const STOCK: [&str; 15] = [
        "pass", "password", "passwd", "pwd", "pw", "secret", "token", "key", "user", "foo", "bar",
        "baz", "test", "abc", "sesame",
    ];
    let decoded = crate::views::escapes::decoded(password);
    let password = decoded.as_deref().unwrap_or(password);
    let words = || text::words(password).map(|word| &password[word]);
    let is_stock = |word: &[u8]| {
        STOCK
            .iter()
            .any(|stock| word.eq_ignore_ascii_case(stock.as_bytes()))
    };
    let is_template =
        password.iter().any(|byte| b"{}".contains(byte)) || password.starts_with(b"$(");
    // Random letters in both cases fall apart into many short words.
    let is_prose = words().filter(|word| word.len() < 3).count() <= 2
        && words().all(|word| word.len() < 3 || text::is_common_word(word))
        && password
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"-_ ".contains(byte));
    password.len() < 6
        || is_template
        || is_prose
        || password
            .iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .eq(b"mypassword")
        || (password.ends_with(b"password") && password.iter().all(u8::is_ascii_lowercase))
        || text::is_slot(password)
        || text::is_sample(password)
        || !password.iter().any(u8::is_ascii_alphanumeric)
        || (words().any(is_stock) && text::surprises(password, 0..password.len()) <= 3)
}
