//! What the board's keys do while no dialog is open.

use anyhow::{anyhow, bail, ensure};
use crossterm::event::KeyCode;
use hushgate_guests::State;
use hushgate_store::GuestId;

use super::Board;
use super::dialog::Dialog;
use crate::commands::{guest, secret};
use crate::tui::Screen;
use crate::vault::Progress;

/// A selected guest that no job is working on.
struct IdleGuest {
    id: GuestId,
    /// The name on its tile.
    name: String,
}

impl Board {
    /// Does what `key` stands for.
    pub(super) fn press(&mut self, key: KeyCode, screen: &mut Screen) -> anyhow::Result<()> {
        match key {
            KeyCode::Char('e') => self.edit_secrets(screen)?,
            KeyCode::Char('n') => self.dialog = Some(Dialog::create(&self.vault)?),
            KeyCode::Char('s') => self.start(self.idle_guest()?),
            KeyCode::Char('x') => self.stop(self.idle_guest()?),
            KeyCode::Char('a') => self.apply(self.idle_guest()?),
            KeyCode::Char('r') => {
                let IdleGuest { id, name } = self.idle_guest()?;
                self.dialog = Some(Dialog::reset(id, &name, &self.vault)?);
            }
            KeyCode::Char('d') => {
                let id = self.idle_guest()?.id;
                self.dialog = Some(Dialog::delete(id, &self.vault)?);
            }
            KeyCode::Enter => self.open_shell(self.idle_guest()?, screen)?,
            _ => self.move_selection(key),
        }
        Ok(())
    }

    /// Selects a neighbouring tile, if `key` is one that moves.
    pub(super) fn move_selection(&mut self, key: KeyCode) {
        let last = self.tiles.len() - 1;
        self.current = match key {
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('l') => last.min(self.current + 1),
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('h') => self.current.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => last.min(self.current + self.columns),
            KeyCode::Up | KeyCode::Char('k') => self.current.saturating_sub(self.columns),
            _ => self.current,
        };
    }

    /// Returns the selected guest, or fails if the tile is this machine's or is busy.
    fn idle_guest(&self) -> anyhow::Result<IdleGuest> {
        let tile = self.selected();
        let Some(id) = tile.owner.clone() else {
            bail!("That key is for a guest. Here, e edits the secrets.");
        };
        let name = tile.label.clone();
        ensure!(tile.job.is_none(), "{name} is busy.");
        Ok(IdleGuest { id, name })
    }

    /// Opens the editor on the selected tile's secrets, and delivers what is saved.
    fn edit_secrets(&mut self, screen: &mut Screen) -> anyhow::Result<()> {
        let owner = self.selected().owner.clone();
        let Some(change) = secret::edit_on(screen, &self.vault, &owner, None)? else {
            return Ok(());
        };

        self.start_job(owner, "applying", move |vault| {
            let follow_up = vault.follow(&change);
            Ok(format!("Saved. {}", follow_up.lines.join(" ")))
        });
        self.reload()
    }

    fn start(&mut self, IdleGuest { id, name }: IdleGuest) {
        self.start_job(Some(id.clone()), "starting", move |vault| {
            vault.fleet().start(&id)?;
            Ok(format!("{name} is running, and has its secrets."))
        });
    }

    fn stop(&mut self, IdleGuest { id, name }: IdleGuest) {
        self.start_job(Some(id.clone()), "stopping", move |vault| {
            vault.fleet().stop(&id)?;
            Ok(format!("{name} is stopped."))
        });
    }

    fn apply(&mut self, IdleGuest { id, .. }: IdleGuest) {
        self.start_job(Some(id.clone()), "applying", move |vault| {
            vault.apply(&id).map_err(|reason| anyhow!(reason))
        });
    }

    /// Lends the terminal to a shell in the guest, until that ends.
    fn open_shell(&mut self, selected: IdleGuest, screen: &mut Screen) -> anyhow::Result<()> {
        let IdleGuest { id, name } = selected;
        let is_running = self.selected().state == Some(State::Running);
        ensure!(is_running, "{name} is not running.");

        let vault = self.vault.with_progress(Progress::Terminal);
        screen.lend(|| {
            let guest = vault.fleet().guest(&id)?;
            guest::shell_command(&guest, &[], &vault)?.status()?;
            anyhow::Ok(())
        })??;
        self.reload()
    }
}
