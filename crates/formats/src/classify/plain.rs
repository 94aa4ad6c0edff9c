//! The looks of a value that is plainly not a secret, and of one too common to hide.

use hushgate_core::{name, text};

/// A switch or a path is a setting whatever its key is called: `USE_AUTH`, `GOOGLE_APPLICATION_CREDENTIALS`.
pub fn is_always_setting(value: &[u8]) -> bool {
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
    SWITCHES
        .iter()
        .any(|switch| value.eq_ignore_ascii_case(switch.as_bytes()))
        || is_reference(value)
        || is_path(value)
}

/// `${OTHER}`, `$OTHER`, `$(command)` or `<your key>`: the value is somewhere else.
pub fn is_reference(value: &[u8]) -> bool {
    let is_bare_word =
        matches!(value, [b'$' | b'%', rest @ ..] if !b"{(".contains(rest.first().unwrap_or(&b'{')));
    text::is_slot(value) && !(is_bare_word && value.iter().any(u8::is_ascii_lowercase))
}

fn is_path(value: &[u8]) -> bool {
    const EXTENSIONS: [&str; 10] = [
        ".json", ".pem", ".key", ".crt", ".p12", ".txt", ".yml", ".yaml", ".db", ".sock",
    ];
    let is_rooted = ["/", "./", "../", "~/", "$HOME/", "${", "$PWD/", "$PATH:"]
        .iter()
        .any(|root| value.starts_with(root.as_bytes()))
        || matches!(value, [b'A'..=b'Z', b':', b'\\', ..]);
    let has_extension = EXTENSIONS
        .iter()
        .any(|extension| value.ends_with(extension.as_bytes()));
    let is_spelled_so = || {
        value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/\\._-~:@ ${}".contains(byte))
    };
    // Base64 starts with a slash one time in 64.
    let has_named_folder = || {
        let mut folders = value.split(|byte| b"/\\:".contains(byte));
        folders.any(|folder| text::is_common_word(folder) && folder.len() >= 3)
            || !text::is_random(value, 35)
    };
    let has_folders = value.iter().any(|byte| b"/\\:".contains(byte));
    (has_extension || (is_rooted && has_folders)) && is_spelled_so() && has_named_folder()
}

/// For a key whose name tells nothing: numbers, versions, addresses, a few words, and lists of those.
pub fn is_plain(value: &[u8]) -> bool {
    value.len() <= 1024
        && value
            .split(|&byte| byte == b',')
            .map(<[u8]>::trim_ascii)
            .all(|item| {
                let sentence = if item.contains(&b' ') {
                    item.strip_suffix(b"!").or(item.strip_suffix(b"?"))
                } else {
                    None
                };
                let item = sentence.unwrap_or(item);
                let pieces = || {
                    item.split(|byte| b" -_.:/@*+=%()[]\"'".contains(byte))
                        .filter(|piece| !piece.is_empty())
                };
                let long_words = pieces()
                    .filter(|piece| piece.len() > 3 && piece[0].is_ascii_alphabetic())
                    .count();
                let has_only_words =
                    long_words <= 3 && pieces().count() <= 8 && pieces().all(is_plain_piece);
                is_address(item)
                    || is_colour_or_time(item)
                    || (has_only_words && !is_random_throughout(item))
            })
}

fn is_plain_piece(piece: &[u8]) -> bool {
    let letters = piece
        .iter()
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    let digits = piece
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let (word, number) = if digits > 0 {
        (&piece[digits..], &piece[..digits])
    } else {
        piece.split_at(letters)
    };
    if !word.iter().all(u8::is_ascii_alphabetic) || !number.iter().all(u8::is_ascii_digit) {
        return piece.len() <= 3 && piece.iter().all(u8::is_ascii_alphanumeric)
            || is_foreign_word(piece);
    }
    match (word.len(), number.len()) {
        (0, _) => is_plain_number(number),
        (_, 0) => {
            word.len() <= 3
                || text::words(word).all(|part| text::is_wordlike(&word[part]))
                || is_pronounceable(word)
        }
        (1..=2, 1..=4) if digits > 0 => true,
        (4.., _)
            if is_pronounceable(word) && [&b"32"[..], b"64", b"256", b"512"].contains(&number) =>
        {
            true
        }
        (1..=3, 1..=4) => {
            word.len() + number.len() <= 6
                && word
                    .iter()
                    .all(|byte| byte.is_ascii_lowercase() == word[0].is_ascii_lowercase())
        }
        (_, 1..=2) => text::is_common_word(word),
        _ => false,
    }
}

