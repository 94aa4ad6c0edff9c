//! What the board's keys do.

use anyhow::{Context as _, anyhow, bail, ensure};
use crossterm::event::{KeyCode, KeyEvent};
use hushgate_guests::{Keep, Recipe, Repository, State};
use hushgate_store::{Entry, GuestId, Owner};

use super::form::{Field, Form};
use super::{Board, Dialog, News, Tile, is_cancel};
use crate::commands::{guest, secret};
use crate::tui::Screen;
use crate::vault::Vault;

impl Board {
    pub(super) fn press(&mut self, key: KeyCode, screen: &mut Screen) -> anyhow::Result<()> {
        let last = self.tiles.len() - 1;
        match key {
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('l') => {
                self.current = last.min(self.current + 1)
            }
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('h') => {
                self.current = self.current.saturating_sub(1)
            }
            KeyCode::Down | KeyCode::Char('j') => {
                self.current = last.min(self.current + self.columns)
            }
            KeyCode::Up | KeyCode::Char('k') => {
                self.current = self.current.saturating_sub(self.columns)
            }
            KeyCode::Char('e') => self.edit(screen)?,
            KeyCode::Char('n') => {
                let profiles = self.vault.fleet().registry()?.profiles;
                let remote = profiles
                    .iter()
                    .filter(|profile| profile.destination.is_some())
                    .map(|profile| profile.name.as_str());
                let fields = vec![
                    Field::text("Name"),
                    Field::choice("Profile", [GuestId::LOCAL].into_iter().chain(remote)),
                    Field::text("Repository"),
                    Field::choice("Forge", ["auto", "github", "gitlab"]),
                    Field::hidden("Clone token"),
                ];
                self.dialog = Some(Dialog::Create(Form::new("A new VM".to_owned(), fields)));
            }
            KeyCode::Enter | KeyCode::Char('s' | 'x' | 'a' | 'r' | 'd') => {
                self.press_on_guest(key, screen)?
            }
            _ => {}
        }
        Ok(())
    }

    fn press_on_guest(&mut self, key: KeyCode, screen: &mut Screen) -> anyhow::Result<()> {
        let Tile {
            owner,
            label,
            work,
            state,
            ..
        } = self.selected();
        let (id, name) = (
            owner
                .clone()
                .context("That key is for a guest. Here, e edits the secrets.")?,
            label.clone(),
        );
        ensure!(work.is_none(), "{name} is busy.");
        let owner = owner.clone();
        match key {
            KeyCode::Char('s') => self.work(owner, "starting", move |vault| {
                Ok(vault
                    .fleet()
                    .start(&id)
                    .map(|()| format!("{name} is running, and has its secrets."))?)
            }),
            KeyCode::Char('x') => self.work(owner, "stopping", move |vault| {
                Ok(vault
                    .fleet()
                    .stop(&id)
                    .map(|()| format!("{name} is stopped."))?)
            }),
            KeyCode::Char('a') => self.work(owner, "applying", move |vault| {
                vault.apply(&id).map_err(|reason| anyhow!(reason))
            }),
            KeyCode::Char('d') => {
                self.dialog = Some(Dialog::Delete(
                    id.clone(),
                    guest::removal(&id, false, &self.vault)?,
                ))
            }
            KeyCode::Char('r') => {
                self.vault.fleet().resettable(&id, Keep::Nothing)?;
                let fields = vec![
                    Field::choice("Keep", ["nothing", "checkout", "home"]),
                    Field::hidden("New token"),
                    Field::text("Type yes"),
                ];
                self.dialog = Some(Dialog::Reset(
                    id,
                    Form::new(
                        format!(
                            "Build {name} again: what is not kept is lost, but for its secrets"
                        ),
                        fields,
                    ),
                ));
            }
            _ if *state != Some(State::Running) => bail!("{name} is not running."),
            _ => {
                let vault = Vault {
                    board: None,
                    ..self.vault.clone()
                };
                screen.lend(|| {
                    anyhow::Ok(guest::shell(&vault.fleet().guest(&id)?, &[], &vault)?.status()?)
                })??;
                self.reload()?;
            }
        }
        Ok(())
    }

