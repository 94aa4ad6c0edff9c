//! Delivers secrets to VMs and remote hosts, through the system's `ssh` and `limactl`.
//!
//! The [`Registry`] lists the guests, a [`Machine`] runs scripts in one, and the [`Fleet`] keeps
//! them all in step with the store. [`publish`] sends a guest's commits to drupal.org.
//!
//! Security property: a value travels only on standard input, and nothing that a guest sends is
//! trusted.
//!
//! The diagnostic log may not know the store's values, and so cannot mask them. This crate logs
//! only fixed sentences, names of keys, paths and I/O errors. It never logs what a guest or a
//! server sent, and so never an [`Error`], which may quote that.

mod delivery;
mod error;
mod fleet;
mod lifecycle;
mod lima;
mod machine;
mod process;
mod profile;
pub mod publish;
mod registry;
mod repository;
mod ssh;
#[cfg(test)]
mod testing;

pub use error::{Error, Result};
pub use fleet::{Fleet, Followed};
pub use lifecycle::Keep;
pub use machine::{Machine, State};
pub use profile::{Profile, sandbar_profiles};
pub use registry::{Guest, Kind, Recipe, Registry};
pub use repository::Repository;
