//! Finds and removes the secrets that already sit in what agents keep of their sessions.
//!
//! [`records`] lists an agent's files, and [`projects`] tells which projects their sessions ran in.
//! [`Secrets`] has the values of those projects, and finds or scrubs them in one file at a time.
//! [`Busy`] tells which files must be left alone, because a client is using them.
//!
//! Security property: a search tells only which keys it found, and when. A file counts as scrubbed
//! only if a second search finds nothing in it.

mod busy;
mod database;
mod fields;
mod file;
mod parallel;
mod projects;
mod records;
mod secrets;
#[cfg(test)]
mod testing;
mod text;

pub use self::busy::{Busy, is_running};
pub use self::parallel::on_all_cores;
pub use self::projects::projects;
pub use self::records::{History, Record, records};
pub use self::secrets::{Period, Secrets, Sightings, widen};
