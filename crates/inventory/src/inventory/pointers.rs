//! Reads the files that variables point to, as `GOOGLE_APPLICATION_CREDENTIALS=./sa.json` does.
//!
//! Security property: anyone may have written the variable. So the values of a file outside the
//! project are masked, but they are not listed, and nothing can use them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::name;
use hushgate_formats::classify::has_private_key;
use hushgate_formats::{Format, Language};
use hushgate_platform::log::{Name, debug};

use super::{Inventory, Manner, Source};
use crate::files::{self, Content, Stamp};
use crate::{Error, finding};

/// A file of credentials is no larger than this.
const LARGEST_TARGET: u64 = 256 << 10;

/// The limit on the variables of one source that are followed.
const MOST_POINTERS: usize = 100;

/// The ends of the names of the variables that may hold a path.
const ENDINGS: [&str; 7] = [
    "FILE",
    "FILENAME",
    "PATH",
    "CREDENTIALS",
    "KEY",
    "JSON",
    "KUBECONFIG",
];

/// The parts of names which say that a file is no secret, though they may mention a key.
const OPEN_PARTS: [&str; 5] = ["PUBLIC", "PUB_", "AUTHORIZED", "KNOWN_HOSTS", "LOG_FILE"];

/// A variable that names a file.
pub(super) struct Pointer {
    name: String,
    /// The path as it is written, and the folder that it is seen from.
    path: PathBuf,
    base: PathBuf,
}

impl Pointer {
    fn new(name: &str, value: &[u8], base: &Path) -> Option<Self> {
        let upper = name.to_ascii_uppercase();
        let may_be_path = (1..1024).contains(&value.len()) && !value.contains(&b'\n');
        if !may_be_path
            || !ENDINGS.iter().any(|ending| upper.ends_with(ending))
            || OPEN_PARTS.iter().any(|part| upper.contains(part))
        {
            return None;
        }

        // Under any other name the value is most likely a secret, which is no path to try.
        let is_named_a_path = !upper.ends_with("KEY") && !upper.ends_with("JSON");
        let starts_as_path = [&b"./"[..], b"../", b"~/", b"/"]
            .iter()
            .any(|start| value.starts_with(start));
        let pointer = Self {
            name: name.to_owned(),
            path: OsStr::from_bytes(value).into(),
            base: base.to_owned(),
        };
        let is_wanted = pointer.names_a_secret() || upper.ends_with("_FILE");
        (is_wanted && (is_named_a_path || starts_as_path)).then_some(pointer)
    }

    /// Tells whether the name says that the file holds credentials.
    fn names_a_secret(&self) -> bool {
        let upper = self.name.to_ascii_uppercase();
        name::mention(self.name.as_bytes()).is_secret()
            || ["KUBECONFIG", "KEYFILE", "SERVICE_ACCOUNT"]
                .iter()
                .any(|part| upper.contains(part))
    }
}

impl Inventory {
    /// Lists the pointers of the environment.
    pub(super) fn pointers_in_environment(&self) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        for (name, value) in &self.context.environment {
            let name = name.to_string_lossy();
            pointers.extend(Pointer::new(
                &name,
                value.as_bytes(),
                &self.context.directory,
            ));
        }
        pointers
    }

    /// Lists the pointers among the keys of env files, from the position `first` on.
    pub(super) fn pointers_from(&self, first: usize) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        for key in &self.keys[first..] {
            if let Source::File(path) = &key.source
                && let Some(folder) = path.parent()
                && let Some(pointer) = Pointer::new(&key.name, key.value.expose(), folder)
                && self.format_of(path).is_some_and(Format::is_env_file)
                && self.manner_of(path) != Manner::Outside
            {
                pointers.push(pointer);
            }
        }
        pointers
    }

    /// Reads the files that `pointers` name.
    pub(super) fn follow(&mut self, pointers: Vec<Pointer>) -> Result<(), Error> {
        self.found.follows_pointers = false;
        let mut pointers = pointers.iter().take(MOST_POINTERS);
        let result = pointers.try_for_each(|pointer| self.read_target(pointer));
        self.found.follows_pointers = true;
        result
    }

    fn read_target(&mut self, pointer: &Pointer) -> Result<(), Error> {
        let path = self.context.resolve(&pointer.base, &pointer.path);
        let sizes = 1..=LARGEST_TARGET;
        let is_small = Stamp::of(&path).is_some_and(|stamp| sizes.contains(&stamp.size()));
        if !is_small || self.seen.contains_key(&path) {
            return Ok(());
        }
        let Some(format) = format_of_target(pointer, &path) else {
            return Ok(());
        };

        debug!("a variable names a source", key = Name(&pointer.name));
        match self.within_project(&path) {
            Some(inside) => self.read_as(&inside, format, Manner::Far),
            None => self.read_as(&path, format, Manner::Outside),
        }
    }

    /// Returns the path by which the project knows the file at `path`, if it is the project's.
    fn within_project(&self, path: &Path) -> Option<PathBuf> {
        let folders = self.context.project_folders(&self.context.directory);
        let root = folders.first()?;
        let holds_home = self
            .context
            .home()
            .is_some_and(|home| finding::is_inside(root, home));
        let real = path.canonicalize().ok()?;
        let rest = real.strip_prefix(root.canonicalize().ok()?).ok()?;
        (!holds_home).then(|| root.join(rest))
    }
}

/// Returns how to read the file at `path`, unless it does not look like what `pointer` promises.
fn format_of_target(pointer: &Pointer, path: &Path) -> Option<Format> {
    let by_name = Format::of_path(path).filter(|format| *format != Format::KeyFile);
    if by_name.is_some() {
        return by_name;
    }
    if !pointer.names_a_secret() && Format::of_syntax(path).is_none() {
        return None;
    }

    let Ok(Content::Bytes(bytes)) = files::read(path) else {
        return None;
    };
    if !pointer.names_a_secret() {
        return finding::format_by_content(path, &bytes);
    }

    let text = files::decode_source(&bytes);
    match Format::of_named(path) {
        _ if !files::is_text(&text) => None,
        Format::Unknown if pointer.name.contains("KUBECONFIG") => Some(Format::Fields),
        Format::Unknown if text.trim_ascii_start().starts_with(b"{") => {
            Some(Format::Settings(Language::Json))
        }
        Format::Unknown if !is_only_credentials(&text) => None,
        format => Some(format),
    }
}

/// Tells whether `text` is a private key, one value, or only values and assignments.
fn is_only_credentials(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    if text.starts_with(b"-----BEGIN") || text.starts_with(b"#!") || text.starts_with(b"ssh-") {
        return has_private_key(text);
    }

    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    !text.contains(&b'\n')
        || lines.all(|line| line.starts_with(b"#") || line.contains(&b'=') || !line.contains(&b' '))
}
