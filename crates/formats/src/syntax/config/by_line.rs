//! Reads INI, TOML and block-style YAML, which all put one `name = value` or `name: value` on a
//! line.

use hushgate_core::name;

use super::decode_base64;
use super::servers::{Program, Servers};
use crate::Field;
use crate::classify::{self, DefaultClass};
use crate::spans::{after_last, run_length};
use crate::syntax::lines::{Line, lines, unquote};
use crate::syntax::spaces;

/// Lists the fields of `text`. Those before its first heading are in `section`.
pub fn fields(
    mut section: String,
    text: &[u8],
    program: Program,
    default_class: DefaultClass,
) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut servers = Servers::new(program, text);
    let mut open: Option<OpenField> = None;

    for line in lines(text) {
        let endpoints = servers.of_line(&line);
        let Some(statement) = Statement::of(&line) else {
            continue;
        };
        if let [b'[', heading @ .., b']'] = statement.text {
            if !statement.is_comment {
                section = String::from_utf8_lossy(heading.trim_ascii()).into_owned();
            }
            open = None;
            continue;
        }

        for Pair { name, value } in statement.pairs_after(&mut open) {
            let full_name = format!("{section}.{name}");
            let mut field = Field {
                extent: line.span(),
                endpoints: endpoints.clone(),
                is_commented_out: statement.is_comment,
                ..Field::new(full_name, value, line.span_of(value), default_class)
            };
            decode_base64(&mut field, &name);
            fields.push(field);
        }
    }
    fields
}

/// A line without its indentation, and without the signs of a comment or of a list's item.
struct Statement<'t> {
    text: &'t [u8],
    indentation: usize,
    is_comment: bool,
}

/// A field's name and its value, as a line has them.
struct Pair<'t> {
    name: String,
    value: &'t [u8],
}

/// The last field, whose value may go on in the lines after it.
struct OpenField {
    name: String,
    indentation: usize,
    is_comment: bool,
    has_value: bool,
}

impl<'t> Statement<'t> {
    /// Returns what `line` says, unless that is nothing.
    fn of(line: &Line<'t>) -> Option<Self> {
        let signs = run_length(line.trimmed, |byte| b"#;- \t".contains(byte));
        let text = spaces::trim(&line.trimmed[signs..]);
        if text.is_empty() {
            return None;
        }
        Some(Self {
            text,
            indentation: spaces::skip_spaces(line.written, 0) + signs,
            is_comment: line.is_comment(),
        })
    }

    /// Lists each way to read this after the `open` field, and notes which field it leaves open.
    fn pairs_after(&self, open: &mut Option<OpenField>) -> Vec<Pair<'t>> {
        let mut pairs = self.pairs();
        if let Some(open) = open
            && open.goes_on_in(self, &pairs)
        {
            pairs.push(Pair {
                name: open.name.clone(),
                value: value_of(self.text),
            });
        } else if let Some(first) = pairs.first() {
            *open = Some(OpenField {
                name: first.name.clone(),
                indentation: self.indentation,
                is_comment: self.is_comment,
                has_value: !first.value.is_empty(),
            });
        } else if !self.is_comment {
            *open = None;
        }
        pairs
    }

    /// Lists each way to read this as a field of its own.
    ///
    /// `key:a=b` may be AWS's `key`, or npm's `a` after a registry's address.
    fn pairs(&self) -> Vec<Pair<'t>> {
        [self.unseparated_pair(), self.separated_pair()]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Reads `name:value` or `name value`, which lack a usual separator.
    fn unseparated_pair(&self) -> Option<Pair<'t>> {
        let name_length = run_length(self.text, |byte| {
            byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
        });
        if name_length == 0 {
            return None;
        }

        let (name, rest) = self.text.split_at(name_length);
        let trimmed = spaces::trim(rest);
        let value = match trimmed {
            [b':', b'/', b'/', ..] | [b':', b' ' | b'\t', ..] | [b'=', ..] | [] => return None,
            [b':', value @ ..] => value,
            _ if trimmed.len() < rest.len() && is_secret_after(name, trimmed) => trimmed,
            _ => return None,
        };
        Some(Pair {
            name: String::from_utf8_lossy(name).into_owned(),
            value: value_of(value),
        })
    }

    /// Reads `name = value` or `name: value`.
    fn separated_pair(&self) -> Option<Pair<'t>> {
        let text = self.text;
        let separator = (0..text.len())
            .find(|&at| matches!(text[at..], [b'=', ..] | [b':', b' ' | b'\t', ..]))?;
        // npm puts the registry's address before the name.
        let name = unquote(after_last(spaces::trim(&text[..separator]), b":"));
        let value = value_of(&text[separator + 1..]);

        // `export KEY=value` was pasted from a shell, but more words on both sides are a sentence.
        if spaces::words(name).count() > 1 && !is_one_word(value) {
            return None;
        }
        let last_word = spaces::words(name).last().map_or(name, |word| &name[word]);
        Some(Pair {
            name: String::from_utf8_lossy(last_word).into_owned(),
            value,
        })
    }
}

