//! Keeps the audit log, which has one line of JSON for each use or masking of a secret.
//!
//! Security property: the log holds names, and never a value. Each text is masked before it is cut
//! to length, and a command is kept only as a hash of its masked text.

mod event;
mod file;
mod tally;

pub use self::event::{Event, Outcome};
pub use self::file::{path, read};
pub use self::tally::Tally;
