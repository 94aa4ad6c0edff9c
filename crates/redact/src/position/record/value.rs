//! Finds the values that a JSON object calls secret, as Terraform, 1Password and AWS write them.

use std::ops::Range;

use super::mask;
use crate::findings::{Findings, Hold};
use crate::json::{self, Kind};
use crate::position::cookie;

/// The fields that declare the `value` beside them to be secret, each with its own value.
const DECLARATIONS: [(&str, &str); 4] = [
    ("sensitive", "true"),
    ("secret", "true"),
    ("type", "CONCEALED"),
    ("type", "SecureString"),
];

/// How far before the value its declaration may be.
const REACH: usize = 480;
/// How far after its name the value and its declaration may go.
const LONGEST_RECORD: usize = 32 << 10;
/// How deep a value may be nested. So each byte is read for only so many values around it.
const DEEPEST: usize = 6;
/// How many fields after the value are read.
const MOST_LATER_FIELDS: usize = 2;

/// Examines the field whose name ends in the `ue":` at `keyword`.
pub fn examine(text: &[u8], keyword: usize, findings: &mut Findings) {
    let (b"\"val" | b"\"Val") = &text[keyword.saturating_sub(4)..keyword] else {
        return;
    };
    let name = keyword - "\"val".len();
    let start = keyword + "ue\":".len();
    let record = &text[..text.len().min(start + LONGEST_RECORD)];

    let value_end = end_of_value(record, start);
    let mut declared = Declared::Nothing;
    if is_declared_before(text, name) {
        declared = Declared::Secret;
    }
    let mut read_to = value_end.unwrap_or(start);
    if declared == Declared::Nothing && value_end.is_some() {
        declared = declaration_after(record, &mut read_to);
    }
    if text[read_to..].trim_ascii_start().is_empty() {
        findings.hold(name, Hold::UntilPause);
        findings.hold(start, Hold::through_pause_if(declared == Declared::Secret));
    }

    let Some(end) = value_end.filter(|_| declared != Declared::Nothing) else {
        return;
    };
    // A schema describes a value in the same words.
    let first_field = json::tokens(&text[..end], start).nth(1);
    if first_field.is_some_and(|field| matches!(&text[field.range], b"shape" | b"$ref")) {
        return;
    }
    for token in json::tokens(&text[..end], start) {
        let is_scalar = matches!(token.kind, Kind::Text | Kind::Word);
        let is_wanted =
            declared == Declared::Secret || cookie::is_credential(&text[token.range.clone()]);
        if is_scalar && is_wanted && !json::is_name(&text[..end], &token) {
            mask(text, token.range, findings);
        }
    }
    findings.keep_together(name..end);
}

/// Masks the string after the name `SecretString` or `SecretBinary` at `name`, and returns its end.
///
/// If the string holds JSON, the names in that stay.
pub fn secret_string(text: &[u8], name: Range<usize>, findings: &mut Findings) -> Option<usize> {
    if !matches!(&text[name.clone()], b"SecretString" | b"SecretBinary")
        || !text[name.end..].starts_with(b"\":")
    {
        return None;
    }
    let record = &text[..text.len().min(name.end + 4 * LONGEST_RECORD)];
    let string = json::token(record, name.end + "\":".len())?;
    if string.kind != Kind::Text {
        return None;
    }
    if string.range.end == text.len() {
        findings.hold(string.range.start, Hold::ThroughPause);
    }

    match json::nested_values(text, string.range.clone()) {
        Some(values) => {
            for nested in values {
                mask(text, nested.value, findings);
            }
        }
        None => mask(text, string.range.clone(), findings),
    }
    findings.keep_together(name.start..string.end);
    Some(string.end)
}

/// What the other fields of an object say about its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Declared {
    Nothing,
    Secret,
    /// It is a cookie's, as browsers and their drivers export it.
    Cookie,
}

/// Returns the end of the value at `start`, or of the text if that comes first.
///
/// Returns `None` if the value is nested too deep, or is no JSON.
fn end_of_value(text: &[u8], start: usize) -> Option<usize> {
    let mut depth = 0;
    for token in json::tokens(text, start) {
        match token.kind {
            Kind::Open if depth == DEEPEST => return None,
            Kind::Open => depth += 1,
            Kind::Close | Kind::Comma | Kind::Colon if depth == 0 => return None,
            Kind::Close => depth -= 1,
            Kind::Word if !is_scalar_word(&text[token.range.clone()]) && token.end < text.len() => {
                return None;
            }
            _ => {}
        }
        if depth == 0 {
            return Some(token.end);
        }
    }
    Some(text.len())
}

