//! Keeps the paths of earlier releases compiling. Nothing in hushgate imports from here.

pub use hushgate_platform::os::expect_short_run;
pub use hushgate_platform::programs::report_no_start;

/// Turns errors and panics into reasons to withhold output.
pub mod failure {
    pub use hushgate_platform::failure::{Failure, attempt, silence_panic_messages};
}

/// Runs a command where it sees only stand-ins.
pub mod sandbox {
    #[cfg(target_os = "linux")]
    pub use hushgate_shield::sandbox::mount_projects;
    pub use hushgate_shield::sandbox::{Ended, INSIDE, MOUNT, Plan, Start, inside, old_node, run};

    /// What the sandbox shows of the home folder.
    pub mod home {
        pub use hushgate_shield::sandbox::home::{caches, is_too_wide, programs, settings};
    }

    /// What a sandbox is started with.
    pub mod setting {
        pub use hushgate_shield::sandbox::inputs::{Unfit, environment, projects, read_sources};
    }
}
