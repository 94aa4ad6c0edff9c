//! Works out the text of an edit, with the indentation and the line ends that the file has.

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::Splice;
use super::container::Container;

/// One level of indentation, in a file that shows none.
const DEFAULT_INDENT: &str = "  ";

/// A JSON text, and the way in which it is laid out.
pub struct Layout<'t> {
    text: &'t str,
    /// One level of indentation, which is that of the first key.
    indent: &'t str,
    newline: &'static str,
}

impl<'t> Layout<'t> {
    /// Tells the layout from `text`.
    pub fn of(text: &'t str) -> Self {
        let first_key = text.find('"');
        let indent = first_key.and_then(|at| indentation_at(text, at));
        Self {
            text,
            indent: indent.unwrap_or(DEFAULT_INDENT),
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    /// Returns the text of `value`, for the member that starts at `start`.
    ///
    /// It takes several lines, unless the member is in the middle of one.
    pub fn render_at(&self, start: usize, value: &Value) -> String {
        match indentation_at(self.text, start) {
            Some(indentation) => self.render_lines(indentation, value),
            None => value.to_string(),
        }
    }

    /// Returns the splice that adds a last member to `container`.
    ///
    /// `label` is a field's quoted name with its colon, and is empty for an element.
    pub fn append(&self, container: &Container, label: &str, value: &Value) -> Splice {
        let Some(last) = container.members.last() else {
            return self.fill(container, label, value);
        };

        let gap = match indentation_at(self.text, last.whole.start) {
            Some(indentation) => format!("{}{indentation}", self.newline),
            None => " ".to_owned(),
        };
        let value = self.render_at(last.whole.start, value);
        Splice {
            range: last.whole.end..last.whole.end,
            text: format!(",{gap}{label}{value}"),
        }
    }

    /// Returns the splice that takes the member at `index` out of `container`, with one comma.
    pub fn remove(&self, container: &Container, index: usize) -> Splice {
        let members = &container.members;
        let member = &members[index].whole;
        let range = match index {
            0 if members.len() == 1 => container.inside(),
            0 => member.start..members[1].whole.start,
            _ => members[index - 1].whole.end..member.end,
        };

        // A comment beside the member stays. Nothing else between members has a slash.
        let before = &self.text[range.start..member.start];
        let after = &self.text[member.end..range.end];
        let mut kept = String::new();
        if before.contains('/') || after.contains('/') {
            if !before.trim().is_empty() {
                kept.push_str(without_comma(before));
            }
            kept.push_str(without_comma(after));
        }
        Splice { range, text: kept }
    }

    /// Returns the splice that gives an empty `container` its first member, on a line of its own.
    fn fill(&self, container: &Container, label: &str, value: &Value) -> Splice {
        let newline = self.newline;
        let before = &self.text[..container.range.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        let outer = &line[..line.len() - line.trim_start().len()];
        let inner = format!("{outer}{}", self.indent);

        let comments = &self.text[container.inside()];
        let rest = if comments.trim().is_empty() {
            format!("{newline}{outer}")
        } else {
            comments.to_owned()
        };

        let value = self.render_lines(&inner, value);
        Splice {
            range: container.inside(),
            text: format!("{newline}{inner}{label}{value}{rest}"),
        }
    }

    /// Returns the text of `value` on several lines. Each but the first starts with `indentation`.
    fn render_lines(&self, indentation: &str, value: &Value) -> String {
        let formatter = PrettyFormatter::with_indent(self.indent.as_bytes());
        let mut serializer = Serializer::with_formatter(Vec::new(), formatter);
        if value.serialize(&mut serializer).is_err() {
            return value.to_string();
        }

        let line_break = format!("{}{indentation}", self.newline);
        String::from_utf8_lossy(&serializer.into_inner()).replace('\n', &line_break)
    }
}

/// Returns the blanks before `at`, if only they are between it and a line break.
fn indentation_at(text: &str, at: usize) -> Option<&str> {
    let (_, line) = text[..at].rsplit_once('\n')?;
    if line.trim().is_empty() {
        Some(line)
    } else {
        None
    }
}

/// Returns what follows the comma in `gap`, if only blanks are before it, and otherwise all of it.
fn without_comma(gap: &str) -> &str {
    gap.trim_start().strip_prefix(',').unwrap_or(gap)
}
