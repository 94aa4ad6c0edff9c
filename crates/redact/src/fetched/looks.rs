//! Judges a value, a word or a line of fetched output by its looks alone.

use hushgate_core::{name, text};

use crate::{json, marker};

/// Words that settings have as values, and that nobody keeps as a secret.
const STOCK_WORDS: &str = "true false null none nil n/a yes no on off enabled disabled production \
    development staging public private string number bool object list map set tuple SecureString \
    StringList text PARAMETER PARAMETERS VERSIONSTAGES CREDENTIALS AWSCURRENT AWSPREVIOUS Opaque";

/// The parts of the names of the clouds' regions.
const DIRECTIONS: [&str; 5] = ["east", "west", "north", "south", "central"];
const AREAS: &str = "us eu ap sa ca me af il mx cn uk europe asia australia africa northamerica \
    southamerica";

/// How the ids of AWS's resources start.
const RESOURCES: &str = "vpc subnet sg i ami igw rtb nat eni vol snap acl eipalloc lt";

/// The words that an error or a warning starts with.
const ERROR_OPENERS: &str = "error fatal warning warn usage panic traceback hint";

/// The programs that put their name before an error, besides those that the command names.
const HELPERS: &str = "bash sh zsh dash bin/bash bin/sh usr/bin/bash env sudo gpg";

/// What only a message about a failure says.
#[rustfmt::skip]
const FAILURES: [&str; 27] = [
    "not found", "not present", "not exist", "denied", "failed", "unable to", "could not",
    "cannot ",
    "couldn't", "not logged", "not signed", "not currently", "expired", "invalid", "unauthorized",
    "forbidden", "no such", "no value found", "no outputs", "no resources", "no oauth", "refused",
    "missing", "must ", "error", "unknown ", "is locked",
];

/// Words that any sentence has, also one that a person chose as a passphrase.
const WORDS_OF_SENTENCES: &str =
    "the a an is are was to on in of for with from by at not no and or has have";

/// Words with which programs report on their work, and that few passphrases have.
const WORDS_OF_REPORTS: &str = "ok done passed failed succeeded success successfully created \
    updated deleted configured unchanged applied added changed complete completed finished running \
    started built total tests branch commit untracked modified installed packages compiled \
    skipped warnings errors switched logged authenticated deployed restarted uploaded downloaded \
    saved written removed listening connected initialized fetching loaded injecting";

/// The endings of the files that other programs commonly list.
const FILE_ENDINGS: &str = "md txt json yml yaml toml lock ini cfg conf xml html css js jsx ts tsx \
    mjs py rb go rs java kt c h cpp cs php sh sql tf hcl env log csv pem crt key enc png jpg svg \
    pdf zip gz mod sum";

/// How a question to the user starts.
const PROMPTS: [&str; 5] = ["Enter ", "Please ", "Password", "Passphrase", "Do you "];

const SHORTEST_SECRET_WORD: usize = 8;
/// How much of a word must be unguessable for it to be taken for a secret.
const RANDOM_PERCENT: usize = 55;
const LONGEST_PASSPHRASE: usize = 50;
const LONGEST_PLAIN: usize = 256;

/// Returns whether `value` is empty, a constant or a marker.
pub fn is_blank(value: &[u8]) -> bool {
    matches!(value, b"" | b"{}" | b"[]" | b"~")
        || json::is_constant(value)
        || marker::length_at_start(value) == Some(value.len())
}

/// Returns whether `value` is no secret under any name, as a region, a date or an ARN is.
pub fn is_never_secret(value: &[u8]) -> bool {
    let Ok(written) = str::from_utf8(value) else {
        return false;
    };
    is_blank(value)
        || text::is_among_in_any_case(STOCK_WORDS, written)
        || matches!(written, "<nil>" | "<sensitive>" | "<none>" | "<no value>")
        || (written.starts_with("arn:aws") && !written.contains(char::is_whitespace))
        || is_region(written)
        || is_resource_id(written)
        || is_time(value)
}

fn is_region(value: &str) -> bool {
    let Some((area, rest)) = value.split_once('-') else {
        return false;
    };
    let mut rest = rest.trim_start_matches("gov-");
    let length = rest.len();
    while let Some(after) = DIRECTIONS.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = after;
    }
    text::is_among(AREAS, area) && rest.len() < length && rest.len() <= "-1a".len()
}

