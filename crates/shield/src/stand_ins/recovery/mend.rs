//! Works out the new content of one file.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::env_file::EnvFile;
use hushgate_formats::holds;
use hushgate_inventory::files;
use hushgate_inventory::kept::Record;
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_platform::log::{Name, debug};

use super::rebuild::Rebuilt;
use super::{Recovery, Remedy, Repair, Trouble, read, rebuild};
use crate::stand_ins::StandIns;
use crate::stand_ins::edits::restoring::{Fit, Layout, Matching, Restorable};

const IS_NOT_TEXT: &str = "the file is not text; save it as UTF-8";
const HAS_NO_PLACE: &str =
    "its place has changed, or is beside another host; name a new file with --to";

/// The values that may go into one file, and the terms.
pub(super) struct FileJob<'j> {
    pub(super) path: &'j Path,
    /// The values that go where their stand-ins lie.
    pub(super) restorables: Vec<Restorable>,
    /// The values that are added to the file, oldest first.
    pub(super) missing: Vec<Missing<'j>>,
    pub(super) matching: Matching,
}

/// A value to add to a file, with the record that it is from.
pub(super) struct Missing<'r> {
    pub(super) record: &'r Record,
    pub(super) value: Restorable,
}

impl Missing<'_> {
    /// Returns the text that the value was last seen in, with stand-ins.
    fn earlier_text(&self) -> &[u8] {
        self.record.text(&self.value.kept.text)
    }
}

/// Puts the newest value of each key before the older ones, so that it becomes the one in force.
fn newest_first(missing: Vec<Missing>) -> Vec<Missing> {
    let keys = keys_of(&missing);
    let mut newest = Vec::new();
    let mut older = Vec::new();
    for (position, missing) in missing.into_iter().enumerate() {
        if keys[position + 1..].contains(&keys[position]) {
            older.push(missing);
        } else {
            newest.push(missing);
        }
    }
    newest.append(&mut older);
    newest
}

fn keys_of(missing: &[Missing]) -> Vec<String> {
    missing
        .iter()
        .map(|missing| missing.value.kept.key.clone())
        .collect()
}

impl StandIns {
    /// Adds the outcome of `job` to `recovery`.
    pub(super) fn plan_file(&mut self, job: FileJob, recovery: &mut Recovery) {
        let path = job.path;
        let wanted = keys_of(&job.missing);

        match self.mend(job) {
            Ok(mut planned) => {
                recovery.findings.append(&mut planned.findings);
                recovery.repairs.append(&mut planned.repairs);
            }
            Err(reason) => {
                debug!(
                    "cannot put values back",
                    path = path,
                    because = Name(&reason)
                );
                for key in wanted {
                    recovery.note(path, &key, Trouble::Missing, Remedy::None(reason.clone()));
                }
            }
        }
    }

    /// Returns the change that `job` makes to its file, if any, and what becomes of each value.
    fn mend(&mut self, job: FileJob) -> Result<Recovery, String> {
        let FileJob {
            path,
            mut restorables,
            missing,
            matching,
        } = job;
        let old = read(path).map_err(|error| error.to_string())?;
        if !files::decodes_exactly(old.expose()) {
            return Err(IS_NOT_TEXT.to_owned());
        }
        let old_text = files::decode_source(old.expose());

        // The file takes after the one that the newest hidden value was in.
        let model = missing
            .iter()
            .rfind(|missing| missing.value.kept.was_hidden)
            .or(missing.last());
        let mode = match model {
            Some(model) => model.record.mode,
            None => self.kept.record(path).and_then(|record| record.mode),
        };
        let mut text = old_text.to_vec();
        let mut encoded_like = old.expose();
        if let Some(model) = model
            && (model.record.path() == path || !self.is_env_file(path))
            && old_text.trim_ascii().is_empty()
        {
            let record = model.record;
            text = model.earlier_text().to_vec();
            encoded_like = &record.byte_order_mark.0;
            if record.path() != path {
                restorables.extend(self.restorables(record));
            }
        }

        let mut planned = Recovery::default();
        for missing in newest_first(missing) {
            let remedy = self.add_missing(path, &mut text, &missing, matching);
            let kept = &missing.value.kept;
            // A stand-in that was in the file already is noted below, as such.
            if !holds(&old_text, kept.stand_in.as_bytes()) || remedy != Remedy::PutBack {
                planned.note(path, &kept.key, Trouble::Missing, remedy);
            }
            restorables.push(missing.value);
        }

        let layout = self.layout(path, &text);
        let mut fits = layout.fits(&restorables, matching);
        fits.retain(|fit| !self.is_sealed_at(path, &layout, fit));
        if self.is_env_file(path) && matching != Matching::AnyKey {
            self.check_references(path, &text, &fits)
                .map_err(|refusal| refusal.to_string())?;
        }
        let new = self.fill(path, encoded_like, &text, &fits);
        let new = new.map_err(|refusal| refusal.to_string())?;

        for fit in &fits {
            let stand_in = fit.value.kept.stand_in.as_bytes();
            if holds(&old_text, stand_in) && fit.value.on_disk.expose() != stand_in {
                let key = self.key_at(path, &layout, fit);
                planned.note(path, &key, Trouble::StandIn, Remedy::PutBack);
            }
        }
        if new != old.expose() {
            planned.repairs.push(Repair {
                file: path.to_owned(),
                old,
                new: Secret::new(new),
                mode,
                returned: fits
                    .iter()
                    .map(|fit| fit.value.kept.stand_in.clone())
                    .collect(),
                is_moved: matching == Matching::AnyKey,
                found_in: Vec::new(),
            });
        }
        Ok(planned)
    }

