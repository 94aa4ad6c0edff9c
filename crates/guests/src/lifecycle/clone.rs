//! Clones a guest's repository, with a stored token or a new one.
//!
//! A token reaches git as every other secret does, through a delivery, and never in a URL.

use std::io;
use std::path::Path;

use hushgate_core::quote;
use hushgate_platform::debug;
use hushgate_store::{Contents, Entry, Owner, Scope, Slot};

use crate::delivery::Goal;
use crate::error::{Result, failed, invalid};
use crate::machine::BRIEF;
use crate::{Fleet, Guest, Machine, Repository};

/// What git has to do in the guest.
#[derive(Clone, Copy, PartialEq)]
enum GitTask {
    /// It makes the checkout.
    Clone,
    /// It only tries a new token, because the checkout exists.
    CheckToken,
}

impl GitTask {
    /// Returns the line that tells the user of the task.
    fn announcement(self, repository: &Repository) -> String {
        match self {
            Self::Clone => format!("Cloning {}.", repository.url),
            Self::CheckToken => format!("Checking the token for {}.", repository.url),
        }
    }

    fn script(self, repository: &Repository) -> String {
        let url = quote::word(&repository.url);
        let folder = quote::word(&repository.checkout);
        let work = match self {
            // An earlier delivery may have left empty folders, into which git would not clone.
            Self::Clone => format!(
                "[ ! -d {folder} ] || find {folder} -depth -type d -exec rmdir {{}} + 2>/dev/null \
                 || :\ngit clone -q -- {url} {folder}"
            ),
            Self::CheckToken => format!("git -C {folder} ls-remote -- {url} HEAD"),
        };
        format!("export GIT_TERMINAL_PROMPT=0\n{work}")
    }
}

impl Fleet {
    /// Clones the guest's repository, and delivers its secrets even if that fails.
    ///
    /// A new `token` is stored only once it has worked.
    pub(super) fn clone_and_apply(&self, guest: &Guest, token: Option<&Entry>) -> Result<()> {
        let cloned = match &guest.repository {
            Some(repository) => self.clone_repository(guest, repository, token),
            None => Ok(()),
        };
        // This also takes a token that did not work out of the guest again.
        let applied = self.apply_locked(guest);

        if cloned.is_err() && applied.is_err() {
            debug!("the delivery after a failed clone failed too");
        }
        cloned?;
        applied.or_else(|error| failed(format!("its secrets were not applied: {error}")))
    }

    fn clone_repository(
        &self,
        guest: &Guest,
        repository: &Repository,
        token: Option<&Entry>,
    ) -> Result<()> {
        let machine = self.machine(guest)?;
        let task = if !has_checkout(&machine, repository)? {
            GitTask::Clone
        } else if token.is_some() {
            GitTask::CheckToken
        } else {
            debug!(
                "left a guest's checkout as it is",
                path = Path::new(&repository.checkout)
            );
            return Ok(());
        };

        let mut contents = self.secrets_for(guest)?.contents;
        adjust_for_git(
            &mut contents,
            &Some(guest.id.clone()),
            repository,
            token,
            task,
        )?;
        self.deliver(guest, Goal::Give(&contents))?;

        self.tell(task.announcement(repository));
        let outcome = machine.run(task.script(repository).as_bytes(), &mut io::sink(), None);
        match (outcome, token) {
            (Ok(()), Some(token)) => self.store_token(guest, repository, token),
            (Ok(()), None) => Ok(()),
            (Err(error), Some(_)) => {
                failed(format!("git failed, so the token was not stored: {error}"))
            }
            (Err(error), None) => failed(format!("git failed: {error}")),
        }
    }

