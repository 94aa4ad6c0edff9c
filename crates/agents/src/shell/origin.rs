//! Names where the data in a word, a pipe or a file may come from.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// Everything that some data may have been made from.
pub(crate) type DataOrigins = BTreeSet<DataOrigin>;

/// One thing that data may have been made from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DataOrigin {
    /// Where the data was read.
    pub location: DataLocation,
    /// The pattern with which `grep` or the like picked lines there, if the others were left out.
    pub pattern: Option<String>,
    /// Whether each line was cut at its first `=`.
    pub is_only_names: bool,
    /// The patterns of the files in a folder that were skipped.
    pub left_out: Vec<String>,
}

/// Something that a script can read data from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DataLocation {
    /// The variable of this name, as it was before the script started.
    Variable(String),
    /// Every variable of the environment.
    Environment,
    /// A file. The path may hold patterns and variables.
    File(PathBuf),
    /// A folder with all that is in it.
    Folder(PathBuf),
}

impl DataOrigin {
    /// Returns the origin that is the whole value of the variable `name`.
    pub fn variable(name: &str) -> Self {
        Self::all_of(DataLocation::Variable(name.to_owned()))
    }

    /// Returns the origin that is the whole environment.
    pub fn environment() -> Self {
        Self::all_of(DataLocation::Environment)
    }

    /// Returns the origin that is the whole file at `path`.
    pub fn file(path: PathBuf) -> Self {
        Self::all_of(DataLocation::File(path))
    }

    /// Returns the origin that is everything in the folder at `path`.
    pub fn folder(path: PathBuf) -> Self {
        Self::all_of(DataLocation::Folder(path))
    }

    fn all_of(location: DataLocation) -> Self {
        Self {
            location,
            pattern: None,
            is_only_names: false,
            left_out: Vec::new(),
        }
    }
}
