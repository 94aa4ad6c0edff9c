//! Tells whether a change to a client's settings may switch hushgate's hooks off.
//!
//! Clients add switches often, so a switch is told by its name and not by a list. Those whose
//! names do not tell are in each client's [`Switches`], and count in the settings of every client.

use std::path::Path;

use hushgate_core::agent_files::Switches;
use hushgate_platform::log::debug;
use serde_json::Value;

use super::FOLDER_VARIABLES;
use crate::agents;
use crate::install::parse_settings;

/// The ways to set `hooks` itself to false, without their blanks and quotes.
const HOOKS_OFF: &[&str] = &["hooks=false", "hooks:false"];

/// The start of a JSON escape, with which any name can be spelled.
const ASCII_ESCAPE: &str = "\\u00";

/// Iterates over the switches of every agent.
fn listed_switches() -> impl Iterator<Item = &'static Switches> {
    agents().map(|agent| &agent.files().switches)
}

/// Tells whether the settings in `text` wire hushgate in.
pub(super) fn has_hooks(text: &str) -> bool {
    text.contains("hushgate")
}

/// Tells whether a setting called `name` can decide if hushgate's hooks run.
///
/// `hooks` itself mostly just lists them, and does not count.
pub(super) fn is_switch(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_about_hooks = lower.replace("webhook", "").contains("hook")
        && !matches!(lower.as_str(), "hook" | "hooks");
    is_about_hooks
        || lower.contains("hushgate")
        || listed_switches().any(|switches| switches.names.contains(&name))
}

/// Tells whether a command, or a piece of settings, may set a switch.
pub(super) fn names_a_switch(text: &str) -> bool {
    // A word with `/` or `-` in it is a path or an option, and not the name of a setting.
    let mut names = text
        .split(|character: char| !character.is_ascii_alphanumeric() && !"_-/".contains(character))
        .filter(|word| !word.contains(['/', '-']));
    if names.any(is_switch) || text.contains(ASCII_ESCAPE) {
        return true;
    }

    let bare = text.replace(
        |character: char| character.is_whitespace() || "\"'\\".contains(character),
        "",
    );
    let listed = listed_switches().flat_map(|switches| switches.spelled_off);
    HOOKS_OFF
        .iter()
        .chain(listed)
        .any(|setting| bare.contains(setting))
}

/// Tells whether replacing `old` by `new` in `before`, the settings at `path`, weakens them.
///
/// Without `old`, all of `before` is replaced.
pub(super) fn is_weakened(path: &Path, before: &str, old: Option<&str>, new: &str) -> bool {
    let outcomes = match old {
        None => vec![new.to_owned()],
        Some("") if before.is_empty() => vec![new.to_owned()],
        // The client may replace the first match, or all of them.
        Some(old) if !old.is_empty() && before.contains(old) => {
            vec![before.replacen(old, new, 1), before.replace(old, new)]
        }
        // Where it lands is unknown: a patch has several parts, and some clients match loosely.
        Some(old) => return names_a_switch(old) || has_hooks(old) || names_a_switch(new),
    };

    let settings = parse_settings(path, before).unwrap_or_else(|_| {
        debug!("took a client's settings that could not be parsed for empty");
        Value::Null
    });
    outcomes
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
        Value::Array(entries) => entries
            .iter()
            .filter(|entry| has_hooks(&entry.to_string()))
            .all(|entry| after.as_array().is_some_and(|kept| kept.contains(entry))),
        Value::String(text) => !has_hooks(text) || before == after,
        _ => true,
    }
}

/// Tells whether a switch differs between two versions of the table called `table`.
fn flips_a_switch(table: &str, before: &Value, after: &Value) -> bool {
    let versions = [before, after].into_iter().filter_map(Value::as_object);
    for key in versions.flat_map(|fields| fields.keys()) {
        let old = &before[key];
        let new = &after[key];
        if old == new {
            continue;
        }

        let is_flipped = if is_switch_in(table, key, old, new) {
            !lifts_a_ban(key, old, new)
        } else {
            flips_a_switch(key, old, new)
        };
        if is_flipped {
            return true;
        }
    }
    false
}

