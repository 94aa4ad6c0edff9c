//! INI, TOML and block-style YAML, line by line, and JSON.

use std::path::Path;

use hushgate_core::name;

use super::{Field, program, unquote};
use crate::classify::DefaultClass;
use crate::classify::{plain as setting, structured};
use crate::dotenv;

/// A line, without its indentation and without the signs of a comment or of a list's item.
struct Line<'t> {
    text: &'t [u8],
    indentation: usize,
    /// A line that is commented out still holds a secret.
    is_comment: bool,
}

/// The last field, whose value may go on in the lines after it.
struct Open {
    name: String,
    indentation: usize,
    is_comment: bool,
    has_value: bool,
}

/// A field's name and its value, as a line has them.
struct Written<'t> {
    name: String,
    value: &'t [u8],
}

pub fn fields(path: &Path, text: &[u8], default_class: DefaultClass) -> Vec<Field> {
    let mut section = program(path);
    let mut fields = Vec::new();
    if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_slice(text) {
        structured::each_field("", &json, &mut |field, value| {
            fields.push(
                Field::new(&section, field, value.as_bytes(), default_class).decoding_base64(field),
            );
        });
        return fields;
    }
    let mut open: Option<Open> = None;
    for line in text
        .split(|byte| b"\r\n".contains(byte))
        .filter_map(Line::new)
    {
        if let [b'[', name @ .., b']'] = line.text {
            if !line.is_comment {
                section = String::from_utf8_lossy(name.trim_ascii()).into_owned();
            }
            open = None;
            continue;
        }
        let mut readings = line.readings();
        if let Some(open) = open
            .as_ref()
            .filter(|open| open.goes_on_in(&line, &readings))
        {
            readings.push(Written {
                name: open.name.clone(),
                value: value_of(line.text),
            });
        } else if let Some(first) = readings.first() {
            let Line {
                indentation,
                is_comment,
                ..
            } = line;
            open = Some(Open {
                name: first.name.clone(),
                indentation,
                is_comment,
                has_value: !first.value.is_empty(),
            });
        } else if !line.is_comment {
            open = None;
        }
        for Written { name, value } in readings {
            fields.push(Field::new(&section, &name, value, default_class).decoding_base64(&name));
        }
    }
    fields
}

impl<'t> Line<'t> {
    fn new(written: &'t [u8]) -> Option<Self> {
        let trimmed = dotenv::trim(written);
        let signs = trimmed
            .iter()
            .take_while(|byte| b"#;- \t".contains(byte))
            .count();
        let text = dotenv::trim(&trimmed[signs..]);
        let spaces = dotenv::words(written).first()?.start;
        let is_comment = matches!(trimmed.first(), Some(b'#' | b';'));
        (!text.is_empty()).then_some(Self {
            text,
            indentation: spaces + signs,
            is_comment,
        })
    }

    /// Each way to read the line as a field. `key:a=b` may be AWS's `key`, or npm's `a` after a registry's address.
    fn readings(&self) -> Vec<Written<'t>> {
        let text = self.text;
        let mut readings = Vec::new();
        let name_end = text
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte))
            .count();
        let name = String::from_utf8_lossy(&text[..name_end]).into_owned();
        let rest = dotenv::trim(&text[name_end..]);
        let is_separator =
            |&at: &usize| matches!(text[at..], [b'=', ..] | [b':', b' ' | b'\t', ..]);
        let separator = (0..text.len()).find(is_separator);
        match rest {
            _ if name.is_empty() => {}
            [b':', b'/', b'/', ..] | [b':', b' ' | b'\t', ..] | [b'=', ..] | [] => {}
            [b':', value @ ..] => readings.push(Written {
                name,
                value: value_of(value),
            }),
            _ if self.is_spaced_field(&name, rest) => readings.push(Written {
                name,
                value: value_of(rest),
            }),
            _ => {}
        }
        readings.extend(separator.and_then(|at| separated(&text[..at], &text[at + 1..])));
        readings
    }

    /// Whether the line is `key value`, with nothing but spaces between them.
    fn is_spaced_field(&self, name: &str, rest: &[u8]) -> bool {
        name.len() + rest.len() < self.text.len()
            && is_one_word(rest)
            && name::hint(name.as_bytes()).is_secret()
            && !setting::is_plain(rest)
    }
}

impl Open {
    /// Whether `line`, which has these `readings` as a field, may be this field's value or more of it.
    fn goes_on_in(&self, line: &Line, readings: &[Written]) -> bool {
        if line.is_comment != self.is_comment || line.text.ends_with(b":") {
            return false;
        }
        let is_indented = line.indentation > self.indentation;
        let is_word = is_one_word(line.text);
        // The padding of base64 makes a line look like a field.
        let is_field = readings
            .iter()
            .any(|reading| !is_word || !matches!(reading.value, [] | [b'=']));
        match (is_indented, line.is_comment) {
            (true, false) => {
                !is_field
                    || (is_word && !self.has_value && name::hint(self.name.as_bytes()).is_secret())
            }
            (true, true) => is_word && !is_field,
            (false, _) => {
                is_word && readings.is_empty() && !self.has_value && !setting::is_plain(line.text)
            }
        }
    }
}

fn is_one_word(text: &[u8]) -> bool {
    dotenv::words(text).len() == 1
}

/// The field that has `before` and `after` around its separator.
fn separated<'t>(before: &[u8], after: &'t [u8]) -> Option<Written<'t>> {
    // npm puts the registry's address before the field.
    let name = unquote(
        dotenv::trim(before)
            .rsplit(|&byte| byte == b':')
            .next()
            .unwrap_or_default(),
    );
    let value = value_of(after);
    let words = dotenv::words(name);
    // `export KEY=value` was pasted from a shell, but more words on both sides are a sentence.
    if words.len() > 1 && !is_one_word(value) {
        return None;
    }
    let last = words.last().map_or(name, |range| &name[range.clone()]);
    Some(Written {
        name: String::from_utf8_lossy(last).into_owned(),
        value,
    })
}

/// `written` without its quotes and its comment. The header of a YAML block is no value.
fn value_of(written: &[u8]) -> &[u8] {
    let written = dotenv::trim(written);
    let comment = written
        .windows(2)
        .position(|pair| matches!(pair, [b' ' | b'\t', b'#' | b';']));
    match comment {
        _ if matches!(written, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) => &[],
        Some(comment) if unquote(written) == written => unquote(dotenv::trim(&written[..comment])),
        _ => unquote(written),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values_of(name: &str, text: &str) -> Vec<String> {
        let fields = fields(
            Path::new("credentials"),
            text.as_bytes(),
            DefaultClass::Setting,
        );
        let named = fields
            .into_iter()
            .filter(|field| field.name.ends_with(name) && !field.value.expose().is_empty());
        named
            .map(|field| String::from_utf8(field.value.expose().to_vec()).unwrap())
            .collect()
    }

    #[test]
    fn a_value_may_be_on_the_next_lines() {
        assert_eq!(
            values_of(".token", "token =\n  one\n  dHdv==\nregion = eu\n"),
            ["one", "dHdv=="]
        );
        assert_eq!(
            values_of(".token", "user:\n  token: >-\n    one\n  name: u\n"),
            ["one"]
        );
    }

    #[test]
    fn a_nested_field_or_a_comment_is_not_more_of_a_value() {
        assert_eq!(values_of(".auth", "auth:\n  user: u\n  more:\n"), [""; 0]);
        assert_eq!(
            values_of(".token", "token = one\n   # rotated\n  region = eu\n"),
            ["one"]
        );
    }
}
