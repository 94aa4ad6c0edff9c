//! Recognises two kinds of password that do not look like a token.
//!
//! One is chosen by a person, as `Summer2026!prod` is. The other has signs that end a value in
//! code, as `x7&Qz(9w` has, and is written without quotes.

use std::ops::Range;

use hushgate_core::text;

use super::assignment::{Assignment, Quoting};
use super::placeholder::is_placeholder;
use super::{SECRET, field_name, literal};
use crate::findings::{FIRM_MATCH, Findings, Hold, Rank};
use crate::runs;

/// The signs that end a value in code, in a query or in markup.
const SIGNS: &[u8] = b"&,;(){}<>[]";
/// The signs that people add to a password, and that a name in code does not have.
const ADDED_SIGNS: &[u8] = b"!@#$%^&*+?~";

const LONGEST_WITH_SIGNS: usize = 200;
/// How far a name may be from the start of its line.
const LONGEST_LEAD: usize = 100;
/// How much of a stretch between two signs must be unguessable for it to be no name in code.
const STRETCH_PERCENT: usize = 70;

/// Words that make a value the name of a password, or of a type or a function.
const WORDS_OF_CODE: &str = "password passwd pass pwd hash hashed base sha md utf int uint string \
    str bytes value input field text encrypted aes argon";

/// Returns whether `value`, which is a literal under a password's name, is one that a person chose.
pub fn is_chosen(value: &[u8], quoting: Quoting) -> bool {
    let has_mark = value.iter().any(|byte| b"!@#".contains(byte));
    let starts_as_code = matches!(value, [b'$' | b'0'..=b'9', ..]) && !has_mark;
    let is_escaped = value.windows(3).any(|three| {
        three[0] == b'%'
            && three[1].is_ascii_digit()
            && three[2].is_ascii_hexdigit()
            && !three[2].is_ascii_digit()
    });
    if starts_as_code || is_escaped || value.contains(&b'/') || is_placeholder(value) {
        return false;
    }
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    // A mark at the end asserts or asks in code, and one at the start is a variable or a colour.
    let inside = &value[1..value.len() - usize::from(digits == 0)];
    if inside.iter().any(|byte| ADDED_SIGNS.contains(byte)) && digits > 0 {
        return true;
    }

    let is_code = value.contains(&b'.')
        || value.contains(&b':')
        || (quoting == Quoting::Bare && value.contains(&b'_'))
        || text::words(value).any(|word| is_word_of_code(&value[word]));
    let fewest_digits = match quoting {
        Quoting::Variable => 1,
        Quoting::Quoted(_) | Quoting::Bare => 2,
    };
    !is_code && digits >= fewest_digits
}

/// Returns whether `value`, after `NAME=`, is a password of words alone, as `walrus-tango` is.
pub fn is_phrase(value: &[u8]) -> bool {
    let is_spelled = value.first().is_some_and(u8::is_ascii_alphabetic)
        && value.iter().any(u8::is_ascii_lowercase)
        && value
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"-!@#".contains(byte));
    is_spelled
        && text::words(value).count() > 1
        && value.len() >= FIRM_MATCH
        && !is_placeholder(value)
        && !text::words(value).any(|word| is_word_of_code(&value[word]))
}

fn is_word_of_code(word: &[u8]) -> bool {
    text::is_among_in_any_case(WORDS_OF_CODE, &String::from_utf8_lossy(word))
}

/// Masks the unquoted value of the `name` if it is a secret with signs, and then returns its end.
///
/// The value must be that of a variable or a flag, or be the rest of a line that the name starts.
pub fn with_signs(
    text: &[u8],
    name: Range<usize>,
    assignment: &Assignment,
    findings: &mut Findings,
) -> Option<usize> {
    let is_word = match assignment.quoting {
        Quoting::Quoted(_) => return None,
        Quoting::Variable => true,
        Quoting::Bare => text[name.clone()].starts_with(b"--"),
    };
    if !is_word && !starts_line(&text[..name.start]) {
        return None;
    }

    let start = assignment.value_start;
    let length = runs::leading(&text[start..], LONGEST_WITH_SIGNS, |byte| {
        byte.is_ascii_graphic() && !b"\"'`\\".contains(&byte)
    });
    if start + length == text.len() {
        findings.hold(start, Hold::UntilPause);
    }
    let ends_line = matches!(
        text[start + length..],
        [] | [b'\r' | b'\n', ..] | [b' ', b'#', ..]
    );
    if length == LONGEST_WITH_SIGNS || !(is_word || ends_line) {
        return None;
    }

    let value = own_part(&text[start..start + length]);
    if value.len() < FIRM_MATCH || !value.iter().any(is_sign) || is_code(value) {
        return None;
    }
    let mut plain = value.to_vec();
    for byte in plain.iter_mut().filter(|byte| is_sign(byte)) {
        *byte = b'!';
    }
    let is_secret = literal::is_data(&plain)
        && !text::is_slot(value)
        && (field_name::suits(text, name.clone(), &plain)
            || (field_name::names_password(text, name) && is_chosen(&plain, assignment.quoting)));
    if !is_secret {
        return None;
    }

    findings.add(start..start + value.len(), SECRET, Rank::Position);
    Some(start + value.len())
}

fn is_sign(byte: &u8) -> bool {
    SIGNS.contains(byte)
}

