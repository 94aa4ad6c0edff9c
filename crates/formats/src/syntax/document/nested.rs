//! Looks inside a value that is base64, or is itself a file.

use data_encoding::BASE64;
use hushgate_core::Secret;
use hushgate_core::url::UrlParts;

use super::fields::Collector;
use super::tree::{Body, Node, Stance};
use super::{loose, parsers};
use crate::classify::{Class, DefaultClass, SecretParts};
use crate::spans::split_once;
use crate::{Field, Language};

/// Makes `field` stand for what its base64 does, if it is base64.
pub fn decode(field: &mut Field) {
    let mut written = field.value.expose().to_vec();
    written.retain(|byte| !byte.is_ascii_whitespace());
    let Ok(decoded) = BASE64.decode(&written) else {
        return;
    };
    field.is_base64 = true;
    let Ok(decoded) = String::from_utf8(decoded) else {
        // Such bytes are a key, or a store of keys.
        field.default_class = DefaultClass::Credential;
        return;
    };

    let decoded = decoded.trim_ascii().as_bytes();
    let is_file = decoded.starts_with(b"{") || decoded.contains(&b'\n');
    let inner = if is_file {
        secrets_in(decoded)
    } else {
        Vec::new()
    };
    if !inner.is_empty() && !decoded.starts_with(b"-----BEGIN") {
        field.default_class = DefaultClass::Credential;
        field.readings.extend(inner);
        return;
    }

    field.value = Secret::new(decoded);
    if has_secret(field) {
        // A URL's password is a few of the blob's letters, but the blob is hidden whole.
        if UrlParts::parse(decoded).is_some() || decoded.contains(&b'=') {
            field.value = Secret::new(written);
            field.default_class = DefaultClass::Credential;
            field
                .readings
                .extend(secret_parts(&field.key, decoded, &[], DefaultClass::Secret));
            return;
        }
        field.default_class = DefaultClass::Credential;
        field.readings.push(written);
    }
}

/// Adds the password in a `field` that is the base64 of `user:password`, as Docker's `auth` is.
pub fn decode_login(field: &mut Field) {
    let written = field.value.expose();
    let encoded = written.strip_prefix(b"Basic ").unwrap_or(written);
    if let Ok(login) = BASE64.decode(encoded)
        && str::from_utf8(&login).is_ok()
        && let Some((_user, password)) = split_once(&login, b':')
    {
        field.is_base64 = encoded.len() == written.len();
        field.readings.push(password.to_vec());
        if field.key == "auth" {
            // The password counts even if it is only a few words.
            field.default_class = DefaultClass::Credential;
        }
    }
}

/// Returns whether anything of `field` is to be hidden.
pub fn has_secret(field: &Field) -> bool {
    SecretParts::of(&field.key, field.value.expose(), field.default_class).class() != Class::Setting
}

/// Lists the secrets in a `file` that was inside another.
fn secrets_in(file: &[u8]) -> Vec<Vec<u8>> {
    let documents = parsers::parse(Language::Json, file)
        .unwrap_or_else(|_| vec![Node::unnamed(Body::Map(loose::pairs(file, 0..file.len())))]);
    // Nothing in them is marked as base64, so this goes no deeper.
    let mut collector = Collector::new(file, None);
    for document in &documents {
        collector.add_document(document, Stance::Setting);
    }

    let mut secrets = Vec::new();
    for field in collector.finish() {
        let value = field.value.expose();
        secrets.extend(secret_parts(
            &field.key,
            value,
            &field.readings,
            field.default_class,
        ));
    }
    secrets
}

/// Lists the secret parts of `value`. JSON is left out, since it would be judged in place of the
/// whole.
fn secret_parts(
    key: &str,
    value: &[u8],
    readings: &[Vec<u8>],
    default_class: DefaultClass,
) -> Vec<Vec<u8>> {
    let parts = SecretParts::of_readings(key, value, readings, default_class);
    let mut secrets = Vec::new();
    for (part, _) in &parts.secret {
        if !part.expose().starts_with(b"{") {
            secrets.push(part.expose().to_vec());
        }
    }
    secrets
}
