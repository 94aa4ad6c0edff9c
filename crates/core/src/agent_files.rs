//! The files that belong to one coding agent. `init`, `doctor`, the guard and the shield all read
//! this one list.

/// Relative paths, with `/` between their parts.
pub type Paths = &'static [&'static str];

/// One thing for each place that a client reads settings from.
pub struct Scoped<T> {
    /// From the agent's folder, such as `~/.claude`.
    pub user: T,
    /// From the project's root.
    pub project: T,
    /// From [`AgentFiles::managed_folder`].
    pub managed: T,
}

/// Where one agent keeps its files.
pub struct AgentFiles {
    /// The absolute path of the folder with the organisation's settings.
    pub managed_folder: &'static str,
    /// The file that `init` puts the hooks in. One that is named after hushgate holds nothing else.
    pub hooks: Scoped<&'static str>,
    /// The file that `init` registers the MCP server in. It is empty where the client has none.
    pub server: Scoped<&'static str>,
    /// The settings that hold the hooks or can switch them off, highest rank first.
    pub hook_settings: Scoped<Paths>,
    /// The field that holds a hook's shell command, if it is not called `command`.
    pub hook_command_field: Option<&'static str>,
    /// The settings in those files that can switch the hooks off under other names.
    pub switches: Switches,
    /// Every file and folder of a project that decides what the client runs or permits.
    pub project_config: Paths,
    pub home: HomeFiles,
    pub login: Login,
    /// The names that have a meaning in the agent's past sessions.
    pub history: HistoryNames,
}

/// What the agent needs of its folder in order to work inside the shield. Its history is not among
/// that.
pub struct HomeFiles {
    /// The agent gets copies of these, with stand-ins.
    pub settings: Paths,
    /// Folders of plugins, skills and the like.
    pub extensions: Paths,
}

/// How the agent logs in to its model.
pub struct Login {
    /// From the agent's folder.
    pub files: Paths,
    /// The names of variables and settings.
    pub keys: &'static [&'static str],
}

/// The settings that can switch hooks off, though their names do not say so.
///
/// The guard knows by itself each name with "hook" or "hushgate" in it. It watches for the switches
/// of all agents in the settings of each, because one client may obey another's.
pub struct Switches {
    /// The names of settings and variables that are switches wherever they are.
    pub names: &'static [&'static str],
    /// The keys of the table `hooks` that name no event.
    pub among_hooks: &'static [&'static str],
    /// The ways to switch hooks off with everyday names, written without blanks or quotes.
    pub spelled_off: &'static [&'static str],
}

impl Switches {
    /// The list of an agent that has no such settings.
    pub const NONE: Self = Self {
        names: &[],
        among_hooks: &[],
        spelled_off: &[],
    };
}

/// The names that have a meaning in an agent's past sessions.
///
/// `scan` looks for those of all agents in the history of each.
pub struct HistoryNames {
    /// The folders with snapshots of the user's shell, which a running client loads again.
    pub shell_snapshots: Paths,
    /// The files whose whole content is the path of a session's project.
    pub project_files: Paths,
    /// The JSON fields that hold the path of a session's project.
    pub project_fields: &'static [&'static str],
}

impl HistoryNames {
    /// The list of an agent that has no such names.
    pub const NONE: Self = Self {
        shell_snapshots: &[],
        project_files: &[],
        project_fields: &[],
    };
}

impl AgentFiles {
    /// The list of an agent that has no files.
    pub const NONE: Self = Self {
        managed_folder: "",
        hooks: Scoped {
            user: "",
            project: "",
            managed: "",
        },
        server: Scoped {
            user: "",
            project: "",
            managed: "",
        },
        hook_settings: Scoped {
            user: &[],
            project: &[],
            managed: &[],
        },
        hook_command_field: None,
        switches: Switches::NONE,
        project_config: &[],
        home: HomeFiles {
            settings: &[],
            extensions: &[],
        },
        login: Login {
            files: &[],
            keys: &[],
        },
        history: HistoryNames::NONE,
    };
}
