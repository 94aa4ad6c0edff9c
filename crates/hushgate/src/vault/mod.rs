//! The store as commands use it: unlocked when needed.

mod follow;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use hushgate_guests::Fleet;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_store::{Contents, Error, Keeper, Problem, Slot, Store};

use crate::console::tell;
use crate::tui::prompt;

#[derive(Clone)]
pub struct Vault {
    pub context: Context,
    pub store: Store,
    pub home: PathBuf,
    /// Where progress goes, if not to the terminal. Then nothing may ask there either.
    pub board: Option<Arc<dyn Fn(String) + Send + Sync>>,
}

/// For a command that also works without the store, and warns if it stays locked.
pub fn try_unlock(context: &Context) {
    let unlocked = Vault::new(context.clone()).and_then(|vault| vault.unlock_if_locked());
    if let Err(error) = unlocked
        && let Some(Error {
            problem: problem @ (Problem::Keychain(_) | Problem::WrongKey | Problem::NoKey(_)),
            ..
        }) = error.downcast_ref()
    {
        tell(format_args!("hushgate: the store: {problem}"));
    }
}

impl Vault {
    pub fn new(context: Context) -> anyhow::Result<Self> {
        let (store, home) = context
            .store()
            .zip(context.home())
            .context("HOME is not set, so there is no store")?;
        Ok(Self {
            store,
            home: home.to_owned(),
            board: None,
            context,
        })
    }

    /// Empty if there is no store.
    pub fn contents(&self) -> anyhow::Result<Contents> {
        self.unlock_if_locked()?;
        Ok(self.store.contents()?)
    }

    fn unlock_if_locked(&self) -> anyhow::Result<()> {
        if matches!(
            self.store.open(),
            Err(Error {
                problem: Problem::Locked,
                ..
            })
        ) {
            let must_ask = self.store.keeper()? == Some(Keeper::Passphrase) && self.is_attended();
            self.store.unlock(
                must_ask
                    .then(|| prompt::hidden("The store's passphrase: "))
                    .transpose()?
                    .as_ref(),
            )?;
        }
        Ok(())
    }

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
                created,
                slots: before.differences(contents).cloned().collect(),
            })
        })
    }

    fn is_attended(&self) -> bool {
        self.board.is_none() && prompt::has_terminal()
    }

    pub fn fleet(&self) -> Fleet {
        let (vault, show) = (
            self.clone(),
            self.board.clone().unwrap_or_else(|| Arc::new(tell)),
        );
        let report = Arc::new(move |line: String| show(vault.masked(line)));
        Fleet {
            store: self.store.clone(),
            is_attended: self.is_attended(),
            report,
        }
    }

    /// For what a guest said, which may hold one of its values.
    pub fn masked(&self, text: impl std::fmt::Display) -> String {
        let (text, inventory) = (
            format!("{text:#}"),
            Inventory::load(self.context.clone(), Injection::None),
        );
        let mask = |inventory: Inventory| inventory.masker().text(&text).to_string();
        inventory.map_or_else(
            |error| format!("the reason is withheld, because it cannot be masked ({error})"),
            mask,
        )
    }

    /// Makes sure that there is a store, and that it is open, before a VM is built for a token.
    pub fn prepare(&self) -> anyhow::Result<()> {
        self.change(|_| Ok(()))?
            .created
            .iter()
            .for_each(|&keeper| (self.fleet().report)(self.describe(keeper)));
        Ok(())
    }

    pub fn describe(&self, keeper: Keeper) -> String {
        match keeper {
            Keeper::Keychain => {
                "The store's key is in your keychain. After each login, `hushgate secret unlock` or `run` opens it."
                    .to_owned()
            }
            Keeper::Passphrase => {
                "After each login, open the store with `hushgate secret unlock`. A lost passphrase cannot be recovered."
                    .to_owned()
            }
            Keeper::File => format!(
                "The store's key is in a file in {}, not in a keychain. That protects a copy of the store alone, and \
                 not against a program that runs as you. For more, see `hushgate secret protect`.",
                self.context.shorten(&self.store.key_folder)
            ),
        }
    }
}

pub struct Change<T> {
    pub outcome: T,
    pub slots: Vec<Slot>,
    created: Option<Keeper>,
}
