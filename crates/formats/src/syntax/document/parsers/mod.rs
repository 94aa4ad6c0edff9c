//! Parses each language into a tree. Only the syntax counts here, and not what the values are for.

mod code;
mod escapes;
mod hcl;
mod ini;
mod json;
mod php;
mod properties;
mod python;
mod script;
mod toml;
mod xml;
mod yaml;

use std::borrow::Cow;
use std::ops::Range;

use super::tree::{Broken, Node};
use crate::Language;

/// Lists the documents in `file`. Only YAML can have several.
pub fn parse(language: Language, file: &[u8]) -> Result<Vec<Node>, Broken> {
    let body = match language {
        Language::Yaml => return yaml::parse(file),
        Language::Json => json::parse(&as_unicode(file)),
        Language::Toml => toml::parse(&as_unicode(file)),
        Language::Hcl => hcl::parse(&as_unicode(file)),
        Language::Xml => xml::parse(&as_unicode(file)),
        Language::Ini => ini::parse(file),
        Language::Properties => Ok(properties::parse(file)),
        Language::Script => Ok(script::parse(file)),
        Language::Php => code::parse(&php::Php, file),
        Language::Python => code::parse(&python::Python, file),
    };
    Ok(vec![Node::unnamed(body?)])
}

/// Returns `file` with a `?` for each byte that is not UTF-8, so that every offset stays the same.
fn as_unicode(file: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(file) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(file.len());
    for chunk in file.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    Cow::Owned(text)
}

/// Returns `span` without `width` bytes at each end.
fn inside(span: Range<usize>, width: usize) -> Range<usize> {
    let start = span.end.min(span.start + width);
    start..span.end.saturating_sub(width).max(start)
}

/// Returns `span` of `file` without the white space at its ends.
fn trimmed(file: &[u8], span: Range<usize>) -> Range<usize> {
    let written = file.get(span.clone()).unwrap_or_default();
    let start = span.start + written.len() - written.trim_ascii_start().len();
    start..start + written.trim_ascii().len()
}
