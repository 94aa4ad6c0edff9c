//! Finds the credentials of HTTP: in an `Authorization` header, and after the word `Bearer`.
//!
//! The scheme stays visible: `Authorization: Basic [REDACTED:authorization]`.

use data_encoding::BASE64;
use hushgate_core::text;

use super::AUTHORIZATION;
use super::judge::Judge;
use super::literal::{has_digit_or_mixed_case, is_number_or_name};
use super::placeholder::is_placeholder;
use crate::findings::FIRM_MATCH;
use crate::runs;

const LONGEST_SCHEME: usize = 16;

/// How much of a credential in a header must be unguessable.
const HEADER_PERCENT: usize = 30;

/// How much of a token after `Bearer` must be unguessable. The word also occurs in prose.
const BEARER_PERCENT: usize = 45;
const SHORTEST_BEARER_TOKEN: usize = 16;

/// Masks the token at `start`, which follows `Bearer `, and then returns its end.
pub fn bearer(judge: &mut Judge, start: usize) -> Option<usize> {
    judge.value(start, is_in_credential, AUTHORIZATION, |token| {
        token.len() >= SHORTEST_BEARER_TOKEN && text::is_random(token, BEARER_PERCENT)
    })
}

/// Masks the credential of the header whose value is at `value_start`, and then returns its end.
pub fn header(judge: &mut Judge, value_start: usize) -> Option<usize> {
    let text = judge.text;
    let scheme = scheme(&text[value_start..]);
    let start = match scheme {
        Some(scheme) => value_start + scheme.len() + " ".len(),
        None => value_start,
    };
    let is_basic = scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"basic"));

    judge.value(start, is_in_credential, AUTHORIZATION, |value| {
        if is_basic && let Ok(pair) = BASE64.decode(value) {
            return is_real_login(&pair);
        }

        // AWS's `Credential=` names a key and is no secret. A bracket makes the value a call.
        value.len() >= FIRM_MATCH
            && !value.starts_with(b"Credential=")
            && !value.ends_with(b"%20")
            && has_digit_or_mixed_case(value)
            && !is_number_or_name(value)
            && text.get(start + value.len()) != Some(&b'(')
            && text::is_random(value, HEADER_PERCENT)
    })
}

/// Returns the word that a header's `value` starts with, if a space follows it.
fn scheme(value: &[u8]) -> Option<&[u8]> {
    let (word, rest) = value.split_at(runs::leading(value, LONGEST_SCHEME, is_in_credential));
    if rest.starts_with(b" ") {
        Some(word)
    } else {
        None
    }
}

/// Returns whether `pair`, which should be `user:password`, holds a secret.
///
/// Some services take a key as the user, with an empty password.
fn is_real_login(pair: &[u8]) -> bool {
    let Some(colon) = memchr::memchr(b':', pair) else {
        return false;
    };
    let user = &pair[..colon];
    let password = &pair[colon + 1..];
    !is_placeholder(password) || (pair.ends_with(b":") && !is_placeholder(user))
}

/// Returns whether RFC 9110 allows `byte` in a credential, or it is one of the few more that
/// providers use.
fn is_in_credential(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~+/=:|!%".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_credential_is_masked_with_or_without_a_scheme() {
        assert_found("Authorization: Token <>\r\n", &VALUE[..8], AUTHORIZATION);
        assert_found(r#"{"proxy-authorization": "<>"}"#, VALUE, AUTHORIZATION);
        assert_found("send Bearer <> now", &VALUE[..16], AUTHORIZATION);
    }

    #[test]
    fn prose_code_and_a_signatures_scope_are_left_alone() {
        assert_left_alone(&format!("send Bearer {} now", &VALUE[..15]));
        assert_left_alone("Authorization: Bearer accessToken");
        assert_left_alone(&format!("authorization = {VALUE}(request)"));
        assert_left_alone(&format!(
            "Authorization: AWS4-HMAC-SHA256 Credential={}/x",
            &VALUE[..8]
        ));
    }

    #[test]
    fn basic_is_judged_by_what_it_encodes() {
        for pair in ["app:x7Qz9w".to_owned(), format!("{VALUE}:")] {
            assert_found(
                "Authorization: Basic <>",
                &BASE64.encode(pair.as_bytes()),
                AUTHORIZATION,
            );
        }
        for pair in ["user:password", "user:", VALUE] {
            assert_left_alone(&format!(
                "Authorization: Basic {}",
                BASE64.encode(pair.as_bytes())
            ));
        }
    }
}
