//! Finds the values in the `data` and the `stringData` of a Kubernetes Secret, in YAML and JSON.
//!
//! People write the `kind` before the data, and kubectl writes it after.

use std::ops::Range;

use memchr::memmem;

use super::mask;
use crate::findings::{Findings, Hold};
use crate::json::{self, Kind};
use crate::runs;

/// How far before the data its kind may be.
const REACH: usize = 480;
/// How much data is read.
const LONGEST_DATA: usize = 512 << 10;
const LONGEST_INDENT: usize = 64;

/// The values of one `data`, and what the fields after it say.
#[derive(Default)]
struct Data {
    values: Vec<Range<usize>>,
    /// Whether the object is a Secret, if a later field tells.
    is_secret: Option<bool>,
    /// How far the text has been read.
    read_to: usize,
}

/// Examines the field whose name ends in the `ta` at `keyword`.
pub fn examine(text: &[u8], keyword: usize, findings: &mut Findings) {
    let name_end = keyword + "ta".len();
    let name_length = runs::trailing(&text[..name_end], 16, |byte| byte.is_ascii_alphabetic());
    let name = name_end - name_length;
    if !matches!(&text[name..name_end], b"data" | b"stringData") {
        return;
    }

    let record = &text[..text.len().min(name_end + LONGEST_DATA)];
    let data = if text[name_end] == b'"' {
        read_json(record, name_end + "\":".len())
    } else {
        read_yaml(record, name)
    };
    let is_open = data.read_to == text.len();
    if is_open {
        findings.hold(name, Hold::UntilPause);
    }

    let Some(last) = data.values.last().cloned() else {
        return;
    };
    if !data.is_secret.unwrap_or_else(|| follows_kind(text, name)) {
        return;
    }
    findings.keep_together(name..last.end);
    for value in data.values {
        mask(text, value, findings);
    }
}

/// Returns whether the last `kind` before `name`, in the same document, is `Secret`.
fn follows_kind(text: &[u8], name: usize) -> bool {
    let before = &text[name.saturating_sub(REACH)..name];
    let Some(kind) = memmem::rfind(before, b"kind") else {
        return false;
    };
    let rest = &before[kind + "kind".len()..];
    let gap = runs::leading(rest, 6, |byte| b"\\\"': ".contains(&byte));
    let length = runs::leading(&rest[gap..], 16, |byte| byte.is_ascii_alphanumeric());

    rest[..gap].contains(&b':')
        && rest[gap..gap + length] == *b"Secret"
        && memmem::find(rest, b"\n---").is_none()
}

/// Returns whether the field `name` with `value` says that its object is a Secret, if it tells.
fn tells_kind(name: &[u8], value: &[u8]) -> Option<bool> {
    match name {
        b"kind" => Some(value == b"Secret"),
        // The items of a list from the API have no kind.
        b"type" if value == b"Opaque" || value.starts_with(b"kubernetes.io/") => Some(true),
        _ => None,
    }
}

/// Reads an object of strings from `start`, and the two fields after it.
fn read_json(text: &[u8], start: usize) -> Data {
    let mut data = Data {
        read_to: text.len(),
        ..Data::default()
    };
    let mut name: &[u8] = b"";
    let mut later_fields = None;

    for (number, token) in json::tokens(text, start).enumerate() {
        let written = &text[token.range.clone()];
        let goes_on = match (token.kind, later_fields) {
            _ if number == 0 => written == b"{",
            (Kind::Colon | Kind::Comma, _) => true,
            (Kind::Text, _) if json::is_name(text, &token) => {
                name = written;
                true
            }
            (Kind::Text, None) => {
                data.values.push(token.range.clone());
                true
            }
            (Kind::Close, None) => {
                later_fields = Some(0);
                true
            }
            (Kind::Text | Kind::Word, Some(count)) => {
                data.is_secret = tells_kind(name, written);
                later_fields = Some(count + 1);
                data.is_secret.is_none() && count == 0
            }
            (Kind::Open | Kind::Word, None) => {
                data.values.clear();
                false
            }
            (Kind::Open | Kind::Close, Some(_)) => false,
        };
        if !goes_on {
            // A string may yet turn out to be a name.
            data.read_to = text.len() - text[token.end..].trim_ascii_start().len();
            break;
        }
    }
    data
}

