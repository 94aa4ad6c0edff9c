//! Turns an agent's text of a file back into the real one.
//!
//! Security property: a write puts a value only where it was, and one that would move a value is refused.

use std::ops::Range;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::{holds, spans};
use hushgate_inventory::{Error, files};

use super::StandIns;
use super::origins::{Layout, Matching, Origin};

const IS_NOT_TEXT: &str = "it holds values, so it must stay a text file";
const IS_FOR_PEOPLE: &str = "it holds credentials, so only a person can change it";

impl StandIns {
    /// Whether the agent's view of a source with these `bytes` differs from them.
    pub fn hides_something(&mut self, path: &Path, bytes: &[u8]) -> bool {
        !self.view(path, bytes).is_ok_and(|view| view == bytes)
    }

    /// Keeps the keys that are withheld in the file at `from` withheld at `to`.
    fn pin(&mut self, from: &Path, bytes: &[u8], to: &Path) -> Result<(), Error> {
        let mut spots = self.sight_file(from, bytes)?.spots;
        spots.retain(|spot| !self.is_passing(from, spot));
        self.pin_keys(to, spots.iter().map(|spot| spot.key.as_str()))
    }

    /// Whether all that is hidden in a file would be hidden under another name too.
    pub fn prepare_move(&mut self, from: &Path, bytes: &[u8], to: &Path) -> bool {
        let ranges = |path| {
            let sighting = self.sight_alone(path, bytes).ok()?;
            Some(Vec::from_iter(
                sighting.spots.into_iter().map(|spot| spot.range),
            ))
        };
        let hides_the_same = ranges(from).is_some_and(|before| Some(before) == ranges(to));
        if !hides_the_same || self.pin(from, bytes, to).is_err() {
            return false;
        }
        self.held.entry(to.to_owned()).or_default().was_renamed_to = true;
        true
    }

    /// What to write in place of `old`, or why the agent's `new` text is refused.
    pub fn restore(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
        self.restore_moved(path, path, old, new)
    }

    /// The same for a text that was renamed from `home`, whose values it gets too.
    #[doc(hidden)]
    pub fn restore_moved(
        &mut self,
        home: &Path,
        path: &Path,
        old: &[u8],
        new: &[u8],
    ) -> Result<Vec<u8>, String> {
        let seen = self.view(path, old).map_err(|error| error.to_string())?;
        if new == seen {
            return Ok(old.to_vec());
        }
        // Another shield, `seal` or `recover` may have changed the record.
        self.change_record(path, |_| {})
            .map_err(|error| error.to_string())?;
        let mut origins = self.origins_in(path);
        if home != path {
            origins.extend(self.origins_in(home));
        }
        let text = files::decode_source(new);
        let layout = self.layout(path, &text);
        let placed = layout.fitting(&origins, Matching::Exact);

        if self.is_env_file(path) {
            self.pin(path, old, path)
                .map_err(|error| error.to_string())?;
            self.check_references(path, &text, &placed)
                .or_else(|_| self.check_references(home, &text, &placed))?;
            self.check_sealed(path, &layout, &text)?;
        } else if seen != old && placed.is_empty() {
            return Err(IS_FOR_PEOPLE.to_owned());
        }
        self.check_nothing_moved(path, old, &text, &origins, &placed)?;
        if !placed.is_empty() && !files::decodes_exactly(new) {
            return Err(IS_NOT_TEXT.to_owned());
        }
        self.note_agents_text(path, new)
            .map_err(|error| error.to_string())?;
        let restored = if placed.is_empty() {
            new.to_vec()
        } else {
            self.filled(path, new, &text, &placed)?
        };
        Ok(self.sealed_again(path, old, restored))
    }

