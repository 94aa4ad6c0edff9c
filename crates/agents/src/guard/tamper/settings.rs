//! Tells whether a change to a client's settings may switch hushgate's hooks off.
//!
//! Clients add switches often, so a switch is told by its name and not by a list.

use std::path::Path;

use serde_json::Value;

use super::FOLDER_VARIABLES;
use crate::install::parse_settings;
use crate::shell::is_among;

/// The switches whose names say neither "hook" nor "hushgate".
const OTHER_SWITCHES: &str = "CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE prependPlugins \
                              trust_level trusted_hash";
/// In the table `hooks`, the keys that name no event.
const SWITCHES_AMONG_HOOKS: [&str; 3] = ["state", "enabled", "disabled"];

/// Tells whether the settings in `text` wire hushgate in.
pub fn has_hooks(text: &str) -> bool {
    text.contains("hushgate")
}

/// Tells whether a setting called `name` can decide if hushgate's hooks run. `hooks` itself mostly just lists them.
pub fn is_switch(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_about_hooks = lower.replace("webhook", "").contains("hook")
        && !["hook", "hooks"].contains(&lower.as_str());
    is_about_hooks || lower.contains("hushgate") || is_among(OTHER_SWITCHES, name)
}

/// Tells whether a command, or a piece of settings, may set a switch.
pub fn names_a_switch(text: &str) -> bool {
    let is_part_of_name = |sign: char| sign.is_ascii_alphanumeric() || "_-/".contains(sign);
    let mut names = text
        .split(|sign| !is_part_of_name(sign))
        .filter(|name| !name.contains(['/', '-']));
    let bare: String = text
        .chars()
        .filter(|sign| !sign.is_whitespace() && !"\"'\\".contains(*sign))
        .collect();
    names.any(is_switch)
        || text.contains("\\u00")
        || [
            "hooks=false",
            "hooks:false",
            "enabled=false",
            "hooks:{enabled",
            "hooks:{disabled",
        ]
        .iter()
        .any(|setting| bare.contains(setting))
}

/// Tells whether replacing `old` by `new` in `before`, the settings at `path`, weakens them. Without `old`, all goes.
pub fn is_weakened(path: &Path, before: &str, old: Option<&str>, new: &str) -> bool {
    let results = match old {
        None => vec![new.to_owned()],
        Some(old) if !old.is_empty() && before.contains(old) => {
            vec![before.replacen(old, new, 1), before.replace(old, new)]
        }
        Some("") if before.is_empty() => vec![new.to_owned()],
        // Where it lands is unknown: a patch has several parts, and some clients match loosely.
        Some(old) => return names_a_switch(old) || has_hooks(old) || names_a_switch(new),
    };
    let settings = parse_settings(path, before).unwrap_or_default();
    results
        .iter()
        .any(|after| match parse_settings(path, after) {
            Ok(after) => {
                !keeps_own_entries(&settings, &after) || flips_a_switch("", &settings, &after)
            }
            // A client skips settings that are broken.
            Err(_) => has_hooks(before) || names_a_switch(new),
        })
}

/// Tells whether each entry of `before` that mentions hushgate is in `after`, as it was.
fn keeps_own_entries(before: &Value, after: &Value) -> bool {
    match before {
        Value::Object(fields) => fields
            .iter()
            .all(|(key, value)| keeps_own_entries(value, &after[key])),
        Value::Array(entries) => {
            let mut own = entries.iter().filter(|entry| has_hooks(&entry.to_string()));
            own.all(|entry| after.as_array().is_some_and(|kept| kept.contains(entry)))
        }
        Value::String(text) => !has_hooks(text) || before == after,
        _ => true,
    }
}

/// Tells whether a switch differs between two versions of the table called `table`.
fn flips_a_switch(table: &str, before: &Value, after: &Value) -> bool {
    let mut keys = [before, after]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|fields| fields.keys());
    keys.any(|key| {
        let (old, new) = (&before[key], &after[key]);
        let switches = is_switch(key)
            || (key == "hooks" && (old.is_boolean() || new.is_boolean()))
            || (table == "hooks" && SWITCHES_AMONG_HOOKS.contains(&key.as_str()))
            || (table == "env" && is_among(FOLDER_VARIABLES, key));
        // Taking `disableAllHooks` out is what `doctor` asks for.
        let is_lifted =
            key.starts_with("disable") && *old == true && (new.is_null() || *new == false);
        if switches {
            old != new && !is_lifted
        } else {
            old != new && flips_a_switch(key, old, new)
        }
    })
}

#[test]
fn a_switch_counts_however_it_is_written() {
    let json = Path::new("settings.json");
    assert!(is_weakened(
        json,
        r#"{"disableAllHooks": false}"#,
        Some("false"),
        "true"
    ));
    assert!(is_weakened(
        json,
        "",
        None,
        r#"{"disableAll\u0048ooks": true}"#
    ));
    assert!(is_weakened(
        Path::new("config.toml"),
        "[features]\n",
        Some("]\n"),
        "]\nhooks=false\n"
    ));
    assert!(!is_weakened(
        json,
        r#"{"disableAllHooks": true}"#,
        None,
        "{}"
    ));
    assert!(!is_weakened(
        json,
        "{}",
        None,
        r#"{"env": {"WEBHOOK_URL": "x"}, "hooks": {"Stop": []}}"#
    ));
}
