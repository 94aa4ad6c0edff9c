//! Parses HCL. A block is a map under its type and its labels.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::structure::{self, Block, Structure};
use hcl_edit::template::HeredocTemplate;

use super::{inside, trimmed};
use crate::spans::line_around;
use crate::syntax::document::tree::{Body, Broken, Node, deeper};

/// The functions that give their one argument back in another form.
const WRAPPERS: [&str; 6] = [
    "sensitive",
    "jsonencode",
    "yamlencode",
    "base64encode",
    "tomap",
    "trimspace",
];

/// Parses `file`.
pub fn parse(file: &str) -> Result<Body, Broken> {
    let body =
        hcl_edit::parser::parse_body(file).map_err(|error| Broken(error.location().offset()))?;
    map_of(file.as_bytes(), &body, 0)
}

fn map_of(file: &[u8], body: &structure::Body, depth: usize) -> Result<Body, Broken> {
    let mut members = Vec::new();
    for structure in body {
        members.push(match structure {
            Structure::Attribute(attribute) => {
                let value = body_of(file, &attribute.value, depth)?;
                Node::new(attribute.key.as_str(), value)
            }
            Structure::Block(block) => node_of_block(file, block, depth)?,
        });
    }
    Ok(Body::Map(members))
}

fn node_of_block(file: &[u8], block: &Block, depth: usize) -> Result<Node, Broken> {
    let depth = deeper(depth + block.labels.len(), span_of(block).start)?;
    let mut body = map_of(file, &block.body, depth)?;
    for label in block.labels.iter().rev() {
        body = Body::Map(vec![Node::new(label.as_str(), body)]);
    }
    Ok(Node::new(block.ident.as_str(), body))
}

fn body_of(file: &[u8], expression: &Expression, depth: usize) -> Result<Body, Broken> {
    let span = span_of(expression);
    let depth = deeper(depth, span.start)?;
    match expression {
        Expression::String(string) => Ok(Body::written(string.as_str(), inside(span, 1))),
        Expression::StringTemplate(_) => {
            let span = inside(span, 1);
            Ok(Body::written(&file[span.clone()], span))
        }
        Expression::HeredocTemplate(heredoc) => Ok(body_of_heredoc(file, heredoc, span)),
        Expression::Object(object) => map_of_object(file, object, depth),
        Expression::Array(array) => {
            let mut items = Vec::new();
            for item in array {
                items.push(Node::unnamed(body_of(file, item, depth)?));
            }
            Ok(Body::List(items))
        }
        Expression::Parenthesis(inner) => body_of(file, inner.inner(), depth),
        Expression::FuncCall(call) if WRAPPERS.contains(&call.name.name.as_str()) => {
            match call.args.get(0) {
                Some(argument) => body_of(file, argument, depth),
                None => Ok(Body::computed(span)),
            }
        }
        Expression::Null(_) | Expression::Bool(_) | Expression::Number(_) => {
            Ok(Body::literal(file, span))
        }
        _ => Ok(Body::computed(span)),
    }
}

fn map_of_object(file: &[u8], object: &Object, depth: usize) -> Result<Body, Broken> {
    let mut members = Vec::new();
    for (key, value) in object {
        let name = match key {
            ObjectKey::Ident(name) => name.as_str(),
            ObjectKey::Expression(name) => name.as_str().unwrap_or_default(),
        };
        members.push(Node::new(name, body_of(file, value.expr(), depth)?));
    }
    Ok(Body::Map(members))
}

/// Returns the lines between the two that have the delimiter of the `heredoc` at `span`.
fn body_of_heredoc(file: &[u8], heredoc: &HeredocTemplate, span: Range<usize>) -> Body {
    let start = line_around(file, &(span.start..span.start)).end;
    let end = line_around(file, &(span.end..span.end)).start;
    let span = trimmed(file, start..end.max(start));

    let mut elements = heredoc.template.iter();
    match (
        elements.next().and_then(|only| only.as_literal()),
        elements.next(),
    ) {
        (Some(literal), None) => Body::written(literal.trim_ascii(), span),
        _ => Body::written(&file[span.clone()], span),
    }
}

fn span_of(parsed: &impl Span) -> Range<usize> {
    parsed.span().unwrap_or_default()
}
