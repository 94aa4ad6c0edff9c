//! Keeps `.env.example` in step with `.env`.
//!
//! Security property: the result is made of key names, placeholders and comments that were checked word by word.

mod placeholder;
mod scrub;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use self::scrub::Scrubber;
use crate::dotenv::{self, Entry, EntryKind};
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
        let unusable = |path: &PathBuf, reason: &str| Error::Unusable { path: path.clone(), reason: reason.to_owned() };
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
            Content::Pipe => Err(unusable(path, "a named pipe, which only commands that inject its values read")),
            Content::Absent => Ok(None),
        };
        let (live, old) = (text_of(&source)?, text_of(&path)?.unwrap_or_default());
        let live_entries = dotenv::parse(live.as_deref().unwrap_or_default().as_bytes());
        let scrubber = Scrubber::new(inventory, &live_entries);
        let (old_lines, unsafe_lines) = checked_example(&old, &scrubber);
        let lines = skeleton(live.as_deref().unwrap_or_default(), &live_entries, &scrubber);

        let active = |line: &Line| line.id().filter(|id| !id.starts_with('#')).map(str::to_owned);
        let had: HashSet<String> = old_lines.iter().filter_map(active).collect();
        let keys: Vec<String> = lines.iter().filter_map(active).collect();
        let added = keys.iter().filter(|key| !had.contains(*key)).cloned().collect();
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let text: String = merge(lines, &old_lines).iter().map(|line| line.text() + newline).collect();
        let is_needed = live.is_some() && (!text.trim_end().lines().eq(old.trim_end().lines()) || !path.exists());
        Ok(Self { path, keys: keys.into_iter().collect(), added, unsafe_lines, text: is_needed.then_some(text) })
    }

    pub fn is_outdated(&self) -> bool {
        self.text.is_some()
    }

    pub fn warning(&self) -> Option<String> {
        let lines: Vec<_> = self.unsafe_lines.iter().map(usize::to_string).collect();
        let advice = "A sync removes it; if it was ever committed, replace that secret";
        (!lines.is_empty()).then(|| format!(".env.example: line {} may hold a real value. {advice}", lines.join(", ")))
    }

    pub fn write(&self) -> Result<(), Error> {
        self.text.as_ref().map_or(Ok(()), |text| files::replace(&self.path, text.as_bytes(), 0o644))
    }
}

impl Line {
    fn id(&self) -> Option<&str> {
        if let Self::Key { id, .. } = self { Some(id) } else { None }
    }

    fn text(&self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Comment(text) => text.clone(),
            Self::Key { lead, value, comment, .. } => format!("{lead}{value}{comment}"),
        }
    }
}

/// Each line as written, with its entry if it has one. An entry that spans lines is one line.
fn lines<'e>(text: &str, entries: &'e [Entry]) -> Vec<(Line, Option<&'e Entry>)> {
    let (mut lines, mut entries, mut at) = (Vec::new(), entries.iter().peekable(), 0);
    let line_end = |from: usize| text[from..].find(['\r', '\n']).map_or(text.len(), |end| from + end);
    while at < text.len() {
        let entry = entries.next_if(|entry| entry.span.start <= line_end(at));
        let end = line_end(entry.map_or(at, |entry| entry.span.end));
        let line = match entry.filter(|entry| entry.kind != EntryKind::Stray) {
            Some(Entry { kind, key, span, .. }) => Line::Key {
                id: if *kind == EntryKind::CommentedOut { format!("#{key}") } else { key.clone() },
                lead: text[at..span.start].to_owned(),
                value: text[span.clone()].to_owned(),
                comment: text[span.end..end].trim_end().to_owned(),
            },
            None if text[at..end].trim().is_empty() => Line::Blank,
            None => Line::Comment(text[at..end].to_owned()),
        };
        lines.push((line, entry));
        at = end + if text[end..].starts_with("\r\n") { 2 } else { 1 };
    }
    lines
}

