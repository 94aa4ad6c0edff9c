//! Tells language from randomness, which is the judgement behind every "is this a secret?".

use std::cmp::Ordering;
use std::ops::Range;

/// The most widespread words in open-source packages, and common services' names and passwords.
///
/// It is sorted, with one lower-case word to a line. A word is here because masking it everywhere
/// would damage ordinary output.
const WORDS: &[u8] = include_bytes!("words.txt");

/// The rest of ordinary English, from SCOWL (see `LICENSE-SCOWL`), in the same form.
///
/// It stays out of `TRIGRAMS`: with every rare spelling in there, random letters would pass for
/// words.
static ENGLISH: &[u8] = include_bytes!("english.txt");

const LETTERS: usize = 26;

/// For each pair of letters, a bit for every letter that follows the pair in some word of `WORDS`.
#[allow(long_running_const_eval)]
static TRIGRAMS: [u32; LETTERS * LETTERS] = {
    let mut table = [0; LETTERS * LETTERS];
    let mut at = 2;
    while at < WORDS.len() {
        let first = WORDS[at - 2];
        let second = WORDS[at - 1];
        let third = WORDS[at];
        if first >= b'a' && second >= b'a' && third >= b'a' {
            table[(first - b'a') as usize * LETTERS + (second - b'a') as usize] |=
                1 << (third - b'a');
        }
        at += 1;
    }
    table
};

/// How much of a long value is judged. Its start tells as much as all of it.
const JUDGED_LENGTH: usize = 256;

/// The signs by which a value announces itself as a sample.
const SIGNS: [&str; 11] = [
    "example",
    "xxxxxx",
    "*****",
    "placeholder",
    "changeme",
    "change-me",
    "change_me",
    "your-",
    "your_",
    "redacted",
    "1234567",
];

/// Returns whether `word`, in any letter case, is an everyday word of programs and their output.
pub fn is_common_word(word: &[u8]) -> bool {
    is_listed(WORDS, word)
}

/// Returns whether `word` is a common or an English word, in a letter case that people write.
#[doc(hidden)]
pub fn is_ordinary_word(word: &[u8]) -> bool {
    let is_natural =
        word.iter().skip(1).all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    is_natural && (is_listed(WORDS, word) || is_listed(ENGLISH, word))
}

/// Searches a sorted `list` that has one word to a line, by halving it.
fn is_listed(list: &[u8], word: &[u8]) -> bool {
    let mut rest = list;
    while !rest.is_empty() {
        let line = line_around(rest, rest.len() / 2);
        let listed = rest[line.clone()].iter().copied();
        match listed.cmp(word.iter().map(u8::to_ascii_lowercase)) {
            Ordering::Equal => return true,
            Ordering::Less => rest = rest.get(line.end + 1..).unwrap_or_default(),
            Ordering::Greater => rest = &rest[..line.start],
        }
    }
    false
}

/// Returns the line of `text` that the position `at` is in, without its line break.
fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let break_before = text[..at].iter().rposition(|&byte| byte == b'\n');
    let break_after = text[at..].iter().position(|&byte| byte == b'\n');
    let start = break_before.map_or(0, |position| position + 1);
    let end = break_after.map_or(text.len(), |distance| at + distance);
    start..end
}