    /// Stores a token that has worked, and warns if a deeper scope's token will be used instead.
    fn store_token(&self, guest: &Guest, repository: &Repository, token: &Entry) -> Result<()> {
        let owner = Some(guest.id.clone());
        let checkout = checkout_scope(&owner, repository)?;
        let slot = repository.token_slot(&owner)?;

        self.store.create()?;
        self.store.change(|contents| {
            if let Some(Slot { key, scope, .. }) = overriding_slot(contents, &slot, &checkout) {
                self.warn(
                    guest,
                    &format!("the {key} of {scope} still wins in the checkout"),
                );
            }
            contents.set(slot, token.clone());
            Ok(())
        })
    }
}

fn has_checkout(machine: &Machine, repository: &Repository) -> Result<bool> {
    let folder = quote::word(&repository.checkout);
    let answer = machine.ask(format!("[ ! -e {folder}/.git ] || echo there"), BRIEF)?;
    Ok(!answer.is_empty())
}

fn checkout_scope(owner: &Owner, repository: &Repository) -> Result<Scope> {
    Scope::parse(owner, &repository.checkout).or_else(invalid)
}

/// Changes a guest's `contents` to what it must have while git does `task`.
fn adjust_for_git(
    contents: &mut Contents,
    owner: &Owner,
    repository: &Repository,
    new_token: Option<&Entry>,
    task: GitTask,
) -> Result<()> {
    if let Some(token) = new_token {
        repository.prefer_token(owner, token, contents)?;
    }

    // git clones only into an empty folder, so the scopes inside the checkout wait. Meanwhile the
    // checkout's own token serves the parent folder.
    let checkout = checkout_scope(owner, repository)?;
    if let Ok(mut slot) = repository.token_slot(owner) {
        slot.scope = checkout.clone();
        if let Some(token) = contents.get(&slot).cloned() {
            repository.prefer_token(owner, &token, contents)?;
        }
    }
    if task == GitTask::Clone {
        contents.retain(|slot| !checkout.holds(&slot.scope));
    }
    Ok(())
}

/// Returns a slot with the same key as `slot` that is deeper, and applies in `checkout` too.
fn overriding_slot<'c>(contents: &'c Contents, slot: &Slot, checkout: &Scope) -> Option<&'c Slot> {
    for (other, _) in contents.of(&slot.owner) {
        let is_deeper = other != slot && slot.scope.holds(&other.scope);
        if other.key == slot.key && is_deeper && other.scope.holds(checkout) {
            return Some(other);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use hushgate_store::text;

    use super::*;
    use crate::testing::{contents, owner};

    const IN_CHECKOUT: &str = "[github.com/a/b]\nGH_TOKEN=old\nK=v\n";

    fn repository() -> Repository {
        Repository::new("https://github.com/a/b", "auto").unwrap()
    }

    fn adjusted(new_token: Option<&Entry>, task: GitTask) -> String {
        let mut contents = contents(IN_CHECKOUT);
        adjust_for_git(&mut contents, &owner(), &repository(), new_token, task).unwrap();
        text::render(&owner(), &contents).to_string()
    }

    #[test]
    fn a_clone_gets_an_empty_folder_and_the_checkouts_own_token() {
        assert_eq!(
            adjusted(None, GitTask::Clone),
            "[github.com/a]\nGH_TOKEN=old\n"
        );
    }

    #[test]
    fn a_new_token_is_the_one_that_is_checked() {
        assert_eq!(
            adjusted(Some(&Entry::new("new").unwrap()), GitTask::CheckToken),
            "[github.com/a]\nGH_TOKEN=new\n\n[github.com/a/b]\nK=v\n"
        );
    }

    #[test]
    fn only_a_token_on_the_way_to_the_checkout_overrides() {
        let slot = repository().token_slot(&owner()).unwrap();
        let checkout = checkout_scope(&owner(), &repository()).unwrap();
        let elsewhere = contents("GH_TOKEN=g\n[github.com/c]\nGH_TOKEN=c");

        assert!(overriding_slot(&contents(IN_CHECKOUT), &slot, &checkout).is_some());
        assert!(overriding_slot(&elsewhere, &slot, &checkout).is_none());
    }
}
