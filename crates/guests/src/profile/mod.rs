//! Describes the hosts that run guests, other than this machine.

mod sandbar;

use hushgate_store::GuestId;
use serde::{Deserialize, Serialize};

pub use self::sandbar::sandbar_profiles;
use crate::error::{Result, invalid};
use crate::ssh;

const DEFAULT_SSH_PORT: u16 = 22;

/// Another host that runs guests.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Profile {
    /// The name that follows the `@` in `NAME@PROFILE`.
    pub name: String,
    /// What the store knows the host by, so that a profile can be renamed.
    pub connection: String,
    /// The host's ssh destination.
    ///
    /// It is `None` for a profile that runs no Lima, and only tells guests apart.
    pub destination: Option<String>,
    /// The host's ssh port, if ssh is not to choose it.
    pub port: Option<u16>,
    /// The path of the private key that ssh is to use.
    pub identity: Option<String>,
    /// The folder on the host in which Lima keeps its instances, if it is not the usual one.
    pub lima_home: Option<String>,
}

impl Profile {
    /// Makes the profile of a host that runs Lima and is reached over ssh.
    pub fn remote(name: &str, destination: &str, port: Option<u16>) -> Result<Self> {
        ssh::check_destination(destination)?;
        let connection = format!("{destination}:{}", port.unwrap_or(DEFAULT_SSH_PORT));

        let mut profile = Self::named(name, connection)?;
        profile.destination = Some(destination.to_owned());
        profile.port = port;
        Ok(profile)
    }

    /// Makes a profile that only gives `connection` a name.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_always_has_its_port() {
        let profile = Profile::remote("big", "me@a.test", None).unwrap();

        assert_eq!(profile.connection, "me@a.test:22");
        assert_eq!(profile.port, None);
    }

    #[test]
    fn a_profile_cannot_pose_as_this_machine() {
        assert!(Profile::remote("local", "me@a.test", None).is_err());
        assert!(Profile::remote("a@b", "me@a.test", None).is_err());
    }
}
