//! Masks JSON as text, by the rules of [`crate::json`]. All but the secrets comes out byte for byte.
//!
//! Security property: only the masker makes a [`MaskedJson`].

use std::sync::Arc;

use hushgate_redact::{Labels, Masker};

use super::{Document, Json, Type};
use crate::json::Holder;

/// JSON in which every string, field name and number has been masked.
pub struct MaskedJson(Document<'static>);

impl MaskedJson {
    pub fn root(&self) -> Json<'_> {
        self.0.root()
    }
}

/// Masks `json`. Returns `None` if it holds no secret.
pub fn mask(masker: &Arc<Masker>, json: Json, labels: &mut Labels) -> Option<MaskedJson> {
    mask_parts(masker, json, [json], labels)
}

/// Masks only the `parts` of `whole`, which must come in the order in which they stand there.
pub fn mask_parts<'t>(
    masker: &Arc<Masker>,
    whole: Json<'t>,
    parts: impl IntoIterator<Item = Json<'t>>,
    labels: &mut Labels,
) -> Option<MaskedJson> {
    let mut rewriter = Rewriter {
        masker,
        labels,
        rest: whole.text(),
        written: Vec::new(),
    };
    for part in parts {
        rewriter.value(&Holder::named(""), part);
    }
    let Rewriter {
        rest, mut written, ..
    } = rewriter;
    if written.is_empty() {
        return None;
    }
    written.reserve_exact(rest.len());
    written.extend_from_slice(rest.as_bytes());
    let text = String::from_utf8(written)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
    Some(MaskedJson(Document::rewritten(text)))
}

struct Rewriter<'r> {
    masker: &'r Arc<Masker>,
    labels: &'r mut Labels,
    /// The text after the last replacement.
    rest: &'r str,
    /// The new text up to there.
    written: Vec<u8>,
}

impl Rewriter<'_> {
    fn value(&mut self, holder: &Holder, value: Json) {
        let masked = match value.kind() {
            Type::String => holder.string(
                self.masker,
                &value.as_str().unwrap_or_default(),
                self.labels,
            ),
            Type::Number => holder.number(self.masker, value.text(), self.labels),
            Type::Array => return self.array(holder, value),
            Type::Object => return self.object(value),
            Type::Boolean | Type::Null => None,
        };
        if let Some(masked) = masked {
            self.replace(value, &masked);
        }
    }

    fn array(&mut self, holder: &Holder, array: Json) {
        for element in array.elements() {
            self.value(holder, element);
        }
    }

    fn object(&mut self, object: Json) {
        for (key, value) in object.fields() {
            let name = key.as_str().unwrap_or_default();
            if let Some(masked) = Holder::named("").text(self.masker, &name, self.labels) {
                self.replace(key, &masked);
            }
            self.value(&Holder::named(&name), value);
        }
    }

    /// Puts a string in the place of `old`, which is a slice of the rest.
    fn replace(&mut self, old: Json, new: &str) {
        let start = old.text().as_ptr().addr() - self.rest.as_ptr().addr();
        self.written
            .reserve(start + new.len().max(old.text().len()));
        self.written
            .extend_from_slice(&self.rest.as_bytes()[..start]);
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.written, new);
        self.rest = &self.rest[start + old.text().len()..];
    }
}

#[test]
fn it_agrees_with_masking_a_tree_and_keeps_the_rest() {
    let mut builder = hushgate_redact::Builder::default();
    builder.secret("K", b"fakeZq81Lm42", hushgate_redact::Role::Value);
    builder.secret("PIN", b"48291736", hushgate_redact::Role::Value);
    let masker = Arc::new(builder.build());
    let text = r#"{ "a": [1.50, "x fake\u005aq81Lm42", {"fakeZq81Lm42": null}], "pin": [48291736], "size": 48291736 }"#;
    let document = Document::parse(text.into()).ok().unwrap();
    let masked = mask(&masker, document.root(), &mut Labels::new()).unwrap();
    assert_eq!(
        masked.root().text(),
        r#"{ "a": [1.50, "x [REDACTED:K]", {"[REDACTED:K]": null}], "pin": ["[REDACTED:PIN]"], "size": 48291736 }"#
    );
    let mut tree = document.root().to_value().unwrap();
    crate::json::mask(&masker, &mut tree, &mut Labels::new());
    assert_eq!(masked.root().to_value().unwrap(), tree);
}
