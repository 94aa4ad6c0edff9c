//! `hushgate run`, which gives a command its secrets and masks its output.
//!
//! The command gets the real values in its environment, or stand-ins with `--broker`.
//!
//! Security property: an argument may be a value where a name was meant, so errors that repeat a
//! key or the program's name are masked.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use hushgate_core::quote::printable;
use hushgate_exec::{Background, Masking};
use hushgate_inventory::managers::{Demand, Exported, Session};
use hushgate_inventory::{Context, Injection, Inventory, WarningKind, notices, rules};
use hushgate_platform::programs::report_no_start;
use hushgate_shield::broker::{self, Brokered};
use hushgate_shield::sandbox;

use super::shield;
use crate::console::{tell, warn, wrong_call};

/// The variables by which frameworks choose a stage's env file.
const STAGE_VARIABLES: [&str; 4] = ["NODE_ENV", "APP_ENV", "RAILS_ENV", "RACK_ENV"];

/// The arguments of `hushgate run`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Give the command only these keys, and no other secret from the environment
    #[arg(long, value_name = "KEY,…", value_delimiter = ',')]
    only: Option<Vec<String>>,
    /// Load this file instead of .env and .env.local; may be repeated, and the last wins
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
    /// Give the command stand-ins, and a proxy that swaps them for the values at their hosts
    #[arg(long, conflicts_with = "no_mask")]
    broker: bool,
    /// With --broker: hand over this key's real value; may be repeated
    #[arg(
        long = "pass",
        value_name = "KEY",
        value_delimiter = ',',
        requires = "broker"
    )]
    passed: Vec<String>,
    /// Leave the output unmasked
    #[arg(long)]
    no_mask: bool,
    /// The command and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Runs the command, and ends as it does. Returns only if the command cannot be started.
pub fn run(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let mut inventory = load_inventory(arguments, context)?;
    if let Some(warning) = stage_warning(arguments, &inventory) {
        tell(format_args!("hushgate: {warning}"));
    }
    let resolved = resolve(arguments, &mut inventory);
    warn(&inventory, |warning| {
        warning.kind != WarningKind::Weak || notices::is_news(inventory.context(), warning, "")
    });
    resolved?;

    // The parser requires at least one word.
    let program = &arguments.command[0];
    let mut command = Command::new(program);
    command.args(&arguments.command[1..]);
    inject(&mut command, arguments, &inventory)?;
    let brokered = if arguments.broker {
        Some(start_broker(&mut command, arguments, &inventory)?)
    } else {
        None
    };

    let masked_program = masked(&inventory, &program.to_string_lossy());
    let error = if arguments.no_mask {
        command.exec()
    } else {
        run_masked(command, inventory, brokered)
    };
    Ok(report_no_start(&masked_program, &error, ""))
}

/// Finds the secrets to inject and to mask, with those of files that the command names.
fn load_inventory(arguments: &Arguments, context: Context) -> anyhow::Result<Inventory> {
    let injection = if arguments.env_files.is_empty() {
        Injection::Project
    } else {
        Injection::Files(&arguments.env_files)
    };
    let mut inventory = Inventory::load(context, injection)?;

    let words: Vec<_> = arguments
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    inventory.add_named_in_command(&words.join(" "))?;
    rules::remember(&inventory);
    Ok(inventory)
}

/// Asks the secret managers for the values that the command is to get.
fn resolve(arguments: &Arguments, inventory: &mut Inventory) -> anyhow::Result<()> {
    let only = arguments.only.as_deref().map(trimmed_keys);
    let demand = Demand {
        only: only.as_deref(),
        exported: Exported::Wins,
        ..Demand::default()
    };
    Ok(inventory.resolve_references(&Session::default(), demand)?)
}

/// Says that the command's stage has an env file of its own, if the injected values would hide it.
fn stage_warning(arguments: &Arguments, inventory: &Inventory) -> Option<String> {
    if !arguments.env_files.is_empty() {
        return None;
    }
    for variable in STAGE_VARIABLES {
        let Some(stage) = stage_in(variable, arguments, inventory.context()) else {
            continue;
        };
        if let Some(path) = inventory.shadowed_stage_file(stage) {
            let file = inventory.context().shorten(path);
            let warning = format!(
                "{variable} is {stage}, but {file} is not injected, so other files' values win \
                 over its own; to use it, add --env-file {file}"
            );
            return Some(printable(&masked(inventory, &warning)));
        }
    }
    None
}

