//! Tells of the values that left their files inside a shield.

use std::path::Path;

use super::Inventory;
use crate::{WarningKind, kept};

impl Inventory {
    /// Warns of each file below `root` that a value is missing from.
    pub(super) fn warn_of_absent_values(&mut self, root: &Path) {
        for (path, keys) in kept::absent_keys(&self.context, root) {
            let names: Vec<_> = keys.iter().map(|key| if key.is_empty() { "a comment" } else { key }).collect();
            let message = format!("the value of {} left it in a shield; run `hushgate recover`", names.join(", "));
            self.warn(WarningKind::Unavailable, &path, message);
        }
    }
}
