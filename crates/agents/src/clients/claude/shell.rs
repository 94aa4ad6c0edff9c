//! The shell prefix. The client starts every Bash command, stdio MCP server and shell-form hook through it, after the
//! permission rules have judged the command itself.

use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitCode};

use hushgate_inventory::Context;

use crate::hook::mcp_filter::McpFilter;
use crate::hook::wrapper;

/// Holds the prefix that the user had before `init`.
pub const NEXT_PREFIX: &str = "HUSHGATE_NEXT_SHELL_PREFIX";

pub fn run(context: Context, line: &OsStr) -> ExitCode {
    let text = line.to_string_lossy();
    // The Bash tool ends its line by noting the directory. Hooks and servers are told the project's; it is not.
    let is_bash_tool =
        text.contains("&& pwd -P >|") || context.variable("CLAUDE_PROJECT_DIR").is_none();
    let shell = context
        .variable("SHELL")
        .filter(|_| is_bash_tool)
        .unwrap_or(OsStr::new("/bin/sh"));
    let mut command = Command::new(shell);
    match context.variable(NEXT_PREFIX) {
        Some(prefix) => command
            .arg("-c")
            .arg(prefixed(&prefix.to_string_lossy()))
            .arg(shell)
            .arg(line),
        None => command.arg("-c").arg(line),
    };
    if !is_bash_tool {
        return wrapper::filtered(command, &mut McpFilter::new(context));
    }
    let words = shlex::split(&text).unwrap_or_default();
    let evaluated = words
        .windows(2)
        .rfind(|pair| pair[0] == "eval")
        .map(|pair| pair[1].as_str());
    wrapper::filtered(
        command,
        &mut wrapper::masking(context, evaluated.unwrap_or(&text)),
    )
}

/// The client takes a prefix for a program's path, up to a last ` -` that starts its options.
fn prefixed(prefix: &str) -> OsString {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    format!(
        "exec {}{options} \"$1\"",
        hushgate_core::quote::word(program)
    )
    .into()
}
