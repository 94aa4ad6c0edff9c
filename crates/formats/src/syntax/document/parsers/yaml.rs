//! Parses YAML, also with the tags of a template language in it.
//!
//! Security property: an alias copies only single values, and only up to a budget, so no file can
//! make a tree much larger than itself.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use zeroize::Zeroizing;

use super::trimmed;
use crate::spans::{line_around, up_to};
use crate::syntax::document::references::template_tags;
use crate::syntax::document::tree::{Body, Broken, Kind, Node, Text, deeper};

/// What the parser sees for each byte of a template's tag, and for each that is not ASCII. It
/// counts characters, so this also makes its positions those of bytes.
const FILLER: u8 = b'Z';

/// How many bytes the aliases of one file may copy.
const COPY_BUDGET: usize = 4 << 20;

/// The name under which a map takes in the members of others.
const MERGE: &str = "<<";

/// Lists the documents in `file`.
pub fn parse(file: &[u8]) -> Result<Vec<Node>, Broken> {
    let filled = filled(file);
    let mut builder = Builder {
        file,
        filled: &filled,
        open: Vec::new(),
        anchors: HashMap::new(),
        budget: COPY_BUDGET,
        documents: Vec::new(),
    };
    for event in Parser::new_from_str(&String::from_utf8_lossy(&filled)) {
        let (event, span) = event.map_err(|error| Broken(error.marker().index()))?;
        let end = span.end.index().min(file.len());
        builder.take(event, span.start.index().min(end)..end)?;
    }
    Ok(builder.documents)
}

/// Returns `file` as plain YAML in ASCII, with everything at its old offset.
fn filled(file: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut filled = Zeroizing::new(file.to_vec());
    for byte in filled.iter_mut().filter(|byte| !byte.is_ascii()) {
        *byte = FILLER;
    }

    let tags = template_tags(file);
    for tag in &tags {
        filled[tag.clone()].fill(b' ');
    }
    // A line with nothing but tags stays blank, since it only steers the template.
    let mut line = 0..0;
    let mut has_more = false;
    for tag in tags {
        if tag.end > line.end {
            line = line_around(&filled, &tag);
            has_more = !filled[line.clone()].trim_ascii().is_empty();
        }
        if has_more {
            filled[tag].fill(FILLER);
        }
    }
    filled
}

/// Builds trees from the parser's events.
struct Builder<'t> {
    file: &'t [u8],
    filled: &'t [u8],
    /// The maps and lists that have started, and not yet ended.
    open: Vec<Open>,
    anchors: HashMap<usize, Body>,
    budget: usize,
    documents: Vec<Node>,
}

/// A map or a list that is being read.
struct Open {
    is_map: bool,
    /// The parser's number for its anchor, or 0 if it has none.
    anchor: usize,
    children: Vec<Node>,
    /// The name of the member whose value comes next.
    name: Option<String>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, span: Range<usize>) -> Result<(), Broken> {
        let offset = span.start;
        match event {
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => {
                deeper(self.open.len(), offset)?;
                self.open.push(Open {
                    is_map: matches!(event, Event::MappingStart(..)),
                    anchor,
                    children: Vec::new(),
                    name: None,
                });
                Ok(())
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let open = self.open.pop().ok_or(Broken(offset))?;
                let body = if open.is_map {
                    Body::Map(merged(open.children))
                } else {
                    Body::List(open.children)
                };
                self.add(body, open.anchor, offset)
            }
            Event::Scalar(value, style, anchor, tag) => {
                let body = self.scalar(&value, style, tag.as_deref(), span);
                self.add(body, anchor, offset)
            }
            Event::Alias(anchor) => {
                let copy = match self.anchors.get(&anchor) {
                    Some(body) => copy_of(body, &mut self.budget).ok_or(Broken(offset))?,
                    None => Body::computed(span),
                };
                self.add(copy, 0, offset)
            }
            _ => Ok(()),
        }
    }

    /// Puts `body` into the innermost open map or list.
    fn add(&mut self, body: Body, anchor: usize, offset: usize) -> Result<(), Broken> {
        if anchor != 0 {
            let copy = copy_of(&body, &mut self.budget).ok_or(Broken(offset))?;
            self.anchors.insert(anchor, copy);
        }

        let Some(open) = self.open.last_mut() else {
            self.documents.push(Node::unnamed(body));
            return Ok(());
        };
        match (open.name.take(), body) {
            (Some(name), body) => open.children.push(Node::new(name, body)),
            (None, body) if !open.is_map => open.children.push(Node::unnamed(body)),
            (None, Body::Text(name)) => {
                open.name = Some(String::from_utf8_lossy(name.value.expose()).into_owned());
            }
            (None, _) => open.name = Some(String::new()),
        }
        Ok(())
    }

    fn scalar(
        &self,
        value: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        span: Range<usize>,
    ) -> Body {
        let span = after_properties(self.filled, span);
        let (value, span) = match style {
            ScalarStyle::Plain if matches!(value, "" | "~" | "null") => {
                return Body::literal(self.file, span.start..span.start);
            }
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                (value, between_quotes(self.filled, span))
            }
            ScalarStyle::Plain => (value, trimmed(self.filled, span)),
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let header = up_to(&self.filled[span.clone()], b"\r\n");
                let lines = span.start + header.len()..span.end;
                (value.trim_ascii(), trimmed(self.filled, lines))
            }
        };
        // `!vault`, `!Ref` and `!secret` have the value fetched or decrypted.
        if tag.is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Body::computed(span);
        }
        Body::Text(Text::new(Kind::Written, self.unfilled(value, &span), span))
    }

    /// Puts the file's own bytes back into a `value` that the parser has read at `span`.
    fn unfilled(&self, value: &str, span: &Range<usize>) -> Vec<u8> {
        let mut places = span.clone().filter(|&at| self.filled[at] == FILLER);
        let mut value = value.as_bytes().to_vec();
        for byte in value.iter_mut().filter(|byte| **byte == FILLER) {
            *byte = places.next().map_or(FILLER, |at| self.file[at]);
        }
        value
    }
}