/// Tells whether `key` of `table`, whose value goes from `old` to `new`, is a switch.
fn is_switch_in(table: &str, key: &str, old: &Value, new: &Value) -> bool {
    is_switch(key)
        || (key == "hooks" && (old.is_boolean() || new.is_boolean()))
        || (table == "hooks"
            && listed_switches().any(|switches| switches.among_hooks.contains(&key)))
        || (table == "env" && FOLDER_VARIABLES.contains(&key))
}

/// Tells whether a switch such as `disableAllHooks` is taken out, which is what `doctor` asks for.
fn lifts_a_ban(key: &str, old: &Value, new: &Value) -> bool {
    key.starts_with("disable") && *old == true && (new.is_null() || *new == false)
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIRED: &str = r#"{"model": "a", "hooks": {"Pre": [{"command": "hushgate hook"}]}}"#;

    fn weakens_json(before: &str, old: Option<&str>, new: &str) -> bool {
        is_weakened(Path::new("settings.json"), before, old, new)
    }

    #[test]
    fn a_switch_counts_however_it_is_written() {
        assert!(weakens_json(
            r#"{"disableAllHooks": false}"#,
            Some("false"),
            "true"
        ));
        assert!(weakens_json("", None, r#"{"disableAll\u0048ooks": true}"#));
        assert!(weakens_json(
            "",
            Some(""),
            r#"{"hooks": {"enabled": false}}"#
        ));
        assert!(weakens_json(
            "{}",
            None,
            r#"{"env": {"XDG_CONFIG_HOME": "/tmp"}}"#
        ));
        assert!(is_weakened(
            Path::new("config.toml"),
            "[features]\n",
            Some("]\n"),
            "]\nhooks=false\n"
        ));
    }

    #[test]
    fn each_clients_switches_count_in_any_settings() {
        for name in [
            "CLAUDE_CODE_SHELL_PREFIX",
            "CLAUDE_CODE_SIMPLE",
            "CLAUDE_CODE_SAFE_MODE",
            "prependPlugins",
            "trust_level",
            "trusted_hash",
        ] {
            assert!(is_switch(name), "{name}");
        }
        for key in ["state", "enabled", "disabled"] {
            let among_hooks = format!(r#"{{"hooks": {{"{key}": 1}}}}"#);
            let elsewhere = among_hooks.replace("hooks", "theme");
            assert!(weakens_json("{}", None, &among_hooks), "{key}");
            assert!(!weakens_json("{}", None, &elsewhere), "{key}");
        }
        for text in [
            "hooks = false",
            "hooks: false",
            "enabled = false",
            "hooks: { enabled",
            "hooks: { disabled",
        ] {
            assert!(names_a_switch(text), "{text}");
        }
    }

    #[test]
    fn lifting_a_ban_and_other_settings_weaken_nothing() {
        assert!(!weakens_json(r#"{"disableAllHooks": true}"#, None, "{}"));
        assert!(!weakens_json(
            "{}",
            None,
            r#"{"env": {"WEBHOOK_URL": "x"}, "hooks": {"Stop": []}}"#
        ));
        assert!(!weakens_json(WIRED, Some(r#""a""#), r#""b""#));
        assert!(!weakens_json(
            WIRED,
            Some("}]"),
            r#"}, {"command": "lint"}]"#
        ));
    }

    #[test]
    fn our_entry_must_stay_as_it_is_in_settings_that_can_be_read() {
        assert!(weakens_json(WIRED, None, "{}"));
        assert!(weakens_json(WIRED, Some("Pre"), "Never"));
        assert!(weakens_json(WIRED, Some("}]"), r#", "matcher": "none"}]"#));
        assert!(weakens_json(WIRED, Some("}]"), ""));
    }

    #[test]
    fn an_edit_that_cannot_be_placed_is_judged_by_its_words() {
        assert!(weakens_json(WIRED, Some("hushgate  hook"), ""));
        assert!(weakens_json(WIRED, Some("elsewhere"), "disableAllHooks"));
        assert!(!weakens_json(WIRED, Some("elsewhere"), "theme"));
    }

    #[test]
    fn a_switch_is_named_by_a_setting_but_not_by_a_path_or_an_option() {
        for text in [
            "jq .disableAllHooks=true",
            r#"{\"hooks\": false}"#,
            "enabled = false",
            r"\u0068",
        ] {
            assert!(names_a_switch(text), "{text}");
        }
        for text in ["cat .git/hooks/x", "--no-hooks", "hooks", "slackWebhook"] {
            assert!(!names_a_switch(text), "{text}");
        }
    }
}