/// Returns whether `word` is in `list`, which has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Returns whether `word`, in any letter case, is in `list`, which has spaces between its words.
pub fn is_among_in_any_case(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Returns the number of the line on which a parser's `span` starts.
pub fn line_at(text: &str, span: Option<Range<usize>>) -> usize {
    let start = span.map_or(0, |span| span.start);
    let breaks = text.bytes().take(start).filter(|&byte| byte == b'\n');
    1 + breaks.count()
}

/// Returns whether a run of ASCII letters is a common word, or is spelled like words.
pub fn is_wordlike(letters: &[u8]) -> bool {
    /// A shorter run has too few triples of letters to be judged by them alone.
    const LONG_ENOUGH: usize = 6;

    if letters.len() < 3 || !letters.iter().all(u8::is_ascii_alphabetic) {
        return false;
    }
    let triples = letters.windows(3);
    let total = triples.len();
    let familiar = triples.filter(|triple| is_familiar(triple)).count();
    if letters.len() < LONG_ENOUGH {
        familiar == total && is_common_word(letters)
    } else {
        familiar * 4 >= total * 3
    }
}

/// Returns whether three ASCII letters follow each other in some common word.
#[inline]
fn is_familiar(triple: &[u8]) -> bool {
    let followers = TRIGRAMS[letter_number(triple[0]) * LETTERS + letter_number(triple[1])];
    followers >> letter_number(triple[2]) & 1 == 1
}

#[inline]
fn letter_number(letter: u8) -> usize {
    usize::from(letter.to_ascii_lowercase() - b'a')
}

/// Lists the runs of letters in `text`, split where camel case starts a word.
///
/// `parseHTTPReply2` has three: `parse`, `HTTP` and `Reply`.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(u8::is_ascii_alphabetic)?;
        let capitals = run_length(&text[start..], u8::is_ascii_uppercase);
        let small = run_length(&text[start + capitals..], u8::is_ascii_lowercase);
        let length = if capitals > 1 && small > 0 {
            // The last capital starts the next word.
            capitals - 1
        } else {
            capitals + small
        };
        end = start + length;
        Some(start..end)
    })
}

#[inline]
fn run_length(text: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(byte)).count()
}

/// Counts the characters in `range` that a reader could not guess.
///
/// Those are the ones outside words, separators, and runs such as `0000` or `abcd`. The text around
/// `range` is read too, so that a word which its edge cuts is still a word.
pub fn surprises(text: &[u8], range: Range<usize>) -> usize {
    const LONGEST_WORD: usize = 24;
    const SEPARATORS: &[u8] = b"-_./: ";

    let from = range.start.saturating_sub(LONGEST_WORD);
    let around = &text[from..text.len().min(range.end + LONGEST_WORD)];
    let mut spelled = words(around)
        .filter(|word| is_wordlike(&around[word.clone()]))
        .peekable();

    let mut count = 0;
    for at in range.start - from..range.end - from {
        while spelled.next_if(|word| word.end <= at).is_some() {}
        let is_in_word = spelled.peek().is_some_and(|word| word.start <= at);
        let is_in_run = at > 0 && continues_run(around[at - 1], around[at]);
        if !is_in_word && !is_in_run && !SEPARATORS.contains(&around[at]) {
            count += 1;
        }
    }
    count
}

/// Returns whether `byte` repeats `before`, or is the next character after it.
#[inline]
fn continues_run(before: u8, byte: u8) -> bool {
    let step = byte
        .to_ascii_lowercase()
        .wrapping_sub(before.to_ascii_lowercase());
    step <= 1
}

/// Returns whether at least `percent` of `text` cannot be guessed, and it is not marked as a
/// sample.
pub fn is_random(text: &[u8], percent: usize) -> bool {
    let text = &text[..text.len().min(JUDGED_LENGTH)];
    let fewest_distinct = (text.len() / 3).clamp(1, 6);
    distinct_characters(text) >= fewest_distinct
        && surprises(text, 0..text.len()) * 100 >= text.len() * percent
        && !is_sample(text)
}

/// Counts the different bytes in `text`, going by their lower seven bits.
fn distinct_characters(text: &[u8]) -> usize {
    let mut seen = 0_u128;
    for byte in text {
        seen |= 1 << (byte & 127);
    }
    seen.count_ones() as usize
}

/// Returns whether `text` announces that it is no real value, as the samples in documentation do.
pub fn is_sample(text: &[u8]) -> bool {
    const SHORTEST_SIGN: usize = 5;

    let text = &text[..text.len().min(JUDGED_LENGTH)];
    for at in 0..text.len().saturating_sub(SHORTEST_SIGN - 1) {
        // The first byte turns nearly every position away.
        let may_open_a_sign = matches!(
            text[at].to_ascii_lowercase(),
            b'e' | b'x' | b'*' | b'p' | b'c' | b'y' | b'r' | b'1'
        );
        if may_open_a_sign && SIGNS.iter().any(|sign| starts_with_sign(&text[at..], sign)) {
            return true;
        }
    }
    false
}

