//! `hushgate seal`, which moves the values of sources into the store, and `unseal`.
//!
//! Security property: a value is in the store before it leaves its file, and in its file before it
//! leaves the store. An interruption therefore loses none.

mod file;
mod unseal;

use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::quote::printable;
use hushgate_inventory::{Context, Injection, Inventory, Source, is_env_file};
use hushgate_shield::stand_ins::{Exemptions, StandIns};

use self::file::{ChosenFile, other_sources};
pub use self::unseal::unseal;
use crate::console::{secret_count, tell};
use crate::vault::Vault;

/// The arguments of `hushgate seal`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Without any, each env file of the project. Any other source is sealed only if it is named
    files: Vec<PathBuf>,
    // Scripts pass this, although nothing is asked.
    #[arg(long, short, hide = true)]
    yes: bool,
}

/// The arguments of `hushgate unseal`.
#[derive(clap::Args)]
pub struct UnsealArguments {
    /// Without any, each sealed file of the project
    files: Vec<PathBuf>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// Moves the values of the chosen files into the store, and leaves stand-ins in their place.
pub fn seal(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let vault = Vault::new(context)?;
    if arguments.files.is_empty() {
        tell_of_other_sources(&vault.context)?;
    }
    let files = ChosenFile::read_all(&vault.context, &arguments.files)?;
    vault.prepare()?;

    let mut stand_ins = load_stand_ins(&vault.context)?;
    for file in &files {
        seal_file(&vault, &mut stand_ins, file)?;
    }

    if files.iter().any(|file| is_env_file(&file.path)) {
        tell(
            "Programs now get the values through `hushgate run`, and `hushgate unseal` puts them back.",
        );
    }
    tell("The store has the only copy, so back it up: `hushgate secret export FILE`.");
    Ok(ExitCode::SUCCESS)
}

/// Names the project's sources that have secrets and are sealed only on request.
///
/// A program reads such a file itself, so `run` could not give it the values.
fn tell_of_other_sources(context: &Context) -> anyhow::Result<()> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let root = context.project_root();
    for path in other_sources(&inventory, &root) {
        let source = Source::File(path.clone());
        let mut sealed = inventory.sealed.iter();
        let has_values = inventory.keys().any(|key| key.source == source)
            && !sealed.any(|entry| entry.is_for(context, &path));
        if has_values {
            let name = printable(&context.shorten(&path));
            tell(format_args!(
                "Left {name} as it is, because programs read it directly. \
                 To seal it too, run `hushgate seal {name}`."
            ));
        }
    }
    Ok(())
}

/// Stores the values of `file`, and only then writes their stand-ins into it.
fn seal_file(vault: &Vault, stand_ins: &mut StandIns, file: &ChosenFile) -> anyhow::Result<()> {
    let name = &file.name;
    stand_ins.adopt(&file.path);
    let (sealed_bytes, entries) = stand_ins.seal(&file.path, &file.bytes)?;
    if sealed_bytes == *file.bytes {
        tell(format_args!("{name} has nothing to seal."));
        return Ok(());
    }

    vault.change(|contents| {
        for sealed in &entries {
            contents.set(sealed.slot.clone(), sealed.entry()?);
        }
        Ok(())
    })?;
    stand_ins.note_sealed(&file.path.canonicalize()?, &entries)?;
    file.replace_with(&sealed_bytes)?;

    let count = secret_count(entries.len());
    tell(format_args!("Sealed {count} in {name}."));
    if !is_env_file(&file.path) {
        tell(format_args!(
            "  A program that reads {name} now gets stand-ins, even under `hushgate run`. Those \
             that are\n  sent over HTTPS work in the shield. For any other use, run `hushgate unseal` first."
        ));
    }
    Ok(())
}

/// Returns the stand-ins for this project, with what earlier shields have kept of it.
fn load_stand_ins(context: &Context) -> anyhow::Result<StandIns> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let mut stand_ins = StandIns::new(inventory, Exemptions::default())?;
    if stand_ins.has_kept_anything() {
        stand_ins.keep_below(&["/".into()])?;
    }
    Ok(stand_ins)
}
