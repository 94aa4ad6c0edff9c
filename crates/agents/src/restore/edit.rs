//! A search and replace that the agent wrote against the masked view, as one against the real file.

use std::ops::Range;

use super::{Document, Refusal, has_marker};

/// Each takes a pass over the file.
const MOST_MATCHES: usize = 32;

#[derive(PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub struct Edit {
    pub old: String,
    pub new: String,
}

impl Document {
    /// `None` if the edit can go ahead as it is.
    pub fn edit(&self, old: &str, new: &str, replace_all: bool) -> Result<Option<Edit>, Refusal> {
        if old.is_empty() || !self.has_secrets() {
            return Ok(None);
        }
        let matches = |text: &str| {
            text.match_indices(old)
                .map(|(at, _)| at..at + old.len())
                .collect::<Vec<_>>()
        };
        if let Some(label) = matches(&self.original)
            .iter()
            .find_map(|range| self.value_cut_by(range))
        {
            return Err(Refusal::InsideValue(label.to_owned()));
        }
        if !has_marker(old) && !has_marker(new) {
            return Ok(None);
        }
        let mut edits = matches(&self.view).into_iter().filter_map(|range| {
            let old = self.original[self.in_original(range.start)?..self.in_original(range.end)?]
                .to_owned();
            Some(self.restore(range, new).map(|new| Edit { old, new }))
        });
        let Some(edit) = edits.next().transpose()? else {
            // The client reports a text that is nowhere. One with a real value in it would be replaced by a marker.
            let lost = self.held_label(new).filter(|_| self.original.contains(old));
            return lost.map_or(Ok(None), |label| Err(Refusal::Moved(label.to_owned())));
        };
        if edit.old == old && edit.new == new && !replace_all {
            return Ok(None);
        }
        for (number, other) in edits.enumerate() {
            if number == MOST_MATCHES || other? != edit {
                return Err(Refusal::Ambiguous(
                    self.held_label(old).unwrap_or_default().to_owned(),
                ));
            }
        }
        Ok((edit.old != old || edit.new != new).then_some(edit))
    }

    /// The label of a value that `range` of the original covers only in part.
    fn value_cut_by(&self, range: &Range<usize>) -> Option<&str> {
        [range.start, range.end].into_iter().find_map(|edge| {
            let slot = self.slots.get(
                self.slots
                    .partition_point(|slot| slot.in_original.end <= edge),
            )?;
            (slot.is_secret && slot.in_original.start < edge).then_some(slot.site.label.as_str())
        })
    }

    /// `None` inside the marker of a value.
    fn in_original(&self, at: usize) -> Option<usize> {
        let Some(slot) = self.slots[..self
            .slots
            .partition_point(|slot| slot.site.range.start < at)]
            .last()
        else {
            return Some(at);
        };
        (at >= slot.site.range.end || !slot.is_secret)
            .then(|| slot.in_original.end + at - slot.site.range.end)
    }
}
