//! Keeps secrets in an encrypted file, each for one owner and one scope.
//!
//! A [`Store`] is the file with its key, and [`Contents`] is what it holds. The [`text`],
//! [`backup`] and [`sandbar`] modules move contents in and out, and [`git`] gives tokens to git.
//!
//! Security property: values reach the disk only encrypted, and a file that cannot be read in full
//! is never replaced.
//!
//! The diagnostic log may not know the store's values, and so cannot mask them. This crate logs
//! only fixed sentences, names of keys, paths and I/O errors.

pub mod backup;
mod cache;
mod contents;
mod envelope;
mod error;
pub mod forge;
pub mod git;
mod key;
mod keychain;
mod rekey;
mod released;
pub mod sandbar;
mod scope;
#[allow(unsafe_code)]
mod shared_memory;
mod slot;
mod store;
#[cfg(test)]
mod testing;
pub mod text;
#[allow(unsafe_code)]
mod volatile;

pub use contents::{Contents, Entry};
pub use envelope::Keeper;
pub use error::{Error, Invalid, Problem};
pub use released::*;
pub use scope::{Scope, ScopeLocation};
pub use slot::{GuestId, Owner, Slot};
pub use store::{Opened, Protection, Store};
#[doc(hidden)]
pub use volatile::Volatile;
