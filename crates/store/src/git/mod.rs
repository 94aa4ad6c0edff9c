//! Scoped tokens as git's credentials.
//!
//! For each host that has a token, hushgate is git's only helper, so that no other is asked to save that token. Where
//! no token applies, it passes the request on to the helpers that git would have asked.
//!
//! Security property: a token goes only to its own host, and only from a working tree in its scope.

mod helper;
mod helpers;
mod wiring;

pub use helper::Request;
pub use wiring::{Wiring, config_quoted};
