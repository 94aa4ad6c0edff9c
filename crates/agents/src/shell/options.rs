//! Splits a program's arguments into options and operands, as `getopt_long` would.

use super::{Word, is_among};

pub struct Argument {
    /// Such as `-d` or `--data`. Empty for an operand.
    pub option: String,
    pub value: Word,
}

/// `short` has the letters, and `long` the names, of the options that take a value.
pub fn split(words: &[Word], short: &str, long: &str) -> Vec<Argument> {
    let (mut arguments, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let text = word.text.as_str();
        let mut value = |attached: &str| match attached {
            "" => words.next().cloned().unwrap_or_default(),
            attached => word.with_text(attached),
        };
        let (option, value) = match (text.strip_prefix("--"), text.strip_prefix('-')) {
            (Some(name), _) => match text.split_once('=') {
                Some((option, attached)) => (option.to_owned(), word.with_text(attached)),
                None if is_among(long, name) => (text.to_owned(), value("")),
                None => (text.to_owned(), Word::default()),
            },
            (_, Some(letters)) if !letters.is_empty() => {
                match letters.find(|letter| short.contains(letter)) {
                    Some(at) => (format!("-{}", &letters[at..=at]), value(&letters[at + 1..])),
                    None => (text.to_owned(), Word::default()),
                }
            }
            _ => (String::new(), word.clone()),
        };
        arguments.push(Argument { option, value });
    }
    arguments
}
