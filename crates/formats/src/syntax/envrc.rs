//! Reads direnv's `.envrc`, a shell script of which only the assignments count.
//!
//! Security property: nothing is run. A line with a command in it gives no value.

use std::path::Path;

use hushgate_core::name;

use super::Syntax;
use super::dotenv::Dotenv;
use crate::spans::split_once;
use crate::{Field, holds};

/// The reader of `.envrc`, whose lines are split as those of an env file are.
pub(crate) struct Envrc;

impl Syntax for Envrc {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        Dotenv.fields(path, text)
    }

    fn sets_variables(&self) -> bool {
        true
    }
}

/// A variable that a shell sets.
pub struct Assignment {
    /// The variable's name.
    pub key: String,
    /// The value, without the shell's quotes.
    pub value: Vec<u8>,
}

/// Lists what a shell sets in a line such as `export A=1 B="two words"`.
pub fn assignments(line: &[u8]) -> Vec<Assignment> {
    if holds(line, b"$(") || line.contains(&b'`') {
        return Vec::new();
    }

    let mut assignments = Vec::new();
    for word in shlex::bytes::split(line).unwrap_or_default() {
        if let Some((key, value)) = split_once(&word, b'=')
            && name::is_variable(key)
        {
            assignments.push(Assignment {
                key: String::from_utf8_lossy(key).into_owned(),
                value: value.strip_suffix(b";").unwrap_or(value).to_vec(),
            });
        }
    }
    assignments
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn set_by(line: &str) -> Vec<String> {
        assignments(line.as_bytes())
            .iter()
            .map(|set| format!("{}={}", set.key, String::from_utf8_lossy(&set.value)))
            .collect()
    }

    #[test]
    fn a_line_may_set_several_variables() {
        assert_eq!(
            set_by(r#"export A=1 B="two words"; --flag=x # C=3"#),
            ["A=1", "B=two words"]
        );
    }

    #[test]
    fn a_command_or_an_open_quote_sets_nothing() {
        for line in ["A=$(pass show a)", "A=`pass` B=1", "A='open"] {
            assert_eq!(set_by(line), [""; 0], "{line}");
        }
    }

    #[test]
    fn other_commands_are_no_fields() {
        assert_eq!(
            described(&Envrc, ".envrc", "use flake\r\nexport  A='1'\r\n", ""),
            ["1 <1>"]
        );
    }
}
