use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use hushgate_exec::Masking;
use hushgate_inventory::{Context, Injection, Inventory, WarningKind, notices};

use crate::console::{WrongCall, tell, warn};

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

pub fn run(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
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
    hushgate_inventory::rules::remember(&inventory);
    warn(&inventory, |warning| {
        warning.kind != WarningKind::Weak || notices::is_news(inventory.context(), warning, "")
    });

    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    let only: Option<Vec<_>> = arguments.only.as_ref().map(|keys| {
        keys.iter()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty())
            .collect()
    });
    // A wrong argument may be a value where its name was meant.
    let masked = |inventory: &Inventory, text: &str| inventory.masker().text(text).to_string();
    let injected = hushgate_exec::inject(&mut command, &inventory, only.as_deref())
        .map_err(|error| WrongCall(masked(&inventory, &error.to_string())))?;
    if !injected.overridden.is_empty() {
        tell(format_args!(
            "hushgate: the environment's value wins over the file's for {}",
            injected.overridden.join(", ")
        ));
    }

    let brokered = arguments
        .broker
        .then(|| {
            hushgate_shield::broker::attach(&mut command, &inventory, arguments.passed.clone())
        })
        .transpose()?;
    if let Some(brokered) = &brokered {
        super::shield::report(&brokered.disguise.lock(), &arguments.passed)?;
        hushgate_shield::sandbox::old_node(&inventory.context().directory)
            .iter()
            .for_each(tell);
    }
    let program = masked(&inventory, &words[0]);
    let error = if arguments.no_mask {
        command.exec()
    } else {
        // The broker's threads share locks with the filter.
        let background = match brokered {
            Some(_) => hushgate_exec::Background::CutOff,
            None => hushgate_exec::Background::Filtered,
        };
        let ended = hushgate_exec::run_filtered(command, &mut Masking::new(inventory), background);
        drop(brokered);
        match ended {
            Ok(status) => hushgate_exec::exit_like(status),
            Err(error) => error,
        }
    };
    Ok(hushgate_platform::programs::report_no_start(
        &program, &error, "",
    ))
}
