//! Names objects by their hashes.

use std::io::Read;

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use sha2::{Digest, Sha256};

const LONGEST_ID: usize = 32;

/// The hash that a repository uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hash {
    Sha1,
    Sha256,
}

impl Hash {
    /// Returns how many bytes an id has.
    pub fn length(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => LONGEST_ID,
        }
    }
}

/// The kinds of object that an index leads to.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Blob,
    Tree,
}

impl Kind {
    /// Returns what comes before an object's content, both in its hash and in its loose file.
    pub fn header(self, size: usize) -> String {
        match self {
            Self::Blob => format!("blob {size}\0"),
            Self::Tree => format!("tree {size}\0"),
        }
    }
}

/// The id of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Id {
    pub hash: Hash,
    padded: [u8; LONGEST_ID],
}

impl Id {
    /// Reads an id in its binary form.
    pub fn read(input: &mut impl Read, hash: Hash) -> Option<Self> {
        let mut padded = [0; LONGEST_ID];
        input.read_exact(&mut padded[..hash.length()]).ok()?;
        Some(Self { hash, padded })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.padded[..self.hash.length()]
    }

    pub fn hex(&self) -> String {
        HEXLOWER.encode(self.bytes())
    }

    /// Tells whether this is the id that stands for no object.
    pub fn is_null(&self) -> bool {
        self.padded == [0; LONGEST_ID]
    }

    /// Tells whether this is the id of an object with this `content`.
    pub fn names(&self, kind: Kind, content: &[u8]) -> bool {
        let header = kind.header(content.len());
        match self.hash {
            Hash::Sha1 => {
                let mut digest = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
                digest.update(header.as_bytes());
                digest.update(content);
                digest.finish().as_ref() == self.bytes()
            }
            Hash::Sha256 => {
                let digest = Sha256::new().chain_update(header).chain_update(content);
                digest.finalize()[..] == *self.bytes()
            }
        }
    }
}
