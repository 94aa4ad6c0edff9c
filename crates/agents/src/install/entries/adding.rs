//! Puts hushgate's entries into a file of settings, and records what was there before.

use std::collections::BTreeMap;

use hushgate_platform::log::debug;
use serde_json::Value;

use super::hooks::{group_of, hook_in, own_hooks, remove_hooks};
use super::{EVENT_PREFIX, Entries, Entry};
use crate::install::{
    InstallError, JsonFile, Plan, Receipt, Receipts, SERVER_SUMMARY, Setup, as_text,
};

impl Entries {
    /// Plans to put the entries into their file. Returns the file as it will be.
    pub fn install(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
    ) -> Result<JsonFile, InstallError> {
        self.install_with(agent, setup, receipts, plan, |_, _| Ok(Vec::new()))
    }

    /// Does what [`install`](Self::install) does, and lets `more` make further edits.
    ///
    /// `more` returns the lines that it adds to the summary.
    pub fn install_with(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
        more: impl FnOnce(&mut JsonFile, &mut Receipt) -> Result<Vec<String>, InstallError>,
    ) -> Result<JsonFile, InstallError> {
        let mut file = self.open()?;
        let path = as_text(&self.path)?;

        // An earlier receipt counts only while the file has some of what that `init` wrote.
        let mut receipt = match receipts.installs.remove(path) {
            Some(earlier) if self.are_in(&file, agent) => {
                debug!("kept the receipt of an earlier init", path = self.path);
                earlier
            }
            _ => self.first_receipt(&file, agent),
        };

        for Entry { pointer, value } in &self.required {
            if file.get(pointer).is_none() || setup.managed.is_some() {
                file.set(pointer, value.clone())?;
            }
        }
        for hook in &self.hooks {
            add_hook(&mut file, hook, agent)?;
        }
        for Entry { pointer, value } in self.server_fields() {
            file.set(&pointer, value)?;
        }

        let mut summary = self.summary(setup);
        summary.extend(more(&mut file, &mut receipt)?);

        receipts.installs.insert(path.to_owned(), receipt);
        file.save(plan, summary);
        Ok(file)
    }

    /// Returns whether `file` has any of the hooks, or a server of hushgate's name.
    fn are_in(&self, file: &JsonFile, agent: &str) -> bool {
        let mut hooks = self.hooks.iter();
        hooks.any(|hook| !own_hooks(file.value(), &hook.pointer, agent).is_empty())
            || self.has_server(file)
    }

    fn has_server(&self, file: &JsonFile) -> bool {
        let server = self.server.as_ref();
        server.is_some_and(|server| file.get(&server.pointer).is_some())
    }

    /// Records what `uninstall` must leave in `file` or put back, before any edit.
    fn first_receipt(&self, file: &JsonFile, agent: &str) -> Receipt {
        let mut existed = Vec::new();
        for pointer in self.containers() {
            if file.is_empty_at(pointer) {
                existed.push(pointer.to_owned());
            }
        }
        for Entry { pointer, .. } in &self.required {
            if file.get(pointer).is_some() {
                existed.push(pointer.clone());
            }
        }

        let mut replaced = BTreeMap::new();
        if self.has_server(file) {
            debug!("found a server of hushgate's name", path = self.path);
            for Entry { pointer, .. } in self.server_fields() {
                let old = file.get(&pointer).cloned().unwrap_or(Value::Null);
                replaced.insert(pointer, old);
            }
        }

        Receipt {
            existed,
            replaced,
            ..Receipt::of_path(agent, &file.path)
        }
    }

    /// Lists each field of the server as an entry of its own.
    fn server_fields(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        if let Some(server) = &self.server
            && let Value::Object(fields) = &server.value
        {
            for (name, value) in fields {
                let pointer = format!("{}/{name}", server.pointer);
                entries.push(Entry::new(pointer, value.clone()));
            }
        }
        entries
    }

    /// Returns the lines that tell the user of the hooks and the server.
    fn summary(&self, setup: &Setup) -> Vec<String> {
        let events: Vec<&str> = self
            .hooks
            .iter()
            .filter_map(|hook| hook.pointer.strip_prefix(EVENT_PREFIX))
            .collect();

        let mut summary = Vec::new();
        if !events.is_empty() {
            let program = setup.program.display();
            summary.push(format!("hooks that run {program}: {}", events.join(", ")));
        }
        if self.server.is_some() {
            summary.push(SERVER_SUMMARY.to_owned());
        }
        summary
    }
}

/// Adds `hook` to its list, or brings the one that hushgate has there up to date.
fn add_hook(file: &mut JsonFile, hook: &Entry, agent: &str) -> Result<(), InstallError> {
    let own = own_hooks(file.value(), &hook.pointer, agent);

    // It stays in its old place, because a client may know the user's hooks by their positions.
    if let Some(old) = own.first()
        && has_same_matcher(file, old, &hook.value)
    {
        return file.replace(old, hook_in(&hook.value));
    }

    remove_hooks(file, &own)?;
    file.push(&hook.pointer, hook.value.clone())
}

/// Returns whether the hook at `old` is in a group with the matcher of `new`, if `new` is a group.
fn has_same_matcher(file: &JsonFile, old: &str, new: &Value) -> bool {
    let is_group = !new["hooks"].is_null();
    !is_group || file.get(&format!("{}/matcher", group_of(old))) == new.get("matcher")
}
