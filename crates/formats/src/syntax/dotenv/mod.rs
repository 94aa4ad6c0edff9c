//! Reads env files.
//!
//! `#` opens a comment only after white space, a bare `$` is literal, and `${NAME}` expands outside
//! single quotes. [`Value`] also knows what other loaders make of a value, and [`loose`] reads the
//! lines that no loader does.

pub mod loose;
mod parser;
mod value;

use std::ops::Range;
use std::path::Path;

use self::parser::Parser;
pub use self::value::{Quote, Value};
use super::{Syntax, spaces};
use crate::classify::DefaultClass;
use crate::spans::split_once;
use crate::{Endpoint, Field};

/// One assignment, or one line that is neither that nor a comment.
pub struct Entry {
    /// Which of those it is.
    pub kind: EntryKind,
    /// The key. A stray line has that of the entry before it, if there is one.
    pub key: String,
    /// The number of the line where it starts, from 1.
    pub line: usize,
    /// Where the value is in the text, with its quotes.
    pub span: Range<usize>,
    /// The value, or all of a stray line.
    pub value: Value,
}

/// What a line of an env file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// `KEY=value`, which a loader sets.
    Assignment,
    /// `# KEY=value`. An old value is as secret as a current one.
    CommentedOut,
    /// Any other line, which is most often the rest of a value that spans lines without quotes.
    Stray,
}

/// Lists the entries of an env file, in their order.
pub fn parse(text: &[u8]) -> Vec<Entry> {
    Parser::new(text).collect()
}

/// Finds the comments of `text`, outside the values of its `entries`. Each is without its `#`.
pub fn comments<'t>(text: &'t [u8], entries: &[Entry]) -> Vec<&'t [u8]> {
    let mut comments = Vec::new();
    let mut start = 0;
    for entry in entries {
        comments.extend(comments_in(&text[start..entry.span.start]));
        start = entry.span.end;
    }
    comments.extend(comments_in(&text[start..]));
    comments
}

fn comments_in(gap: &[u8]) -> impl Iterator<Item = &[u8]> {
    gap.split(|byte| b"\r\n".contains(byte))
        .filter_map(|line| split_once(line, b'#'))
        .map(|(_, comment)| spaces::trim(comment))
}

/// Returns whether a loader would set any variable from `text`.
pub(crate) fn has_assignment(text: &[u8]) -> bool {
    Parser::new(text).any(|entry| entry.kind == EntryKind::Assignment)
}

/// The reader of env files. Each entry but a stray line is a field.
pub(crate) struct Dotenv;

impl Syntax for Dotenv {
    fn fields(&self, _path: &Path, text: &[u8]) -> Vec<Field> {
        Parser::new(text)
            .filter(|entry| entry.kind != EntryKind::Stray)
            .map(|entry| entry.into_field(text))
            .collect()
    }

    fn sets_variables(&self) -> bool {
        true
    }
}

impl Entry {
    fn into_field(self, text: &[u8]) -> Field {
        let Range { start, end } = self.span;
        // A PEM block is read as if it were in single quotes, but has none.
        let has_quotes =
            Quote::opened_by(text.get(start)).is_some_and(|quote| quote == self.value.quote);
        let span = if has_quotes {
            start + 1..end - 1
        } else {
            start..end
        };
        Field {
            extent: start..end,
            endpoints: Endpoint::of_https_url(self.value.raw()).into(),
            is_commented_out: self.kind == EntryKind::CommentedOut,
            ..Field::new(self.key, self.value.raw(), span, DefaultClass::Secret)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn fields(text: &str) -> Vec<String> {
        described(&Dotenv, ".env", text, "")
    }

    #[test]
    fn a_span_leaves_out_quotes_comments_and_spaces() {
        assert_eq!(
            fields("A = one # note\r\nB=\u{a0}'t wo' #x\r\nstray\r\n## C=old\r\nD=\r\nE=\"open"),
            [
                "one <one>",
                "t wo <t wo>",
                "#old <old>",
                " <>",
                "\"open <\"open>"
            ]
        );
    }

    #[test]
    fn a_value_that_spans_lines_has_line_feeds() {
        assert_eq!(fields("A=\"a\r\nb\"\r\n"), ["a\nb <a\r\nb>"]);
        let block = "-----BEGIN X-----\nAAAA\n-----END X-----";
        assert_eq!(
            fields(&format!("A={block}\n")),
            [format!("{block} <{block}>")]
        );
    }

    #[test]
    fn only_an_https_url_is_an_endpoint() {
        assert_eq!(
            fields("A='https://me:x@a:81'\nB=redis://:x@a"),
            [
                "https://me:x@a:81 <https://me:x@a:81> me@a:81",
                "redis://:x@a <redis://:x@a>"
            ]
        );
    }

    #[test]
    fn a_hash_in_a_value_starts_no_comment() {
        let text = b"# one\nA=a#b # two\r\nB='c # d'\n#C=e #three";
        assert_eq!(
            comments(text, &parse(text)),
            [&b"one"[..], b"two", b"C=", b"three"]
        );
    }
}
