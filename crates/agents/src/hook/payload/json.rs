//! Reads JSON that stays text.
//!
//! A tree of values can take a hundred times the memory of its text, so a payload never becomes
//! one.

use std::borrow::Cow;

use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use serde::Deserialize;
use serde_json::Value;

use super::measure::{measure, string_length};
use super::{JsonDocument, Outline, is_json};

/// The most keys and values that are made into a tree.
const MOST_IN_A_TREE: usize = 50_000;

/// One value in a [`JsonDocument`].
///
/// Asking a value for what it does not have is no error: a field is null, and a list is empty.
#[derive(Clone, Copy)]
pub struct Json<'t>(&'t str);

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl<'t> Json<'t> {
    const NULL: Self = Self("null");

    /// Takes the text of one value of a checked document, with no blanks around it.
    pub(super) fn of_checked(text: &'t str) -> Self {
        Self(text)
    }

    /// Returns it as it was written.
    pub fn text(self) -> &'t str {
        self.0
    }

    /// Returns its type.
    pub fn kind(self) -> Type {
        match self.0.as_bytes().first() {
            Some(b'{') => Type::Object,
            Some(b'[') => Type::Array,
            Some(b'"') => Type::String,
            Some(b't' | b'f') => Type::Boolean,
            Some(b'n') | None => Type::Null,
            Some(_) => Type::Number,
        }
    }

    /// Returns whether it is null, as an absent field is too.
    pub fn is_null(self) -> bool {
        self.kind() == Type::Null
    }

    /// Returns whether it is the flag `true`.
    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Returns whether it is a string that says `wanted`, with whatever escapes.
    pub fn is(self, wanted: &str) -> bool {
        self.as_str().is_some_and(|text| text == wanted)
    }

    /// Returns whether it is a string, an array or an object.
    pub fn can_hold_text(self) -> bool {
        matches!(self.kind(), Type::String | Type::Array | Type::Object)
    }

    /// Returns its content, if it is a string.
    pub fn as_str(self) -> Option<Cow<'t, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inside.as_bytes()).is_none() {
            return Some(Cow::Borrowed(inside));
        }

        match serde_json::from_str(self.0) {
            Ok(unescaped) => Some(Cow::Owned(unescaped)),
            Err(_) => Some(Cow::Borrowed(inside)),
        }
    }

    /// Returns the field called `name`, or null. Of several the last counts, as in JavaScript.
    pub fn get(self, name: &str) -> Self {
        let mut found = Self::NULL;
        for (key, value) in self.fields() {
            if key.is(name) {
                found = value;
            }
        }
        found
    }

    /// Iterates over the keys and values of an object.
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = Items(self.0.strip_prefix('{').unwrap_or_default());
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }

    /// Iterates over the elements of an array.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        Items(self.0.strip_prefix('[').unwrap_or_default())
    }

    /// Iterates over every string in it at any depth, keys too.
    pub fn strings(self) -> impl Iterator<Item = Cow<'t, str>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let start = memchr::memchr(b'"', rest.as_bytes())?;
            let end = start + string_length(&rest.as_bytes()[start..]);
            let string = Self(&rest[start..end]);
            rest = &rest[end..];
            string.as_str()
        })
    }

    /// Reads the array or object inside a string, as some clients pass it.
    ///
    /// Any other value stays as it is, and so does a string that only starts like JSON. JSON that
    /// is over a limit is a failure.
    pub fn unpacked(self) -> Result<JsonDocument<'t>, Failure> {
        let Some(inner) = self.as_str() else {
            return Ok(self.into());
        };
        if !inner.trim_ascii_start().starts_with(['{', '[']) {
            return Ok(self.into());
        }

        match JsonDocument::parse(inner.into_owned().into_bytes()) {
            Ok(document) => Ok(document),
            Err(invalid) if is_json(&invalid.bytes) => Err(invalid.failure),
            Err(_) => Ok(self.into()),
        }
    }

    /// Makes a tree of a tool's input, unless that would take too much memory.
    pub fn to_value(self) -> Result<Value, Failure> {
        if measure(self.0).separators >= MOST_IN_A_TREE {
            return Err(Failure::new(
                "the tool's input has more than 50,000 keys and values; send it in parts",
            ));
        }

        self.to_value_of_any_size().ok_or_else(|| {
            Failure::new("the tool's input is not plain JSON; upgrade the client and hushgate")
        })
    }

    /// Makes a tree of it, whatever memory that takes.
    ///
    /// Returns `None` if it has a key that the parser reserves for itself.
    pub fn to_value_of_any_size(self) -> Option<Value> {
        let mut parser = serde_json::Deserializer::from_str(self.0);
        // The parser's own limit is one level short of a document's.
        parser.disable_recursion_limit();
        match Value::deserialize(&mut parser) {
            Ok(value) => Some(value),
            Err(error) => {
                debug!("could not make a tree of JSON", line = error.line());
                None
            }
        }
    }

    /// Makes a tree of its shape and its first parts, in bounded memory.
    pub fn outline(self) -> Value {
        Outline::of(self.0.as_bytes()).finish()
    }
}

