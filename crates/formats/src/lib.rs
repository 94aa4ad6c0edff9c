//! Reads the files that hold secrets, with one reader for each syntax. Nothing here does I/O.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod classify;
pub mod credentials;
pub mod dotenv;
pub mod frame;
pub mod looks;
pub mod neighbours;
pub mod place;
pub mod reach;
pub mod record;
pub mod references;
pub mod setting;
pub mod structured;

/// The size in bytes of the largest source that is read.
pub const LARGEST_SOURCE: usize = 8 << 20;

/// Returns whether `value` is a part of `text`.
pub fn holds(text: &[u8], value: &[u8]) -> bool {
    memchr::memmem::find(text, value).is_some()
}
