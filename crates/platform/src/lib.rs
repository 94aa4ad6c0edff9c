//! Files, processes and the diagnostic log.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod disk;
pub mod failure;
pub mod log;
#[allow(unsafe_code)]
pub mod os;
pub mod programs;
