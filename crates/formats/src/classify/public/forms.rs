//! The forms of public values, and those of the secret keys that are mistaken for them.

use std::ops::RangeInclusive;

use hushgate_redact::{is_publishable, token_label};

use crate::classify::{is_name_like, is_plain_setting};
use crate::spans::is_spelled_with;

/// How the public keys of age and Nostr start.
const PUBLIC_KEY_STARTS: [&str; 2] = ["age1", "npub1"];

/// The kinds of ssh's public keys.
const SSH_KINDS: [&str; 4] = ["ssh-ed25519", "ssh-rsa", "ecdsa-sha2-", "sk-ssh-ed25519"];

/// How the ids of Stripe, Paddle, OpenAI and Vercel start.
const ID_STARTS: [&str; 15] = [
    "price_", "prod_", "plan_", "acct_", "cus_", "sub_", "txr_", "shr_", "bpc_", "pri_", "pro_",
    "asst_", "org-", "prj_", "team_",
];

/// The lengths of what follows such a start.
const ID_LENGTHS: RangeInclusive<usize> = 12..=32;

/// How a digest starts that names its algorithm, as in a lock file or an image's name.
const DIGEST_LABELS: [&str; 6] = [
    "sha1-", "sha256-", "sha384-", "sha512-", "sha256:", "sha512:",
];

/// How secret keys start, whatever follows.
const SECRET_STARTS: [&str; 8] = [
    "sk_",
    "sk-",
    "sk.",
    "rk_",
    "whsec_",
    "sb_secret_",
    "phx_",
    "eyJ",
];

/// A longer word is key material.
const LONGEST_ID: usize = 76;

/// From this length a dotted word is an id with its signature, as a Discord bot's token is.
const SHORTEST_SIGNED: usize = 48;

/// Returns whether `value` is a key that says of itself that it is public.
pub fn is_public_key(value: &[u8]) -> bool {
    if SSH_KINDS.iter().any(|kind| starts(value, kind)) {
        let mut words = value.split(|&byte| byte == b' ').skip(1);
        return words.next().is_some_and(|key| starts(key, "AAAA")) && words.count() <= 1;
    }
    let has_public_start = PUBLIC_KEY_STARTS.iter().any(|start| starts(value, start));
    (has_public_start && is_one_word(value)) || is_publishable(value)
}

/// Returns whether `value` is one of Google's API keys, which may be for a browser or a server.
pub fn is_google_key(value: &[u8]) -> bool {
    starts(value, "AIza") && is_id(value)
}

/// Returns whether `value` is an id that says what it is of.
pub fn is_providers_id(value: &[u8]) -> bool {
    for start in ID_STARTS {
        if let Some(rest) = value.strip_prefix(start.as_bytes()) {
            // People start their own keys with `prod_`, but Stripe's products have 14 characters.
            let is_right_length = match start {
                "prod_" => rest.len() == 14,
                _ => ID_LENGTHS.contains(&rest.len()),
            };
            return is_right_length && is_spelled_with(rest, b"");
        }
    }
    value.ends_with(b".apps.googleusercontent.com") && is_spelled_with(value, b"-.")
}

/// Returns whether `value` is a digest after the name of its algorithm.
pub fn is_labelled_digest(value: &[u8]) -> bool {
    DIGEST_LABELS.iter().any(|label| {
        value
            .strip_prefix(label.as_bytes())
            .is_some_and(is_one_word)
    })
}

/// Returns whether `value`, or a piece of it, has the form of a secret token.
pub fn has_a_token(value: &[u8]) -> bool {
    let mut pieces = value.split(|byte| b":|/".contains(byte));
    token_label(value).is_some()
        || SECRET_STARTS.iter().any(|start| starts(value, start))
        || pieces.any(|piece| token_label(piece).is_some())
}

/// Returns whether `value` is 64 hex digits, with or without `0x`.
pub fn is_256_bits_in_hex(value: &[u8]) -> bool {
    is_hex(value.strip_prefix(b"0x").unwrap_or(value), 64..=64)
}

/// Returns whether `value` is the address of a contract or a wallet on Ethereum or its kind.
pub fn is_chain_address(value: &[u8]) -> bool {
    value
        .strip_prefix(b"0x")
        .is_some_and(|digits| is_hex(digits, 40..=40))
}

/// Returns whether `value` is a hash in hex, whole or shortened, perhaps after a version or a name.
pub fn is_digest(value: &[u8]) -> bool {
    let (label, digits) = match value.iter().rposition(|byte| b"@+-".contains(byte)) {
        Some(sign) => (&value[..sign], &value[sign + 1..]),
        None => (&value[..0], value),
    };
    is_hex(digits, 7..=128) && (is_plain_setting(label) || is_name_like(label))
}

/// Returns whether `value` is spelled as an id is. `user:password` is not, and `1:23:web:4f` is.
pub fn is_id(value: &[u8]) -> bool {
    let colons = value.iter().filter(|&&byte| byte == b':').count();
    let is_signed = value.len() >= SHORTEST_SIGNED && value.contains(&b'.');
    value.len() <= LONGEST_ID && is_spelled_with(value, b"-_.:") && colons != 1 && !is_signed
}

/// Returns whether `value` is one word in hex, base58 or either kind of base64.
pub fn is_one_word(value: &[u8]) -> bool {
    is_spelled_with(value, b"-_.+/=")
}

/// Returns whether `value` has one of these `lengths`, and only hex digits.
pub fn is_hex(value: &[u8], lengths: RangeInclusive<usize>) -> bool {
    lengths.contains(&value.len()) && value.iter().all(u8::is_ascii_hexdigit)
}

fn starts(value: &[u8], start: &str) -> bool {
    value.starts_with(start.as_bytes())
}
