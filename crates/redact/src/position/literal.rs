//! Decides whether an assigned value is data that could be a credential.
//!
//! Most of what follows `token =` in a repository is not: `lex(input)`, `./keys/dev2.pem`,
//! `^2.14.0-rc1`, `${TOKEN_2}`, or the hash of a password.

use hushgate_core::text;

use super::assignment::{Assignment, Quoting};
use super::judge::JUDGED;
use crate::findings::FIRM_MATCH;
use crate::shapes::jwt;

/// How paths, digests and the names of AWS's resources start.
const PUBLIC_STARTS: [&str; 8] = [
    "./", "../", "~/", "sha1", "sha256", "sha384", "sha512", "arn:",
];

/// How the hashes of passwords start, as crypt and Django write them.
#[rustfmt::skip]
const HASH_SCHEMES: [&str; 16] = [
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$pbkdf2", "$scrypt",
    "argon2$", "bcrypt", "md5$", "pbkdf2", "scrypt",
];

/// Returns whether `value` is data, and not an expression, a path, a version or the start of a
/// sentence. It is the start of what `assignment` assigns in `text`.
pub fn is_literal(text: &[u8], assignment: &Assignment, value: &[u8]) -> bool {
    is_data(value) && stands_alone(text, assignment, value)
}

/// Returns whether `value`, wherever it stands, is no version, path, template or hash.
pub fn is_data(value: &[u8]) -> bool {
    value.len() >= FIRM_MATCH
        && has_digit_or_mixed_case(value)
        && value.iter().any(u8::is_ascii_alphabetic)
        && !is_version(value)
        && !is_rate(value)
        && !is_date(value)
        && !is_number_or_name(value)
        && !text::is_slot(value)
        && !starts_with_any(value, &PUBLIC_STARTS)
        && !is_password_hash(value)
        && !is_useless_jwt(value)
        && !has_syntax(value)
}

/// Returns whether `value` has a digit, or is between one and three quarters capitals.
pub fn has_digit_or_mixed_case(value: &[u8]) -> bool {
    if value.iter().any(u8::is_ascii_digit) {
        return true;
    }

    let capitals = value
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    let is_mixed = (value.len() / 4..=value.len() * 3 / 4).contains(&capitals);
    // `KIND:some_name` has both cases too, but never in one word.
    is_mixed && value.windows(2).any(changes_case)
}

fn changes_case(pair: &[u8]) -> bool {
    pair.iter().all(u8::is_ascii_alphabetic)
        && pair[0].is_ascii_uppercase() != pair[1].is_ascii_uppercase()
}

/// Returns whether `value`, which is not empty, is no part of a sentence or of an expression.
fn stands_alone(text: &[u8], assignment: &Assignment, value: &[u8]) -> bool {
    match assignment.quoting {
        Quoting::Quoted(_) => text.get(assignment.value_start + value.len()) != Some(&b' '),
        Quoting::Variable => {
            let is_path = value[0] == b'/' && value.contains(&b'.');
            let opens_expression = b"$([{".contains(&value[0]);
            let ends_in_bracket = matches!(value.last(), Some(b'(' | b'[' | b')' | b']'));
            !is_path && !opens_expression && !ends_in_bracket
        }
        Quoting::Bare => {
            !value.iter().any(|byte| b"([{".contains(byte)) && value[0].is_ascii_alphanumeric()
        }
    }
}

/// Returns whether `value` starts as `1.`, `12.`, `^1.`, `~1.` or `v1.` do.
fn is_version(value: &[u8]) -> bool {
    matches!(
        value,
        [b'0'..=b'9', b'.', ..] | [b'^' | b'~' | b'v' | b'0'..=b'9', b'0'..=b'9', b'.', ..]
    )
}

/// Returns whether `value` is a number as code writes it, or the name of a constant, a property
/// or a key's type.
pub fn is_number_or_name(value: &[u8]) -> bool {
    const LONGEST_NUMBER: usize = 24;

    let digits = value.strip_prefix(b"-").unwrap_or(value);
    let suffix = &digits[digits
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()..];
    let is_number = value.len() <= LONGEST_NUMBER
        && (digits.starts_with(b"0x")
            || matches!(
                suffix,
                [b'i' | b'u', b'3', b'2'] | [b'i' | b'u', b'6', b'4']
            ));
    let is_constant = value.contains(&b'_')
        && value
            .iter()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        && text::words(value).any(|word| word.len() > 3 && text::is_common_word(&value[word]));
    let mut steps = value.split(|&byte| byte == b'.');
    let is_property = steps.clone().count() > 3
        && steps.all(|step| step.len() <= 8 && step.first().is_some_and(u8::is_ascii_lowercase));
    is_number
        || is_property
        || is_constant
        || value.ends_with(b"PrivateKey")
        || value.ends_with(b"PublicKey")
}

