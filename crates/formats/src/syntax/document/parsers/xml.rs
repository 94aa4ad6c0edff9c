//! Parses XML. An element is a map of its attributes and its elements, or else is its text.

use roxmltree::{Document, ParsingOptions};

use super::trimmed;
use crate::syntax::document::tree::{Body, Broken, Node, deeper};

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";

/// Parses `file`. The outermost element's name is left out.
pub fn parse(file: &str) -> Result<Body, Broken> {
    let options = ParsingOptions {
        // An entity of the file's own can make a text of any size, which is written nowhere.
        allow_dtd: !file.contains("<!ENTITY"),
        ..ParsingOptions::default()
    };
    match Document::parse_with_options(file, options) {
        Ok(document) => body_of(file.as_bytes(), document.root_element(), 0),
        Err(roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream) => {
            Err(Broken(file.trim_ascii_end().len()))
        }
        Err(error) => {
            let lines_before = error.pos().row.saturating_sub(1) as usize;
            let lines = file.split_inclusive('\n').take(lines_before);
            Err(Broken(lines.map(str::len).sum()))
        }
    }
}

fn body_of(file: &[u8], element: roxmltree::Node, depth: usize) -> Result<Body, Broken> {
    let depth = deeper(depth, element.range().start)?;
    let mut members = Vec::new();
    for attribute in element.attributes() {
        let body = Body::written(attribute.value(), attribute.range_value());
        members.push(Node::new(attribute.name(), body));
    }

    let mut texts = Vec::new();
    for child in element.children() {
        if child.is_element() {
            let body = body_of(file, child, depth)?;
            members.push(Node::new(child.tag_name().name(), body));
        } else if child.is_text() {
            texts.extend(body_of_text(file, element, child));
        }
    }

    if element.has_tag_name("dict") {
        members = named_by_keys(members);
    }
    if members.is_empty() && texts.len() == 1 {
        return Ok(texts.remove(0));
    }
    members.extend(texts.into_iter().map(|text| Node::new("value", text)));
    Ok(Body::Map(members))
}

/// Names each member of a property list's `<dict>` after the `<key>` before it.
fn named_by_keys(members: Vec<Node>) -> Vec<Node> {
    let mut named = Vec::new();
    let mut key = None;
    for mut member in members {
        if let Some(name) = key.take() {
            member.name = name;
        } else if member.name == "key" && member.certain().is_some() {
            key = member.certain().map(str::to_owned);
            continue;
        }
        named.push(member);
    }
    named
}

/// Returns the `text` in `element`, unless it is only white space.
fn body_of_text(file: &[u8], element: roxmltree::Node, text: roxmltree::Node) -> Option<Body> {
    let value = text.text()?.trim_ascii();
    if value.is_empty() {
        return None;
    }

    // The parser joins CDATA to the text around it, but gives the place of the first piece only.
    let end = match text.next_sibling() {
        Some(next) => next.range().start,
        None => memchr::memrchr(b'<', &file[..element.range().end])?,
    };
    let mut span = trimmed(file, text.range().start..end);
    let written = file.get(span.clone())?;
    if written.starts_with(CDATA_START) && written.ends_with(CDATA_END) {
        span = trimmed(
            file,
            span.start + CDATA_START.len()..span.end - CDATA_END.len(),
        );
    }
    Some(Body::written(value, span))
}
