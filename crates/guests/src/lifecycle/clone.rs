//! Clones a guest's repository, with a stored token or a new one.

use std::io;

use hushgate_core::quote;
use hushgate_store::{Entry, Scope, Slot};

use crate::machine::BRIEF;
use crate::{Fleet, Guest, Repository, Result, failed, invalid};

impl Fleet {
    /// Clones and delivers. A new `token` is stored only once it has worked.
    pub(crate) fn furnish(&self, guest: &Guest, token: Option<&Entry>) -> Result<()> {
        let cloned = guest.repository.as_ref().map_or(Ok(()), |repository| {
            self.check_out(guest, repository, token)
        });
        let applied = self.apply_held(guest);
        cloned
            .and(applied.or_else(|error| failed(format!("its secrets were not applied: {error}"))))
    }

    fn check_out(
        &self,
        guest: &Guest,
        repository: &Repository,
        token: Option<&Entry>,
    ) -> Result<()> {
        let (machine, owner) = (self.machine(guest)?, Some(guest.id.clone()));
        let (url, folder) = (
            quote::word(&repository.url),
            quote::word(&repository.checkout),
        );
        let is_there = !machine
            .ask(format!("[ ! -e {folder}/.git ] || echo there"), BRIEF)?
            .is_empty();
        if is_there && token.is_none() {
            return Ok(());
        }
        let (mut contents, _) = self.wanted(guest)?;
        token.map_or(Ok(()), |token| {
            repository.try_token(&owner, token, &mut contents)
        })?;
        // git clones only into an empty folder, so the scopes inside the checkout wait. Their tokens serve the parent.
        let inside = Scope::parse(&owner, &repository.checkout).or_else(invalid)?;
        if let Ok(slot) = repository.token_slot(&owner)
            && let Some(deepest) = contents
                .get(&Slot {
                    scope: inside.clone(),
                    ..slot
                })
                .cloned()
        {
            repository.try_token(&owner, &deepest, &mut contents)?;
        }
        contents.retain(|slot| is_there || !inside.holds(&slot.scope));
        self.deliver(guest, Some(&contents))?;
        let (doing, work) = match is_there {
            true => (
                "Checking the token for",
                format!("git -C {folder} ls-remote -- {url} HEAD"),
            ),
            false => (
                "Cloning",
                format!(
                    "[ ! -d {folder} ] || find {folder} -depth -type d -exec rmdir {{}} + 2>/dev/null || :\ngit clone -q -- {url} {folder}"
                ),
            ),
        };
        (self.report)(format!("{doing} {}.", repository.url));
        let outcome = machine.run(
            format!("export GIT_TERMINAL_PROMPT=0\n{work}").as_bytes(),
            &mut io::sink(),
            None,
        );
        outcome.or_else(|error| {
            failed(format!(
                "git failed{}: {error}",
                if token.is_some() {
                    ", so the token was not stored"
                } else {
                    ""
                }
            ))
        })?;
        let Some(token) = token else { return Ok(()) };
        let slot = repository.token_slot(&owner)?;
        self.store.create()?;
        self.store.change(|contents| {
            let is_deeper = |other: &Slot| {
                other.key == slot.key
                    && *other != slot
                    && slot.scope.holds(&other.scope)
                    && other.scope.holds(&inside)
            };
            if let Some((deeper, _)) = contents.of(&owner).find(|(other, _)| is_deeper(other)) {
                self.warn(
                    guest,
                    &format!(
                        "the {} of {} still wins in the checkout",
                        deeper.key, deeper.scope
                    ),
                );
            }
            contents.set(slot.clone(), token.clone());
            Ok(())
        })
    }
}
