//! Recognises the values that are plainly settings: switches, paths, numbers, addresses and words.

use hushgate_core::text;

use crate::spans::{after_last, is_spelled_with, run_length, split_once};

/// Values that switch something on or off, or say that there is nothing.
const SWITCHES: [&str; 14] = [
    "true",
    "false",
    "yes",
    "no",
    "on",
    "off",
    "0",
    "1",
    "none",
    "null",
    "nil",
    "enabled",
    "disabled",
    "undefined",
];

const PATH_STARTS: [&str; 8] = ["/", "./", "../", "~/", "$HOME/", "${", "$PWD/", "$PATH:"];

/// The folders below which people keep their files.
const TOP_FOLDERS: [&str; 6] = [
    "/home/",
    "/Users/",
    "/Volumes/",
    "/media/",
    "/mnt/",
    "/tmp/",
];

const PATH_ENDS: [&str; 10] = [
    ".json", ".pem", ".key", ".crt", ".p12", ".txt", ".yml", ".yaml", ".db", ".sock",
];

/// From this percentage of random characters, a path needs a folder with an everyday name.
const PATH_RANDOMNESS: usize = 35;

const LONGEST_PLAIN_VALUE: usize = 1024;

/// More words than these may be a passphrase.
const MOST_LONG_WORDS: usize = 3;
const MOST_PIECES: usize = 8;

/// A piece of up to this length may be any letters and digits.
const LONGEST_ABBREVIATION: usize = 3;

/// The longest of codes such as `utf8` and `RS256`.
const LONGEST_CODE: usize = 6;

/// The longest name that counts only because it can be said.
const LONGEST_MADE_UP_NAME: usize = 8;

/// A number of up to this many digits is a port or a count.
const LONGEST_SMALL_NUMBER: usize = 5;

/// Numbers that end names such as `aarch64`.
const BIT_WIDTHS: [&[u8]; 4] = [b"32", b"64", b"256", b"512"];

/// Returns whether `value` is a setting whatever its key is called.
///
/// That holds for a switch under `USE_AUTH`, a path under `GOOGLE_APPLICATION_CREDENTIALS`, and a
/// reference.
pub fn is_always_setting(value: &[u8]) -> bool {
    let is_switch = SWITCHES
        .iter()
        .any(|switch| value.eq_ignore_ascii_case(switch.as_bytes()));
    is_switch || is_reference(value) || is_path(value)
}

/// Returns whether `value` says that the real one is somewhere else.
///
/// `${OTHER}`, `$OTHER`, `$(command)` and `<your key>` do. `$ecret` is a password.
pub fn is_reference(value: &[u8]) -> bool {
    let is_bare_word = matches!(value, [b'$' | b'%', next, ..] if !b"{(".contains(next));
    text::is_slot(value) && !(is_bare_word && value.iter().any(u8::is_ascii_lowercase))
}

fn is_path(value: &[u8]) -> bool {
    if is_below_a_top_folder(value) {
        return true;
    }

    let is_rooted = matches!(value, [b'A'..=b'Z', b':', b'\\', ..])
        || PATH_STARTS
            .iter()
            .any(|start| value.starts_with(start.as_bytes()));
    let has_extension = PATH_ENDS.iter().any(|end| value.ends_with(end.as_bytes()));
    let has_shape = has_extension || (is_rooted && value.iter().any(parts_folders));
    if !has_shape || !is_spelled_with(value, b"/\\._-~:@ ${}") {
        return false;
    }

    // Base64 starts with a slash one time in 64.
    let has_named_folder = value
        .split(parts_folders)
        .any(|folder| folder.len() >= LONGEST_ABBREVIATION && text::is_common_word(folder));
    has_named_folder || !text::is_random(value, PATH_RANDOMNESS)
}

/// Returns whether `value` is a path such as `/home/o'brien/Projekte (alt)`.
///
/// People name their folders freely, but a sign that starts a list or a setting ends a path.
fn is_below_a_top_folder(value: &[u8]) -> bool {
    let has_only_names = value.iter().all(|byte| {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._- '()+&".contains(byte)
    });
    has_only_names
        && TOP_FOLDERS
            .iter()
            .any(|top| value.starts_with(top.as_bytes()))
}

fn parts_folders(byte: &u8) -> bool {
    b"/\\:".contains(byte)
}