/// Returns the `span` of a scalar without the anchor, the tag and the comments that it starts with.
fn after_properties(text: &[u8], mut span: Range<usize>) -> Range<usize> {
    loop {
        let rest = text[span.clone()].trim_ascii_start();
        span.start = span.end - rest.len();
        span.start += match rest {
            [b'&' | b'!', ..] => up_to(rest, b" \t\r\n").len(),
            [b'#', ..] => up_to(rest, b"\r\n").len(),
            _ => return span,
        };
    }
}

/// Returns what is between the quotes at the start of `span`, which may go on over a comment.
fn between_quotes(text: &[u8], span: Range<usize>) -> Range<usize> {
    let Some((&quote, rest)) = text[span.clone()].split_first() else {
        return span;
    };
    let mut length = 0;
    loop {
        match (&rest[length..], quote) {
            ([b'\\', _, ..], b'"') | ([b'\'', b'\'', ..], b'\'') => length += 2,
            ([byte, ..], _) if *byte != quote => length += 1,
            _ => return span.start + 1..span.start + 1 + length,
        }
    }
}

/// Copies a single value, or those directly in a map. It fails if the `budget` is used up.
fn copy_of(body: &Body, budget: &mut usize) -> Option<Body> {
    *budget = budget.checked_sub(size_of::<Node>())?;
    match body {
        Body::Text(text) => {
            *budget = budget.checked_sub(text.value.expose().len())?;
            Some(Body::Text(Text {
                is_copy: true,
                ..text.clone()
            }))
        }
        Body::Map(members) => {
            let mut copies = Vec::new();
            for member in members.iter().filter(|member| member.text().is_some()) {
                *budget = budget.checked_sub(member.name.len())?;
                copies.push(Node::new(&member.name, copy_of(&member.body, budget)?));
            }
            Some(Body::Map(copies))
        }
        Body::List(_) => Some(Body::List(Vec::new())),
    }
}

/// Returns `members` with those that `<<` brings in, unless the map has its own of their names.
fn merged(mut members: Vec<Node>) -> Vec<Node> {
    let merges: Vec<Node> = members
        .extract_if(.., |member| member.name == MERGE)
        .collect();
    if merges.is_empty() {
        return members;
    }

    let mut maps = Vec::new();
    for merge in merges {
        match merge.body {
            Body::List(items) => maps.extend(items),
            _ => maps.push(merge),
        }
    }
    let mut names: HashSet<String> = members.iter().map(|member| member.name.clone()).collect();
    for map in maps {
        let Body::Map(others) = map.body else {
            continue;
        };
        for other in others {
            // What is written here and overridden is still in the file.
            let is_written_here = other.text().is_none_or(|text| !text.is_copy);
            if names.insert(other.name.clone()) || is_written_here {
                members.push(other);
            }
        }
    }
    members
}