fn starts_with_sign(text: &[u8], sign: &str) -> bool {
    text.get(..sign.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(sign.as_bytes()))
}

/// Returns whether `text` is a variable or a template's slot, such as `$TOKEN`, `{{ key }}`,
/// `<password>` or `%s`.
pub fn is_slot(text: &[u8]) -> bool {
    match text {
        [b'$' | b'#' | b'%', b'{', .., b'}'] => true,
        [b'{', b'{', .., b'}'] => true,
        [b'$', b'(', .., b')'] => true,
        [b'%', b's' | b'v'] | [b'%', b'(', .., b')', b's'] => true,
        [b'{', inside @ .., b'}'] | [b'<', inside @ .., b'>'] | [b'[', inside @ .., b']'] => {
            is_slot_description(inside)
        }
        [b'%', name @ .., b'%'] | [b'$', name @ ..] => is_slot_name(name),
        _ => false,
    }
}

fn is_slot_description(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"_-.: 012".contains(byte))
}

/// Returns whether `name` is a variable's. One with small letters and digits may be a password.
fn is_slot_name(name: &[u8]) -> bool {
    let is_mixed = name.iter().any(u8::is_ascii_lowercase) && name.iter().any(u8::is_ascii_digit);
    !is_mixed
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found() {
        assert!(
            WORDS
                .trim_ascii()
                .split(|&b| b == b'\n')
                .all(is_common_word)
        );
        assert!(is_common_word(b"Postgres"));
        assert!(!is_common_word(b"postgre5") && !is_common_word(b""));
    }

    #[test]
    fn every_english_word_is_ordinary_unless_its_case_is_random() {
        assert!(
            ENGLISH
                .trim_ascii()
                .split(|&b| b == b'\n')
                .all(is_ordinary_word)
        );
        assert!(
            is_ordinary_word(b"Marmalade")
                && is_ordinary_word(b"WALRUS")
                && is_ordinary_word(b"postgres")
        );
        assert!(
            !is_ordinary_word(b"wAlRus") && !is_ordinary_word(b"qzvkxj") && !is_ordinary_word(b"")
        );
    }

    #[test]
    fn every_sign_of_a_sample_is_found() {
        assert!(
            SIGNS
                .iter()
                .all(|sign| is_sample(format!("Zq8{}", sign.to_uppercase()).as_bytes()))
        );
    }

    #[test]
    fn language_is_not_random() {
        for text in [
            "management-refactor-v2",
            "getElementsByTagName",
            "0123456789abcdef",
            "aaaaaaaaaaaaaaaa",
            "abababababababab",
        ] {
            assert!(!is_random(text.as_bytes(), 35), "{text}");
        }
        for text in [
            "fakeZq81Lm42Rt07Vw55",
            "9f3a1c77e02b4d58",
            "qzvkxjwpmtgbhrnd",
        ] {
            assert!(is_random(text.as_bytes(), 55), "{text}");
        }
    }

    #[test]
    fn a_word_cut_by_the_range_is_still_a_word() {
        assert_eq!(surprises(b"production-database", 8..14), 0);
    }

    #[test]
    fn camel_case_is_split_into_words() {
        assert_eq!(
            Vec::from_iter(words(b"parseHTTPReply2")),
            [0..5, 5..9, 9..14]
        );
    }

    #[test]
    fn a_password_that_starts_like_a_variable_is_no_slot() {
        for slot in [
            "$TOKEN",
            "${a1}",
            "{{ key }}",
            "<your password>",
            "%s",
            "%API_KEY%",
        ] {
            assert!(is_slot(slot.as_bytes()), "{slot}");
        }
        for password in ["$fakeZq81", "<fakeZq81>", "%s1"] {
            assert!(!is_slot(password.as_bytes()), "{password}");
        }
    }
}
