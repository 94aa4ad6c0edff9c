//! Describes the values that `seal` took out of a file, and puts them back into its text.
//!
//! Each is an entry in the store that says where its stand-in belongs. The entry has six lines:
//! `sealed 1`, the file's name, the key, a URL's host, the stand-in, and the value, which may
//! itself span lines.
//!
//! Security property: a stand-in gets its value only under its own key, in its own file, and in a
//! URL beside its own host.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::env_file::{EnvFile, Surroundings};
use hushgate_formats::{Format, spans};
use hushgate_platform::log::{Name, debug};
use hushgate_store::{Contents, Entry, Invalid, Scope, Slot};
use zeroize::Zeroizing;

use crate::kept::FieldFile;
use crate::{Context, files};

/// The start of the name that each entry has in the store.
const PREFIX: &str = "HUSHGATE_SEALED_";

/// The first line of an entry.
const FORMAT: &str = "sealed 1";

/// The number of an entry's lines, if its value is counted as one.
const LINES: usize = 6;

/// How many hex digits of a digest end an entry's name, and tell it from others of its key.
const DIGEST_DIGITS: usize = 12;

/// A value that is in the store, while its file has a stand-in.
#[derive(Clone)]
pub struct Sealed {
    /// Where the store has it. The scope is the file's folder.
    pub slot: Slot,
    /// The key that the stand-in is under.
    pub key: String,
    /// The name of the file, without its folder, and with unusual characters escaped.
    pub file: String,
    /// The host of the URL that the stand-in is in. It is empty if there is no URL.
    #[doc(hidden)]
    pub host: String,
    /// What the file has in the value's place.
    #[doc(hidden)]
    pub stand_in: String,
    /// The value, as the file had it.
    pub raw: Secret,
}

impl Sealed {
    /// Describes the value `raw`, which `stand_in` replaces in these `surroundings` at `path`.
    #[doc(hidden)]
    pub fn new(
        context: &Context,
        path: &Path,
        surroundings: Surroundings,
        stand_in: String,
        raw: &[u8],
    ) -> Result<Self, Invalid> {
        let Surroundings { key, host, .. } = surroundings;
        let file = escaped_name(path);
        let scope = Scope::of_folder(&path.with_file_name(""), context.home_or_root())?;

        let digest = files::digest(format!("{file}\n{key}\n{host}\n{stand_in}").as_bytes());
        let plain_key = key.replace(|sign: char| !sign.is_ascii_alphanumeric(), "_");
        let name = format!("{PREFIX}{plain_key}_{}", &digest[..DIGEST_DIGITS]);
        Ok(Self {
            slot: Slot::new(&None, &scope, &name)?,
            key,
            file,
            host,
            stand_in,
            raw: Secret::new(raw),
        })
    }

    /// Reads an entry of the store, unless it is damaged or of another version.
    fn parse(slot: &Slot, entry: &Entry) -> Option<Self> {
        let lines: Vec<&str> = entry.expose().splitn(LINES, '\n').collect();
        let [FORMAT, file, key, host, stand_in, raw] = lines[..] else {
            return None;
        };
        if stand_in.is_empty() {
            return None;
        }
        Some(Self {
            slot: slot.clone(),
            key: key.into(),
            file: file.into(),
            host: host.into(),
            stand_in: stand_in.into(),
            raw: Secret::new(raw),
        })
    }

    /// Returns the entry that the store is to have.
    pub fn entry(&self) -> Result<Entry, Invalid> {
        let raw = String::from_utf8_lossy(self.raw.expose());
        let lines: [&str; LINES] = [
            FORMAT,
            &self.file,
            &self.key,
            &self.host,
            &self.stand_in,
            &raw,
        ];
        Entry::new(&Zeroizing::new(lines.join("\n")))
    }

    /// Tells whether the folder that it was sealed in is gone.
    ///
    /// Any number of copies of the project may then need it.
    pub fn is_orphaned(&self, context: &Context) -> bool {
        !self.folder(context).exists()
    }

    /// Tells whether it belongs to the file at `path`.
    ///
    /// Once its own folder is gone, it belongs to any file of the same name, so that a project that
    /// was moved keeps its values.
    pub fn is_for(&self, context: &Context, path: &Path) -> bool {
        if self.file != escaped_name(path) {
            return false;
        }
        let Ok(own_folder) = self.folder(context).canonicalize() else {
            return true;
        };
        let folder = path.with_file_name("").canonicalize();
        folder.is_ok_and(|folder| folder == own_folder)
    }

    /// Returns the file that it was sealed in, unless that had an unusual name.
    #[doc(hidden)]
    pub fn path(&self, context: &Context) -> PathBuf {
        self.folder(context).join(&self.file)
    }

    /// Returns the folder that it was sealed in.
    fn folder(&self, context: &Context) -> PathBuf {
        self.slot.scope.folder(context.home_or_root())
    }
}

