//! The paths that earlier releases gave to finding secrets and to stand-ins.
//!
//! The code is in `hushgate-formats`, `hushgate-inventory` and `hushgate-shield`.

mod released;

pub use released::*;
