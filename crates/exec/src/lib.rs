//! Runs child processes with secrets injected, and masks their output on its way out.

mod capture;
mod child;
mod excerpt;
mod filter;
mod inject;
mod lane;
mod released;
mod terminal;

pub use capture::{Captured, Ending, capture};
pub use child::{exit_like, run};
pub use filter::{Filter, Masking, Output};
pub use inject::{Injected, UnknownKey, inject, inject_for_agent};
pub use lane::copy;
pub use released::*;
