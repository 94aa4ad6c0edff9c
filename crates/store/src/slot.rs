//! Names a stored secret by its owner, its scope and its key.

use std::fmt;

use hushgate_core::name;
use serde::{Deserialize, Serialize};

use crate::scope::is_segment;
use crate::{Invalid, Scope};

/// The identity of a guest. Two guests of one name differ in their connection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct GuestId {
    /// The name that its user gave it.
    pub name: String,
    /// The machine that runs it: [`GuestId::LOCAL`], or `user@host:port`.
    pub connection: String,
}

impl GuestId {
    /// The connection of a guest that is reached straight from this machine.
    pub const LOCAL: &str = "local";

    /// Makes an identity, if `name` is safe as a folder's name and as a program's argument.
    pub fn new(name: &str, connection: &str) -> Result<Self, Invalid> {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_segment(name);
        let is_connection =
            !connection.is_empty() && connection.bytes().all(|byte| byte.is_ascii_graphic());
        if !is_name || !is_connection {
            return Err(Invalid::GuestName);
        }

        Ok(Self {
            name: name.to_owned(),
            connection: connection.to_owned(),
        })
    }
}

impl fmt::Display for GuestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.connection)
    }
}

/// The guest that a secret is for, or `None` for this machine.
pub type Owner = Option<GuestId>;

/// The place of one value in the store.
///
/// Slots sort by owner and then by scope, so a scope comes before those below it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// The machine that gets the value.
    pub owner: Owner,
    /// The folder in which the value applies.
    pub scope: Scope,
    /// The name of the value's variable.
    pub key: String,
}

impl Slot {
    /// Makes a slot, if `key` can name a variable.
    pub fn new(owner: &Owner, scope: &Scope, key: &str) -> Result<Self, Invalid> {
        if !name::is_variable(key.as_bytes()) {
            return Err(Invalid::Key);
        }

        Ok(Self {
            owner: owner.clone(),
            scope: scope.clone(),
            key: key.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guests_name_cannot_pose_as_an_option_or_a_path() {
        assert!(GuestId::new("web-1.a_b", "me@host:22").is_ok());
        for name in ["", "-o", ".a", "..", "a/b", "a b", "a@b", "é"] {
            assert_eq!(GuestId::new(name, "local"), Err(Invalid::GuestName));
        }
        for connection in ["", "a b", "a\n"] {
            assert_eq!(GuestId::new("vm", connection), Err(Invalid::GuestName));
        }
    }

    #[test]
    fn a_key_cannot_carry_shell_code() {
        for key in ["", "1A", "A-B", "A;b", "$(a)", "A\n"] {
            assert_eq!(Slot::new(&None, &Scope::default(), key), Err(Invalid::Key));
        }
    }
}
