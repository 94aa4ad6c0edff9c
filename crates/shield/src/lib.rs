//! Runs an agent that holds only stand-ins.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod briefing;
pub mod broker;
pub mod launch;
pub mod relay;
mod released;
pub mod sandbox;
#[cfg(test)]
mod scratch;
pub mod stand_ins;
#[cfg(target_os = "linux")]
mod view;

pub use released::*;
