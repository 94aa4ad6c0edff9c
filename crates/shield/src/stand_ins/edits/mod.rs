//! Turns an agent's text of a source back into the real one, or refuses it.
//!
//! Security property: a write puts a value only where it was, and one that would move a value is
//! refused.

mod fields;
mod frame;
pub(super) mod references;
mod refusal;
pub(super) mod restoring;
mod sealed;

use std::ops::Range;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::holds;
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{self, Cause, debug};
use hushgate_redact::stand_in;

use self::refusal::Refusal;
use self::restoring::{Fit, Layout, Matching, Restorable};
use super::StandIns;
use super::state::Mark;

impl StandIns {
    /// Returns what to write in place of `old`, or why the agent's `new` text is refused.
    pub fn restore(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
        self.restore_moved(path, path, old, new)
    }

    /// Does as [`Self::restore`] for a text that was renamed from `home`, whose values it gets too.
    #[doc(hidden)]
    pub fn restore_moved(
        &mut self,
        home: &Path,
        path: &Path,
        old: &[u8],
        new: &[u8],
    ) -> Result<Vec<u8>, String> {
        let _hold = log::hold();
        let restored = self.check_and_restore(home, path, old, new);
        restored.map_err(|refusal| refuse(path, &refusal))
    }

    fn check_and_restore(
        &mut self,
        home: &Path,
        path: &Path,
        old: &[u8],
        new: &[u8],
    ) -> Result<Vec<u8>, Refusal> {
        let seen = self.view(path, old)?;
        if new == seen {
            return Ok(old.to_vec());
        }

        // This reads the record again, which another shield, `seal` or `recover` may have changed.
        self.kept.change(path, |_| {})?;
        let mut restorables = self.restorables_in(path);
        if home != path {
            restorables.extend(self.restorables_in(home));
        }
        let text = files::decode_source(new);
        let layout = self.layout(path, &text);
        let fits = layout.fits(&restorables, Matching::Exact);

        if self.is_env_file(path) {
            self.pin_hidden_keys(path, old, path)?;
            if self.check_references(path, &text, &fits).is_err() {
                self.check_references(home, &text, &fits)?;
            }
        } else if layout.is_editable() {
            self.pin_hidden_keys(path, old, path)?;
            self.check_field_references(path, &text, &fits)?;
        } else if seen != old && fits.is_empty() {
            return Err(Refusal::OnlyForPeople);
        }
        self.check_sealed(path, &layout, &text)?;
        self.check_nothing_moved(path, old, &layout, &restorables, &fits)?;
        if !fits.is_empty() && !files::decodes_exactly(new) {
            return Err(Refusal::NotText);
        }

        self.note_agents_text(path, new)?;
        let restored = if fits.is_empty() {
            new.to_vec()
        } else {
            self.fill(path, new, &text, &fits)?
        };
        if !fits.is_empty() && !self.is_env_file(path) {
            self.check_still_secret(path, &restored)?;
        }
        debug!(
            "accepted an edit of a source",
            path = path,
            values = fits.len()
        );
        let restored = self.uncover_found(path, restored);
        Ok(self.seal_again(path, old, restored))
    }

    /// Returns a `new` text of git's config, with the values whose lines are unchanged.
    #[doc(hidden)]
    pub fn restore_lines(
        &mut self,
        path: &Path,
        old: &[u8],
        new: &[u8],
    ) -> Result<Vec<u8>, String> {
        let _hold = log::hold();
        self.view(path, old)
            .map_err(|error| refuse(path, &error.into()))?;

        let restorables = self.restorables_in(path);
        let fits = self
            .layout(path, new)
            .fits(&restorables, Matching::SameLine);
        self.fill(path, b"", new, &fits)
            .map_err(|refusal| refuse(path, &refusal))
    }

    /// Returns the file as it last was with values, if the agent's `refused` text stands for some
    /// of them.
    ///
    /// Many programs remove or empty a file before they write it anew, and a refusal must undo that
    /// too.
    #[doc(hidden)]
    pub fn bytes_before(&self, path: &Path, refused: &[u8]) -> Option<Secret> {
        let history = self.kept.history(path)?;
        let text = files::decode_source(refused);
        if history
            .stand_ins
            .iter()
            .any(|stand_in| holds(&text, stand_in.as_bytes()))
        {
            history.last_bytes.clone()
        } else {
            None
        }
    }

