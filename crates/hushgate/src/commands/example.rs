//! `hushgate example`, which brings `.env.example` in step with `.env`, without its values.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::example::Example;
use hushgate_inventory::{Context, Injection, Inventory};

use crate::console::{success_if, tell};

/// The arguments of `hushgate example`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Write nothing, and fail if the example lacks a key or seems to hold a real value
    #[arg(long)]
    check: bool,
}

/// Checks or writes the nearest example.
pub fn example(arguments: &Arguments, mut context: Context) -> anyhow::Result<ExitCode> {
    if let Some(folder) = nearest_env_folder(&context) {
        context.directory = folder;
    }
    let inventory = Inventory::load(context, Injection::None)?;
    let example = Example::plan(&inventory)?;
    if let Some(warning) = example.warning() {
        tell(format_args!("hushgate: {warning}"));
    }

    if arguments.check {
        return check(&example);
    }
    write(&example, &inventory)?;
    print_summary(&example)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the nearest folder of the project, from here upwards, with a `.env` or its example.
fn nearest_env_folder(context: &Context) -> Option<PathBuf> {
    context
        .project_folders(&context.directory)
        .into_iter()
        .rfind(|folder| folder.join(".env").exists() || folder.join(".env.example").exists())
}

/// Fails if the example lacks a key, or seems to hold a real value.
fn check(example: &Example) -> anyhow::Result<ExitCode> {
    ensure!(
        example.added.is_empty(),
        ".env.example lacks {}; run `hushgate example`",
        example.added.join(", ")
    );
    Ok(success_if(example.unsafe_lines.is_empty()))
}

/// Saves the example, and records that in the audit log.
fn write(example: &Example, inventory: &Inventory) -> anyhow::Result<()> {
    let context = inventory.context();
    ensure!(
        context.directory.join(".env").is_file(),
        "there is no .env here, so nothing was written"
    );

    example.write()?;
    Event::new("example", Outcome::Done)
        .with_keys(example.keys.clone())
        .record(context, &inventory.masker());
    Ok(())
}

fn print_summary(example: &Example) -> io::Result<()> {
    let state = if example.is_outdated() {
        "Wrote"
    } else {
        "No change to"
    };
    writeln!(
        io::stdout(),
        "{state} .env.example: {} keys, {} new.",
        example.keys.len(),
        example.added.len()
    )
}
