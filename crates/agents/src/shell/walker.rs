//! The state of a shell while its script is read, and the bounds on that work.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::PathBuf;

use super::functions::{Definition, Shadowed};
use super::{DataOrigins, Script, Word, tree};

/// The longest text that is parsed. Past any of these bounds a script counts as unclear.
const LONGEST_SCRIPT: usize = 256 << 10;
/// How many bytes are parsed in all, with the texts of `eval`, `sh -c` and functions.
const MOST_PARSED: usize = 4 * LONGEST_SCRIPT;
/// What starting the parser counts for, so that many short texts reach the bound too.
const COST_OF_A_PARSE: usize = 64;
/// How deep statements, words and launchers may lie inside each other.
const DEEPEST: usize = 64;
/// How many statements, words and launchers are read.
const MOST_STEPS: usize = 20_000;

/// Goes through a script as a shell would, and records in a [`Script`] what it would do.
///
/// Its methods are in the modules beside this one, by the part of the language that they read.
/// Each that reads something which runs takes its standard input, and returns its standard output.
/// Their `text` is always the script that the nodes were parsed from.
#[derive(Default)]
pub(super) struct Walker {
    /// What has been found so far.
    pub script: Script,
    /// The variables that the script has set.
    pub variables: BTreeMap<String, Word>,
    /// The origins of each text that only running would tell, by the number in its made-up name.
    pub unknowns: Vec<DataOrigins>,
    /// The body of each function and alias.
    pub functions: BTreeMap<String, String>,
    /// Each definition of a function, in order.
    pub definitions: Vec<Definition>,
    /// The variables that the running functions hide with their own.
    pub shadowed: Vec<Shadowed>,
    /// The unknown texts that are whole lines of files or of the environment.
    pub whole_lines: BTreeSet<String>,
    /// The working directory, from the one that the script starts in.
    pub directory: PathBuf,
    /// Where `cd -` leads.
    pub previous_directory: PathBuf,
    /// Where `popd` leads, last first.
    pub pushed_directories: Vec<PathBuf>,
    /// The targets that redirections such as `exec 3>…` have opened, by their numbers.
    pub descriptors: BTreeMap<String, Word>,
    /// Whether what is being read is in a pipeline, after the first stage.
    pub reads_a_pipe: bool,
    /// Whether what is being read may be skipped, or is in a subshell, so that older values of
    /// variables may live on.
    pub is_uncertain: bool,
    /// What each command's output is made of, if the script is read for a [`Trace`](super::Trace).
    pub steps_traced: Option<Vec<super::Step>>,
    depth: usize,
    steps: usize,
    parsed: usize,
}

impl Walker {
    /// Parses `text`, and reads it as a script of the current shell.
    pub fn run(&mut self, text: &str, input: &Word) -> Word {
        self.parsed += text.len() + COST_OF_A_PARSE;
        if text.len() <= LONGEST_SCRIPT
            && self.parsed <= MOST_PARSED
            && let Some(tree) = tree::parse(text)
        {
            if let Some(joined) = tree::with_words_joined(&tree, text) {
                return self.nested(|this| this.run(&joined, input));
            }
            self.script.is_unclear |= tree.root_node().has_error();
            return self.statement(tree.root_node(), text, input, &[]);
        }

        self.script.is_unclear = true;
        Word::default()
    }

    /// Calls `read` one level deeper, unless a bound has been reached.
    ///
    /// Every recursion goes through here, so no script can exhaust the stack.
    pub fn nested(&mut self, read: impl FnOnce(&mut Self) -> Word) -> Word {
        self.steps += 1;
        if self.depth == DEEPEST || self.steps > MOST_STEPS {
            self.script.is_unclear = true;
            return Word::default();
        }

        self.depth += 1;
        let output = read(self);
        self.depth -= 1;
        output
    }

    /// Calls `read` for a part of the script that may not run.
    pub fn uncertain(&mut self, read: impl FnOnce(&mut Self) -> Word) -> Word {
        let was_uncertain = mem::replace(&mut self.is_uncertain, true);
        let output = read(self);
        self.is_uncertain = was_uncertain;
        output
    }

    /// Calls `read` for a part of the script that runs in a shell of its own.
    pub fn in_subshell(&mut self, read: impl FnOnce(&mut Self) -> Word) -> Word {
        let directory = self.directory.clone();
        let output = self.uncertain(read);
        self.directory = directory;
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_everyday_script_is_clear() {
        assert!(!Script::parse("").is_unclear);
        assert!(!Script::parse("cd api && npm test 2>&1 | tail -20").is_unclear);
    }

    #[test]
    fn a_script_with_a_mistake_is_unclear_but_still_read() {
        let script = Script::parse("ls; echo \"unclosed");

        assert!(script.is_unclear);
        assert_eq!(script.commands[0].program, "ls");
    }

    #[test]
    fn a_script_past_a_bound_is_unclear() {
        let too_long = format!("echo {}", "x".repeat(LONGEST_SCRIPT));
        let too_deep = format!("{}ls{}", "( ".repeat(DEEPEST), " )".repeat(DEEPEST));
        let too_many_steps = "ls a b c d e f\n".repeat(MOST_STEPS / 8);
        let endless = "f() { f; f; }; f".to_owned();

        for text in [too_long, too_deep, too_many_steps, endless] {
            assert!(Script::parse(&text).is_unclear, "{}", &text[..16]);
        }
    }
}
