//! The files that belong to one coding agent. `init`, `doctor`, the guard and the shield all read this one list.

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
    /// Every file and folder of a project that decides what the client runs or permits.
    pub project_config: Paths,
    pub home: HomeFiles,
    pub login: Login,
}

/// What the agent needs of its folder in order to work inside the shield. Its history is not among that.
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
        project_config: &[],
        home: HomeFiles {
            settings: &[],
            extensions: &[],
        },
        login: Login {
            files: &[],
            keys: &[],
        },
    };
}
