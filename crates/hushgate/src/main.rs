//! The `hushgate` program.

mod cli;
mod commands;
mod console;
#[allow(unsafe_code)]
mod handed_down;
mod table;
mod tui;
mod vault;

use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;

use hushgate_inventory::Context;

use crate::cli::Command;
use crate::commands::*;
use crate::console::tell;

fn main() -> ExitCode {
    hushgate_platform::failure::silence_panic_messages();
    hushgate_platform::log::start();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // A hook runs on every tool call, so it does without the argument parser.
    if let [_, command, name, rest @ ..] = &arguments[..]
        && command == "hook"
        && let Some(agent) = name.to_str().and_then(hushgate_agents::agent)
        && !rest
            .first()
            .is_some_and(|event| event.as_encoded_bytes().starts_with(b"-"))
    {
        hushgate_platform::os::expect_short_run();
        return agent.hook(Context::of_process(), rest);
    }
    // Other clients also load Claude Code's hooks, some without their arguments, and take exit code 2 as a refusal.
    if arguments.len() == 1
        && std::env::var_os("CLAUDE_PROJECT_DIR").is_some()
        && !std::io::stdin().is_terminal()
    {
        return ExitCode::SUCCESS;
    }
    dispatch(cli::parse(&arguments), Context::of_process()).unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            tell(format_args!("hushgate: {error:#}"));
        }
        ExitCode::from(if console::is_wrong_call(&error) { 2 } else { 1 })
    })
}

fn dispatch(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        context.variable(Context::SHIELD).is_none() || command.works_in_the_shield(),
        "inside the shield, that would see only a copy of the user's set-up. The user can run it outside, and then start the shield again"
    );
    if matches!(
        command,
        Command::Run(_)
            | Command::Call(_)
            | Command::Keys(_)
            | Command::Scan(_)
            | Command::Shield(_)
            | Command::Recover(_)
    ) {
        vault::try_unlock(&context);
    }
    match command {
        Command::Secret(command) => secret::secret(command, context),
        Command::Shield(arguments) => shield::shield(arguments, context),
        Command::Recover(arguments) => recover::recover(&arguments, context),
        Command::Seal(arguments) => seal::seal(&arguments, context),
        Command::Unseal(arguments) => seal::unseal(&arguments, context),
        #[cfg(target_os = "linux")]
        Command::ShieldMount {
            channel,
            projects,
            next,
        } => match hushgate_shield::sandbox::mount_projects(
            handed_down::take(channel)?,
            &projects,
            &next,
        )? {},
        Command::ShieldInside { channel } => Ok(hushgate_shield::sandbox::inside(
            handed_down::take(channel)?,
        )?),
        Command::Guest(command) => guest::guest(command, context),
        Command::Ui => tui::board::run(&vault::Vault::new(context)?).map(|()| ExitCode::SUCCESS),
        Command::Publish(arguments) => publish::publish(&arguments, context),
        Command::Env(arguments) => env::env(&arguments, context),
        Command::GitCredential { operation } => git_credential::git_credential(&operation, context),
        Command::Init(arguments) => init::init(&arguments, context),
        Command::Uninstall(arguments) => uninstall::uninstall(&arguments, context),
        Command::Doctor(arguments) => doctor::doctor(&arguments, context),
        Command::Scan(arguments) => scan::scan(&arguments, &context),
        Command::Allow(arguments) => allow::allow(&arguments, context),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder),
        Command::Demo => demo::demo(),
        Command::Run(arguments) => run::run(&arguments, context),
        Command::Redact => redact::redact(context),
        Command::Keys(arguments) => keys::keys(&arguments, context),
        Command::Trust(arguments) => trust::trust(&arguments, &context),
        Command::Call(arguments) => call::call(&arguments, context),
        Command::Example(arguments) => example::example(&arguments, context),
        Command::Log(arguments) => log::log(&arguments, &context),
        Command::Mcp => Ok(hushgate_mcp::serve(context).map(|()| ExitCode::SUCCESS)?),
        Command::Hook { agent, event } => Ok(agent.hook(context, event.as_slice())),
    }
}
