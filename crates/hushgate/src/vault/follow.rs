//! What must follow a change to the store: git's set-up, and the guests' copies.

use std::collections::BTreeSet;
use std::path::Path;

use hushgate_agents::install::{keep_program, this_program};
use hushgate_guests::Followed;
use hushgate_platform::disk;
use hushgate_store::git::Wiring;
use hushgate_store::{GuestId, Slot, forge};

use super::{Change, Vault};

impl Vault {
    /// Says whether the guest has its secrets now, or when it will.
    pub fn apply(&self, id: &GuestId) -> Result<String, String> {
        let name = self
            .fleet()
            .registry()
            .map_or_else(|_| id.to_string(), |registry| registry.label(id));
        match self.fleet().apply(id) {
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

    /// Brings git and the guests up to date with `change`. Returns lines for the user, and whether all went well.
    pub fn follow<T>(&self, change: &Change<T>) -> (Vec<String>, bool) {
        let mut lines: Vec<_> = change
            .created
            .iter()
            .map(|&keeper| self.describe(keeper))
            .collect();
        let is_token = |slot: &Slot| {
            slot.owner.is_none() && forge::FORGES.iter().any(|forge| forge.key == slot.key)
        };
        let wired = change
            .slots
            .iter()
            .any(is_token)
            .then(|| self.wire_git())
            .transpose();
        let mut is_well = wired.is_ok();
        lines.extend(wired.map_or_else(
            |error| {
                Some(format!(
                    "hushgate: saved, but git was not set up: {error:#}"
                ))
            },
            Option::flatten,
        ));
        for guest in change
            .slots
            .iter()
            .filter_map(|slot| slot.owner.as_ref())
            .collect::<BTreeSet<_>>()
        {
            let applied = self.apply(guest);
            is_well &= applied.is_ok();
            lines.push(applied.unwrap_or_else(|reason| format!("hushgate: saved, but {reason}")));
        }
        (lines, is_well)
    }

    pub fn git(&self) -> Wiring {
        let usual = self
            .context
            .path_in("XDG_CONFIG_HOME", ".config")
            .map(|folder| folder.join("git/config"));
        let user_files = match self.context.variable("GIT_CONFIG_GLOBAL").map(Path::new) {
            Some(chosen) => vec![self.context.directory.join(chosen)],
            None => usual
                .into_iter()
                .chain([self.home.join(".gitconfig")])
                .collect(),
        };
        Wiring {
            own_file: self.store.path.with_file_name("gitconfig"),
            user_files,
            home: self.home.clone(),
        }
    }

    /// Returns what to tell the user, if git was not wired before.
    pub fn wire_git(&self) -> anyhow::Result<Option<String>> {
        let (_lock, git) = (disk::lock(&self.store.path.with_file_name(""))?, self.git());
        let (was_wired, contents) = (git.is_wired(), self.store.contents()?);
        keep_program(&self.context)?;
        let config = git
            .update(&contents, &this_program(&self.context)?)?
            .filter(|_| !was_wired);
        Ok(config.map(|config| {
            format!(
                "git now uses scoped tokens, through two lines at the end of {}.",
                self.context.shorten(config)
            )
        }))
    }
}
