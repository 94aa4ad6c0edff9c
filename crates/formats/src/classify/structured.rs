//! Values with parts that count on their own: URLs, JSON, connection strings and header values.

use hushgate_core::name::{self, Hint};
use hushgate_core::url::UrlParts;
use hushgate_core::{Secret, text};
use hushgate_redact::Role;
use serde_json::Value;

use super::plain as setting;
use crate::classify::{DefaultClass, SecretParts};

/// Adds the secret parts of `value`, and returns whether the rest of it needs no masking.
pub fn take_apart(
    pieces: &mut SecretParts,
    key: &str,
    value: &[u8],
    default_class: DefaultClass,
    role: Role,
    depth: usize,
) -> bool {
    let within = if default_class == DefaultClass::Setting {
        default_class
    } else {
        DefaultClass::Secret
    };
    let before = (pieces.secret.len(), pieces.weak.len());
    let found_any = |pieces: &SecretParts| (pieces.secret.len(), pieces.weak.len()) != before;
    if let Some(parts) = UrlParts::parse(value) {
        // A list of URLs holds several passwords.
        let urls: Vec<&[u8]> = value
            .split(|byte| b", ".contains(byte))
            .filter(|url| !url.is_empty())
            .collect();
        match urls
            .iter()
            .map(|url| UrlParts::parse(url))
            .collect::<Option<Vec<_>>>()
        {
            Some(each) => urls
                .iter()
                .zip(each)
                .for_each(|(one, parts)| url(pieces, key, one, parts, within)),
            None => url(pieces, key, value, parts, within),
        }
        return true;
    }
    if matches!(value, [b'{', .., b'}'] | [b'[', .., b']'])
        && let Ok(json) = serde_json::from_slice::<Value>(value)
    {
        each_field(key, &json, &mut |field, text| {
            pieces.judge(field, text.as_bytes(), within, Role::Part, depth + 1)
        });
        if pieces.secret.len() > before.0 && role == Role::Value {
            pieces.add(value, Role::Container);
        }
        return found_any(pieces) || !name::hint(key.as_bytes()).is_secret() || value.len() < 8;
    }
    if let [b'$', b'(', command @ .., b')'] = value {
        let is_literal =
            |word: &&[u8]| word.iter().all(u8::is_ascii_alphanumeric) && !setting::is_plain(word);
        command
            .split(|byte| b" \"'".contains(byte))
            .filter(is_literal)
            .for_each(|word| pieces.add_reading(key, word, within));
        return true;
    }
    let is_one_credential =
        name::hint(key.as_bytes()) == Hint::Password || default_class == DefaultClass::Credential;
    if !is_one_credential {
        connection_string(pieces, value);
        let is_covered = |word: &[u8]| {
            pieces
                .secret
                .iter()
                .any(|(part, _)| memchr::memmem::find(part.expose(), word).is_some())
        };
        let is_left_over =
            |word: &[u8]| word.len() >= 20 && text::is_random(word, 55) && !is_covered(word);
        let has_more = value
            .split(|byte| !byte.is_ascii_alphanumeric())
            .take(1000)
            .any(is_left_over);
        if found_any(pieces) && !has_more && !name::hint(key.as_bytes()).is_secret() {
            return true;
        }
    }
    // Go's MySQL driver: `user:password@tcp(host)/database`
    if let Some(at) =
        memchr::memmem::rfind(value, b"@tcp(").or_else(|| memchr::memmem::rfind(value, b"@unix("))
    {
        value[..at]
            .splitn(2, |&byte| byte == b':')
            .skip(1)
            .for_each(|password| add_encoded(pieces, key, password));
        return true;
    }
    // `Bearer TOKEN` and `user:password`
    if let Some(tail) = after_scheme(value).or_else(|| value.splitn(2, |&byte| byte == b':').nth(1))
        && (within == DefaultClass::Secret || name::hint(key.as_bytes()).is_secret())
        && name::hint(key.as_bytes()) != Hint::Setting
        && tail.len() >= 8
        && !setting::is_plain(tail)
        && !setting::is_always_setting(value)
    {
        pieces.add_credential(key, tail, Role::Part);
    }
    false
}

