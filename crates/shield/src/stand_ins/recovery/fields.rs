//! Adds the field of a missing value to a file of settings, with the stand-in in it.
//!
//! Security property: no value and no expression that the file has is replaced or overridden.

use std::ops::Range;
use std::path::Path;

use hushgate_formats::spans::{line_around, replaced};
use hushgate_inventory::kept::{FieldFile, KeptValue, is_placeholder};
use memchr::memmem;

use super::rebuild;
use crate::stand_ins::StandIns;

/// How many lines that start like a missing value's are tried. Each takes a parse.
const MOST_LINES_TRIED: usize = 50;

impl StandIns {
    /// Returns `text`, which `file` was read from, with the stand-in that `kept` has in `earlier`.
    ///
    /// That takes the place of a blank or a placeholder. If its field is gone, its line returns.
    pub(super) fn with_field(
        &self,
        path: &Path,
        file: &FieldFile,
        text: &[u8],
        earlier: &[u8],
        kept: &KeptValue,
    ) -> Option<Vec<u8>> {
        let written = self.field_file(path, earlier)?.at(&kept.range()).written;
        let line = line_around(earlier, &kept.range());
        let old_line = &earlier[line.clone()];
        let lead = earlier.get(line.start..written.start)?.trim_ascii_end();
        let tail = earlier.get(written.end..line.end)?.trim_ascii_end();

        let rebuilt = if let Some(field) = file.named(&kept.key) {
            if !is_placeholder(field.value.expose()) {
                return None;
            }
            replaced(text, vec![(file.written_at(field), &earlier[written])]).to_vec()
        } else if let Some(own) = self.line_of_field(path, text, lead, old_line, &kept.key) {
            let rest = text[own.start + lead.len()..own.end].trim_ascii();
            let value = rest.strip_suffix(tail).unwrap_or(rest);
            if !matches!(value, b"" | b"\"\"" | b"''" | b"null" | b"~") {
                return None;
            }
            replaced(text, vec![(own, old_line)]).to_vec()
        } else {
            rebuild::with_line_in_place(text, earlier, &line)?
        };
        let parses = self.field_file(path, &rebuilt)?.broken_line.is_none();
        parses.then_some(rebuilt)
    }

    /// Finds the line of `text` that sets `key` to a blank or an expression, which are no fields.
    ///
    /// It starts with `lead`, and `old_line` in its place would give the text that key.
    fn line_of_field(
        &self,
        path: &Path,
        text: &[u8],
        lead: &[u8],
        old_line: &[u8],
        key: &str,
    ) -> Option<Range<usize>> {
        if lead.is_empty() {
            return None;
        }
        for start in memmem::find_iter(text, lead).take(MOST_LINES_TRIED) {
            let line = line_around(text, &(start..start + lead.len()));
            let tried = replaced(text, vec![(line.clone(), old_line)]);
            if line.start == start && self.field_file(path, &tried)?.named(key).is_some() {
                return Some(line);
            }
        }
        None
    }
}
