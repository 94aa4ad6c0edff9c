//! Unknown secrets that their provider gave a recognisable shape. A match needs a word boundary and randomness.

mod checksum;
mod prefixes;
mod table;

use std::ops::Range;

use hushgate_core::text;

use self::prefixes::candidates;
use self::table::SHAPES;
use crate::classes::{Class, Classified};
use crate::findings::{FIRM_MATCH, Findings, Rank};

const SHORTEST_TOKEN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    Hex,
    /// Capitals and digits.
    Capitals,
    Alphanumeric,
    /// Alphanumerics, `_` and `-`.
    Word,
    /// The same, and `.`.
    Dotted,
    /// Either base64 alphabet, with padding.
    Base64,
}

impl Alphabet {
    const fn holds(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::Word => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'),
            Self::Dotted => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'),
            Self::Base64 => {
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'=')
            }
        }
    }
}

/// A label, the prefixes, and the alphabet and the least and greatest length of what follows a prefix.
struct Shape(
    &'static str,
    &'static [&'static str],
    Alphabet,
    usize,
    usize,
);

/// Looks at every word, and at `more_starts`.
pub fn find(input: &Classified, more_starts: impl Iterator<Item = usize>, findings: &mut Findings) {
    let text = input.text;
    let may_start = |start: usize| prefixes::may_start(&text[start..]);
    input.each_run::<SHORTEST_TOKEN>(Class::Token, may_start, |start| {
        examine(text, start, true, findings)
    });
    let starts_word = |&at: &usize| at == 0 || !text[at - 1].is_ascii_alphanumeric();
    let too_short_so_far =
        (text.len().saturating_sub(SHORTEST_TOKEN)..text.len()).filter(starts_word);
    let paused = findings.end == crate::findings::End::Paused;
    for start in more_starts.chain(too_short_so_far.filter(|_| paused)) {
        if prefixes::may_start(&text[start..]) {
            examine(text, start, false, findings);
        }
    }
}

/// Base64 holds every short prefix sooner or later, after a `+`, `/`, `-` or `_`.
fn is_inside_blob(text: &[u8], start: usize) -> bool {
    if ["sha256=", "sha256=-", "sha256=_"]
        .iter()
        .any(|lead| text[..start].ends_with(lead.as_bytes()))
    {
        return true;
    }
    let Some(before) = start.checked_sub(24).map(|from| &text[from..start]) else {
        return false;
    };
    let mixed =
        before.iter().any(u8::is_ascii_uppercase) && before.iter().any(u8::is_ascii_lowercase);
    mixed
        && before
            .iter()
            .all(|&byte| byte != b'=' && Alphabet::Base64.holds(byte))
        && (before.ends_with(b"+") && before.windows(4).any(|zeros| zeros == b"AAAA")
            || text::is_random(before, 60))
}

#[inline(never)]
fn examine(text: &[u8], start: usize, may_be_in_blob: bool, findings: &mut Findings) {
    for (&Shape(label, _, alphabet, least, most), prefix) in candidates(&text[start..]) {
        let from = start + prefix.len();
        // The length of a checksummed token bounds the work inside a blob.
        let most = if may_be_in_blob && most > 400 && is_inside_blob(text, start) {
            400
        } else {
            most
        };
        let run = text[from..]
            .iter()
            .take(most + 1)
            .take_while(|&&byte| alphabet.holds(byte))
            .count();
        let body = &text[from..from + run];
        let is_proved = || checksum::is_right(&text[start..from + run], prefix.len());
        if may_be_in_blob && is_inside_blob(text, start) && !is_proved() {
            return;
        }
        if from + run == text.len() && run <= most {
            findings.undecided(
                start,
                prefix.len() + run >= FIRM_MATCH && text::is_random(body, 40),
            );
        }
        // A full stop after a token ends the sentence.
        let body = &body[..body
            .iter()
            .rposition(|&byte| byte != b'.')
            .map_or(0, |last| last + 1)];
        let ends_word = !text
            .get(from + body.len())
            .is_some_and(u8::is_ascii_alphanumeric);
        if (least..=most).contains(&body.len())
            && ends_word
            && (is_token(label, &text[..start], prefix, body) || is_proved())
        {
            // A webhook's host is public.
            let start = if prefix.contains('/') { from } else { start };
            return findings.add(start..from + body.len(), label, Rank::Shape);
        }
    }
}

