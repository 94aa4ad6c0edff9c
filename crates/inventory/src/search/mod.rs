//! Finds the sources outside the project's own folders that a command, or its output, points at.

mod command;
mod output;
mod programs;
mod walk;

pub(crate) use self::command::in_command;
pub(crate) use self::output::in_output;
pub(crate) use self::walk::is_projects_own;
pub use self::walk::{expand_pattern, sources_below};

/// The system's own limit on the length of a path.
const LONGEST_PATH: usize = 4096;
