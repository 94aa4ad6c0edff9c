//! What every reader says of each value in a file.

use std::ops::Range;

use hushgate_core::Secret;

use crate::Endpoints;
use crate::classify::DefaultClass;

/// One value in a file, with where it is written and what it is for.
pub struct Field {
    /// The key in an env file, and `section.field` or `program.field` in any other.
    pub name: String,
    /// The name by which to judge the value, which is most often the last part of `name`. It is
    /// empty if the name misleads, as `"jsonwebtoken": "^9.0.0"` does.
    pub key: String,
    /// The value as its program reads it. An env file's is as it is written, because its
    /// references can only be expanded together with other files.
    pub value: Secret,
    /// Other forms of the value, which must be hidden too: as it is written, or decoded.
    pub readings: Vec<Vec<u8>>,
    /// Where the value is written, without its quotes.
    pub span: Range<usize>,
    /// The text that belongs to this field, which includes `span`: the value with its quotes, or
    /// the whole line in a syntax that has one setting to a line.
    pub extent: Range<usize>,
    /// The servers that the file says the value is for.
    pub endpoints: Endpoints,
    /// What to take the value for if it shows no sign of being a secret or a setting.
    pub default_class: DefaultClass,
    /// Whether the field is in a comment. An old value is as secret as a current one.
    pub is_commented_out: bool,
    /// Whether what is written at `span` is base64, which the file's program decodes.
    pub is_base64: bool,
}

impl Field {
    /// Makes a field that is in force, has one reading, and names no server.
    pub(crate) fn new(
        name: String,
        value: impl Into<Vec<u8>>,
        span: Range<usize>,
        default_class: DefaultClass,
    ) -> Self {
        // In `section.field`, only the field says what a setting is.
        let key = match name.rsplit_once('.') {
            Some((_, field)) if default_class == DefaultClass::Setting => field,
            _ => &name,
        };
        Self {
            key: key.to_owned(),
            name,
            value: Secret::new(value),
            readings: Vec::new(),
            extent: span.clone(),
            span,
            endpoints: Endpoints::default(),
            default_class,
            is_commented_out: false,
            is_base64: false,
        }
    }

    /// Finds the field in whose extent `range` starts. The `fields` are in the order of their text.
    pub fn at<'f>(fields: &'f [Self], range: &Range<usize>) -> Option<&'f Self> {
        let started = fields.partition_point(|field| field.extent.start <= range.start);
        fields[..started]
            .last()
            .filter(|field| range.start < field.extent.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_belongs_to_the_field_that_it_starts_in() {
        let fields = [("a", 2..4), ("b", 6..9)]
            .map(|(name, span)| Field::new(name.to_owned(), "", span, DefaultClass::Secret));
        for (range, name) in [
            (0..3, None),
            (2..3, Some("a")),
            (3..7, Some("a")),
            (4..7, None),
            (8..9, Some("b")),
            (9..9, None),
        ] {
            let found = Field::at(&fields, &range).map(|field| field.name.as_str());
            assert_eq!(found, name, "{range:?}");
        }
    }
}
