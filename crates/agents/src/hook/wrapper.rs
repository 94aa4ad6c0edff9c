//! Rewrites an agent's shell command so that it runs through [`super::shell_filter`].
//!
//! This is for clients that let no hook replace all of a command's output.

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;

use crate::install;

/// The length of the longest wrapped command. Linux limits one argument to 128 KiB.
const LONGEST_WRAPPED: usize = 100_000;

/// Returns the program and the arguments that run `command` with its output masked.
pub fn words(context: &Context, agent: &str, command: &str) -> Result<Vec<String>, Failure> {
    let program = install::this_program(context)?;
    let words = [install::as_text(&program)?, "hook", agent, "shell", command];
    Ok(words.map(str::to_owned).into())
}

/// Joins `words` into a line for a shell.
pub fn line(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quoted(word)).collect();
    quoted.join(" ")
}

/// Returns whether `command` has something to run, and is short enough to be wrapped.
///
/// A wrapped command can have the original in it twice.
pub fn fits(command: &str) -> bool {
    !command.trim().is_empty() && quoted(command).len() + command.len() < LONGEST_WRAPPED
}

/// Quotes `text` as one word for a shell.
///
/// `shlex` will not do: Codex reads a command itself, and gives up on a backslash outside quotes.
pub fn quoted(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(needs_no_quotes) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', "'\"'\"'"))
}

fn needs_no_quotes(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/._-".contains(&byte)
}

/// Returns the word that starts hushgate in a shell: its name if `PATH` has it, or else its path.
pub fn own_command(context: &Context) -> String {
    const NAME: &str = "hushgate";
    if install::on_path(context, NAME).is_some() {
        return NAME.to_owned();
    }

    match install::this_program(context) {
        Ok(program) => quoted(program.to_str().unwrap_or(NAME)),
        Err(error) => {
            debug!("could not find this program's path", cause = &error);
            NAME.to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_line_as_the_same_words() {
        let words = ["/bin/a-b_c.d", "", "it's", "$(a) `b` \\ \"c\"\n*"].map(str::to_owned);

        assert_eq!(shlex::split(&line(&words)).unwrap(), words);
    }

    #[test]
    fn a_quote_is_written_without_a_backslash() {
        assert_eq!(quoted("it's"), r#"'it'"'"'s'"#);
        assert_eq!(quoted("/bin/ls"), "/bin/ls");
    }

    #[test]
    fn a_command_fits_unless_it_is_blank_or_too_long_once_quoted() {
        assert!(fits(&"x".repeat(LONGEST_WRAPPED / 2 - 1)));
        assert!(!fits(&"x".repeat(LONGEST_WRAPPED / 2)));
        assert!(!fits(&"'".repeat(LONGEST_WRAPPED / 5)));
        assert!(!fits(" \n"));
    }
}
