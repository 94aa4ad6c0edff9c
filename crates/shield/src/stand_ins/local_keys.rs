//! Tells the keys that a program signs or encrypts with itself, and so needs no host for.

use hushgate_redact::stand_in;

use super::StandIn;

/// Words that say so in the name of a key or a secret.
const USES: [&str; 13] = [
    "AES",
    "CIPHER",
    "COOKIE",
    "CRYPTO",
    "CSRF",
    "ENCRYPT",
    "ENCRYPTION",
    "FERNET",
    "HMAC",
    "JWT",
    "SESSION",
    "SIGN",
    "SIGNING",
];

/// The names that frameworks give to such a key.
const NAMES: [&str; 9] = [
    "APP_KEY",
    "AUTH_SECRET",
    "BETTER_AUTH_SECRET",
    "DJANGO_SECRET_KEY",
    "FLASK_SECRET_KEY",
    "NEXTAUTH_SECRET",
    "RAILS_SECRET_KEY_BASE",
    "SECRET_KEY",
    "SECRET_KEY_BASE",
];

/// Tells whether `stand_in` signs or encrypts where it is under `key`.
pub(super) fn works_locally(stand_in: &StandIn, key: &str) -> bool {
    stand_in::has_key(stand_in.text.as_bytes()) || is_named_for_it(key)
}

fn is_named_for_it(key: &str) -> bool {
    let name = key.to_ascii_uppercase();
    let words = Vec::from_iter(name.split(['_', '.', '-']));
    let last_part = name.rsplit('.').next().unwrap_or_default();
    NAMES.contains(&last_part)
        || (matches!(words.last(), Some(&("KEY" | "SECRET")))
            && words.iter().any(|word| USES.contains(word))
            // One that is not a valid key signs nothing.
            && !words.contains(&"PRIVATE"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_if_it_says_what_the_key_does() {
        for key in ["JWT_SECRET", "APP_KEY", "app.field-encryption-key"] {
            assert!(is_named_for_it(key), "{key}");
        }
        for key in ["STRIPE_SECRET_KEY", "AWS_SESSION_TOKEN", "DB_PASSWORD", ""] {
            assert!(!is_named_for_it(key), "{key}");
        }
    }
}
