//! Searches one file for the copies of withheld values, and for the secrets that were found in it.
//!
//! Security property: the values of sources are searched for first, and those that an agent may
//! have chosen last, each in what the others leave. See `authorship` for why.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{CopyMatcher, Needle, blanked};
use crate::stand_ins::StandIns;

/// Finds all that is covered in one file.
pub(in crate::stand_ins) struct FileMatcher {
    known: Arc<CopyMatcher>,
    /// The secrets that no source has and that were found in this file, if there are any.
    found: Option<Arc<CopyMatcher>>,
}

impl StandIns {
    /// Returns the matcher for the file at `path`.
    pub(in crate::stand_ins) fn file_matcher(&self, path: &Path) -> FileMatcher {
        FileMatcher {
            known: self.copy_matcher(),
            found: self.found_matcher(path),
        }
    }
}

impl FileMatcher {
    /// Tells whether every value is searched for. If not, any text may hold a copy.
    pub fn is_complete(&self) -> bool {
        self.known.is_complete() && self.found.as_ref().is_none_or(|found| found.is_complete())
    }

    /// Finds the copies of the values that no agent can have chosen, and the secrets found here.
    pub fn vouched_copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut copies = self.known.vouched_copies(piece);
        if let Some(found) = &self.found {
            let rest = blanked(piece, copies.iter().map(|(range, _)| range));
            copies.extend(found.vouched_copies(&rest));
        }
        copies
    }

    /// Finds every copy.
    pub fn copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        if self.found.is_none() {
            return self.known.copies(piece);
        }
        let mut copies = self.vouched_copies(piece);
        let rest = blanked(piece, copies.iter().map(|(range, _)| range));
        copies.extend(self.known.chosen_copies(&rest));
        copies
    }

    /// Finds the covers in `piece`.
    pub fn covers(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut covers = self.known.covers(piece);
        if let Some(found) = &self.found {
            let rest = blanked(piece, covers.iter().map(|(range, _)| range));
            covers.extend(found.covers(&rest));
        }
        covers
    }
}
