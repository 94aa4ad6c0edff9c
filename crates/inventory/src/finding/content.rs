//! Tells whether a file's text makes it a source.
//!
//! Any JSON or YAML file may have a field called `key` or `password`, and most hold a label, a name
//! or a sample. So such a file needs a value that also looks like a credential.

use std::path::Path;

use hushgate_core::name::{self, Hint};
use hushgate_core::text;
use hushgate_formats::classify::{self, DefaultClass, SecretParts, has_private_key};
use hushgate_formats::{Field, Format, holds};
use hushgate_redact::{Role, stand_in, token_label};

use crate::files;

/// The extensions of binary files that hold keys.
const KEY_STORES: [&str; 7] = ["p12", "pfx", "jks", "keystore", "jceks", "kdbx", "keytab"];

/// The last words of names that as often hold an id or a name as a credential.
const VAGUE_WORDS: [&str; 4] = ["key", "keys", "sig", "signature"];

/// The parts of a name which say that its key is a credential.
#[rustfmt::skip]
const KINDS_OF_KEY: [&str; 12] = [
    "api", "secret", "access", "private", "sign", "crypt", "jwt", "auth", "master", "app",
    "licen", "session",
];

/// The names of the fields that describe a thing, even if that is called a key or a token.
const DESCRIBING_NAMES: [&str; 6] = ["pattern", "regex", "shape", "$ref", "bom-ref", "purl"];

/// A generated value has at least this length, and this percentage of it is random.
const SHORTEST_GENERATED: usize = 8;
const RANDOMNESS: usize = 40;

/// A generated value of this length is believed under a vague name too.
const SHORTEST_TOKEN: usize = 16;
const TOKEN_RANDOMNESS: usize = 50;

/// A token that a person chose is believed from this length, or from half of it with a digit.
const SHORTEST_CHOSEN: usize = 20;

/// More secrets than this in one file are not counted.
const MOST_COUNTED: usize = 2_000;

/// How much speaks for a value being a credential, beside the name of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// It reads as a sentence, a sample or a name.
    None,
    /// It counts in a file that has other secrets.
    Slight,
    /// It makes its file a source.
    Strong,
}

/// Tells whether a file's name allows it to be a source. It does not look at the disk.
pub fn may_be_source(path: &Path) -> bool {
    Format::of_syntax(path).is_some() || Format::of_path(path).is_some()
}

/// Returns the format of a file whose name tells only its syntax, if its `bytes` hold a secret.
///
/// It asks neither whether git has the file, nor whether it is in an installed package.
pub fn format_by_content(path: &Path, bytes: &[u8]) -> Option<Format> {
    let format = Format::of_syntax(path)?;
    (count_secrets(path, bytes, format, Evidence::Strong) > 0).then_some(format)
}

/// Returns the format of a file that is a source wherever a search comes across it.
pub(crate) fn format_by_name(path: &Path) -> Option<Format> {
    match Format::of_path(path) {
        // Projects commit keys for their tests.
        Some(Format::KeyFile) => None,
        None if path.ends_with(".git/config") => Some(Format::Fields),
        format => format,
    }
}

/// Returns the format of a file that a search takes for a source only by what it holds.
pub(crate) fn syntax_of(path: &Path) -> Option<Format> {
    Format::of_path(path).or_else(|| Format::of_syntax(path))
}

