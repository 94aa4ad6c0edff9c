//! Keeps the paths of earlier releases compiling. Nothing in hushgate imports from here.

pub use hushgate_connect::Error;

/// The proxy that swaps stand-ins for their values.
pub mod broker {
    pub use hushgate_shield::broker::{Broker, Brokered, attach};
}
