//! What is kept of one file. This is the stored format, once it is decrypted.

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
    /// Empty in a comment.
    pub key: String,
    pub stand_in: String,
    pub on_disk: OnDisk,
    /// Names the text in [`Record::texts`] that it was last seen in.
    pub text: String,
    /// Where its stand-in starts in that text.
    pub start: usize,
    pub is_weak: bool,
    /// Whether a shield has ever shown the stand-in, and not the value.
    pub was_hidden: bool,
    pub absence: Option<Absence>,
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
    path: Bytes,
    /// For a file that is a source only as the target of a link, that link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<Bytes>,
    /// The file's permissions when it last had values.
    pub mode: Option<u32>,
    pub byte_order_mark: Bytes,
    /// The file at several times, with stand-ins, by digest. A value's place is read from these.
    pub texts: BTreeMap<String, Bytes>,
    pub values: Vec<KeptValue>,
    /// Names the last texts that referred to variables, oldest first.
    pub referring_texts: Vec<String>,
    /// For a file that is no source, a digest of each cover that it showed and its surroundings.
    pub covers: BTreeSet<String>,
}

impl Record {
    /// Makes an empty record for the file at `path`.
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.as_os_str().as_bytes().into(),
            ..Self::default()
        }
    }

    /// Returns the file's real path.
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path.0))
    }

    /// Returns the link whose name made the file a source, if one did.
    pub fn link(&self) -> Option<&Path> {
        self.link
            .as_ref()
            .map(|link| Path::new(OsStr::from_bytes(&link.0)))
    }

    /// Records that `link` leads to the file.
    pub fn set_link(&mut self, link: &Path) {
        self.link = Some(link.as_os_str().as_bytes().into());
    }

    /// Returns the text that has this `name`.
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

    /// Whether there is nothing to keep.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
            && self.referring_texts.is_empty()
            && self.covers.is_empty()
            && self.link.is_none()
    }

    /// Whether a value left the file inside a shield, and has not been seen there since.
    pub fn has_absences(&self) -> bool {
        self.values.iter().any(|value| value.absence.is_some())
    }

    /// Whether each stand-in is where its value says.
    pub fn is_consistent(&self) -> bool {
        let is_there = |value: &KeptValue| {
            self.text(&value.text).get(value.range()) == Some(value.stand_in.as_bytes())
        };
        self.values
            .iter()
            .all(|value| !value.stand_in.is_empty() && is_there(value))
    }
}
