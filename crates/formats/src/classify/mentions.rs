//! Tells a field that holds a secret from one that only mentions one.
//!
//! Most fields of a JSON or YAML file with `password` or `key` in their names hold a label, a type,
//! a version, or the name of something else. This is asked only where a value is taken for a
//! setting unless its name says otherwise.

use hushgate_core::name::{self, Hint};
use hushgate_core::text::{self, is_among, is_among_in_any_case};

use super::verdict::is_generated;
use super::{is_name_like, is_plain_setting};
use crate::holds;

/// What a schema or a sample has in the place of a value.
const TYPES: &str = "string str text number int integer bool boolean object array bytes any \
    varchar required optional hidden hashed encrypted sensitive redacted filtered";

/// The signs that a template fills a value in.
const TEMPLATE_SIGNS: [&str; 6] = ["{{", "${", "<%", "#{", "%env(", "env("];

/// The words that give a sentence away as one for a form. A passphrase has none of them.
const FORM_WORDS: &str = "your enter please must required invalid incorrect wrong missing forgot \
    confirm expired characters password passwords token secret key passwort kennwort passe senha \
    contraseña wachtwoord hasło lösenord salasana parola heslo passord adgangskode пароль";

/// The longest word for a password in a script without spaces, in characters.
const LONGEST_TRANSLATION: usize = 12;

/// The words that may follow the word for a secret in the name of a secret.
const TRAILING_WORDS: &str = "base value data plain raw hex b prod production dev development \
    staging test live local old new primary secondary";

/// The words for a secret that name other things just as often.
const VAGUE_WORDS: &str = "key keys auth authorization bearer cookie credential credentials creds \
    jwt pat secrets sig signature";

/// The words that make a `key` a secret one.
const KINDS_OF_KEY: &str = "api secret private access master encryption signing license licence \
    app auth account client service shared admin deploy consumer subscription";

/// The first words of a name whose value only points to a secret.
const POINTING_WORDS: &str = "existing external forgot reset change show hide";

/// The words for code that handles secrets.
const KINDS_OF_CODE: &str = "hasher hashers validator validators backend backends class classes \
    encoder serializer handler generator";

/// The words for a group of secrets, each of which has a name of its own.
const GROUPS: &str = "tokens passwords keys secrets credentials";

/// Returns the part of a dotted `path` by which its value is judged.
///
/// That is its last name. The one before counts too in `api.key`, `password.value` and
/// `tokens.github`.
pub fn telling_name(path: &str) -> &str {
    let Some((parents, last)) = path.rsplit_once('.') else {
        return path;
    };
    let parent = parents.rsplit('.').next().unwrap_or(parents);
    let words = words_of(parent);
    let holds_secrets = words.last().is_some_and(|word| {
        is_among(GROUPS, word)
            || (name::hint(parent.as_bytes()).is_secret() && !is_among("auth jwt cookie", word))
    });

    let is_vague = is_among_in_any_case("key id", last);
    if is_vague || (holds_secrets && name::hint(last.as_bytes()) == Hint::Neutral) {
        &path[parents.len() - parent.len()..]
    } else {
        last
    }
}

/// Returns whether `key`, which is no secret's name by itself, is that of a group of secrets.
pub fn names_a_group(key: &str) -> bool {
    let lower = key.to_ascii_lowercase();
    lower.contains("tokens") || lower.contains("passwords")
}

/// Returns whether the `value` of `key`, whose name suggests a secret, is none.
pub fn is_only_a_mention(key: &str, value: &[u8]) -> bool {
    if is_path_to_code(key, value) {
        return true;
    }
    if has_generated_piece(value) {
        return false;
    }
    let text = String::from_utf8_lossy(value);
    let is_template = TEMPLATE_SIGNS
        .iter()
        .any(|sign| holds(value, sign.as_bytes()) && text.contains(['}', '>', ')']));
    if is_template || is_among_in_any_case(TYPES, &text) || is_for_a_form(&text) {
        return true;
    }

    // Variables are named with more care than fields are.
    let is_variable = !key.bytes().any(|byte| byte.is_ascii_lowercase());
    if is_variable {
        return false;
    }
    is_version(value) || is_variables_name(value) || !(names_a_secret(key) || looks_chosen(value))
}

/// Returns whether `value` names a class, as those in Django's `PASSWORD_HASHERS` do.
fn is_path_to_code(key: &str, value: &[u8]) -> bool {
    let mut names = value.split(|&byte| byte == b'.');
    value.contains(&b'.')
        && value[0].is_ascii_lowercase()
        && names.all(name::is_variable)
        && words_of(key)
            .iter()
            .any(|word| is_among(KINDS_OF_CODE, word))
}

/// Returns whether some piece of `value` can only have come from a generator.
pub fn has_generated_piece(value: &[u8]) -> bool {
    let mut pieces = value.split(|byte| !byte.is_ascii_alphanumeric());
    pieces.any(is_generated)
}

/// Returns whether `key` is the name of a secret itself, and not of something about one.
fn names_a_secret(key: &str) -> bool {
    let mut words = words_of(key);
    while words
        .last()
        .is_some_and(|word| is_among(TRAILING_WORDS, word))
    {
        words.pop();
    }
    match &words[..] {
        [first, _, ..] if is_among(POINTING_WORDS, first) => false,
        [.., kind, last] if last == "key" => is_among(KINDS_OF_KEY, kind),
        [.., last] => name::hint(last.as_bytes()).is_secret() && !is_among(VAGUE_WORDS, last),
        [] => false,
    }
}

