//! Reads sandbar's `secrets.json`, in each of its three versions.
//!
//! ```text
//! 1: {"vms": {NAME: {KEY: VALUE}}}
//! 2: {"version": 2, "vms": {NAME: {SCOPE: {KEY: VALUE}}}}
//! 3: {"version": 3, "scopes": [{"provider": …, "remote_target": …, "vms": as in 2}]}
//! ```

use serde_json::{Map, Value};

use crate::{Contents, Entry, GuestId, Invalid, Scope, Slot};

const FIRST_VERSION_WITH_SCOPES: u64 = 2;
const NEWEST_VERSION: u64 = 3;

/// The reason why a file cannot be imported. None quotes a value.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// The line with this number is not JSON.
    #[error("line {0} is not valid JSON")]
    Syntax(usize),
    /// The JSON is laid out as no version is.
    #[error("JSON, but not sandbar's secrets.json")]
    Shape,
    /// The file has a later version.
    #[error("from a sandbar that is newer than version 3 of its format")]
    Newer,
    /// The VM with this name has something that cannot be stored.
    #[error("in the VM {0}: {1}")]
    Invalid(String, Invalid),
}

/// Returns the connection of a profile whose `provider` and `target` are as sandbar spells them.
pub fn connection(provider: &str, target: &str) -> String {
    match provider {
        "lima" | "" if target.is_empty() => GuestId::LOCAL.to_owned(),
        "lima-remote" => target.to_owned(),
        _ => format!("{provider}:{target}"),
    }
}

/// Returns the secrets of every VM in `text`.
pub fn parse(text: &str) -> Result<Contents, Unreadable> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| Unreadable::Syntax(error.line()))?;
    let version = match file.get("version") {
        Some(version) => version.as_u64().ok_or(Unreadable::Shape)?,
        None => 1,
    };

    let mut contents = Contents::default();
    for group in groups(&file, version)? {
        let provider = group["provider"].as_str().unwrap_or_default();
        let target = group["remote_target"].as_str().unwrap_or_default();
        let connection = connection(provider, target);

        for (name, secrets) in members(&group["vms"])? {
            let guest = GuestId::new(name, &connection).map_err(invalid_in(name))?;
            if version < FIRST_VERSION_WITH_SCOPES {
                add_scope(&mut contents, &guest, "", secrets)?;
                continue;
            }
            for (scope, pairs) in members(secrets)? {
                add_scope(&mut contents, &guest, scope, pairs)?;
            }
        }
    }
    Ok(contents)
}

/// Returns the objects that each hold the VMs of one connection.
fn groups(file: &Value, version: u64) -> Result<&[Value], Unreadable> {
    if version > NEWEST_VERSION {
        return Err(Unreadable::Newer);
    }
    if version < NEWEST_VERSION {
        file.get("vms").ok_or(Unreadable::Shape)?;
        return Ok(std::slice::from_ref(file));
    }

    match &file["scopes"] {
        Value::Array(groups) => Ok(groups),
        Value::Null => Ok(&[]),
        _ => Err(Unreadable::Shape),
    }
}

/// Adds the keys and values in the object `pairs` to one scope of `guest`.
fn add_scope(
    contents: &mut Contents,
    guest: &GuestId,
    scope: &str,
    pairs: &Value,
) -> Result<(), Unreadable> {
    let owner = Some(guest.clone());
    let scope = Scope::parse(&owner, scope).map_err(invalid_in(&guest.name))?;

    for (key, value) in members(pairs)? {
        let value = value.as_str().ok_or(Unreadable::Shape)?;
        let entry = Entry::new(value).map_err(invalid_in(&guest.name))?;
        let slot = Slot::new(&owner, &scope, key).map_err(invalid_in(&guest.name))?;
        contents.set(slot, entry);
    }
    Ok(())
}

/// Returns the function that blames a refusal on the VM called `name`.
fn invalid_in(name: &str) -> impl FnOnce(Invalid) -> Unreadable {
    move |reason| Unreadable::Invalid(name.escape_debug().to_string(), reason)
}

/// Returns the members of `object`, which may be null because Go writes an empty map so.
fn members(object: &Value) -> Result<impl Iterator<Item = (&String, &Value)>, Unreadable> {
    if !object.is_object() && !object.is_null() {
        return Err(Unreadable::Shape);
    }
    Ok(object.as_object().into_iter().flat_map(Map::iter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (slot, entry) in parse(text).unwrap().iter() {
            let guest = slot.owner.as_ref().unwrap();
            lines.push(format!(
                "{guest} [{}] {}={}",
                slot.scope,
                slot.key,
                entry.expose()
            ));
        }
        lines
    }

    #[test]
    fn each_version_is_read() {
        assert_eq!(
            listed(r#"{"vms":{"vm":{"K":"v"},"empty":null}}"#),
            ["vm@local [] K=v"]
        );
        assert_eq!(
            listed(r#"{"version":2,"vms":{"vm":{"a":{"K":"v"}}}}"#),
            ["vm@local [a] K=v"]
        );
        let third = r#"{"version":3,"scopes":[
            {"provider":"lima-remote","remote_target":"me@h:22","vms":{"vm":{"":{"K":"v"}}}}]}"#;
        assert_eq!(listed(third), ["vm@me@h:22 [] K=v"]);
        assert!(listed(r#"{"version":3}"#).is_empty());
    }

    #[test]
    fn other_files_are_refused() {
        assert!(matches!(parse("{\nK=v"), Err(Unreadable::Syntax(2))));
        assert!(matches!(parse(r#"{"version":4}"#), Err(Unreadable::Newer)));
        for text in ["{}", r#"{"vms":[]}"#, r#"{"vms":{"vm":{"K":1}}}"#] {
            assert!(matches!(parse(text), Err(Unreadable::Shape)), "{text}");
        }
        let outside = parse(r#"{"version":2,"vms":{"vm":{"../a":{}}}}"#);
        assert!(matches!(
            outside,
            Err(Unreadable::Invalid(_, Invalid::GuestScope))
        ));
    }
}
