//! Reads the settings in a program's code, for which `php` and `python` give the grammars.
//!
//! Security property: nothing is run. Only literal values count.

use std::ops::{ControlFlow, Range};

use hushgate_core::text;
use tree_sitter::{ParseOptions, ParseState, Parser, Point};

use crate::syntax::document::tree::{Body, Broken, Kind, Node, Stance, deeper};

/// A piece of the parsed code.
pub type Code<'c> = tree_sitter::Node<'c>;

/// Bounds the parser's work, which it reports after every hundred steps.
const MOST_REPORTS: usize = 10_000;

/// The words in the name of a function that reads a variable, and otherwise gives a default.
const LOOKUP_WORDS: [&str; 5] = ["env", "getenv", "environ", "config", "get"];

/// The ends of the names of functions that set their first argument to their second.
const SETTERS: [&str; 5] = ["define", "setdefault", "ini_set", "::set", "::write"];

/// What a piece of code does, as far as that matters to its values.
pub enum Meaning<'c> {
    /// It is a string with this value, which is written at this place.
    String(Vec<u8>, Range<usize>),
    /// It is a number, a switch or nothing.
    Literal,
    /// It gives the second piece the name that the first one spells.
    Named(Code<'c>, Code<'c>),
    /// It holds these values, which may have names.
    Collection(Vec<Code<'c>>),
    /// It calls the function with this name on these arguments.
    Call(&'c [u8], Vec<Code<'c>>),
    /// It has the value of this piece.
    Same(Code<'c>),
    /// It has the value of one of these pieces.
    Either(Vec<Code<'c>>),
    /// It is any other statement or expression.
    Other,
}

/// What is special to one language.
pub trait Grammar {
    /// Returns the parser's tables, or fails if `file` is beyond them.
    fn tables(&self, file: &[u8]) -> Result<tree_sitter::Language, Broken>;

    /// Tells what `code`, which is in `file`, does.
    fn meaning<'c>(&self, file: &'c [u8], code: Code<'c>) -> Meaning<'c>;
}

/// Parses `file`.
pub fn parse(grammar: &dyn Grammar, file: &[u8]) -> Result<Body, Broken> {
    let mut parser = Parser::new();
    parser
        .set_language(&grammar.tables(file)?)
        .map_err(|_| Broken(0))?;

    let mut reports = 0;
    let mut reached = 0;
    let mut limit = |state: &ParseState| {
        reports += 1;
        reached = state.current_byte_offset();
        if reports > MOST_REPORTS {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let mut read = |offset: usize, _: Point| file.get(offset..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut limit);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    let tree = tree.ok_or(Broken(reached))?;
    if tree.root_node().has_error() {
        return Err(first_error(tree.root_node()));
    }

    let mut members = Vec::new();
    Reader { grammar, file }.add_settings(tree.root_node(), &mut members, 0)?;
    Ok(Body::Map(members))
}

/// Lists the pieces in `code`, without its punctuation and its comments.
pub fn pieces(code: Code) -> Vec<Code> {
    code.named_children(&mut code.walk())
        .filter(|piece| !piece.is_extra())
        .collect()
}

fn first_error(mut code: Code) -> Broken {
    while let Some(inner) = code.children(&mut code.walk()).find(Code::has_error) {
        code = inner;
    }
    Broken(code.start_byte())
}

/// Turns the code of one file into a tree.
struct Reader<'c> {
    grammar: &'c dyn Grammar,
    file: &'c [u8],
}

impl<'c> Reader<'c> {
    /// Adds whatever gets a name in `code`, however deep in its classes and conditions.
    fn add_settings(
        &self,
        code: Code<'c>,
        members: &mut Vec<Node>,
        depth: usize,
    ) -> Result<(), Broken> {
        let depth = deeper(depth, code.start_byte())?;
        match self.grammar.meaning(self.file, code) {
            Meaning::Named(..) | Meaning::Collection(_) => members.push(self.node(code, depth)?),
            Meaning::Call(function, arguments) => {
                let is_setter = SETTERS.iter().any(|end| function.ends_with(end.as_bytes()));
                if is_setter && let [name, value, ..] = arguments[..] {
                    members.push(Node::new(self.name(name), self.body(value, depth)?));
                } else {
                    members.push(Node::unnamed(self.arguments(arguments, depth)?));
                }
            }
            Meaning::String(..) | Meaning::Literal => {}
            Meaning::Same(_) | Meaning::Either(_) | Meaning::Other => {
                for piece in pieces(code) {
                    self.add_settings(piece, members, depth)?;
                }
            }
        }
        Ok(())
    }

    fn node(&self, code: Code<'c>, depth: usize) -> Result<Node, Broken> {
        let depth = deeper(depth, code.start_byte())?;
        match self.grammar.meaning(self.file, code) {
            Meaning::Named(name, value) => Ok(Node::new(self.name(name), self.body(value, depth)?)),
            Meaning::Same(inner) => self.node(inner, depth),
            _ => Ok(Node::unnamed(self.body(code, depth - 1)?)),
        }
    }

    fn body(&self, code: Code<'c>, depth: usize) -> Result<Body, Broken> {
        let depth = deeper(depth, code.start_byte())?;
        match self.grammar.meaning(self.file, code) {
            Meaning::String(value, span) => Ok(Body::written(value, span)),
            Meaning::Literal => Ok(Body::literal(self.file, code.byte_range())),
            Meaning::Same(inner) | Meaning::Named(_, inner) => self.body(inner, depth),
            Meaning::Collection(pieces) => {
                let children = self.nodes(pieces, depth)?;
                if children.iter().all(|child| child.name.is_empty()) {
                    return Ok(Body::List(children));
                }
                Ok(Body::Map(children))
            }
            Meaning::Call(function, arguments) if is_lookup(function) => {
                let mut defaults = self.nodes(arguments, depth)?;
                if defaults.first().is_some_and(|first| first.name.is_empty()) {
                    defaults.remove(0);
                }
                defaults.retain(|argument| ["", "default"].contains(&argument.name.as_str()));
                Ok(fallback(defaults, code))
            }
            Meaning::Call(_, arguments) => self.arguments(arguments, depth),
            Meaning::Either(choices) => Ok(fallback(self.nodes(choices, depth)?, code)),
            Meaning::Other => {
                let mut members = Vec::new();
                self.add_settings(code, &mut members, depth)?;
                Ok(Body::Map(members))
            }
        }
    }

    fn nodes(&self, pieces: Vec<Code<'c>>, depth: usize) -> Result<Vec<Node>, Broken> {
        pieces
            .into_iter()
            .map(|piece| self.node(piece, depth))
            .collect()
    }

    /// Reads the arguments of an unknown function. One without a name may be a path or a prompt.
    fn arguments(&self, arguments: Vec<Code<'c>>, depth: usize) -> Result<Body, Broken> {
        let mut members = self.nodes(arguments, depth)?;
        for member in &mut members {
            if member.name.is_empty() && member.text().is_some() {
                member.stance = Some(Stance::Nameless);
            }
        }
        Ok(Body::Map(members))
    }

    /// Returns the name that `code` spells: `db.default.password` for `$db['default']['password']`.
    fn name(&self, code: Code<'c>) -> String {
        let written = String::from_utf8_lossy(&self.file[code.byte_range()]).replace("->", ".");
        let parts: Vec<&str> = written
            .split(['$', '[', ']', '\'', '"', '.'])
            .map(str::trim)
            .filter(|part| !["", "self", "this"].contains(part))
            .collect();
        parts.join(".")
    }
}

fn is_lookup(function: &[u8]) -> bool {
    let is_known = |word: Range<usize>| {
        LOOKUP_WORDS
            .iter()
            .any(|known| function[word.clone()].eq_ignore_ascii_case(known.as_bytes()))
    };
    text::words(function).any(is_known)
}

/// Returns the value of `code`, which is one of the `choices` or comes from elsewhere.
fn fallback(mut choices: Vec<Node>, code: Code) -> Body {
    choices.retain(|choice| match &choice.body {
        Body::Text(text) => matches!(text.kind, Kind::Written | Kind::Fallback),
        Body::Map(children) | Body::List(children) => !children.is_empty(),
    });
    for choice in &mut choices {
        choice.name.clear();
        if let Body::Text(text) = &mut choice.body {
            text.kind = Kind::Fallback;
        }
    }
    match choices.len() {
        0 => Body::computed(code.byte_range()),
        1 => choices.remove(0).body,
        _ => Body::List(choices),
    }
}
