//! Describes what is kept of one file. This is the stored format, once it is decrypted.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use data_encoding::BASE64;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

use crate::files;

/// Bytes that may be secret, and need not be UTF-8. They are stored in base64.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes(pub Zeroizing<Vec<u8>>);

impl Bytes {
    fn of_path(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }

    fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(Zeroizing::new(bytes.to_vec()))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&Zeroizing::new(BASE64.encode(&self.0)))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Zeroizing::<String>::deserialize(deserializer)?;
        let bytes = BASE64
            .decode(text.as_bytes())
            .map_err(serde::de::Error::custom)?;
        Ok(Self(Zeroizing::new(bytes)))
    }
}

/// What the file had in a stand-in's place.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDisk {
    /// The value, as it was written there.
    Value(Bytes),
    /// A value that the store holds, and that is not copied here.
    Stored,
    /// The stand-in that `seal` left.
    Sealed(String),
}

/// How a value left its file inside a shield.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    /// Its line or its file was removed.
    Removed,
    /// Its key was given another value.
    Replaced,
}

/// One value in one place.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
pub struct KeptValue {
    /// The key that it is under. It is empty in a comment.
    pub key: String,
    /// What the shield shows in its place.
    pub stand_in: String,
    pub on_disk: OnDisk,
    /// The name of the text in [`Record::texts`] that it was last seen in.
    pub text: String,
    /// Where its stand-in starts in that text.
    pub start: usize,
    /// Whether it is too common to hide everywhere.
    pub is_weak: bool,
    /// Whether a shield has ever shown the stand-in, and not the value.
    pub was_hidden: bool,
    /// How it left its file, if it has.
    pub absence: Option<Absence>,
    /// Whether it was found in a text file that is no source. Its stand-in is then a cover, and its
    /// text may be only some lines of that file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_text: bool,
    /// How late such a value was found, among those of its file. Of two that overlap, only the
    /// earlier one is covered, since an agent may have planted the other as a guess.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub round: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl KeptValue {
    /// Returns the key and the stand-in, which tell it from the file's other values.
    pub fn identity(&self) -> (String, String) {
        (self.key.clone(), self.stand_in.clone())
    }

    /// Returns where the stand-in is in its text.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start.saturating_add(self.stand_in.len())
    }
}

/// All that is kept of one file.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Record {
    /// The file's real path.
    path: Bytes,
    /// The link that leads to the file, if only that makes it a source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<Bytes>,
    /// The file's permissions when it last had values.
    pub mode: Option<u32>,
    /// The byte-order mark that the file had, which tells its encoding.
    pub byte_order_mark: Bytes,
    /// The file at several times, with stand-ins, by digest. A value's place is read from these.
    pub texts: BTreeMap<String, Bytes>,
    pub values: Vec<KeptValue>,
    /// The names of the last texts that referred to variables, oldest first.
    pub referring_texts: Vec<String>,
    /// A digest of each cover that the file showed, with its surroundings, if it is no source.
    pub covers: BTreeSet<String>,
}

impl Record {
    /// Makes an empty record for the file at `path`.
    pub fn new(path: &Path) -> Self {
        Self {
            path: Bytes::of_path(path),
            ..Self::default()
        }
    }

    /// Returns the file's real path.
    pub fn path(&self) -> &Path {
        self.path.as_path()
    }

    /// Returns the link whose name made the file a source, if one did.
    pub fn link(&self) -> Option<&Path> {
        self.link.as_ref().map(Bytes::as_path)
    }

    /// Records that `link` leads to the file.
    pub fn set_link(&mut self, link: &Path) {
        self.link = Some(Bytes::of_path(link));
    }

    /// Returns the text that has this `name`. It is empty if there is none.
    pub fn text(&self, name: &str) -> &[u8] {
        self.texts.get(name).map_or(&[], |text| &text.0)
    }

    /// Adds a text, and returns its name.
    pub fn add_text(&mut self, text: &[u8]) -> String {
        let name = files::digest(text);
        self.texts
            .entry(name.clone())
            .or_insert_with(|| text.into());
        name
    }

    /// Drops the texts that nothing names.
    pub fn drop_unused_texts(&mut self) {
        let of_values = self.values.iter().map(|value| &value.text);
        let used: BTreeSet<&String> = of_values.chain(&self.referring_texts).collect();
        self.texts.retain(|name, _| used.contains(name));
    }

    /// Tells whether there is nothing to keep.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
            && self.referring_texts.is_empty()
            && self.covers.is_empty()
            && self.link.is_none()
    }

    /// Tells whether a value left the file inside a shield, and has not been seen there since.
    pub fn has_absences(&self) -> bool {
        self.values.iter().any(|value| value.absence.is_some())
    }

    /// Tells whether each stand-in is where its value says.
    pub fn is_consistent(&self) -> bool {
        self.values.iter().all(|value| self.has_stand_in_of(value))
    }

    fn has_stand_in_of(&self, value: &KeptValue) -> bool {
        let found = self.text(&value.text).get(value.range());
        !value.stand_in.is_empty() && found == Some(value.stand_in.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record_with_one_value() -> Record {
        let mut record = Record::new(Path::new("/p/.env"));
        let text = record.add_text(b"A=STANDIN");
        record.values.push(KeptValue {
            key: "A".to_owned(),
            stand_in: "STANDIN".to_owned(),
            on_disk: OnDisk::Stored,
            text,
            start: 2,
            is_weak: false,
            was_hidden: true,
            absence: None,
            is_in_text: false,
            round: 0,
        });
        record
    }

    #[test]
    fn a_stand_in_that_is_not_where_its_value_says_is_inconsistent() {
        let mut record = record_with_one_value();
        assert!(record.is_consistent());

        for start in [1, 3, usize::MAX] {
            record.values[0].start = start;
            assert!(!record.is_consistent(), "{start}");
        }
    }

    #[test]
    fn a_text_stays_while_a_value_or_a_reference_needs_it() {
        let mut record = record_with_one_value();
        let referring = record.add_text(b"B=${A}");
        record.referring_texts.push(referring);
        let unused = record.add_text(b"C=1");

        record.drop_unused_texts();

        assert_eq!(record.texts.len(), 2);
        assert_eq!(record.text(&unused), b"");
    }
}
