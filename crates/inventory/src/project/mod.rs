//! Describes where hushgate runs: the process's surroundings, the project's repository, and what
//! people have configured and trusted there.

pub mod config;
mod context;
pub mod git;
pub mod mycnf;
pub mod trust;

pub use self::context::Context;
