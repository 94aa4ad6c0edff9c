//! The store as commands use it: unlocked when needed, and with all that must follow a change.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use hushgate_agents::install::this_program;
use hushgate_sources::Context;
use hushgate_store::git::Wiring;
use hushgate_store::{Contents, Error, Keeper, Problem, Slot, Store, disk, forge};

use crate::console::tell;
use crate::tui::prompt;

pub struct Vault {
    pub context: Context,
    pub store: Store,
    pub home: PathBuf,
}

/// For a command that also works without the store, and warns if it stays locked.
pub fn try_unlock(context: &Context) {
    let unlocked = Vault::new(context.clone()).and_then(|vault| vault.unlock_if_locked());
    if let Err(error) = unlocked
        && let Some(Error { problem: problem @ (Problem::Keychain(_) | Problem::WrongKey | Problem::NoKey(_)), .. }) =
            error.downcast_ref()
    {
        tell(format_args!("hushgate: the store: {problem}"));
    }
}

impl Vault {
    pub fn new(context: Context) -> anyhow::Result<Self> {
        let (store, home) = context.store().zip(context.home()).context("HOME is not set, so there is no store")?;
        Ok(Self { store, home: home.to_owned(), context })
    }

    /// Empty if there is no store.
    pub fn contents(&self) -> anyhow::Result<Contents> {
        self.unlock_if_locked()?;
        Ok(self.store.open()?.map(|opened| opened.contents).unwrap_or_default())
    }

    fn unlock_if_locked(&self) -> anyhow::Result<()> {
        if matches!(self.store.open(), Err(Error { problem: Problem::Locked, .. })) {
            let must_ask = self.store.keeper()? == Some(Keeper::Passphrase) && prompt::has_terminal();
            self.store.unlock(must_ask.then(|| prompt::hidden("The store's passphrase: ")).transpose()?.as_ref())?;
        }
        Ok(())
    }

    pub fn change<T>(&self, work: impl FnOnce(&mut Contents) -> anyhow::Result<T>) -> anyhow::Result<Change<T>> {
        let created = self.store.create()?;
        self.unlock_if_locked()?;
        self.store.change(|contents| {
            let before = contents.clone();
            let outcome = work(contents)?;
            Ok(Change { outcome, created, slots: before.differences(contents).cloned().collect() })
        })
    }

    /// Brings git up to date with `change`. Returns lines for the user, and whether all went well.
    pub fn follow<T>(&self, change: &Change<T>) -> (Vec<String>, bool) {
        let mut lines: Vec<_> = change.created.iter().map(|&keeper| self.describe(keeper)).collect();
        let is_token = |slot: &Slot| slot.owner.is_none() && forge::FORGES.iter().any(|forge| forge.key == slot.key);
        let wired = change.slots.iter().any(is_token).then(|| self.wire_git()).transpose();
        let is_well = wired.is_ok();
        lines.extend(
            wired.map_or_else(
                |error| Some(format!("hushgate: saved, but git was not set up: {error:#}")),
                Option::flatten,
            ),
        );
        (lines, is_well)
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

    pub fn git(&self) -> Wiring {
        let usual = self.context.path_in("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git/config"));
        let user_files = match self.context.variable("GIT_CONFIG_GLOBAL").map(Path::new) {
            Some(chosen) => vec![self.context.directory.join(chosen)],
            None => usual.into_iter().chain([self.home.join(".gitconfig")]).collect(),
        };
        Wiring { own_file: self.store.path.with_file_name("gitconfig"), user_files, home: self.home.clone() }
    }

    /// Returns what to tell the user, if git was not wired before.
    pub fn wire_git(&self) -> anyhow::Result<Option<String>> {
        let (_lock, git) = (disk::lock(&self.store.path.with_file_name(""))?, self.git());
        let (was_wired, contents) =
            (git.is_wired(), self.store.open()?.map(|opened| opened.contents).unwrap_or_default());
        let config = git.update(&contents, &this_program(&self.context)?)?.filter(|_| !was_wired);
        Ok(config.map(|config| {
            format!("git now uses scoped tokens, through two lines at the end of {}.", self.context.shorten(config))
        }))
    }
}

pub struct Change<T> {
    pub outcome: T,
    pub slots: Vec<Slot>,
    created: Option<Keeper>,
}
