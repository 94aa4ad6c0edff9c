//! The dialogs that create, reset and delete a guest, and what answering them does.

use anyhow::{Context as _, ensure};
use crossterm::event::{KeyCode, KeyEvent};
use hushgate_guests::{Keep, Recipe, Repository};
use hushgate_store::{Entry, GuestId};

use super::Board;
use super::form::{Field, Form};
use super::tiles::Tile;
use crate::commands::guest::{self, CreatedVm};
use crate::tui::is_cancel;
use crate::vault::Vault;

// The labels by which the forms' fields are shown and read.
const NAME: &str = "Name";
const PROFILE: &str = "Profile";
const REPOSITORY: &str = "Repository";
const FORGE: &str = "Forge";
const CLONE_TOKEN: &str = "Clone token";
const KEEP: &str = "Keep";
const NEW_TOKEN: &str = "New token";
const CONSENT: &str = "Type yes";

/// A question that takes the place of the tiles until it is answered.
pub enum Dialog {
    /// The form for a new VM.
    Create(Form),
    /// The form for building a guest's VM again.
    Reset(GuestId, Form),
    /// The question whether to delete a guest.
    Delete(GuestId, String),
}

impl Dialog {
    /// Returns the form for a new VM, here or on the host of a profile.
    pub fn create(vault: &Vault) -> anyhow::Result<Self> {
        let registry = vault.fleet().registry()?;
        let mut profiles = vec![GuestId::LOCAL];
        for profile in &registry.profiles {
            if profile.destination.is_some() {
                profiles.push(&profile.name);
            }
        }

        let fields = vec![
            Field::text(NAME),
            Field::choice(PROFILE, &profiles),
            Field::text(REPOSITORY),
            Field::choice(FORGE, &["auto", "github", "gitlab"]),
            Field::hidden(CLONE_TOKEN),
        ];
        Ok(Self::Create(Form::new("A new VM".to_owned(), fields)))
    }

    /// Returns the form for a reset, or fails if the guest cannot have one.
    pub fn reset(id: GuestId, name: &str, vault: &Vault) -> anyhow::Result<Self> {
        vault.fleet().resettable(&id, Keep::Nothing)?;

        let title = format!("Build {name} again: what is not kept is lost, but for its secrets");
        let fields = vec![
            Field::choice(KEEP, &["nothing", "checkout", "home"]),
            Field::hidden(NEW_TOKEN),
            Field::text(CONSENT),
        ];
        Ok(Self::Reset(id, Form::new(title, fields)))
    }

    /// Returns the question whether to delete a guest, with its VM if hushgate created that.
    pub fn delete(id: GuestId, vault: &Vault) -> anyhow::Result<Self> {
        let question = guest::removal_question(&id, CreatedVm::Delete, vault)?;
        Ok(Self::Delete(id, question))
    }

    fn form_mut(&mut self) -> Option<&mut Form> {
        match self {
            Self::Create(form) | Self::Reset(_, form) => Some(form),
            Self::Delete(..) => None,
        }
    }
}

impl Board {
    /// Gives a paste to the open form. Anywhere else it is dropped, and is never taken for keys.
    pub(super) fn paste(&mut self, text: &str) {
        if let Some(form) = self.dialog.as_mut().and_then(Dialog::form_mut) {
            form.paste(text);
        }
    }

    /// Gives `key` to the open dialog. A form stays open until it is cancelled or accepted.
    pub(super) fn answer(&mut self, key: KeyEvent) {
        let Some(mut dialog) = self.dialog.take() else {
            return;
        };
        if is_cancel(key) {
            return;
        }

        match &mut dialog {
            Dialog::Delete(id, _) => {
                if key.code == KeyCode::Char('y') {
                    self.delete(id.clone());
                }
                return;
            }
            Dialog::Create(form) | Dialog::Reset(_, form) if key.code != KeyCode::Enter => {
                form.press(key);
            }
            Dialog::Create(form) => match self.create(form) {
                Ok(()) => return,
                Err(error) => form.show_error(&error),
            },
            Dialog::Reset(id, form) => match self.reset(id.clone(), form) {
                Ok(()) => return,
                Err(error) => form.show_error(&error),
            },
        }
        self.dialog = Some(dialog);
    }

    /// Checks the form for a new VM, gives it a tile, and starts to build it.
    fn create(&mut self, form: &Form) -> anyhow::Result<()> {
        let name = format!("{}@{}", form.value(NAME), form.value(PROFILE));
        let id = guest::resolve(&name, &self.vault)?;
        let owner = Some(id.clone());
        let repository = match form.value(REPOSITORY) {
            "" => None,
            url => Some(Repository::new(url, form.value(FORGE))?),
        };
        let token = token_in(form, CLONE_TOKEN)?;
        if token.is_some() {
            // A token that could not be stored is refused while the form is still open.
            repository
                .as_ref()
                .context("a clone token needs a repository")?
                .token_slot(&owner)?;
        }

        self.tiles.push(Tile::new(owner.clone()));
        self.current = self.tiles.len() - 1;
        self.start_job(owner, "creating", move |vault| {
            if token.is_some() {
                vault.prepare()?;
            }
            let fleet = vault.fleet();
            fleet.create(id.clone(), Recipe::default(), repository, token.as_ref())?;
            Ok(format!("{} is running.", id.name))
        });
        self.reload()
    }

    /// Checks the form for a reset, and starts to build the VM again.
    fn reset(&mut self, id: GuestId, form: &Form) -> anyhow::Result<()> {
        let keep = match form.value(KEEP) {
            "checkout" => Keep::Checkout,
            "home" => Keep::Home,
            _ => Keep::Nothing,
        };
        ensure!(
            form.value(CONSENT) == "yes",
            "Type yes in the last field to go on."
        );
        self.vault.fleet().resettable(&id, keep)?;
        let token = token_in(form, NEW_TOKEN)?;

        self.start_job(Some(id.clone()), "resetting", move |vault| {
            if token.is_some() {
                vault.prepare()?;
            }
            vault.fleet().reset(&id, keep, token.as_ref())?;
            Ok(format!(
                "{} is running again, and has its secrets.",
                id.name
            ))
        });
        Ok(())
    }

    /// Starts to delete a guest, with its VM if hushgate created that.
    fn delete(&mut self, id: GuestId) {
        self.start_job(Some(id.clone()), "deleting", move |vault| {
            let keeps_vm = false;
            let is_forced = false;
            vault.fleet().remove(&id, keeps_vm, is_forced)?;
            Ok(format!("Removed {}.", id.name))
        });
    }
}

/// Returns the token in the field `label`, or `None` if that is empty.
fn token_in(form: &Form, label: &str) -> anyhow::Result<Option<Entry>> {
    match form.value(label) {
        "" => Ok(None),
        token => Ok(Some(Entry::new(token)?)),
    }
}
