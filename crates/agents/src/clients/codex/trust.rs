//! Codex silently skips a hook until `config.toml` has its hash, under its file and its position there.

use std::path::Path;

use serde_json::{Value, json};

use crate::install::entries::runs_hushgate;
use crate::install::{InstallError, TomlFile};

pub const STATE: [&str; 2] = ["hooks", "state"];

pub struct Hook<'f> {
    pub key: String,
    pub is_own: bool,
    event: String,
    definition: &'f Value,
}

/// Every hook in `file`, which is the content of `path`.
pub fn hooks<'f>(path: &Path, file: &'f Value) -> Vec<Hook<'f>> {
    let numbered = |list: &'f Value| list.as_array().into_iter().flatten().enumerate();
    let mut hooks = Vec::new();
    for (name, groups) in file["hooks"].as_object().into_iter().flatten() {
        let words = name.chars().flat_map(|letter| {
            letter
                .is_uppercase()
                .then_some('_')
                .into_iter()
                .chain(letter.to_lowercase())
        });
        let event: String = words.skip(1).collect();
        for (group, members) in numbered(groups) {
            hooks.extend(
                numbered(&members["hooks"]).map(|(member, definition)| Hook {
                    key: format!("{}:{event}:{group}:{member}", path.display()),
                    is_own: runs_hushgate(definition, "codex"),
                    event: event.clone(),
                    definition,
                }),
            );
        }
    }
    hooks
}

impl Hook<'_> {
    /// For a hook with no other fields than those that `init` writes.
    pub fn hash(&self) -> String {
        let mut definition = self.definition.clone();
        definition["async"] = false.into();
        let mut identity = json!({"event_name": self.event, "hooks": [definition]});
        identity.sort_all_objects();
        format!(
            "sha256:{}",
            hushgate_inventory::files::digest(identity.to_string().as_bytes())
        )
    }
}

pub fn record(config: &mut TomlFile, hooks: &[Hook]) -> Result<(), InstallError> {
    for hook in hooks.iter().filter(|hook| hook.is_own) {
        let entry = [STATE[0], STATE[1], &hook.key];
        config.set(&entry, "trusted_hash", hook.hash())?;
        config.remove(&entry, "enabled");
    }
    Ok(())
}

/// The user's hooks move up as hushgate's go, and take their trust along.
pub fn forget(config: &mut TomlFile, before: &[Hook], after: &[Hook]) -> Result<(), InstallError> {
    let (own, others): (Vec<_>, Vec<_>) = before.iter().partition(|hook| hook.is_own);
    own.iter()
        .for_each(|hook| drop(config.remove(&STATE, &hook.key)));
    for (old, new) in others
        .iter()
        .zip(after)
        .filter(|(old, new)| old.key != new.key)
    {
        if let Some(state) = config.remove(&STATE, &old.key) {
            config.table(&STATE)?.insert(&new.key, state);
        }
    }
    Ok(())
}
