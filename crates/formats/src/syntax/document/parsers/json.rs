//! Parses JSON, with the comments and trailing commas that editors and .NET accept.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::inside;
use crate::syntax::document::tree::{Body, Broken, Node, deeper};

/// Parses `file`.
pub fn parse(file: &str) -> Result<Body, Broken> {
    let options = ParseOptions {
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let parsed = parse_to_ast(file, &CollectOptions::default(), &options)
        .map_err(|error| Broken(error.range().start))?;
    match parsed.value {
        Some(value) => body_of(file, value, 0),
        None => Ok(Body::Map(Vec::new())),
    }
}

fn body_of(file: &str, value: Value, depth: usize) -> Result<Body, Broken> {
    let span = value.start()..value.end();
    let depth = deeper(depth, span.start)?;
    let mut children = Vec::new();
    match value {
        Value::StringLit(string) => Ok(Body::written(string.value.into_owned(), inside(span, 1))),
        Value::Object(object) => {
            for member in object.properties {
                let body = body_of(file, member.value, depth)?;
                children.push(Node::new(member.name.into_string(), body));
            }
            Ok(Body::Map(children))
        }
        Value::Array(array) => {
            for item in array.elements {
                children.push(Node::unnamed(body_of(file, item, depth)?));
            }
            Ok(Body::List(children))
        }
        Value::NumberLit(_) | Value::BooleanLit(_) | Value::NullKeyword(_) => {
            Ok(Body::literal(file.as_bytes(), span))
        }
    }
}
