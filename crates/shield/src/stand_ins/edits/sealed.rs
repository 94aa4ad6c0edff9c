//! Checks and completes the edit of a file whose values `seal` has put into the store.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::Path;

use hushgate_formats::{holds, spans};
use hushgate_inventory::files;
use hushgate_inventory::sealed::{Places, Sealed};
use memchr::memmem;

use super::Refusal;
use super::restoring::{Layout, Matching, Restorable};
use crate::stand_ins::StandIns;

/// Tells whether the stand-in of `sealed` would get its value at `range` of a text.
fn resolves_at(sealed: &Sealed, places: &Places, range: &Range<usize>) -> bool {
    let place = places.at(range);
    place.key == sealed.key && place.host == sealed.host
}

/// Tells whether `value` is what a shield has kept of `sealed`.
fn is_kept_for(value: &Restorable, sealed: &Sealed) -> bool {
    value.kept.stand_in == sealed.stand_in || value.on_disk.expose() == sealed.stand_in.as_bytes()
}

impl StandIns {
    /// Refuses a `text` in which a sealed stand-in would get its value in a changed place.
    ///
    /// Such a stand-in gets its value by its key and host alone, so the rest is checked here.
    pub(super) fn check_sealed(
        &self,
        path: &Path,
        layout: &Layout,
        text: &[u8],
    ) -> Result<(), Refusal> {
        let mut written: Vec<&Sealed> = self.inventory.sealed.iter().collect();
        written.retain(|sealed| holds(text, sealed.stand_in.as_bytes()));
        if written.is_empty() {
            return Ok(());
        }

        let mut restorables = Vec::new();
        for record in self.kept.records() {
            if record.path().file_name() == path.file_name() {
                restorables.extend(self.restorables(record));
            }
        }
        let fits = layout.fits(&restorables, Matching::Exact);
        let places = Places::of(path, text);

        for sealed in written {
            if !restorables.iter().any(|value| is_kept_for(value, sealed)) {
                continue;
            }
            for range in spans::occurrences(text, &sealed.stand_in) {
                let is_its_place = fits.iter().any(|fit| fit.range == range);
                if resolves_at(sealed, &places, &range) && !is_its_place {
                    let key = sealed.key.clone();
                    return Err(Refusal::SealedPlaceChanged { key });
                }
            }
        }
        Ok(())
    }

    /// Puts back the stand-ins of the sealed values that the agent saw as they are, because they
    /// pass.
    pub(super) fn seal_again(&self, path: &Path, old: &[u8], new: Vec<u8>) -> Vec<u8> {
        let old = files::decode_source(old);
        let text = files::decode_source(&new);
        let places = LazyCell::new(|| Places::of(path, &text));

        let mut replacements = Vec::new();
        for sealed in &self.inventory.sealed {
            let stand_in = sealed.stand_in.as_bytes();
            let has_left = holds(&old, stand_in) && !holds(&text, stand_in);
            if !sealed.is_for(self.context(), path) || !has_left {
                continue;
            }

            let raw = sealed.raw.expose();
            let mut ranges = memmem::find_iter(&text, raw)
                .map(|start| start..start + raw.len())
                .filter(|range| resolves_at(sealed, &places, range));
            if let Some(only) = ranges.next()
                && ranges.next().is_none()
            {
                replacements.push((only, stand_in));
            }
        }

        if replacements.is_empty() || !files::decodes_exactly(&new) {
            return new;
        }
        files::encode_like(&new, &spans::replaced(&text, replacements))
    }
}
