//! Tells of the values that left their files inside a shield.

use std::path::Path;

use super::Inventory;
use crate::{WarningKind, kept};

impl Inventory {
    /// Warns of each file below `root` that a value is missing from.
    pub(super) fn warn_of_absent_values(&mut self, root: &Path) {
        for (path, keys) in kept::absent_keys(&self.context, root) {
            let names: Vec<_> = keys
                .iter()
                .map(|key| if key.is_empty() { "a comment" } else { key })
                .collect();
            let message = format!(
                "a shield's agent removed {}; run `hushgate recover`, with --forget if that was meant",
                names.join(", ")
            );
            self.warn(WarningKind::Unavailable, &path, message);
        }
    }
}
