//! `hushgate guest profile`, whose commands name the other hosts on which Lima runs guests.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use hushgate_guests::{Profile, sandbar_profiles};
use hushgate_inventory::files::{self, Content};
use serde_json::json;

use crate::console::tell;
use crate::table::Table;
use crate::vault::Vault;

/// A command of `hushgate guest profile`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Name a host that runs Lima. Its guests are then NAME@PROFILE
    Add(NewProfile),
    /// List the profiles
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a profile that has no guests
    Rm { name: String },
    /// Read sandbar's profiles.yaml
    Import {
        /// Without it, the one in sandbar's config folder
        file: Option<PathBuf>,
    },
}

/// The arguments of `hushgate guest profile add`.
#[derive(clap::Args)]
pub struct NewProfile {
    name: String,
    /// USER@HOST, or a name from your ssh config
    #[arg(long, value_name = "DEST")]
    ssh: String,
    #[arg(long)]
    port: Option<u16>,
    /// A private key for ssh
    #[arg(long, value_name = "FILE")]
    identity: Option<String>,
    /// LIMA_HOME on that host
    #[arg(long, value_name = "DIR")]
    lima_home: Option<String>,
}

/// Runs one of the commands.
pub fn profile(command: Command, vault: &Vault) -> anyhow::Result<()> {
    match command {
        Command::Add(new) => add(new, vault),
        Command::List { json: true } => print_json(vault),
        Command::List { json: false } => print_table(vault),
        Command::Rm { name } => remove(&name, vault),
        Command::Import { file } => import(file.as_deref(), vault),
    }
}

fn add(new: NewProfile, vault: &Vault) -> anyhow::Result<()> {
    let mut profile = Profile::remote(&new.name, &new.ssh, new.port)?;
    profile.lima_home = new.lima_home;
    if let Some(file) = &new.identity {
        // The profile will be used from other folders too.
        let context = &vault.context;
        let path = context.resolve(&context.directory, Path::new(file));
        profile.identity = Some(path.display().to_string());
    }

    let fleet = vault.fleet();
    fleet.change(|registry| registry.put_profile(profile))?;
    tell(format_args!("Added the profile {}.", new.name));
    Ok(())
}

fn remove(name: &str, vault: &Vault) -> anyhow::Result<()> {
    let fleet = vault.fleet();
    fleet.change(|registry| registry.remove_profile(name))?;
    tell(format_args!("Removed the profile {name}."));
    Ok(())
}

/// Adds all the profiles of sandbar's file, or none if one is refused.
fn import(file: Option<&Path>, vault: &Vault) -> anyhow::Result<()> {
    let context = &vault.context;
    let path = match file {
        Some(file) => context.resolve(&context.directory, file),
        None => {
            let own_folder = context.config_folder().unwrap_or_default();
            own_folder.with_file_name("sandbar/profiles.yaml")
        }
    };
    let name = context.shorten(&path);
    let Content::Bytes(bytes) = files::read(&path)? else {
        bail!("{name}: no such file");
    };
    let profiles = sandbar_profiles(&files::decode(&bytes)).context(name)?;

    vault.fleet().change(|registry| {
        for profile in &profiles {
            registry.put_profile(profile.clone())?;
        }
        Ok(())
    })?;

    let mut names = vec!["local (built in)"];
    names.extend(profiles.iter().map(|profile| profile.name.as_str()));
    tell(format_args!("Imported the profiles: {}.", names.join(", ")));
    Ok(())
}

fn print_json(vault: &Vault) -> anyhow::Result<()> {
    let profiles = vault.fleet().registry()?.profiles;
    writeln!(io::stdout(), "{:#}", json!({"profiles": profiles}))?;
    Ok(())
}

fn print_table(vault: &Vault) -> anyhow::Result<()> {
    let mut rows = vec![["local".to_owned(), "this machine".to_owned()]];
    for profile in vault.fleet().registry()?.profiles {
        rows.push([profile.name, profile.connection]);
    }

    write!(io::stdout(), "{}", Table::new(["NAME", "CONNECTION"], rows))?;
    Ok(())
}
