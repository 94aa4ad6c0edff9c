//! The encrypted store.
//!
//! Security property: values reach the disk only encrypted, and a file that cannot be read in full is never replaced.

pub mod backup;
mod cache;
mod contents;
mod envelope;
mod error;
pub mod forge;
pub mod git;
mod keychain;
mod rekey;
mod released;
pub mod sandbar;
mod scope;
#[allow(unsafe_code)]
mod shared_memory;
mod store;
pub mod text;

pub use contents::{Contents, Entry, GuestId, Invalid, Owner, Slot};
pub use envelope::Keeper;
pub use error::{Error, Problem};
pub use released::*;
pub use scope::{Scope, ScopeLocation};
pub use store::{Opened, Protection, Store};
