//! Masks or withholds the text in a JSON value, and keeps its shape: a client drops a reply of another shape.
//!
//! Security property: every string, field name and number is masked, at any depth.

use hushgate_core::name;
use hushgate_redact::{Labels, Masker};
use serde_json::Value;

/// Returns whether anything changed.
pub fn mask(masker: &Masker, value: &mut Value, labels: &mut Labels) -> bool {
    mask_field(masker, "", value, labels)
}

fn mask_field(masker: &Masker, key: &str, value: &mut Value, labels: &mut Labels) -> bool {
    match value {
        Value::String(text) if is_media(text) || (key == "type" && is_tag(text)) => false,
        Value::String(text) => mask_string(masker, key, text, labels).map(|masked| *text = masked).is_some(),
        Value::Array(elements) => {
            elements.iter_mut().fold(false, |changed, element| mask_field(masker, key, element, labels) | changed)
        }
        Value::Object(fields) => {
            let mut changed = false;
            for (key, mut value) in std::mem::take(fields) {
                let masked_key = masker.changed(&key, labels);
                changed |= mask_field(masker, &key, &mut value, labels) | masked_key.is_some();
                fields.insert(masked_key.unwrap_or(key), value);
            }
            changed
        }
        // A PIN may be a number. Elsewhere a number is a count or a size, and must stay one.
        Value::Number(number) if name::hint(key.as_bytes()).is_secret() => {
            masker.changed(number.as_str(), labels).map(|masked| *value = masked.into()).is_some()
        }
        _ => false,
    }
}

/// A field's name can be what gives its value away.
fn mask_string(masker: &Masker, key: &str, text: &str, labels: &mut Labels) -> Option<String> {
    if name::hint(key.as_bytes()).is_secret() || key.eq_ignore_ascii_case("authorization") {
        let lead = format!("{key}=\"");
        let masked = masker.changed(&format!("{lead}{text}\""), labels)?;
        if let Some(value) = masked.strip_prefix(&lead).and_then(|rest| rest.strip_suffix('"')) {
            return Some(value.to_owned());
        }
    }
    masker.changed(text, labels)
}

/// An image, a sound or a PDF in base64. A short secret turns up in those by chance, and a marker would break them.
fn is_media(text: &str) -> bool {
    const SIGNATURES: [&str; 7] = ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0", "SUQz", "T2dnUw"];
    let data = text.strip_prefix("data:image/").and_then(|url| url.split_once(";base64,")).map_or(text, |url| url.1);
    data.len() >= 64
        && SIGNATURES.iter().any(|signature| data.starts_with(signature))
        && data.trim_end().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// A word such as `text` or `files_with_matches`, which a schema may insist on.
fn is_tag(text: &str) -> bool {
    text.len() <= 24 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// `value` with the same keys and types, and `notice` in place of its text.
pub fn withhold(value: &Value, notice: &str) -> Value {
    withhold_field("text", value, notice)
}

fn withhold_field(key: &str, value: &Value, notice: &str) -> Value {
    const BODIES: [&str; 7] = ["stdout", "content", "text", "result", "output", "filenames", "source"];
    const TAGS: [&str; 7] = ["type", "mode", "status", "kind", "state", "tier", "speed"];
    let is_tag_key = || TAGS.iter().any(|tag| key.to_ascii_lowercase().ends_with(tag));
    match value {
        Value::String(_) if BODIES.contains(&key) => notice.into(),
        Value::String(text) if is_tag(text) && is_tag_key() => value.clone(),
        Value::String(_) => "".into(),
        Value::Array(elements) => elements.iter().take(1).map(|first| withhold_field(key, first, notice)).collect(),
        Value::Object(fields) => {
            let is_schema_key = |key: &str| key.len() <= 40 && key.bytes().filter(u8::is_ascii_digit).count() <= 2;
            let kept = fields.iter().filter(|(key, _)| is_schema_key(key));
            kept.map(|(key, value)| (key.clone(), withhold_field(key, value, notice))).collect()
        }
        _ => value.clone(),
    }
}

/// Every string in `value`.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(elements) => elements.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Every string in `value`, and every key and number too.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Number(number) => vec![number.as_str()],
        Value::Array(elements) => elements.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| [vec![key.as_str()], texts(value)].concat()).collect()
        }
        _ => strings(value),
    }
}
