//! What the rest of hushgate needs to know of one coding agent.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::AgentFiles;
use hushgate_inventory::Context;

use crate::briefing::Briefing;
use crate::doctor::Checkup;
use crate::history::History;
use crate::install::{self, InstallError, Plan, Setup};

/// A coding agent whose client hushgate can hook into.
///
/// Other programs may implement this trait, so a new method needs a default.
pub trait Agent: Sync {
    /// Returns the name that `--agent` and `hook` take, which is also that of the client's program.
    fn name(&self) -> &'static str;

    /// Returns the name that messages use, such as "Claude Code".
    fn title(&self) -> &'static str;

    /// Returns the folder in which the client keeps the user's settings.
    fn folder(&self, context: &Context) -> Option<PathBuf>;

    /// Plans the changes that wire hushgate into the client's settings. It writes nothing.
    fn install(&self, setup: &Setup) -> Result<Plan, InstallError>;

    /// Plans the changes that take hushgate out of the client's settings. It writes nothing.
    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError>;

    /// Serves `hushgate hook NAME ARGUMENTS…` on the standard streams.
    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode;

    /// Tells `doctor` what the client's settings make of the hooks, and how to try them.
    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError>;

    /// Returns where the client keeps its past sessions, and which of them are open.
    fn history(&self, context: &Context) -> History;

    /// Names the parts of that history, from the client's folder, that it never sends to a model.
    #[doc(hidden)]
    fn unsent_history(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns where the client keeps its settings, extensions and login.
    #[doc(hidden)]
    fn files(&self) -> &'static AgentFiles {
        &AgentFiles::NONE
    }

    /// Returns how a shield speaks to the client's model, if it can.
    #[doc(hidden)]
    fn briefing(&self) -> Option<&'static Briefing> {
        None
    }

    /// Returns whether `init --project` writes to settings that people usually commit.
    #[doc(hidden)]
    fn shares_project_settings(&self) -> bool {
        true
    }

    /// Returns whether the user seems to have this agent.
    fn is_present(&self, context: &Context) -> bool {
        self.folder(context).is_some_and(|folder| folder.is_dir())
            || install::on_path(context, self.name()).is_some()
    }
}
