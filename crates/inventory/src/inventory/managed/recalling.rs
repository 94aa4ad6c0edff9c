//! Masks the managers' values that are known without asking a manager.
//!
//! Such a value is neither listed nor injected, and its name gives it no rules. Nobody need have
//! trusted its key, so an agent may have chosen that name.

use std::collections::BTreeSet;

use hushgate_core::{Secret, name};
use hushgate_formats::classify::{Class, DefaultClass};
use hushgate_formats::dotenv::Quote;
use hushgate_formats::{Format, LARGEST_SOURCE};

use super::{Managed, Recipe};
use crate::Error;
use crate::files::Stamp;
use crate::inventory::{Inventory, Key, Source, stored};
use crate::managers::memory::{Memory, Record, RecordKind, Shelf};

impl Inventory {
    /// Masks the values that were lately resolved for this user, in any project.
    pub(in crate::inventory) fn recall_resolved(&mut self) -> Result<(), Error> {
        let memory = Memory::of(&self.context);
        if let Some(signal) = &memory.signal {
            let stamp = Stamp::of(signal);
            if stamp.is_some() {
                memory.tidy_if_idle();
            }
            // A change to it has the store read again, which comes here.
            self.note_file(signal, Format::Store, stamp);
        }
        self.mask_records(&memory.recall(Shelf::Resolved))
    }

    /// Lists the names of the managed keys whose values may be secrets.
    #[doc(hidden)]
    pub fn managed_secret_names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for managed in &self.managed.all {
            if self.may_be_secret(managed) {
                names.insert(managed.name.as_str());
            }
        }
        names
    }

    pub(super) fn mask_records(&mut self, records: &[Record]) -> Result<(), Error> {
        for record in records {
            let name = String::from_utf8_lossy(&record.label);
            let key = self.judge_managed(&name, record.kind, record.value.expose(), &[]);
            self.mask_only(key)?;
        }
        Ok(())
    }

    /// Masks what the environment has for the managed key at `position`, as it does under `op run`,
    /// and what dotenvx's private key shows of it.
    pub(super) fn mask_what_is_known(&mut self, position: usize) -> Result<(), Error> {
        let managed = &self.managed.all[position];
        let name = managed.name.clone();
        if let Some(exported) = self.exported_value(managed) {
            let key = self.judge_managed(&name, RecordKind::Written, exported, &[]);
            self.mask_only(key)?;
        }

        let managed = &self.managed.all[position];
        let Recipe::Decrypt(Some(template)) = &managed.recipe else {
            return Ok(());
        };
        let opened = template.expand(|input| self.managed.all[input].opened.as_ref());
        let size = opened.as_ref().map_or(0, |value| value.expose().len());
        self.managed.opened_size += size;
        let Some(opened) = opened.filter(|_| self.managed.opened_size <= LARGEST_SOURCE) else {
            let reason = "its encrypted values grow past 8 MiB; remove the repeated references";
            return Err(Error::unusable(&self.managed.all[position].path, reason));
        };

        let plain = template.value.clone();
        let readings = match plain.quote {
            Quote::Single => Vec::new(),
            _ => plain.other_readings(),
        };
        self.note_names(&name, plain.raw());
        let key = self.judge_managed(&name, RecordKind::Written, opened.expose(), &readings);
        self.managed.all[position].opened = Some(opened);
        self.mask_only(key)
    }

    /// Makes a key of a manager's `value`. Its source is the environment until the caller sets it.
    pub(super) fn judge_managed(
        &self,
        name: &str,
        kind: RecordKind,
        value: &[u8],
        readings: &[Vec<u8>],
    ) -> Key {
        let default_class = match kind {
            RecordKind::Fetched => stored::default_class(name, value),
            RecordKind::Written | RecordKind::Unopened => DefaultClass::Secret,
        };
        self.judge(name, Source::Environment, value, readings, default_class)
    }

    /// Tells whether the value of `managed` is a secret, going by its name if the value is unknown.
    pub(super) fn may_be_secret(&self, managed: &Managed) -> bool {
        let name = &managed.name;
        let known = managed.resolved.as_ref().or(managed.opened.as_ref());
        if let Some(value) = known.map(Secret::expose) {
            return self.judge_managed(name, managed.kind(), value, &[]).class() != Class::Setting;
        }
        let is_named_like_a_setting = name::hint(name.as_bytes()) == name::Hint::Setting;
        let is_alias = matches!(managed.recipe, Recipe::Compose(_));
        let declared = self.policy.is_secret(name);
        declared.unwrap_or(
            is_alias || managed.kind() == RecordKind::Fetched || !is_named_like_a_setting,
        )
    }

    fn mask_only(&mut self, mut key: Key) -> Result<(), Error> {
        if key.class() == Class::Setting {
            return Ok(());
        }
        key.is_listed = false;
        self.push(key)
    }
}
