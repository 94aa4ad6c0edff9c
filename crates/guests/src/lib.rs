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

use hushgate_core::quote::printable;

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

/// Safe as an argument of `ssh` or `limactl`, and as a folder's name.
fn is_name(text: &str) -> bool {
    hushgate_store::GuestId::new(text, hushgate_store::GuestId::LOCAL).is_ok()
}
