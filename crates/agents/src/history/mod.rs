//! Secrets that already sit in what agents keep of their sessions.

mod busy;
mod database;
mod file;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use hushgate_inventory::{Context, Error, Injection, Inventory, Key, sources_below};
use hushgate_redact::Masker;

pub use self::busy::{Busy, is_running};
use crate::Agent;

/// Where one agent keeps it. Its settings and its login are no part of it.
#[derive(Default)]
pub struct History {
    pub roots: Vec<PathBuf>,
    /// What the paths of running sessions' files have in them.
    pub open_sessions: Vec<String>,
    /// The client remembers positions in its files, so these must keep their length.
    pub has_offsets: bool,
}

impl History {
    /// `patterns` has spaces between them.
    pub(crate) fn within(folder: Option<PathBuf>, patterns: &str) -> Self {
        let Some(folder) = folder else {
            return Self::default();
        };
        let matches = |pattern: &str| {
            let escaped = glob::Pattern::escape(&folder.to_string_lossy());
            glob::glob(&format!("{escaped}/{pattern}"))
                .into_iter()
                .flatten()
                .flatten()
        };
        Self {
            roots: patterns.split(' ').flat_map(matches).collect(),
            ..Self::default()
        }
    }
}

#[derive(Clone)]
pub struct Record {
    pub agent: &'static dyn Agent,
    pub path: PathBuf,
    pub size: u64,
    has_offsets: bool,
}

/// Every file of `agent`'s history, and the folders that could not be listed. Links inside it are not followed.
pub fn records(
    agent: &'static dyn Agent,
    context: &Context,
) -> (Vec<Record>, Vec<(PathBuf, io::Error)>) {
    let History {
        roots: mut pending,
        has_offsets,
        ..
    } = agent.history(context);
    let (mut records, mut failures) = (Vec::new(), Vec::new());
    pending = pending
        .iter()
        .filter_map(|root| root.canonicalize().ok())
        .collect();
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => match path.read_dir() {
                Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
                Err(error) => failures.push((path, error)),
            },
            Ok(found) if found.is_file() && !database::is_companion(&path) => {
                records.push(Record {
                    agent,
                    path,
                    size: found.len(),
                    has_offsets,
                });
            }
            Ok(_) if path.is_dir() => failures.push((
                path,
                io::Error::other("a link to a folder, which is not followed"),
            )),
            _ => {}
        }
    }
    (records, failures)
}

/// The first and the last time.
pub type Period = (SystemTime, SystemTime);

/// By the position of the key in [`Secrets::keys`].
pub type Sightings = BTreeMap<usize, Period>;

pub fn widen(period: &mut Period, other: Period) {
    *period = (period.0.min(other.0), period.1.max(other.1));
}

pub struct Secrets {
    pub keys: Vec<Key>,
    /// Its labels are positions in `keys`, because two projects may use one name.
    masker: Masker,
}

impl Secrets {
    /// Those that apply here, and those of the `projects` at any depth. Also returns the sources that could not be
    /// read.
    pub fn load(
        context: &Context,
        mut projects: BTreeSet<PathBuf>,
    ) -> Result<(Self, Vec<Error>), Error> {
        let mut inventory = Inventory::load(context.clone(), Injection::None)?;
        projects.insert(context.directory.clone());
        let mut failures: Vec<_> = projects
            .iter()
            .filter_map(|project| inventory.add_project(project).err())
            .collect();
        let is_project =
            |folder: &&PathBuf| context.home().is_none_or(|home| !home.starts_with(folder));
        let nested = projects
            .iter()
            .filter(is_project)
            .flat_map(|project| sources_below(project, usize::MAX));
        failures.extend(nested.filter_map(|path| inventory.add_file(&path).err()));
        // A password that is the project's name is all over a history, also where the client needs it.
        let is_a_name = |key: &Key| {
            let value = String::from_utf8_lossy(key.value.expose());
            projects
                .iter()
                .any(|project| project.to_string_lossy().contains(&*value))
        };
        let (keys, masker) = inventory.numbered(|key| !is_a_name(key));
        Ok((Self { keys, masker }, failures))
    }

    pub fn find(&self, record: &Record) -> io::Result<Sightings> {
        let mut sightings = Sightings::new();
        let mut note = |key: usize, time: SystemTime| {
            widen(sightings.entry(key).or_insert((time, time)), (time, time))
        };
        if database::is_database(&record.path)? {
            database::find(self, &record.path, &mut note)?;
        } else {
            file::find(self, &record.path, &mut note)?;
        }
        Ok(sightings)
    }

    /// Replaces the secrets in one step, and checks that they are gone.
    pub fn scrub(&self, record: &Record) -> io::Result<()> {
        if database::is_database(&record.path)? {
            database::scrub(self, &record.path)
        } else {
            file::scrub(self, record)
        }?;
        if self.find(record)?.is_empty() {
            Ok(())
        } else {
            Err(io::Error::other(
                "a secret is left that cannot be replaced safely; delete the file",
            ))
        }
    }
}

/// The folders in which the sessions of `record` ran.
pub fn projects(record: &Record) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    // The search that follows reports a file that cannot be read.
    let _ = file::each_piece_of(&record.path, |piece| {
        if record.path.ends_with(".project_root") {
            found.insert(String::from_utf8_lossy(piece).trim().into());
        }
        for name in ["cwd", "project"] {
            let key = format!("\"{name}\":\"/");
            let starts = memchr::memmem::find_iter(piece, key.as_bytes());
            found.extend(
                starts.filter_map(|at| Some(text::field(&piece[at..], name)?.as_str()?.into())),
            );
        }
        Ok(())
    });
    found
}

/// The largest go first, so that the cores finish together.
pub fn on_all_cores<T: Send>(
    mut records: Vec<&Record>,
    work: impl Fn(&Record) -> T + Sync,
) -> Vec<(&Record, T)> {
    records.sort_by_key(|record| record.size);
    let pending = Mutex::new(records);
    let worker = || {
        let taken = std::iter::from_fn(|| pending.lock().ok()?.pop());
        taken
            .map(|record| (record, work(record)))
            .collect::<Vec<_>>()
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..std::thread::available_parallelism().map_or(1, Into::into))
            .map(|_| scope.spawn(worker))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    outcomes.sort_by_key(|(record, _)| &record.path);
    outcomes
}
