//! Tells what each piece of Python does.

use super::code::{Code, Grammar, Meaning, pieces};
use super::escapes::{Dialect, unescaped};
use super::trimmed;
use crate::holds;
use crate::spans::{run_length, span_of};
use crate::syntax::document::tree::Broken;

/// The grammar keeps the indentation of each open block in a buffer of a fixed size.
const WIDEST_INDENTATION: usize = 256;

/// The grammar of Python.
pub struct Python;

impl Grammar for Python {
    fn tables(&self, file: &[u8]) -> Result<tree_sitter::Language, Broken> {
        let mut width = 0;
        for line in file.split(|&byte| byte == b'\n') {
            let spaces = run_length(line, u8::is_ascii_whitespace);
            width += spaces;
            if width > WIDEST_INDENTATION {
                return Err(Broken(span_of(file, line).start));
            }
            // A backslash carries the indentation over to the next line.
            if line.get(spaces) != Some(&b'\\') {
                width = 0;
            }
        }
        Ok(tree_sitter_python::LANGUAGE.into())
    }

    fn meaning<'c>(&self, file: &'c [u8], code: Code<'c>) -> Meaning<'c> {
        let inner = pieces(code);
        match (code.kind(), &inner[..]) {
            ("string", _) => string(file, code, &inner),
            ("concatenated_string", _) => joined(file, &inner),
            ("integer" | "float" | "true" | "false" | "none", _) => Meaning::Literal,
            ("assignment", _) if code.child_by_field_name("right").is_none() => Meaning::Other,
            (
                "assignment" | "pair" | "keyword_argument" | "default_parameter",
                &[name, .., value],
            ) => Meaning::Named(name, value),
            ("dictionary" | "list" | "tuple" | "set", _) => Meaning::Collection(inner),
            ("parenthesized_expression", &[only]) => Meaning::Same(only),
            ("boolean_operator", _) => Meaning::Either(inner),
            ("conditional_expression", &[first, _, second]) => Meaning::Either(vec![first, second]),
            ("call", &[function, arguments]) => call(&file[function.byte_range()], arguments),
            _ => Meaning::Other,
        }
    }
}

fn call<'c>(function: &'c [u8], arguments: Code<'c>) -> Meaning<'c> {
    let arguments = pieces(arguments);
    match (function, &arguments[..]) {
        (b"SecretStr" | b"str", &[only]) => Meaning::Same(only),
        _ => Meaning::Call(function, arguments),
    }
}

/// Reads the string `code`, whose `inner` pieces start and end with its quotes.
fn string<'c>(file: &[u8], code: Code, inner: &[Code]) -> Meaning<'c> {
    let [opening, .., closing] = inner else {
        return Meaning::Other;
    };
    // A URL may have a literal password beside a variable.
    let has_variables = inner.iter().any(|piece| piece.kind() == "interpolation");
    if has_variables && !holds(&file[code.byte_range()], b"://") {
        return Meaning::Other;
    }

    let span = trimmed(file, opening.end_byte()..closing.start_byte());
    let written = &file[span.clone()];
    let is_raw = file[opening.byte_range()]
        .iter()
        .any(|byte| b"rR".contains(byte));
    if is_raw {
        return Meaning::String(written.to_vec(), span);
    }
    Meaning::String(unescaped(written, Dialect::Python), span)
}

/// Reads `strings` that stand side by side, and so are one.
fn joined<'c>(file: &[u8], strings: &[Code]) -> Meaning<'c> {
    let mut whole = Vec::new();
    let mut start = None;
    let mut end = 0;
    for &piece in strings {
        let Meaning::String(value, span) = string(file, piece, &pieces(piece)) else {
            return Meaning::Other;
        };
        whole.extend(value);
        start.get_or_insert(span.start);
        end = span.end;
    }
    Meaning::String(whole, start.unwrap_or(end)..end)
}
