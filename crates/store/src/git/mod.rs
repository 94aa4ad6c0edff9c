//! Gives git the stored token of the folder that it works in.
//!
//! For each host that has a token, hushgate is git's only helper, so that no other is asked to save
//! that token. Where no token applies, it passes the request on to the helpers that git would have
//! asked. [`Wiring`] sets that up, and a [`Request`] is one call of the helper.
//!
//! Security property: a token goes only to its own host, and only from a working tree in its scope.

mod config;
mod include;
mod request;
mod wiring;

pub use request::Request;
pub use wiring::{Wiring, config_quoted};
