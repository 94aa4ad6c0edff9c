//! Builds the slots and contents that this crate's tests share.

use crate::{Contents, Entry, GuestId, Owner, Scope, Slot};

/// Returns the local guest `vm` as an owner.
pub fn guest() -> Owner {
    Some(GuestId::new("vm", GuestId::LOCAL).unwrap())
}

/// Returns a slot of this machine.
pub fn slot(scope: &str, key: &str) -> Slot {
    Slot::new(&None, &Scope::parse(&None, scope).unwrap(), key).unwrap()
}

/// Returns an entry that is limited to `hosts`.
pub fn entry(value: &str, hosts: &[&str]) -> Entry {
    let mut entry = Entry::new(value).unwrap();
    entry.hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
    entry
}

/// Returns this machine's secrets, which `text` gives in the editor's grammar.
pub fn contents(text: &str) -> Contents {
    crate::text::parse(&None, text).unwrap()
}
