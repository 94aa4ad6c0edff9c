//! Recognises the tokens that their providers make for web pages and apps, and so are public.
//!
//! They often sit where a credential would, as in `STRIPE_KEY=pk_live_…`.

use data_encoding::BASE64URL_NOPAD;

use super::jwt;
use super::shape::Alphabet::{self, Alphanumeric, Dotted, Word};

/// The prefix and the alphabet of the public keys of Stripe and Clerk, Supabase, PostHog and
/// Mapbox.
const KINDS: [(&str, Alphabet); 5] = [
    ("pk_live_", Alphanumeric),
    ("pk_test_", Alphanumeric),
    ("sb_publishable_", Word),
    ("phc_", Alphanumeric),
    ("pk.eyJ", Dotted),
];

const SHORTEST_BODY: usize = 16;

/// Returns whether all of `value` is a token that is public by design.
pub fn is_publishable(value: &[u8]) -> bool {
    for (prefix, alphabet) in KINDS {
        if let Some(body) = value.strip_prefix(prefix.as_bytes()) {
            return body.len() >= SHORTEST_BODY && body.iter().all(|&byte| alphabet.has(byte));
        }
    }
    is_anonymous_jwt(value)
}

/// Returns whether `token` is a JSON Web Token whose only role is `anon`, as Supabase issues it.
fn is_anonymous_jwt(token: &[u8]) -> bool {
    if !token.starts_with(jwt::OBJECT_START) || !token.iter().all(|&byte| Dotted.has(byte)) {
        return false;
    }
    let parts: Vec<&[u8]> = token.split(|&byte| byte == b'.').collect();
    let [_, claims, _] = parts[..] else {
        return false;
    };
    let Ok(mut claims) = BASE64URL_NOPAD.decode(claims) else {
        return false;
    };

    claims.retain(|byte| !byte.is_ascii_whitespace());
    let claims = String::from_utf8_lossy(&claims);
    // A user can put a field of that name into the metadata of their own token.
    claims.matches("\"role\":").count() == 1
        && claims.matches('{').count() == 1
        && claims.contains("\"role\":\"anon\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_found, assert_left_alone, random};
    use crate::token_label;

    fn token(claims: &str) -> String {
        let header = BASE64URL_NOPAD.encode(br#"{"alg":"HS256"}"#);
        let claims = BASE64URL_NOPAD.encode(claims.as_bytes());
        format!("{header}.{claims}.{}", random(43))
    }

    #[test]
    fn a_publishable_key_stays_under_any_name() {
        let anonymous = token(r#"{"iss":"supabase","role": "anon"}"#);
        for value in [format!("{}{}", "pk_live_", random(99)), anonymous] {
            assert_left_alone(&format!("API_KEY={value}\nAuthorization: Bearer {value}"));
            assert_eq!(token_label(value.as_bytes()), None);
        }
    }

    #[test]
    fn a_token_with_another_role_is_masked() {
        for claims in [
            r#"{"role":"service_role"}"#,
            r#"{"role":"authenticated","data":{"role":"anon"}}"#,
            r#"{"data":{"role":"anon"}}"#,
        ] {
            assert_found("<>", &token(claims), "jwt");
        }
    }
}
