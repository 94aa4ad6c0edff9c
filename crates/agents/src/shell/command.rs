//! One program that a script starts, and simple questions about its arguments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{DataOrigins, Word};

/// A program that a script starts, with all that it is given.
pub(crate) struct Command {
    /// The program's name, without its folder.
    pub program: String,
    /// The words after the name, expanded.
    pub arguments: Vec<Word>,
    /// What it gets on its standard input.
    pub input: Word,
    /// Whether it is in a pipeline, after the first stage.
    pub reads_a_pipe: bool,
    /// The variables that the script has set by then.
    pub variables: BTreeMap<String, Word>,
    /// Where `cd` has led, from the directory that the script starts in.
    pub directory: PathBuf,
}

impl Command {
    /// Tells whether the program is one of `programs`.
    pub fn is_any(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    /// Returns the text of each argument.
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.arguments.iter().map(|word| word.text.as_str())
    }

    /// Returns the arguments that do not start with `-`.
    ///
    /// The value of an option is among them. [`split`](super::options::split) tells it apart.
    pub fn operands(&self) -> impl Iterator<Item = &str> + Clone {
        self.texts().filter(|text| !text.starts_with('-'))
    }

    /// Tells whether `word` is one of the arguments.
    pub fn has_argument(&self, word: &str) -> bool {
        self.texts().any(|text| text == word)
    }

    /// Tells whether one of `letters` is among the short options.
    pub fn has_short_option(&self, letters: &str) -> bool {
        self.texts()
            .filter_map(|text| text.strip_prefix('-'))
            .filter(|cluster| !cluster.starts_with('-'))
            .any(|cluster| cluster.contains(|letter| letters.contains(letter)))
    }

    /// Tells whether a program such as `sed` is told to change its files.
    pub fn edits_in_place(&self) -> bool {
        self.has_short_option("i") || self.texts().any(|text| text.starts_with("--in-place"))
    }

    /// Returns what the arguments and the input are made of.
    pub fn origins(&self) -> DataOrigins {
        let mut origins = self.input.origins.clone();
        for argument in &self.arguments {
            origins.extend(argument.origins.iter().cloned());
        }
        origins
    }

    /// Returns the arguments and then the input as one text, with `separator` between them.
    pub fn whole_text(&self, separator: &str) -> String {
        let mut texts: Vec<&str> = self.texts().collect();
        texts.push(&self.input.text);
        texts.join(separator)
    }
}

#[cfg(test)]
mod tests {
    use crate::shell::testing::last_command;

    #[test]
    fn a_short_option_is_found_in_a_cluster_but_not_in_a_long_option() {
        assert!(last_command("rm -fr a").has_short_option("rR"));
        assert!(!last_command("rm --force r").has_short_option("rR"));
    }

    #[test]
    fn editing_in_place_is_told_by_either_option() {
        assert!(last_command("sed -Ei s/a/b/ x").edits_in_place());
        assert!(last_command("sed --in-place=.bak s/a/b/ x").edits_in_place());
        assert!(!last_command("sed -n p x").edits_in_place());
    }
}
