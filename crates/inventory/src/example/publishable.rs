//! Takes out of `.env`, and out of the old example, all that may not be published.

use std::collections::HashSet;

use hushgate_formats::dotenv::{self, Entry, EntryKind, Quote};

use super::line::{self, KeyLine, Line, ParsedLine};
use super::scrub::{Scrubber, value_of};

/// Returns the lines of `.env`, which has this `text` and these `entries`, without their values.
///
/// Stray lines are left out, and so is each key after its first line.
pub(super) fn skeleton(text: &str, entries: &[Entry], scrubber: &Scrubber) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut seen = HashSet::new();
    for ParsedLine { line, entry } in line::split(text, entries) {
        match (line, entry) {
            (line, Some(entry)) if is_prose(entry) => {
                lines.push(Line::Comment(scrubber.live_comment(&line.text(), "")));
            }
            (Line::Key(key), Some(entry)) => {
                if scrubber.is_name(&entry.key) && seen.insert(key.id.clone()) {
                    lines.push(Line::Key(with_placeholder(key, entry, scrubber)));
                }
            }
            (_stray, Some(_)) => {}
            (Line::Comment(text), None) => {
                lines.push(Line::Comment(scrubber.live_comment(&text, "")));
            }
            (blank, None) => lines.push(blank),
        }
    }
    lines
}

/// Returns a line of `.env` as `KEY=placeholder`, with what may be published of its comment.
fn with_placeholder(key: KeyLine, entry: &Entry, scrubber: &Scrubber) -> KeyLine {
    let name = key.lead.trim_end().trim_end_matches([':', '=']).trim_end();

    // Without a space after it, a `#` may be meant as part of the value.
    let comment = key.comment.trim_start();
    let comment = if comment.starts_with("# ") {
        format!(" {}", scrubber.live_comment(comment, &entry.key))
    } else {
        String::new()
    };

    KeyLine {
        lead: format!("{name}="),
        value: scrubber.placeholder(entry),
        comment,
        id: key.id,
    }
}

/// The old example, without what may be real.
pub(super) struct CheckedExample {
    pub lines: Vec<Line>,
    /// The numbers of the lines that may have held a secret.
    pub unsafe_lines: Vec<usize>,
}

impl CheckedExample {
    /// Checks each line of the example's `text`.
    pub fn of(text: &str, scrubber: &Scrubber) -> Self {
        let entries = dotenv::parse(text.as_bytes());
        let mut lines = Vec::new();
        let mut unsafe_lines = Vec::new();
        let mut number = 1;

        for ParsedLine { line, entry } in line::split(text, &entries) {
            let written = line.text();
            let mut safe = without_secrets(line, entry, scrubber);
            if safe.text() != written {
                unsafe_lines.push(number);
            }

            // A private setting goes too, but it is no secret that the user must replace.
            if let Line::Key(key) = &mut safe
                && entry.is_some_and(|entry| scrubber.is_private_setting(entry))
            {
                key.value.clear();
            }
            lines.push(safe);
            number += 1 + written.matches('\n').count();
        }
        Self {
            lines,
            unsafe_lines,
        }
    }
}

/// Returns a line of the example without what may be a secret.
fn without_secrets(line: Line, entry: Option<&Entry>, scrubber: &Scrubber) -> Line {
    match (line, entry) {
        (line, Some(entry)) if is_prose(entry) => {
            Line::Comment(scrubber.published_comment(&line.text()))
        }
        (Line::Key(mut key), Some(entry)) => {
            if scrubber.may_be_secret(entry) {
                key.value.clear();
            }
            key.comment = scrubber.published_comment(&key.comment);
            Line::Key(key)
        }
        (Line::Comment(text), _) => Line::Comment(scrubber.published_comment(&text)),
        (other, _) => other,
    }
}

/// Tells whether `entry` is a sentence, such as `# DEBUG=true enables the verbose log`.
fn is_prose(entry: &Entry) -> bool {
    if entry.kind != EntryKind::CommentedOut || entry.value.quote != Quote::None {
        return false;
    }
    matches!(
        value_of(entry).split_once(' '),
        Some(("true" | "false" | "0" | "1", _))
    )
}
