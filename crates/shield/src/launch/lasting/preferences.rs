//! Joins what was changed in the sandbox's copy of the settings with what the user has changed.
//!
//! Both are told from the user's settings as the last run got them, which the sandbox's home keeps.
//! Where both have changed one setting, the user's counts.
//!
//! Security property: whatever the sandbox has left, the settings that could switch hushgate's
//! hooks off are the user's, and so is each rule that denies or asks.

use std::path::{Path, PathBuf};

use hushgate_platform::debug;
use serde_json::{Map, Value};

use super::OwnHome;
use super::document::Syntax;
use crate::launch::agent::AgentPaths;

/// The folder in the sandbox's home that has the user's settings as the last run got them.
const LAST_GIVEN: &str = ".local/state/hushgate-given";

/// A setting is always the user's if its name has one of these words in it.
const PINNED_WORDS: [&str; 4] = ["hook", "plugin", "marketplace", "hushgate"];

/// The same holds for these settings at the top, which set the variables of the agent's commands.
const ENVIRONMENTS: [&str; 2] = ["env", "shell_environment_policy"];

/// The lists to which the sandbox can add, but from which it cannot remove the user's entries.
const RESTRICTIONS: [&str; 2] = ["deny", "ask"];

/// One thing in the three versions of the settings.
#[derive(Clone, Copy)]
struct Versions<T> {
    /// As the last run got it.
    given: T,
    /// As the last run left it.
    own: T,
    /// As the user has it now.
    users: T,
}

/// Carries the sandbox's own changes over into the `agent`'s settings among the `files`.
pub fn carry_over(agent: &AgentPaths, home: &OwnHome, files: &mut Vec<(PathBuf, Vec<u8>)>) {
    for path in &agent.settings {
        let Ok(name) = path.strip_prefix(&home.inside) else {
            continue;
        };
        let record = home.inside.join(LAST_GIVEN).join(name);
        let position = files.iter().position(|(given, _)| given == path);
        let users = position.map(|position| files.remove(position).1);
        let text = users.clone().unwrap_or_default();

        let joined = home.read(path).map(|own| {
            let given = home.read(&record).unwrap_or_default();
            let versions = Versions {
                given: &given[..],
                own: &own[..],
                users: &text[..],
            };
            join_texts(path, versions).unwrap_or_else(|| text.clone())
        });
        if let Some(content) = joined.or(users) {
            // In this order, a start that fails between the two loses no change of the user's.
            files.push((path.clone(), content));
            files.push((record, text));
        }
    }
}

/// Returns the text for the next run, or `None` if that is the user's.
fn join_texts(path: &Path, texts: Versions<&[u8]>) -> Option<Vec<u8>> {
    let Some(syntax) = Syntax::of(path) else {
        let are_instructions = path.extension().is_some_and(|ending| ending == "md");
        return (are_instructions && texts.users == texts.given).then(|| texts.own.to_vec());
    };

    let users = syntax.parse(texts.users)?;
    let given = syntax.parse(texts.given).unwrap_or_default();
    let own = syntax.parse(texts.own).unwrap_or_else(|| given.clone());
    let versions = Versions {
        given: Some(&given),
        own: Some(&own),
        users: Some(&users),
    };
    let joined = join_documents(versions);
    if joined == users && !texts.users.is_empty() {
        return None;
    }
    debug!("kept settings that were changed inside", path = path);
    syntax.write(&joined)
}

fn join_documents(documents: Versions<Option<&Value>>) -> Value {
    let mut joined = join_tables(documents);
    for name in ENVIRONMENTS {
        match documents.users.and_then(|users| users.get(name)) {
            Some(value) => joined.insert(name.to_owned(), value.clone()),
            None => joined.shift_remove(name),
        };
    }
    Value::Object(joined)
}

/// Returns the setting `name` for the next run, if that has one.
fn join(name: &str, values: Versions<Option<&Value>>) -> Option<Value> {
    let Versions { given, own, users } = values;
    if is_pinned(name) {
        return users.cloned();
    }

    let winner = if users == given { own } else { users };
    // A table is gone through even if it was replaced, because it may have a pinned setting.
    if users.is_some_and(Value::is_object) || winner.is_some_and(Value::is_object) {
        let table = join_tables(values);
        let is_gone = table.is_empty() && winner.is_none();
        return (!is_gone).then_some(Value::Object(table));
    }

    let is_restriction = RESTRICTIONS.contains(&name);
    if users.is_some_and(Value::is_array) && (is_restriction || (own != given && users != given)) {
        return Some(Value::Array(join_lists(values, is_restriction)));
    }
    winner.cloned()
}

fn is_pinned(name: &str) -> bool {
    // The name of a table may be a project's path, which can have any word in it.
    let word = name.to_ascii_lowercase();
    !word.contains('/') && PINNED_WORDS.iter().any(|it| word.contains(it))
}

fn join_tables(tables: Versions<Option<&Value>>) -> Map<String, Value> {
    let mut joined = Map::new();
    for table in [tables.users, tables.own].into_iter().flatten() {
        for name in table.as_object().into_iter().flat_map(Map::keys) {
            if joined.contains_key(name) {
                continue;
            }
            let values = Versions {
                given: tables.given.and_then(|table| table.get(name)),
                own: tables.own.and_then(|table| table.get(name)),
                users: tables.users.and_then(|table| table.get(name)),
            };
            if let Some(value) = join(name, values) {
                joined.insert(name.clone(), value);
            }
        }
    }
    joined
}

/// Returns the user's entries with those that the sandbox has added, and less those it has removed.
fn join_lists(lists: Versions<Option<&Value>>, is_restriction: bool) -> Vec<Value> {
    let given = entries(lists.given);
    let own = entries(lists.own);

    let mut joined = entries(lists.users).to_vec();
    joined.retain(|entry| is_restriction || own.contains(entry) || !given.contains(entry));
    for entry in own {
        if !given.contains(entry) && !joined.contains(entry) {
            joined.push(entry.clone());
        }
    }
    joined
}

fn entries(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn joined(given: &Value, own: &Value, users: &Value) -> Value {
        join_documents(Versions {
            given: Some(given),
            own: Some(own),
            users: Some(users),
        })
    }

    #[test]
    fn the_changes_of_both_sides_last_and_the_users_win() {
        let given = json!({"a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "list": [1, 2, 3]});
        let own = json!({"a": 2, "b": 1, "c": 2, "e": 1, "list": [2, 3, 4], "new": {"x": 1}});
        let users = json!({"a": 1, "b": 3, "c": 3, "d": 1, "list": [1, 2, 5]});

        assert_eq!(
            joined(&given, &own, &users),
            json!({"a": 2, "b": 3, "c": 3, "list": [2, 5, 4], "new": {"x": 1}})
        );
    }

    #[test]
    fn no_change_to_a_switch_or_a_restriction_lasts_even_with_a_forged_record() {
        let users = json!({
            "hooks": {"Stop": [1]},
            "env": {"A": "1"},
            "features": {"hooks": true},
            "permissions": {"deny": ["Read"]},
        });
        for own in [
            json!({}),
            json!({"disableAllHooks": true, "env": {}, "features": 1, "permissions": []}),
            json!({"enabledPlugins": {"a": false}, "permissions": {"deny": 1}}),
        ] {
            for given in [&users, &own, &json!({})] {
                assert_eq!(joined(given, &own, &users), users, "{own}");
            }
        }
    }
}
