//! Reads a shell command, without running it, into the programs that it starts and where their input comes from.

pub mod braces;
mod flow;
mod launch;
pub mod options;
mod statement;
mod word;

pub use hushgate_core::text::is_among;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use self::launch::SHELLS;
pub use self::word::variable_names;

#[derive(Default)]
pub struct Script {
    /// In order, with those of `sh -c`, `eval`, functions and launchers such as `sudo` unwrapped.
    pub commands: Vec<Command>,
    pub writes: Vec<Redirection>,
    pub reads: Vec<String>,
    /// Part of it could not be read.
    pub is_unclear: bool,
    /// What the script itself puts into files.
    written: BTreeMap<PathBuf, Origins>,
}

pub struct Command {
    /// Without its folder.
    pub program: String,
    pub arguments: Vec<Word>,
    pub input: Word,
    pub reads_a_pipe: bool,
    /// The variables that the script has set by then.
    pub variables: BTreeMap<String, Word>,
    /// Where `cd` has led, from the directory that the script starts in.
    pub directory: PathBuf,
}

pub struct Redirection {
    pub target: Word,
    pub content: Origins,
    pub directory: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes. What the script does not tell stands as `${NAME}`.
    pub text: String,
    pub origins: Origins,
}

pub type Origins = BTreeSet<Origin>;

/// Where data comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub place: Place,
    /// Only the lines that `grep` or the like picked with this.
    pub pattern: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Variable(String),
    Environment,
    File(PathBuf),
    /// With all that is in it.
    Folder(PathBuf),
}

impl From<Place> for Origin {
    fn from(place: Place) -> Self {
        Self {
            place,
            pattern: None,
        }
    }
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut reader = statement::Reader::default();
        reader.text(text, &Word::default());
        reader.script
    }

    /// What reading the file `name` gives.
    pub fn file(&self, directory: &Path, name: &str) -> Origins {
        let path = located(directory, name);
        let is_environment = path.starts_with("/proc") && path.ends_with("environ");
        let mut origins = self.written.get(&path).cloned().unwrap_or_default();
        origins.insert(
            if is_environment {
                Place::Environment
            } else {
                Place::File(path)
            }
            .into(),
        );
        origins
    }

    fn note_written(&mut self, directory: &Path, name: &str, content: &Origins) {
        self.written
            .entry(located(directory, name))
            .or_default()
            .extend(content.iter().cloned());
    }
}

impl Redirection {
    /// The `host/port` of bash's `/dev/tcp/host/port`.
    pub fn socket(&self) -> Option<&str> {
        ["/dev/tcp/", "/dev/udp/"]
            .iter()
            .find_map(|start| self.target.text.strip_prefix(start))
    }
}

impl Command {
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.arguments.iter().map(|word| word.text.as_str())
    }

    /// The arguments that are no options.
    pub fn operands(&self) -> impl Iterator<Item = &str> + Clone {
        self.texts().filter(|text| !text.starts_with('-'))
    }

    /// Whether one of `letters` is among its short options.
    pub fn has_option(&self, letters: &str) -> bool {
        let clusters = self
            .texts()
            .filter_map(|text| text.strip_prefix('-'))
            .filter(|rest| !rest.starts_with('-'));
        clusters
            .flat_map(str::chars)
            .any(|letter| letters.contains(letter))
    }

    pub fn edits_in_place(&self) -> bool {
        self.has_option("i") || self.texts().any(|text| text.starts_with("--in-place"))
    }

    pub fn is(&self, programs: &str) -> bool {
        is_among(programs, &self.program)
    }

    /// What its arguments and its input are made of.
    pub fn origins(&self) -> Origins {
        self.arguments
            .iter()
            .chain([&self.input])
            .flat_map(|word| word.origins.iter().cloned())
            .collect()
    }
}

/// `name` from `directory`. One that starts at the home folder stays as it is.
pub fn located(directory: &Path, name: &str) -> PathBuf {
    let name = name
        .strip_prefix("${PWD}")
        .map_or(name, |rest| rest.trim_start_matches('/'));
    let base = if name.starts_with('~') || name.starts_with("${") {
        Path::new("")
    } else {
        directory
    };
    base.join(name)
        .components()
        .filter(|part| part.as_os_str() != ".")
        .collect()
}
