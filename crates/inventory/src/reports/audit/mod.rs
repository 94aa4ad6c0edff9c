//! The audit log: one JSON line for each use or masking of a secret. It holds names, never a value.

mod tally;

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hushgate_redact::Masker;
use rustix::fs::OFlags;
use serde_json::{Value, json};

#[doc(hidden)]
pub use self::tally::Tally;
use crate::{Context, Error, files};

const VERSION: u32 = 1;
/// The log then becomes the previous one, and the one before is dropped.
const LARGEST: u64 = 4 << 20;
const MOST_KEYS: usize = 200;
const LONGEST_TEXT: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// A request was passed on. If it then fails, that is another entry.
    Sent,
    Masked,
    Restored,
    Failed,
    TimedOut,
    Cancelled,
    Withheld,
    /// Left to a person, whose answer hushgate does not learn.
    Questioned,
    Refused,
}

pub struct Event {
    tool: String,
    pub outcome: Outcome,
    pub keys: BTreeSet<String>,
    pub destination: Option<String>,
    /// Only its hash is kept.
    pub command: Option<String>,
}

impl Event {
    pub fn new(tool: &str, outcome: Outcome) -> Self {
        Self {
            tool: tool.to_owned(),
            outcome,
            keys: BTreeSet::new(),
            destination: None,
            command: None,
        }
    }

    pub fn with_keys(self, keys: impl IntoIterator<Item = String>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            ..self
        }
    }

    /// A log that cannot be written stops nothing.
    pub fn record(&self, context: &Context, masker: &Masker) {
        let line = format!("{}\n", self.entry(context, masker));
        let _ = path(context).map(|path| open_with_room(&path)?.write_all(line.as_bytes()));
    }

    fn entry(&self, context: &Context, masker: &Masker) -> Value {
        let masked = |text: &str| masker.text(text).to_string();
        let short = |text: &str| masked(text).chars().take(LONGEST_TEXT).collect::<String>();
        let (status, outcome) = match self.outcome {
            Outcome::Done => ("success", "done"),
            Outcome::Sent => ("success", "sent"),
            Outcome::Masked => ("success", "masked"),
            Outcome::Restored => ("success", "restored"),
            Outcome::Failed => ("error", "failed"),
            Outcome::TimedOut => ("error", "timed out"),
            Outcome::Cancelled => ("error", "cancelled"),
            Outcome::Withheld => ("blocked", "withheld"),
            Outcome::Questioned => ("blocked", "asked"),
            Outcome::Refused => ("blocked", "refused"),
        };
        let mut entry = json!({
            "version": VERSION,
            "timestamp": now(),
            "project": short(&context.directory.to_string_lossy()),
            "tool": short(&self.tool),
            "keys": self.keys.iter().take(MOST_KEYS).map(|key| short(key)).collect::<Vec<_>>(),
            "keysAccessedCount": self.keys.len(),
            "destination": self.destination.as_deref().map(short),
            "status": status,
            "outcome": outcome,
        });
        if let Some(command) = &self.command {
            entry["commandHash"] = files::digest(masked(command).as_bytes())[..16].into();
        }
        entry
    }
}

fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

pub fn path(context: &Context) -> Option<PathBuf> {
    context
        .variable("SECURE_API_AUDIT_LOG")
        .map(PathBuf::from)
        .or_else(|| Some(context.state_folder()?.join("audit.log")))
}

/// The log is no link, and opening it does not wait for a reader.
const FLAGS: i32 = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).bits() as i32;

/// Opens the log for appending, and makes it private.
fn open(path: &Path) -> io::Result<File> {
    let attempt = || {
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(FLAGS)
            .open(path)
    };
    let file = attempt().or_else(|_| {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path.parent().unwrap_or(path))?;
        attempt()
    })?;
    let found = file.metadata()?;
    if found.is_file() && found.mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

/// The same, but a full log is moved away first.
fn open_with_room(path: &Path) -> io::Result<File> {
    let file = open(path)?;
    let found = file.metadata()?;
    // Of several writers that find the log full, only one may move it.
    if found.is_file()
        && found.len() >= LARGEST
        && file.try_lock().is_ok()
        && path.metadata()?.ino() == found.ino()
    {
        fs::rename(path, previous(path))?;
        return open(path);
    }
    Ok(file)
}

fn previous(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".1");
    name.into()
}

/// The entries, oldest first, and the number of lines that are none.
pub fn read(context: &Context) -> Result<(Vec<Value>, usize), Error> {
    let (mut entries, mut damaged) = (Vec::new(), 0);
    for path in path(context)
        .into_iter()
        .flat_map(|path| [previous(&path), path])
        .filter(|path| path.is_file())
    {
        let bytes = fs::read(&path).map_err(Error::io(&path))?;
        for line in files::decode(&bytes)
            .lines()
            .filter(|line| !line.trim().is_empty())
        {
            match serde_json::from_str(line) {
                Ok(entry @ Value::Object(_)) => entries.push(entry),
                _ => damaged += 1,
            }
        }
    }
    Ok((entries, damaged))
}
