//! Describes one kind of token: a row of `table`.

use hushgate_core::text;

use super::jwt;

/// How much of a body must be unguessable, unless a rule below says otherwise.
const USUAL_PERCENT: usize = 40;
/// How much of a body after a short prefix must be unguessable.
const SHORT_PREFIX_PERCENT: usize = 55;
/// How much of a Telegram bot's token must be unguessable.
const TELEGRAM_PERCENT: usize = 50;
/// How much of an AWS key with a digit must be unguessable.
const AWS_PERCENT: usize = 5;

/// The longest prefix that an identifier may start with by chance.
const SHORT_PREFIX: usize = 3;

/// A kind of token.
pub struct Shape {
    /// The label of its marker.
    pub label: &'static str,
    /// The ways in which it starts. Each has two or more bytes of ASCII.
    pub prefixes: &'static [&'static str],
    /// What its body is made of.
    pub alphabet: Alphabet,
    /// The least length of its body.
    pub shortest: usize,
    /// The greatest length of its body.
    pub longest: usize,
    pub rule: Rule,
}

/// The bytes that a body may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Alphabet {
    /// Hexadecimal digits, in either case.
    Hex,
    /// Capitals and digits.
    Capitals,
    /// Letters and digits.
    Alphanumeric,
    /// Letters, digits, `_` and `-`.
    Word,
    /// Letters, digits, `_`, `-` and `.`.
    Dotted,
    /// Either alphabet of base64, with padding.
    Base64,
}

/// How a body of the right alphabet and length is told from ordinary text.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// It must look random.
    Random,
    /// It need hardly look random if it has a digit, since so few capitals often spell something
    /// by chance.
    AwsKey,
    /// It must look random, and the token must follow a bot's number and a colon.
    TelegramBot,
    /// It must end in a signature that looks random, and be no well-known sample.
    Jwt,
}

/// Returns a shape whose body must look random. The arguments are the columns of the table.
pub const fn shape(
    label: &'static str,
    prefixes: &'static [&'static str],
    alphabet: Alphabet,
    shortest: usize,
    longest: usize,
) -> Shape {
    Shape {
        label,
        prefixes,
        alphabet,
        shortest,
        longest,
        rule: Rule::Random,
    }
}

impl Shape {
    /// Returns this shape with another `rule`.
    pub const fn judged_as(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Returns whether `prefix` and `body` make a token of this shape, after the text `before`.
    pub fn accepts(&self, before: &[u8], prefix: &str, body: &[u8]) -> bool {
        match self.rule {
            Rule::Jwt => jwt::has_random_signature(body) && !jwt::is_sample(body),
            Rule::TelegramBot => {
                matches!(before, [.., b'0'..=b'9', b':']) && text::is_random(body, TELEGRAM_PERCENT)
            }
            Rule::AwsKey if body.iter().any(u8::is_ascii_digit) => {
                text::is_random(body, AWS_PERCENT)
            }
            Rule::AwsKey | Rule::Random => looks_random(prefix, body),
        }
    }
}

/// Returns whether `body` looks random enough to be a token after `prefix`.
fn looks_random(prefix: &str, body: &[u8]) -> bool {
    if prefix.len() > SHORT_PREFIX {
        return text::is_random(body, USUAL_PERCENT);
    }

    // An identifier can follow a short prefix by chance, but it seldom has digits or a fifth of
    // capitals, and is never this random.
    let capitals = body.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let is_mixed = capitals * 5 >= body.len() || body.iter().any(u8::is_ascii_digit);
    is_mixed && text::is_random(body, SHORT_PREFIX_PERCENT)
}

impl Alphabet {
    /// Returns whether `byte` is in this alphabet.
    pub const fn has(self, byte: u8) -> bool {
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

#[cfg(test)]
mod tests {
    use crate::testing::{assert_found, assert_left_alone, drawn_from, random};

    #[test]
    fn a_short_prefix_needs_digits_or_capitals() {
        let small_letters = String::from_utf8(drawn_from(b"bcdfghjkqvwz", 34)).unwrap();
        assert_left_alone(&format!("hf_{small_letters}"));
        assert_found(
            "<>",
            &format!("api_org_{small_letters}"),
            "huggingface-token",
        );
        assert_found("<>", &format!("hf_{}", random(34)), "huggingface-token");
    }

    #[test]
    fn a_wordy_aws_key_needs_a_digit() {
        assert_found(
            "<>",
            &format!("{}{}", "AKIA", "SERVERCLIENT7Q2Z"),
            "aws-key",
        );
        assert_left_alone(&format!("{}{}", "AKIA", "SERVERCLIENTNAME"));
    }

    #[test]
    fn a_telegram_token_needs_its_bots_number() {
        let token = format!("AA{}", random(33));
        assert_found("12345:<>", &token, "telegram-bot-token");
        assert_left_alone(&format!("name:{token}"));
    }
}
