//! Recognises what documentation, tests and templates put in a password's place, such as
//! `changeme`, `${DB_PASSWORD}` or `your-password-here`.
//!
//! It serves places that leave no doubt, such as a URL's password. Anything else there is masked,
//! whether it looks random or not.

use hushgate_core::text;

use crate::decode::escapes;

/// The shortest unknown password that is masked.
const SHORTEST_PASSWORD: usize = 6;

/// The fewest letters that are judged as a word.
const SHORTEST_WORD: usize = 3;
/// The most shorter words in prose. Random letters in both cases fall apart into many.
const MOST_SHORT_WORDS: usize = 2;

/// The words that made-up passwords are built from.
#[rustfmt::skip]
const STOCK_WORDS: [&str; 15] = [
    "pass", "password", "passwd", "pwd", "pw", "secret", "token", "key", "user", "foo", "bar",
    "baz", "test", "abc", "sesame",
];
/// The most unguessable characters beside a stock word, as in `password1`.
const MOST_SURPRISES: usize = 3;

/// Returns whether `password` only shows where a password goes. Its escapes are undone first.
pub fn is_placeholder(password: &[u8]) -> bool {
    let unescaped = escapes::unescaped(password);
    let password = unescaped.as_deref().unwrap_or(password);

    password.len() < SHORTEST_PASSWORD
        || is_template(password)
        || is_prose(password)
        || calls_itself_password(password)
        || text::is_slot(password)
        || text::is_sample(password)
        || !password.iter().any(u8::is_ascii_alphanumeric)
        || is_stock_password(password)
}

fn is_template(password: &[u8]) -> bool {
    password.iter().any(|byte| b"{}".contains(byte)) || password.starts_with(b"$(")
}

/// Returns whether `password` is only common words, with nothing but `-`, `_` or spaces between.
fn is_prose(password: &[u8]) -> bool {
    words(password)
        .filter(|word| word.len() < SHORTEST_WORD)
        .count()
        <= MOST_SHORT_WORDS
        && words(password).all(|word| word.len() < SHORTEST_WORD || text::is_common_word(word))
        && password
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"-_ ".contains(byte))
}

/// Returns whether `password` is like `my.password` or `dbpassword`.
fn calls_itself_password(password: &[u8]) -> bool {
    let letters_and_digits = password.iter().filter(|byte| byte.is_ascii_alphanumeric());
    letters_and_digits.eq(b"mypassword")
        || (password.ends_with(b"password") && password.iter().all(u8::is_ascii_lowercase))
}

/// Returns whether `password` is a stock word and little else.
fn is_stock_password(password: &[u8]) -> bool {
    words(password).any(is_stock_word)
        && text::surprises(password, 0..password.len()) <= MOST_SURPRISES
}

fn is_stock_word(word: &[u8]) -> bool {
    STOCK_WORDS
        .iter()
        .any(|stock| word.eq_ignore_ascii_case(stock.as_bytes()))
}

fn words(password: &[u8]) -> impl Iterator<Item = &[u8]> {
    text::words(password).map(|word| &password[word])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_documentation_writes_is_a_placeholder() {
        #[rustfmt::skip]
        let placeholders = [
            "", "x7Qz9", "${DB_PASSWORD}", "$(cat x7Qz9w)", "%7Bx7Qz9w%7D", "<password>",
            "your-password-here", "my.password", "zqxpassword", "********", "password1",
        ];
        for placeholder in placeholders {
            assert!(is_placeholder(placeholder.as_bytes()), "{placeholder}");
        }
    }

    #[test]
    fn anything_else_is_a_password() {
        for password in [
            "x7Qz9w",
            "ZqXvLmRt",
            "blue-horse-7",
            "password-Zq81Lm42",
            "x7%40Qz9w",
        ] {
            assert!(!is_placeholder(password.as_bytes()), "{password}");
        }
    }
}
