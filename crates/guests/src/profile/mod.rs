//! Where guests run, other than on this machine.

use hushgate_store::GuestId;
use serde::{Deserialize, Serialize};
use yaml_rust2::{Yaml, YamlLoader};

use crate::{Result, failed, invalid, is_name, printable};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Profile {
    pub name: String,
    /// What the store knows it by, so that a profile can be renamed.
    pub connection: String,
    /// For ssh. `None` for a profile that runs no Lima, and only tells guests apart.
    pub destination: Option<String>,
    pub port: Option<u16>,
    pub identity: Option<String>,
    pub lima_home: Option<String>,
}

pub fn check_destination(destination: &str) -> Result<()> {
    let is_plain = destination
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-@:/[]%+".contains(&byte));
    if destination.is_empty()
        || destination.starts_with('-')
        || destination.contains("@-")
        || !is_plain
    {
        return invalid(
            "an ssh destination is a name from your ssh config, USER@HOST, or ssh://USER@HOST:PORT",
        );
    }
    Ok(())
}

impl Profile {
    pub fn remote(name: &str, destination: &str, port: Option<u16>) -> Result<Self> {
        check_destination(destination)?;
        let connection = format!("{destination}:{}", port.unwrap_or(22));
        Ok(Self {
            destination: Some(destination.to_owned()),
            port,
            ..Self::named(name, connection)?
        })
    }

    fn named(name: &str, connection: String) -> Result<Self> {
        if name == GuestId::LOCAL || GuestId::new(name, &connection).is_err() {
            return invalid(
                "a profile's name has only letters, digits and . _ -, and is not `local`",
            );
        }
        Ok(Self {
            name: name.to_owned(),
            connection,
            ..Self::default()
        })
    }
}

/// Reads sandbar's `profiles.yaml`. The local profile is built in, so it is left out.
pub fn sandbar_profiles(text: &str) -> Result<Vec<Profile>> {
    let documents = YamlLoader::load_from_str(text)
        .or_else(|error| failed(format!("line {} is not valid YAML", error.marker().line())))?;
    let Some((file, Some(entries))) = documents
        .first()
        .map(|file| (file, file["profiles"].as_vec()))
    else {
        return failed("not sandbar's profiles.yaml: it has no list of profiles");
    };
    if file["version"].as_i64().is_some_and(|version| version > 1) {
        return failed("from a sandbar that is newer than version 1 of this format");
    }
    let remote = entries
        .iter()
        .filter(|entry| entry["type"].as_str() != Some("local"));
    remote
        .zip(1..)
        .map(|(entry, number)| {
            sandbar_profile(entry)
                .or_else(|error| failed(format!("remote profile {number}: {error}")))
        })
        .collect()
}

fn sandbar_profile(entry: &Yaml) -> Result<Profile> {
    let field = |name: &str| match &entry[name] {
        Yaml::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        number => number.as_i64().map(|number| number.to_string()),
    };
    let needed = |name: &str| field(name).map_or_else(|| failed(format!("it has no {name}")), Ok);
    let name = field("name").map(|name| name.split_whitespace().collect::<Vec<_>>().join("-"));
    let name = name
        .filter(|name| is_name(name))
        .map_or_else(|| needed("id"), Ok)?;
    match needed("type")?.as_str() {
        "remote-ssh" => {
            let port = field("port")
                .filter(|port| port != "0")
                .map(|port| port.parse())
                .transpose()
                .or_else(|_| failed("its port is no port"))?;
            let profile = Profile::remote(
                &name,
                &format!("{}@{}", needed("user")?, needed("host")?),
                port,
            )?;
            Ok(Profile {
                identity: field("identity_path"),
                lima_home: field("lima_home"),
                ..profile
            })
        }
        "proxmox" => {
            let target = format!(
                "{}:{}/{}",
                needed("host")?,
                needed("node")?,
                field("pool").unwrap_or_default()
            );
            Profile::named(
                &name,
                hushgate_store::sandbar::connection("proxmox", &target),
            )
        }
        other => failed(format!("the type {} is unknown", printable(other))),
    }
}