/// `.env` without its values.
fn skeleton(text: &str, entries: &[Entry], scrubber: &Scrubber) -> Vec<Line> {
    let mut seen = HashSet::new();
    let without_value = |(line, entry): (Line, Option<&Entry>)| match (line, entry) {
        (Line::Key { id, lead, comment, .. }, Some(entry)) => {
            let is_wanted = scrubber.is_name(&entry.key) && seen.insert(id.clone());
            // Without a space after it, a `#` may be meant as part of the value.
            let comment = if comment.trim_start().starts_with("# ") {
                format!(" {}", scrubber.comment(comment.trim_start()))
            } else {
                String::new()
            };
            is_wanted.then(|| Line::Key {
                id,
                lead: lead.trim_end().to_owned(),
                value: scrubber.placeholder(entry),
                comment,
            })
        }
        (_, Some(_stray)) => None,
        (Line::Comment(text), None) => Some(Line::Comment(scrubber.comment(&text))),
        (blank, None) => Some(blank),
    };
    lines(text, entries).into_iter().filter_map(without_value).collect()
}

/// The example without what may be real, and the numbers of the lines that this changed.
fn checked_example(text: &str, scrubber: &Scrubber) -> (Vec<Line>, Vec<usize>) {
    let entries = dotenv::parse(text.as_bytes());
    let (mut checked, mut changed, mut number) = (Vec::new(), Vec::new(), 1);
    for (line, entry) in lines(text, &entries) {
        let safe = match (line.clone(), entry) {
            (Line::Key { id, lead, value, comment }, Some(entry)) => {
                let value = if scrubber.may_stay(entry) { value } else { String::new() };
                Line::Key { id, lead, value, comment: scrubber.known(&comment) }
            }
            (Line::Comment(stray), Some(_)) => Line::Comment(scrubber.comment(&stray)),
            (Line::Comment(text), None) => Line::Comment(scrubber.known(&text)),
            (other, _) => other,
        };
        changed.extend((safe != line).then_some(number));
        number += 1 + line.text().matches('\n').count();
        checked.push(safe);
    }
    (checked, changed)
}

/// `.env` gives the order. What only the example has stays behind the key that it followed, and the comment above a
/// key stays unless `.env` has one there.
fn merge(mut lines: Vec<Line>, old: &[Line]) -> Vec<Line> {
    let positions: HashMap<String, usize> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((line.id()?.to_owned(), at))).collect();
    let comments: HashSet<String> =
        lines.iter().filter(|line| matches!(line, Line::Comment(_))).map(Line::text).collect();
    let is_new = |line: &Line| !matches!(line, Line::Comment(text) if comments.contains(text));
    // Before each line of the skeleton, and after the last: what follows the previous key, and the key's own comment.
    let mut gaps: Vec<[Vec<Line>; 2]> = vec![Default::default(); lines.len() + 1];
    let (mut gap, mut pending, mut merged) = (0, Vec::new(), HashSet::new());
    let keep = |gaps: &mut Vec<[Vec<Line>; 2]>, gap: usize, next: Option<&Line>, mut pending: Vec<Line>| {
        pending.retain(is_new);
        pending.dedup_by(|a, b| *a == Line::Blank && *b == Line::Blank);
        pending.pop_if(|last| *last == Line::Blank && next.is_none_or(|next| *next == Line::Blank));
        if pending.iter().any(|line| *line != Line::Blank) {
            gaps[gap][0].extend(pending);
        }
    };
    for line in old {
        let Some(&at) = line.id().and_then(|id| positions.get(id)).filter(|at| merged.insert(**at)) else {
            pending.push(line.clone());
            continue;
        };
        let attached = pending.split_off(
            pending.len() - pending.iter().rev().take_while(|line| matches!(line, Line::Comment(_))).count(),
        );
        keep(&mut gaps, gap, lines.get(gap), std::mem::take(&mut pending));
        if !matches!(lines[..at].last(), Some(Line::Comment(_))) {
            gaps[at][1] = attached.into_iter().filter(is_new).collect();
        }
        if let (
            Line::Key { lead, value, comment, .. },
            Line::Key { lead: old_lead, value: custom, comment: old_comment, .. },
        ) = (&mut lines[at], line)
        {
            if !custom.is_empty() {
                (*lead, *value) = (old_lead.clone(), custom.clone());
            }
            if comment.is_empty() && !old_comment.is_empty() {
                *comment = format!(" {}", old_comment.trim_start());
            }
        }
        gap = at + 1;
    }
    keep(&mut gaps, gap, lines.get(gap), pending);
    let lines = lines.into_iter().map(Some).chain([None]);
    gaps.into_iter().zip(lines).flat_map(|(inserted, line)| inserted.into_iter().flatten().chain(line)).collect()
}
