//! Turns contents into the JSON that is encrypted, and back.

use hushgate_core::HostRule;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Contents, Entry};
use crate::{GuestId, Owner, Scope, Slot};

/// The plaintext of a store or a backup.
#[derive(Deserialize, Serialize)]
struct Plaintext {
    secrets: Vec<Row>,
}

/// One secret, as the plaintext has it.
#[derive(Deserialize, Serialize)]
struct Row {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    guest: Owner,
    scope: String,
    key: String,
    value: Zeroizing<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
}

impl Row {
    fn new(slot: &Slot, entry: &Entry) -> Self {
        Self {
            guest: slot.owner.clone(),
            scope: slot.scope.to_string(),
            key: slot.key.clone(),
            value: Zeroizing::new(entry.expose().to_owned()),
            hosts: entry.hosts.iter().map(HostRule::to_string).collect(),
        }
    }

    /// Returns the row's slot, if its guest, scope and key are valid.
    fn slot(&self) -> Option<Slot> {
        let owner = match &self.guest {
            Some(guest) => Some(GuestId::new(&guest.name, &guest.connection).ok()?),
            None => None,
        };
        let scope = Scope::parse(&owner, &self.scope).ok()?;
        Slot::new(&owner, &scope, &self.key).ok()
    }

    /// Returns the row's entry, if its value and all of its hosts are valid.
    fn entry(&self) -> Option<Entry> {
        let mut entry = Entry::new(&self.value).ok()?;
        for host in &self.hosts {
            entry.hosts.push(host.parse().ok()?);
        }
        Some(entry)
    }
}

impl Contents {
    /// Returns the plaintext, which has every value in it.
    pub(crate) fn to_json(&self) -> serde_json::Result<Zeroizing<Vec<u8>>> {
        let secrets = self
            .iter()
            .map(|(slot, entry)| Row::new(slot, entry))
            .collect();
        serde_json::to_vec(&Plaintext { secrets }).map(Zeroizing::new)
    }

    /// Reads a plaintext, and checks it like any input, since a backup may come from anyone.
    pub(crate) fn from_json(json: &[u8]) -> Option<Self> {
        // The parser's error is dropped, because it may quote a value.
        let plaintext: Plaintext = serde_json::from_slice(json).ok()?;

        let mut contents = Self::default();
        for row in plaintext.secrets {
            contents.0.insert(row.slot()?, row.entry()?);
        }
        Some(contents)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_plaintext_comes_back_byte_for_byte() {
        let json = concat!(
            r#"{"secrets":[{"scope":"~/a","key":"A","value":"1","hosts":["a.test"]},"#,
            r#"{"guest":{"name":"vm","connection":"local"},"scope":"","key":"B","value":"2"}]}"#
        );

        let contents = Contents::from_json(json.as_bytes()).unwrap();

        assert_eq!(*contents.to_json().unwrap(), json.as_bytes());
    }

    #[test]
    fn one_invalid_field_refuses_the_whole() {
        for (field, value) in [
            ("guest", json!({"name": "-o", "connection": "local"})),
            ("scope", json!("../x")),
            ("key", json!("A;b")),
            ("value", json!("a\0b")),
            ("hosts", json!(["not a host"])),
        ] {
            let valid = json!({"scope": "", "key": "A", "value": "1"});
            let mut invalid = valid.clone();
            invalid[field] = value;
            let json = json!({"secrets": [valid, invalid]}).to_string();
            assert!(Contents::from_json(json.as_bytes()).is_none(), "{field}");
        }
    }
}
