//! Reads sandbar's `profiles.yaml`.

use hushgate_core::quote::printable;
use hushgate_store::sandbar;
use yaml_rust2::{Yaml, YamlLoader};

use super::Profile;
use crate::error::{Result, failed};
use crate::registry::is_name;

const NEWEST_VERSION: i64 = 1;

/// Returns the profiles in sandbar's `profiles.yaml`, except for the local one, which is built in.
pub fn sandbar_profiles(text: &str) -> Result<Vec<Profile>> {
    let documents = YamlLoader::load_from_str(text)
        .or_else(|error| failed(format!("line {} is not valid YAML", error.marker().line())))?;
    let file = documents.first().unwrap_or(&Yaml::Null);

    let Some(entries) = file["profiles"].as_vec() else {
        return failed("not sandbar's profiles.yaml: it has no list of profiles");
    };
    if file["version"]
        .as_i64()
        .is_some_and(|version| version > NEWEST_VERSION)
    {
        return failed("from a sandbar that is newer than version 1 of this format");
    }

    let mut profiles = Vec::new();
    for entry in entries {
        if entry["type"].as_str() == Some("local") {
            continue;
        }
        match profile(entry) {
            Ok(profile) => profiles.push(profile),
            Err(error) => return failed(format!("remote profile {}: {error}", profiles.len() + 1)),
        }
    }
    Ok(profiles)
}

fn profile(entry: &Yaml) -> Result<Profile> {
    let name = name(entry)?;
    match required(entry, "type")?.as_str() {
        "remote-ssh" => ssh_profile(&name, entry),
        "proxmox" => proxmox_profile(&name, entry),
        other => failed(format!("the type {} is unknown", printable(other))),
    }
}

/// Returns the entry's name with dashes for its spaces, or its id if that makes no valid name.
fn name(entry: &Yaml) -> Result<String> {
    let given = optional(entry, "name").unwrap_or_default();
    let dashed = given.split_whitespace().collect::<Vec<_>>().join("-");
    if is_name(&dashed) {
        Ok(dashed)
    } else {
        required(entry, "id")
    }
}

fn ssh_profile(name: &str, entry: &Yaml) -> Result<Profile> {
    let port = match optional(entry, "port").as_deref() {
        None | Some("0") => None,
        Some(port) => Some(port.parse().or_else(|_| failed("its port is no port"))?),
    };
    let user = required(entry, "user")?;
    let host = required(entry, "host")?;

    let mut profile = Profile::remote(name, &format!("{user}@{host}"), port)?;
    profile.identity = optional(entry, "identity_path");
    profile.lima_home = optional(entry, "lima_home");
    Ok(profile)
}

fn proxmox_profile(name: &str, entry: &Yaml) -> Result<Profile> {
    let host = required(entry, "host")?;
    let node = required(entry, "node")?;
    let pool = optional(entry, "pool").unwrap_or_default();

    let target = format!("{host}:{node}/{pool}");
    Profile::named(name, sandbar::connection("proxmox", &target))
}

/// Returns a field that is a number, or a text that is not blank.
fn optional(entry: &Yaml, field: &str) -> Option<String> {
    match &entry[field] {
        Yaml::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        Yaml::Integer(number) => Some(number.to_string()),
        _ => None,
    }
}

fn required(entry: &Yaml, field: &str) -> Result<String> {
    match optional(entry, field) {
        Some(text) => Ok(text),
        None => failed(format!("it has no {field}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remote_profiles_get_the_connections_that_sandbars_secrets_have() {
        let text = "profiles:
            - {id: local, type: local}
            - {id: a, name: Big box, type: remote-ssh, user: me, host: a.test, port: 0}
            - {id: 7, name: é, type: proxmox, host: p.test, node: n}";

        let profiles = sandbar_profiles(text).unwrap();

        let found: Vec<_> = profiles
            .iter()
            .map(|p| [&p.name[..], &p.connection])
            .collect();
        assert_eq!(
            found,
            [["Big-box", "me@a.test:22"], ["7", "proxmox:p.test:n/"]]
        );
        assert_eq!(profiles[1].destination, None);
    }

    #[test]
    fn a_faulty_file_is_refused_with_its_reason() {
        for (text, reason) in [
            ("", "no list of profiles"),
            ("{version: 2, profiles: []}", "newer than version 1"),
            (
                "profiles: [{type: local}, {id: a}]",
                "remote profile 1: it has no type",
            ),
            (
                "profiles: [{id: a, type: remote-ssh, port: 70000}]",
                "its port is no port",
            ),
            (
                "profiles: [{id: a, type: remote-ssh, user: -o, host: h}]",
                "an ssh destination",
            ),
        ] {
            let error = sandbar_profiles(text).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
