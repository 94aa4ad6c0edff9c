//! The ways in which a secret gets out of a session.

use Channel::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Command,
    FailingCommand,
    RunningCommand,
    LargeOutput,
    FileRead,
    McpResult,
    McpError,
    Prompt,
    Guard,
}

pub const COMMANDS: &[Channel] = &[Command, FailingCommand, RunningCommand, LargeOutput];
pub const RESULTS: &[Channel] = &[
    Command,
    FailingCommand,
    RunningCommand,
    LargeOutput,
    FileRead,
    McpResult,
    McpError,
];

impl Channel {
    pub const ALL: [Self; 9] = [
        Command,
        FailingCommand,
        RunningCommand,
        LargeOutput,
        FileRead,
        McpResult,
        McpError,
        Prompt,
        Guard,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Command => "command",
            FailingCommand => "failing command",
            RunningCommand => "running command",
            LargeOutput => "large output",
            FileRead => "file read",
            McpResult => "MCP result",
            McpError => "MCP error",
            Prompt => "prompt",
            Guard => "network guard",
        }
    }
}
