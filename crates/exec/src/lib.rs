//! Runs child processes with secrets injected, and masks their output on its way out.
//!
//! [`inject`] prepares a command's environment. [`Masking`] is the [`Filter`] that its output goes
//! through, either on the way to this process's own output, or into memory by [`capture`].

#[allow(unsafe_code)]
mod background;
mod capture;
mod child;
mod excerpt;
mod filter;
mod inject;
mod lane;
#[allow(unsafe_code)]
mod mapped;
mod masking;
mod relay;
mod released;
mod terminal;

#[doc(hidden)]
pub use background::Background;
pub use capture::{Captured, Ending, capture};
pub use child::exit_like;
#[doc(hidden)]
pub use child::run_filtered;
pub use filter::{Filter, Output};
pub use inject::{Injected, UnknownKey, inject, inject_for_agent};
pub use lane::copy;
pub use masking::Masking;
pub use released::*;
