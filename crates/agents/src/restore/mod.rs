//! Keeps an agent from saving markers over the values that they stand for.
//!
//! Security property: a value is put back only into the file that holds it, under the same key, next to the same
//! hosts, and no more often than it was there. Nothing is ever put into a command.

pub mod call;
mod edit;
pub mod patch;
mod place;
mod shell;

use std::collections::HashMap;
use std::ops::Range;

use hushgate_redact::{Masker, marker};

pub use self::edit::Edit;
use self::place::Site;

/// Why a write must not go ahead, in words for the model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "[REDACTED:{0}] is not under the key where this file has that value, or is there more often. Keep each marker where it was. To rename a key, edit the name alone; to reuse a value, refer to it by name"
    )]
    Moved(String),
    #[error(
        "[REDACTED:{0}] would be next to a different host, where its value must not go. Ask the user to make this change"
    )]
    OtherHost(String),
    #[error(
        "[REDACTED:{0}] stands for several different values here, and it is unclear which is meant. Change one line at a time, and include a neighbouring line to single it out"
    )]
    Ambiguous(String),
    #[error(
        "the quotes around [REDACTED:{0}] changed, which would change its value. Keep them as they are"
    )]
    Requoted(String),
    #[error(
        "the value behind [REDACTED:{0}] is not UTF-8, and this tool would damage it. Change other lines with a command such as sed"
    )]
    NotText(String),
    #[error(
        "the text to replace also occurs inside the value behind [REDACTED:{0}]. Include more of the surrounding text"
    )]
    InsideValue(String),
    #[error(
        "this would write the text [REDACTED:{label}] over the real value in {file}. Change only the other lines, or use the file-editing tool"
    )]
    Overwrite { label: String, file: String },
    #[error("the lines to change are not in the file, or not in that order. Read it again")]
    NoMatch,
    #[error(
        "a patch with markers may name a file only once, and not move it. Use one patch for each step"
    )]
    NotAlone,
    #[error(
        "in this client a marker cannot be turned back into its value. Use an edit whose old and new text hold no marker, such as a neighbouring line or the key's name alone, or add lines with `>>`"
    )]
    NotRestorable,
}

pub fn has_marker(text: &str) -> bool {
    marker::find(text.as_bytes()).next().is_some()
}

/// A file as it is, and as the agent sees it.
pub struct Document {
    original: String,
    view: String,
    /// Every marker in the view. One that the file itself has as text stands for itself.
    slots: Vec<Slot>,
}

struct Slot {
    site: Site,
    in_original: Range<usize>,
    is_secret: bool,
}

impl Document {
    pub fn new(masker: &Masker, original: String) -> Self {
        let (mut view, mut hidden, mut copied) = (String::new(), HashMap::new(), 0);
        for found in masker.find(original.as_bytes()) {
            view.push_str(&original[copied..found.range.start]);
            copied = found.range.end;
            hidden.insert(view.len(), found.range);
            view.push_str(&marker::marker(found.label));
        }
        view.push_str(&original[copied..]);
        let (mut view_at, mut original_at) = (0, 0);
        let slot = |site: Site| {
            let start = original_at + site.range.start - view_at;
            let secret = hidden.remove(&site.range.start);
            let in_original = secret.clone().unwrap_or(start..start + site.range.len());
            (view_at, original_at) = (site.range.end, in_original.end);
            Slot {
                site,
                in_original,
                is_secret: secret.is_some(),
            }
        };
        let slots = place::sites(&view).into_iter().map(slot).collect();
        Self {
            original,
            view,
            slots,
        }
    }

