//! Reads a script's functions, where they are defined and where they are called.
//!
//! A function's body is read at its definition, because a later script may call it. There its
//! arguments are unknown. If this script calls it, those calls tell better what it does.

use std::ops::Range;

use hushgate_core::text::is_among;
use tree_sitter::Node;

use super::tree::{field, written_field};
use super::walker::Walker;
use super::word::BETWEEN_ELEMENTS;
use super::{Command, Word, is_name_character, locate};

const METHODS: &str = "GET HEAD POST PUT PATCH DELETE";

/// The definition of a function.
pub(super) struct Definition {
    name: String,
    /// The commands that reading its body has added to the script.
    commands: Range<usize>,
    is_called: bool,
    /// Whether its parameters change in a way that is not followed.
    moves_parameters: bool,
}

/// A variable as it was before a function declared its own of that name.
pub(super) struct Shadowed {
    name: String,
    value: Option<Word>,
}

impl Walker {
    /// Records a function, and reads its body once.
    pub fn define_function(&mut self, node: Node, text: &str, input: &Word) {
        let name = written_field(node, "name", text);
        let body = written_field(node, "body", text);
        self.functions.insert(name.to_owned(), body.to_owned());

        let first = self.script.commands.len();
        self.with_own_locals(|this| {
            this.in_subshell(|this| this.statements(&field(node, "body"), text, input))
        });
        self.definitions.push(Definition {
            name: name.to_owned(),
            commands: first..self.script.commands.len(),
            is_called: false,
            moves_parameters: moves_parameters(body),
        });
    }

    /// Reads a call of the function `name`, whose body `read` goes through.
    pub fn call_function(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Word) -> Word {
        let mut definitions = self.definitions.iter_mut();
        if let Some(latest) = definitions.rfind(|definition| definition.name == name) {
            latest.is_called = true;
        }
        self.with_own_locals(read)
    }

    /// Carries out `shift` for a path or a method at the start of `$@`.
    ///
    /// Any other parameter stays, since it may be a host and the command may be skipped.
    pub fn shift(&mut self, command: &Command) {
        let count = command.texts().next().map_or(Ok(1), str::parse::<usize>);
        let (Ok(count), Some(all)) = (count, self.variables.get_mut("@")) else {
            return;
        };
        let mut parameters: Vec<&str> = all.text.split(BETWEEN_ELEMENTS).collect();
        let leading = parameters.iter().take(count);
        let dropped = leading.take_while(|text| text.starts_with('/') || is_among(METHODS, text));
        parameters.drain(..dropped.count());
        all.text = parameters.join(BETWEEN_ELEMENTS);
    }

    /// Notes that the running function has a variable `name` of its own.
    pub fn declare_local(&mut self, name: &str) {
        self.shadowed.push(Shadowed {
            name: name.to_owned(),
            value: self.variables.get(name).cloned(),
        });
    }

    /// Lists the commands of each definition whose function runs only by calls that were read.
    pub fn superseded_commands(&self) -> Vec<Range<usize>> {
        let mut superseded = Vec::new();
        for definition in &self.definitions {
            let is_followed = definition.is_called && !definition.moves_parameters;
            if is_followed && !self.script.is_unclear && !self.is_handed_on(definition) {
                superseded.push(definition.commands.clone());
            }
        }
        superseded
    }

    /// Tells whether a program is given the function's name, as `trap` and `export -f` are.
    fn is_handed_on(&self, definition: &Definition) -> bool {
        let is_in_word = |character| is_name_character(character) || "-./:".contains(character);
        // What is printed into a file may be run from there.
        let runs_own_file = self.script.commands.iter().any(|command| {
            let mut paths = command
                .operands()
                .map(|name| locate(&command.directory, name));
            command.is_any(&["source", "."])
                && paths.any(|path| self.script.written.contains_key(&path))
        });
        let commands = self.script.commands.iter();
        commands
            .filter(|command| runs_own_file || !command.is_any(&["echo", "printf", "curl"]))
            .flat_map(|command| command.texts())
            .flat_map(|text| text.split(|character| !is_in_word(character)))
            .any(|word| word == definition.name)
    }

    /// Calls `read`, and then gives back the variables that it declared as local.
    fn with_own_locals(&mut self, read: impl FnOnce(&mut Self) -> Word) -> Word {
        let outer = self.shadowed.len();
        let output = read(self);
        for Shadowed { name, value } in self.shadowed.split_off(outer).into_iter().rev() {
            match value {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        output
    }
}

/// Tells whether a function's `body` may read a numbered parameter after it has changed them.
fn moves_parameters(body: &str) -> bool {
    let Some((_, after)) = body.split_once("shift") else {
        return body.contains("set --");
    };
    let mut words = body.split(|character| !is_name_character(character));
    let mut expansions = after.split('$').skip(1);
    words.any(|word| is_among("while until for set", word))
        || expansions.any(|name| name.trim_start_matches('{').starts_with(char::is_numeric))
}
