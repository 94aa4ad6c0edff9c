//! Masks JSON as text, by the rules of [`FieldName`]. All but the secrets comes out byte for byte.
//!
//! Security property: only [`mask`] and [`mask_fetched`] make a [`MaskedJson`].

use std::sync::Arc;

use hushgate_redact::fetched::{self, Fetch};
use hushgate_redact::{Labels, Masker};

use super::{Json, JsonDocument, Type};
use crate::json::FieldName;

/// JSON in which every string, field name and number has been masked.
pub struct MaskedJson(JsonDocument<'static>);

impl MaskedJson {
    /// Returns the outermost value.
    pub fn root(&self) -> Json<'_> {
        self.0.root()
    }
}

/// Masks all of `json`. Returns `None` if it holds no secret.
pub fn mask(masker: &Arc<Masker>, json: Json, labels: &mut Labels) -> Option<MaskedJson> {
    mask_parts(masker, json, [json], labels).map(MaskedJson)
}

/// Masks all of `json`, which is the result of a command that prints fetched secrets.
///
/// A text that the model has `typed` into the call, and that the result repeats, is no output.
pub fn mask_fetched(
    masker: &Arc<Masker>,
    fetch: &Arc<Fetch>,
    typed: &[&str],
    json: Json,
    labels: &mut Labels,
) -> Option<MaskedJson> {
    let mut rewriter = Rewriter {
        masker,
        fetch: Some(fetch),
        typed,
        labels,
        written: Vec::new(),
        rest: json.text(),
    };
    rewriter.mask_value(&FieldName::none(), json);
    rewriter.finish().map(MaskedJson)
}

/// Masks only the `parts` of `whole`. Returns `None` if they hold no secret.
///
/// The parts must come in the order in which they stand in `whole`, and must not overlap.
pub fn mask_parts<'t>(
    masker: &Arc<Masker>,
    whole: Json<'t>,
    parts: impl IntoIterator<Item = Json<'t>>,
    labels: &mut Labels,
) -> Option<JsonDocument<'static>> {
    let mut rewriter = Rewriter {
        masker,
        fetch: None,
        typed: &[],
        labels,
        written: Vec::new(),
        rest: whole.text(),
    };
    for part in parts {
        rewriter.mask_value(&FieldName::none(), part);
    }
    rewriter.finish()
}

/// Copies a document from front to back, with masked strings in place of some values.
///
/// It copies nothing until it meets the first secret.
struct Rewriter<'r> {
    masker: &'r Arc<Masker>,
    fetch: Option<&'r Arc<Fetch>>,
    typed: &'r [&'r str],
    labels: &'r mut Labels,
    /// The new text, up to the end of the last replacement.
    written: Vec<u8>,
    /// The old text from there on.
    rest: &'r str,
}

impl Rewriter<'_> {
    fn mask_value(&mut self, field: &FieldName, value: Json) {
        let masked = match value.kind() {
            Type::String => {
                let text = value.as_str().unwrap_or_default();
                let masked = field.mask_string(self.masker, &text, self.labels);
                let fetched = self.mask_fetched(field, masked.as_deref().unwrap_or(&text));
                fetched.or(masked)
            }
            Type::Number => field.mask_number(self.masker, value.text(), self.labels),
            Type::Array => return self.mask_array(field, value),
            Type::Object => return self.mask_object(value),
            Type::Boolean | Type::Null => None,
        };
        if let Some(masked) = masked {
            self.replace(value, &masked);
        }
    }

    fn mask_fetched(&mut self, field: &FieldName, text: &str) -> Option<String> {
        let fetch = self.fetch?;
        if field.is_bookkeeping() || self.typed.contains(&text) {
            return None;
        }
        let masked = fetch.changed(self.masker, text)?;
        self.labels.insert(fetched::LABEL.to_owned());
        Some(masked)
    }

    fn mask_array(&mut self, field: &FieldName, array: Json) {
        for element in array.elements() {
            self.mask_value(field, element);
        }
    }

    fn mask_object(&mut self, object: Json) {
        for (key, value) in object.fields() {
            let name = key.as_str().unwrap_or_default();
            if let Some(masked) = FieldName::none().mask_text(self.masker, &name, self.labels) {
                self.replace(key, &masked);
            }
            self.mask_value(&FieldName::new(&name), value);
        }
    }

    /// Puts the string `new` in the place of `old`, which is a slice of the rest.
    fn replace(&mut self, old: Json, new: &str) {
        let old = old.text();
        let start = old.as_ptr().addr() - self.rest.as_ptr().addr();
        let unchanged = &self.rest[..start];

        self.written.reserve(start + new.len().max(old.len()));
        self.written.extend_from_slice(unchanged.as_bytes());
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.written, new);
        self.rest = &self.rest[start + old.len()..];
    }

    /// Returns the new document, if anything was replaced.
    fn finish(mut self) -> Option<JsonDocument<'static>> {
        if self.written.is_empty() {
            return None;
        }

        self.written.reserve_exact(self.rest.len());
        self.written.extend_from_slice(self.rest.as_bytes());
        let text = match String::from_utf8(self.written) {
            Ok(text) => text,
            Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned(),
        };
        Some(JsonDocument::rewritten(text))
    }
}

#[cfg(test)]
mod tests {
    use hushgate_redact::{Builder, Role};
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, VALUE, document, masker};

    #[test]
    fn it_agrees_with_masking_a_tree_and_keeps_the_rest() {
        let mut builder = Builder::default();
        builder.secret("K", b"fakeZq81Lm42", Role::Value);
        builder.secret("PIN", b"48291736", Role::Value);
        let masker = Arc::new(builder.build());
        let document = document(concat!(
            r#"{ "a": [1.50, "x fake\u005aq81Lm42", {"fakeZq81Lm42": null}], "#,
            r#""pin": [48291736], "size": 48291736 }"#,
        ));

        let masked = mask(&masker, document.root(), &mut Labels::new()).unwrap();
        let mut tree = document.root().to_value().unwrap();
        crate::json::mask(&masker, &mut tree, &mut Labels::new());

        let expected = concat!(
            r#"{ "a": [1.50, "x [REDACTED:K]", {"[REDACTED:K]": null}], "#,
            r#""pin": ["[REDACTED:PIN]"], "size": 48291736 }"#,
        );
        assert_eq!(masked.root().text(), expected);
        assert_eq!(masked.root().to_value().unwrap(), tree);
    }

    #[test]
    fn json_without_a_secret_is_not_copied() {
        let document = document(json!({"a": ["plain", 1]}));

        assert!(mask(&masker(), document.root(), &mut Labels::new()).is_none());
    }

    #[test]
    fn what_lies_outside_the_parts_stays() {
        let document = document(json!({"a": VALUE, "b": VALUE}));
        let root = document.root();

        let masked = mask_parts(&masker(), root, [root.get("b")], &mut Labels::new()).unwrap();

        assert_eq!(masked.root().outline(), json!({"a": VALUE, "b": MARKER}));
    }
}
