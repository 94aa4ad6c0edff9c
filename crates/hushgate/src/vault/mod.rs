//! The store as commands use it: created and unlocked when that is needed.
//!
//! [`follow`] brings git and the guests up to date after a change.

mod follow;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use hushgate_guests::Fleet;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_platform::log::{Cause, debug};
use hushgate_store::{Contents, Error, Keeper, Problem, Slot, Store};

use crate::console::{is_wrong_call, tell};
use crate::tui::prompt;

/// The user's store, with what it takes to unlock it and to report on it.
#[derive(Clone)]
pub struct Vault {
    /// The folder and the environment that the command runs in.
    pub context: Context,
    /// The store itself, which may be locked, or not exist yet.
    pub store: Store,
    /// The user's home folder.
    pub home: PathBuf,
    progress: Progress,
}

/// Where lines of progress go.
#[derive(Clone)]
pub enum Progress {
    /// They go to standard error.
    Terminal,
    /// They go to the board. It has the terminal, so nothing may ask there.
    Board(Arc<dyn Fn(String) + Send + Sync>),
}

/// A change that has been saved to the store.
pub struct Change<T> {
    /// What the work returned.
    pub outcome: T,
    /// The slots that were set, changed or removed.
    pub slots: Vec<Slot>,
    /// Where the key is kept, if the store was created for this change.
    created: Option<Keeper>,
}

/// Unlocks the store if it can, for a command that also works without it.
///
/// Only trouble with the key is printed. The command itself warns of a store that stays locked.
pub fn try_unlock(context: &Context) {
    let unlocked = Vault::new(context.clone()).and_then(|vault| vault.unlock_if_locked());
    let Err(error) = unlocked else {
        return;
    };

    match error.downcast_ref::<Error>().map(|error| &error.problem) {
        Some(problem @ (Problem::Keychain(_) | Problem::WrongKey | Problem::NoKey(_))) => {
            tell(format_args!("hushgate: the store: {problem}"));
        }
        _ => debug!("did not unlock the store", cause = Cause(&*error)),
    }
}

impl Vault {
    /// Finds the place of the user's store, and reads nothing yet.
    pub fn new(context: Context) -> anyhow::Result<Self> {
        const NO_HOME: &str = "HOME is not set, so there is no store";

        let store = context.store().context(NO_HOME)?;
        let home = context.home().context(NO_HOME)?.to_owned();
        Ok(Self {
            context,
            store,
            home,
            progress: Progress::Terminal,
        })
    }

    /// Returns the same vault, with its progress going elsewhere.
    pub fn with_progress(&self, progress: Progress) -> Self {
        Self {
            progress,
            ..self.clone()
        }
    }

    /// Unlocks the store and returns its secrets, of which there are none if there is no store.
    pub fn contents(&self) -> anyhow::Result<Contents> {
        self.unlock_if_locked()?;
        Ok(self.store.contents()?)
    }

    /// Returns the stored secrets without unlocking the store, or none if it cannot be read.
    pub fn contents_if_readable(&self) -> Contents {
        match self.store.contents() {
            Ok(contents) => contents,
            Err(error) => {
                debug!("went on without the store", cause = Cause(&error));
                Contents::default()
            }
        }
    }

    /// Lets `work` change the secrets, and saves them unless it fails.
    ///
    /// The store is created and unlocked first, if need be.
    pub fn change<T>(
        &self,
        work: impl FnOnce(&mut Contents) -> anyhow::Result<T>,
    ) -> anyhow::Result<Change<T>> {
        let created = self.store.create()?;
        self.unlock_if_locked()?;

        self.store.change(|contents| {
            let before = contents.clone();
            let outcome = work(contents)?;
            Ok(Change {
                outcome,
                slots: before.differences(contents).cloned().collect(),
                created,
            })
        })
    }

    /// Makes sure that there is a store, and that it is open.
    ///
    /// It comes before work that would be wasted otherwise, such as building a VM for a token.
    pub fn prepare(&self) -> anyhow::Result<()> {
        let change = self.change(|_| Ok(()))?;
        if let Some(keeper) = change.created {
            self.report(self.describe(keeper));
        }
        Ok(())
    }

