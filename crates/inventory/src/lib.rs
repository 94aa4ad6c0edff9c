//! Finds secrets.
//!
//! Security property: a source is only read, never executed, and no error or warning quotes its
//! content.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.

pub mod audit;
mod backup;
pub mod config;
mod context;
mod error;
pub mod example;
pub mod files;
pub mod format;
pub mod git;
mod inventory;
pub mod kept;
pub mod mycnf;
mod named;
pub mod notices;
pub mod rules;
pub mod save;
pub mod sealed;
pub mod trust;
mod watch;
mod weak;

pub use backup::is_backup_of;
pub use context::Context;
pub use error::{Error, Warning, WarningKind};
pub use format::{credential_paths, is_env_file, is_source};
pub use inventory::{Injection, Inventory, Key, Source};
pub use named::{expand_pattern, sources_below};
pub use watch::Watch;
