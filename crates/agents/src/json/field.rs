//! Decides how one string or number in JSON is masked, going by the field that holds it.

use std::cell::OnceCell;

use hushgate_core::name;
use hushgate_redact::Labels;

use super::MaskText;

/// The length of the shortest text that can hold a secret: a key of one letter, `=`, and a weak
/// value of one letter.
const SHORTEST_FIND: usize = 3;

/// The length of the longest word that counts as a tag.
const LONGEST_TAG: usize = 24;

/// The length of the shortest base64 that counts as an image, a sound or a PDF.
const SHORTEST_MEDIA: usize = 64;

/// How the base64 of each kind of media starts.
const MEDIA_SIGNATURES: [&str; 7] = [
    "iVBORw0KGgo", // PNG
    "/9j/",        // JPEG
    "R0lGOD",      // GIF
    "UklGR",       // WebP and WAV
    "JVBERi0",     // PDF
    "SUQz",        // MP3
    "T2dnUw",      // Ogg
];

/// The name of the field that holds a value, which can be what shows the value to be a secret.
///
/// Each method returns the masked text, or `None` if nothing changes.
pub struct FieldName<'n> {
    name: &'n str,
    /// Whether the name suggests a secret. It is worked out once for all elements of an array.
    is_secret: OnceCell<bool>,
}

impl<'n> FieldName<'n> {
    /// Stands for the field called `name`.
    pub fn new(name: &'n str) -> Self {
        Self {
            name,
            is_secret: OnceCell::new(),
        }
    }

    /// Stands for no field, for a value that is on its own.
    pub fn none() -> Self {
        Self::new("")
    }

    /// Masks a string, unless it is media or the tag in a `type` field.
    pub fn mask_string(
        &self,
        masker: &impl MaskText,
        text: &str,
        labels: &mut Labels,
    ) -> Option<String> {
        if is_media(text) || (self.name == "type" && is_tag(text)) {
            return None;
        }
        self.mask_text(masker, text, labels)
    }

    /// Masks any text, with no exception.
    pub fn mask_text(
        &self,
        masker: &impl MaskText,
        text: &str,
        labels: &mut Labels,
    ) -> Option<String> {
        if !text.is_empty() && (self.is_secret() || self.name.eq_ignore_ascii_case("authorization"))
        {
            // The masker knows a weak or an unknown value only by the name before it.
            let lead = format!("{}=\"", self.name);
            let assignment = masker.changed(&format!("{lead}{text}\""), labels)?;
            if let Some(quoted) = assignment.strip_prefix(&lead)
                && let Some(value) = quoted.strip_suffix('"')
            {
                return Some(value.to_owned());
            }
        }

        if text.len() < SHORTEST_FIND {
            return None;
        }
        masker.changed(text, labels)
    }

    /// Masks a number if the field suggests a secret, such as a PIN.
    ///
    /// Elsewhere a number is a count or a size, and must stay a number.
    pub fn mask_number(
        &self,
        masker: &impl MaskText,
        digits: &str,
        labels: &mut Labels,
    ) -> Option<String> {
        if !self.is_secret() {
            return None;
        }
        masker.changed(digits, labels)
    }

    /// Returns whether a client notes something about a result in the field, and puts no output
    /// there.
    pub fn is_bookkeeping(&self) -> bool {
        const ENDINGS: [&str; 5] = ["type", "Type", "Id", "Path", "Interpretation"];

        ENDINGS.iter().any(|ending| self.name.ends_with(ending))
    }

    fn is_secret(&self) -> bool {
        *self
            .is_secret
            .get_or_init(|| !self.name.is_empty() && name::hint(self.name.as_bytes()).is_secret())
    }
}

/// Returns whether `text` is an image, a sound or a PDF in base64.
///
/// A short secret turns up in those by chance, and a marker would break them.
fn is_media(text: &str) -> bool {
    let mut data = text;
    if let Some(url) = text.strip_prefix("data:image/")
        && let Some((_, encoded)) = url.split_once(";base64,")
    {
        data = encoded;
    }

    data.len() >= SHORTEST_MEDIA
        && MEDIA_SIGNATURES.iter().any(|start| data.starts_with(start))
        && data.trim_end().bytes().all(is_base64)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Returns whether `text` is a word that a schema may insist on, such as `files_with_matches`.
pub(super) fn is_tag(text: &str) -> bool {
    text.len() <= LONGEST_TAG
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use hushgate_redact::{Builder, Role};

    use super::*;
    use crate::testing::{VALUE, masker};

    fn masked(field: &str, text: &str) -> Option<String> {
        FieldName::new(field).mask_string(&masker(), text, &mut Labels::new())
    }

    #[test]
    fn media_is_left_alone_only_if_it_is_nothing_else() {
        let image = format!("iVBORw0KGgo{}{VALUE}", "A".repeat(SHORTEST_MEDIA));

        assert_eq!(masked("data", &image), None);
        assert_eq!(
            masked("url", &format!("data:image/png;base64,{image}")),
            None
        );
        assert!(masked("data", &format!("{image} and more")).is_some());
        assert!(masked("data", &format!("x{image}")).is_some());
        assert!(masked("data", &format!("iVBORw0KGgo{VALUE}")).is_some());
    }

    #[test]
    fn a_tag_is_left_alone_only_in_a_field_called_type() {
        let mut builder = Builder::default();
        builder.secret("WORD", b"qzvkxjwpmtgb", Role::Value);
        let masker = builder.build();
        let mut labels = Labels::new();

        let in_type = FieldName::new("type").mask_string(&masker, "qzvkxjwpmtgb", &mut labels);
        let in_text = FieldName::new("text").mask_string(&masker, "qzvkxjwpmtgb", &mut labels);

        assert_eq!(in_type, None);
        assert_eq!(in_text.unwrap(), "[REDACTED:WORD]");
        assert_eq!(masked("type", VALUE).unwrap(), "[REDACTED:API_KEY]");
    }

    #[test]
    fn a_weak_value_is_masked_only_under_its_own_name() {
        let mut builder = Builder::default();
        builder.weak_in("DB_PASSWORD", b"postgres", b"postgres");
        let masker = builder.build();
        let mut labels = Labels::new();

        let named = FieldName::new("DB_PASSWORD").mask_string(&masker, "postgres", &mut labels);
        let other = FieldName::new("engine").mask_string(&masker, "postgres", &mut labels);

        assert_eq!(named.unwrap(), "[REDACTED:DB_PASSWORD]");
        assert_eq!(other, None);
    }
}