    /// Returns the guests. What they report is masked before it is shown.
    pub fn fleet(&self) -> Fleet {
        let vault = self.clone();
        Fleet {
            store: self.store.clone(),
            is_attended: self.is_attended(),
            report: Arc::new(move |line| vault.report(line)),
        }
    }

    /// Masks what a guest said, which may hold one of its values.
    ///
    /// An error comes with its causes. If the secrets cannot be loaded, the text is withheld.
    pub fn masked(&self, text: impl Display) -> String {
        let text = format!("{text:#}");
        match Inventory::load(self.context.clone(), Injection::None) {
            Ok(inventory) => inventory.masker().text(&text).to_string(),
            Err(error) => format!("the reason is withheld, because it cannot be masked ({error})"),
        }
    }

    /// Masks an error that may quote a guest. A wrong call stays as it is, and keeps its exit code.
    pub fn masked_error(&self, error: anyhow::Error) -> anyhow::Error {
        if is_wrong_call(&error) {
            error
        } else {
            anyhow!(self.masked(error))
        }
    }

    /// Returns what the user should know about where the store's key is kept.
    pub fn describe(&self, keeper: Keeper) -> String {
        match keeper {
            Keeper::Keychain => String::from(
                "The store's key is in your keychain. After each login, `hushgate secret unlock` \
                 or `run` opens it.",
            ),
            Keeper::Passphrase => String::from(
                "After each login, open the store with `hushgate secret unlock`. A lost passphrase \
                 cannot be recovered.",
            ),
            Keeper::File => format!(
                "The store's key is in a file in {}, not in a keychain. That protects a copy of \
                 the store alone, and not against a program that runs as you. For more, see \
                 `hushgate secret protect`.",
                self.context.shorten(&self.store.key_folder)
            ),
        }
    }

    /// Unlocks a locked store, and asks for its passphrase if it has one and someone can answer.
    fn unlock_if_locked(&self) -> anyhow::Result<()> {
        let is_locked = self
            .store
            .open()
            .is_err_and(|error| matches!(error.problem, Problem::Locked));
        if !is_locked {
            return Ok(());
        }

        let must_ask = self.store.keeper()? == Some(Keeper::Passphrase) && self.is_attended();
        debug!("the store is locked", asks_for_passphrase = must_ask);
        if must_ask {
            let passphrase = prompt::secret_from_terminal("The store's passphrase: ")?;
            self.store.unlock(Some(&passphrase))?;
        } else {
            self.store.unlock(None)?;
        }
        Ok(())
    }

    /// Returns whether a question can be asked on the terminal.
    fn is_attended(&self) -> bool {
        matches!(self.progress, Progress::Terminal) && prompt::has_terminal()
    }

    /// Masks a line of progress, and shows it.
    fn report(&self, line: String) {
        let line = self.masked(line);
        match &self.progress {
            Progress::Terminal => tell(line),
            Progress::Board(show) => show(line),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::console::wrong_call;
    use crate::scratch::{Scratch, made_up_value};

    #[test]
    fn a_guests_error_is_masked_with_its_causes() {
        let scratch = Scratch::new();
        let value = made_up_value();
        scratch.write("project/.env", &format!("API_TOKEN={value}\n"));
        let error = anyhow!("it printed {value}").context("the clone failed");

        let shown = format!("{:#}", scratch.vault().masked_error(error));

        assert!(
            shown.starts_with("the clone failed: it printed "),
            "{shown}"
        );
        assert!(!shown.contains(&value));
    }

    #[test]
    fn a_text_that_cannot_be_masked_is_withheld() {
        let scratch = Scratch::new();
        scratch.write(".config/hushgate/config.toml", "[broken");

        let shown = scratch.vault().masked("what the guest said");

        assert!(shown.starts_with("the reason is withheld"), "{shown}");
        assert!(!shown.contains("what the guest said"));
    }

    #[test]
    fn a_wrong_call_stays_one() {
        let error = Scratch::new().vault().masked_error(wrong_call("no name"));

        assert!(is_wrong_call(&error));
    }

    #[test]
    fn there_is_no_store_without_a_home() {
        let mut context = Scratch::new().context();
        context.environment.clear();

        assert!(Vault::new(context).is_err());
    }
}
