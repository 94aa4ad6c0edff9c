//! Makes a password weak in every key that has it, once any source shows it as a name.

mod names;
mod project;

use std::path::Path;

use hushgate_formats::classify::Class;
use hushgate_formats::classify::names_in;

pub(super) use self::names::Names;
use super::{Inventory, Key, Source};
use crate::WarningKind;

impl Inventory {
    /// Takes note of the names that `value` shows, and weakens the keys that were added with one as their password.
    ///
    /// `value` must be as it was written. Expanded, `DB_USER=${DB_PASSWORD}` would make a name of any password.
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
            self.weaken(key);
        }
        self.keys = keys;
    }

    /// Makes each part of `key` that is a name weak, and tells the user if that leaves nothing to hide everywhere.
    pub(super) fn weaken(&mut self, key: &mut Key) {
        weaken_parts(&mut self.names, key);
        if key.class() != Class::Weak || !key.is_listed {
            return;
        }
        let path = match &key.source {
            Source::File(path) => path.as_path(),
            Source::Environment => Path::new("the environment"),
            Source::Store(..) => Path::new("the store"),
        };
        let message =
            "is too common a value to hide everywhere; it is masked only after its key and in URLs";
        self.warn(
            WarningKind::Weak,
            path,
            format!("{} {message}", key.name.escape_debug()),
        );
    }
}

fn weaken_parts(names: &mut Names, key: &mut Key) {
    let source = match &key.source {
        Source::File(path) => Some(path.as_path()),
        Source::Environment | Source::Store(..) => None,
    };
    key.parts.weaken(|value| names.judge(value, source));
}

#[cfg(test)]
mod tests {
    use hushgate_formats::Format;

    use super::*;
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
}
