//! Reads the files that hold secrets, with one reader for each syntax. Nothing here does I/O.
//!
//! | To learn | Use |
//! |---|---|
//! | Whether a file is a source, and of which syntax | [`Format`] |
//! | Which values it has, and where they are written | [`Format::fields`], [`dotenv`] |
//! | Which parts of a value are secret | [`classify`] |
//! | Which hosts a secret is meant for | [`usage`] |
//! | Whether an edit has moved a secret in an env file | [`env_file`] |
//!
//! To add a language, write a parser in `syntax/document/parsers`. For any other syntax, write a
//! module in `syntax/` that implements `Syntax`. List the files of either in `format/`.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod classify;
mod endpoint;
pub mod env_file;
mod field;
mod format;
pub mod spans;
mod syntax;
pub mod usage;

pub use endpoint::{Endpoint, Endpoints, Scheme};
pub use field::Field;
pub use format::{Format, Language, Parsed};
pub use spans::holds;
pub use syntax::{Include, dotenv, envrc, mysql};

/// The size in bytes of the largest source that is read.
pub const LARGEST_SOURCE: usize = 8 << 20;
