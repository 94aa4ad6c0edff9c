//! Values that `seal` took out of a file. Each is an entry in the store that says where its stand-in belongs.
//!
//! Security property: a stand-in gets its value only under its own key, in its own file, and in a URL beside its own host.

use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::env_file::{EnvFile, Surroundings};
use hushgate_formats::spans;
use hushgate_store::{Contents, Entry, Invalid, Scope, Slot};
use zeroize::Zeroizing;

use crate::{Context, files};

const PREFIX: &str = "HUSHGATE_SEALED_";
/// The first of an entry's lines. The file's name, the key, a URL's host, the stand-in and the value follow.
const FORMAT: &str = "sealed 1";

#[derive(Clone)]
pub struct Sealed {
    pub slot: Slot,
    pub key: String,
    pub file: String,
    #[doc(hidden)]
    pub host: String,
    #[doc(hidden)]
    pub stand_in: String,
    /// As the file had it.
    pub raw: Secret,
}

pub fn is_slot(slot: &Slot) -> bool {
    slot.owner.is_none() && slot.key.starts_with(PREFIX)
}

pub fn all(contents: &Contents) -> Vec<Sealed> {
    let read = |(slot, entry): (&Slot, &Entry)| match entry
        .expose()
        .splitn(6, '\n')
        .collect::<Vec<_>>()[..]
    {
        [FORMAT, file, key, host, stand_in, raw] if !stand_in.is_empty() => Some(Sealed {
            slot: slot.clone(),
            file: file.into(),
            key: key.into(),
            host: host.into(),
            stand_in: stand_in.into(),
            raw: Secret::new(raw),
        }),
        _ => None,
    };
    contents
        .iter()
        .filter(|(slot, _)| is_slot(slot))
        .filter_map(read)
        .collect()
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .escape_debug()
        .to_string()
}

impl Sealed {
    #[doc(hidden)]
    pub fn new(
        context: &Context,
        path: &Path,
        place: Surroundings,
        stand_in: String,
        raw: &[u8],
    ) -> Result<Self, Invalid> {
        let (file, Surroundings { key, host, .. }) = (name_of(path), place);
        let scope = Scope::of_folder(
            &path.with_file_name(""),
            context.home().unwrap_or(Path::new("/")),
        )?;
        let digest = files::digest(format!("{file}\n{key}\n{host}\n{stand_in}").as_bytes());
        let name = format!("{PREFIX}{}_{digest:.12}", key.replace(['.', '-'], "_"));
        Ok(Self {
            slot: Slot::new(&None, &scope, &name)?,
            key,
            file,
            host,
            stand_in,
            raw: Secret::new(raw),
        })
    }

    pub fn entry(&self) -> Result<Entry, Invalid> {
        let (
            Self {
                file,
                key,
                host,
                stand_in,
                ..
            },
            raw,
        ) = (self, String::from_utf8_lossy(self.raw.expose()));
        Entry::new(&Zeroizing::new(format!(
            "{FORMAT}\n{file}\n{key}\n{host}\n{stand_in}\n{raw}"
        )))
    }

    /// Whether the folder that it was sealed in is gone. Any number of copies of the project may then need it.
    pub fn is_orphaned(&self, context: &Context) -> bool {
        !self
            .slot
            .scope
            .folder(context.home().unwrap_or(Path::new("/")))
            .exists()
    }

    /// A project that was moved keeps its values.
    pub fn is_for(&self, context: &Context, path: &Path) -> bool {
        let folder = self
            .slot
            .scope
            .folder(context.home().unwrap_or(Path::new("/")));
        self.file == name_of(path)
            && folder.canonicalize().map_or(true, |real| {
                path.with_file_name("")
                    .canonicalize()
                    .is_ok_and(|own| own == real)
            })
    }
}

/// `text` with the value of each stand-in that is still under its key, and in a URL beside its host.
pub fn open(sealed: &[Sealed], context: &Context, path: &Path, text: &[u8]) -> Zeroizing<Vec<u8>> {
    let (places, mut replacements) = (EnvFile::parse(text), Vec::new());
    for entry in sealed.iter().filter(|entry| entry.is_for(context, path)) {
        for range in spans::occurrences(text, &entry.stand_in) {
            let place = places.at(&range);
            replacements.extend(
                (place.key == entry.key && place.host == entry.host)
                    .then(|| (range, entry.raw.expose())),
            );
        }
    }
    spans::replaced(text, replacements)
}
