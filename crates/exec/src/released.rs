//! Keeps the paths of earlier releases compiling. Nothing in hushgate imports from here.

use std::io;
use std::process::{Command, ExitStatus};

pub use hushgate_platform::os::expect_short_run;
pub use hushgate_platform::programs::report_no_start;

use crate::{Background, Filter};

/// Runs `command` with its output filtered, and returns when it ends.
///
/// The output of a process that it leaves behind is filtered too, unless the caller `has_threads`
/// that the filter shares locks with.
pub fn run(command: Command, filter: &mut dyn Filter, has_threads: bool) -> io::Result<ExitStatus> {
    let background = if has_threads {
        Background::CutOff
    } else {
        Background::Filtered
    };
    crate::run_filtered(command, filter, background)
}

/// Turns errors and panics into reasons to withhold output.
pub mod failure {
    pub use hushgate_platform::failure::{Failure, attempt, silence_panic_messages};
}

/// Runs a command where it sees only stand-ins.
pub mod sandbox {
    use std::io;
    use std::net::TcpListener;
    use std::process::ExitCode;

    use hushgate_platform::os;
    pub use hushgate_shield::sandbox::{Ended, INSIDE, MOUNT, Plan, Start, old_node};
    use hushgate_shield::stand_ins::Shared;

    /// The agents' files that [`run`] protects, since its callers name none.
    const AGENT_FILES: &[&str] = &[
        ".claude",
        ".codex",
        ".cursor",
        ".gemini",
        ".opencode",
        ".github/hooks",
        ".github/copilot",
        ".mcp.json",
        "opencode.json",
        "opencode.jsonc",
        "hushgate.toml",
    ];

    /// Runs the command of `plan`.
    ///
    /// `serve` gets the socket for the broker, if the sandbox has a network of its own.
    pub fn run(
        plan: Plan,
        stand_ins: &Shared,
        serve: impl FnOnce(TcpListener),
    ) -> io::Result<Ended> {
        let kept = stand_ins.lock().keep_below(&plan.projects);
        kept.map_err(io::Error::other)?;
        let noted = stand_ins.lock().note_compose_files();
        noted.map_err(io::Error::other)?;

        let finished =
            hushgate_shield::sandbox::run_protecting(plan, AGENT_FILES, stand_ins, serve)?;
        Ok(finished.ended)
    }

    /// Takes the last steps inside the sandbox. `channel` is the descriptor that was handed down.
    #[allow(unsafe_code)]
    pub fn inside(channel: i32) -> io::Result<ExitCode> {
        // SAFETY: callers of this signature have always had to give up the descriptor.
        let channel = unsafe { os::inherited(channel) }?;
        hushgate_shield::sandbox::inside(channel)
    }

    /// Mounts the views of `projects`, and then runs `next` in this process's place.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub fn mount_projects(
        channel: i32,
        projects: &[std::path::PathBuf],
        next: &[std::ffi::OsString],
    ) -> io::Result<std::convert::Infallible> {
        // SAFETY: callers of this signature have always had to give up the descriptor.
        let channel = unsafe { os::inherited(channel) }?;
        hushgate_shield::sandbox::mount_projects(channel, projects, next)
    }

    /// What the sandbox shows of the home folder.
    pub mod home {
        pub use hushgate_shield::sandbox::home::{caches, is_too_wide, programs, settings};
    }

    /// What a sandbox is started with.
    pub mod setting {
        pub use hushgate_shield::sandbox::inputs::{Unfit, environment, projects, read_sources};
    }
}
