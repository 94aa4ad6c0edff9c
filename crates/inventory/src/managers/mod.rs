//! Gets values from secret managers, through the user's own tools and logins.
//!
//! | File | Job |
//! |---|---|
//! | `request` | Says which tool is asked for what, and with which arguments. |
//! | `session` | Makes each request once, and several at a time. |
//! | `launcher` | Finds a tool outside the project, and chooses its environment. |
//! | `process` | Runs it within limits of time and size. |
//! | `answer` | Takes a value from its output, or says why there is none. |
//! | `dotenvx` | Decrypts dotenvx's values, which needs no tool. |
//! | `memory` | Remembers values for the hooks, in memory and for a limited time. |
//!
//! `inventory::managed` decides what is asked for, and turns the answers into keys.
//!
//! Security property: no shell reads a reference, and no failure quotes what a tool has printed.

mod answer;
pub(crate) mod dotenvx;
pub(crate) mod launcher;
pub(crate) mod memory;
mod process;
mod request;
mod session;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

pub(crate) use self::answer::{Problem, value_in};
pub use self::launcher::Launcher;
pub(crate) use self::request::{FileText, Request};
pub(crate) use self::session::Outcome;
pub use self::session::Session;
pub use crate::inventory::Review;

/// Which values a command needs.
#[derive(Clone, Copy, Default)]
pub struct Demand<'d> {
    /// The only keys that it gets, if it is limited to some.
    pub only: Option<&'d [String]>,
    pub exported: Exported,
    /// The folders beside the project that an agent can change. No tool is taken from them.
    pub writable: &'d [PathBuf],
    /// Ends the waiting when it is set.
    pub is_cancelled: Option<&'d AtomicBool>,
}

/// What becomes of a key that the environment has too.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Exported {
    /// The command gets the manager's value.
    #[default]
    Loses,
    /// The command gets the environment's value, so the manager is not asked.
    Wins,
}

/// The keys that could not be resolved, as masked lines that name each key and its tool.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n  "))]
pub struct Failures(pub Vec<String>);

/// What is known of a key whose value a manager has, without asking the manager.
pub struct Described {
    /// The manager's name, or `alias` for a value that is made from other such keys.
    pub manager: &'static str,
    /// Whether a person has accepted it as it stands.
    pub is_trusted: bool,
}

impl Described {
    /// Returns the word for whether it is trusted.
    pub fn state(&self) -> &'static str {
        if self.is_trusted {
            "trusted"
        } else {
            "untrusted"
        }
    }
}
