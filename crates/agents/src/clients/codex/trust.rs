//! Keeps Codex's record of the hooks that the user trusts.
//!
//! Codex silently skips a hook until `config.toml` has its hash, under a key that is made of the
//! hook's file and its position there.

use std::path::Path;

use hushgate_inventory::files;
use serde_json::{Value, json};

use super::NAME;
use crate::briefing;
use crate::install::entries::runs_hushgate;
use crate::install::{InstallError, TomlFile};

/// The path of the table in `config.toml` that has the record.
const STATE: [&str; 2] = ["hooks", "state"];

/// One hook in a `hooks.json`.
pub struct Hook<'f> {
    /// What the record calls it.
    key: String,
    /// Whether it runs hushgate.
    is_own: bool,
    /// Its event, as `pre_tool_use`.
    event: String,
    definition: &'f Value,
}

impl Hook<'_> {
    /// Returns the hash that Codex works out, for a hook with only the fields that `init` writes.
    fn hash(&self) -> String {
        let mut definition = self.definition.clone();
        definition["async"] = false.into();

        let mut identity = json!({"event_name": self.event, "hooks": [definition]});
        identity.sort_all_objects();
        format!("sha256:{}", files::digest(identity.to_string().as_bytes()))
    }

    fn is_trusted_in(&self, config: &Value) -> bool {
        let state = &config[STATE[0]][STATE[1]][&self.key];
        state["trusted_hash"] == self.hash() && state["enabled"] != false
    }
}

/// Lists every hook in `file`, which is the content of `path`.
pub fn hooks<'f>(path: &Path, file: &'f Value) -> Vec<Hook<'f>> {
    let mut hooks = Vec::new();
    let Some(events) = file["hooks"].as_object() else {
        return hooks;
    };

    for (name, groups) in events {
        let event = snake_case(name);
        for (group_number, group) in elements(groups).iter().enumerate() {
            for (number, definition) in elements(&group["hooks"]).iter().enumerate() {
                hooks.push(Hook {
                    key: format!("{}:{event}:{group_number}:{number}", path.display()),
                    is_own: runs_hushgate(definition, NAME),
                    event: event.clone(),
                    definition,
                });
            }
        }
    }
    hooks
}

/// Returns whether `config` trusts and enables each of hushgate's among `hooks`.
pub fn is_recorded(config: &Value, hooks: &[Hook]) -> bool {
    own(hooks).all(|hook| hook.is_trusted_in(config))
}

/// Trusts and enables each of hushgate's among `hooks`.
pub fn record(config: &mut TomlFile, hooks: &[Hook]) -> Result<(), InstallError> {
    trust(config, own(hooks))
}

/// Trusts and enables those among `hooks` through which a shield speaks to the model.
pub fn record_briefing(config: &mut TomlFile, hooks: &[Hook]) -> Result<(), InstallError> {
    let chosen = hooks
        .iter()
        .filter(|hook| briefing::is_own(hook.definition));
    trust(config, chosen)
}

fn trust<'h>(
    config: &mut TomlFile,
    hooks: impl Iterator<Item = &'h Hook<'h>>,
) -> Result<(), InstallError> {
    for hook in hooks {
        let entry = [STATE[0], STATE[1], &hook.key];
        config.set(&entry, "trusted_hash", hook.hash())?;
        config.remove(&entry, "enabled");
    }
    Ok(())
}

/// Takes hushgate's hooks out of the record, given a file's hooks `before` and `after` they went.
///
/// The user's hooks move up in the file, and take their trust along.
pub fn forget(config: &mut TomlFile, before: &[Hook], after: &[Hook]) -> Result<(), InstallError> {
    for hook in own(before) {
        config.remove(&STATE, &hook.key);
    }

    let others = before.iter().filter(|hook| !hook.is_own);
    for (old, new) in others.zip(after) {
        if old.key != new.key
            && let Some(state) = config.remove(&STATE, &old.key)
        {
            config.table(&STATE)?.insert(&new.key, state);
        }
    }
    Ok(())
}

fn own<'h, 'f>(hooks: &'h [Hook<'f>]) -> impl Iterator<Item = &'h Hook<'f>> {
    hooks.iter().filter(|hook| hook.is_own)
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Turns `PreToolUse` into `pre_tool_use`.
fn snake_case(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() {
            words.push('_');
        }
        words.extend(letter.to_lowercase());
    }
    // The first capital has no word before it.
    words.chars().skip(1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(own_command: &str) -> Value {
        let theirs = json!({"hooks": [{"type": "command", "command": "lint"}]});
        let own = json!({"hooks": [{"type": "command", "command": own_command}]});
        json!({"hooks": {"PreToolUse": [theirs, own]}})
    }

    #[test]
    fn a_hook_is_known_by_its_file_its_event_and_its_position() {
        let file = file("/bin/hushgate hook codex PreToolUse");

        let hooks = hooks(Path::new("/a/hooks.json"), &file);

        assert_eq!(hooks[0].key, "/a/hooks.json:pre_tool_use:0:0");
        assert_eq!(hooks[1].key, "/a/hooks.json:pre_tool_use:1:0");
        assert!(!hooks[0].is_own && hooks[1].is_own);
    }

    #[test]
    fn trust_ends_when_a_hook_is_changed_or_disabled() {
        let original = file("/bin/hushgate hook codex PreToolUse");
        let changed = file("/opt/hushgate hook codex PreToolUse");
        let listed = hooks(Path::new("hooks.json"), &original);
        let key = &listed[1].key;
        let mut config = json!({"hooks": {"state": {key: {"trusted_hash": listed[1].hash()}}}});

        assert!(is_recorded(&config, &listed));
        assert!(!is_recorded(&Value::Null, &listed));
        assert!(!is_recorded(
            &config,
            &hooks(Path::new("hooks.json"), &changed)
        ));

        config["hooks"]["state"][key]["enabled"] = false.into();
        assert!(!is_recorded(&config, &listed));
    }
}
