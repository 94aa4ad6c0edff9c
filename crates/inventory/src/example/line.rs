//! Splits an env file into lines that can be changed, and put together again.

use hushgate_formats::dotenv::{Entry, EntryKind};

/// One line of an env file. An entry that spans lines is one line.
#[derive(Clone, PartialEq)]
pub(super) enum Line {
    /// A line with nothing but space.
    Blank,
    /// A comment, or any other line that has no key.
    Comment(String),
    /// A key and its value, which may be commented out.
    Key(KeyLine),
}

/// A line that has a key, in three parts which together are its text.
#[derive(Clone, PartialEq)]
pub(super) struct KeyLine {
    /// The key, after a `#` if it is commented out.
    pub id: String,
    /// All that comes before the value.
    pub lead: String,
    /// The value as it is written, with its quotes.
    pub value: String,
    /// All that comes after the value.
    pub comment: String,
}

impl Line {
    /// Returns the line's [`KeyLine::id`], if it has a key.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(&key.id),
            Self::Blank | Self::Comment(_) => None,
        }
    }

    pub fn is_comment(&self) -> bool {
        matches!(self, Self::Comment(_))
    }

    /// Returns the text of the line, without its line break.
    pub fn text(&self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Comment(text) => text.clone(),
            Self::Key(key) => format!("{}{}{}", key.lead, key.value, key.comment),
        }
    }
}

/// A line as it is written, with what the reader of env files made of it.
pub(super) struct ParsedLine<'e> {
    pub line: Line,
    /// Its entry. A key always has one, and so has a stray line.
    pub entry: Option<&'e Entry>,
}

/// Splits `text`, which has these `entries`, into lines.
pub(super) fn split<'e>(text: &str, entries: &'e [Entry]) -> Vec<ParsedLine<'e>> {
    let mut lines = Vec::new();
    let mut entries = entries.iter().peekable();
    let mut start = 0;

    while start < text.len() {
        let entry = entries.next_if(|entry| entry.span.start <= line_end(text, start));
        let end = line_end(text, entry.map_or(start, |entry| entry.span.end));
        let line = match entry {
            Some(entry) if entry.kind != EntryKind::Stray => Line::Key(KeyLine {
                id: id_of(entry),
                lead: text[start..entry.span.start].to_owned(),
                value: text[entry.span.clone()].to_owned(),
                comment: text[entry.span.end..end].trim_end().to_owned(),
            }),
            _ if text[start..end].trim().is_empty() => Line::Blank,
            _ => Line::Comment(text[start..end].to_owned()),
        };
        lines.push(ParsedLine { line, entry });

        let line_break = if text[end..].starts_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        start = end + line_break.len();
    }
    lines
}

fn id_of(entry: &Entry) -> String {
    if entry.kind == EntryKind::CommentedOut {
        format!("#{}", entry.key)
    } else {
        entry.key.clone()
    }
}

/// Returns where the line ends that has the position `from`.
fn line_end(text: &str, from: usize) -> usize {
    text[from..]
        .find(['\r', '\n'])
        .map_or(text.len(), |length| from + length)
}
