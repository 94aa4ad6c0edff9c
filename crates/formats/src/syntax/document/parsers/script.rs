//! Picks the literal values from a script. Nothing else of its language is understood.

use crate::holds;
use crate::syntax::document::loose;
use crate::syntax::document::tree::{Body, Node};

/// Lists the names in `file` that are given a string, or a word as a shell takes it.
pub fn parse(file: &[u8]) -> Body {
    let mut pairs = loose::pairs(file, 0..file.len());
    pairs.retain(|pair| is_literal(file, pair));
    Body::Map(pairs)
}

fn is_literal(file: &[u8], pair: &Node) -> bool {
    let Some(text) = pair.text() else {
        return false;
    };
    let written = &file[text.span.clone()];
    let runs_a_command = holds(written, b"$(") || written.contains(&b'`');
    match &file[..text.span.start] {
        [.., b'\''] => true,
        [.., b'"'] => !runs_a_command,
        // Only a shell has a name in capitals, and no space around the sign.
        [.., last, b'='] if last.is_ascii_uppercase() || last.is_ascii_digit() => {
            !runs_a_command && !written.contains(&b'(') && !holds(written, b".env.")
        }
        _ => false,
    }
}
