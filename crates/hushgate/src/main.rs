//! The `hushgate` program.
//!
//! [`cli`] parses the command line, and each command has a module in [`commands`]. A hook is
//! answered here, before the parser is built.

mod briefing;
mod cli;
mod commands;
mod console;
#[allow(unsafe_code)]
mod handed_down;
#[cfg(test)]
mod scratch;
mod table;
mod tui;
mod vault;

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;

use hushgate_agents::Agent;
use hushgate_inventory::Context;
use hushgate_platform::log::{self, Name, debug};
use hushgate_platform::{failure, os};

use crate::console::{is_wrong_call, tell};

/// The exit code for a mistake in how the program was called.
const WRONG_CALL: u8 = 2;

fn main() -> ExitCode {
    failure::silence_panic_messages();
    log::start();
    let arguments: Vec<OsString> = std::env::args_os().collect();

    // A hook runs on every tool call, so it does without the argument parser.
    if let Some(hook) = HookCall::of(&arguments) {
        log_start("hook");
        os::expect_short_run();
        return hook.agent.hook(Context::of_process(), hook.arguments);
    }
    if let Some(code) = briefing::answer_hook(&arguments) {
        return code;
    }
    if is_hook_without_arguments(&arguments) {
        debug!("did nothing, because a client ran a hook without its arguments");
        return ExitCode::SUCCESS;
    }

    let invocation = cli::parse(&arguments);
    log_start(&invocation.name);
    match commands::dispatch(invocation.command, Context::of_process()) {
        Ok(code) => code,
        Err(error) => report(&error),
    }
}

/// A command line of the form `hushgate hook AGENT [EVENT]`.
struct HookCall<'a> {
    agent: &'static dyn Agent,
    /// The words after the agent's name.
    arguments: &'a [OsString],
}

impl<'a> HookCall<'a> {
    /// Recognises a call of a hook. An unknown agent or an option is left to the parser.
    fn of(arguments: &'a [OsString]) -> Option<Self> {
        let [_, command, name, rest @ ..] = arguments else {
            return None;
        };
        if command != "hook" {
            return None;
        }

        let agent = hushgate_agents::agent(name.to_str()?)?;
        if let Some(word) = rest.first()
            && word.as_encoded_bytes().starts_with(b"-")
        {
            return None;
        }
        Some(Self {
            agent,
            arguments: rest,
        })
    }
}

/// Returns whether a client runs one of Claude Code's hooks, and has dropped its arguments.
///
/// Other clients load those hooks too, and would take the parser's exit code as a refusal.
fn is_hook_without_arguments(arguments: &[OsString]) -> bool {
    arguments.len() == 1
        && std::env::var_os("CLAUDE_PROJECT_DIR").is_some()
        && !io::stdin().is_terminal()
}

/// Logs the command's name and the version. Its arguments may hold a value, and are never logged.
fn log_start(command: &str) {
    debug!(
        "started",
        command = Name(command),
        version = env!("CARGO_PKG_VERSION")
    );
}

/// Prints why a command failed, and returns the exit code for that.
fn report(error: &anyhow::Error) -> ExitCode {
    if is_broken_pipe(error) {
        debug!("stopped, because a pipe has no reader");
    } else {
        tell(format_args!("hushgate: {error:#}"));
    }

    if is_wrong_call(error) {
        ExitCode::from(WRONG_CALL)
    } else {
        ExitCode::FAILURE
    }
}

/// Returns whether the reader of the output has left, as `head` does, which needs no message.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command_line(words: &[&str]) -> Vec<OsString> {
        let mut line = vec![OsString::from("hushgate")];
        line.extend(words.iter().map(OsString::from));
        line
    }

    #[test]
    fn every_agents_hook_skips_the_parser() {
        for agent in hushgate_agents::agents() {
            let line = command_line(&["hook", agent.name(), "PreToolUse"]);

            let hook = HookCall::of(&line).unwrap();

            assert_eq!(hook.agent.name(), agent.name());
            assert_eq!(hook.arguments, ["PreToolUse"]);
            assert!(HookCall::of(&line[..3]).unwrap().arguments.is_empty());
        }
    }

    #[test]
    fn anything_else_is_left_to_the_parser() {
        let agent = hushgate_agents::usual_agent().name();
        let lines: [&[&str]; 5] = [
            &[],
            &["hook"],
            &["hook", "nobody"],
            &["hook", agent, "--help"],
            &["run", agent],
        ];
        for words in lines {
            assert!(HookCall::of(&command_line(words)).is_none(), "{words:?}");
        }
    }

    #[test]
    fn only_a_broken_pipe_goes_without_a_message() {
        let broken = anyhow::Error::from(io::Error::from(ErrorKind::BrokenPipe));
        let missing = anyhow::Error::from(io::Error::from(ErrorKind::NotFound));

        assert!(is_broken_pipe(&broken));
        assert!(!is_broken_pipe(&missing));
        assert!(!is_broken_pipe(&anyhow::anyhow!("broken pipe")));
    }
}
