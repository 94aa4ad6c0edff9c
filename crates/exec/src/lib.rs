//! Child processes: with output that is masked on its way out, or in a sandbox.

mod capture;
mod child;
mod excerpt;
pub mod failure;
mod filter;
mod inject;
mod lane;
#[allow(unsafe_code)]
mod os;
pub mod sandbox;
mod terminal;

pub use capture::{Captured, Ending, capture};
pub use child::{exit_like, report_no_start, run};
pub use filter::{Filter, Masking, Output};
pub use inject::{Injected, UnknownKey, inject, inject_for_agent};
pub use lane::copy;
pub use os::expect_short_run;
