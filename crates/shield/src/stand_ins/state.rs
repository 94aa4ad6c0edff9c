//! Keeps what outlasts a run: the key that makes stand-ins stable, and a project's marks.
//!
//! Security property: a mark is a keyed hash, so its file lets nobody test a guess at a value.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Context, Error};
use hushgate_platform::disk;
use hushgate_redact::stand_in;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::formed::Former;

/// The file of a project's marks, in the project's own folder.
const MARKS_FILE: &str = "withheld.json";
const MARKS_VERSION: u32 = 1;
/// How many bytes of its hash are saved for a mark.
const MARK_BYTES: usize = 12;
/// How many random bytes the salt has. It is saved, and used, in hexadecimal.
const SALT_BYTES: usize = 32;
/// How many digits of the digest of a project's root name its folder.
const FOLDER_NAME_LENGTH: usize = 16;
const PRIVATE_MODE: u32 = 0o600;

/// The user's key for stand-ins and marks. Without it, a stand-in would let anyone test guesses.
#[derive(Clone)]
pub(super) struct Salt(Secret);

impl Salt {
    /// Reads the salt at `path`, and makes it if there is none.
    fn open(path: &Path) -> Result<Self, Error> {
        let _lock = files::lock_folder_of(path)?;
        if !path.exists() {
            let mut salt = [0; SALT_BYTES];
            getrandom::fill(&mut salt).map_err(|error| Error::io(path)(error.into()))?;
            files::write_atomic(&path.with_file_name(".gitignore"), b"*\n", PRIVATE_MODE)?;
            files::write_atomic(path, HEXLOWER.encode(&salt).as_bytes(), PRIVATE_MODE)?;
        }

        match files::read(path)? {
            Content::Bytes(salt) if salt.len() >= 2 * SALT_BYTES => {
                Ok(Self(Secret::new(salt.trim_ascii())))
            }
            _ => Err(Error::Unusable {
                path: path.to_owned(),
                reason: "damaged; delete it, and stand-ins are made afresh".to_owned(),
            }),
        }
    }

    /// Returns one block of the keyed hash of `text`. Marks use block 0, and stand-ins the others.
    fn hash(&self, block: u64, text: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(block.to_le_bytes())
            .chain_update(Sha256::digest(text))
            .chain_update(self.0.expose())
            .finalize()
            .into()
    }

    /// Returns the plain stand-in of `secret`, which is the same in every run and every project.
    pub(super) fn stand_in_for(&self, secret: &[u8]) -> String {
        stand_in::make(secret, self.noise(secret))
    }

    /// Returns the endless keyed hash of `secret`, from which its stand-in is made.
    pub(super) fn noise(&self, secret: &[u8]) -> impl Iterator<Item = u8> {
        (1..).flat_map(move |block| self.hash(block, secret))
    }

    #[cfg(test)]
    pub(super) fn of_zeros() -> Self {
        Self(Secret::new("0".repeat(2 * SALT_BYTES)))
    }

    /// Returns the stand-in of a `secret` that must stay a number. Its `length` is at most 32.
    pub(super) fn number_for(&self, secret: &[u8], length: usize) -> String {
        let noise = self.hash(u64::MAX, secret);
        // A leading zero is an error in JSON, and makes an octal number elsewhere.
        let mut number = String::from("1");
        for byte in &noise[1..length] {
            number.push(char::from(b'0' + byte % 10));
        }
        number
    }
}

