use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::example::Example;
use hushgate_inventory::{Context, Injection, Inventory};

use crate::console::tell;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write nothing, and fail if the example lacks a key or seems to hold a real value
    #[arg(long)]
    check: bool,
}

pub fn example(arguments: &Arguments, mut context: Context) -> anyhow::Result<ExitCode> {
    let has_either = |folder: &std::path::PathBuf| {
        [".env", ".env.example"]
            .iter()
            .any(|name| folder.join(name).exists())
    };
    context.directory = context
        .project_folders(&context.directory)
        .into_iter()
        .rfind(has_either)
        .unwrap_or(context.directory);
    let inventory = Inventory::load(context, Injection::None)?;
    let example = Example::plan(&inventory)?;
    example
        .warning()
        .iter()
        .for_each(|warning| tell(format_args!("hushgate: {warning}")));
    if arguments.check {
        ensure!(
            example.added.is_empty(),
            ".env.example lacks {}; run `hushgate example`",
            example.added.join(", ")
        );
        return Ok(if example.unsafe_lines.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        });
    }
    if !inventory.context().directory.join(".env").is_file() {
        bail!("there is no .env here, so nothing was written");
    }
    example.write()?;
    Event::new("example", Outcome::Done)
        .with_keys(example.keys.clone())
        .record(inventory.context(), &inventory.masker());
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
    )?;
    Ok(ExitCode::SUCCESS)
}
