//! Takes the text out of a JSON value that could not be masked, and keeps its shape.

use serde_json::{Map, Value};

use super::field::is_tag;

/// The fields that hold a result's main text. The notice takes its place.
const BODY_FIELDS: [&str; 7] = [
    "stdout",
    "content",
    "text",
    "result",
    "output",
    "filenames",
    "source",
];

/// How the name of a field ends if a schema may insist on its word.
const TAG_FIELD_ENDINGS: [&str; 7] = ["type", "mode", "status", "kind", "state", "tier", "speed"];

/// A field whose name is longer, or has more digits, may be named after a secret. It is left out.
const LONGEST_NAME: usize = 40;
const MOST_DIGITS_IN_A_NAME: usize = 2;

/// Returns a value with the fields and types of `value`, and `notice` in place of its text.
///
/// Of the original it keeps only numbers, flags, tags and the plain names of fields.
pub fn withhold(value: &Value, notice: &str) -> Value {
    withhold_in_field("text", value, notice)
}

fn withhold_in_field(name: &str, value: &Value, notice: &str) -> Value {
    match value {
        Value::String(_) if BODY_FIELDS.contains(&name) => notice.into(),
        Value::String(text) if is_tag(text) && is_tag_field(name) => value.clone(),
        Value::String(_) => "".into(),
        Value::Array(elements) => match elements.first() {
            Some(first) => Value::Array(vec![withhold_in_field(name, first, notice)]),
            None => Value::Array(Vec::new()),
        },
        Value::Object(fields) => {
            let mut kept = Map::new();
            for (name, value) in fields {
                if is_plain_name(name) {
                    kept.insert(name.clone(), withhold_in_field(name, value, notice));
                }
            }
            Value::Object(kept)
        }
        Value::Number(_) | Value::Bool(_) | Value::Null => value.clone(),
    }
}

fn is_tag_field(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    TAG_FIELD_ENDINGS.iter().any(|end| name.ends_with(end))
}

fn is_plain_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS_IN_A_NAME
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::VALUE;

    #[test]
    fn the_shape_stays_and_the_text_goes() {
        let result = json!({
            "outputMode": "files_with_matches",
            "status": VALUE,
            "owner": "lower_case",
            "filenames": [VALUE, VALUE],
            "none": [],
            "file": {"content": VALUE, "lines": 3, "cut": false},
        });

        let expected = json!({
            "outputMode": "files_with_matches",
            "status": "",
            "owner": "",
            "filenames": ["notice"],
            "none": [],
            "file": {"content": "notice", "lines": 3, "cut": false},
        });
        assert_eq!(withhold(&result, "notice"), expected);
        assert_eq!(withhold(&json!(VALUE), "notice"), "notice");
    }

    #[test]
    fn a_field_that_may_be_named_after_a_secret_is_left_out() {
        let result = json!({VALUE: 1, "x".repeat(LONGEST_NAME + 1): 2, "base64": 3});

        assert_eq!(withhold(&result, "notice"), json!({"base64": 3}));
    }
}
