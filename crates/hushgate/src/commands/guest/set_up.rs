//! `add`, `create` and `reset`.

use hushgate_guests::{Keep, Kind, Recipe, Repository};
use hushgate_store::{Entry, GuestId};

use super::resolve;
use crate::console::{confirm, tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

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

fn token(id: &GuestId, repository: Option<&Repository>, vault: &Vault) -> anyhow::Result<Entry> {
    let repository = repository
        .ok_or_else(|| wrong_call("this guest has no repository, so it takes no clone token"))?;
    let key = repository.token_slot(&Some(id.clone()))?.key;
    let token = Entry::new(prompt::text(&format!("{key}: "))?.trim())?;
    vault.prepare().map(|()| token)
}

impl New {
    fn read(&self, vault: &Vault) -> anyhow::Result<(GuestId, Option<Repository>, Option<Entry>)> {
        // A bare name is local here, even if a profile has a guest of that name.
        let id = resolve(
            &if self.name.contains('@') {
                self.name.clone()
            } else {
                format!("{}@{}", self.name, GuestId::LOCAL)
            },
            vault,
        )?;
        let repository = self
            .repo
            .as_ref()
            .map(|url| Repository::new(url, &self.clone_forge))
            .transpose()?;
        let token = self
            .clone_token
            .then(|| token(&id, repository.as_ref(), vault))
            .transpose()?;
        Ok((id, repository, token))
    }
}

pub fn add(Add { new, ssh, lima }: &Add, vault: &Vault) -> anyhow::Result<()> {
    let (id, repository, token) = new.read(vault)?;
    let machine = ssh
        .clone()
        .map_or_else(|| Kind::Lima(lima.clone().unwrap_or_default()), Kind::Ssh);
    vault.fleet().add(id, machine, repository, token.as_ref())?;
    tell(format_args!(
        "Added {0}. `hushgate secret set KEY --guest {0}` gives it a secret.",
        new.name
    ));
    Ok(())
}

pub fn create(
    Create {
        new,
        template,
        cpus,
        memory,
        disk,
    }: &Create,
    vault: &Vault,
) -> anyhow::Result<()> {
    let (id, repository, token) = new.read(vault)?;
    // A reset may run in another folder.
    let file = template
        .as_ref()
        .map(|name| vault.context.directory.join(name))
        .filter(|file| id.connection == GuestId::LOCAL && file.is_file());
    let template = file
        .map(|file| file.display().to_string())
        .or(template.clone());
    vault.fleet().create(
        id,
        Recipe {
            template,
            cpus: *cpus,
            memory: *memory,
            disk: *disk,
        },
        repository,
        token.as_ref(),
    )?;
    tell(format_args!(
        "{0} is running. `hushgate guest shell {0}` opens it.",
        new.name
    ));
    Ok(())
}

pub fn reset(
    Reset {
        guest: name,
        keep,
        clone_token,
        yes,
    }: &Reset,
    vault: &Vault,
) -> anyhow::Result<()> {
    let (keep, lost) = match keep.as_deref() {
        Some("home") => (Keep::Home, "All outside its home folder"),
        Some(_) => (Keep::Checkout, "All but its checkout"),
        None => (Keep::Nothing, "All that is on it"),
    };
    let guest = vault.fleet().resettable(&resolve(name, vault)?, keep)?;
    confirm(
        &format!("Build {name} again? {lost} is lost. Its secrets stay."),
        *yes,
    )?;
    let token = clone_token
        .then(|| token(&guest.id, guest.repository.as_ref(), vault))
        .transpose()?;
    vault.fleet().reset(&guest.id, keep, token.as_ref())?;
    tell(format_args!(
        "{name} is running again, and has its secrets."
    ));
    Ok(())
}