fn is_resource_id(value: &str) -> bool {
    value.split_once('-').is_some_and(|(kind, digits)| {
        text::is_among(RESOURCES, kind)
            && matches!(digits.len(), 8 | 17)
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// Returns whether `value` is a date with a time of day.
fn is_time(value: &[u8]) -> bool {
    matches!(
        value,
        [
            _,
            _,
            _,
            _,
            b'-',
            _,
            _,
            b'-',
            _,
            _,
            b'T' | b' ',
            _,
            _,
            b':',
            ..
        ]
    ) && value
        .iter()
        .all(|byte| byte.is_ascii_digit() || b"-:.+TZ ".contains(byte))
}

/// Returns whether `value` is spelled as a port, a name, a host, a path or a URL with no login is.
pub fn is_plain(value: &[u8]) -> bool {
    let has_login = value.contains(&b'@') && value.contains(&b':');
    value.len() <= LONGEST_PLAIN
        && !has_login
        && value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(byte))
        && value
            .split(|byte| b"./:@-_".contains(byte))
            .all(is_plain_piece)
}

/// Returns whether `piece` is a short number, or a word with perhaps a number after it.
fn is_plain_piece(piece: &[u8]) -> bool {
    let letters = piece
        .iter()
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    let (word, number) = piece.split_at(letters);
    let is_spelled = match word.len() {
        0..=5 if !word.iter().skip(1).any(u8::is_ascii_uppercase) => true,
        _ => {
            text::words(word).all(|part| text::is_wordlike(&word[part]))
                || text::is_ordinary_word(word)
        }
    };
    let most_digits = if word.is_empty() { 5 } else { 3 };
    is_spelled && number.len() <= most_digits && number.iter().all(u8::is_ascii_digit)
}

/// Returns whether `value` is a UUID.
pub fn is_uuid(value: &[u8]) -> bool {
    value
        .split(|&byte| byte == b'-')
        .map(<[u8]>::len)
        .eq([8, 4, 4, 4, 12])
}

/// Returns whether `name` is made of words, as few passwords are before a `:` or a `=`.
pub fn is_wordy(name: &[u8]) -> bool {
    let is_word = |word: &[u8]| text::is_wordlike(word) || text::is_ordinary_word(word);
    let is_capitals = !name.iter().any(u8::is_ascii_lowercase) && name.contains(&b'_');
    is_capitals || (is_plain(name) && text::words(name).any(|word| is_word(&name[word])))
}

/// Returns whether `word`, in a message or among settings, may be a token or a password.
pub fn is_suspicious(word: &[u8]) -> bool {
    if word.len() < SHORTEST_SECRET_WORD
        || !word.iter().any(u8::is_ascii_alphabetic)
        || word.starts_with(b"sha256:")
        || marker::find(word).next().is_some()
        || is_never_secret(word)
        || is_plain(word)
    {
        return false;
    }
    word.iter().any(u8::is_ascii_digit) || text::is_random(word, RANDOM_PERCENT)
}

/// Returns whether `line` is the start of an error or a warning about `command`.
pub fn is_error(line: &[u8], command: &str) -> bool {
    let line = String::from_utf8_lossy(line);
    let sentence = line.trim_start_matches(|sign: char| !sign.is_alphanumeric());
    let Some((first, rest)) = sentence.split_once(' ') else {
        return false;
    };
    // A row of a table has more than one space after its name.
    if rest.starts_with(' ') || !rest.contains(' ') || first.contains(['=', '"', '_', '\t']) {
        return false;
    }

    let opener = first.trim_end_matches([':', ']', '!']);
    let is_marked = opener.len() < first.len();
    let is_capitalised = first.starts_with(|letter: char| letter.is_ascii_uppercase());
    if text::is_among_in_any_case(ERROR_OPENERS, opener) && (is_marked || is_capitalised) {
        return true;
    }
    let is_of_program = text::is_among(HELPERS, opener)
        || command
            .split(['|', ';', '&', '\n'])
            .any(|part| part.split_whitespace().next() == Some(opener));
    let lower = sentence.to_ascii_lowercase();
    (is_of_program || (is_capitalised && !is_marked) || sentence.starts_with("no "))
        && FAILURES.iter().any(|failure| lower.contains(failure))
}

/// Returns whether `line` reads as a program's report. Being a sentence is not enough.
pub fn is_report(line: &[u8]) -> bool {
    has_word_among(WORDS_OF_REPORTS, line)
}

/// Returns whether `line` has several words, and one of them is in `list`.
fn has_word_among(list: &str, line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let mut words = line
        .split(' ')
        .map(|word| word.trim_matches(|sign: char| !sign.is_alphabetic()));
    line.contains(' ') && words.any(|word| text::is_among_in_any_case(list, word))
}

/// Returns whether `line` is a file's name or path, as other programs list them.
pub fn is_file_name(line: &[u8]) -> bool {
    let ending = line.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    let has_ending =
        ending.len() < line.len() && text::is_among(FILE_ENDINGS, &String::from_utf8_lossy(ending));
    is_plain(line) && (has_ending || line.starts_with(b"/"))
}

/// Returns whether `word` is an option such as `--password`, which a secret follows.
pub fn is_secret_option(word: &[u8]) -> bool {
    word.strip_prefix(b"--").is_some_and(|option| {
        matches!(option, b"requirepass" | b"masterauth")
            || (!option.contains(&b'=') && name::hint(option).is_secret())
    })
}

/// Returns whether `line` asks the user for something.
pub fn is_prompt(line: &[u8]) -> bool {
    PROMPTS
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
        && matches!(line.trim_ascii_end(), [.., b':' | b'?' | b']'])
}

/// Returns whether `line`, which follows an error, goes on with it.
pub fn is_explanation(line: &[u8]) -> bool {
    /// Terraform draws a bar beside an error, and Vault lists its causes.
    const STARTS: [&str; 4] = ["│ ", "* ", "URL: ", "Code: "];

    let is_row = line.windows(2).any(|pair| pair == b"  ") || line.ends_with("│".as_bytes());
    let first = line.split(|&byte| byte == b' ').next().unwrap_or_default();
    let is_pair = first.ends_with(b":") || first.contains(&b'=');
    // The next command of a loop may print a passphrase, which is seldom punctuated.
    let is_prose = has_word_among(WORDS_OF_SENTENCES, line)
        && (line.len() > LONGEST_PASSPHRASE || line.iter().any(|byte| b".:`\"".contains(byte)));
    !is_row
        && (STARTS
            .iter()
            .any(|start| line.starts_with(start.as_bytes()))
            || (!is_pair && (is_prose || is_report(line))))
}