fn is_token(label: &str, before: &[u8], prefix: &str, body: &[u8]) -> bool {
    match label {
        "jwt" => {
            signature(body).is_some_and(|at| text::is_random(&body[at..], 50))
                && !is_sample_jwt(body)
        }
        // So few capitals often spell something by chance.
        "aws-key" if body.iter().any(u8::is_ascii_digit) => text::is_random(body, 5),
        "telegram-bot-token" => {
            matches!(before, [.., b'0'..=b'9', b':']) && text::is_random(body, 50)
        }
        // An identifier can follow a short prefix by chance, but it seldom has digits and is never this random.
        _ if prefix.len() <= 3 => {
            let mixed =
                body.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 >= body.len();
            (mixed || body.iter().any(u8::is_ascii_digit)) && text::is_random(body, 55)
        }
        _ => text::is_random(body, 40),
    }
}

/// Where the third part of a JSON Web Token starts.
fn signature(token: &[u8]) -> Option<usize> {
    let mut dots = memchr::memchr_iter(b'.', token);
    let (first, second) = (dots.next()?, dots.next()?);
    (token[first..].starts_with(b".ey") && token.len() - second > 16).then_some(second + 1)
}

/// One whose signature is left out or made up opens nothing.
pub fn is_unsigned_jwt(token: &[u8]) -> bool {
    let mut parts = token.split(|&byte| byte == b'.');
    matches!([(); 4].map(|()| parts.next()), [Some([b'e', b'y', b'J', ..]), Some([b'e', b'y', b'J', ..]), Some(last), None] if last.len() < 16 || !text::is_random(last, 30))
}

/// The claims of the tokens that the RFCs and jwt.io print.
pub fn is_sample_jwt(token: &[u8]) -> bool {
    let Some(claims) = token.split(|&byte| byte == b'.').nth(1) else {
        return false;
    };
    let claims = data_encoding::BASE64URL_NOPAD
        .decode(claims)
        .unwrap_or_default();
    [r#""1234567890""#, r#""John Doe""#, r#""iss":"joe""#]
        .iter()
        .any(|sign| memchr::memmem::find(&claims, sign.as_bytes()).is_some())
}

/// The kind of provider token that `value` is, as a whole.
pub fn token_label(value: &[u8]) -> Option<&'static str> {
    let mut findings = Findings::new(crate::findings::End::Closed);
    if value.len() >= SHORTEST_TOKEN {
        examine(value, 0, false, &mut findings);
    }
    findings
        .spans
        .first()
        .filter(|span| span.range.end == value.len())
        .map(|span| span.label)
}

pub fn is_label(label: &str) -> bool {
    SHAPES.iter().any(|shape| shape.0 == label)
}

/// Whether `line` frames a PEM block.
pub fn is_armour(line: &[u8]) -> bool {
    line.starts_with(b"-----") && line.ends_with(b"-----")
}

/// The part of `value` that other values of its kind do not share.
pub fn random_part(value: &[u8]) -> Range<usize> {
    if value.starts_with(b"-----BEGIN") {
        // The first bytes of the body name the algorithm, in certificates too.
        let body = memchr::memmem::find(&value[5..], b"-----").map_or(0, |header| header + 10);
        let end = memchr::memmem::rfind(value, b"-----END").unwrap_or(value.len());
        return body + (end.saturating_sub(body) / 3).min(64)..end;
    }
    let public = match signature(value) {
        Some(signature) if value.starts_with(b"eyJ") => signature,
        _ => candidates(value)
            .map(|(_, prefix)| prefix.len())
            .max()
            .unwrap_or(0),
    };
    public..value.len()
}

#[test]
fn every_shape_matches_a_token_of_its_own_making() {
    let mut seed = 1u64;
    for &Shape(label, prefixes, alphabet, least, _) in
        SHAPES.iter().filter(|shape| shape.0 != "jwt")
    {
        let letters: Vec<u8> = (0..128)
            .filter(|&byte: &u8| byte.is_ascii_alphanumeric() && alphabet.holds(byte))
            .collect();
        for prefix in prefixes {
            assert!(prefix.len() + least >= SHORTEST_TOKEN, "{prefix}");
            let body = (0..least).map(|_| {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                letters[(seed >> 33) as usize % letters.len()]
            });
            let text: Vec<u8> = b"12345:"
                .iter()
                .copied()
                .chain(prefix.bytes())
                .chain(body)
                .chain(*b", x")
                .collect();
            let masker = crate::Builder::default().build();
            let found = masker.find(&text);
            assert_eq!(
                found
                    .iter()
                    .map(|found| (found.label, found.range.end))
                    .collect::<Vec<_>>(),
                [(label, text.len() - 3)]
            );
        }
    }
}