impl OpenField {
    /// Returns whether `statement`, which has these `pairs`, may be this field's value or more of
    /// it.
    fn goes_on_in(&self, statement: &Statement, pairs: &[Pair]) -> bool {
        if statement.is_comment != self.is_comment || statement.text.ends_with(b":") {
            return false;
        }

        let is_word = is_one_word(statement.text);
        if statement.indentation <= self.indentation {
            return is_word
                && pairs.is_empty()
                && !self.has_value
                && !classify::is_plain_setting(statement.text);
        }

        // The padding of base64 makes a line look like a field.
        let is_field = pairs
            .iter()
            .any(|pair| !is_word || !matches!(pair.value, [] | [b'=']));
        if statement.is_comment {
            return is_word && !is_field;
        }
        !is_field || (is_word && !self.has_value && name::hint(self.name.as_bytes()).is_secret())
    }
}

/// Returns whether `rest` is a secret, although only spaces part it from `name`.
fn is_secret_after(name: &[u8], rest: &[u8]) -> bool {
    is_one_word(rest) && name::hint(name).is_secret() && !classify::is_plain_setting(rest)
}

fn is_one_word(text: &[u8]) -> bool {
    spaces::words(text).take(2).count() == 1
}

/// Returns `written` without its quotes and its comment.
fn value_of(written: &[u8]) -> &[u8] {
    let written = spaces::trim(written);
    let opens_yaml_block = matches!(written, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']);
    if opens_yaml_block {
        return &written[..0];
    }

    let inside = unquote(written);
    if inside.len() < written.len() {
        return inside;
    }

    let comment = written
        .windows(2)
        .position(|pair| matches!(pair, [b' ' | b'\t', b'#' | b';']));
    match comment {
        Some(comment) => unquote(spaces::trim(&written[..comment])),
        None => written,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::config::SETTINGS;
    use crate::syntax::tests::described;

    fn values_of(name: &str, text: &str) -> Vec<String> {
        let section = String::new();
        fields(
            section,
            text.as_bytes(),
            Program::Other,
            DefaultClass::Setting,
        )
        .iter()
        .filter(|field| field.name.ends_with(name) && !field.value.expose().is_empty())
        .map(|field| String::from_utf8_lossy(field.value.expose()).into_owned())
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

    #[test]
    fn a_span_leaves_out_quotes_comments_and_spaces() {
        let text = "[s]\r\ntoken\u{a0}=\t'a b' ; note\r\n- token: \"c #d\"\r\n; token=old\r\n";
        assert_eq!(
            described(&SETTINGS, "config", text, "s.token"),
            ["a b <a b>", "c #d <c #d>", "#old <old>"]
        );
    }

    #[test]
    fn a_heading_in_a_comment_starts_no_section() {
        assert_eq!(values_of("a.token", "[ a ]\n#[b]\ntoken=one"), ["one"]);
    }

    #[test]
    fn a_secret_needs_no_usual_separator_but_a_sentence_is_no_field() {
        let text =
            "token:one\ntoken fakeZq81\nexport token=two\ntoken expired\nmy token: ask for it";
        assert_eq!(values_of(".token", text), ["one", "fakeZq81", "two"]);
    }
}
