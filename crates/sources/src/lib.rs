//! Finds secrets. A source is only read, never executed, and no error or warning quotes its content.

pub mod audit;
mod backup;
mod classify;
pub mod config;
mod context;
mod credentials;
pub mod disguise;
pub mod dotenv;
mod error;
pub mod example;
pub mod files;
mod format;
#[doc(hidden)]
pub mod git;
mod inventory;
mod kept;
pub mod mycnf;
mod named;
pub mod notices;
mod record;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod save;
pub mod sealed;
mod setting;
mod structured;
pub mod trust;
mod watch;
mod weak;

#[doc(hidden)]
pub use backup::is_backup_of;
pub use classify::Class;
pub use context::Context;
pub use error::{Error, Warning, WarningKind};
pub use format::{credential_paths, is_env_file, is_source};
pub use inventory::{Injection, Inventory, Key, Source};
pub use named::{expand_pattern, sources_below};
#[doc(hidden)]
pub use record::is_environment_record;
pub use watch::Watch;