/// Returns what the command sets `variable` to, as `env NODE_ENV=test …` does, or else inherits.
fn stage_in<'a>(variable: &str, arguments: &'a Arguments, context: &'a Context) -> Option<&'a str> {
    let texts = arguments.command.iter().filter_map(|word| word.to_str());
    for word in texts.flat_map(str::split_whitespace) {
        if let Some((name, stage)) = word.split_once('=')
            && name == variable
        {
            return Some(stage);
        }
    }
    context.variable(variable)?.to_str()
}

/// Puts the real values into the environment of `command`.
fn inject(
    command: &mut Command,
    arguments: &Arguments,
    inventory: &Inventory,
) -> anyhow::Result<()> {
    let only = arguments.only.as_deref().map(trimmed_keys);
    let injected = hushgate_exec::inject(command, inventory, only.as_deref())
        .map_err(|error| wrong_call(masked(inventory, &error.to_string())))?;

    if !injected.overridden.is_empty() {
        tell(format_args!(
            "hushgate: the environment's value wins over the file's for {}",
            injected.overridden.join(", ")
        ));
    }
    Ok(())
}

/// Returns the keys of `--only` without spaces around them, and without empty ones.
fn trimmed_keys(keys: &[String]) -> Vec<String> {
    keys.iter()
        .map(|key| key.trim().to_owned())
        .filter(|key| !key.is_empty())
        .collect()
}

/// Starts the broker, swaps the values of `command` for stand-ins, and says what it did.
fn start_broker(
    command: &mut Command,
    arguments: &Arguments,
    inventory: &Inventory,
) -> anyhow::Result<Brokered> {
    let brokered = broker::attach(command, inventory, arguments.passed.clone())?;

    shield::report(&brokered.disguise.lock(), &arguments.passed)?;
    if let Some(warning) = sandbox::old_node(&inventory.context().directory) {
        tell(warning);
    }
    Ok(brokered)
}

/// Runs `command` with its output masked, and exits as it did, or returns why it could not run.
fn run_masked(command: Command, inventory: Inventory, brokered: Option<Brokered>) -> io::Error {
    // The broker's threads share locks with the filter, which therefore cannot be forked off.
    let background = match brokered {
        Some(_) => Background::CutOff,
        None => Background::Filtered,
    };
    let mut words = vec![command.get_program().to_string_lossy()];
    words.extend(command.get_args().map(|word| word.to_string_lossy()));
    let fetch = hushgate_agents::fetch::of_words(inventory.context(), &words);
    let mut masking = Masking::new(inventory).with_fetch(fetch);
    let ended = hushgate_exec::run_filtered(command, &mut masking, background);

    // Exiting runs no destructor.
    drop(brokered);
    match ended {
        Ok(status) => hushgate_exec::exit_like(status),
        Err(error) => error,
    }
}

fn masked(inventory: &Inventory, text: &str) -> String {
    inventory.masker().text(text).to_string()
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::console::is_wrong_call;
    use crate::scratch::{Scratch, made_up_value};

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        arguments: Arguments,
    }

    /// Returns a command with what `hushgate run --only ONLY` would give it.
    fn injected_with(only: &str) -> anyhow::Result<Command> {
        let scratch = Scratch::new();
        let text = format!("API_TOKEN={}\nPORT=3000\n", made_up_value());
        scratch.write("project/.env", &text);
        let arguments = CommandLine::try_parse_from(["run", "--only", only, "true"])?.arguments;
        let inventory = load_inventory(&arguments, scratch.context())?;

        let mut command = Command::new("true");
        inject(&mut command, &arguments, &inventory)?;
        Ok(command)
    }

    fn has_token(command: &Command) -> bool {
        let mut variables = command.get_envs();
        variables.any(|(name, value)| name == "API_TOKEN" && value.is_some())
    }

    #[test]
    fn spaces_and_empty_keys_in_only_are_ignored() {
        assert!(has_token(&injected_with("PORT, API_TOKEN,").unwrap()));
    }

    #[test]
    fn an_empty_only_gives_no_secret() {
        assert!(!has_token(&injected_with("").unwrap()));
    }

    #[test]
    fn a_value_in_place_of_a_key_is_not_repeated() {
        let error = injected_with(&made_up_value()).unwrap_err();

        assert!(is_wrong_call(&error));
        assert!(!error.to_string().contains(&made_up_value()));
    }

    #[test]
    fn options_after_the_program_are_the_commands_own() {
        let arguments = CommandLine::parse_from(["run", "echo", "--no-mask"]).arguments;

        assert!(!arguments.no_mask);
        assert_eq!(arguments.command, ["echo", "--no-mask"]);
    }
}