/// A fact that a project's shields remember for good.
#[derive(Clone, Copy)]
pub(super) enum Mark<'m> {
    /// A shield has withheld this value.
    Withheld(&'m [u8]),
    /// An agent has written this value into a source.
    WrittenByAgent(&'m [u8]),
    /// An agent has written this value into a file that is no source.
    InAgentsFile(&'m [u8]),
    /// The key stays withheld in any file of this name, whatever its value and its host are.
    Pinned { path: &'m Path, key: &'m str },
    /// A shield has read the project's Compose files, or found none.
    ComposeRead,
    /// A database of Compose gets its password from this key of this file.
    ComposePassword { path: &'m Path, key: &'m str },
    /// The service of this name is a database that gets its password from this file.
    ComposeService { path: &'m Path, name: &'m [u8] },
}

impl Mark<'_> {
    /// Returns the mark as it is saved.
    fn hashed(self, salt: &Salt) -> String {
        let hash = match self {
            Self::Withheld(value) => salt.hash(0, value),
            Self::WrittenByAgent(value) => {
                salt.hash(0, &[b"\0written by an agent\0", value].concat())
            }
            Self::InAgentsFile(value) => salt.hash(0, &[b"\0in an agent's file\0", value].concat()),
            Self::Pinned { path, key } => {
                let name = path.file_name().unwrap_or_default().as_encoded_bytes();
                salt.hash(0, &[name, b"\0", key.as_bytes()].concat())
            }
            Self::ComposeRead => salt.hash(0, b"\0read Compose's files\0"),
            Self::ComposePassword { path, key } => {
                let path = path.as_os_str().as_encoded_bytes();
                salt.hash(
                    0,
                    &[b"\0a password of Compose\0", path, b"\0", key.as_bytes()].concat(),
                )
            }
            Self::ComposeService { path, name } => {
                let path = path.as_os_str().as_encoded_bytes();
                salt.hash(
                    0,
                    &[b"\0a service of Compose\0", path, b"\0", name].concat(),
                )
            }
        };
        HEXLOWER.encode(&hash[..MARK_BYTES])
    }
}

/// The stored format of a project's marks.
#[derive(Default, Deserialize, Serialize)]
struct SavedMarks {
    /// The marks of every kind.
    withheld: BTreeSet<String>,
}

impl SavedMarks {
    fn read(folder: &Path) -> Result<Self, Error> {
        Ok(files::read_record(&folder.join(MARKS_FILE), MARKS_VERSION)?.unwrap_or_default())
    }
}

/// What the shields of one project remember from one run to the next.
pub(super) struct ShieldState {
    salt: Salt,
    former: Former,
    folder: PathBuf,
    marks: SavedMarks,
    /// Those of the `marks` that a failed write left off the disk.
    unsaved: BTreeSet<String>,
}

impl ShieldState {
    /// Reads the state of the project at `root`.
    pub(super) fn open(context: &Context, root: &Path) -> Result<Self, Error> {
        let (Some(store), Some(state_folder)) = (context.store(), context.state_folder()) else {
            return Err(Error::Unusable {
                path: "HOME".into(),
                reason: "is not set".to_owned(),
            });
        };
        let salt = Salt::open(&store.key_folder.join("stand-ins"))?;

        let digest = files::digest(root.as_os_str().as_encoded_bytes());
        let folder = state_folder
            .join("shield")
            .join(&digest[..FOLDER_NAME_LENGTH]);
        let marks = SavedMarks::read(&folder)?;
        Ok(Self {
            unsaved: BTreeSet::new(),
            former: Former::new(salt.clone(), &folder),
            salt,
            folder,
            marks,
        })
    }

    pub(super) fn salt(&self) -> &Salt {
        &self.salt
    }

    /// Returns the project's own folder.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the stand-in that a source shows for `secret`: a formed one, or else the plain one.
    pub(super) fn formed_stand_in_for(&self, secret: &[u8]) -> String {
        let key = self.former.key_for(secret);
        key.unwrap_or_else(|| self.quick_stand_in_for(secret))
    }

    /// Does as [`Self::formed_stand_in_for`], but makes no private key.
    pub(super) fn quick_stand_in_for(&self, secret: &[u8]) -> String {
        let token = self.former.token_for(secret);
        token.unwrap_or_else(|| self.stand_in_for(secret))
    }

    /// Tells whether any release makes `stand_in` for `secret`.
    pub(super) fn is_stand_in_for(&self, stand_in: &str, secret: &[u8]) -> bool {
        if stand_in::has_key(stand_in.as_bytes()) {
            return self.formed_stand_in_for(secret) == stand_in;
        }
        self.stand_in_for(secret) == stand_in || self.quick_stand_in_for(secret) == stand_in
    }

    /// Returns the plain stand-in of `secret`.
    pub(super) fn stand_in_for(&self, secret: &[u8]) -> String {
        self.salt.stand_in_for(secret)
    }

    /// Tells whether this or an earlier shield has made `mark`.
    pub(super) fn has(&self, mark: Mark) -> bool {
        self.marks.withheld.contains(&mark.hashed(&self.salt))
    }

    /// Saves those of the `marks` that are new, along with any that another shield has saved.
    pub(super) fn remember<'m>(
        &mut self,
        marks: impl IntoIterator<Item = Mark<'m>>,
    ) -> Result<(), Error> {
        let mut new = Vec::new();
        for mark in marks {
            let hashed = mark.hashed(&self.salt);
            if !self.marks.withheld.contains(&hashed) || self.unsaved.contains(&hashed) {
                new.push(hashed);
            }
        }
        if new.is_empty() {
            return Ok(());
        }

        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        let others = SavedMarks::read(&self.folder)?;
        self.unsaved.extend(new.iter().cloned());
        self.marks.withheld.extend(new);
        self.marks.withheld.extend(others.withheld);

        let path = self.folder.join(MARKS_FILE);
        let bytes = files::record_bytes(&path, MARKS_VERSION, &self.marks)?;
        files::write_atomic(&path, &bytes, PRIVATE_MODE)?;
        self.unsaved.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_project::{TestProject, value};
    use super::*;

    fn open(project: &TestProject) -> ShieldState {
        ShieldState::open(&project.context(), &project.path("")).unwrap()
    }

    #[test]
    fn a_stand_in_is_stable_for_one_user_and_differs_for_another() {
        let project = TestProject::new();
        let secret = value(1);
        let stand_in = open(&project).stand_in_for(secret.as_bytes());

        assert_eq!(open(&project).stand_in_for(secret.as_bytes()), stand_in);
        assert_ne!(
            open(&TestProject::new()).stand_in_for(secret.as_bytes()),
            stand_in
        );
    }

    #[test]
    fn the_saved_form_of_each_mark_is_fixed() {
        let salt = Salt(Secret::new("0".repeat(64)));
        let pinned = Mark::Pinned {
            path: Path::new("/a/.env"),
            key: "KEY",
        };

        assert_eq!(
            Mark::Withheld(b"text").hashed(&salt),
            "2f04fcbb335cf1fa4ea8113a"
        );
        assert_eq!(
            Mark::WrittenByAgent(b"text").hashed(&salt),
            "360c20747029ab5f99d21019"
        );
        assert_eq!(pinned.hashed(&salt), "fb6ff0332e01138430d027c4");
    }

    #[test]
    fn two_shields_lose_none_of_each_others_marks() {
        let project = TestProject::new();
        let mut first = open(&project);
        let mut second = open(&project);

        first.remember([Mark::Withheld(b"one")]).unwrap();
        second.remember([Mark::Withheld(b"two")]).unwrap();

        let later = open(&project);
        assert!(later.has(Mark::Withheld(b"one")));
        assert!(later.has(Mark::Withheld(b"two")));
        assert!(!later.has(Mark::WrittenByAgent(b"one")));
    }

    #[test]
    fn a_mark_whose_write_failed_is_saved_by_the_next_call() {
        let project = TestProject::new();
        let mut state = open(&project);
        let obstacle = state.folder().join(MARKS_FILE);
        std::fs::create_dir_all(&obstacle).unwrap();

        assert!(state.remember([Mark::Withheld(b"one")]).is_err());
        assert!(state.remember([Mark::Withheld(b"one")]).is_err());
        std::fs::remove_dir(&obstacle).unwrap();
        state.remember([Mark::Withheld(b"one")]).unwrap();

        assert!(open(&project).has(Mark::Withheld(b"one")));
    }

    #[test]
    fn a_salt_that_is_cut_short_is_an_error_and_is_not_replaced() {
        let project = TestProject::new();
        let path = project.path("salt");
        std::fs::write(&path, "0123").unwrap();

        assert!(Salt::open(&path).is_err());
        assert_eq!(std::fs::read(&path).unwrap(), b"0123");
    }
}
