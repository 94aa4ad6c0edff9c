//! Tells language from randomness: the judgement behind every "is this a secret?" decision.

use std::cmp::Ordering;
use std::ops::Range;

/// Sorted, one lower-case word a line: the words most widespread in open-source packages, plus the names and
/// default passwords of common services. A word is here because masking it everywhere would damage ordinary output.
const WORDS: &[u8] = include_bytes!("words.txt");

/// The rest of ordinary English, from SCOWL (see `LICENSE-SCOWL`), in the same form. It stays out of `TRIGRAMS`:
/// with every rare spelling in there, random letters would pass for words.
static ENGLISH: &[u8] = include_bytes!("english.txt");

/// For each pair of letters, a bit for every letter that follows the pair in some word of `WORDS`.
#[allow(long_running_const_eval)]
static TRIGRAMS: [u32; 26 * 26] = {
    let mut table = [0; 26 * 26];
    let mut i = 2;
    while i < WORDS.len() {
        let (a, b, c) = (WORDS[i - 2], WORDS[i - 1], WORDS[i]);
        if a >= b'a' && b >= b'a' && c >= b'a' {
            table[(a - b'a') as usize * 26 + (b - b'a') as usize] |= 1 << (c - b'a');
        }
        i += 1;
    }
    table
};

/// Whether `word`, in any letter case, is an everyday word of programs and their output.
pub fn is_common_word(word: &[u8]) -> bool {
    is_listed(WORDS, word)
}

/// Whether `word` is a common word or any ordinary English one, in a letter case that people write words in.
#[doc(hidden)]
pub fn is_ordinary_word(word: &[u8]) -> bool {
    let is_natural =
        word.iter().skip(1).all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    is_natural && (is_listed(WORDS, word) || is_listed(ENGLISH, word))
}

/// Searches a sorted `list` that has one word a line.
fn is_listed(list: &[u8], word: &[u8]) -> bool {
    let mut rest = list;
    while !rest.is_empty() {
        let middle = rest.len() / 2;
        let start = rest[..middle]
            .iter()
            .rposition(|&b| b == b'\n')
            .map_or(0, |i| i + 1);
        let end = rest[middle..]
            .iter()
            .position(|&b| b == b'\n')
            .map_or(rest.len(), |i| middle + i);
        match rest[start..end]
            .iter()
            .copied()
            .cmp(word.iter().map(u8::to_ascii_lowercase))
        {
            Ordering::Equal => return true,
            Ordering::Less => rest = rest.get(end + 1..).unwrap_or_default(),
            Ordering::Greater => rest = &rest[..start],
        }
    }
    false
}

/// `list` has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn is_among_in_any_case(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The number of the line on which a parser's `span` starts.
pub fn line_at(text: &str, span: Option<Range<usize>>) -> usize {
    1 + text
        .bytes()
        .take(span.map_or(0, |span| span.start))
        .filter(|&byte| byte == b'\n')
        .count()
}

/// Whether a run of ASCII letters is a common word, or is long enough to judge and spelled like words.
pub fn is_wordlike(letters: &[u8]) -> bool {
    if letters.len() < 3 || !letters.iter().all(u8::is_ascii_alphabetic) {
        return false;
    }
    let index = |b: u8| usize::from(b.to_ascii_lowercase() - b'a');
    let familiar = letters
        .windows(3)
        .filter(|t| TRIGRAMS[index(t[0]) * 26 + index(t[1])] >> index(t[2]) & 1 == 1)
        .count();
    let total = letters.len() - 2;
    if letters.len() < 6 {
        familiar == total && is_common_word(letters)
    } else {
        familiar * 4 >= total * 3
    }
}

/// The runs of letters in `text`, split where camel case starts a word: `parseHTTPReply2` has three.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(u8::is_ascii_alphabetic)?;
        let capitals = text[start..]
            .iter()
            .take_while(|b| b.is_ascii_uppercase())
            .count();
        let small = text[start + capitals..]
            .iter()
            .take_while(|b| b.is_ascii_lowercase())
            .count();
        at = start
            + if capitals > 1 && small > 0 {
                capitals - 1
            } else {
                capitals + small
            };
        Some(start..at)
    })
}

/// Counts the characters in `range` that a reader could not guess: those outside words, separators, and runs such as
/// `0000` or `abcd`. The text around `range` is read so that a word cut by its edge is still a word.
pub fn surprises(text: &[u8], range: Range<usize>) -> usize {
    const LONGEST_WORD: usize = 24;
    let from = range.start.saturating_sub(LONGEST_WORD);
    let around = &text[from..text.len().min(range.end + LONGEST_WORD)];
    let mut spelled = words(around)
        .filter(|word| is_wordlike(&around[word.clone()]))
        .peekable();
    let surprising = |&i: &usize| {
        while spelled.next_if(|word| word.end <= i).is_some() {}
        let in_word = spelled.peek().is_some_and(|word| word.start <= i);
        let continues_run = i > 0
            && around[i]
                .to_ascii_lowercase()
                .wrapping_sub(around[i - 1].to_ascii_lowercase())
                <= 1;
        !in_word && !continues_run && !b"-_./: ".contains(&around[i])
    };
    (range.start - from..range.end - from)
        .filter(surprising)
        .count()
}

/// Whether at least `percent` of `text` is unguessable, and nothing in it says that it is a sample.
pub fn is_random(text: &[u8], percent: usize) -> bool {
    // The start of a long value tells as much as all of it.
    let text = &text[..text.len().min(256)];
    let distinct = text
        .iter()
        .fold(0u128, |seen, b| seen | 1 << (b & 127))
        .count_ones() as usize;
    distinct >= (text.len() / 3).clamp(1, 6)
        && surprises(text, 0..text.len()) * 100 >= text.len() * percent
        && !is_sample(text)
}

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

/// Whether `text` announces itself as a stand-in for a real value, as documentation's samples do.
pub fn is_sample(text: &[u8]) -> bool {
    let text = &text[..text.len().min(256)];
    let is_at = |at: usize, sign: &str| {
        text[at..]
            .get(..sign.len())
            .is_some_and(|part| part.eq_ignore_ascii_case(sign.as_bytes()))
    };
    // The first byte turns nearly every position away.
    let may_open = |&at: &usize| {
        matches!(
            text[at].to_ascii_lowercase(),
            b'e' | b'x' | b'*' | b'p' | b'c' | b'y' | b'r' | b'1'
        )
    };
    (0..text.len().saturating_sub(4))
        .filter(may_open)
        .any(|at| SIGNS.iter().any(|sign| is_at(at, sign)))
}

/// Whether `text` is a variable or template slot, such as `$TOKEN`, `{{ key }}`, `<password>` or `%s`.
pub fn is_slot(text: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        let one_case =
            !name.iter().any(u8::is_ascii_lowercase) || !name.iter().any(u8::is_ascii_digit);
        one_case && name.iter().all(|b| b.is_ascii_alphanumeric() || *b == b'_')
    };
    match text {
        [b'$' | b'#' | b'%', b'{', .., b'}'] | [b'{', b'{', .., b'}'] | [b'$', b'(', .., b')'] => {
            true
        }
        [b'%', b's' | b'v'] | [b'%', b'(', .., b')', b's'] => true,
        [b'{', inside @ .., b'}'] | [b'<', inside @ .., b'>'] | [b'[', inside @ .., b']'] => inside
            .iter()
            .all(|b| b.is_ascii_alphabetic() || b"_-.: 012".contains(b)),
        [b'%', name @ .., b'%'] | [b'$', name @ ..] => is_name(name),
        _ => false,
    }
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
}