/// Tells whether the file's name is that of a binary file of keys.
pub(super) fn is_key_store(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    KEY_STORES
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Counts the fields with a stand-in, or with a secret for which there is the `least` evidence.
pub(super) fn count_secrets(path: &Path, bytes: &[u8], format: Format, least: Evidence) -> usize {
    let text = files::decode_source(bytes);
    if !files::is_text(&text) {
        return 0;
    }
    let fields = format.fields(path, &text);
    let secrets = fields.iter().filter(|field| is_secret(field, least));
    secrets.take(MOST_COUNTED).count()
}

fn is_secret(field: &Field, least: Evidence) -> bool {
    let value = field.value.expose();
    let parts = SecretParts::of_readings(
        telling_name(field),
        value,
        &field.readings,
        field.default_class,
    );
    stand_in::is_in(value) || (!parts.secret.is_empty() && evidence(field, &parts) >= least)
}

/// Returns the name that `field` is judged by, which may take in that of its section.
pub(crate) fn telling_name(field: &Field) -> &str {
    // A reader may know better than the name what the value is.
    let is_last_name = field.name.rsplit('.').next() == Some(&field.key);
    match field.default_class {
        DefaultClass::Setting if is_last_name => classify::telling_name(&field.name),
        _ => &field.key,
    }
}

/// Returns the most that speaks for any of the secret `parts` of `field`.
pub(crate) fn evidence(field: &Field, parts: &SecretParts) -> Evidence {
    let mut most = Evidence::None;
    for (part, role) in &parts.secret {
        if *role != Role::Container {
            most = most.max(evidence_of_part(field, part.expose()));
        }
    }
    most
}

fn evidence_of_part(field: &Field, part: &[u8]) -> Evidence {
    if token_label(part).is_some() || has_private_key(part) {
        return Evidence::Strong;
    }
    let own_name = field.name.rsplit('.').next().unwrap_or_default();
    if is_sentence(part) || text::is_slot(part) || DESCRIBING_NAMES.contains(&own_name) {
        return Evidence::None;
    }
    if text::is_sample(part) || is_capitalised_word(part) || is_foreign_word(part) {
        return Evidence::Slight;
    }

    let hint = name::hint(telling_name(field).as_bytes());
    let is_only_named = field.default_class == DefaultClass::Setting
        && hint.is_secret()
        && part == field.value.expose();
    if !is_only_named || is_like_a_token(part) {
        return Evidence::Strong;
    }
    if is_vague(field) || is_pattern(part) {
        return Evidence::None;
    }

    // In `auth.kind`, only the section speaks of a secret.
    let has_own_name = name::mention(own_name.as_bytes()).is_secret();
    let has_digit = part.iter().any(u8::is_ascii_digit);
    let is_believed = match hint {
        Hint::Password => has_own_name || has_digit,
        _ if !has_own_name => false,
        _ if part.len() >= SHORTEST_GENERATED && text::is_random(part, RANDOMNESS) => true,
        _ => part.len() >= SHORTEST_CHOSEN || (has_digit && part.len() >= SHORTEST_CHOSEN / 2),
    };
    if is_believed {
        Evidence::Strong
    } else {
        Evidence::Slight
    }
}

/// Tells whether `text` is long, random, and has only the characters of base64 or of a JWT.
fn is_like_a_token(text: &[u8]) -> bool {
    let is_usual = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-.".contains(byte);
    text.len() >= SHORTEST_TOKEN
        && text.iter().all(is_usual)
        && text::is_random(text, TOKEN_RANDOMNESS)
}

/// Tells whether `text` is a regular expression, as schemas have for passwords and tokens.
fn is_pattern(text: &[u8]) -> bool {
    let signs: [&[u8]; 8] = [
        b"a-z", b"A-Z", b"0-9]", b"\\p{", b"\\u00", b"[\\", b"]*", b"]+",
    ];
    let is_bracketed = text.starts_with(b"^") || text.contains(&b'[');
    is_bracketed && signs.iter().any(|sign| holds(text, sign))
}

/// Tells whether only a word such as `key` speaks for `field`, and nothing says what kind of key.
fn is_vague(field: &Field) -> bool {
    let key = field.key.to_ascii_lowercase();
    // The section tells the kind of a bare `Jwt.Key`, and not of `Secrets.result_key`.
    let is_bare = VAGUE_WORDS.contains(&key.as_str());
    let name = if is_bare { &field.name } else { &field.key }.to_ascii_lowercase();
    VAGUE_WORDS.iter().any(|word| key.ends_with(word))
        && !KINDS_OF_KEY.iter().any(|kind| name.contains(kind))
}

/// Tells whether `text` reads as a label or a message, in any language.
fn is_sentence(text: &[u8]) -> bool {
    let opens_with_capital = text.first().is_some_and(u8::is_ascii_uppercase);
    let spaces = text.iter().filter(|&&byte| byte == b' ').count();
    if text.iter().any(u8::is_ascii_digit) {
        return opens_with_capital && spaces > 3;
    }
    // Some scripts have no spaces, and then their labels have few ASCII letters.
    let letters = text.iter().filter(|byte| byte.is_ascii_alphabetic());
    let is_foreign = !text.is_ascii() && (spaces > 0 || letters.count() * 3 < text.len());
    is_foreign || (opens_with_capital && spaces > 0)
}

/// Tells whether `text` is one word such as `Contraseña:`, with none of a password's signs in it.
fn is_foreign_word(text: &[u8]) -> bool {
    let is_of_a_word = |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphabetic();
    let end = text.iter().rposition(|byte| !b":*.?".contains(byte));
    let word = &text[..end.map_or(0, |last| last + 1)];
    let signs = Vec::from_iter(word.iter().filter(|byte| !is_of_a_word(byte)));
    !text.is_ascii() && matches!(signs[..], [] | [b'-' | b'\''])
}

/// Tells whether `text` is one word such as `Passwort`.
fn is_capitalised_word(text: &[u8]) -> bool {
    text.split_first().is_some_and(|(first, rest)| {
        first.is_ascii_uppercase() && rest.iter().all(u8::is_ascii_lowercase)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::made_up;

    fn is_source(name: &str, value: &str) -> bool {
        let text = format!("{{\"{name}\": \"{value}\"}}");
        format_by_content(Path::new("a/app.json"), text.as_bytes()).is_some()
    }

    #[test]
    fn a_credential_makes_a_source_whoever_chose_it() {
        for (name, value) in [
            ("key", made_up("a").as_str()),
            ("password", "Summer2026!prod"),
            ("password", "bluewren-on-a-fence"),
            ("password", "Grüße-aus-Köln"),
            ("password", "mañana!temprano"),
            ("SECRET_KEY", "k#9v[2(x@q7!m^z8w&r4"),
            ("clientSecret", "winter-garden-2031"),
            ("url", "postgres://app:Kq81zLm4x@db/shop"),
        ] {
            assert!(is_source(name, value), "{name}: {value}");
        }
    }

    #[test]
    fn a_label_a_name_or_a_weak_value_makes_none() {
        for (name, value) in [
            ("password", "Passwort"),
            ("password", "Mot de passe oublié ?"),
            ("password", "Must have 8 characters or more"),
            ("password", "パスワードを入力"),
            ("password", "Contraseña:"),
            ("password", "Пароль"),
            ("password", "Bestätigungs-Kennwort"),
            ("password", "postgres"),
            ("key", "checkout-button-variant-2"),
            ("token", "your-token-here"),
            ("password", "^[a-zA-Z0-9]{8,64}$"),
            ("Token.shape", "S3Token2"),
            ("result_key", "S3AccessPointAttachments"),
            ("id", made_up("a").as_str()),
        ] {
            assert!(!is_source(name, value), "{name}: {value}");
        }
    }
}
