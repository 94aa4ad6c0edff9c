//! Keeps `.env.example` in step with `.env`.
//!
//! Security property: the result is made of key names, placeholders and comments that were checked word by word.

mod merge;
mod placeholder;
mod scrub;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use hushgate_formats::dotenv::{self, Entry, EntryKind};

use self::merge::merge;
use self::scrub::Scrubber;
use crate::files::{self, Content};
use crate::{Error, Inventory};

/// What `.env.example` should become.
pub struct Example {
    pub path: PathBuf,
    /// The keys of `.env`.
    pub keys: BTreeSet<String>,
    /// Those that the example lacks.
    pub added: Vec<String>,
    /// The example's lines that hold what may be a real value.
    pub unsafe_lines: Vec<usize>,
    /// `None` if there is nothing to write.
    text: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Line {
    Blank,
    Comment(String),
    /// `id` is the key, after a `#` if it is commented out.
    Key {
        id: String,
        lead: String,
        value: String,
        comment: String,
    },
}

impl Example {
    pub fn plan(inventory: &Inventory) -> Result<Self, Error> {
        let directory = &inventory.context().directory;
        let (source, path) = (directory.join(".env"), directory.join(".env.example"));
        let unusable = |path: &PathBuf, reason: &str| Error::Unusable {
            path: path.clone(),
            reason: reason.to_owned(),
        };
        if inventory.escaping_links().contains(&source) {
            return Err(Error::Escapes(source));
        }
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(unusable(
                &path,
                "a symbolic link or no regular file, so it is neither read nor written; remove it first",
            ));
        }
        let text_of = |path: &PathBuf| match files::read(path)? {
            Content::Bytes(bytes) => Ok(Some(files::decode(&bytes).into_owned())),
            Content::Pipe => Err(unusable(
                path,
                "a named pipe, which only commands that inject its values read",
            )),
            Content::Absent => Ok(None),
        };
        let (live, old) = (text_of(&source)?, text_of(&path)?.unwrap_or_default());
        if old.contains(char::REPLACEMENT_CHARACTER) {
            return Err(unusable(
                &path,
                "not UTF-8, so it would be damaged; save it as UTF-8 first",
            ));
        }
        let live_entries = dotenv::parse(live.as_deref().unwrap_or_default().as_bytes());
        let scrubber = Scrubber::new(inventory, &live_entries);
        let (old_lines, unsafe_lines) = checked_example(&old, &scrubber);
        let lines = skeleton(
            live.as_deref().unwrap_or_default(),
            &live_entries,
            &scrubber,
        );

        let active = |line: &Line| {
            line.id()
                .filter(|id| !id.starts_with('#'))
                .map(str::to_owned)
        };
        let had: HashSet<String> = old_lines.iter().filter_map(active).collect();
        let keys: Vec<String> = lines.iter().filter_map(active).collect();
        let added = keys
            .iter()
            .filter(|key| !had.contains(*key))
            .cloned()
            .collect();
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let text: String = merge(lines, old_lines)
            .iter()
            .map(|line| line.text() + newline)
            .collect();
        let is_needed = live.is_some()
            && (!text.trim_end().lines().eq(old.trim_end().lines()) || !path.exists());
        Ok(Self {
            path,
            keys: keys.into_iter().collect(),
            added,
            unsafe_lines,
            text: is_needed.then_some(text),
        })
    }

    pub fn is_outdated(&self) -> bool {
        self.text.is_some()
    }

    pub fn warning(&self) -> Option<String> {
        let lines: Vec<_> = self.unsafe_lines.iter().map(usize::to_string).collect();
        let advice = "A sync removes it; if it was ever committed, replace that secret";
        (!lines.is_empty()).then(|| {
            format!(
                ".env.example: line {} may hold a real value. {advice}",
                lines.join(", ")
            )
        })
    }

    pub fn write(&self) -> Result<(), Error> {
        self.text.as_ref().map_or(Ok(()), |text| {
            files::replace(&self.path, text.as_bytes(), 0o644)
        })
    }
}

impl Line {
    fn id(&self) -> Option<&str> {
        if let Self::Key { id, .. } = self {
            Some(id)
        } else {
            None
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Comment(text) => text.clone(),
            Self::Key {
                lead,
                value,
                comment,
                ..
            } => format!("{lead}{value}{comment}"),
        }
    }
}