    /// The first marker in `text` that stands for a value in this file.
    pub fn held_label<'t>(&self, text: &'t str) -> Option<&'t str> {
        let held: std::collections::HashSet<&str> = self
            .secrets()
            .map(|slot| slot.site.label.as_str())
            .collect();
        marker::find(text.as_bytes())
            .map(|(_, label)| label)
            .find(|label| held.contains(label))
    }

    /// `content`, which is to replace the whole file, with its values back.
    pub fn write(&self, content: &str) -> Result<String, Refusal> {
        self.restore(0..self.view.len(), content)
    }

    pub fn has_secrets(&self) -> bool {
        self.secrets().next().is_some()
    }

    fn secrets(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.is_secret)
    }

    fn value(&self, slot: &Slot) -> &str {
        &self.original[slot.in_original.clone()]
    }

    /// `new`, which is to replace `old` of the view, with the values from that stretch back.
    fn restore(&self, old: Range<usize>, new: &str) -> Result<String, Refusal> {
        let proposed = [&self.view[..old.start], new, &self.view[old.end..]].concat();
        let new_range = old.start..old.start + new.len();
        let within = |site: &Site, range: &Range<usize>| {
            range.start <= site.range.start && site.range.end <= range.end
        };
        let sites: Vec<Site> = place::sites(&proposed)
            .into_iter()
            .filter(|site| within(site, &new_range))
            .collect();
        let mut under_key: HashMap<u64, (Vec<&Slot>, Vec<&Site>)> = HashMap::new();
        for slot in self.slots.iter().filter(|slot| within(&slot.site, &old)) {
            under_key.entry(slot.site.key).or_default().0.push(slot);
        }
        sites
            .iter()
            .for_each(|site| under_key.entry(site.key).or_default().1.push(site));

        let (mut restored, mut copied) = (String::new(), new_range.start);
        for site in &sites {
            let (slots, rivals) = &under_key[&site.key];
            if let Some(slot) = self.slot_for(site, slots, rivals)? {
                restored.extend([&proposed[copied..site.range.start], self.value(slot)]);
                copied = site.range.end;
            }
        }
        Ok(restored + &proposed[copied..new_range.end])
    }

    /// Which of the old `slots` under a key `site` is, being one of the new `rivals` there. `None` for plain text.
    fn slot_for<'s>(
        &self,
        site: &Site,
        slots: &[&'s Slot],
        rivals: &[&Site],
    ) -> Result<Option<&'s Slot>, Refusal> {
        let label = || site.label.clone();
        let is_alike = |other: &Site| other.label == site.label && other.hosts == site.hosts;
        let candidates: Vec<&Slot> = slots
            .iter()
            .copied()
            .filter(|slot| is_alike(&slot.site))
            .collect();
        let claims = || rivals.iter().filter(|rival| is_alike(rival));
        let turn = claims()
            .take_while(|rival| rival.range.start < site.range.start)
            .count();
        let Some(&slot) = candidates.get(turn) else {
            let is_held = |slot: &Slot| slot.is_secret && slot.site.label == site.label;
            return if candidates.is_empty() && slots.iter().any(|slot| is_held(slot)) {
                Err(Refusal::OtherHost(label()))
            } else if slots.iter().any(|slot| slot.is_secret) || self.slots.iter().any(is_held) {
                Err(Refusal::Moved(label()))
            } else {
                Ok(None)
            };
        };
        let value = self.value(slot);
        let differs = |other: &&&Slot| self.value(other) != value;
        let has_changed_places = |other: &&Slot| {
            (0..2).any(|side| {
                site.neighbours[side] != slot.site.neighbours[side]
                    && site.neighbours[side] == other.site.neighbours[side]
            })
        };
        let is_one_missing =
            claims().count() < candidates.len() && candidates.iter().any(|other| differs(&other));
        if is_one_missing || slots.iter().filter(differs).any(has_changed_places) {
            return Err(Refusal::Ambiguous(label()));
        }
        let reads_the_same = value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-./+=:@".contains(&byte));
        if slot.is_secret && site.quote != slot.site.quote && !reads_the_same {
            return Err(Refusal::Requoted(label()));
        }
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Refusal::NotText(label()));
        }
        Ok(Some(slot))
    }
}