    /// Prepares for renaming the source at `from`, which has these `bytes`, to `to`.
    ///
    /// Returns `false`, and the file must stay, unless all that is hidden in it stays hidden there.
    pub fn prepare_move(&mut self, from: &Path, bytes: &[u8], to: &Path) -> bool {
        let _hold = log::hold();
        let before = self.secret_ranges(from, bytes);
        if before.is_none() || before != self.secret_ranges(to, bytes) {
            debug!(
                "a new name would change what is hidden in a source",
                from = from,
                to = to
            );
            return false;
        }
        if let Err(error) = self.pin_hidden_keys(from, bytes, to) {
            debug!(
                "could not pin the keys of a renamed source",
                to = to,
                cause = Cause(&error)
            );
            return false;
        }

        self.kept.note_renamed_to(to);
        true
    }

    /// Returns where the secrets would be found in `bytes`, if they were the only source, at
    /// `path`.
    fn secret_ranges(&self, path: &Path, bytes: &[u8]) -> Option<Vec<Range<usize>>> {
        match self.scan_alone(path, bytes) {
            Ok(scanned) => Some(
                scanned
                    .occurrences
                    .into_iter()
                    .map(|found| found.range)
                    .collect(),
            ),
            Err(error) => {
                debug!(
                    "could not scan a source",
                    path = path,
                    cause = Cause(&error)
                );
                None
            }
        }
    }

    /// Keeps the keys that are withheld in the file at `from` withheld at `to`, whatever host is
    /// put beside them.
    fn pin_hidden_keys(&mut self, from: &Path, bytes: &[u8], to: &Path) -> Result<(), Error> {
        let mut hidden = self.scan_file(from, bytes)?.occurrences;
        hidden.retain(|occurrence| !self.is_passing(from, occurrence));
        self.state
            .remember(hidden.iter().map(|occurrence| Mark::Pinned {
                path: to,
                key: &occurrence.key,
            }))
    }

    /// Refuses a text that has a value's stand-in only in places other than its own.
    ///
    /// A copy elsewhere stays a stand-in. Alone, it would take the value's place for good.
    fn check_nothing_moved(
        &self,
        path: &Path,
        old: &[u8],
        layout: &Layout,
        restorables: &[Restorable],
        fits: &[Fit],
    ) -> Result<(), Refusal> {
        let Some(history) = self.kept.history(path) else {
            return Ok(());
        };
        let old = files::decode_source(old);

        for restorable in restorables {
            let stand_in = &restorable.kept.stand_in;
            if !history.stand_ins.contains(stand_in) {
                continue;
            }
            let is_in_its_place = fits.iter().any(|fit| fit.value.kept.stand_in == *stand_in);
            if is_in_its_place {
                continue;
            }
            if !holds(layout.text, stand_in.as_bytes()) {
                let key = restorable.kept.key.clone();
                if !self.is_env_file(path) && fields::has_most_of(layout.text, stand_in) {
                    return Err(Refusal::Cut { key });
                }
                let is_under_another_spelling = fits
                    .iter()
                    .any(|fit| has_marked_line(fit.value.kept.stand_in.as_bytes(), stand_in));
                if has_marked_line(layout.text, stand_in)
                    && !has_marked_line(&old, stand_in)
                    && !is_under_another_spelling
                {
                    return Err(Refusal::KeyRewritten { key });
                }
                continue;
            }
            let was_only_text =
                holds(&old, stand_in.as_bytes()) && !holds(&old, restorable.on_disk.expose());
            if was_only_text {
                continue;
            }

            return Err(layout.why_misplaced(restorable));
        }
        Ok(())
    }
}

/// Tells whether `text` has the line with the mark, if `stand_in` is a private key.
///
/// The lines around that may have been cut off, indented or escaped anew.
fn has_marked_line(text: &[u8], stand_in: &str) -> bool {
    // After a backslash, the first letter belongs to the escape.
    let lines = stand_in.split(['\\', '\r', '\n', ' ']);
    let mut lines = lines.filter(|line| stand_in::has_key(line.as_bytes()));
    lines.any(|line| holds(text, &line.as_bytes()[1..]))
}

/// Logs the refusal of an edit to the file at `path`, and returns its reason.
fn refuse(path: &Path, refusal: &Refusal) -> String {
    debug!(
        "refused an edit of a source",
        path = path,
        because = Cause(refusal)
    );
    refusal.to_string()
}

#[cfg(test)]
mod tests;
