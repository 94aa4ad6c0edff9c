//! Makes stand-ins for the tokens that SDKs check or take apart, and for base64 that the plain
//! stand-in would break.
//!
//! Security property: of the value, a stand-in keeps only a fixed prefix, a Telegram bot's public
//! number, and the name of Mailchimp's data centre.

use std::ops::RangeInclusive;

use hushgate_redact::stand_in;

use super::lines::Unbroken;
use crate::stand_ins::state::Salt;

const BOT_NUMBER_LENGTHS: RangeInclusive<usize> = 5..=16;
const BOT_SECRET_LENGTHS: RangeInclusive<usize> = 34..=36;
/// How many hexadecimal digits a key of Twilio's or Mailchimp's has.
const HEX_KEY_LENGTH: usize = 32;

/// A plain stand-in does not keep the length of a shorter value either.
const SHORTEST_BASE64: usize = 16;
/// The lengths of 16, 32 and 64 bytes in base64 with no padding.
const UNPADDED_LENGTHS: [usize; 3] = [22, 43, 86];
/// Programs break base64 at no fewer digits than this.
const SHORTEST_LINE: usize = 60;

/// Returns the stand-in of `secret`, or `None` if the plain one will do.
pub(super) fn stand_in_for(salt: &Salt, secret: &[u8]) -> Option<String> {
    let text = str::from_utf8(secret).ok()?;
    telegram(salt, text)
        .or_else(|| framed_hex(salt, text))
        .or_else(|| base64(salt, secret))
}

/// Returns what follows the number and Telegram's prefix, if `token` is a bot's.
pub(in crate::stand_ins) fn secret_of_bot(token: &[u8]) -> Option<&[u8]> {
    let (_, secret) = parts_of_bot(str::from_utf8(token).ok()?)?;
    secret.strip_prefix("AA").map(str::as_bytes)
}

/// Splits a `token` that looks like a bot's at its colon.
fn parts_of_bot(token: &str) -> Option<(&str, &str)> {
    let (number, secret) = token.split_once(':')?;
    let is_token = BOT_NUMBER_LENGTHS.contains(&number.len())
        && is_decimal(number)
        && BOT_SECRET_LENGTHS.contains(&secret.len())
        && secret.bytes().all(is_base64_digit);
    is_token.then_some((number, secret))
}

/// Keeps the `digits:` of a bot's token.
fn telegram(salt: &Salt, token: &str) -> Option<String> {
    let (number, secret) = parts_of_bot(token)?;

    // Only Telegram's own prefix shows that the number is a bot's, and so public.
    let number = if secret.starts_with("AA") {
        number.to_owned()
    } else {
        salt.number_for(token.as_bytes(), number.len())
    };
    let letters = letters(salt, token.as_bytes(), secret.len());
    Some(format!("{number}:{letters}"))
}

/// Keeps Twilio's `AC`, a wallet's `0x` or Mailchimp's `-us21` beside hexadecimal digits.
fn framed_hex(salt: &Salt, token: &str) -> Option<String> {
    let (prefix, digits, suffix) = if let Some(digits) = token.strip_prefix("0x") {
        ("0x", digits, "")
    } else if let Some((digits, centre)) = token.split_once("-us") {
        let is_centre = (1..=2).contains(&centre.len()) && is_decimal(centre);
        is_centre.then_some(("", digits, &token[digits.len()..]))?
    } else {
        let digits = token.strip_prefix("AC")?;
        (digits.len() == HEX_KEY_LENGTH).then_some(("AC", digits, ""))?
    };
    if digits.len() < HEX_KEY_LENGTH || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let digits = stand_in::make(digits.as_bytes(), salt.noise(token.as_bytes()));
    Some(format!("{prefix}{digits}{suffix}"))
}

/// Makes base64 that a strict decoder takes, and that decodes to as many bytes as `secret`.
fn base64(salt: &Salt, secret: &[u8]) -> Option<String> {
    let unbroken = Unbroken::of(secret)?;
    let digits = &unbroken.digits[..];
    let body = digits.strip_suffix(b"=").unwrap_or(digits);
    let body = body.strip_suffix(b"=").unwrap_or(body);
    let padding = digits.len() - body.len();
    if digits.len() < SHORTEST_BASE64 || !body.iter().copied().all(is_base64_digit) {
        return None;
    }

    let is_whole = digits.len().is_multiple_of(4);
    let needs_form = match unbroken.width {
        Some(width) => is_whole && width >= SHORTEST_LINE && unbroken.line_break != " ",
        None if digits != secret => is_whole,
        // Its first digits looked like a token's prefix, and are not in `secret`.
        None if padding > 0 => !is_whole,
        None => UNPADDED_LENGTHS.contains(&body.len()) && !body.iter().all(u8::is_ascii_hexdigit),
    };
    if !needs_form {
        return None;
    }

    let mut text = letters(salt, digits, digits.len());
    // The last digit must leave no bits over, and `A` has none set.
    text.truncate(body.len() - 1);
    Some(format!("{text}A{}", "=".repeat(padding)))
}

/// Returns the mark and the noise of `secret`, `length` characters in all.
fn letters(salt: &Salt, secret: &[u8], length: usize) -> String {
    stand_in::make(&vec![b'x'; length], salt.noise(secret))
}

fn is_decimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_base64_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte)
}
