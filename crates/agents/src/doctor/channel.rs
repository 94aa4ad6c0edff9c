//! Names the ways in which a secret gets out of a session.

/// A way in which a secret could reach the model, or a host that should not have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The output of a command that succeeds.
    Command,
    /// The output of a command that fails.
    FailingCommand,
    /// The output of a command that has not ended yet.
    RunningCommand,
    /// Output that is so long that the client cuts it or saves it to a file.
    LargeOutput,
    /// The content of a file that the agent reads.
    FileRead,
    /// The result of an MCP server's tool.
    McpResult,
    /// The error of an MCP server's tool.
    McpError,
    /// What the user types or pastes.
    Prompt,
    /// A command that sends a secret over the network.
    Guard,
}

/// The channels that carry the output of a command.
pub const COMMANDS: &[Channel] = &[
    Channel::Command,
    Channel::FailingCommand,
    Channel::RunningCommand,
    Channel::LargeOutput,
];

/// The channels that carry the result of any tool.
pub const RESULTS: &[Channel] = &[
    Channel::Command,
    Channel::FailingCommand,
    Channel::RunningCommand,
    Channel::LargeOutput,
    Channel::FileRead,
    Channel::McpResult,
    Channel::McpError,
];

impl Channel {
    /// Every channel, in the order of a report.
    pub const ALL: [Self; 9] = [
        Self::Command,
        Self::FailingCommand,
        Self::RunningCommand,
        Self::LargeOutput,
        Self::FileRead,
        Self::McpResult,
        Self::McpError,
        Self::Prompt,
        Self::Guard,
    ];

    /// Returns what a report calls the channel.
    pub fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::FailingCommand => "failing command",
            Self::RunningCommand => "running command",
            Self::LargeOutput => "large output",
            Self::FileRead => "file read",
            Self::McpResult => "MCP result",
            Self::McpError => "MCP error",
            Self::Prompt => "prompt",
            Self::Guard => "network guard",
        }
    }
}
