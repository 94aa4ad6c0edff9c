//! Builds maskers from the keys, and tells which keys a text holds.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use hushgate_formats::classify::Class;
use hushgate_redact::{Builder, Masker, marker};

use super::{Inventory, Key};

impl Inventory {
    /// Builds the masker for all keys, listed or not.
    pub fn masker(&self) -> Masker {
        let mut builder = Builder::default();
        let mut added = HashSet::new();
        for key in &self.keys {
            for (part, role) in &key.parts.secret {
                // A value that several keys share is named after the first.
                if added.insert((part.expose(), *role as u8)) {
                    builder.secret(&key.name, part.expose(), *role);
                }
            }
            for part in &key.parts.weak {
                builder.weak_in(&key.name, key.value.expose(), part.expose());
            }
            if self.policy.is_secret(&key.name) == Some(false) {
                builder.setting(key.value.expose());
            }
            for value in &key.parts.public {
                builder.setting(value.expose());
            }
        }
        if self.recall.has_unmasked() {
            let recall = Arc::clone(&self.recall);
            builder.leave_alone(Arc::new(move |text| recall.is_part_of_unmasked(text)));
        }
        builder.build()
    }

    /// Returns the wanted secrets, except for weak ones, and a masker whose labels are positions
    /// among them.
    pub fn numbered(&self, is_wanted: impl Fn(&Key) -> bool) -> (Vec<Key>, Masker) {
        let keys: Vec<Key> = self
            .keys
            .iter()
            .filter(|key| key.class() == Class::Secret && is_wanted(key))
            .cloned()
            .collect();

        let mut builder = Builder::default();
        for (number, key) in keys.iter().enumerate() {
            add_secret_parts(&mut builder, &number.to_string(), key);
        }
        (keys, builder.build())
    }

    /// Lists the listed keys under whose names `masker` finds a value in `text`, in any form.
    pub fn keys_written_in(&self, masker: &Masker, text: &[u8]) -> Vec<&Key> {
        let labels = labels_in(masker, text);
        if labels.is_empty() {
            return Vec::new();
        }
        self.keys()
            .filter(|key| labels.contains(marker::label(&key.name).as_str()))
            .collect()
    }

    /// Lists the keys whose values are in `text`, in any form, also those that are commented out.
    ///
    /// Where several keys have one name, it tells exactly which of them the text carries. Of the
    /// keys that share a value, at least one is listed. `masker` must be this inventory's.
    #[doc(hidden)]
    pub fn keys_carried_in(&self, masker: &Masker, text: &[u8]) -> Vec<&Key> {
        let mut carried = Vec::new();
        for label in labels_in(masker, text) {
            let mut namesakes: Vec<&Key> = self
                .keys
                .iter()
                .filter(|key| !key.is_internal() && marker::label(&key.name) == label)
                .collect();
            // If none of them is found alone, all of them count.
            if namesakes.len() > 1 && namesakes.iter().any(|key| is_in(key, text)) {
                namesakes.retain(|key| is_in(key, text));
            }
            carried.extend(namesakes);
        }
        carried
    }
}

/// Returns the labels of the markers that masking would put into `text`.
fn labels_in<'m>(masker: &'m Masker, text: &[u8]) -> BTreeSet<&'m str> {
    masker.find(text).iter().map(|found| found.label).collect()
}

fn add_secret_parts(builder: &mut Builder, name: &str, key: &Key) {
    for (part, role) in &key.parts.secret {
        builder.secret(name, part.expose(), *role);
    }
}

/// Tells whether a masker for `key` alone finds its value in `text`.
fn is_in(key: &Key, text: &[u8]) -> bool {
    let mut builder = Builder::default();
    add_secret_parts(&mut builder, &key.name, key);
    for part in &key.parts.weak {
        builder.weak(&key.name, part.expose());
    }

    let label = marker::label(&key.name);
    let masker = builder.build();
    masker.find(text).iter().any(|found| found.label == label)
}

#[cfg(test)]
mod tests {
    use crate::testing::{Scratch, made_up};

    #[test]
    fn of_two_keys_with_one_name_only_the_one_in_the_text_is_carried() {
        let scratch = Scratch::new();
        let old = made_up("old");
        scratch.write(
            ".env",
            &format!("# TOKEN={old}\nTOKEN={}\n", made_up("new")),
        );
        let inventory = scratch.load();

        let carried = inventory.keys_carried_in(&inventory.masker(), old.as_bytes());

        assert!(!carried.is_empty());
        assert!(
            carried
                .iter()
                .all(|key| key.value.expose() == old.as_bytes())
        );
    }

    #[test]
    fn a_credential_of_hushgates_own_is_masked_but_is_no_carried_key() {
        let mut inventory = Scratch::new().load();
        let value = made_up("own");
        inventory.add_credential("OWN", value.as_bytes()).unwrap();
        let masker = inventory.masker();

        assert_eq!(masker.find(value.as_bytes()).len(), 1);
        assert!(
            inventory
                .keys_carried_in(&masker, value.as_bytes())
                .is_empty()
        );
    }

    #[test]
    fn numbering_leaves_out_weak_values_and_settings() {
        let scratch = Scratch::new();
        let value = made_up("a");
        scratch.write(
            ".env",
            &format!("PORT=80\nDB_PASSWORD=postgres\nTOKEN={value}\n"),
        );

        let (keys, masker) = scratch.load().numbered(|_| true);

        assert_eq!(keys.len(), 1);
        assert_eq!(masker.find(value.as_bytes())[0].label, "0");
    }
}