/// Tools have made-up names, which no list of words has.
fn is_pronounceable(word: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(byte);
    word.len() <= 8
        && word
            .iter()
            .all(|byte| byte.is_ascii_lowercase() && !b"jq".contains(byte))
        && word.iter().filter(|byte| is_vowel(byte)).count() * 3 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 3)
}

/// What people call a project, a user or a method: lower-case words with a digit or two at most.
pub fn is_name(value: &[u8]) -> bool {
    let is_word =
        |word: &[u8]| word.len() <= 3 || text::is_wordlike(word) || is_pronounceable(word);
    value
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(byte))
        && value.iter().filter(|byte| byte.is_ascii_digit()).count() <= 2
        && text::words(value).all(|word| is_word(&value[word]))
}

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

/// Short groups such as `x7k-2mq-9zr` pass one by one, but not together.
fn is_random_throughout(item: &[u8]) -> bool {
    let letters = item
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    letters >= 6 && text::surprises(item, 0..item.len()) >= 9 && text::is_random(item, 60)
}

/// A port or a count, or a larger number that is round.
fn is_plain_number(digits: &[u8]) -> bool {
    digits.len() <= 5 || is_round(digits)
}

pub fn is_round(digits: &[u8]) -> bool {
    let number = str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse::<u64>().ok());
    number.is_some_and(|number| number.is_multiple_of(100) || number.is_multiple_of(1024))
}

/// A host name, with a port or an e-mail address's local part.
pub fn is_address(value: &[u8]) -> bool {
    let host = value
        .rsplit(|&byte| byte == b'@')
        .next()
        .unwrap_or_default();
    let local = &value[..value.len() - host.len()];
    let (host, port) = host.split_at(
        host.iter()
            .position(|&byte| byte == b':')
            .unwrap_or(host.len()),
    );
    let last = host.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    host.contains(&b'.')
        && host
            .iter()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-*".contains(byte))
        && (2..=9).contains(&last.len())
        && last.iter().all(u8::is_ascii_lowercase)
        && (last.len() <= 4 || text::is_common_word(last))
        && port.iter().skip(1).all(u8::is_ascii_digit)
        && !local.contains(&b':')
}

/// Whether hiding `value` everywhere would damage ordinary output.
pub fn is_weak(key: &str, value: &[u8]) -> bool {
    let characters = String::from_utf8_lossy(value)
        .chars()
        .filter(|character| !character.is_whitespace())
        .count();
    if characters < 4 || value.len() > 64 {
        return characters < 4;
    }
    let is_words = value
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"-_ ".contains(byte));
    let words = || text::words(value).map(|word| &value[word]);
    let is_all_common =
        is_words && words().all(|word| word.len() < 3 || text::is_common_word(word));
    let is_run = value.iter().all(u8::is_ascii_digit) || value.iter().all(|&byte| byte == value[0]);
    let is_in_key = || {
        key.to_ascii_lowercase()
            .contains(&*String::from_utf8_lossy(value).to_ascii_lowercase())
    };
    text::is_common_word(value)
        || text::is_ordinary_word(value)
        || (is_run
            && value.len() <= 10
            && text::surprises(value, 0..value.len()) <= 2
            && text::surprises(value, 1..value.len().min(9)) == 0)
        || (is_words
            && text::is_sample(value)
            && !text::is_random(value, 30)
            && words().count() <= 5)
        || (is_all_common && words().count() <= 2 && name::hint(value).is_secret())
        || (is_in_key() && crate::classify::is_name_like(value))
}
