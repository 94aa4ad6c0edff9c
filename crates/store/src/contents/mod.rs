//! Holds the decrypted secrets of a store, and merges changes to them.

mod json;

use std::collections::BTreeMap;

use hushgate_core::{HostRule, Secret};

use crate::{Invalid, Owner, ScopeLocation, Slot};

/// The most bytes that a value may have. Linux starts no program with a variable of 128 KiB.
const LARGEST_VALUE: usize = 100 << 10;

/// A stored value, with the hosts that it may be sent to.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The value, which is always UTF-8.
    value: Secret,
    /// The hosts that the value is bound to. It is empty if none were given.
    pub hosts: Vec<HostRule>,
}

impl Entry {
    /// Makes an entry with no hosts, if an environment can hold `value`.
    pub fn new(value: &str) -> Result<Self, Invalid> {
        if value.len() > LARGEST_VALUE {
            return Err(Invalid::TooLarge);
        }
        if value.contains('\0') {
            return Err(Invalid::ZeroByte);
        }

        Ok(Self {
            value: Secret::new(value),
            hosts: Vec::new(),
        })
    }

    /// Returns the value itself.
    pub fn expose(&self) -> &str {
        str::from_utf8(self.value.expose()).unwrap_or_default()
    }
}

/// A set of secrets, each in its own slot.
#[derive(Clone, Default)]
pub struct Contents(BTreeMap<Slot, Entry>);

impl Contents {
    /// Returns every secret, in the order of the slots.
    pub fn iter(&self) -> impl Iterator<Item = (&Slot, &Entry)> {
        self.0.iter()
    }

