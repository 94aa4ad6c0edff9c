//! Messages and questions for the person at the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use hushgate_inventory::{Inventory, Warning};

/// A mistake in how the program was called, for which it exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongCall(pub String);

pub fn wrong_call(reason: impl Display) -> anyhow::Error {
    WrongCall(reason.to_string()).into()
}

pub fn is_wrong_call(error: &anyhow::Error) -> bool {
    error.is::<WrongCall>()
        || matches!(
            error.downcast_ref(),
            Some(hushgate_guests::Error::Invalid(_))
        )
}

pub fn counted(count: usize) -> String {
    format!("{count} secret{}", if count == 1 { "" } else { "s" })
}

/// Unlike `eprintln!`, it does not panic when nobody is reading.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(inventory: &Inventory, is_wanted: impl FnMut(&Warning) -> bool) {
    inventory
        .warning_lines(is_wanted)
        .iter()
        .for_each(|line| tell(format_args!("hushgate: {line}")));
}

pub fn confirm(question: &str, yes: bool) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        return Err(WrongCall(
            "nothing was changed, because there is no terminal to ask on; add --yes".to_owned(),
        )
        .into());
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        "nothing was changed"
    );
    Ok(())
}
