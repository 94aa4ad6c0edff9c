//! Finds, masks or withholds the text in a JSON value.
//!
//! Each of these keeps the value's shape, because a client drops a reply of another shape and
//! sends the original.

mod field;
mod long_text;
mod mask;
mod withhold;

use serde_json::Value;

pub use self::field::FieldName;
pub use self::long_text::MaskText;
pub use self::mask::{MaskedValue, mask};
pub use self::withhold::withhold;

/// Lists every string in `value`, at any depth. The names of fields are not among them.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(elements) => elements.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Number(_) | Value::Bool(_) | Value::Null => Vec::new(),
    }
}

/// Lists every string, field name and number in `value`, at any depth.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Number(number) => vec![number.as_str()],
        Value::Array(elements) => elements.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            let mut found = Vec::new();
            for (name, value) in fields {
                found.push(name.as_str());
                found.extend(texts(value));
            }
            found
        }
        Value::Bool(_) | Value::Null => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_texts_has_the_names_and_the_numbers() {
        let value = json!({"a": ["b", 12, {"c": "d"}], "e": true, "f": null});

        assert_eq!(strings(&value), ["b", "d"]);
        assert_eq!(texts(&value), ["a", "b", "12", "c", "d", "e", "f"]);
    }
}
