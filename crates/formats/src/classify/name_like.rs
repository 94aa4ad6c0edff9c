//! Tells a name that a person made up from a value that a generator made.

use hushgate_core::text;

const LONGEST_NAME: usize = 64;
/// Up to this length, an abbreviation such as `pgsql` or `k8s` cannot be told from chance.
const LONGEST_ABBREVIATION: usize = 5;
const LONGEST_COINAGE: usize = 10;
/// As in a year.
const MOST_DIGITS: usize = 4;

/// Whether a person may have called something `value`: words, real or made up, with a number at most.
pub fn is_name_like(value: &[u8]) -> bool {
    if value.is_empty() || value.len() > LONGEST_NAME {
        return false;
    }
    if !value.is_ascii() {
        return is_foreign_name(value);
    }
    if !value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
    {
        return false;
    }
    let parts: Vec<&[u8]> = value.split(|byte| b"-_.".contains(byte)).collect();
    if let [only] = parts[..] {
        return is_spoken(only)
            || (is_abbreviation(only) && !only.iter().any(u8::is_ascii_uppercase));
    }
    let (spoken, others): (Vec<&[u8]>, Vec<&[u8]>) = parts.iter().partition(|part| is_spoken(part));
    !spoken.is_empty()
        && others.len() <= 2
        && others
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
    let has_one_case =
        !part.iter().any(u8::is_ascii_uppercase) || !part.iter().any(u8::is_ascii_lowercase);
    part.len() <= LONGEST_ABBREVIATION && has_one_case && digits_in(part) <= 2
}

fn is_number(part: &[u8]) -> bool {
    part.len() <= MOST_DIGITS && digits_in(part) == part.len()
}

fn digits_in(part: &[u8]) -> usize {
    part.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// Whether `part` is words that can be said, with either one number or a few other letters: `shop2`, `AcmeDB`.
fn is_spoken(part: &[u8]) -> bool {
    let mut spoken = 0;
    let mut others = Vec::new();
    for range in text::words(part) {
        let word = &part[range];
        if text::is_wordlike(word)
            || (word.len() > 2 && text::is_ordinary_word(word))
            || is_coinage(word)
        {
            spoken += word.len();
        } else {
            others.push(word.len());
        }
    }
    let numbers = part
        .split(|byte| !byte.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .count();
    spoken > 0
        && numbers + others.len() <= 1
        && digits_in(part) <= MOST_DIGITS
        && others.iter().all(|&length| length <= 3)
}

/// Whether `word` is spelled so that it can be said, as brands are.
fn is_coinage(word: &[u8]) -> bool {
    let word = word.to_ascii_lowercase();
    let is_vowel = |byte: &u8| b"aeiouy".contains(byte);
    let vowels = word.iter().filter(|byte| is_vowel(byte)).count();
    let rare = word.iter().filter(|byte| b"jqxz".contains(byte)).count();
    (4..=LONGEST_COINAGE).contains(&word.len())
        && vowels * 4 >= word.len()
        && rare <= 1
        && word.split(is_vowel).all(|consonants| consonants.len() <= 3)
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
