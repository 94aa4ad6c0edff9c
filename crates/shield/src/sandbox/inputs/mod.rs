//! Works out what a sandbox is given: its projects, its environment and its first sources.
//!
//! Security property: a link in a project brings in no file from outside it but an env file that a
//! person trusts, which gets stand-ins.

mod environment;
mod projects;
mod sources;

pub use self::environment::environment;
pub use self::projects::{Unfit, projects};
pub use self::sources::read_sources;
pub(crate) use self::sources::{read_optional_logins, untrusted_links};
