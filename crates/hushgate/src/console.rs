//! How a command speaks to the person at the terminal: messages, questions and exit codes.
//!
//! Messages and questions go to standard error, so that standard output has only the result.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_inventory::{Inventory, Warning};
use rustix::termios::{self, QueueSelector};

/// A mistake in how the program was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

/// Returns the error for a mistake in how the program was called, for which it exits with 2.
pub fn wrong_call(reason: impl Display) -> anyhow::Error {
    WrongCall(reason.to_string()).into()
}

/// Returns whether `error` is a mistake in how the program was called.
pub fn is_wrong_call(error: &anyhow::Error) -> bool {
    let is_invalid_for_a_guest = matches!(
        error.downcast_ref(),
        Some(hushgate_guests::Error::Invalid(_))
    );
    error.is::<WrongCall>() || is_invalid_for_a_guest
}

/// Returns the exit code of a command that ran to its end, and has said what went wrong.
pub fn success_if(is_well: bool) -> ExitCode {
    if is_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Returns a number of secrets in words, such as "1 secret" or "3 secrets".
pub fn secret_count(count: usize) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} secret{ending}")
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic when nobody is reading.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Prints those of the inventory's warnings that are wanted, masked.
pub fn warn(inventory: &Inventory, is_wanted: impl FnMut(&Warning) -> bool) {
    for line in inventory.warning_lines(is_wanted) {
        tell(format_args!("hushgate: {line}"));
    }
}

/// Asks a question, and fails unless a person at a terminal answers yes.
pub fn confirm(question: &str) -> anyhow::Result<()> {
    if !io::stdin().is_terminal() {
        return Err(wrong_call(
            "nothing was changed, because there is no terminal to ask on; add --yes",
        ));
    }

    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(is_yes(&answer), "nothing was changed");
    Ok(())
}

/// Asks a question whose answer is remembered, or returns `None` if no person answers.
pub fn ask(question: &str) -> Option<bool> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return None;
    }
    // An earlier program can have the terminal type for it, so what waits there is no answer.
    termios::tcflush(io::stdin(), QueueSelector::IFlush).ok()?;

    write!(io::stderr(), "hushgate: {question} [y/N] ").ok()?;
    let mut answer = String::new();
    let length = io::stdin().read_line(&mut answer).ok()?;
    (length > 0).then(|| is_yes(&answer))
}

fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

#[cfg(test)]
mod tests {
    use hushgate_guests::Error;

    use super::*;

    #[test]
    fn only_a_plain_yes_is_consent() {
        for answer in ["y\n", "YES\r\n", " Yes "] {
            assert!(is_yes(answer), "{answer:?}");
        }
        for answer in ["", "\n", "n\n", "ye\n", "yes, but\n"] {
            assert!(!is_yes(answer), "{answer:?}");
        }
    }

    #[test]
    fn a_wrong_call_is_told_from_a_failure() {
        assert!(is_wrong_call(&wrong_call("no such key")));
        assert!(is_wrong_call(&wrong_call("no such key").context("outer")));
        assert!(is_wrong_call(&Error::Invalid("a bad name".into()).into()));
        assert!(!is_wrong_call(&Error::Failed("no route".into()).into()));
        assert!(!is_wrong_call(&anyhow::anyhow!("no such key")));
    }

    #[test]
    fn only_one_secret_is_singular() {
        assert_eq!(secret_count(0), "0 secrets");
        assert_eq!(secret_count(1), "1 secret");
        assert_eq!(secret_count(2), "2 secrets");
    }
}
