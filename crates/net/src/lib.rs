//! HTTP calls that carry secrets.
//!
//! Security property: a connection is made only to an address that was checked, and a secret travels only to its own
//! hosts, over verified TLS or loopback.

mod call;
mod credentials;
mod exchange;
mod released;

pub use call::{Basic, Request, Response, call};
pub use exchange::{Post, exchange};
pub use released::*;
