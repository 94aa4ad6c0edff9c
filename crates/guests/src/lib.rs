//! VMs and remote hosts, driven through the system's `ssh` and `limactl`.
//!
//! Security property: a value travels only on standard input, and nothing that a guest sends is trusted.

mod checkout;
mod delivery;
mod fleet;
mod lifecycle;
mod lima;
mod machine;
mod process;
mod profile;
pub mod publish;
mod registry;
mod repository;

pub use fleet::{Fleet, Followed};
pub use lifecycle::Keep;
pub use machine::{Machine, State};
pub use profile::{Profile, sandbar_profiles};
pub use registry::{Guest, Kind, Recipe, Registry};
pub use repository::Repository;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Store(#[from] hushgate_store::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

fn invalid<T>(reason: impl ToString) -> Result<T> {
    Err(Error::Invalid(reason.to_string()))
}

fn failed<T>(reason: impl ToString) -> Result<T> {
    Err(Error::Failed(reason.to_string()))
}

/// One line of someone else's text, with nothing in it that moves the cursor, hides or reorders.
pub fn printable(text: &str) -> String {
    let is_invisible = |c: char| matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\t') || is_invisible(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Safe as an argument of `ssh` or `limactl`, and as a folder's name.
fn is_name(text: &str) -> bool {
    hushgate_store::GuestId::new(text, hushgate_store::GuestId::LOCAL).is_ok()
}
