//! Collects what the user should know of the sources, and makes it safe to show.

use std::cell::LazyCell;
use std::path::Path;

use hushgate_core::quote::printable;
use hushgate_platform::log::{Name, debug};

use super::Inventory;
use crate::{Warning, WarningKind, kept};

/// The limit on warnings. It does not hold for those about secrets that may show.
const MOST_WARNINGS: usize = 100;

impl Inventory {
    /// Returns the wanted warnings as lines that are ready to be shown.
    ///
    /// A warning names a file or a key, and either may hold a value or a terminal's codes. So each
    /// line is masked and made printable.
    pub fn warning_lines(&self, mut is_wanted: impl FnMut(&Warning) -> bool) -> Vec<String> {
        let masker = LazyCell::new(|| self.masker());
        let mut lines = Vec::new();
        for warning in &self.warnings {
            if is_wanted(warning) {
                let line = format!(
                    "{}: {}",
                    self.context.shorten(&warning.path),
                    warning.message
                );
                lines.push(printable(&masker.text(&line)));
            }
        }
        lines
    }

    /// Adds a warning about `path`, unless it is there already or there are too many.
    pub(super) fn warn(&mut self, kind: WarningKind, path: &Path, message: String) {
        let warning = Warning {
            kind,
            path: path.to_owned(),
            message,
        };
        let has_room = self.warnings.len() < MOST_WARNINGS || kind == WarningKind::Unavailable;
        if has_room && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Warns of each file below `root` that a value has left inside a shield.
    pub(super) fn warn_of_absent_values(&mut self, root: &Path) {
        for (path, keys) in kept::absent_keys(&self.context, root) {
            let mut names = Vec::new();
            for key in &keys {
                debug!(
                    "a kept value is missing from its file",
                    path = path,
                    key = Name(key)
                );
                names.push(if key.is_empty() { "a comment" } else { key });
            }
            let message = format!(
                "a shield's agent removed {}; run `hushgate recover`, with --forget if that was \
                 meant",
                names.join(", ")
            );
            self.warn(WarningKind::Unavailable, &path, message);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    #[test]
    fn a_line_has_neither_a_value_nor_a_terminals_codes() {
        let mut scratch = Scratch::new();
        let value = made_up("a");
        scratch.export("CI_TOKEN", &value);
        let mut inventory = scratch.load();
        inventory.warn(
            WarningKind::Reading,
            Path::new(&value),
            "\x1b[2J".to_owned(),
        );

        let lines = inventory.warning_lines(|_| true);

        assert!(lines[0].contains("CI_TOKEN"));
        assert!(!lines[0].contains(&value) && !lines[0].contains('\x1b'));
    }

    #[test]
    fn a_flood_of_warnings_does_not_crowd_out_a_gap_in_masking() {
        let mut inventory = Scratch::new().load();
        let path = Path::new(".env");
        for number in 0..2 * MOST_WARNINGS {
            inventory.warn(WarningKind::Reading, path, number.to_string());
        }

        inventory.warn(WarningKind::Unavailable, path, "gap".to_owned());
        inventory.warn(WarningKind::Unavailable, path, "gap".to_owned());

        let lines = inventory.warning_lines(|_| true);
        assert_eq!(lines.len(), MOST_WARNINGS + 1);
        assert_eq!(lines[MOST_WARNINGS], ".env: gap");
    }
}