/// Returns whether `word` is a number, a constant or a marker, and so no expression in code.
fn is_scalar_word(word: &[u8]) -> bool {
    json::is_constant(word) || matches!(word, [b'0'..=b'9' | b'-' | b'[', ..])
}

/// Returns whether a field before the one at `name`, in the same object, is a declaration.
fn is_declared_before(text: &[u8], name: usize) -> bool {
    let mut depth = 0_usize;
    for at in (name.saturating_sub(REACH)..name).rev() {
        match text[at] {
            b'}' | b']' => depth += 1,
            b'{' | b'[' if depth == 0 => return false,
            b'{' | b'[' => depth -= 1,
            b'"' if depth == 0 => match text[at + 1] {
                b'v' | b'V' if text[at + 2..].starts_with(b"alue\":") => return false,
                b's' | b'S' | b't' | b'T' if is_declaration(&text[..name], at) => return true,
                _ => {}
            },
            _ => {}
        }
    }
    false
}

/// Reads the fields that follow a value from `at`, and moves `at` to the end of what it has read.
fn declaration_after(text: &[u8], at: &mut usize) -> Declared {
    for _ in 0..MOST_LATER_FIELDS {
        if next_of_kind(text, at, Kind::Comma).is_none() {
            break;
        }
        let field = *at;
        let Some(name) = next_of_kind(text, at, Kind::Text) else {
            break;
        };
        let name = &text[name];
        if !matches!(name, b"type" | b"sensitive" | b"domain")
            || next_of_kind(text, at, Kind::Colon).is_none()
        {
            break;
        }
        let Some(end) = end_of_value(text, *at) else {
            break;
        };
        *at = end;

        if name == b"domain" {
            return Declared::Cookie;
        }
        if is_declaration(text, field) {
            return Declared::Secret;
        }
    }
    Declared::Nothing
}

/// Moves `at` past the next token, and returns where that is if it is of this `kind`.
fn next_of_kind(text: &[u8], at: &mut usize, kind: Kind) -> Option<Range<usize>> {
    let token = json::token(text, *at)?;
    *at = token.end;
    (token.kind == kind).then_some(token.range)
}

/// Returns whether the field at `at` is one of [`DECLARATIONS`].
fn is_declaration(text: &[u8], mut at: usize) -> bool {
    let Some(name) = next_of_kind(text, &mut at, Kind::Text) else {
        return false;
    };
    if next_of_kind(text, &mut at, Kind::Colon).is_none() {
        return false;
    }
    let Some(value) = json::token(text, at) else {
        return false;
    };
    DECLARATIONS.iter().any(|(wanted_name, wanted_value)| {
        text[name.clone()].eq_ignore_ascii_case(wanted_name.as_bytes())
            && text[value.range.clone()] == *wanted_value.as_bytes()
    })
}

#[cfg(test)]
mod tests {
    use crate::position::SECRET;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_declared_value_is_masked_whatever_it_looks_like() {
        for template in [
            r#"{"sensitive": true, "type": ["list", {"a": 1}], "value": {"a": "<>", "b": ["<>"]}}"#,
            r#"{"value":"<>","type":["object",{"a":"string"}],"sensitive":true}"#,
            r#"{"type": "CONCEALED", "label": "pin", "value": "<>", "id": "a"}"#,
            r#"{"Name": "/a", "Type": "SecureString", "Value": "<>"}"#,
            r#"{"SecretString": "<>", "Name": "a"}"#,
            r#"{"SecretString": "{\"user\":\"<>\",\"on\":true}"}"#,
        ] {
            assert_found(template, "walrus tango", SECRET);
        }
        assert_found(r#"{"name":"a","value":"<>","domain":"b"}"#, VALUE, SECRET);
    }

    #[test]
    fn the_declaration_of_another_object_counts_for_nothing() {
        assert_left_alone(r#"{"value": {"shape": "TagValue"}, "sensitive": true}"#);
        assert_left_alone(r#"[{"sensitive": true}, {"value": "walrus"}, {"sensitive": true}]"#);
        assert_left_alone(r#"{"a": {"sensitive": true}, "sensitive": false, "value": "walrus"}"#);
        assert_left_alone(r#"{"sensitive": true, "value": row.value, "SecretString": "string"}"#);
    }
}
