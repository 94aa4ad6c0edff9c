//! One module for each command, and the choice among them.
//!
//! A command's module has its arguments, then its steps, and then its printing.

pub mod allow;
mod banner;
pub mod call;
pub mod demo;
pub mod doctor;
pub mod env;
pub mod example;
pub mod git_credential;
pub mod guest;
pub mod init;
pub mod keys;
pub mod log;
pub mod manual;
pub mod publish;
pub mod recover;
pub mod redact;
pub mod run;
pub mod scan;
pub mod seal;
pub mod secret;
pub mod shield;
pub mod trust;
pub mod uninstall;
pub mod unmask;
pub mod wiring;

use std::process::ExitCode;

use anyhow::ensure;
use hushgate_inventory::Context;
use hushgate_shield::{relay, sandbox};

use crate::briefing;
use crate::cli::Command;
use crate::handed_down;
use crate::tui::board;
use crate::vault::{self, Vault};

/// Runs `command`, and returns its exit code.
pub fn dispatch(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    if context.variable(Context::SHIELD).is_some() {
        ensure!(
            command.works_in_the_shield(),
            "inside the shield, that would see only a copy of the user's set-up. The user can run \
             it outside, and then start the shield again"
        );
    }
    if command.tries_to_unlock() {
        vault::try_unlock(&context);
    }

    match command {
        Command::Allow(arguments) => allow::allow(&arguments, context),
        Command::Call(arguments) => call::call(&arguments, context),
        Command::Completions { shell } => manual::completions(shell),
        Command::Demo => demo::demo(),
        Command::Doctor(arguments) => doctor::doctor(&arguments, context),
        Command::Env(arguments) => env::env(&arguments, context),
        Command::Example(arguments) => example::example(&arguments, context),
        Command::GitCredential { operation } => git_credential::git_credential(&operation, context),
        Command::Guest(command) => guest::guest(command, context),
        Command::Hook { agent, event } => Ok(agent.hook(context, event.as_slice())),
        Command::Init(arguments) => init::init(&arguments, context),
        Command::Keys(arguments) => keys::keys(&arguments, context),
        Command::Log(arguments) => log::log(&arguments, &context),
        Command::Man { folder } => manual::man(&folder),
        Command::Mcp => {
            hushgate_mcp::serve(context)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Publish(arguments) => publish::publish(&arguments, context),
        Command::Recover(arguments) => recover::recover(&arguments, context),
        Command::Redact => redact::redact(context),
        Command::Run(arguments) => run::run(&arguments, context),
        Command::Scan(arguments) => scan::scan(&arguments, &context),
        Command::Seal(arguments) => seal::seal(&arguments, context),
        Command::Secret(command) => secret::secret(command, context),
        Command::Shield(arguments) => shield::shield(arguments, context),
        #[cfg(target_os = "linux")]
        Command::ShieldEcho => {
            sandbox::raise_events()?;
            Ok(ExitCode::SUCCESS)
        }
        Command::ShieldInside { channel } => {
            let channel = handed_down::take(channel)?;
            Ok(sandbox::inside_adding(channel, || {
                briefing::add_hooks(&context)
            })?)
        }
        #[cfg(target_os = "linux")]
        Command::ShieldMount {
            channel,
            projects,
            next,
        } => {
            // This becomes the next program, and so returns only if it fails.
            let Err(error) = sandbox::mount_projects(handed_down::take(channel)?, &projects, &next);
            Err(error.into())
        }
        Command::ShieldRelay {
            program,
            socket,
            arguments,
        } => Ok(relay::client::run(&program, &socket, &arguments)?),
        Command::Trust(arguments) => trust::trust(&arguments, &context),
        Command::Ui => {
            board::run(&Vault::new(context)?)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Uninstall(arguments) => uninstall::uninstall(&arguments, context),
        Command::Unmask(arguments) => unmask::unmask(&arguments, context),
        Command::Unseal(arguments) => seal::unseal(&arguments, context),
    }
}