/// Returns whether `value` is made as people make passwords: letters with digits, and no name.
fn looks_chosen(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
        && !value.contains(&b' ')
        && !is_plain_setting(value)
        && !is_name_like(value)
}

/// Returns whether `text` is a label or a message, such as `Password` or `Enter your password`.
fn is_for_a_form(text: &str) -> bool {
    let words: Vec<&str> = text
        .split(|letter: char| letter.is_whitespace() || ".,:!?'’()*…".contains(letter))
        .filter(|word| !word.is_empty())
        .collect();
    let is_word = |word: &&str| {
        word.chars()
            .all(|letter| letter.is_alphabetic() || letter == '-')
            || (words.len() > 2 && word.len() <= 2)
    };
    let Some(first) = text.chars().next() else {
        return false;
    };
    if !first.is_alphabetic() || first.is_lowercase() || !words.iter().all(is_word) {
        return false;
    }

    // A script without capitals has no word that a list could know.
    if !first.is_uppercase() {
        return words.len() > 1 || text.chars().count() <= LONGEST_TRANSLATION;
    }
    let is_one_word_with_a_sign = words.len() == 1 && text.contains(['!', '*', '?']);
    let mut lower = words.iter().map(|word| word.to_lowercase());
    !is_one_word_with_a_sign && lower.any(|word| is_among(FORM_WORDS, &word))
}

/// Returns whether `value` is the version of a package, as in `"next-auth": "^4.24.5"`.
fn is_version(value: &[u8]) -> bool {
    let number = value.trim_ascii_start();
    let start = number.iter().position(|byte| !b"^~>=< v".contains(byte));
    let number = &number[start.unwrap_or(0)..];
    let release = number.split(|byte| b"- ".contains(byte)).next();

    let is_numbered = release.is_some_and(|release| {
        let mut parts = release.split(|&byte| byte == b'.');
        release.contains(&b'.')
            && parts.all(|part| part.len() <= 3 && part.iter().all(u8::is_ascii_digit))
    });
    is_numbered || value.starts_with(b"workspace:")
}

/// Returns whether `value` names the variable that has the secret, as `DB_PASSWORD` does.
fn is_variables_name(value: &[u8]) -> bool {
    value.contains(&b'_')
        && value
            .iter()
            .all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
        && name::hint(value).is_secret()
}

fn words_of(name: &str) -> Vec<String> {
    text::words(name.as_bytes())
        .map(|word| name[word].to_ascii_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::{Class, DefaultClass, SecretParts};
    use super::*;

    fn assert_class(class: Class, fields: &[&str]) {
        for field in fields {
            let (path, value) = field.split_once(": ").unwrap();
            let key = telling_name(path);
            let parts = SecretParts::of(key, value.as_bytes(), DefaultClass::Setting);
            assert_eq!(parts.class(), class, "{field}");
        }
    }

    #[test]
    fn a_field_that_only_mentions_a_secret_is_a_setting() {
        assert_class(
            Class::Setting,
            &[
                "token: string",
                "secretName: db-credentials",
                "existingSecret: shop-postgresql",
                "secretKeyRef.key: password",
                "passwordPolicy: strict",
                "PASSWORD_HASHERS.0: django.contrib.auth.hashers.PBKDF2SHA1PasswordHasher",
                "password-encoder: bcrypt",
                "password: Enter your password",
                "password: Password",
                "password: Mot de passe",
                "password: パスワード",
                "passwordTooShort: Must be at least 8 characters.",
                "forgotPassword: /forgot",
                "password: <%= ENV['DB_PASSWORD'] %>",
                "token: ${{ secrets.NPM_TOKEN }}",
                "apiKey: STRIPE_API_KEY",
                "key: app.kubernetes.io/name",
                "key: ctrl+shift+p",
                "credentials: same-origin",
                "auth: basic",
                "jsonwebtoken: ^9.0.2",
                "js-cookie: 3.0.5",
                "tokenEndpointAuthMethod: client_secret_post",
                "integrity: sha512-Zq81Lm42Rt07Vw55Kp93==",
                "jsonwebtoken.integrity: sha512-Zq81Lm42Rt07Vw55Kp93==",
                "stripe.public.key: Zq81Lm42Rt07Vw55",
                "auth.theme: Zq81Lm42Rt07Vw55",
                "password: ${DB_PASSWORD:}",
            ],
        );
    }

    #[test]
    fn a_secret_is_found_under_a_name_in_any_style() {
        assert_class(
            Class::Secret,
            &[
                "clientSecret: orbit-velvet-canyon",
                "spring.datasource.password: Summer2026!prod",
                "password: correct horse battery staple",
                "password: Password!",
                "store-password: hunter2",
                "stripe.api.key: orbit-velvet-canyon",
                "secret_key_base: orbit-velvet-canyon",
                "key: 9f3a1c77e04b58d2",
                "auth: YWRtaW46S3E4MXpMbTQ=",
                "password.value: Summer2026!",
                "tokens.github: Zq81Lm42Rt07Vw55",
                "api_keys.openai: Zq81Lm42Rt07Vw55",
                "passwordForAdmin: Summer2026!",
                "password: ${DB_PASSWORD:Zq81Lm42Rt07}",
                "SHOP_KEY: orbit-velvet-canyon",
            ],
        );
        assert_class(Class::Weak, &["password: postgres", "password: password"]);
    }
}
