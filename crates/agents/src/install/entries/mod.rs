//! Describes hushgate's entries in a JSON file that also holds the user's.
//!
//! A client lists what it needs as [`Entries`]. `adding` puts them into the file, `removing` takes
//! them out again, and `hooks` tells hushgate's hooks from the user's.

mod adding;
pub(crate) mod hooks;
mod removing;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde_json::Value;

pub use self::hooks::runs_hushgate;
use super::{InstallError, JsonFile, Plan, Setup, as_text};
use crate::hook::wrapper;

/// The start of the JSON pointer to an event's list of hooks. The event's name follows.
pub const EVENT_PREFIX: &str = "/hooks/";

/// All that hushgate has in one file of settings.
#[derive(Default)]
pub struct Entries {
    /// Where the file is.
    pub path: PathBuf,
    /// The hooks. Each points to a list, and is the hook, or the group with one hook, to add to it.
    pub hooks: Vec<Entry>,
    /// The MCP server, with the fields to set. Its other fields, such as `env`, are the user's.
    pub server: Option<Entry>,
    /// The settings that the client insists on. They stay for as long as the file has hooks.
    pub required: Vec<Entry>,
    /// Pointers to what the caller of [`install_with`](Self::install_with) sets.
    ///
    /// What has to be made to hold them goes again with them.
    pub others: &'static [&'static str],
    /// Whether the client allows comments in the file.
    pub may_have_comments: bool,
}

/// A value, and the JSON pointer to where it goes.
pub struct Entry {
    pub pointer: String,
    pub value: Value,
}

impl Entry {
    /// Makes the entry that puts `value` at `pointer`.
    pub fn new(pointer: impl Into<String>, value: impl Into<Value>) -> Self {
        Self {
            pointer: pointer.into(),
            value: value.into(),
        }
    }
}

/// Plans to put each of `files` into `agent`'s settings.
pub fn install(agent: &str, setup: &Setup, files: &[Entries]) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        for entries in files {
            entries.install(agent, setup, receipts, plan)?;
        }
        Ok(())
    })
}

/// Plans to take each of `files` out of `agent`'s settings.
pub fn uninstall(agent: &str, setup: &Setup, files: &[Entries]) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        for entries in files {
            entries.uninstall(agent, setup, receipts, plan)?;
        }
        Ok(())
    })
}

impl Entries {
    /// Lists a hook for each of `events`, for the file at `path`.
    ///
    /// `make_hook` is given an event and the shell command that answers it.
    pub fn of_hooks(
        path: PathBuf,
        setup: &Setup,
        agent: &str,
        events: &[&str],
        make_hook: impl Fn(&str, String) -> Value,
    ) -> Result<Self, InstallError> {
        let program = wrapper::quoted(as_text(&setup.program)?);

        let mut hooks = Vec::new();
        for event in events {
            let hook = make_hook(event, format!("{program} hook {agent} {event}"));
            hooks.push(Entry::new(format!("{EVENT_PREFIX}{event}"), hook));
        }

        Ok(Self {
            path,
            hooks,
            ..Self::default()
        })
    }

    /// Reads the file as it is.
    pub fn open(&self) -> Result<JsonFile, InstallError> {
        JsonFile::open_as(&self.path, self.may_have_comments)
    }

    /// Lists the pointers to the lists and objects that `init` may have to make, innermost first.
    ///
    /// An object is listed once for each entry in it.
    fn containers(&self) -> Vec<&str> {
        let mut containers: Vec<&str> = Vec::new();
        for hook in &self.hooks {
            containers.push(&hook.pointer);
        }

        let entries = self.hooks.iter().chain(&self.server).chain(&self.required);
        let pointers = entries.map(|entry| entry.pointer.as_str());
        for pointer in pointers.chain(self.others.iter().copied()) {
            if let Some((parent, _)) = pointer.rsplit_once('/')
                && !parent.is_empty()
            {
                containers.push(parent);
            }
        }
        containers
    }
}
