//! Makes connections.
//!
//! Security property: a connection is made only to an address that was checked.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod address;
pub mod connector;
pub mod decode;
pub mod destination;
mod error;
pub mod upstream;

pub use error::Error;
