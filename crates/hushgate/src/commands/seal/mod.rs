//! `hushgate seal`, which moves the values of env files into the store, and `unseal`.
//!
//! Security property: a value is in the store before it leaves its file, and in its file before it
//! leaves the store. An interruption therefore loses none.

mod file;
mod unseal;

use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_shield::stand_ins::{Exemptions, StandIns};

use self::file::ChosenFile;
pub use self::unseal::unseal;
use crate::console::{secret_count, tell};
use crate::vault::Vault;

/// The arguments of `hushgate seal` and `hushgate unseal`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Without any, each env file of the project
    files: Vec<PathBuf>,
    /// For unseal: do not ask
    #[arg(long, short)]
    yes: bool,
}

/// The arguments of `hushgate unseal`.
pub type UnsealArguments = Arguments;

/// Moves the values of the chosen files into the store, and leaves stand-ins in their place.
pub fn seal(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let vault = Vault::new(context)?;
    let files = ChosenFile::read_all(&vault.context, &arguments.files)?;
    vault.prepare()?;

    let mut stand_ins = load_stand_ins(&vault.context)?;
    for file in files {
        seal_file(&vault, &mut stand_ins, &file)?;
    }

    tell(
        "Programs now get the values through `hushgate run`, and `hushgate unseal` puts them back.",
    );
    tell("The store has the only copy, so back it up: `hushgate secret export FILE`.");
    Ok(ExitCode::SUCCESS)
}

/// Stores the values of `file`, and only then writes their stand-ins into it.
fn seal_file(vault: &Vault, stand_ins: &mut StandIns, file: &ChosenFile) -> anyhow::Result<()> {
    let name = &file.name;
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
