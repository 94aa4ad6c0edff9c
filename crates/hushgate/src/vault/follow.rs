//! What must follow a change to the store: git's set-up, and the guests' copies.

use std::collections::BTreeSet;

use hushgate_agents::install::{keep_program, this_program};
use hushgate_guests::Followed;
use hushgate_platform::disk;
use hushgate_store::git::Wiring;
use hushgate_store::{GuestId, Slot, forge};

use super::{Change, Vault};

/// What came of bringing git and the guests up to date.
#[derive(Default)]
pub struct FollowUp {
    /// The lines to show the user.
    pub lines: Vec<String>,
    /// Whether git or a guest was left behind. One of the lines says why.
    pub has_failed: bool,
}

impl FollowUp {
    fn add_failure(&mut self, line: String) {
        self.lines.push(line);
        self.has_failed = true;
    }
}

impl Vault {
    /// Brings git and the guests up to date with `change`. One failure does not stop the rest.
    pub fn follow<T>(&self, change: &Change<T>) -> FollowUp {
        let mut follow_up = FollowUp::default();
        if let Some(keeper) = change.created {
            follow_up.lines.push(self.describe(keeper));
        }

        if change.slots.iter().any(is_local_forge_token) {
            match self.wire_git() {
                Ok(Some(line)) => follow_up.lines.push(line),
                Ok(None) => {}
                Err(error) => follow_up.add_failure(format!(
                    "hushgate: saved, but git was not set up: {error:#}"
                )),
            }
        }

        let guests: BTreeSet<&GuestId> = change
            .slots
            .iter()
            .filter_map(|slot| slot.owner.as_ref())
            .collect();
        for guest in guests {
            match self.apply(guest) {
                Ok(line) => follow_up.lines.push(line),
                Err(reason) => follow_up.add_failure(format!("hushgate: saved, but {reason}")),
            }
        }
        follow_up
    }

    /// Delivers a guest's secrets, and returns a line that says whether it has them or when it
    /// will.
    ///
    /// The error is the reason why it does not, masked.
    pub fn apply(&self, id: &GuestId) -> Result<String, String> {
        let fleet = self.fleet();
        let name = match fleet.registry() {
            Ok(registry) => registry.label(id),
            // The delivery reads the registry too, and reports the error.
            Err(_) => id.to_string(),
        };

        match fleet.apply(id) {
            Ok(Followed::Applied) => Ok(format!("Applied to {name}.")),
            Ok(Followed::AtNextStart) => Ok(format!(
                "{name} is stopped, and gets it at its next start: `hushgate guest start {name}`."
            )),
            Ok(Followed::NotAdded) => Ok(format!(
                "{name} is no guest yet, and gets it at `hushgate guest add` or `create`."
            )),
            Err(error) => Err(format!(
                "not applied to {name}: {}. `hushgate guest apply {name}` tries again",
                self.masked(error).trim_end_matches('.')
            )),
        }
    }

    /// Returns the files through which git is told to ask hushgate for tokens.
    pub fn git_wiring(&self) -> Wiring {
        let mut user_files = Vec::new();
        if let Some(chosen) = self.context.variable("GIT_CONFIG_GLOBAL") {
            user_files.push(self.context.directory.join(chosen));
        } else {
            if let Some(folder) = self.context.path_in("XDG_CONFIG_HOME", ".config") {
                user_files.push(folder.join("git/config"));
            }
            user_files.push(self.home.join(".gitconfig"));
        }

        Wiring {
            own_file: self.store.path.with_file_name("gitconfig"),
            user_files,
            home: self.home.clone(),
        }
    }

    /// Updates git's config for the stored tokens.
    ///
    /// Returns a line for the user, if git did not use them before.
    pub fn wire_git(&self) -> anyhow::Result<Option<String>> {
        let store_folder = self.store.path.with_file_name("");
        let _lock = disk::lock(&store_folder)?;

        let wiring = self.git_wiring();
        let was_wired = wiring.is_wired();
        let contents = self.store.contents()?;
        keep_program(&self.context)?;

        match wiring.update(&contents, &this_program(&self.context)?)? {
            Some(config) if !was_wired => Ok(Some(format!(
                "git now uses scoped tokens, through two lines at the end of {}.",
                self.context.shorten(config)
            ))),
            _ => Ok(None),
        }
    }
}

/// Returns whether `slot` is for a token that git may use on this machine.
fn is_local_forge_token(slot: &Slot) -> bool {
    slot.owner.is_none() && forge::FORGES.iter().any(|forge| forge.key == slot.key)
}

#[cfg(test)]
mod tests {
    use hushgate_store::Scope;

    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn only_this_machines_forge_tokens_concern_git() {
        let scope = Scope::default();
        let guest = Some(GuestId::new("box", GuestId::LOCAL).unwrap());

        let local = Slot::new(&None, &scope, "GH_TOKEN").unwrap();
        let other_key = Slot::new(&None, &scope, "API_KEY").unwrap();
        let of_guest = Slot::new(&guest, &scope, "GH_TOKEN").unwrap();

        assert!(is_local_forge_token(&local));
        assert!(!is_local_forge_token(&other_key));
        assert!(!is_local_forge_token(&of_guest));
    }

    #[test]
    fn a_chosen_git_config_takes_the_place_of_the_usual_ones() {
        let scratch = Scratch::new();
        let mut vault = scratch.vault();
        let usual = [".config/git/config", ".gitconfig"].map(|file| scratch.home.join(file));
        assert_eq!(vault.git_wiring().user_files, usual);

        let environment = &mut vault.context.environment;
        environment.insert("GIT_CONFIG_GLOBAL".into(), "mine".into());

        let chosen = scratch.home.join("project/mine");
        assert_eq!(vault.git_wiring().user_files, [chosen]);
    }
}
