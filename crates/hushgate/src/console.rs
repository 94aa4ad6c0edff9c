//! Messages and questions for the person at the terminal.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};

use hushgate_sources::{Inventory, Warning};

/// A mistake in how the program was called, for which it exits with 2.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl Display for WrongCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

pub fn wrong_call(reason: impl Display) -> anyhow::Error {
    WrongCall(reason.to_string()).into()
}

pub fn is_wrong_call(error: &anyhow::Error) -> bool {
    error.is::<WrongCall>() || matches!(error.downcast_ref(), Some(hushgate_guests::Error::Invalid(_)))
}

pub fn counted(count: usize) -> String {
    format!("{count} secret{}", if count == 1 { "" } else { "s" })
}

/// Unlike `eprintln!`, it does not panic when nobody is reading.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(inventory: &Inventory, mut is_wanted: impl FnMut(&Warning) -> bool) {
    for warning in inventory.warnings().iter().filter(|warning| is_wanted(warning)) {
        tell(format_args!("hushgate: {}: {}", inventory.context().shorten(&warning.path), warning.message));
    }
}

pub fn confirm(question: &str, yes: bool) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        return Err(
            WrongCall("nothing was changed, because there is no terminal to ask on; add --yes".to_owned()).into()
        );
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
    Ok(())
}