    /// Puts back the stand-ins of sealed values that the agent saw as they are, because they pass.
    fn sealed_again(&self, path: &Path, old: &[u8], new: Vec<u8>) -> Vec<u8> {
        let old = files::decode_source(old);
        let text = files::decode_source(&new);
        let layout = self.layout(path, &text);
        let mut replacements = Vec::new();
        for sealed in self
            .inventory
            .sealed
            .iter()
            .filter(|sealed| sealed.is_for(self.context(), path))
        {
            let stood_there = holds(&old, sealed.stand_in.as_bytes())
                && !holds(&text, sealed.stand_in.as_bytes());
            let raw = sealed.raw.expose();
            let mut ranges =
                memchr::memmem::find_iter(&text, raw).map(|start| start..start + raw.len());
            let is_its_place = |range: &Range<usize>| {
                let place = layout.at(range);
                place.key == sealed.key && place.host == sealed.host
            };
            if let Some(range) = ranges
                .find(is_its_place)
                .filter(|_| stood_there && ranges.all(|other| !is_its_place(&other)))
            {
                replacements.push((range, &sealed.stand_in));
            }
        }
        if replacements.is_empty() || !files::decodes_exactly(&new) {
            return new;
        }
        files::encode_like(&new, &spans::replaced(&text, replacements))
    }

    /// Returns a new text of git's config with the values whose lines are unchanged.
    #[doc(hidden)]
    pub fn restore_lines(
        &mut self,
        path: &Path,
        old: &[u8],
        new: &[u8],
    ) -> Result<Vec<u8>, String> {
        self.view(path, old).map_err(|error| error.to_string())?;
        let origins = self.origins_in(path);
        let placed = self.layout(path, new).fitting(&origins, Matching::SameLine);
        self.filled(path, b"", new, &placed)
    }

    /// Returns the file as it last was with values, if the agent's `refused` text stands for some of them.
    ///
    /// Many programs remove or empty a file before they write it anew, and a refusal must undo that too.
    #[doc(hidden)]
    pub fn bytes_before(&self, path: &Path, refused: &[u8]) -> Option<Secret> {
        let held = self.held.get(path)?;
        let text = files::decode_source(refused);
        held.last_bytes.clone().filter(|_| {
            held.stand_ins
                .iter()
                .any(|stand_in| holds(&text, stand_in.as_bytes()))
        })
    }

    /// A copy elsewhere stays a stand-in. Alone, it would take the value's place for good.
    fn check_nothing_moved(
        &self,
        path: &Path,
        old: &[u8],
        text: &[u8],
        origins: &[Origin],
        placed: &[(Range<usize>, &Origin)],
    ) -> Result<(), String> {
        let Some(held) = self.held.get(path) else {
            return Ok(());
        };
        let old = files::decode_source(old);
        for origin in origins
            .iter()
            .filter(|origin| held.stand_ins.contains(&origin.value.stand_in))
        {
            let stand_in = &origin.value.stand_in;
            let is_placed = placed
                .iter()
                .any(|(_, other)| other.value.stand_in == *stand_in);
            if is_placed || !holds(text, stand_in.as_bytes()) {
                continue;
            }
            let was_only_text =
                holds(&old, stand_in.as_bytes()) && !holds(&old, origin.on_disk.expose());
            if was_only_text {
                continue;
            }
            if !self.is_env_file(path) {
                return Err(IS_FOR_PEOPLE.to_owned());
            }
            let key = if origin.value.key.is_empty() {
                "a comment"
            } else {
                &origin.value.key
            };
            return Err(format!(
                "the stand-in of {key} was moved, or the text or the host beside it changed"
            ));
        }
        Ok(())
    }

    /// A sealed stand-in gets its value by its key and host alone, so the rest of its place is checked here.
    fn check_sealed(&self, path: &Path, layout: &Layout, text: &[u8]) -> Result<(), String> {
        let mut written = self
            .inventory
            .sealed
            .iter()
            .filter(|sealed| holds(text, sealed.stand_in.as_bytes()))
            .peekable();
        if written.peek().is_none() {
            return Ok(());
        }
        let namesakes = self
            .records
            .values()
            .filter(|record| record.path().file_name() == path.file_name());
        let origins: Vec<Origin> = namesakes.flat_map(|record| self.origins(record)).collect();
        let fitting = layout.fitting(&origins, Matching::Exact);
        for sealed in written.filter(|sealed| {
            origins
                .iter()
                .any(|origin| origin.value.stand_in == sealed.stand_in)
        }) {
            for range in spans::occurrences(text, &sealed.stand_in) {
                let place = layout.at(&range);
                let is_resolved = place.key == sealed.key && place.host == sealed.host;
                if is_resolved && !fitting.iter().any(|(fit, _)| *fit == range) {
                    return Err(format!(
                        "the text or the host beside the stand-in of {} changed",
                        sealed.key
                    ));
                }
            }
        }
        Ok(())
    }
}
