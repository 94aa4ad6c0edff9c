//! Explains the stand-ins that a source has even after its repair.

use std::path::Path;

use hushgate_formats::env_file::EnvFile;
use hushgate_formats::holds;
use hushgate_inventory::kept::{KeptValue, OnDisk, Record};
use hushgate_inventory::{files, sealed};
use hushgate_redact::stand_in;

use super::{Recovery, Remedy, Trouble, read};
use crate::stand_ins::StandIns;

/// A kept value whose stand-in is left in a source, and the record that has it.
struct Candidate<'r> {
    record: &'r Record,
    value: &'r KeptValue,
}

/// Finds the values of `records` whose stand-ins are in `passage`.
fn candidates<'r>(records: &'r [Record], passage: &[u8]) -> Vec<Candidate<'r>> {
    let mut candidates = Vec::new();
    for record in records {
        for value in &record.values {
            if holds(passage, marked_line(&value.stand_in).as_bytes()) {
                candidates.push(Candidate { record, value });
            }
        }
    }
    candidates
}

/// Returns the line of a key's stand-in that has the mark, and all of any other stand-in.
fn marked_line(stand_in: &str) -> &str {
    let mut lines = stand_in.lines();
    let marked = lines.find(|line| stand_in::has_key(line.as_bytes()));
    marked.unwrap_or(stand_in)
}

impl StandIns {
    /// Notes the stand-ins that the source at `path` has even after its repair.
    ///
    /// Their values are looked for in `records`.
    pub(super) fn note_leftovers(&self, path: &Path, records: &[Record], recovery: &mut Recovery) {
        let bytes = match recovery.repairs.iter().find(|repair| repair.file == path) {
            Some(repair) => Ok(repair.new.clone()),
            None => read(path),
        };
        let Ok(bytes) = bytes else {
            return;
        };
        let text = files::decode_source(bytes.expose());
        let text = sealed::open(&self.inventory.sealed, self.context(), path, &text);

        if self.is_env_file(path) {
            for entry in EnvFile::parse(&text).entries {
                let passage = &text[entry.span];
                if stand_in::is_in(passage) {
                    let remedy = self.remedy_from(&candidates(records, passage));
                    recovery.note(path, &entry.key, Trouble::StandIn, remedy);
                }
            }
            return;
        }
        for line in text
            .split(|&byte| byte == b'\n')
            .filter(|line| stand_in::is_in(line))
        {
            let candidates = candidates(records, line);
            let key = candidates.first().map_or("", |first| &first.value.key);
            recovery.note(path, key, Trouble::StandIn, self.remedy_from(&candidates));
        }
    }

    /// Says where a person can get the value of a stand-in that is left.
    fn remedy_from(&self, candidates: &[Candidate]) -> Remedy {
        for Candidate { record, value } in candidates {
            if !matches!(value.on_disk, OnDisk::Sealed(_)) {
                return Remedy::CopyFrom(record.path().to_owned());
            }
        }
        let Some(Candidate { record, value }) = candidates.first() else {
            return Remedy::None("no value is kept for it".to_owned());
        };
        Remedy::None(format!(
            "its value is sealed under {} in {}, and works only there, with the store unlocked",
            value.key,
            self.context().shorten(record.path())
        ))
    }
}
