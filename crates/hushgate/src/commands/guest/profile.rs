use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context as _, bail};
use hushgate_guests::{Profile, sandbar_profiles};
use hushgate_inventory::files::{self, Content};
use serde_json::json;

use crate::console::tell;
use crate::table::table;
use crate::vault::Vault;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Name a host that runs Lima. Its guests are then NAME@PROFILE
    Add {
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
    },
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

pub fn profile(command: Command, vault: &Vault) -> anyhow::Result<()> {
    let (fleet, context) = (vault.fleet(), &vault.context);
    match command {
        Command::Add {
            name,
            ssh,
            port,
            identity,
            lima_home,
        } => {
            let identity = identity.map(|file| {
                context
                    .resolve(&context.directory, file.as_ref())
                    .display()
                    .to_string()
            });
            let profile = Profile {
                identity,
                lima_home,
                ..Profile::remote(&name, &ssh, port)?
            };
            fleet.change(|registry| registry.put_profile(profile))?;
            tell(format_args!("Added the profile {name}."));
        }
        Command::Rm { name } => {
            fleet.change(|registry| registry.remove_profile(&name))?;
            tell(format_args!("Removed the profile {name}."));
        }
        Command::Import { file } => {
            let usual = || {
                context
                    .config_folder()
                    .unwrap_or_default()
                    .with_file_name("sandbar/profiles.yaml")
            };
            let path = file.map_or_else(usual, |file| context.resolve(&context.directory, &file));
            let Content::Bytes(bytes) = files::read(&path)? else {
                bail!("{}: no such file", context.shorten(&path))
            };
            let profiles =
                sandbar_profiles(&files::decode(&bytes)).with_context(|| context.shorten(&path))?;
            fleet.change(|registry| {
                profiles
                    .iter()
                    .try_for_each(|profile| registry.put_profile(profile.clone()))
            })?;
            let names = ["local (built in)"]
                .into_iter()
                .chain(profiles.iter().map(|profile| profile.name.as_str()));
            tell(format_args!(
                "Imported the profiles: {}.",
                names.collect::<Vec<_>>().join(", ")
            ));
        }
        Command::List { json: true } => writeln!(
            io::stdout(),
            "{:#}",
            json!({"profiles": fleet.registry()?.profiles})
        )?,
        Command::List { json: false } => {
            let others = fleet
                .registry()?
                .profiles
                .into_iter()
                .map(|profile| [profile.name, profile.connection]);
            let rows = [["local".to_owned(), "this machine".to_owned()]]
                .into_iter()
                .chain(others);
            write!(io::stdout(), "{}", table(["NAME", "CONNECTION"], rows))?;
        }
    }
    Ok(())
}
