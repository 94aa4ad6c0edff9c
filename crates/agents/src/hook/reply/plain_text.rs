//! Puts a tool's result into plain text, as the reason for blocking it.
//!
//! That is the only way in which some clients let a hook replace a result.

use crate::hook::payload::{Json, Type};

/// What the model is told first, so that it does not take the result for a refusal.
const LEAD: &str =
    "hushgate masked secrets in this result. The call did run, and its result follows.\n";

/// The length of the longest result that is given whole. The clients do not shorten a reason.
const LONGEST: usize = 100_000;

/// How much is kept at each end of a longer one.
const KEPT_AT_EACH_END: usize = LONGEST / 4;

/// Returns the text of `result`, after a line that says what it is.
pub fn as_reason(result: Json) -> String {
    let mut text = String::new();
    add_text(&mut text, result);
    if text.len() <= LONGEST {
        return format!("{LEAD}{text}");
    }

    let head_end = next_boundary(&text, KEPT_AT_EACH_END);
    let tail_start = next_boundary(&text, text.len() - KEPT_AT_EACH_END);
    let head = &text[..head_end];
    let tail = &text[tail_start..];
    let left_out = tail_start - head_end;
    format!("{LEAD}{head}\n[hushgate left out {left_out} bytes here; ask for a part]\n{tail}")
}

/// Returns the first place from `at` on that is between two characters.
fn next_boundary(text: &str, mut at: usize) -> usize {
    while at < text.len() && !text.is_char_boundary(at) {
        at += 1;
    }
    at
}

/// Appends the text in `part`, as MCP and Gemini arrange a result. Other JSON is appended as it is.
fn add_text(text: &mut String, part: Json) {
    match part.kind() {
        Type::Null => {}
        Type::String => text.push_str(&part.as_str().unwrap_or_default()),
        Type::Array => add_lines(text, part.elements()),
        Type::Object => add_object(text, part),
        Type::Number | Type::Boolean => text.push_str(part.text()),
    }
}

fn add_object(text: &mut String, object: Json) {
    let own_text = object.get("text");
    if own_text.kind() == Type::String {
        return add_text(text, own_text);
    }

    let content = object.get("content");
    if content.kind() == Type::Array {
        return add_lines(text, [content, object.get("structuredContent")]);
    }

    if is_media(object) {
        text.push_str("[an image or a sound was left out]");
    } else {
        text.push_str(object.text());
    }
}

fn is_media(object: Json) -> bool {
    object.get("inlineData").kind() == Type::Object
        || (object.get("data").kind() == Type::String
            && object.get("mimeType").kind() == Type::String)
}

/// Appends each of `parts` on a line of its own, with no blanks after the last.
fn add_lines<'p>(text: &mut String, parts: impl IntoIterator<Item = Json<'p>>) {
    let start = text.len();
    for part in parts {
        add_text(text, part);
        text.push('\n');
    }
    let added = text[start..].trim_end().len();
    text.truncate(start + added);
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::document;

    fn text_of(result: Value) -> String {
        let reason = as_reason(document(result).root());
        reason.strip_prefix(LEAD).unwrap().to_owned()
    }

    #[test]
    fn the_parts_of_a_result_become_lines_without_their_media() {
        let result = json!({
            "content": [
                {"type": "text", "text": "one"},
                {"type": "image", "data": "AAAA", "mimeType": "image/png"},
                {"inlineData": {}},
            ],
            "structuredContent": {"n": 1},
        });

        let media = "[an image or a sound was left out]";
        assert_eq!(
            text_of(result),
            format!("one\n{media}\n{media}\n{{\"n\":1}}")
        );
        assert_eq!(text_of(json!({"content": ["a", 2, null]})), "a\n2");
    }

    #[test]
    fn a_long_result_loses_its_middle_between_characters() {
        let longest = "x".repeat(LONGEST);
        let longer = "€".repeat(LONGEST);

        let shortened = text_of(json!(longer));

        let lines: Vec<&str> = shortened.lines().collect();
        assert_eq!(lines[0], "€".repeat(8334));
        assert_eq!(
            lines[1],
            "[hushgate left out 249999 bytes here; ask for a part]"
        );
        assert_eq!(lines[2], "€".repeat(8333));
        assert_eq!(text_of(json!(longest)), longest);
    }
}
