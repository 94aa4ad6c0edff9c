//! Tells a name that a person made up from a value that a generator made.

use hushgate_core::text;

use super::plain::{has_one_case, has_vowels_throughout};
use crate::spans::is_spelled_with;

/// What joins the parts of a name.
const JOINERS: &[u8] = b"-_.";

const LONGEST_NAME: usize = 64;

/// The most parts of a name that are abbreviations or numbers.
const MOST_UNSPOKEN_PARTS: usize = 2;

/// Up to this length, an abbreviation such as `pgsql` or `k8s` cannot be told from chance.
const LONGEST_ABBREVIATION: usize = 5;
const MOST_DIGITS_IN_ABBREVIATION: usize = 2;

/// The most letters that are stuck to a word, as `DB` is in `AcmeDB`.
const LONGEST_TAG: usize = 3;

/// A shorter run of letters is too often a word by chance.
const SHORTEST_WORD: usize = 3;

/// The lengths of a word that counts only because it can be said.
const SHORTEST_COINAGE: usize = 4;
const LONGEST_COINAGE: usize = 10;

/// A number in a name is no longer than a year.
const MOST_DIGITS: usize = 4;

/// Returns whether a person may have called something `value`: words, real or made up, with a
/// number at most.
pub fn is_name_like(value: &[u8]) -> bool {
    if value.is_empty() || value.len() > LONGEST_NAME {
        return false;
    }
    if !value.is_ascii() {
        return is_foreign_name(value);
    }
    if !is_spelled_with(value, JOINERS) {
        return false;
    }

    let parts: Vec<&[u8]> = value.split(|byte| JOINERS.contains(byte)).collect();
    if let [only] = parts[..] {
        let is_lower_case = !only.iter().any(u8::is_ascii_uppercase);
        return is_spoken(only) || (is_abbreviation(only) && is_lower_case);
    }

    let unspoken: Vec<&[u8]> = parts
        .iter()
        .copied()
        .filter(|part| !is_spoken(part))
        .collect();
    unspoken.len() < parts.len()
        && unspoken.len() <= MOST_UNSPOKEN_PARTS
        && unspoken
            .iter()
            .all(|part| is_abbreviation(part) || is_number(part))
}

fn is_foreign_name(value: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(value) else {
        return false;
    };
    name.chars()
        .all(|letter| letter.is_lowercase() || "-_".contains(letter))
}

fn is_abbreviation(part: &[u8]) -> bool {
    part.len() <= LONGEST_ABBREVIATION
        && has_one_case(part)
        && digits_in(part) <= MOST_DIGITS_IN_ABBREVIATION
}

fn is_number(part: &[u8]) -> bool {
    part.len() <= MOST_DIGITS && digits_in(part) == part.len()
}

fn digits_in(part: &[u8]) -> usize {
    part.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// Returns whether `part` is words that can be said, with either one number or a few other letters.
///
/// `shop2` and `AcmeDB` are.
fn is_spoken(part: &[u8]) -> bool {
    let mut has_word = false;
    let mut tags = 0;
    for range in text::words(part) {
        let letters = &part[range];
        if is_word(letters) {
            has_word = true;
        } else if letters.len() <= LONGEST_TAG {
            tags += 1;
        } else {
            return false;
        }
    }

    let numbers = part
        .split(|byte| !byte.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .count();
    has_word && numbers + tags <= 1 && digits_in(part) <= MOST_DIGITS
}

fn is_word(letters: &[u8]) -> bool {
    text::is_wordlike(letters)
        || (letters.len() >= SHORTEST_WORD && text::is_ordinary_word(letters))
        || is_coinage(letters)
}

/// Returns whether `word` is spelled so that it can be said, as brands are.
fn is_coinage(word: &[u8]) -> bool {
    /// At least one letter in this many is a vowel.
    const LETTERS_PER_VOWEL: usize = 4;

    let word = word.to_ascii_lowercase();
    let rare_letters = word.iter().filter(|byte| b"jqxz".contains(byte)).count();
    (SHORTEST_COINAGE..=LONGEST_COINAGE).contains(&word.len())
        && rare_letters <= 1
        && has_vowels_throughout(&word, LETTERS_PER_VOWEL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_people_call_things_is_name_like() {
        let names = [
            "redfinch",
            "Redfinch",
            "RedFinch",
            "REDFINCH",
            "shop_test",
            "my-app2",
            "acme",
            "kwikpay",
            "zyxel",
            "drupal10",
            "shop2024",
            "pgsql",
            "s3db",
            "n8n_user",
            "wp_bakery",
            "jsmith",
            "nightowl",
            "müller",
        ];
        for name in names {
            assert!(is_name_like(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn what_a_generator_makes_is_not() {
        let values = [
            "fakeZq81",
            "x7Qz",
            "Kq81zLm4x",
            "qzvkxjwp",
            "x7k-2mq-9zr",
            "9f3a1c77",
            "48291736",
            "qzvkxjwpmtgbhrnd",
            "Summer2026!",
            "aebicodufogahkz",
        ];
        for value in values {
            assert!(!is_name_like(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn hardly_any_random_password_is_name_like() {
        const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let mut state = 7_u64;
        for (alphabet, length, most) in [
            (62, 8, 200),
            (62, 12, 20),
            (62, 16, 2),
            (36, 16, 20),
            (26, 16, 10),
        ] {
            let mut name_like = 0;
            for _ in 0..10_000 {
                let mut value = Vec::new();
                for _ in 0..length {
                    state = state
                        .wrapping_mul(6_364_136_223_846_793_005)
                        .wrapping_add(1);
                    value.push(LETTERS[(state >> 33) as usize % alphabet]);
                }
                name_like += usize::from(is_name_like(&value));
            }
            assert!(
                name_like <= most,
                "{name_like} of {length} characters from {alphabet}"
            );
        }
    }
}
