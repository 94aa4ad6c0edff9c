//! The shell prefix, which masks output as it comes.
//!
//! The client starts every Bash command, stdio MCP server and shell-form hook through it. That is
//! after the permission rules have judged the command itself.

use std::ffi::OsStr;
use std::process::{Command, ExitCode};

use hushgate_core::quote;
use hushgate_inventory::Context;
use hushgate_platform::debug;

use crate::hook::mcp_filter::McpFilter;
use crate::hook::shell_filter;
use crate::tool::PROJECT_VARIABLE;

/// The variable that holds the prefix that the user had before `init`.
pub const NEXT_PREFIX: &str = "HUSHGATE_NEXT_SHELL_PREFIX";

/// The shell for hooks and servers, and for a user who names none.
const PLAIN_SHELL: &str = "/bin/sh";

/// Serves `hook claude shell LINE`: runs `line`, with the filter that suits what it starts.
pub fn run(context: Context, line: &OsStr) -> ExitCode {
    let text = line.to_string_lossy();
    if !is_from_bash_tool(&context, &text) {
        debug!("took a line for a server's or a hook's, and masks only MCP replies");
        let command = command(&context, OsStr::new(PLAIN_SHELL), line);
        return shell_filter::run_filtered(command, &mut McpFilter::new(context));
    }

    debug!("took a line for the Bash tool's, and masks all of its output");
    let shell = context.variable("SHELL").unwrap_or(OsStr::new(PLAIN_SHELL));
    let command = command(&context, shell, line);
    let written = evaluated_command(&text);
    let mut masking = shell_filter::masking(context, written.as_deref().unwrap_or(&text));
    shell_filter::run_filtered(command, &mut masking)
}

/// Returns whether `line` is a command of the Bash tool.
///
/// That tool ends its line by noting the directory. Hooks and servers are told the project's root,
/// and it is not.
fn is_from_bash_tool(context: &Context, line: &str) -> bool {
    line.contains("&& pwd -P >|") || context.variable(PROJECT_VARIABLE).is_none()
}

/// Makes the command that runs `line` in `shell`, through the user's own prefix if there is one.
fn command(context: &Context, shell: &OsStr, line: &OsStr) -> Command {
    let mut command = Command::new(shell);
    command.arg("-c");
    if let Some(prefix) = context.variable(NEXT_PREFIX) {
        // The shell's name is the script's `$0`, so that the line is its `$1`.
        command
            .arg(script_for_prefix(&prefix.to_string_lossy()))
            .arg(shell);
    }
    command.arg(line);
    command
}

/// Returns the script that hands its argument to `prefix`.
///
/// The client takes a prefix for a program's path, up to a last ` -` that starts its options.
fn script_for_prefix(prefix: &str) -> String {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    format!("exec {}{options} \"$1\"", quote::word(program))
}

/// Finds the command as the model wrote it, which is the argument of the last `eval` in `line`.
fn evaluated_command(line: &str) -> Option<String> {
    let words = shlex::split(line)?;
    let call = words.windows(2).rfind(|pair| pair[0] == "eval")?;
    Some(call[1].clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    const BASH_LINE: &str = "source s && eval 'cat ../.env' < /dev/null && pwd -P >| /tmp/cwd";

    #[test]
    fn a_line_is_the_bash_tools_unless_both_signs_say_otherwise() {
        let mut context = Project::new().context;
        assert!(is_from_bash_tool(&context, "npx server"));

        context
            .environment
            .insert(PROJECT_VARIABLE.into(), "/project".into());
        assert!(is_from_bash_tool(&context, BASH_LINE));
        assert!(!is_from_bash_tool(&context, "npx server"));
    }

    #[test]
    fn the_models_command_is_found_in_the_line() {
        assert_eq!(evaluated_command(BASH_LINE).unwrap(), "cat ../.env");
        assert_eq!(evaluated_command("cat .env"), None);
        assert_eq!(evaluated_command("eval 'open"), None);
    }

    #[test]
    fn the_users_own_prefix_gets_the_line_as_one_argument() {
        let mut context = Project::new().context;
        context
            .environment
            .insert(NEXT_PREFIX.into(), "/my tools/log -v".into());

        let command = command(&context, "zsh".as_ref(), "a; b".as_ref());

        let arguments: Vec<&OsStr> = command.get_args().collect();
        assert_eq!(
            arguments,
            ["-c", "exec '/my tools/log' -v \"$1\"", "zsh", "a; b"]
        );
    }
}
