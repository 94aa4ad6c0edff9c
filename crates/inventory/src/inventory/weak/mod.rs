//! Finds the passwords that are names which the project uses anyway: its user's, its database's,
//! its folders'.
//!
//! Hiding such a value everywhere would hide the name too, in paths, prompts and source code. So it
//! is weak, and is hidden only where a credential sits. Once any source shows a password as a name,
//! it is weak in every key that has it.
//!
//! Security property: a value that looks random is never weak, whatever else has it as its name.

mod names;
mod project;

use hushgate_formats::classify::Class;
use hushgate_formats::classify::names_in;
use hushgate_platform::log::{Name, debug};

pub(super) use self::names::Names;
use super::{Inventory, Key, Source};
use crate::WarningKind;

impl Inventory {
    /// Takes note of the names that `value` shows, and weakens the keys that were added with one of
    /// them as their password.
    ///
    /// `value` must be as it was written. Expanded, `DB_USER=${DB_PASSWORD}` would make a name of
    /// any password.
    pub(super) fn note_names(&mut self, key: &str, value: &[u8]) {
        let mut has_weakened = false;
        for name in names_in(key, value) {
            has_weakened |= self.names.add(&name);
        }
        if !has_weakened {
            return;
        }

        let mut keys = std::mem::take(&mut self.keys);
        for key in &mut keys {
            let class_before = key.class();
            self.weaken(key);
            if key.is_listed && key.class() != class_before {
                debug!("a later source made a key weak", key = Name(&key.name));
            }
        }
        self.keys = keys;
    }

    /// Makes each part of `key` that is a name weak, and tells the user if that leaves nothing to
    /// hide everywhere.
    pub(super) fn weaken(&mut self, key: &mut Key) {
        let file = match &key.source {
            Source::File(path) => Some(path.as_path()),
            Source::Environment | Source::Store(..) => None,
        };
        key.parts.weaken(|part| self.names.judge(part, file));

        if key.class() == Class::Weak && key.is_listed {
            let message = format!(
                "{} is too common a value to hide everywhere; it is masked only after its key and \
                 in URLs",
                key.name.escape_debug()
            );
            self.warn(WarningKind::Weak, key.source.subject(), message);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use hushgate_formats::Format;

    use super::*;
    use crate::testing::{Scratch, made_up};
    use crate::{Context, Injection};

    #[test]
    fn a_file_read_alone_has_weak_parts_where_another_source_shows_the_name() {
        let context = Context {
            directory: "/no/such/folder".into(),
            environment: [("PGUSER".into(), "redfinch".into())].into(),
            policy_file: "/no/such/file".into(),
        };
        let inventory = Inventory::load(context, Injection::None).unwrap();
        let text =
            b"DB_PASSWORD=redfinch\nURL=postgres://app:redfinch@db/x\nOTHER_PASSWORD=bluewren\n";
        let keys = inventory
            .keys_in(Path::new(".env"), text, Format::Dotenv)
            .unwrap();
        let counts: Vec<_> = keys
            .iter()
            .map(|key| [key.parts.secret.len(), key.parts.weak.len()])
            .collect();
        assert_eq!(counts, [[0, 1], [0, 1], [1, 0]]);
    }

    fn class_of_first_key(scratch: &Scratch) -> Class {
        scratch.load().keys[0].class()
    }

    #[test]
    fn a_name_in_a_later_source_weakens_an_earlier_password() {
        let mut scratch = Scratch::new();
        scratch.write(".env", "DB_PASSWORD=bluewren\n");
        assert_eq!(class_of_first_key(&scratch), Class::Secret);

        scratch.export("PGUSER", "bluewren");
        assert_eq!(class_of_first_key(&scratch), Class::Weak);
    }

    #[test]
    fn a_reference_makes_no_name_of_a_password() {
        let scratch = Scratch::new();
        scratch.write(".env", "DB_PASSWORD=bluewren\nDB_USER=${DB_PASSWORD}\n");
        assert_eq!(class_of_first_key(&scratch), Class::Secret);
    }

    #[test]
    fn a_random_value_stays_secret_whatever_is_named_after_it() {
        let mut scratch = Scratch::new();
        let value = made_up("a");
        scratch.write(".env", &format!("DB_PASSWORD={value}\n"));
        scratch.write(&value, "");
        scratch.export("PGUSER", &value);
        assert_eq!(class_of_first_key(&scratch), Class::Secret);
    }
}