    /// Tells whether the stand-in of `fit` is one that `seal` put there, which must stay.
    fn is_sealed_at(&self, path: &Path, layout: &Layout, fit: &Fit) -> bool {
        let key = layout.at(&fit.range).key;
        self.inventory.sealed.iter().any(|sealed| {
            sealed.stand_in == fit.value.kept.stand_in
                && sealed.key == key
                && sealed.is_for(self.context(), path)
        })
    }

    /// Returns the key that the value of `fit` has in the file at `path`.
    fn key_at(&self, path: &Path, layout: &Layout, fit: &Fit) -> String {
        if self.is_env_file(path) {
            layout.at(&fit.range).key
        } else {
            fit.value.kept.key.clone()
        }
    }

    /// Adds the stand-in of a `missing` value to `text`, in a place that will get the value, unless
    /// it is there.
    fn add_missing(
        &self,
        path: &Path,
        text: &mut Vec<u8>,
        missing: &Missing,
        matching: Matching,
    ) -> Remedy {
        let value = &missing.value;
        if self.has_place_for(path, text, value, matching) || self.has_real(path, text, value) {
            return Remedy::PutBack;
        }

        let earlier = missing.earlier_text();
        let rebuilt = if self.is_env_file(path) {
            Some(rebuild::with_entry(text, earlier, &value.kept))
        } else if let Some(file) = self.field_file(path, text) {
            let rebuilt = self.with_field(path, &file, text, earlier, &value.kept);
            rebuilt.map(Rebuilt::put_back)
        } else {
            rebuild::with_line(path, text, earlier, &value.kept)
        };
        match rebuilt {
            Some(rebuilt) if self.has_place_for(path, &rebuilt.text, value, matching) => {
                *text = rebuilt.text;
                rebuilt.remedy
            }
            _ => Remedy::None(HAS_NO_PLACE.to_owned()),
        }
    }

    /// Tells whether `text` has `value` itself, as an earlier text has a value that was not hidden.
    fn has_real(&self, path: &Path, text: &[u8], value: &Restorable) -> bool {
        let real = value.on_disk.expose();
        if !self.is_env_file(path) {
            return !value.kept.was_hidden && holds(text, real);
        }
        EnvFile::parse(text)
            .assignments_of(&value.kept.key)
            .last()
            .is_some_and(|entry| holds(&text[entry.span.clone()], real))
    }

    /// Tells whether `text` has the stand-in of `value` in a place that will get the value.
    fn has_place_for(
        &self,
        path: &Path,
        text: &[u8],
        value: &Restorable,
        matching: Matching,
    ) -> bool {
        let layout = self.layout(path, text);
        !layout
            .fits(std::slice::from_ref(value), matching)
            .is_empty()
    }

    /// Adds to `recovery` the covers that are in their places in the file at `path`, which is no
    /// source.
    pub(super) fn plan_covers(&self, path: &Path, recovery: &mut Recovery) {
        if !self.has_covered(path) {
            return;
        }
        // Under its other name, the file never had the value.
        let metadata =
            Location::of(path, MissingFolders::Fail).and_then(|location| location.metadata());
        let has_one_name = metadata.is_ok_and(|found| found.nlink() == 1);
        let Ok(old) = read(path) else {
            return;
        };
        if !has_one_name || !files::is_text(old.expose()) {
            return;
        }

        let mut new = old.expose().to_vec();
        let restored = self.unmask_copies(path, &mut new).restored;
        if restored.is_empty() {
            return;
        }
        for (_, key) in &restored {
            recovery.note(path, key, Trouble::StandIn, Remedy::PutBack);
        }
        recovery.repairs.push(Repair {
            file: path.to_owned(),
            old,
            new: Secret::new(new),
            mode: None,
            returned: BTreeSet::new(),
            is_moved: false,
            found_in: Vec::new(),
        });
    }
}
