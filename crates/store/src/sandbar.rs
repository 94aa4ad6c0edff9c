//! Reads sandbar's `secrets.json`, in each of its three versions.

use serde_json::{Map, Value, json};

use crate::{Contents, Entry, GuestId, Invalid, Scope, Slot};

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("line {0} is not valid JSON")]
    Syntax(usize),
    #[error("JSON, but not sandbar's secrets.json")]
    Shape,
    #[error("from a sandbar that is newer than version 3 of its format")]
    Newer,
    #[error("in the VM {0}: {1}")]
    Invalid(String, Invalid),
}

/// The connection of a profile whose `provider` and `target` are as sandbar spells them.
pub fn connection(provider: &str, target: &str) -> String {
    match provider {
        "lima" | "" if target.is_empty() => GuestId::LOCAL.to_owned(),
        "lima-remote" => target.to_owned(),
        _ => format!("{provider}:{target}"),
    }
}

pub fn parse(text: &str) -> Result<Contents, Unreadable> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| Unreadable::Syntax(error.line()))?;
    let version = file
        .get("version")
        .map_or(Some(1), Value::as_u64)
        .ok_or(Unreadable::Shape)?;
    let groups = match (version, &file["scopes"]) {
        (4.., _) => return Err(Unreadable::Newer),
        (3, Value::Array(groups)) => groups.iter().collect(),
        (3, Value::Null) => Vec::new(),
        (..3, _) if file.get("vms").is_some() => vec![&file],
        _ => return Err(Unreadable::Shape),
    };
    let mut contents = Contents::default();
    for group in groups {
        let field = |name: &str| group[name].as_str().unwrap_or_default();
        for (name, secrets) in members(&group["vms"])? {
            let invalid = |reason| Unreadable::Invalid(name.escape_debug().to_string(), reason);
            let owner = GuestId::new(name, &connection(field("provider"), field("remote_target")))
                .map_err(invalid)?;
            let (owner, global) = (Some(owner), json!({"": secrets}));
            for (scope, pairs) in members(if version < 2 { &global } else { secrets })? {
                let scope = Scope::parse(&owner, scope).map_err(invalid)?;
                for (key, value) in members(pairs)? {
                    let entry =
                        Entry::new(value.as_str().ok_or(Unreadable::Shape)?).map_err(invalid)?;
                    contents.set(Slot::new(&owner, &scope, key).map_err(invalid)?, entry);
                }
            }
        }
    }
    Ok(contents)
}

/// Go writes an empty map as null.
fn members(object: &Value) -> Result<impl Iterator<Item = (&String, &Value)>, Unreadable> {
    let members = object.as_object().into_iter().flat_map(Map::iter);
    if object.is_object() || object.is_null() {
        Ok(members)
    } else {
        Err(Unreadable::Shape)
    }
}
