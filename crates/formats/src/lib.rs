//! Reads the files that hold secrets, with one reader for each syntax. Nothing here does I/O.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod classify;
pub mod env_file;
mod format;
pub mod spans;
mod syntax;
pub mod usage;

pub use format::Format;
pub use syntax::{Field, dotenv, mysql};
pub use syntax::{fields, git_credentials, netrc, pgpass};

/// The size in bytes of the largest source that is read.
pub const LARGEST_SOURCE: usize = 8 << 20;

/// Returns whether `value` is a part of `text`.
pub fn holds(text: &[u8], value: &[u8]) -> bool {
    memchr::memmem::find(text, value).is_some()
}
