//! Searches what git's index has for one file.

use std::collections::HashMap;

use memchr::memmem::Finder;

use super::id::Id;

/// How many values' answers are remembered for one blob.
const MOST_REMEMBERED: usize = 4096;

/// What git's index has for one file: no blob, one, or one for each side of a conflict.
#[derive(Default)]
pub struct Staged {
    pub(super) blobs: Vec<Blob>,
}

impl Staged {
    /// Tells whether `value` is a part of it. Asking again costs no further search.
    pub fn holds(&mut self, value: &[u8]) -> bool {
        self.blobs.iter_mut().any(|blob| blob.holds(value))
    }

    /// Returns the bytes of each blob.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.blobs.iter().map(|blob| blob.bytes.as_slice())
    }

    /// Removes the blob `id` and returns it, if it is there.
    pub(super) fn take(&mut self, id: &Id) -> Option<Blob> {
        let position = self.blobs.iter().position(|blob| blob.id == *id)?;
        Some(self.blobs.remove(position))
    }
}

/// A blob that matches its id.
pub(super) struct Blob {
    id: Id,
    bytes: Vec<u8>,
    answers: HashMap<Vec<u8>, bool>,
    /// Where the last value was found.
    last_find: usize,
}

impl Blob {
    pub fn new(id: Id, bytes: Vec<u8>) -> Self {
        Self {
            id,
            bytes,
            answers: HashMap::new(),
            last_find: 0,
        }
    }

    fn holds(&mut self, value: &[u8]) -> bool {
        if let Some(&answer) = self.answers.get(value) {
            return answer;
        }

        // Values are asked for in the order of the file, so all of them together take one pass.
        let finder = Finder::new(value);
        let start = self.last_find;
        let length = self.bytes.len();
        let later = finder.find(&self.bytes[start..]).map(|at| start + at);
        let find = later.or_else(|| finder.find(&self.bytes[..length.min(start + value.len())]));
        self.last_find = find.unwrap_or(start);

        if self.answers.len() == MOST_REMEMBERED {
            self.answers.clear();
        }
        self.answers.insert(value.to_vec(), find.is_some());
        find.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::super::id::Hash;
    use super::*;

    #[test]
    fn a_value_is_found_before_across_and_after_the_last_find() {
        let id = Id::read(&mut &[0; 20][..], Hash::Sha1).unwrap();
        for (value, is_held) in [("ab", true), ("bcde", true), ("fg", true), ("ga", false)] {
            let mut blob = Blob::new(id, b"abcdefg".to_vec());
            assert!(blob.holds(b"de"));

            assert_eq!(blob.holds(value.as_bytes()), is_held, "{value}");
            assert_eq!(blob.holds(value.as_bytes()), is_held, "{value}");
        }
    }
}