/// Returns whether a name that follows `before` starts its line, but for what files and `grep` add.
fn starts_line(before: &[u8]) -> bool {
    let path = runs::trailing(before, LONGEST_LEAD, |byte| {
        byte.is_ascii_alphanumeric() || b"._-/:".contains(&byte)
    });
    let before = &before[..before.len() - path];
    let indent = runs::trailing(before, LONGEST_LEAD, |byte| {
        byte.is_ascii_digit() || b" \t-+#".contains(&byte)
    });
    matches!(before[..before.len() - indent], [] | [.., b'\n'])
}

/// Returns `run` without the next field, the closing tag or the separator that follows its value.
fn own_part(run: &[u8]) -> &[u8] {
    let end = (0..run.len()).find(|&at| match run[at..] {
        [b'&' | b',' | b';', ..] => starts_field(&run[at + 1..]),
        [b'<', b'/', ..] | [b'<', b'b', b'r', ..] => run[at..].contains(&b'>'),
        _ => false,
    });
    match &run[..end.unwrap_or(run.len())] {
        [value @ .., b',' | b';'] if !value.iter().any(is_sign) || is_code(value) => value,
        value => value,
    }
}

/// Returns whether `text` starts with a name that has a word in it, and `=`.
fn starts_field(text: &[u8]) -> bool {
    let length = runs::leading(text, LONGEST_LEAD, |byte| {
        byte.is_ascii_alphabetic() || byte == b'_'
    });
    let name = &text[..length];
    text.get(length) == Some(&b'=') && text::words(name).any(|word| text::is_wordlike(&name[word]))
}

/// Returns whether `value` is an expression, a type, a template or a reference.
fn is_code(value: &[u8]) -> bool {
    let has_syntax = value.windows(2).any(|pair| {
        matches!(
            pair,
            b"${" | b"$(" | b"{{" | b"#{" | b"%(" | b"::" | b"->" | b"=>" | b"()"
        )
    });
    let stretches = || value.split(|byte| !byte.is_ascii_alphanumeric());
    if stretches().any(is_random_stretch) {
        // A marker or a template is never a password, whatever is in it.
        return matches!(
            value,
            [b'[', .., b']'] | [b'$', b'{' | b'(', .., b'}' | b')']
        );
    }
    if has_syntax || matches!(value, [.., b'(' | b'[' | b'{' | b'<'] | [b'&' | b'*', ..]) {
        return true;
    }

    // In code, no name follows a closing bracket, and none starts with a digit and has capitals.
    let is_impossible = value
        .windows(2)
        .any(|pair| b")]}".contains(&pair[0]) && pair[1].is_ascii_alphanumeric())
        || stretches().any(is_number_with_letters);
    let has_brackets = value.iter().any(|byte| b"([{<".contains(byte));
    let ends_as_code = matches!(
        value,
        [.., b')' | b']' | b'}' | b'>' | b',' | b';' | b'?' | b'!']
    );
    let has_member = value
        .windows(2)
        .any(|pair| pair[0] == b'.' && pair[1].is_ascii_alphabetic());
    !is_impossible && (has_member || (has_brackets && ends_as_code))
}

/// Returns whether `stretch` has capitals, small letters and digits, and is no name.
fn is_random_stretch(stretch: &[u8]) -> bool {
    stretch.len() >= 6
        && stretch.iter().any(u8::is_ascii_uppercase)
        && stretch.iter().any(u8::is_ascii_lowercase)
        && stretch.iter().any(u8::is_ascii_digit)
        && text::is_random(stretch, STRETCH_PERCENT)
        && !text::words(stretch).any(|word| is_word_of_code(&stretch[word]))
}

fn is_number_with_letters(stretch: &[u8]) -> bool {
    stretch.first().is_some_and(u8::is_ascii_digit)
        && !stretch.starts_with(b"0x")
        && stretch.iter().any(u8::is_ascii_uppercase)
        && stretch.iter().any(u8::is_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_found, assert_left_alone};

    #[test]
    fn a_password_that_a_person_chose_is_masked() {
        for template in [
            "[\"POSTGRES_PASSWORD=<>\", \"A=b\"]",
            "  password: <>\n",
            "{\"dbPassword\": \"<>\"}",
            "password    <>\n",
        ] {
            for password in ["Summer2026!prod", "Marmalade2026", "walrus@Home1"] {
                assert_found(template, password, SECRET);
            }
        }
        assert_found("DB_PASSWORD=<>\n", "walrus-tango-marmalade", SECRET);
    }

    #[test]
    fn a_password_with_signs_is_masked_whole() {
        for template in [
            "DB_PASSWORD=<>\n",
            "db.password=<>\n",
            "  password: <>\n",
            "x --password=<> y",
        ] {
            for sign in SIGNS.iter().copied().map(char::from) {
                assert_found(template, &format!("x7Q{sign}z9wK{sign}m4"), SECRET);
                assert_found(template, &format!("Zq81Lm42Rt{sign}07Vw"), SECRET);
                assert_found(template, &format!("Summer{sign}2026prod"), SECRET);
            }
            assert_found(template, "Zq81Lm(42Rt)", SECRET);
        }
    }

    #[test]
    fn what_follows_a_password_stays() {
        for rest in [";", ",OTHER_NAME=b", "</code>"] {
            assert_found(&format!("PASSWORD=<>{rest}\n"), "Zq81Lm42Rt", SECRET);
        }
    }

    #[test]
    fn code_is_no_password() {
        #[rustfmt::skip]
        let values = [
            "md5(b64(x1));", "form.password1,", "userPassword22", "Option<Base64String>,",
            "${DB_PASSWORD:-a12}", "&anchor2026", "args[12]", "hash(input2,", "<your-password-12>",
            "password123", "sha256Digest",
        ];
        for value in values {
            assert_left_alone(&format!("  password: {value}\n"));
        }
    }
}