/// The values, and in an object also the keys, up to the bracket that closes them.
struct Items<'t>(&'t str);

impl<'t> Iterator for Items<'t> {
    type Item = Json<'t>;

    fn next(&mut self) -> Option<Json<'t>> {
        let start = self.0.bytes().position(|byte| !is_between_items(byte))?;
        let rest = &self.0[start..];

        let length = match rest.as_bytes()[0] {
            b'}' | b']' => return None,
            b'"' => string_length(rest.as_bytes()),
            b'{' | b'[' => measure(rest).length,
            _ => rest.bytes().position(ends_a_word).unwrap_or(rest.len()),
        };

        let (item, rest) = rest.split_at(length);
        self.0 = rest;
        Some(Json(item))
    }
}

fn is_between_items(byte: u8) -> bool {
    matches!(byte, b',' | b':' | ..=b' ')
}

/// Returns whether `byte` ends a number, a flag or a null.
fn ends_a_word(byte: u8) -> bool {
    matches!(byte, b',' | b'}' | b']' | ..=b' ')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::document;

    #[test]
    fn fields_are_found_whatever_the_strings_before_them_hold() {
        let document = document(
            r#" { "a" : ["}", "\\", {"b": "\"]"}] , "b": 1, "\u0062" : [ -1.5e3,true , "é" ] } "#,
        );
        let root = document.root();

        let elements: Vec<&str> = root.get("b").elements().map(Json::text).collect();
        let strings: Vec<_> = root.get("a").strings().collect();

        assert_eq!(elements, ["-1.5e3", "true", "\"é\""]);
        assert_eq!(strings, ["}", "\\", "b", "\"]"]);
        assert_eq!(root.get("c").kind(), Type::Null);
    }

    #[test]
    fn only_a_string_that_holds_an_array_or_an_object_is_unpacked() {
        for (value, expected) in [
            (json!(" {\"a\": 1}"), json!({"a": 1})),
            (json!("[not JSON]"), json!("[not JSON]")),
            (json!("12"), json!("12")),
            (json!({"a": "[1]"}), json!({"a": "[1]"})),
        ] {
            let packed = document(value);

            let unpacked = packed.root().unpacked().unwrap();

            assert_eq!(unpacked.root().to_value().unwrap(), expected);
        }
    }

    #[test]
    fn json_in_a_string_is_held_to_the_same_depth() {
        let packed = document(json!("[".repeat(200) + &"]".repeat(200)));

        assert!(packed.root().unpacked().is_err());
    }

    #[test]
    fn an_input_with_too_many_values_has_an_outline_and_no_tree() {
        let input = document(json!(vec![0; MOST_IN_A_TREE]));

        assert!(input.root().to_value().is_err());
        assert_eq!(input.root().outline(), json!([0, 0, 0, 0]));
    }
}
