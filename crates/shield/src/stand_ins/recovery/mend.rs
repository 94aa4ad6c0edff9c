//! Works out the new content of one file.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::holds;
use hushgate_inventory::files;
use hushgate_inventory::kept::Record;
use hushgate_inventory::save::{Location, MissingFolders};

use super::{Recovery, Remedy, Repair, Trouble, read, rebuild};
use crate::stand_ins::StandIns;
use crate::stand_ins::origins::{Matching, Origin};

/// The values that may go into one file, and the terms.
pub struct Job<'j> {
    pub path: &'j Path,
    /// Each goes where its stand-in lies.
    pub origins: Vec<Origin>,
    /// Each is added to the file, with the record that it is from.
    pub missing: Vec<(&'j Record, Origin)>,
    pub matching: Matching,
}

impl StandIns {
    /// Adds the outcome of `job` to `recovery`.
    pub(super) fn plan_file(&mut self, job: Job, recovery: &mut Recovery) {
        let path = job.path;
        let wanted: Vec<String> = job
            .missing
            .iter()
            .map(|(_, origin)| origin.value.key.clone())
            .collect();
        let mut planned = Recovery::default();
        match self.mend(job, &mut planned) {
            Ok(repair) => {
                recovery.findings.append(&mut planned.findings);
                recovery.repairs.extend(repair);
            }
            Err(reason) => {
                for key in wanted {
                    recovery.note(path, &key, Trouble::Missing, Remedy::None(reason.clone()));
                }
            }
        }
    }

    /// Returns the change that `job` makes to its file, if any, and notes what becomes of each value.
    fn mend(&mut self, job: Job, planned: &mut Recovery) -> Result<Option<Repair>, String> {
        let Job {
            path,
            mut origins,
            missing,
            matching,
        } = job;
        let old = read(path).map_err(|error| error.to_string())?;
        if !files::decodes_exactly(old.expose()) {
            return Err("the file is not text; save it as UTF-8".to_owned());
        }
        let old_text = files::decode_source(old.expose());
        let model = missing
            .iter()
            .rfind(|(_, origin)| origin.value.was_hidden)
            .or(missing.last());
        let mode = model
            .map(|(record, _)| *record)
            .or(self.records.get(path))
            .and_then(|record| record.mode);
        let mut text = old_text.to_vec();
        let mut encoded_like = old.expose();
        if let Some((record, origin)) =
            model.filter(|(record, _)| record.path() == path || !self.is_env_file(path))
            && old_text.trim_ascii().is_empty()
        {
            text = record.text(&origin.value.text).to_vec();
            encoded_like = &record.byte_order_mark.0;
            origins.extend(
                self.origins(record)
                    .into_iter()
                    .filter(|_| record.path() != path),
            );
        }

        // The newest value of a key comes first, and so becomes the one in force.
        let keys: Vec<String> = missing
            .iter()
            .map(|(_, origin)| origin.value.key.clone())
            .collect();
        let mut missing: Vec<_> = missing.into_iter().enumerate().collect();
        missing.sort_by_key(|(position, _)| keys[position + 1..].contains(&keys[*position]));
        for (_, (record, origin)) in missing {
            let remedy = self.add_missing(path, &mut text, record, &origin, matching);
            if !holds(&old_text, origin.value.stand_in.as_bytes()) || remedy != Remedy::PutBack {
                planned.note(path, &origin.value.key, Trouble::Missing, remedy);
            }
            origins.push(origin);
        }
        let layout = self.layout(path, &text);
        let mut placed = layout.fitting(&origins, matching);
        let is_sealed_here = |origin: &Origin, key: &str| {
            let mut entries = self.inventory.sealed.iter();
            entries.any(|entry| {
                entry.stand_in == origin.value.stand_in
                    && entry.key == key
                    && entry.is_for(self.context(), path)
            })
        };
        placed.retain(|(range, origin)| !is_sealed_here(origin, &layout.at(range).key));
        if self.is_env_file(path) && matching != Matching::AnyKey {
            self.check_references(path, &text, &placed)?;
        }
        let new = self.filled(path, encoded_like, &text, &placed)?;
        for (range, origin) in &placed {
            let stand_in = origin.value.stand_in.as_bytes();
            if holds(&old_text, stand_in) && origin.on_disk.expose() != stand_in {
                let key = if self.is_env_file(path) {
                    layout.at(range).key
                } else {
                    origin.value.key.clone()
                };
                planned.note(path, &key, Trouble::StandIn, Remedy::PutBack);
            }
        }
        let returned = placed
            .iter()
            .map(|(_, origin)| origin.value.stand_in.clone())
            .collect();
        let has_changed = new != old.expose();
        let is_moved = matching == Matching::AnyKey;
        Ok(has_changed.then(|| Repair {
            file: path.to_owned(),
            old,
            new: Secret::new(new),
            mode,
            returned,
            is_moved,
        }))
    }

    /// Adds the stand-in of `origin` to `text`, in a place that will get its value, unless it is there.
    fn add_missing(
        &self,
        path: &Path,
        text: &mut Vec<u8>,
        record: &Record,
        origin: &Origin,
        matching: Matching,
    ) -> Remedy {
        let fits = |text: &[u8]| {
            !self
                .layout(path, text)
                .fitting(std::slice::from_ref(origin), matching)
                .is_empty()
        };
        if fits(text) {
            return Remedy::PutBack;
        }
        let earlier = record.text(&origin.value.text);
        let added = if self.is_env_file(path) {
            Some(rebuild::with_entry(text, earlier, &origin.value))
        } else {
            rebuild::with_line(path, text, earlier, &origin.value)
                .map(|text| (text, Remedy::PutBack))
        };
        match added.filter(|(added, _)| fits(added)) {
            Some((added, remedy)) => {
                *text = added;
                remedy
            }
            None => Remedy::None(
                "its place has changed, or is beside another host; name a new file with --to"
                    .to_owned(),
            ),
        }
    }

    /// Adds the covers that are in their places in the file at `path`, which is no source.
    pub(super) fn plan_covers(&mut self, path: &Path, recovery: &mut Recovery) {
        if !self.has_covered(path) {
            return;
        }
        let metadata =
            Location::of(path, MissingFolders::Fail).and_then(|location| location.metadata());
        let has_one_name = metadata.is_ok_and(|found| found.nlink() == 1);
        let Some(old) = read(path)
            .ok()
            .filter(|old| has_one_name && files::is_text(old.expose()))
        else {
            return;
        };
        let mut new = old.expose().to_vec();
        let restored = self.unmask_copies(path, &mut new).restored;
        for (_, key) in &restored {
            recovery.note(path, key, Trouble::StandIn, Remedy::PutBack);
        }
        if !restored.is_empty() {
            let new = Secret::new(new);
            recovery.repairs.push(Repair {
                file: path.to_owned(),
                old,
                new,
                mode: None,
                returned: BTreeSet::new(),
                is_moved: false,
            });
        }
    }
}