/// The text of a file that can be sealed. It tells the key and the host that an entry is for.
pub enum Places<'t> {
    /// An env file.
    Env(EnvFile<'t>),
    /// Any other source.
    Fields(FieldFile<'t>),
}

impl<'t> Places<'t> {
    /// Reads the `text` of the file at `path`. Only its name decides how, and no config.
    pub fn of(path: &Path, text: &'t [u8]) -> Self {
        let format = Format::of_named(path);
        if format.sets_variables(text) {
            Self::Env(EnvFile::parse(text))
        } else {
            Self::Fields(FieldFile::parse(format, path, text))
        }
    }

    /// Returns the key and the host of the stand-in at `range`.
    pub fn at(&self, range: &Range<usize>) -> Surroundings {
        match self {
            Self::Env(file) => file.at(range),
            Self::Fields(file) => {
                // The stand-in of a number has quotes of its own, which are not in its field.
                let place = file.at(&(range.start + 1..range.end));
                Surroundings {
                    key: place.key,
                    host: place.url_host,
                    ..Surroundings::default()
                }
            }
        }
    }
}

/// Tells whether `slot` is one that holds a sealed value.
pub fn is_slot(slot: &Slot) -> bool {
    slot.owner.is_none() && slot.key.starts_with(PREFIX)
}

/// Lists the sealed values in a store's `contents`, of all projects.
pub fn all(contents: &Contents) -> Vec<Sealed> {
    let mut all = Vec::new();
    for (slot, entry) in contents.iter() {
        if !is_slot(slot) {
            continue;
        }
        match Sealed::parse(slot, entry) {
            Some(sealed) => all.push(sealed),
            None => debug!("skipped a sealed value that is damaged or newer"),
        }
    }
    all
}

/// Returns the `text` of the file at `path`, with the real value in the place of each stand-in that
/// is still under its key, and in a URL beside its host.
pub fn open(sealed: &[Sealed], context: &Context, path: &Path, text: &[u8]) -> Zeroizing<Vec<u8>> {
    let places = LazyCell::new(|| Places::of(path, text));
    let mut replacements = Vec::new();
    for entry in sealed.iter().filter(|entry| entry.is_for(context, path)) {
        for range in spans::occurrences(text, &entry.stand_in) {
            let found = places.at(&range);
            if found.key == entry.key && found.host == entry.host {
                replacements.push((range, entry.raw.expose()));
            } else {
                debug!(
                    "a stand-in is under another key or host than it was sealed with",
                    path = path,
                    sealed_as = Name(&entry.key),
                );
            }
        }
    }
    spans::replaced(text, replacements)
}

/// Returns the name of the file at `path`, as one line.
fn escaped_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().escape_debug().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    const TEXT: &str = "URL=https://me:STANDIN@a.test\n";

    /// Seals `real` as the password in [`TEXT`], in the file `app/.env`.
    fn seal(scratch: &Scratch) -> Sealed {
        let path = scratch.write("app/.env", TEXT);
        let start = TEXT.find("STANDIN").unwrap();
        let surroundings = EnvFile::parse(TEXT.as_bytes()).at(&(start..start + "STANDIN".len()));
        Sealed::new(
            &scratch.context,
            &path,
            surroundings,
            "STANDIN".into(),
            b"real",
        )
        .unwrap()
    }

    fn opens(scratch: &Scratch, sealed: &Sealed, name: &str, text: &str) -> bool {
        let path = scratch.write(name, text);
        let sealed = std::slice::from_ref(sealed);
        *open(sealed, &scratch.context, &path, text.as_bytes()) != text.as_bytes()
    }

    #[test]
    fn a_stand_in_opens_only_under_its_key_beside_its_host_and_in_its_file() {
        let scratch = Scratch::new();
        let sealed = seal(&scratch);

        assert!(opens(&scratch, &sealed, "app/.env", TEXT));
        assert!(!opens(
            &scratch,
            &sealed,
            "app/.env",
            &TEXT.replace("URL", "OTHER")
        ));
        assert!(!opens(
            &scratch,
            &sealed,
            "app/.env",
            &TEXT.replace("a.test", "b.test")
        ));
        assert!(!opens(&scratch, &sealed, "app/.env.local", TEXT));
        assert!(!opens(&scratch, &sealed, "copy/.env", TEXT));
    }

    #[test]
    fn a_moved_project_keeps_its_values() {
        let scratch = Scratch::new();
        let sealed = seal(&scratch);

        std::fs::rename(scratch.path("app"), scratch.path("moved")).unwrap();

        assert!(sealed.is_orphaned(&scratch.context));
        assert!(opens(&scratch, &sealed, "moved/.env", TEXT));
    }

    #[test]
    fn an_entry_is_read_back_unless_it_is_of_another_version() {
        let mut sealed = seal(&Scratch::new());
        sealed.raw = Secret::new("two\nlines");
        let entry = sealed.entry().unwrap();
        assert!(entry.expose().starts_with("sealed 1\n.env\nURL\n"));

        let read = Sealed::parse(&sealed.slot, &entry).unwrap();
        assert_eq!(read.raw.expose(), b"two\nlines");
        assert_eq!([read.host, read.stand_in], [sealed.host, sealed.stand_in]);

        let newer = Entry::new(&entry.expose().replace(FORMAT, "sealed 2")).unwrap();
        assert!(Sealed::parse(&sealed.slot, &newer).is_none());
    }
}
