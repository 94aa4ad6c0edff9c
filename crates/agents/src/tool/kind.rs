//! What a client's tool does, and what the client calls the fields of its input.

/// A kind of tool. Each text in it is the name of a field in the tool's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// Runs a shell command, perhaps in another directory than the session's.
    Shell {
        command: &'static str,
        directory: Option<&'static str>,
    },
    /// Replaces one text in a file by another. `all` is the flag for doing so at every match.
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
        all: Option<&'static str>,
    },
    /// Writes a whole file.
    Write {
        path: &'static str,
        content: &'static str,
    },
    /// Changes one cell of a Jupyter notebook.
    Notebook,
    /// Applies a patch in the format of OpenAI's `apply_patch`.
    Patch { text: &'static str },
    /// Deletes a file.
    Delete { path: &'static str },
    /// Searches files, where no hook gets to see the results.
    Search { path: &'static str },
    /// Sends its input to the web.
    Web,
    /// Hands its input to an MCP server.
    Mcp,
    /// Does nothing that hushgate checks beforehand.
    Other,
}

impl ToolKind {
    /// The usual shell tool, whose input is only a `command`.
    pub const BASH: Self = Self::Shell {
        command: "command",
        directory: None,
    };
}
