//! Parses TOML.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{inside, trimmed};
use crate::syntax::document::tree::{Body, Broken, Node, deeper};

/// Parses `file`.
pub fn parse(file: &str) -> Result<Body, Broken> {
    let table =
        DeTable::parse(file).map_err(|error| Broken(error.span().map_or(0, |span| span.start)))?;
    map_of(file.as_bytes(), table.get_ref(), 0)
}

fn map_of(file: &[u8], table: &DeTable, depth: usize) -> Result<Body, Broken> {
    let mut members = Vec::new();
    for (name, value) in table {
        let body = body_of(file, value, depth)?;
        members.push(Node::new(name.get_ref().as_ref(), body));
    }
    Ok(Body::Map(members))
}

fn body_of(file: &[u8], value: &Spanned<DeValue>, depth: usize) -> Result<Body, Broken> {
    let span = value.span();
    let depth = deeper(depth, span.start)?;
    match value.get_ref() {
        DeValue::String(string) => {
            let written = file.get(span.clone()).unwrap_or_default();
            if written.starts_with(b"\"\"\"") || written.starts_with(b"'''") {
                let span = trimmed(file, inside(span, 3));
                return Ok(Body::written(string.trim_ascii(), span));
            }
            Ok(Body::written(string.as_bytes(), inside(span, 1)))
        }
        DeValue::Table(table) => map_of(file, table, depth),
        DeValue::Array(array) => {
            let mut items = Vec::new();
            for item in array {
                items.push(Node::unnamed(body_of(file, item, depth)?));
            }
            Ok(Body::List(items))
        }
        _ => Ok(Body::literal(file, span)),
    }
}