/// Reads the entries below the field at `name`, and the fields after them.
fn read_yaml(text: &[u8], name: usize) -> Data {
    let mut data = Data::default();
    let indent = runs::trailing(&text[..name], LONGEST_INDENT, |byte| b" -".contains(&byte));
    if !matches!(text[..name - indent], [] | [.., b'\n']) {
        return data;
    }

    let mut entry_indent = None;
    let mut is_in_block = false;
    data.read_to = name;
    for (number, line) in text[name..]
        .split_inclusive(|&byte| byte == b'\n')
        .enumerate()
    {
        let line_start = data.read_to;
        data.read_to += line.len();
        let content = line.trim_ascii();
        if number == 0 || content.is_empty() {
            continue;
        }
        let depth = line.len() - line.trim_ascii_start().len();
        let start = line_start + depth;
        let (field, value) = split_field(content);

        if depth <= indent {
            if depth == indent && field == b"immutable" {
                continue;
            }
            if depth == indent {
                data.is_secret = tells_kind(field, &content[value]);
            }
            break;
        }
        if depth > *entry_indent.get_or_insert(depth) {
            if !is_in_block {
                // The data of a Secret is not nested.
                data.values.clear();
                break;
            }
            data.values.push(start..start + content.len());
        } else if !content.starts_with(b"#") {
            is_in_block = matches!(
                content[value.clone()],
                [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']
            );
            if !is_in_block {
                data.values.push(start + value.start..start + value.end);
            }
        }
    }
    data
}

/// Splits `name: value` into the name and the place of the value, without its quotes.
fn split_field(line: &[u8]) -> (&[u8], Range<usize>) {
    let Some(colon) = memchr::memchr(b':', line) else {
        return (line, 0..0);
    };
    let value = line[colon + 1..].trim_ascii_start();
    let start = line.len() - value.len();
    let place = match value {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => start + 1..line.len() - 1,
        _ => start..line.len(),
    };
    (&line[..colon], place)
}

#[cfg(test)]
mod tests {
    use crate::position::SECRET;
    use crate::testing::{assert_found, assert_left_alone};

    #[test]
    fn the_data_of_a_secret_is_masked_on_either_side_of_its_kind() {
        for template in [
            "apiVersion: v1\ndata:\n  a: <>\n  tls.crt: \"<>\"\nimmutable: true\nkind: Secret\n",
            "- apiVersion: v1\r\n  data:\r\n    a: <>\r\n  kind: Secret\r\n",
            "kind: Secret\nmetadata:\n  name: a\nstringData:\n  a: |\n    <>\n  b: <>\n",
            r#"{"kind":"Secret","metadata":{"name":"db"},"data":{"a":"<>","b":"<>"}}"#,
            r#"{"data": {"a": "<>"}, "kind": "Secret"}"#,
            r#"{"data": {"a": "<>"}, "type": "Opaque"}"#,
        ] {
            assert_found(template, "d2FscnVz", SECRET);
        }
    }

    #[test]
    fn other_kinds_and_templates_stay() {
        assert_left_alone("kind: Secret\n---\ndata:\n  a: d2FscnVz\n");
        assert_left_alone("kind: Secret\ndata:\n  a: d2FscnVz\nkind: ConfigMap\n");
        assert_left_alone("kind: SecretStore\ndata:\n  a: d2FscnVz\n");
        assert_left_alone("kind: Secret\ndata:\n  a: {{ .Values.a | b64enc }}\n  b: ENC[a]\n");
        assert_left_alone(r#"{"data": {"a": "d2FscnVz"}, "kind": "ConfigMap"}"#);
    }
}
