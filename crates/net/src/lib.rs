//! Makes HTTP calls that carry secrets.
//!
//! [`call`] is what an agent asks for: it names keys, and gets a masked response. [`exchange`] is a
//! request of hushgate's own.
//!
//! Security property: a connection is made only to an address that was checked, and a secret
//! travels only to its own hosts, over verified TLS or loopback.

mod call;
mod direct;
mod exchange;
mod released;

pub use call::{Basic, Request, Response, call};
pub use exchange::{Post, exchange};
pub use released::*;

/// The `User-Agent` of a request that sets none.
const USER_AGENT: &str = concat!("hushgate/", env!("CARGO_PKG_VERSION"));