/// Returns whether `value` starts as `2026-01-02T` does.
fn is_date(value: &[u8]) -> bool {
    matches!(
        value,
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..]
    )
}

/// Returns whether `value` is a limit such as `25000000/s`.
fn is_rate(value: &[u8]) -> bool {
    if !value.first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let unit = value.split(|&byte| byte == b'/').nth(1);
    matches!(unit, Some(b"s" | b"m" | b"h" | b"d"))
}

/// Returns whether `value` is a scheme of hashing, and then fields after dollar signs.
fn is_password_hash(value: &[u8]) -> bool {
    value.contains(&b'$') && starts_with_any(value, &HASH_SCHEMES)
}

/// Returns whether `value` is a JSON Web Token that opens nothing.
fn is_useless_jwt(value: &[u8]) -> bool {
    // The signature of a longer one is cut off only because no more of it is judged.
    jwt::is_sample(value) || (value.len() < JUDGED && jwt::is_unsigned(value))
}

/// Returns whether `value` has a sign of a URL, a template, a path in code, an ellipsis or a
/// regular expression.
fn has_syntax(value: &[u8]) -> bool {
    (0..value.len()).any(|at| {
        matches!(
            value[at..],
            [b':', b'/', b'/', ..]
                | [b'$' | b'{', b'{', ..]
                | [b':', b':', ..]
                | [b'.', b'.', b'.', ..]
                | [b'(', b'?', ..]
                | [b'[', b'^', ..]
                | [b'A', b'-', b'Z', ..]
                | [b'a', b'-', b'z', ..]
                | [b'0', b'-', b'9', ..]
        )
    })
}

#[inline]
fn starts_with_any(value: &[u8], starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| value.starts_with(start.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_literal_as(quoting: Quoting, value: &str) -> bool {
        is_literal(
            value.as_bytes(),
            &Assignment {
                value_start: 0,
                quoting,
            },
            value.as_bytes(),
        )
    }

    #[test]
    fn a_literal_has_eight_bytes_with_a_letter_and_a_digit_or_mixed_case() {
        for value in ["Zq81Lm42", "ZqxLmwRt", "bcrypt81Lm"] {
            assert!(is_literal_as(Quoting::Bare, value), "{value}");
        }
        for value in ["Zq81Lm4", "48291736", "zqxlmwrt", "KIND:some_name"] {
            assert!(!is_literal_as(Quoting::Bare, value), "{value}");
        }
    }

    #[test]
    fn versions_rates_paths_hashes_and_syntax_are_no_literals() {
        #[rustfmt::skip]
        let values = [
            "^2.14.0-rc1", "25000000/s", "./keys/dev2", "sha256-Zq81Lm42", "$2b$10$Zq81Lm42",
            "${TOKEN_2}", "s3://bucket", "Keys::V2_KEY", "Zq81Lm42...", "[a-z]{32}",
            "0xC000006A", "1073741837i32", "WIN32_ERROR",
            "fs.s3.kms.keyId", "kem.KEM768PrivateKey",
        ];
        for value in values {
            assert!(!is_literal_as(Quoting::Quoted(b'"'), value), "{value}");
        }
    }

    #[test]
    fn what_a_bracket_means_depends_on_the_quoting() {
        assert!(is_literal_as(Quoting::Quoted(b'"'), "(Zq81Lm42)"));
        assert!(is_literal_as(Quoting::Variable, "Zq81(Lm42"));
        assert!(!is_literal_as(Quoting::Variable, "Zq81(Lm42)"));
        assert!(!is_literal_as(Quoting::Variable, "/etc/key2.pem"));
        assert!(!is_literal_as(Quoting::Bare, "Zq81(Lm42"));
    }

    #[test]
    fn the_first_word_of_a_quoted_sentence_is_no_literal() {
        let assignment = Assignment {
            value_start: 0,
            quoting: Quoting::Quoted(b'"'),
        };
        assert!(!is_literal(b"Zq81Lm42 is wrong", &assignment, b"Zq81Lm42"));
    }
}