/// Returns whether `value` is a setting under a key whose name tells nothing.
///
/// Numbers, versions, addresses, a few words, and lists of those are.
pub fn is_plain_setting(value: &[u8]) -> bool {
    value.len() <= LONGEST_PLAIN_VALUE
        && value
            .split(|&byte| byte == b',')
            .all(|item| is_plain_item(item.trim_ascii()))
}

fn is_plain_item(item: &[u8]) -> bool {
    let item = match item {
        [sentence @ .., b'!' | b'?'] if sentence.contains(&b' ') => sentence,
        _ => item,
    };
    is_address(item)
        || is_colour_or_time(item)
        || (is_a_few_words(item) && !is_random_throughout(item))
}

fn is_a_few_words(item: &[u8]) -> bool {
    let mut pieces = item
        .split(|byte| b" -_.:/@*+=%()[]\"'".contains(byte))
        .filter(|piece| !piece.is_empty());
    let long_words = pieces
        .clone()
        .filter(|piece| piece.len() > LONGEST_ABBREVIATION && piece[0].is_ascii_alphabetic());
    long_words.count() <= MOST_LONG_WORDS
        && pieces.clone().count() <= MOST_PIECES
        && pieces.all(is_plain_piece)
}

/// Returns whether `piece` is a word, a number, or one of each as people join them.
fn is_plain_piece(piece: &[u8]) -> bool {
    let leading_digits = run_length(piece, u8::is_ascii_digit);
    let (word, number) = if leading_digits > 0 {
        let (number, word) = piece.split_at(leading_digits);
        (word, number)
    } else {
        piece.split_at(run_length(piece, u8::is_ascii_alphabetic))
    };
    if !word.iter().all(u8::is_ascii_alphabetic) || !number.iter().all(u8::is_ascii_digit) {
        let is_abbreviation = piece.len() <= LONGEST_ABBREVIATION && is_spelled_with(piece, b"");
        return is_abbreviation || is_foreign_word(piece);
    }

    match (word.len(), number.len()) {
        (0, digits) => digits <= LONGEST_SMALL_NUMBER || is_round(number),
        (_, 0) => is_plain_word(word),
        // An amount with its unit, such as `512Mi`.
        (1..=2, 1..=4) if leading_digits > 0 => true,
        (4.., _) if is_pronounceable(word) && BIT_WIDTHS.contains(&number) => true,
        (1..=3, 1..=4) => piece.len() <= LONGEST_CODE && has_one_case(word),
        // A word with its version, such as `python3`.
        (_, 1..=2) => text::is_common_word(word),
        _ => false,
    }
}

fn is_plain_word(word: &[u8]) -> bool {
    word.len() <= LONGEST_ABBREVIATION
        || text::words(word).all(|part| text::is_wordlike(&word[part]))
        || is_pronounceable(word)
}

/// Returns whether the letters of `word` are all lower case or all upper case.
pub fn has_one_case(word: &[u8]) -> bool {
    !word.iter().any(u8::is_ascii_uppercase) || !word.iter().any(u8::is_ascii_lowercase)
}

/// Returns whether `word` can be said. Tools have made-up names, which no list of words has.
fn is_pronounceable(word: &[u8]) -> bool {
    /// At least one letter in this many is a vowel.
    const LETTERS_PER_VOWEL: usize = 3;

    word.len() <= LONGEST_MADE_UP_NAME
        && word
            .iter()
            .all(|byte| byte.is_ascii_lowercase() && !b"jq".contains(byte))
        && has_vowels_throughout(word, LETTERS_PER_VOWEL)
}

/// Returns whether a lower-case `word` has a vowel for every `letters_per_vowel`, and no long run
/// of consonants.
pub fn has_vowels_throughout(word: &[u8], letters_per_vowel: usize) -> bool {
    const MOST_CONSONANTS_IN_A_ROW: usize = 3;

    let vowels = word.iter().filter(|byte| is_vowel(byte)).count();
    vowels * letters_per_vowel >= word.len()
        && word
            .split(is_vowel)
            .all(|consonants| consonants.len() <= MOST_CONSONANTS_IN_A_ROW)
}

fn is_vowel(byte: &u8) -> bool {
    b"aeiouy".contains(byte)
}

