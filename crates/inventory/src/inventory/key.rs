//! Describes one named value, and where it was found.

use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::classify::{Class, SecretParts};
use hushgate_store::{Owner, Scope};

use crate::Context;

/// How many parts count as one secret against the limit.
const PARTS_PER_SECRET: usize = 8;

/// Where a key was found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// An env file, a credential file, or a file that the config lists.
    File(PathBuf),
    /// The environment of this process.
    Environment,
    /// The store, where the value is for this guest, if any, and for this scope.
    Store(Owner, Scope),
}

impl Source {
    /// Names the source for a person who is in the working directory.
    pub fn describe(&self, context: &Context) -> String {
        match self {
            Self::File(path) => context.shorten(path),
            Self::Environment => "environment".to_owned(),
            Self::Store(Some(guest), _) => format!("store ({guest})"),
            Self::Store(None, scope) if scope.is_global() => "store".to_owned(),
            Self::Store(None, scope) => format!("store ({scope})"),
        }
    }

    /// Returns the path of a file, or the words that take its place in errors and warnings.
    pub(super) fn subject(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Environment => Path::new("the environment"),
            Self::Store(..) => Path::new("the store"),
        }
    }
}

/// A value under one name in one source. It may be a secret or a setting.
#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub source: Source,
    pub value: Secret,
    /// Whether this is somebody's current value. One that is overridden in its file, commented out
    /// or stray is masked, but not listed.
    pub is_listed: bool,
    /// What is masked on the key's account.
    #[doc(hidden)]
    pub parts: SecretParts,
}

impl Key {
    /// Tells whether the value is a secret, a weak secret or a setting.
    pub fn class(&self) -> Class {
        self.parts.class()
    }

    /// Tells whether the key comes from the store.
    pub fn is_stored(&self) -> bool {
        matches!(self.source, Source::Store(..))
    }

    /// Tells whether hushgate added the key itself, with `add_credential`.
    pub(super) fn is_internal(&self) -> bool {
        !self.is_listed && self.source == Source::Environment
    }

    /// Returns how many secrets the key counts as against the limit.
    ///
    /// A value's few readings are one secret, while the fields of a large JSON value are many.
    pub(super) fn weight(&self) -> usize {
        (self.parts.secret.len() + self.parts.weak.len()).div_ceil(PARTS_PER_SECRET)
    }
}
