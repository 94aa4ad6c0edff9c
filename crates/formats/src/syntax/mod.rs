//! The readers, one for each syntax.
//!
//! Only secrets matter here, so no reader fails. Each takes what it can from any text, and also
//! reads lines that are commented out.
//!
//! Security property: a reader is generous about what may be a value, but strict about what names
//! a host, because a host is somewhere that a secret may be sent.

pub(crate) mod config;
pub(crate) mod document;
pub mod dotenv;
pub mod envrc;
pub(crate) mod git_credentials;
mod lines;
pub mod mysql;
pub(crate) mod netrc;
pub(crate) mod one_value;
pub(crate) mod pgpass;
mod spaces;
#[cfg(test)]
mod tests;
pub(crate) mod whole_file;

use std::path::{Path, PathBuf};

use crate::{Field, Parsed};

/// The reader of one syntax.
pub(crate) trait Syntax {
    /// Lists the values in the `text` of the file at `path`.
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field>;

    /// Lists those values, and tells whether the text is broken.
    fn parse(&self, path: &Path, text: &[u8]) -> Parsed {
        Parsed {
            fields: self.fields(path, text),
            broken_line: None,
        }
    }

    /// Lists the other files that the `text` of the file at `path` includes.
    fn includes(&self, _path: &Path, _text: &[u8]) -> Vec<Include> {
        Vec::new()
    }

    /// Returns whether the fields are variables, which [`dotenv::parse`] gives in more detail.
    fn sets_variables(&self) -> bool {
        false
    }

    /// Returns what tells the hosts of a secret in the `text` of the file at `path`.
    fn hosts_from(&self, _path: &Path, _text: &[u8]) -> HostsFrom {
        HostsFrom::Field
    }
}

/// What tells the hosts of a secret in a credential file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HostsFrom {
    /// The endpoints of the field that it is in.
    Field,
    /// Those endpoints or, if there are none, the HTTPS URL that it is in.
    FieldOrUrl,
    /// The endpoints of every field and the host of every HTTPS URL that hold a copy of it.
    EveryCopy,
}

/// A line that makes a program read other files.
#[derive(Debug, PartialEq, Eq)]
pub enum Include {
    /// One file.
    File(PathBuf),
    /// The `.cnf` files in a folder, which the caller lists.
    Folder(PathBuf),
}
