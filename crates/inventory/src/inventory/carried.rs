//! Tells exactly which values a text carries, where several have one name.

use std::collections::BTreeSet;

use hushgate_redact::{Builder, Masker, marker};

use super::{Inventory, Key, Source};

impl Inventory {
    /// Lists the keys whose values are in `text`, in any form, also those that are commented out.
    ///
    /// `masker` must be this inventory's. Of the keys that share a value, at least one is listed.
    #[doc(hidden)]
    pub fn keys_carried_in(&self, masker: &Masker, text: &[u8]) -> Vec<&Key> {
        let labels: BTreeSet<&str> = masker.find(text).iter().map(|found| found.label).collect();
        let mut carried = Vec::new();
        for label in labels {
            // The environment's unlisted keys are hushgate's own.
            let keys = self
                .keys
                .iter()
                .filter(|key| key.is_listed || key.source != Source::Environment);
            let mut named: Vec<&Key> = keys
                .filter(|key| marker::label(&key.name) == label)
                .collect();
            if named.len() > 1 && named.iter().any(|key| is_in(key, text)) {
                named.retain(|key| is_in(key, text));
            }
            carried.extend(named);
        }
        carried
    }
}

fn is_in(key: &Key, text: &[u8]) -> bool {
    let mut builder = Builder::default();
    for (value, role) in &key.parts.secret {
        builder.secret(&key.name, value.expose(), *role);
    }
    for value in &key.parts.weak {
        builder.weak(&key.name, value.expose());
    }
    let label = marker::label(&key.name);
    builder
        .build()
        .find(text)
        .iter()
        .any(|found| found.label == label)
}