/// Each line as written, with its entry if it has one. An entry that spans lines is one line.
fn lines<'e>(text: &str, entries: &'e [Entry]) -> Vec<(Line, Option<&'e Entry>)> {
    let (mut lines, mut entries, mut at) = (Vec::new(), entries.iter().peekable(), 0);
    let line_end = |from: usize| {
        text[from..]
            .find(['\r', '\n'])
            .map_or(text.len(), |end| from + end)
    };
    while at < text.len() {
        let entry = entries.next_if(|entry| entry.span.start <= line_end(at));
        let end = line_end(entry.map_or(at, |entry| entry.span.end));
        let line = match entry.filter(|entry| entry.kind != EntryKind::Stray) {
            Some(Entry {
                kind, key, span, ..
            }) => Line::Key {
                id: if *kind == EntryKind::CommentedOut {
                    format!("#{key}")
                } else {
                    key.clone()
                },
                lead: text[at..span.start].to_owned(),
                value: text[span.clone()].to_owned(),
                comment: text[span.end..end].trim_end().to_owned(),
            },
            None if text[at..end].trim().is_empty() => Line::Blank,
            None => Line::Comment(text[at..end].to_owned()),
        };
        lines.push((line, entry));
        at = end
            + if text[end..].starts_with("\r\n") {
                2
            } else {
                1
            };
    }
    lines
}

/// `.env` without its values.
fn skeleton(text: &str, entries: &[Entry], scrubber: &Scrubber) -> Vec<Line> {
    let mut seen = HashSet::new();
    let without_value = |(line, entry): (Line, Option<&Entry>)| match (line, entry) {
        (line, Some(entry)) if scrub::is_prose(entry) => {
            Some(Line::Comment(scrubber.comment(&line.text(), "")))
        }
        (
            Line::Key {
                id, lead, comment, ..
            },
            Some(entry),
        ) => {
            let is_wanted = scrubber.is_name(&entry.key) && seen.insert(id.clone());
            let lead = lead
                .trim_end()
                .trim_end_matches([':', '='])
                .trim_end()
                .to_owned()
                + "=";
            // Without a space after it, a `#` may be meant as part of the value.
            let comment = Some(comment.trim_start()).filter(|comment| comment.starts_with("# "));
            let comment = comment
                .map(|comment| format!(" {}", scrubber.comment(comment, &entry.key)))
                .unwrap_or_default();
            is_wanted.then(|| Line::Key {
                id,
                lead,
                value: scrubber.placeholder(entry),
                comment,
            })
        }
        (_, Some(_stray)) => None,
        (Line::Comment(text), None) => Some(Line::Comment(scrubber.comment(&text, ""))),
        (blank, None) => Some(blank),
    };
    lines(text, entries)
        .into_iter()
        .filter_map(without_value)
        .collect()
}

/// The example without what may be real, and the numbers of the lines that may have held a secret.
fn checked_example(text: &str, scrubber: &Scrubber) -> (Vec<Line>, Vec<usize>) {
    let entries = dotenv::parse(text.as_bytes());
    let (mut checked, mut unsafe_lines, mut number) = (Vec::new(), Vec::new(), 1);
    for (line, entry) in lines(text, &entries) {
        let mut safe = match (line.clone(), entry) {
            (line, Some(entry)) if scrub::is_prose(entry) => {
                Line::Comment(scrubber.published_comment(&line.text()))
            }
            (
                Line::Key {
                    id,
                    lead,
                    value,
                    comment,
                },
                Some(entry),
            ) => {
                let value = if scrubber.may_be_secret(entry) {
                    String::new()
                } else {
                    value
                };
                Line::Key {
                    id,
                    lead,
                    value,
                    comment: scrubber.published_comment(&comment),
                }
            }
            (Line::Comment(text), _) => Line::Comment(scrubber.published_comment(&text)),
            (other, _) => other,
        };
        unsafe_lines.extend((safe.text() != line.text()).then_some(number));
        if let (Line::Key { value, .. }, Some(entry)) = (&mut safe, entry)
            && scrubber.is_private_setting(entry)
        {
            value.clear();
        }
        number += 1 + line.text().matches('\n').count();
        checked.push(safe);
    }
    (checked, unsafe_lines)
}
