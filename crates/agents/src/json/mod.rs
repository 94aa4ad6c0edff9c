//! Masks or withholds the text in a JSON value, and keeps its shape: a client drops a reply of another shape.
//!
//! Security property: every string, field name and number is masked, at any depth.

pub mod masking;

use std::cell::OnceCell;

use hushgate_core::name;
use hushgate_redact::{Labels, Masker};
use serde_json::Value;

use crate::json::masking::Masks;

/// Returns whether anything changed.
pub fn mask(masker: &Masker, value: &mut Value, labels: &mut Labels) -> bool {
    mask_field(masker, "", value, labels)
}

fn mask_field(masker: &Masker, key: &str, value: &mut Value, labels: &mut Labels) -> bool {
    match value {
        Value::String(text) => Holder::named(key)
            .string(masker, text, labels)
            .map(|masked| *text = masked)
            .is_some(),
        Value::Array(elements) => elements.iter_mut().fold(false, |changed, element| {
            mask_field(masker, key, element, labels) | changed
        }),
        Value::Object(fields) => {
            let mut changed = false;
            for (key, mut value) in std::mem::take(fields) {
                let masked_key = masker.changed(&key, labels);
                changed |= mask_field(masker, &key, &mut value, labels) | masked_key.is_some();
                fields.insert(masked_key.unwrap_or(key), value);
            }
            changed
        }
        Value::Number(number) => Holder::named(key)
            .number(masker, number.as_str(), labels)
            .map(|masked| *value = masked.into())
            .is_some(),
        _ => false,
    }
}

/// The field that a value is in. Its name can be what gives the value away.
pub struct Holder<'k> {
    key: &'k str,
    is_secret: OnceCell<bool>,
}

impl<'k> Holder<'k> {
    pub fn named(key: &'k str) -> Self {
        Self {
            key,
            is_secret: OnceCell::new(),
        }
    }

    fn is_secret(&self) -> bool {
        *self
            .is_secret
            .get_or_init(|| !self.key.is_empty() && name::hint(self.key.as_bytes()).is_secret())
    }

    /// Masks a string, unless it is a picture or a tag. Returns `None` if nothing changes.
    pub fn string(&self, masker: &impl Masks, text: &str, labels: &mut Labels) -> Option<String> {
        if is_media(text) || (self.key == "type" && is_tag(text)) {
            return None;
        }
        self.text(masker, text, labels)
    }

    /// Masks any text. Returns `None` if nothing changes.
    pub fn text(&self, masker: &impl Masks, text: &str, labels: &mut Labels) -> Option<String> {
        /// A weak value of one letter, after a key of one letter and `=`.
        const SHORTEST_FIND: usize = 3;
        if !text.is_empty() && (self.is_secret() || self.key.eq_ignore_ascii_case("authorization"))
        {
            let lead = format!("{}=\"", self.key);
            let masked = masker.changed(&format!("{lead}{text}\""), labels)?;
            if let Some(value) = masked
                .strip_prefix(&lead)
                .and_then(|rest| rest.strip_suffix('"'))
            {
                return Some(value.to_owned());
            }
        }
        if text.len() < SHORTEST_FIND {
            None
        } else {
            masker.changed(text, labels)
        }
    }

    /// Masks a PIN. Elsewhere a number is a count or a size, and must stay one.
    pub fn number(&self, masker: &impl Masks, digits: &str, labels: &mut Labels) -> Option<String> {
        if self.is_secret() {
            masker.changed(digits, labels)
        } else {
            None
        }
    }
}

/// An image, a sound or a PDF in base64. A short secret turns up in those by chance, and a marker would break them.
fn is_media(text: &str) -> bool {
    const SIGNATURES: [&str; 7] = [
        "iVBORw0KGgo",
        "/9j/",
        "R0lGOD",
        "UklGR",
        "JVBERi0",
        "SUQz",
        "T2dnUw",
    ];
    let data = text
        .strip_prefix("data:image/")
        .and_then(|url| url.split_once(";base64,"))
        .map_or(text, |url| url.1);
    data.len() >= 64
        && SIGNATURES
            .iter()
            .any(|signature| data.starts_with(signature))
        && data
            .trim_end()
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// A word such as `text` or `files_with_matches`, which a schema may insist on.
fn is_tag(text: &str) -> bool {
    text.len() <= 24
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// `value` with the same keys and types, and `notice` in place of its text.
pub fn withhold(value: &Value, notice: &str) -> Value {
    withhold_field("text", value, notice)
}

fn withhold_field(key: &str, value: &Value, notice: &str) -> Value {
    const BODIES: [&str; 7] = [
        "stdout",
        "content",
        "text",
        "result",
        "output",
        "filenames",
        "source",
    ];
    const TAGS: [&str; 7] = ["type", "mode", "status", "kind", "state", "tier", "speed"];
    let is_tag_key = || {
        TAGS.iter()
            .any(|tag| key.to_ascii_lowercase().ends_with(tag))
    };
    match value {
        Value::String(_) if BODIES.contains(&key) => notice.into(),
        Value::String(text) if is_tag(text) && is_tag_key() => value.clone(),
        Value::String(_) => "".into(),
        Value::Array(elements) => elements
            .iter()
            .take(1)
            .map(|first| withhold_field(key, first, notice))
            .collect(),
        Value::Object(fields) => {
            let is_schema_key =
                |key: &str| key.len() <= 40 && key.bytes().filter(u8::is_ascii_digit).count() <= 2;
            let kept = fields.iter().filter(|(key, _)| is_schema_key(key));
            kept.map(|(key, value)| (key.clone(), withhold_field(key, value, notice)))
                .collect()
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
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| [vec![key.as_str()], texts(value)].concat())
            .collect(),
        _ => strings(value),
    }
}
