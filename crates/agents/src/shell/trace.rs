//! Reads a script in order to tell which of its commands' output is printed, and by which way.
//!
//! The output of each command gets an origin of its own, which leads back to what it was made of.

use super::walker::Walker;
use super::{Command, DataLocation, DataOrigin, DataOrigins, Script, Word};

/// The start of the made-up variable that stands for a command's output. No real one can have it.
const OUTPUT_PREFIX: char = '#';

/// A script, with the ways that its commands' output takes.
pub(crate) struct Trace {
    walker: Walker,
    /// What the script writes to its standard output.
    pub printed: Word,
}

/// What is known of one command, besides its [`Command`].
pub(crate) struct Step {
    /// What its output may repeat.
    pub made_of: DataOrigins,
    /// The arguments at its end that were taken for another command, which it runs.
    pub inner: Vec<Word>,
}

impl Trace {
    /// Reads `text` as [`Script::parse`] does.
    pub fn of(text: &str) -> Self {
        let mut walker = Walker::default();
        walker.steps_traced = Some(Vec::new());
        let printed = walker.run(text, &Word::default());
        Self { walker, printed }
    }

    pub fn script(&self) -> &Script {
        &self.walker.script
    }

    /// Lists the commands, each after those that it reads from.
    pub fn steps(&self) -> impl Iterator<Item = (&Command, &Step)> {
        let steps = self.walker.steps_traced.iter().flatten();
        self.walker.script.commands.iter().zip(steps)
    }

    /// Lists the variables that are set at the script's end.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &Word)> {
        self.walker.variables.iter()
    }

    /// Returns what `${name}` in the text of a word is made of.
    pub fn origins_of(&self, name: &str) -> DataOrigins {
        self.walker.variable(name).origins
    }

    /// Returns the number of the command whose output `origin` is, if it is a command's.
    pub fn step_of(origin: &DataOrigin) -> Option<usize> {
        let DataLocation::Variable(name) = &origin.location else {
            return None;
        };
        name.strip_prefix(OUTPUT_PREFIX)?.parse().ok()
    }
}

impl Walker {
    /// Returns the `output` of `command`, with an origin of its own if the script is being traced.
    pub(super) fn traced(&mut self, command: &Command, inner: &[Word], mut output: Word) -> Word {
        let Some(steps) = &mut self.steps_traced else {
            return output;
        };
        let own = DataOrigin::variable(&format!("{OUTPUT_PREFIX}{}", steps.len()));
        steps.push(Step {
            made_of: output.origins.clone(),
            inner: inner.to_vec(),
        });

        // These print their text as it is. Behind `xargs`, `echo` prints its input too.
        if command.program == "echo" || (command.program == "cat" && command.arguments.is_empty()) {
            output.origins.extend(command.input.origins.iter().cloned());
            return output;
        }
        self.unknown(DataOrigins::from([own]))
    }
}
