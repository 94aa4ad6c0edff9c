//! Takes apart the values whose parts count on their own: URLs, JSON, commands, connection strings
//! and header values.

use hushgate_core::name::{self, Hint};
use hushgate_core::url::UrlParts;
use hushgate_core::{Secret, text};
use hushgate_redact::Role;
use memchr::memmem;
use serde_json::Value;

use super::parts::{Candidate, SecretParts};
use super::{DefaultClass, is_always_setting, is_name_like, is_plain_setting, is_reference};
use crate::holds;
use crate::spans::{after_last, run_length, split_once};

/// A shorter text is not taken for a credential because of where it stands.
const SHORTEST_CREDENTIAL: usize = 8;

/// A URL's user or a piece of its path is a token from this length, if this percentage is random.
const SHORTEST_URL_TOKEN: usize = 16;
const URL_TOKEN_RANDOMNESS: usize = 50;

/// The same holds for a word of a connection string that no secret's name precedes.
const SHORTEST_LOOSE_TOKEN: usize = 20;
const LOOSE_TOKEN_RANDOMNESS: usize = 55;

/// Bounds how many words of a connection string are looked at for such a token.
const MOST_WORDS: usize = 1000;

/// A longer word before `=` is data, and no parameter's name.
const LONGEST_PARAMETER_NAME: usize = 40;

/// How every JSON Web Token starts, which is therefore no secret.
const JWT_HEADER_START: &[u8] = b"eyJhbGci";

/// What is to be done with a value once its parts have been added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remainder {
    /// The rest of it needs no masking.
    Harmless,
    /// It must still be judged as a whole.
    Undecided,
}

/// Adds the secret parts of `candidate` to `parts`.
pub fn take_apart(parts: &mut SecretParts, candidate: Candidate) -> Remainder {
    let Candidate { key, value, .. } = candidate;
    let within = class_within(candidate);

    if let Some(url) = UrlParts::parse(value) {
        add_urls(parts, key, value, url, within);
        return Remainder::Harmless;
    }
    if matches!(value, [b'{', .., b'}'] | [b'[', .., b']'])
        && let Ok(json) = serde_json::from_slice(value)
    {
        return add_json(parts, candidate, &json);
    }
    if let [b'$', b'(', command @ .., b')'] = value {
        add_command(parts, key, command, within);
        return Remainder::Harmless;
    }

    if within == DefaultClass::Setting
        && let Some(default) = default_of_reference(value)
    {
        parts.judge(Candidate {
            value: default,
            role: Role::Part,
            depth: candidate.depth + 1,
            ..candidate
        });
        return Remainder::Harmless;
    }

    let hint = name::hint(key.as_bytes());
    let is_one_credential =
        hint == Hint::Password || candidate.default_class == DefaultClass::Credential;
    if !is_one_credential {
        let count_before = count(parts);
        add_connection_string(parts, value);
        if count(parts) > count_before && !hint.is_secret() && !has_loose_token(parts, value) {
            return Remainder::Harmless;
        }
    }

    if let Some(socket) = go_mysql_socket(value) {
        if let Some((_user, password)) = split_once(&value[..socket], b':') {
            add_encoded(parts, key, password);
        }
        return Remainder::Harmless;
    }

    let may_be_secret = within == DefaultClass::Secret || hint.is_secret();
    if may_be_secret && hint != Hint::Setting {
        add_credential_after_label(parts, key, value);
    }
    Remainder::Undecided
}

