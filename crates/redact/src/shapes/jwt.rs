//! Reads JSON Web Tokens: `header.claims.signature`, each in base64 for URLs.
//!
//! The header and the claims are JSON, so both start with `ey`. Only the signature is secret, and a
//! token without a real one opens nothing.

use data_encoding::BASE64URL_NOPAD;
use hushgate_core::text;
use memchr::memmem;

/// How a JSON object whose first key starts with a letter starts, in base64.
pub const OBJECT_START: &[u8] = b"eyJ";

const SHORTEST_SIGNATURE: usize = 16;

/// How much of a signature must be unguessable for its shape alone to give the token away.
const SIGNED_PERCENT: usize = 50;
/// With less of it unguessable, a signature is made up.
const MADE_UP_PERCENT: usize = 30;

/// What the claims of the tokens that the RFCs and jwt.io print have in them.
const SAMPLE_CLAIMS: [&str; 3] = [r#""1234567890""#, r#""John Doe""#, r#""iss":"joe""#];

/// Returns where the signature of `token` starts, if it has claims and a signature of some length.
pub fn signature_start(token: &[u8]) -> Option<usize> {
    let mut dots = memchr::memchr_iter(b'.', token);
    let claims = dots.next()? + 1;
    let signature = dots.next()? + 1;
    if token[claims..].starts_with(b"ey") && token.len() - signature >= SHORTEST_SIGNATURE {
        Some(signature)
    } else {
        None
    }
}

/// Returns whether `token` ends in a signature that looks random.
pub fn has_random_signature(token: &[u8]) -> bool {
    signature_start(token).is_some_and(|start| text::is_random(&token[start..], SIGNED_PERCENT))
}

/// Returns whether `token` is a JSON Web Token whose signature is left out or made up.
pub fn is_unsigned(token: &[u8]) -> bool {
    let mut parts = token.split(|&byte| byte == b'.');
    let has_header = parts
        .next()
        .is_some_and(|header| header.starts_with(OBJECT_START));
    let has_claims = parts
        .next()
        .is_some_and(|claims| claims.starts_with(OBJECT_START));
    let Some(signature) = parts.next() else {
        return false;
    };
    if !has_header || !has_claims || parts.next().is_some() {
        return false;
    }
    signature.len() < SHORTEST_SIGNATURE || !text::is_random(signature, MADE_UP_PERCENT)
}

/// Returns whether `token` has the claims of a well-known sample.
pub fn is_sample(token: &[u8]) -> bool {
    let Some(encoded) = token.split(|&byte| byte == b'.').nth(1) else {
        return false;
    };
    let Ok(claims) = BASE64URL_NOPAD.decode(encoded) else {
        return false;
    };
    SAMPLE_CLAIMS
        .iter()
        .any(|sample| memmem::find(&claims, sample.as_bytes()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_found, assert_left_alone, random};

    fn token(name: &str, signature: &str) -> String {
        let header = BASE64URL_NOPAD.encode(br#"{"alg":"HS256"}"#);
        let claims = BASE64URL_NOPAD.encode(format!(r#"{{"name":"{name}"}}"#).as_bytes());
        format!("{header}.{claims}.{signature}")
    }

    #[test]
    fn a_token_is_masked_if_it_has_a_random_signature_and_is_no_sample() {
        assert_found("<>.", &token("Ada", &random(16)), "jwt");
        assert_left_alone(&token("Ada", &random(15)));
        assert_left_alone(&token("Ada", &"x".repeat(43)));
        assert_left_alone(&token("John Doe", &random(43)));
    }

    #[test]
    fn only_three_parts_with_no_real_signature_are_an_unsigned_token() {
        assert!(is_unsigned(token("Ada", "").as_bytes()));
        assert!(is_unsigned(token("Ada", &"x".repeat(43)).as_bytes()));
        assert!(!is_unsigned(token("Ada", &random(43)).as_bytes()));
        assert!(!is_unsigned(token("Ada", "a.b").as_bytes()));
        assert!(!is_unsigned(b"a.b.c"));
    }
}
