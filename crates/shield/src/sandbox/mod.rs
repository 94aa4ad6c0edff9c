//! Runs a command where it sees stand-ins, its project, the system's programs and little else.
//!
//! A [`Plan`] says what the sandbox shows, and [`inputs`] and [`home`] work out its parts.
//! [`run_protecting`] carries it out, with bubblewrap and the view on Linux, and with sandbox-exec
//! on macOS. On both, this program runs once more [`inside`] the sandbox, where it receives a
//! [`Start`] and becomes the command.
//!
//! Security property: if any part cannot be set up, the command does not run.

pub mod home;
pub mod inputs;
mod inside;
#[cfg(target_os = "linux")]
mod linux;
// It calls nothing that only macOS has, so tests compile it everywhere.
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code))]
mod macos;
mod node_version;
pub(crate) mod protected;
mod start;

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

pub use self::inside::{inside, inside_adding};
#[cfg(target_os = "linux")]
pub(crate) use self::linux::descriptors;
#[cfg(target_os = "linux")]
pub use self::linux::{mount_projects, run_protecting};
#[cfg(not(target_os = "linux"))]
pub use self::macos::run_protecting;
pub use self::node_version::old_node;
pub use self::start::Start;
use crate::stand_ins::Environment;
#[cfg(target_os = "linux")]
pub use crate::view::serve_as_helper as raise_events;

/// The program's hidden command that takes the last steps inside the sandbox.
pub const INSIDE: &str = "shield-inside";

/// The program's hidden command that mounts the views.
pub const MOUNT: &str = "shield-mount";

/// The program's hidden command that raises inotify's events in the sandbox.
pub const ECHO: &str = "shield-echo";

/// The folder in which the files that a sandbox is given are programs.
pub(crate) const PROGRAMS: &str = "/run/hushgate/bin";

/// All that a sandbox shows, and the command that runs in it.
pub struct Plan {
    /// The folders that the command may change. The first is the project.
    pub projects: Vec<PathBuf>,
    /// The user's home folder.
    pub home: PathBuf,
    /// The folder that the command gets in place of the home folder.
    pub own_home: PathBuf,
    /// The files and folders that the command may also read.
    pub read_only: Vec<PathBuf>,
    /// The files in `read_only` folders that the command must not read.
    pub hidden: Vec<PathBuf>,
    /// The folders that the command may write to, but whose changes stay in the sandbox.
    pub layered: Vec<PathBuf>,
    /// The files with the agent's login, which it must be able to renew.
    pub writable_files: Vec<PathBuf>,
    /// The command's environment, which has its stand-ins already.
    pub environment: Environment,
    /// What is done inside the sandbox.
    pub start: Start,
}

/// How the command in a sandbox ended.
pub struct Ended {
    /// The command's exit status.
    pub status: ExitStatus,
    /// Why writes were refused, which the command learns only as an error's number.
    pub refusals: Vec<String>,
}

/// How the command ended, and all that the person should then be told.
pub struct Finished {
    /// The command's exit status, and the writes that were refused.
    pub ended: Ended,
    /// Why reads were refused.
    pub refused_reads: Vec<String>,
    /// The files that may have been left with a cover in a value's place.
    pub maybe_covered: Vec<PathBuf>,
}

/// Returns whether `path` is one of the `projects`, or is in one.
pub(crate) fn is_in_a_project(path: &Path, projects: &[PathBuf]) -> bool {
    projects.iter().any(|root| path.starts_with(root))
}

#[cfg(test)]
impl Plan {
    /// Returns a plan that shows only `top/project`, to a user whose home is `top/home`.
    fn below(top: &Path) -> Self {
        Self {
            projects: vec![top.join("project")],
            home: top.join("home"),
            own_home: top.join("own-home"),
            read_only: Vec::new(),
            hidden: Vec::new(),
            layered: Vec::new(),
            writable_files: Vec::new(),
            environment: Environment::new(),
            start: Start {
                directory: top.join("project"),
                command: vec!["true".into()],
                files: Vec::new(),
                confined_port: None,
            },
        }
    }
}
