//! Finds secrets, and remembers what must be known of them from one run to the next.
//!
//! Start at [`Inventory::load`], which reads every source that applies in a directory. Each folder
//! of this crate answers one question:
//!
//! | Module | Question |
//! |---|---|
//! | `project` | Where does this process run, and what have people configured and trusted there? |
//! | `format` | Which files are sources, and in which syntax? |
//! | `home` | Where do other programs keep the user's credentials? |
//! | `finding` | Which files of the whole project are sources, by their names or their content? |
//! | `search` | Which other sources may a command read, or its output show? |
//! | `inventory` | Which keys do the sources hold, and which of those are secret? |
//! | `managers` | How is a value got from a secret manager? |
//! | `rules` | To which hosts may each value go? |
//! | `set_aside` | Which values are held outside their files, by `seal` or by a shield? |
//! | `example` | What of `.env` may be published in `.env.example`? |
//! | `reports` | What was done with secrets, and what has the user been told? |
//! | `files` | How is a file read without hanging, and written without damage? |
//!
//! Security property: a source is only read, never executed, and no error or warning quotes its
//! content.
//!
//! This crate is internal to hushgate. Its API promises nothing, and may change in any release.
//! `hushgate-sources` re-exports the part that was released.

mod error;
pub mod example;
pub mod files;
#[doc(hidden)]
pub mod finding;
pub mod format;
mod home;
mod inventory;
pub mod managers;
mod project;
mod reports;
pub mod rules;
mod search;
mod set_aside;
#[cfg(test)]
mod testing;

pub use self::error::{Error, Warning, WarningKind};
pub use self::files::{is_backup_of, save};
pub use self::format::{credential_paths, is_env_file, is_source};
pub use self::inventory::{Injection, Inventory, Key, Source, Watch};
pub use self::project::{Context, config, git, mycnf, trust};
pub use self::reports::{audit, notices};
pub use self::search::{expand_pattern, sources_below};
pub use self::set_aside::{kept, sealed};