/// Returns whether `value` is what people call a project, a user or a method: lower-case words
/// with a digit or two at most.
pub fn is_lower_case_name(value: &[u8]) -> bool {
    const MOST_DIGITS: usize = 2;

    let is_spelled_so = value
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(byte));
    is_spelled_so
        && value.iter().filter(|byte| byte.is_ascii_digit()).count() <= MOST_DIGITS
        && text::words(value).map(|word| &value[word]).all(|word| {
            word.len() <= LONGEST_ABBREVIATION || text::is_wordlike(word) || is_pronounceable(word)
        })
}

/// Returns whether `item` is such as `#ff6600` or `2024-01-01T00:00:00Z`.
fn is_colour_or_time(item: &[u8]) -> bool {
    match item {
        [b'#', digits @ ..] => {
            matches!(digits.len(), 3 | 6) && digits.iter().all(u8::is_ascii_hexdigit)
        }
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..] => item
            .iter()
            .all(|byte| byte.is_ascii_digit() || b"-:.+TZ ".contains(byte)),
        _ => false,
    }
}

fn is_foreign_word(piece: &[u8]) -> bool {
    !piece.is_ascii()
        && str::from_utf8(piece).is_ok_and(|word| word.chars().all(char::is_alphabetic))
}

/// Returns whether `item` is random, although its short groups pass one by one: `x7k-2mq-9zr`.
fn is_random_throughout(item: &[u8]) -> bool {
    const FEWEST_LETTERS: usize = 6;
    const FEWEST_SURPRISES: usize = 9;
    const RANDOMNESS: usize = 60;

    let letters = item
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    letters >= FEWEST_LETTERS
        && text::surprises(item, 0..item.len()) >= FEWEST_SURPRISES
        && text::is_random(item, RANDOMNESS)
}

/// Returns whether `digits` are a multiple of 100 or of 1024, as a limit or a size is.
pub fn is_round(digits: &[u8]) -> bool {
    let Ok(digits) = str::from_utf8(digits) else {
        return false;
    };
    digits
        .parse::<u64>()
        .is_ok_and(|number| number.is_multiple_of(100) || number.is_multiple_of(1024))
}

/// Returns whether `value` is a host's name with or without a port, or an e-mail address.
pub fn is_address(value: &[u8]) -> bool {
    let server = after_last(value, b"@");
    let has_password = value[..value.len() - server.len()].contains(&b':');
    let (host, port) = split_once(server, b':').unwrap_or((server, b""));
    let is_spelled_as_host = host
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-*".contains(byte));

    !has_password
        && is_spelled_as_host
        && host.contains(&b'.')
        && is_top_level_domain(after_last(host, b"."))
        && port.iter().all(u8::is_ascii_digit)
}

/// Returns whether `label` is short, or else a word such as `internal`.
fn is_top_level_domain(label: &[u8]) -> bool {
    label.iter().all(u8::is_ascii_lowercase)
        && match label.len() {
            2..=4 => true,
            5..=9 => text::is_common_word(label),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_starts_with_a_dollar_is_no_reference() {
        for value in ["${other}", "$OTHER", "$(pass show a)", "<your key>"] {
            assert!(is_reference(value.as_bytes()), "{value}");
        }
        assert!(!is_reference(b"$ecret"));
    }

    #[test]
    fn base64_that_starts_with_a_slash_is_no_path() {
        for value in ["/var/run/Zq81Lm42Rt07", r"C:\keys\app", "service.json"] {
            assert!(is_always_setting(value.as_bytes()), "{value}");
        }
        assert!(!is_always_setting(b"/Zq81Lm42/Rt07Vw55"));
    }

    #[test]
    fn a_path_may_have_the_signs_that_people_put_in_names() {
        assert!(is_always_setting("/home/o'brien/Zq81 (größer)".as_bytes()));
        assert!(!is_always_setting(b"/home/me;password=Zq81Lm42Rt07"));
    }

    #[test]
    fn an_address_has_a_domain_and_no_password() {
        for value in ["db.internal:5432", "ops@a.test", "*.a.io"] {
            assert!(is_address(value.as_bytes()), "{value}");
        }
        for value in ["db", "me:pw@a.test", "a.test:pw", "a.qzvkxj", "A.test"] {
            assert!(!is_address(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn one_secret_in_a_list_makes_it_not_plain() {
        assert!(is_plain_setting(b"info, 512Mi, 1048576"));
        assert!(!is_plain_setting(b"info, 512Mi, 48291736"));
    }
}
