//! Tells what each piece of PHP does.

use super::code::{Code, Grammar, Meaning, pieces};
use super::escapes::{Dialect, unescaped};
use super::{inside, trimmed};
use crate::holds;
use crate::syntax::document::tree::Broken;

/// The grammar of PHP.
pub struct Php;

impl Grammar for Php {
    fn tables(&self, _file: &[u8]) -> Result<tree_sitter::Language, Broken> {
        Ok(tree_sitter_php::LANGUAGE_PHP.into())
    }

    fn meaning<'c>(&self, file: &'c [u8], code: Code<'c>) -> Meaning<'c> {
        let inner = pieces(code);
        match (code.kind(), &inner[..]) {
            ("string", _) => string(file, code, Dialect::PhpSingle),
            ("encapsed_string", _) if is_worth_reading(file, code, &inner) => {
                string(file, code, Dialect::PhpDouble)
            }
            ("heredoc" | "nowdoc", &[_, body, _]) => {
                let span = trimmed(file, body.byte_range());
                Meaning::String(file[span.clone()].to_vec(), span)
            }
            ("integer" | "float" | "boolean" | "null", _) => Meaning::Literal,
            (
                "assignment_expression"
                | "augmented_assignment_expression"
                | "array_element_initializer"
                | "const_element"
                | "property_element"
                | "argument",
                &[name, value],
            ) => Meaning::Named(name, value),
            ("array_element_initializer" | "argument" | "parenthesized_expression", &[only]) => {
                Meaning::Same(only)
            }
            ("cast_expression", &[_, value]) => Meaning::Same(value),
            ("array_creation_expression", _) => Meaning::Collection(inner),
            ("conditional_expression", &[_, _]) => Meaning::Either(inner),
            ("conditional_expression", [_, choices @ ..]) => Meaning::Either(choices.to_vec()),
            ("binary_expression", _) if has_fallback(code) => Meaning::Either(inner),
            (_, &[.., arguments]) if arguments.kind() == "arguments" => {
                let function = file[code.start_byte()..arguments.start_byte()].trim_ascii();
                Meaning::Call(function, pieces(arguments))
            }
            _ => Meaning::Other,
        }
    }
}

fn string<'c>(file: &[u8], code: Code, dialect: Dialect) -> Meaning<'c> {
    let span = inside(code.byte_range(), 1);
    Meaning::String(unescaped(&file[span.clone()], dialect), span)
}

/// Returns whether the string `code` has no variables in it, or is a URL that may have a password.
fn is_worth_reading(file: &[u8], code: Code, inner: &[Code]) -> bool {
    let is_literal = |piece: &Code| matches!(piece.kind(), "string_content" | "escape_sequence");
    inner.iter().all(is_literal) || holds(&file[code.byte_range()], b"://")
}

fn has_fallback(code: Code) -> bool {
    code.child_by_field_name("operator")
        .is_some_and(|operator| operator.kind() == "??")
}
