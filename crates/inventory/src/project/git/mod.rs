//! Answers questions about a repository whose files an agent may have written.
//!
//! `reader` parses the repository in this process. The other modules start git.
//!
//! Security property: a blob is believed only if it has its hash and lies in the repository's own
//! files, with no link on the way.

mod index;
mod layout;
mod listing;
mod reader;
mod run;
mod settings;
mod unchanged;

pub(crate) use self::index::tracked_files;
pub use self::index::{is_tracked, staged};
pub use self::layout::{Folders, Layout};
pub use self::listing::{Setting, all_settings};
pub use self::reader::{Listing, Reader, SIGHT_MARGIN, Sight, Staged};
pub use self::settings::configured_paths;
pub use self::unchanged::has_bytes;
pub(crate) use self::unchanged::unchanged_among;