/// Visits every string in `json` with the name of the member that holds it, or else with `name`.
pub fn each_field(name: &str, json: &Value, visit: &mut impl FnMut(&str, &str)) {
    match json {
        Value::String(text) => visit(name, text),
        Value::Array(items) => {
            for item in items {
                each_field(name, item, visit);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                each_field(name, member, visit);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Finds where the login ends in `user:password@tcp(host)/database`, the form of Go's MySQL driver.
pub fn go_mysql_socket(value: &[u8]) -> Option<usize> {
    memmem::rfind(value, b"@tcp(").or_else(|| memmem::rfind(value, b"@unix("))
}

/// Returns the default in Spring's `${NAME:default}` or Compose's `${NAME:-default}`.
fn default_of_reference(value: &[u8]) -> Option<&[u8]> {
    let inside = value.strip_prefix(b"${")?.strip_suffix(b"}")?;
    let (name, default) = split_once(inside, b':')?;

    // `${env:NAME}` and `${ssm:/path}` name a place, and `${NAME:?text}` has a message.
    let is_variable = name.contains(&b'.') || !name.iter().any(u8::is_ascii_lowercase);
    if !is_variable || name.contains(&b'{') || default.starts_with(b"?") {
        return None;
    }
    Some(default.strip_prefix(b"-").unwrap_or(default))
}

/// Returns what to assume of the values inside `candidate`. Not all of a credential's are secret.
fn class_within(candidate: Candidate) -> DefaultClass {
    match candidate.default_class {
        DefaultClass::Setting => DefaultClass::Setting,
        _ => DefaultClass::Secret,
    }
}

fn count(parts: &SecretParts) -> usize {
    parts.secret.len() + parts.weak.len() + parts.public.len()
}

/// Judges each string of `json`, which `candidate` spells.
fn add_json(parts: &mut SecretParts, candidate: Candidate, json: &Value) -> Remainder {
    let Candidate { key, value, .. } = candidate;
    let count_before = count(parts);
    let secrets_before = parts.secret.len();

    each_field(key, json, &mut |name, text| {
        parts.judge(Candidate {
            key: name,
            value: text.as_bytes(),
            default_class: class_within(candidate),
            role: Role::Part,
            depth: candidate.depth + 1,
        });
    });
    if parts.secret.len() > secrets_before && candidate.role == Role::Value {
        parts.add(value, Role::Container);
    }

    let has_unfound_secret = count(parts) == count_before
        && name::hint(key.as_bytes()).is_secret()
        && value.len() >= SHORTEST_CREDENTIAL;
    if has_unfound_secret {
        Remainder::Undecided
    } else {
        Remainder::Harmless
    }
}

/// Judges the literal words of a `command` that gives the value of `key`.
fn add_command(parts: &mut SecretParts, key: &str, command: &[u8], default_class: DefaultClass) {
    for word in command.split(|byte| b" \"'".contains(byte)) {
        if word.iter().all(u8::is_ascii_alphanumeric) && !is_plain_setting(word) {
            parts.add_reading(key, word, default_class);
        }
    }
}

/// Adds the secrets of each URL if `value` is a list of them, and otherwise those of the `whole`.
fn add_urls(
    parts: &mut SecretParts,
    key: &str,
    value: &[u8],
    whole: UrlParts,
    default_class: DefaultClass,
) {
    let listed: Option<Vec<_>> = value
        .split(|byte| b", ".contains(byte))
        .filter(|url| !url.is_empty())
        .map(|url| Some((url, UrlParts::parse(url)?)))
        .collect();
    for (url, positions) in listed.unwrap_or_else(|| vec![(value, whole)]) {
        add_login(parts, key, url, &positions);
        for parameter in url[positions.host.start..].split(|byte| b"?&;#".contains(byte)) {
            if let Some((name, value)) = split_once(parameter, b'=') {
                add_parameter(parts, name, value);
            }
        }
        add_path(parts, key, &url[positions.host.end..], default_class);
    }
}

/// Adds the password of `url`, and its user if that is a token.
fn add_login(parts: &mut SecretParts, key: &str, url: &[u8], positions: &UrlParts) {
    let user = positions.user.clone().map(|range| &url[range]);
    let password = positions.password.clone().map(|range| &url[range]);

    if let Some(password) = password.filter(|password| !is_reference(password)) {
        if user == Some(password) && is_name_like(password) {
            // With the user in plain sight, hiding the same word everywhere would hide a project's
            // name.
            parts.weak.push(Secret::new(password));
        } else {
            add_encoded(parts, key, password);
        }
    }
    if let Some(user) = user.filter(|user| is_url_token(user) && !user.contains(&b'.')) {
        add_encoded(parts, key, user);
    }
}

/// Adds the tokens in the `path` and the query of a URL.
fn add_path(parts: &mut SecretParts, key: &str, path: &[u8], default_class: DefaultClass) {
    // Whoever knows a webhook's path can use it.
    let is_capability =
        name::hint(key.as_bytes()).is_secret() || key.to_ascii_lowercase().contains("hook");
    if !is_capability && default_class != DefaultClass::Secret {
        return;
    }

    for segment in path.split(|byte| b"/?&=#;.".contains(byte)) {
        let is_secret = (is_capability && is_hard_to_guess(segment)) || is_url_token(segment);
        if is_secret && !segment.starts_with(JWT_HEADER_START) {
            add_encoded(parts, key, segment);
        }
    }
}

fn is_hard_to_guess(segment: &[u8]) -> bool {
    segment.len() >= SHORTEST_CREDENTIAL
        && segment
            .iter()
            .any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        && !is_plain_setting(segment)
}

fn is_url_token(piece: &[u8]) -> bool {
    piece.len() >= SHORTEST_URL_TOKEN && text::is_random(piece, URL_TOKEN_RANDOMNESS)
}

/// Adds the secret parameters of `Server=db;Password=a b;`, `host=db password='a b'` or
/// `Authorization=Basic abc,Other=1`.
fn add_connection_string(parts: &mut SecretParts, mut text: &[u8]) {
    let separator = if text.contains(&b';') { b';' } else { b' ' };
    while let Some((before, after)) = split_once(text, b'=') {
        let name = after_last(before.trim_ascii_end(), b"; ,");
        let (rest, ends) = match (after_scheme(after), after) {
            (Some(credential), _) => (credential, [b',', b' ']),
            (_, [quote @ (b'"' | b'\''), inside @ ..]) => (inside, [*quote; 2]),
            (_, [b'{', inside @ ..]) => (inside, [b'}'; 2]),
            _ => (after, [separator; 2]),
        };

        // A comma parts settings, but may be in a password.
        let is_secret = name::hint(name).is_secret();
        let mut length = run_length(rest, |byte| {
            !ends.contains(byte) && (is_secret || *byte != b',')
        });

        // Inside quotes or braces, the closing sign stands for itself if it is written twice.
        let mut value = rest[..length].to_vec();
        while is_secret && b"\"'}".contains(&ends[0]) && rest[length..].starts_with(&ends) {
            let more = run_length(&rest[length + 2..], |byte| *byte != ends[0]);
            value.extend(&rest[length + 1..length + 2 + more]);
            length += 2 + more;
        }
        add_parameter(parts, name, &rest[..length]);
        if value.len() != length {
            add_parameter(parts, name, &value);
        }
        text = &rest[length..];
    }
}

/// Returns whether `value` has a token that is in none of the secret `parts`.
fn has_loose_token(parts: &SecretParts, value: &[u8]) -> bool {
    value
        .split(|byte| !byte.is_ascii_alphanumeric())
        .take(MOST_WORDS)
        .filter(|word| word.len() >= SHORTEST_LOOSE_TOKEN)
        .filter(|word| text::is_random(word, LOOSE_TOKEN_RANDOMNESS))
        .any(|word| {
            !parts
                .secret
                .iter()
                .any(|(part, _)| holds(part.expose(), word))
        })
}

/// Adds the `value` of a parameter whose `name` says that it is secret.
fn add_parameter(parts: &mut SecretParts, name: &[u8], value: &[u8]) {
    let is_name = name.len() <= LONGEST_PARAMETER_NAME
        && name
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(byte));
    let is_padding = value.starts_with(b"=");
    if is_name && name::hint(name).is_secret() && !is_always_setting(value) && !is_padding {
        add_encoded(parts, &String::from_utf8_lossy(name), value);
    }
}

/// Adds the credential in `Bearer TOKEN` or in `user:password`.
fn add_credential_after_label(parts: &mut SecretParts, key: &str, value: &[u8]) {
    let after_colon = split_once(value, b':').map(|(_, rest)| rest);
    if let Some(credential) = after_scheme(value).or(after_colon)
        && credential.len() >= SHORTEST_CREDENTIAL
        && !is_plain_setting(credential)
        && !is_always_setting(value)
    {
        parts.add_credential(key, credential, Role::Part);
    }
}

/// Returns what follows the scheme, if `value` starts as an `Authorization` header does.
fn after_scheme(value: &[u8]) -> Option<&[u8]> {
    ["Bearer ", "Basic ", "Token "]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme.as_bytes()))
}

/// Adds a credential both as it is written and without its percent-encoding.
fn add_encoded(parts: &mut SecretParts, key: &str, written: &[u8]) {
    parts.add_credential(key, written, Role::Part);
    let decoded: Vec<u8> = percent_encoding::percent_decode(written).collect();
    if decoded != written {
        parts.add_credential(key, &decoded, Role::Part);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(key: &str, value: &str) -> Vec<String> {
        SecretParts::of(key, value.as_bytes(), DefaultClass::Secret)
            .secret
            .iter()
            .map(|(part, _)| String::from_utf8_lossy(part.expose()).into_owned())
            .collect()
    }

    #[test]
    fn only_the_credentials_of_a_url_are_secret() {
        assert_eq!(
            secrets(
                "K",
                "amqp://a:fake%40Zq81@h,amqp://b:fakeLm42@h?token=fakeRt07&x=1"
            ),
            ["fake%40Zq81", "fake@Zq81", "fakeLm42", "fakeRt07"]
        );
    }

    #[test]
    fn a_short_path_is_secret_only_for_a_webhook() {
        assert_eq!(secrets("HOOK", "https://h.test/in/fakeZq81"), ["fakeZq81"]);
        assert_eq!(secrets("K", "https://h.test/in/fakeZq81"), [""; 0]);
    }

    #[test]
    fn json_with_a_secret_is_also_hidden_as_its_container() {
        let json = r#"{"port":"80","login":[{"password":"fakeZq81"}]}"#;
        assert_eq!(secrets("K", json), ["fakeZq81", json]);
    }

    #[test]
    fn a_connection_string_gives_exactly_its_password() {
        for value in [
            "Server=db;Password=fake, Zq81;Port=1",
            "host=db password='fake, Zq81' port=1",
            "Driver={x};Pwd={fake, Zq81}",
            "app:fake, Zq81@tcp(db)/x",
        ] {
            assert_eq!(secrets("K", value), ["fake, Zq81"], "{value}");
        }
    }

    #[test]
    fn a_connection_string_with_a_token_left_over_is_secret_as_a_whole() {
        let value = format!("Password=fakeZq81;Other={}", "Zq81Lm42Rt07".repeat(2));
        assert!(secrets("K", &value).contains(&value));
    }

    #[test]
    fn a_headers_credential_is_also_hidden_without_its_scheme() {
        assert_eq!(
            secrets("AUTH", "Bearer fake-Zq81"),
            ["fake-Zq81", "Bearer fake-Zq81"]
        );
    }
}
