//! Splits a program's arguments into options and operands, as `getopt_long` would.

use std::slice;

use super::Word;

/// An option with its value, or an operand.
pub(crate) struct Argument {
    /// The option, such as `-d` or `--data`. It is empty for an operand.
    ///
    /// A cluster such as `-sS` stays whole, unless one of its letters takes a value. Then only that
    /// letter is kept.
    pub option: String,
    /// The option's value, which is empty if it takes none, or else the operand.
    pub value: Word,
}

impl Argument {
    /// Tells whether this is an operand and not an option.
    pub fn is_operand(&self) -> bool {
        self.option.is_empty()
    }

    /// Tells whether this is one of `options`.
    pub fn is_any(&self, options: &[&str]) -> bool {
        options.contains(&self.option.as_str())
    }
}

/// All the arguments of a program, in order.
pub(crate) struct SplitArguments(Vec<Argument>);

impl SplitArguments {
    /// Returns the options and the operands.
    pub fn iter(&self) -> slice::Iter<'_, Argument> {
        self.0.iter()
    }

    /// Returns the text of each operand.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.values(&[""])
    }

    /// Returns the text of each value that is given to one of `options`.
    pub fn values(&self, options: &[&str]) -> impl Iterator<Item = &str> {
        self.iter()
            .filter(|argument| argument.is_any(options))
            .map(|argument| argument.value.text.as_str())
    }
}

/// Splits `words` into options and operands.
///
/// `short` has the letters, and `long` the names, of the options that take a value.
pub(crate) fn split(words: &[Word], short: &str, long: &[&str]) -> SplitArguments {
    let mut arguments = Vec::new();
    let mut rest = words.iter();

    while let Some(word) = rest.next() {
        let argument = if word.text.starts_with("--") {
            long_option(word, long, &mut rest)
        } else if word.text.starts_with('-') && word.text != "-" {
            short_option(word, short, &mut rest)
        } else {
            Argument {
                option: String::new(),
                value: word.clone(),
            }
        };
        arguments.push(argument);
    }
    SplitArguments(arguments)
}

/// Reads `--name`, `--name=value` or `--name value`, whose value it takes from `rest`.
fn long_option(word: &Word, with_value: &[&str], rest: &mut slice::Iter<Word>) -> Argument {
    if let Some((option, attached)) = word.text.split_once('=') {
        return Argument {
            option: option.to_owned(),
            value: word.with_text(attached),
        };
    }

    let value = match word.text.strip_prefix("--") {
        Some(name) if with_value.contains(&name) => rest.next().cloned().unwrap_or_default(),
        _ => Word::default(),
    };
    Argument {
        option: word.text.clone(),
        value,
    }
}

/// Reads `-abc`, `-abcVALUE` or `-abc VALUE`, whose value it takes from `rest`.
fn short_option(word: &Word, with_value: &str, rest: &mut slice::Iter<Word>) -> Argument {
    let mut letters = word.text.chars();
    let Some(letter) = letters.find(|&letter| with_value.contains(letter)) else {
        return Argument {
            option: word.text.clone(),
            value: Word::default(),
        };
    };

    let value = match letters.as_str() {
        "" => rest.next().cloned().unwrap_or_default(),
        attached => word.with_text(attached),
    };
    Argument {
        option: format!("-{letter}"),
        value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::testing::{describe, last_command};

    fn split_line(line: &str) -> SplitArguments {
        split(
            &last_command(&format!("program {line}")).arguments,
            "dH",
            &["data"],
        )
    }

    #[test]
    fn a_value_is_found_however_it_is_attached() {
        for line in [
            "-d x y",
            "-dx y",
            "-sSd x y",
            "-sSdx y",
            "--data x y",
            "y --data=x",
        ] {
            let arguments = split_line(line);

            assert!(arguments.values(&["-d", "--data"]).eq(["x"]), "{line}");
            assert!(arguments.operands().eq(["y"]), "{line}");
        }
    }

    #[test]
    fn an_option_without_a_value_takes_no_operand() {
        let arguments = split_line("-sS a --silent b - -- c");

        assert!(arguments.operands().eq(["a", "b", "-", "c"]));
        assert_eq!(arguments.values(&["-sS", "--silent", "--"]).count(), 3);
    }

    #[test]
    fn a_value_may_look_like_an_option_or_be_missing() {
        assert!(split_line("-d -H x").values(&["-d"]).eq(["-H"]));
        assert!(split_line("-éd").values(&["-d"]).eq([""]));
        assert!(split_line("--data= x").operands().eq(["x"]));
    }

    #[test]
    fn an_attached_value_keeps_its_origins() {
        for line in ["-d$KEY", "--data=$KEY"] {
            let arguments = split_line(line);

            assert_eq!(describe(&arguments.0[0].value.origins), ["$KEY"]);
        }
    }
}
