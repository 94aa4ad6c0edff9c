//! The store as commands use it: unlocked when needed, and with all that must follow a change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use hushgate_agents::install::{keep_program, this_program};
use hushgate_guests::{Fleet, Followed};
use hushgate_redact::Labels;
use hushgate_sources::{Context, Injection, Inventory};
use hushgate_store::git::Wiring;
use hushgate_store::{Contents, Error, GuestId, Keeper, Problem, Slot, Store, disk, forge};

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
        && let Some(Error { problem: problem @ (Problem::Keychain(_) | Problem::WrongKey | Problem::NoKey(_)), .. }) =
            error.downcast_ref()
    {
        tell(format_args!("hushgate: the store: {problem}"));
    }
}

impl Vault {
    pub fn new(context: Context) -> anyhow::Result<Self> {
        let (store, home) = context.store().zip(context.home()).context("HOME is not set, so there is no store")?;
        Ok(Self { store, home: home.to_owned(), board: None, context })
    }

    /// Empty if there is no store.
    pub fn contents(&self) -> anyhow::Result<Contents> {
        self.unlock_if_locked()?;
        Ok(self.store.open()?.map(|opened| opened.contents).unwrap_or_default())
    }

    fn unlock_if_locked(&self) -> anyhow::Result<()> {
        if matches!(self.store.open(), Err(Error { problem: Problem::Locked, .. })) {
            let must_ask = self.store.keeper()? == Some(Keeper::Passphrase) && self.is_attended();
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

    fn is_attended(&self) -> bool {
        self.board.is_none() && prompt::has_terminal()
    }

    pub fn fleet(&self) -> Fleet {
        let (vault, show) = (self.clone(), self.board.clone().unwrap_or_else(|| Arc::new(tell)));
        let report = Arc::new(move |line: String| show(vault.masked(line)));
        Fleet { store: self.store.clone(), is_attended: self.is_attended(), report }
    }

    /// For what a guest said, which may hold one of its values.
    pub fn masked(&self, text: impl std::fmt::Display) -> String {
        let (text, inventory) = (format!("{text:#}"), Inventory::load(self.context.clone(), Injection::None));
        let mask = |inventory: Inventory| inventory.masker().mask_str(&text, &mut Labels::new()).as_str().to_owned();
        inventory.map_or_else(|error| format!("the reason is withheld, because it cannot be masked ({error})"), mask)
    }

    /// Says whether the guest has its secrets now, or when it will.
    pub fn apply(&self, id: &GuestId) -> Result<String, String> {
        let name = self.fleet().registry().map_or_else(|_| id.to_string(), |registry| registry.label(id));
        match self.fleet().apply(id) {
            Ok(Followed::Applied) => Ok(format!("Applied to {name}.")),
            Ok(Followed::AtNextStart) => {
                Ok(format!("{name} is stopped, and gets it at its next start: `hushgate guest start {name}`."))
            }
            Ok(Followed::NotAdded) => {
                Ok(format!("{name} is no guest yet, and gets it at `hushgate guest add` or `create`."))
            }
            Err(error) => Err(format!(
                "not applied to {name}: {}. `hushgate guest apply {name}` tries again",
                self.masked(error).trim_end_matches('.')
            )),
        }
    }

    /// Brings git and the guests up to date with `change`. Returns lines for the user, and whether all went well.
    pub fn follow<T>(&self, change: &Change<T>) -> (Vec<String>, bool) {
        let mut lines: Vec<_> = change.created.iter().map(|&keeper| self.describe(keeper)).collect();
        let is_token = |slot: &Slot| slot.owner.is_none() && forge::FORGES.iter().any(|forge| forge.key == slot.key);
        let wired = change.slots.iter().any(is_token).then(|| self.wire_git()).transpose();
        let mut is_well = wired.is_ok();
        lines.extend(
            wired.map_or_else(
                |error| Some(format!("hushgate: saved, but git was not set up: {error:#}")),
                Option::flatten,
            ),
        );
        for guest in change.slots.iter().filter_map(|slot| slot.owner.as_ref()).collect::<BTreeSet<_>>() {
            let applied = self.apply(guest);
            is_well &= applied.is_ok();
            lines.push(applied.unwrap_or_else(|reason| format!("hushgate: saved, but {reason}")));
        }
        (lines, is_well)
    }

    /// Makes sure that there is a store, and that it is open, before a VM is built for a token.
    pub fn prepare(&self) -> anyhow::Result<()> {
        self.change(|_| Ok(()))?.created.iter().for_each(|&keeper| (self.fleet().report)(self.describe(keeper)));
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
        keep_program(&self.context)?;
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
