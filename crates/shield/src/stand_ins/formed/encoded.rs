//! Makes stand-ins for the base64 of a file with a private key, as variables often hold it.
//!
//! Security property: the file is written anew. Only a PEM block's title and a service account's
//! public fields are taken over.

use data_encoding::BASE64;
use hushgate_formats::holds;
use hushgate_redact::stand_in;
use serde_json::{Map, Value};
use zeroize::Zeroizing;

use super::lines::Unbroken;
use super::{Former, keys};

/// The titles in the first and in the last frame of a file with one key.
const TITLES: [(&str, &str); 5] = [
    ("PRIVATE KEY", "PRIVATE KEY"),
    ("RSA PRIVATE KEY", "RSA PRIVATE KEY"),
    ("EC PRIVATE KEY", "EC PRIVATE KEY"),
    ("EC PARAMETERS", "EC PRIVATE KEY"),
    ("OPENSSH PRIVATE KEY", "OPENSSH PRIVATE KEY"),
];

/// The fields of a Google service account that are no secret.
const PUBLIC_FIELDS: [&str; 9] = [
    "type",
    "project_id",
    "client_email",
    "client_id",
    "auth_uri",
    "token_uri",
    "auth_provider_x509_cert_url",
    "client_x509_cert_url",
    "universe_domain",
];
const KEY_FIELD: &str = "private_key";
const KEY_ID_FIELD: &str = "private_key_id";

/// How JSON with no white space starts in base64. It passes for a token's public prefix.
const JSON_PREFIX: &str = "eyJ";
/// No file with a key has fewer digits.
const SHORTEST: usize = 150;

/// Returns the stand-in of `secret`, if that is the base64 of a PEM file or a service account.
///
/// It is one line, so that no line break cuts its mark.
pub(super) fn stand_in_for(former: &Former, secret: &[u8]) -> Option<String> {
    if secret.len() < SHORTEST {
        return None;
    }
    let (prefix, file) = decoded(secret)?;
    let text = pem(former, &file).or_else(|| service_account(former, &file))?;
    let encoded = BASE64.encode(text.as_bytes());
    encoded.strip_prefix(prefix).map(str::to_owned)
}

/// Tells whether `secret` is the base64 of a private key, or of a file with one.
pub(in crate::stand_ins) fn is_encoded_key(secret: &[u8]) -> bool {
    secret.len() >= keys::SHORTEST
        && decoded(secret).is_some_and(|(_, bytes)| {
            keys::is_in_container(&bytes) || holds(&bytes, b"PRIVATE KEY")
        })
}

/// Returns the digits that `secret` lacks at its start, and what it decodes to with them.
fn decoded(secret: &[u8]) -> Option<(&'static str, Zeroizing<Vec<u8>>)> {
    let digits = Unbroken::of(secret)?.digits;
    let prefix = if digits.len().is_multiple_of(4) {
        ""
    } else {
        JSON_PREFIX
    };
    let whole = Zeroizing::new([prefix.as_bytes(), &digits].concat());
    Some((prefix, Zeroizing::new(BASE64.decode(&whole).ok()?)))
}

/// Returns the stand-in of a `file` that is one PEM block with a private key.
fn pem(former: &Former, file: &[u8]) -> Option<String> {
    let text = str::from_utf8(file).ok()?.trim_ascii();
    for (first, last) in TITLES {
        let first = format!("-----BEGIN {first}-----");
        let last = format!("-----END {last}-----");
        if let Some(rest) = text.strip_prefix(&first) {
            let body = former
                .keys
                .stand_in_for(rest.strip_suffix(&last)?.as_bytes())?;
            return Some(format!("{first}{body}{last}\n"));
        }
    }
    None
}

fn service_account(former: &Former, file: &[u8]) -> Option<String> {
    let account: Map<String, Value> = serde_json::from_slice(file).ok()?;
    if account.get("type")? != "service_account" {
        return None;
    }
    let key = pem(former, account.get(KEY_FIELD)?.as_str()?.as_bytes())?;

    let mut shown = Map::new();
    for name in PUBLIC_FIELDS {
        if let Some(value) = account.get(name).filter(|value| value.is_string()) {
            shown.insert(name.to_owned(), value.clone());
        }
    }
    // It is made from the whole file, so that two files never share a stand-in.
    let id = stand_in::make(&[b'0'; 40], former.salt.noise(file));
    shown.insert(KEY_ID_FIELD.to_owned(), id.into());
    // Copies of the real value are searched for in pieces, so the two must not start or end alike.
    shown.shift_insert(1, KEY_FIELD.to_owned(), key.into());
    Some(Value::Object(shown).to_string())
}
