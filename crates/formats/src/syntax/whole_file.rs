//! Reads a file that is one value, such as a private key or a token.

use std::path::Path;

use hushgate_core::text::{is_common_word, is_ordinary_word};

use super::Syntax;
use crate::Field;
use crate::classify::{DefaultClass, has_private_key, is_name_like};
use crate::spans::span_of;

/// The reader of a file that is one value. The field is named after the file.
pub struct WholeFile;

impl Syntax for WholeFile {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let value = text.trim_ascii();

        // A weak value is masked only after its key. This one has none, so reading its file would
        // show it.
        let would_show = (is_name_like(value) || is_ordinary_word(value)) && !is_common_word(value);
        let default_class = if would_show {
            DefaultClass::Declared
        } else {
            DefaultClass::Credential
        };
        let span = span_of(text, value);
        vec![Field::new(name.into_owned(), value, span, default_class)]
    }
}

/// Returns whether `text` is in PEM form, and holds a private key.
pub fn is_private_key(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"-----BEGIN") && has_private_key(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field_of(text: &str) -> Field {
        WholeFile
            .fields(Path::new("a/site.token"), text.as_bytes())
            .remove(0)
    }

    #[test]
    fn the_value_is_all_but_the_space_around_it() {
        let field = field_of(" fakeZq81\r\n");
        assert_eq!(field.name, "site.token");
        assert_eq!(field.value.expose(), b"fakeZq81");
        assert_eq!(field.span, 1..9);
        assert_eq!(field.default_class, DefaultClass::Credential);
    }

    #[test]
    fn a_value_that_could_pass_for_a_name_is_hidden_everywhere() {
        assert_eq!(field_of("redfinch\n").default_class, DefaultClass::Declared);
    }
}
