//! Values that follow a telling name: authorization headers, credential helpers' answers, and random literals.

use std::ops::Range;

use hushgate_core::name::{self, Hint};
use hushgate_core::text;

use super::{AUTHORIZATION, Assignment, PASSWORD, SECRET};
use crate::classes::Classified;
use crate::findings::{FIRM_MATCH, Findings, Rank};

const LONGEST_NAME: usize = 64;

/// Looks at the name that has a keyword at `keyword`, and returns where that name ends.
pub fn examine(input: &Classified, keyword: usize, findings: &mut Findings) -> usize {
    let text = input.text;
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let end = keyword + text[keyword..].iter().take(LONGEST_NAME).take_while(in_name).count();
    if !matches!(text.get(end), Some(b' ' | b'\t' | b'=' | b':' | b'"' | b'\'' | b'>')) {
        return end;
    }
    let start = keyword - text[..keyword].iter().rev().take(LONGEST_NAME).take_while(in_name).count();
    let lower = &input.lower[start..end];
    if lower == b"bearer" && text[end] == b' ' {
        let token = credential(text, end + 1);
        judge(text, token, AUTHORIZATION, findings, |token| token.len() >= 16 && text::is_random(token, 45));
    } else if let Some(assignment) = Assignment::after(text, start..end) {
        if lower.ends_with(b"authorization") {
            authorization(text, assignment.start, findings);
        } else if let Some(value) = helper_answer(text, start..end, assignment.start) {
            judge(text, value, PASSWORD, findings, |password| !super::url::is_placeholder(password));
        } else if assignment.start < text.len() {
            let is_secret = |value: &[u8]| is_literal(text, &assignment, value) && suits(text, start..end, value);
            judge(text, assignment.word(text), SECRET, findings, is_secret);
        }
    }
    end
}

fn judge(
    text: &[u8],
    value: Range<usize>,
    label: &'static str,
    findings: &mut Findings,
    is_secret: impl Fn(&[u8]) -> bool,
) {
    let bytes = &text[value.clone()];
    if value.end == text.len() {
        findings.undecided(value.start, bytes.len() >= FIRM_MATCH && text::is_random(bytes, 30));
    }
    if !bytes.is_empty() && is_secret(bytes) {
        findings.add(value, label, Rank::Position);
    }
}

/// The characters that RFC 9110 allows in a credential, and the few more that providers use.
fn credential(text: &[u8], start: usize) -> Range<usize> {
    let belongs = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-._~+/=:|!%".contains(byte);
    start..start + text[start..].iter().take(16 * 1024).take_while(belongs).count()
}

fn authorization(text: &[u8], start: usize, findings: &mut Findings) {
    let first = credential(text, start);
    let scheme = &text[first.clone()];
    let has_scheme = scheme.len() <= 16 && text.get(first.end) == Some(&b' ');
    let value = if has_scheme { credential(text, first.end + 1) } else { first };
    judge(text, value, AUTHORIZATION, findings, |value| {
        if has_scheme
            && scheme.eq_ignore_ascii_case(b"basic")
            && let Ok(pair) = data_encoding::BASE64.decode(value)
        {
            let mut fields = pair.splitn(2, |&byte| byte == b':').map(super::url::is_placeholder);
            let (user, password) = (fields.next(), fields.next());
            return password.is_some() && (password == Some(false) || (user == Some(false) && pair.ends_with(b":")));
        }
        value.len() >= FIRM_MATCH
            && !value.starts_with(b"Credential=")
            && has_digit_or_capitals(value)
            && text::is_random(value, 30)
    });
}

/// git's helpers answer `username=…⏎password=…`, and Docker's `"Username":"…","Secret":"…"`.
fn helper_answer(text: &[u8], name: Range<usize>, start: usize) -> Option<Range<usize>> {
    let before = &text[name.start.saturating_sub(300)..name.start];
    let terminators: &[u8] = match &text[name.start..start] {
        b"password=" => {
            let previous = before.strip_suffix(b"\n")?.rsplit(|&byte| byte == b'\n').next()?;
            previous.starts_with(b"username=").then_some(b"\r\n")?
        }
        b"Secret\":\"" | b"Secret\": \"" => memchr::memmem::find(before, b"\"Username\":").and(Some(b"\"\n"))?,
        _ => return None,
    };
    Some(start..start + text[start..].iter().take(16 * 1024).take_while(|byte| !terminators.contains(byte)).count())
}

fn has_digit_or_capitals(value: &[u8]) -> bool {
    let capitals = value.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    value.iter().any(u8::is_ascii_digit) || (value.len() / 4..=value.len() * 3 / 4).contains(&capitals)
}

/// Whether `value` is data, and not an expression, a path, a version or the start of a sentence.
fn is_literal(text: &[u8], assignment: &Assignment, value: &[u8]) -> bool {
    if value.len() < FIRM_MATCH || !has_digit_or_capitals(value) || !value.iter().any(u8::is_ascii_alphabetic) {
        return false;
    }
    let is_whole = match assignment.quote {
        Some(_) => text.get(assignment.start + value.len()) != Some(&b' '),
        None => !value.iter().any(|byte| b"([{".contains(byte)) && value[0].is_ascii_alphanumeric(),
    };
    let opens = |signs: &[&str]| signs.iter().any(|sign| value.starts_with(sign.as_bytes()));
    let holds = |signs: &[&str]| signs.iter().any(|sign| memchr::memmem::find(value, sign.as_bytes()).is_some());
    let is_version =
        matches!(value, [b'0'..=b'9', b'.', ..] | [b'^' | b'~' | b'v' | b'0'..=b'9', b'0'..=b'9', b'.', ..]);
    is_whole
        && !is_version
        && !text::is_slot(value)
        && !opens(&["./", "../", "~/", "sha1", "sha256", "sha384", "sha512", "arn:", "$2a$", "$2b$", "$2y$", "$argon2"])
        && !holds(&["://", "${", "{{", "::", "...", "(?", "[^", "A-Z", "a-z", "0-9"])
}

/// Whether the name promises a secret, and `value` is long and random enough to be that kind.
fn suits(text: &[u8], name: Range<usize>, value: &[u8]) -> bool {
    let is_path = text[..name.start].ends_with(b"/");
    let name = &text[name];
    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    let words: Vec<&str> = text::words(name).map(|word| &lower[word]).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let describes_no_secret = has(&[
        "public",
        "pub",
        "publishable",
        "hash",
        "hashed",
        "digest",
        "checksum",
        "fingerprint",
        "next",
        "page",
        "continuation",
        "pagination",
        "sync",
        "idempotency",
        "example",
        "sample",
        "dummy",
        "fake",
        "mock",
        "expected",
        "invalid",
    ]);
    // Most things called a key are not credentials.
    let is_plain_key = has(&["key", "keys"])
        && name::hint(lower.replace("key", "").as_bytes()) == Hint::Neutral
        && !has(&[
            "api",
            "access",
            "private",
            "app",
            "account",
            "master",
            "license",
            "encryption",
            "signing",
            "subscription",
        ])
        && !(words.len() > 1 && name::is_variable(name) && !name.iter().any(u8::is_ascii_lowercase));
    match name::hint(name) {
        _ if is_path || describes_no_secret || is_plain_key => false,
        Hint::Password => text::is_random(value, 45),
        Hint::Token => value.len() >= 16 && text::is_random(value, 50),
        Hint::Setting | Hint::Neutral => false,
    }
}
