//! `hushgate guest add`, `create` and `reset`, which set a guest up and may clone into it.

use hushgate_guests::{Keep, Kind, Recipe, Repository};
use hushgate_store::{Entry, GuestId};

use super::resolve;
use crate::console::{confirm, tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

/// The arguments that `add` and `create` share.
#[derive(clap::Args)]
struct New {
    /// NAME, or NAME@PROFILE
    name: String,
    /// Clone this into ~/HOST/GROUP/REPO
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// Read a token for it, from a hidden prompt or standard input
    #[arg(long, requires = "repo")]
    clone_token: bool,
    /// auto, github or gitlab
    #[arg(long, value_name = "FORGE", default_value = "auto", requires = "repo")]
    clone_forge: String,
}

/// The arguments of `hushgate guest add`.
#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    new: New,
    /// USER@HOST, ssh://USER@HOST:PORT, or a name from your ssh config
    #[arg(
        long,
        value_name = "DEST",
        required_unless_present = "lima",
        conflicts_with = "lima"
    )]
    ssh: Option<String>,
    /// One that `limactl list` shows
    #[arg(long, value_name = "INSTANCE")]
    lima: Option<String>,
}

/// The arguments of `hushgate guest create`.
#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    new: New,
    /// A Lima template, such as template:debian, or a file
    #[arg(long)]
    template: Option<String>,
    #[arg(long)]
    cpus: Option<u16>,
    #[arg(long, value_name = "GIB")]
    memory: Option<u16>,
    #[arg(long, value_name = "GIB")]
    disk: Option<u16>,
}

/// The arguments of `hushgate guest reset`.
#[derive(clap::Args)]
pub struct Reset {
    guest: String,
    /// Carry this over to the new VM
    #[arg(long, value_parser = ["checkout", "home"])]
    keep: Option<String>,
    /// Read a new token, which replaces the stored one once it has worked
    #[arg(long)]
    clone_token: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// A guest that is about to be added or created.
struct NewGuest {
    id: GuestId,
    /// The repository to clone into it.
    repository: Option<Repository>,
    /// The token for that repository.
    token: Option<Entry>,
}

impl New {
    /// Checks the name and the repository, and then reads the token if one is to be given.
    fn read(&self, vault: &Vault) -> anyhow::Result<NewGuest> {
        // A bare name is local here, even if a profile has a guest of that name.
        let id = if self.name.contains('@') {
            resolve(&self.name, vault)?
        } else {
            resolve(&format!("{}@{}", self.name, GuestId::LOCAL), vault)?
        };
        let repository = match &self.repo {
            Some(url) => Some(Repository::new(url, &self.clone_forge)?),
            None => None,
        };
        let token = if self.clone_token {
            Some(read_token(&id, repository.as_ref(), vault)?)
        } else {
            None
        };

        Ok(NewGuest {
            id,
            repository,
            token,
        })
    }
}

/// Adopts a machine that exists already.
pub fn add(arguments: &Add, vault: &Vault) -> anyhow::Result<()> {
    let name = &arguments.new.name;
    let guest = arguments.new.read(vault)?;
    // The parser requires one of the two.
    let machine = match &arguments.ssh {
        Some(destination) => Kind::Ssh(destination.clone()),
        None => Kind::Lima(arguments.lima.clone().unwrap_or_default()),
    };

    let fleet = vault.fleet();
    fleet.add(guest.id, machine, guest.repository, guest.token.as_ref())?;
    tell(format_args!(
        "Added {name}. `hushgate secret set KEY --guest {name}` gives it a secret."
    ));
    Ok(())
}

/// Builds a new Lima VM.
pub fn create(arguments: &Create, vault: &Vault) -> anyhow::Result<()> {
    let name = &arguments.new.name;
    let guest = arguments.new.read(vault)?;
    let template = arguments.template.as_deref();
    let recipe = Recipe {
        template: template.map(|template| lasting_template(template, &guest.id, vault)),
        cpus: arguments.cpus,
        memory: arguments.memory,
        disk: arguments.disk,
    };

    let fleet = vault.fleet();
    fleet.create(guest.id, recipe, guest.repository, guest.token.as_ref())?;
    tell(format_args!(
        "{name} is running. `hushgate guest shell {name}` opens it."
    ));
    Ok(())
}

/// Asks, and then builds a guest's VM again.
pub fn reset(arguments: &Reset, vault: &Vault) -> anyhow::Result<()> {
    let name = &arguments.guest;
    let keep = match arguments.keep.as_deref() {
        Some("home") => Keep::Home,
        Some(_) => Keep::Checkout,
        None => Keep::Nothing,
    };
    let guest = vault.fleet().resettable(&resolve(name, vault)?, keep)?;

    if !arguments.yes {
        let lost = match keep {
            Keep::Home => "All outside its home folder",
            Keep::Checkout => "All but its checkout",
            Keep::Nothing => "All that is on it",
        };
        confirm(&format!(
            "Build {name} again? {lost} is lost. Its secrets stay."
        ))?;
    }
    let token = if arguments.clone_token {
        Some(read_token(&guest.id, guest.repository.as_ref(), vault)?)
    } else {
        None
    };

    vault.fleet().reset(&guest.id, keep, token.as_ref())?;
    tell(format_args!(
        "{name} is running again, and has its secrets."
    ));
    Ok(())
}

/// Reads the token for a guest's repository, and makes sure that the store can take it.
fn read_token(
    id: &GuestId,
    repository: Option<&Repository>,
    vault: &Vault,
) -> anyhow::Result<Entry> {
    let Some(repository) = repository else {
        return Err(wrong_call(
            "this guest has no repository, so it takes no clone token",
        ));
    };
    let key = repository.token_slot(&Some(id.clone()))?.key;
    let token = Entry::new(prompt::text(&format!("{key}: "))?.trim())?;

    vault.prepare()?;
    Ok(token)
}

/// Returns `template` with its full path if it is a local file, since a reset may run elsewhere.
fn lasting_template(template: &str, id: &GuestId, vault: &Vault) -> String {
    let file = vault.context.directory.join(template);
    if id.connection == GuestId::LOCAL && file.is_file() {
        file.display().to_string()
    } else {
        template.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn only_a_file_for_a_local_vm_gets_its_full_path() {
        let scratch = Scratch::new();
        scratch.write("project/vm.yaml", "");
        let vault = scratch.vault();
        let local = GuestId::new("box", GuestId::LOCAL).unwrap();
        let mut remote = local.clone();
        remote.connection = "elsewhere".to_owned();

        let full = scratch.home.join("project/vm.yaml").display().to_string();
        assert_eq!(lasting_template("vm.yaml", &local, &vault), full);
        assert_eq!(lasting_template("vm.yaml", &remote, &vault), "vm.yaml");
        assert_eq!(lasting_template("debian", &local, &vault), "debian");
    }
}