/// Visits every string in `json` with the name of the field that holds it.
pub fn each_field(name: &str, json: &Value, visit: &mut impl FnMut(&str, &str)) {
    match json {
        Value::String(text) => visit(name, text),
        Value::Array(items) => items.iter().for_each(|item| each_field(name, item, visit)),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, field)| each_field(name, field, visit)),
        _ => {}
    }
}

fn url(
    pieces: &mut SecretParts,
    key: &str,
    url: &[u8],
    parts: UrlParts,
    default_class: DefaultClass,
) {
    if let Some(password) = parts
        .password
        .map(|range| &url[range])
        .filter(|password| !setting::is_reference(password))
    {
        // With the user in plain sight, hiding the same word everywhere would hide a project's name.
        if parts
            .user
            .clone()
            .is_some_and(|user| &url[user] == password)
            && crate::classify::is_name_like(password)
        {
            pieces.weak.push(Secret::new(password));
        } else {
            add_encoded(pieces, key, password);
        }
    }
    let is_token =
        |text: &[u8], shortest: usize| text.len() >= shortest && text::is_random(text, 50);
    if let Some(user) = parts
        .user
        .map(|range| &url[range])
        .filter(|user| is_token(user, 16) && !user.contains(&b'.'))
    {
        add_encoded(pieces, key, user);
    }
    let rest = &url[parts.host.start..];
    for (name, value) in rest
        .split(|byte| b"?&;#".contains(byte))
        .filter_map(name_and_rest)
    {
        parameter(pieces, name, value);
    }
    // Whoever knows a webhook's path can use it.
    let is_capability =
        name::hint(key.as_bytes()).is_secret() || key.to_ascii_lowercase().contains("hook");
    if is_capability || default_class == DefaultClass::Secret {
        for segment in url[parts.host.end..].split(|byte| b"/?&=#;.".contains(byte)) {
            let is_word = !segment
                .iter()
                .any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
            let is_suspect =
                is_capability && segment.len() >= 8 && !is_word && !setting::is_plain(segment);
            // The first part of every JSON Web Token is alike.
            if (is_suspect || is_token(segment, 16)) && !segment.starts_with(b"eyJhbGci") {
                add_encoded(pieces, key, segment);
            }
        }
    }
}

fn after_scheme(value: &[u8]) -> Option<&[u8]> {
    ["Bearer ", "Basic ", "Token "]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme.as_bytes()))
}

fn name_and_rest(text: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'=', text).map(|equals| (&text[..equals], &text[equals + 1..]))
}

/// `Server=db;Password=a b;`, `host=db password='a b'` or `Authorization=Basic abc,Other=1`.
fn connection_string(pieces: &mut SecretParts, mut text: &[u8]) {
    let separator = if text.contains(&b';') { b';' } else { b' ' };
    while let Some((before, rest)) = name_and_rest(text) {
        let name = before
            .trim_ascii_end()
            .rsplit(|byte| b"; ,".contains(byte))
            .next()
            .unwrap_or_default();
        let (rest, ends) = match (after_scheme(rest), rest) {
            (Some(credential), _) => (credential, [b',', b' ']),
            (_, [quote @ (b'"' | b'\''), inside @ ..]) => (inside, [*quote; 2]),
            (_, [b'{', inside @ ..]) => (inside, [b'}'; 2]),
            _ => (rest, [separator; 2]),
        };
        let is_secret = name::hint(name).is_secret();
        let length = rest
            .iter()
            .position(|byte| ends.contains(byte) || (!is_secret && *byte == b','))
            .unwrap_or(rest.len());
        parameter(pieces, name, &rest[..length]);
        text = &rest[length..];
    }
}

fn parameter(pieces: &mut SecretParts, name: &[u8], value: &[u8]) {
    let is_name = name.len() <= 40
        && name
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(byte));
    if is_name
        && name::hint(name).is_secret()
        && !setting::is_always_setting(value)
        && !value.starts_with(b"=")
    {
        add_encoded(pieces, &String::from_utf8_lossy(name), value);
    }
}

fn add_encoded(pieces: &mut SecretParts, key: &str, part: &[u8]) {
    pieces.add_credential(key, part, Role::Part);
    let decoded: Vec<u8> = percent_encoding::percent_decode(part).collect();
    if decoded != part {
        pieces.add_credential(key, &decoded, Role::Part);
    }
}
