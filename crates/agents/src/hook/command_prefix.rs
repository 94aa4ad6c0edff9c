//! Tells whether one of the user's permission rules may be about a command.
//!
//! Security property: it errs towards yes. A client matches its rules against the wrapper, so a
//! command that a rule forbids would run if it were wrapped.

use std::path::Path;

/// The signs that quote or escape in a shell.
const QUOTES: [char; 3] = ['\'', '"', '\\'];

/// The words that a command must start with for a rule to apply.
#[derive(Debug, PartialEq, Eq)]
pub struct CommandPrefix {
    /// For each word, its alternatives. In one of those, a `*` matches whatever follows.
    pub words: Vec<Vec<String>>,
}

impl CommandPrefix {
    /// Makes the prefix of every command that runs `program`.
    pub fn of_program(program: &str) -> Self {
        Self {
            words: vec![vec![program.to_owned()]],
        }
    }

    /// Returns whether the words may stand in a row anywhere in `command`.
    pub fn may_match(&self, command: &str) -> bool {
        // The command is split more finely than a shell would, so only plain words can be found.
        let plain = self.words.iter().take_while(|word| are_plain(word)).count();
        let wanted = &self.words[..plain];
        if wanted.is_empty() {
            return true;
        }

        let unquoted = command.replace(QUOTES, "");
        let mut words: Vec<&str> = unquoted.split(is_separator).collect();
        words.retain(|word| !word.is_empty());
        words
            .windows(wanted.len())
            .any(|row| matches_row(wanted, row))
    }
}

fn is_separator(sign: char) -> bool {
    sign.is_whitespace() || ";|&()`<>".contains(sign)
}

fn are_plain(alternatives: &[String]) -> bool {
    alternatives
        .iter()
        .all(|word| !word.contains(is_separator) && !word.contains(QUOTES))
}

fn matches_row(wanted: &[Vec<String>], row: &[&str]) -> bool {
    wanted
        .iter()
        .zip(row)
        .all(|(alternatives, word)| alternatives.iter().any(|one| is_alike(one, word)))
}

/// Returns whether `word` matches `wanted`, in whichever folder either is.
fn is_alike(wanted: &str, word: &str) -> bool {
    match wanted.split_once('*') {
        Some((start, _)) => word.starts_with(start),
        None => Path::new(wanted).file_name() == Path::new(word).file_name(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(words: &[&str]) -> CommandPrefix {
        let words = words.iter().map(|&word| vec![word.to_owned()]).collect();
        CommandPrefix { words }
    }

    #[test]
    fn it_matches_in_any_part_of_a_command_however_that_is_quoted() {
        let push = prefix(&["git", "push"]);

        for command in ["git push", "a&&/usr/bin/git  p'us'h", "x=$(g\\it \"push\")"] {
            assert!(push.may_match(command), "{command}");
        }
        for command in ["", "git", "git status push", "git pushy"] {
            assert!(!push.may_match(command), "{command}");
        }
    }

    #[test]
    fn a_star_matches_the_rest_of_a_word() {
        assert!(CommandPrefix::of_program("py*").may_match("python3 a.py"));
        assert!(!CommandPrefix::of_program("py*").may_match("ruby a.rb"));
    }

    #[test]
    fn words_that_cannot_be_looked_for_count_as_found() {
        assert!(prefix(&[]).may_match("ls"));
        assert!(prefix(&["my tool"]).may_match("ls"));
        assert!(prefix(&["git", "a b", "c"]).may_match("git status"));
        assert!(!prefix(&["git", "a b"]).may_match("ls"));
    }
}