    /// Returns the secrets of `owner`, in the order of the slots.
    pub fn of<'c>(&'c self, owner: &Owner) -> impl Iterator<Item = (&'c Slot, &'c Entry)> {
        self.iter().filter(move |(slot, _)| slot.owner == *owner)
    }

    /// Returns the entry in `slot`, if there is one.
    pub fn get(&self, slot: &Slot) -> Option<&Entry> {
        self.0.get(slot)
    }

    /// Exposes the value in `slot`, if there is one.
    pub fn value(&self, slot: &Slot) -> Option<&str> {
        self.get(slot).map(Entry::expose)
    }

    /// Puts `entry` in `slot`, and returns whether it replaced another.
    ///
    /// A new value keeps the old one's hosts, unless it has its own.
    pub fn set(&mut self, slot: Slot, mut entry: Entry) -> bool {
        if entry.hosts.is_empty()
            && let Some(old) = self.get(&slot)
        {
            entry.hosts.clone_from(&old.hosts);
        }
        self.0.insert(slot, entry).is_some()
    }

    /// Empties `slot`, and returns whether it held a secret.
    pub fn remove(&mut self, slot: &Slot) -> bool {
        self.0.remove(slot).is_some()
    }

    /// Removes every secret for whose slot `is_kept` returns false.
    pub fn retain(&mut self, mut is_kept: impl FnMut(&Slot) -> bool) {
        self.0.retain(|slot, _| is_kept(slot));
    }

    /// Returns this machine's secrets that apply `here`, from the outermost scope to the deepest.
    pub fn in_scope(&self, here: &ScopeLocation) -> Vec<(&Slot, &Entry)> {
        // Finding a depth takes a system call, so it is done once for each scope.
        let mut depths = BTreeMap::new();
        let mut applying = Vec::new();
        for (slot, entry) in self.of(&None) {
            let depth = depths
                .entry(&slot.scope)
                .or_insert_with(|| here.depth(&slot.scope));
            if depth.is_some() {
                applying.push((slot, entry));
            }
        }

        applying.sort_by_key(|(slot, _)| depths[&slot.scope]);
        applying
    }

    /// Returns the slots whose value differs in `other`, or is in only one of the two.
    pub fn differences<'c>(&'c self, other: &'c Self) -> impl Iterator<Item = &'c Slot> {
        let changed_or_removed = self
            .0
            .keys()
            .filter(|slot| self.value(slot) != other.value(slot));
        let added = other.0.keys().filter(|slot| self.get(slot).is_none());
        changed_or_removed.chain(added)
    }

    /// Makes the changes that lead from `base` to `edited`.
    ///
    /// If one of them meets another change that was made here since `base`, this makes none, and
    /// returns that slot.
    pub fn merge(&mut self, base: &Self, edited: &Self) -> Result<(), Slot> {
        for slot in base.differences(edited) {
            let current = self.value(slot);
            if current != base.value(slot) && current != edited.value(slot) {
                return Err(slot.clone());
            }
        }

        for slot in base.differences(edited) {
            let Some(entry) = edited.get(slot) else {
                self.remove(slot);
                continue;
            };

            let mut entry = entry.clone();
            entry.hosts = match self.get(slot) {
                // `set` keeps the hosts that the slot has.
                Some(_) => Vec::new(),
                // A value that moved to another scope or name keeps its hosts.
                None => base.hosts_of_value(&entry),
            };
            self.set(slot.clone(), entry);
        }
        Ok(())
    }

    /// Returns the hosts of the first secret that has the same value as `entry`.
    fn hosts_of_value(&self, entry: &Entry) -> Vec<HostRule> {
        match self.0.values().find(|old| old.expose() == entry.expose()) {
            Some(old) => old.hosts.clone(),
            None => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;
    use crate::testing::{contents, entry, guest, slot};

    fn hosts(contents: &Contents, key: &str) -> Vec<String> {
        let hosts = &contents.get(&slot("", key)).unwrap().hosts;
        hosts.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_value_must_fit_in_an_environment() {
        assert!(Entry::new(&"a".repeat(LARGEST_VALUE)).is_ok());
        assert_eq!(
            Entry::new(&"a".repeat(LARGEST_VALUE + 1)).err(),
            Some(Invalid::TooLarge)
        );
        assert_eq!(Entry::new("a\0b").err(), Some(Invalid::ZeroByte));
    }

    #[test]
    fn a_new_value_keeps_the_hosts_unless_it_has_its_own() {
        let mut contents = Contents::default();
        assert!(!contents.set(slot("", "K"), entry("1", &["a.test"])));

        assert!(contents.set(slot("", "K"), entry("2", &[])));
        assert_eq!(hosts(&contents, "K"), ["a.test"]);

        contents.set(slot("", "K"), entry("3", &["b.test"]));
        assert_eq!(hosts(&contents, "K"), ["b.test"]);
    }

    #[test]
    fn only_this_machines_enclosing_scopes_apply_and_the_deepest_is_last() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join("a/b")).unwrap();
        std::fs::create_dir(home.path().join("c")).unwrap();
        let mut contents = contents("K=global\n[a/b]\nK=inner\n[a]\nK=outer\n[c]\nK=beside");
        let guests = Slot::new(&guest(), &Scope::default(), "K").unwrap();
        contents.set(guests, entry("guest", &[]));

        let found = contents.in_scope(&ScopeLocation::new(&home.path().join("a/b"), home.path()));

        let values: Vec<_> = found.iter().map(|(_, entry)| entry.expose()).collect();
        assert_eq!(values, ["global", "outer", "inner"]);
    }

    #[test]
    fn a_merge_keeps_changes_that_were_made_meanwhile() {
        let mut current = contents("A=1\nB=other\nC=1\nSAME=2");
        let base = contents("A=1\nB=1\nC=1\nSAME=1");

        current
            .merge(&base, &contents("A=2\nB=1\nD=4\nSAME=2"))
            .unwrap();

        let expected = contents("A=2\nB=other\nD=4\nSAME=2");
        assert_eq!(current.differences(&expected).count(), 0);
    }

    #[test]
    fn a_clash_merges_nothing() {
        let mut current = contents("A=1\nB=theirs");

        let outcome = current.merge(&contents("A=1\nB=1"), &contents("A=2\nB=ours"));

        assert_eq!(outcome, Err(slot("", "B")));
        assert_eq!(current.value(&slot("", "A")), Some("1"));
    }

    #[test]
    fn hosts_survive_an_edit_and_follow_a_renamed_value() {
        let mut base = Contents::default();
        base.set(slot("", "EDITED"), entry("1", &["a.test"]));
        base.set(slot("", "OLD"), entry("2", &["b.test"]));
        let mut current = base.clone();

        current.merge(&base, &contents("EDITED=2\nNEW=2")).unwrap();

        assert_eq!(hosts(&current, "EDITED"), ["a.test"]);
        assert_eq!(hosts(&current, "NEW"), ["b.test"]);
    }
}
