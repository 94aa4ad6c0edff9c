//! Finds the values in comments. An old value is as secret as a current one.

use std::collections::HashMap;
use std::ops::Range;

use hushgate_core::{name, text};
use memchr::memmem;

use super::loose;
use super::tree::{Body, Kind, Node, Text};
use crate::spans::{span_of, up_to};
use crate::{Field, Language};

/// A word beside a secret is an old one from this length, if this percentage of it is random.
const SHORTEST_OLD_VALUE: usize = 12;
const OLD_VALUE_RANDOMNESS: usize = 55;

/// A comment that is farther from a value is not about it.
const WIDEST_GAP: usize = 200;

/// Finds the comments of `file`, which are outside the values of its `documents`.
pub fn find(language: Language, file: &[u8], documents: &[Node]) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    add_spans(documents, &mut values);
    values.push(file.len()..file.len());
    values.sort_by_key(|span| span.start);

    let mut comments = Vec::new();
    let mut at = 0;
    for value in values {
        while at < value.start {
            match comment_at(language, &file[..value.start], at) {
                Some(comment) => {
                    at = comment.end;
                    comments.push(comment);
                }
                None => at += 1,
            }
        }
        at = at.max(value.end);
    }
    comments
}

/// Lists the values in a `comment` of `file`, given the `fields` that are in force.
pub fn values(file: &[u8], comment: Range<usize>, fields: &[Field]) -> Vec<Node> {
    let mut values = loose::pairs(file, comment.clone());
    let before = fields.partition_point(|field| field.span.end <= comment.start);
    let Some(field) = fields[..before].last() else {
        return values;
    };
    let between = &file[field.span.end..comment.start];
    let is_beside = between.len() <= WIDEST_GAP && !between.contains(&b'\n');
    if !is_beside || !name::hint(field.key.as_bytes()).is_secret() {
        return values;
    }

    // `token: new # was …` has an old value without a name of its own.
    values.retain(|value| name::hint(value.name.as_bytes()).is_secret());
    for word in file[comment].split(|byte| b" \t\r\n\"',;()".contains(byte)) {
        if word.len() >= SHORTEST_OLD_VALUE && text::is_random(word, OLD_VALUE_RANDOMNESS) {
            let text = Text::new(Kind::Guessed, word, span_of(file, word));
            values.push(Node::new(&field.key, Body::Text(text)));
        }
    }
    values
}

/// Gives each of the `old` fields the whole name of the nearest of `fields` that ends like it.
pub fn name_after(old: &mut [Field], fields: &[Field]) {
    if old.is_empty() {
        return;
    }
    let mut by_key: HashMap<&str, Vec<&Field>> = HashMap::new();
    for field in fields {
        by_key
            .entry(last_part(&field.name))
            .or_default()
            .push(field);
    }

    for field in old {
        let Some(namesakes) = by_key.get(last_part(&field.name)) else {
            continue;
        };
        let next = namesakes.partition_point(|other| other.span.start < field.span.start);
        let nearest = namesakes[next.saturating_sub(1)..]
            .iter()
            .take(2)
            .min_by_key(|other| other.span.start.abs_diff(field.span.start));
        if let Some(nearest) = nearest.filter(|nearest| nearest.key == field.key) {
            field.name.clone_from(&nearest.name);
        }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn add_spans(nodes: &[Node], spans: &mut Vec<Range<usize>>) {
    for node in nodes {
        match node.text() {
            Some(text) => spans.push(text.span.clone()),
            None => add_spans(node.children(), spans),
        }
    }
}

/// Returns what is inside the comment that starts at `at` of `text`, if one does.
fn comment_at(language: Language, text: &[u8], at: usize) -> Option<Range<usize>> {
    use Language::{Hcl, Ini, Json, Php, Properties, Python, Toml, Xml, Yaml};

    let (inside, closing) = match (&text[at..], language) {
        ([b'#', rest @ ..], Yaml | Toml | Ini | Properties | Hcl | Php | Python)
        | ([b';', rest @ ..], Ini)
        | ([b'!', rest @ ..], Properties) => (rest, None),
        // The slashes of a URL in a name start none.
        ([b'/', b'/', rest @ ..], Json | Hcl | Php) if !text[..at].ends_with(b":") => (rest, None),
        ([b'/', b'*', rest @ ..], Json | Hcl | Php) => (rest, Some("*/")),
        ([b'<', b'!', b'-', b'-', rest @ ..], Xml) => (rest, Some("-->")),
        _ => return None,
    };
    let comment = match closing {
        Some(closing) => {
            &inside[..memmem::find(inside, closing.as_bytes()).unwrap_or(inside.len())]
        }
        None => up_to(inside, b"\r\n"),
    };
    Some(span_of(text, comment))
}