    fn edit(&mut self, screen: &mut Screen) -> anyhow::Result<()> {
        let owner = self.selected().owner.clone();
        if let Some(change) = secret::edit_on(screen, &self.vault, &owner, None)? {
            self.work(owner, "applying", move |vault| {
                Ok(format!("Saved. {}", vault.follow(&change).0.join(" ")))
            });
            self.reload()?;
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, key: KeyEvent) {
        let Some(mut dialog) = self.dialog.take().filter(|_| !is_cancel(key)) else {
            return;
        };
        let (outcome, form) = match &mut dialog {
            Dialog::Delete(id, _) if key.code == KeyCode::Char('y') => {
                let id = id.clone();
                return self.work(Some(id.clone()), "deleting", move |vault| {
                    Ok(vault
                        .fleet()
                        .remove(&id, false, false)
                        .map(|()| format!("Removed {}.", id.name))?)
                });
            }
            Dialog::Delete(..) => return,
            Dialog::Create(form) | Dialog::Reset(_, form) if key.code != KeyCode::Enter => {
                form.press(key);
                return self.dialog = Some(dialog);
            }
            Dialog::Create(form) => (self.create(form), form),
            Dialog::Reset(id, form) => (self.reset(id.clone(), form), form),
        };
        if let Err(error) = outcome {
            form.problem = format!("{error:#}");
            self.dialog = Some(dialog);
        }
    }

    fn create(&mut self, form: &Form) -> anyhow::Result<()> {
        let field = |label| form.get(label).unwrap_or_default();
        let id = guest::resolve(
            &format!("{}@{}", field("Name"), field("Profile")),
            &self.vault,
        )?;
        let repository = form
            .get("Repository")
            .map(|url| Repository::new(url, field("Forge")))
            .transpose()?;
        let (token, owner) = (
            form.get("Clone token").map(Entry::new).transpose()?,
            Some(id.clone()),
        );
        if token.is_some() {
            repository
                .as_ref()
                .context("a clone token needs a repository")?
                .token_slot(&owner)?;
        }
        self.tiles.push(Tile {
            owner: owner.clone(),
            ..Tile::default()
        });
        self.current = self.tiles.len() - 1;
        self.work(owner, "creating", move |vault| {
            token.iter().try_for_each(|_| vault.prepare())?;
            vault
                .fleet()
                .create(id.clone(), Recipe::default(), repository, token.as_ref())?;
            Ok(format!("{} is running.", id.name))
        });
        self.reload()
    }

    fn reset(&mut self, id: GuestId, form: &Form) -> anyhow::Result<()> {
        let keep = match form.get("Keep") {
            Some("checkout") => Keep::Checkout,
            Some("home") => Keep::Home,
            _ => Keep::Nothing,
        };
        ensure!(
            form.get("Type yes") == Some("yes"),
            "Type yes in the last field to go on."
        );
        self.vault.fleet().resettable(&id, keep)?;
        let token = form.get("New token").map(Entry::new).transpose()?;
        self.work(Some(id.clone()), "resetting", move |vault| {
            token.iter().try_for_each(|_| vault.prepare())?;
            vault.fleet().reset(&id, keep, token.as_ref())?;
            Ok(format!(
                "{} is running again, and has its secrets.",
                id.name
            ))
        });
        Ok(())
    }

    fn work(
        &mut self,
        owner: Owner,
        doing: &'static str,
        job: impl FnOnce(&Vault) -> anyhow::Result<String> + Send + 'static,
    ) {
        self.tiles
            .iter_mut()
            .filter(|tile| tile.owner == owner)
            .for_each(|tile| tile.work = Some(doing));
        let (vault, news) = (self.vault.clone(), self.news.clone());
        std::thread::spawn(move || {
            let line =
                job(&vault).unwrap_or_else(|error| format!("Failed: {}", vault.masked(error)));
            news.send(News::Done(owner, line)).is_ok()
        });
    }
}
