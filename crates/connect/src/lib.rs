//! Makes hushgate's outgoing connections, for `call` and for the broker.
//!
//! A URL becomes a [`Destination`]. Its host is resolved, the addresses are checked in [`address`],
//! and [`network`] dials them. The broker does those steps through [`upstream`], which also knows
//! the user's own proxies.
//!
//! Security property: a connection is made only to an address that was checked.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod address;
pub mod decode;
mod destination;
mod error;
pub mod http;
pub mod network;
mod runtime;
pub mod tls;
pub mod upstream;

pub use destination::Destination;
pub use error::Error;
pub use runtime::block_on;
