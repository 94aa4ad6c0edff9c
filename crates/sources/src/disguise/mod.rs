//! Which secrets an agent gets a stand-in for, and what each stands for.
//!
//! Security property: a value passes only if a person named it, it is the agent's own login, the agent can read it from
//! git or wrote it itself, or it is a loopback database's password that this project's shield has never withheld.

mod copies;
mod credentials;
mod edits;
mod finder;
mod memory;
pub(crate) mod place;
pub(crate) mod reach;
mod sighting;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hushgate_core::Secret;

use self::copies::Needles;
pub use self::copies::holds;
pub use self::credentials::{Pair, Table};
use self::finder::Finder;
use self::memory::Memory;
use self::reach::Use;
use self::sighting::{Sighting, Spot};
use crate::format::{self, Format};
use crate::{Context, Error, Inventory, files};

pub type Environment = BTreeMap<OsString, OsString>;

/// The keys whose real values the agent gets.
#[derive(Default)]
pub struct Passes {
    pub named: Vec<String>,
    /// These count only outside the project.
    pub login: Vec<String>,
}

const IS_IN_GIT: &str = "git has it, where the agent can read it";

pub struct Disguise {
    inventory: Inventory,
    root: PathBuf,
    /// Sources whose names do not tell that they are.
    listed: BTreeMap<PathBuf, Format>,
    passes: Passes,
    memory: Memory,
    rules: crate::rules::Rulebook,
    finder: Finder,
    passing: HashSet<Vec<u8>>,
    /// By stand-in.
    pairs: BTreeMap<String, Pair>,
    /// Each place that a stand-in has had in a file, and the text that it stood for there.
    origins: HashMap<PathBuf, Vec<edits::Origin>>,
    /// Each source as it last was, and its view.
    views: HashMap<PathBuf, (Secret, Vec<u8>)>,
    caught_up: Instant,
    /// For each file that is no source, the covers that it was given and their values.
    covered: HashMap<PathBuf, BTreeMap<Vec<u8>, Secret>>,
    table: Option<Arc<Table>>,
    needles: Option<Arc<Needles>>,
    /// Why each key that has no stand-in has none.
    pub passed: BTreeMap<String, &'static str>,
}

/// One for the file system and the broker.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Disguise>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Disguise> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Disguise {
    pub fn new(inventory: Inventory, passes: Passes) -> Result<Self, Error> {
        let context = inventory.context();
        let root = context.project_root();
        let configured = inventory.policy().files().map(|path| {
            (path.clone(), Format::of_path(path).filter(|&format| format != Format::KeyFile).unwrap_or(Format::Unknown))
        });
        let listed = format::credential_files(context).into_iter().chain(configured).collect();
        let (memory, finder) = (Memory::open(context, &root)?, Finder::new(&inventory.keys, inventory.policy()));
        let (passing, pairs, origins, views, covered, passed) = Default::default();
        Ok(Self {
            rules: crate::rules::Rulebook::open(&inventory)?,
            inventory,
            root,
            listed,
            passes,
            memory,
            finder,
            passing,
            pairs,
            origins,
            views,
            caught_up: Instant::now(),
            covered,
            table: None,
            needles: None,
            passed,
        })
    }

    pub fn share(self) -> Shared {
        Shared(Arc::new(Mutex::new(self)))
    }

    pub fn context(&self) -> &Context {
        self.inventory.context()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The project's own, in hushgate's state folder.
    pub fn folder(&self) -> &Path {
        &self.memory.folder
    }

    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.pairs.values()
    }

    fn format(&self, path: &Path) -> Option<Format> {
        self.listed.get(path).copied().or_else(|| Format::of_path(path))
    }

    pub fn is_source(&self, path: &Path) -> bool {
        self.format(path).is_some() || path.ends_with(".git/config")
    }

    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.listed.keys()
    }

    /// Makes the `target` of a source's `link` a source too.
    pub fn follow(&mut self, link: &Path, target: PathBuf) {
        self.listed.extend(self.format(link).filter(|_| link != target).map(|format| (target, format)));
    }

    /// Judges all that is known at the start together, then puts stand-ins into `environment` and each of `files`.
    pub fn begin(&mut self, environment: &mut Environment, files: &mut [(PathBuf, Vec<u8>)]) -> Result<(), Error> {
        let variables = self.sight_environment(environment);
        let sightings =
            files.iter().map(|(path, bytes)| self.sight_file(path, bytes, false)).collect::<Result<Vec<_>, _>>()?;
        let in_files = files.iter().map(|(path, _)| path.as_path()).zip(&sightings);
        self.admit(&Vec::from_iter(variables.iter().map(|(_, sighting)| (Path::new(""), sighting)).chain(in_files)))?;
        for (name, sighting) in variables {
            let value = self.render(Path::new(""), &sighting).split_off(name.len() + 1);
            environment.insert(name, OsString::from_vec(value));
        }
        files
            .iter_mut()
            .zip(&sightings)
            .for_each(|((path, bytes), sighting)| *bytes = self.render_file(path, bytes, sighting));
        Ok(())
    }

    /// Learns the values that were put into known sources from outside, so that copies of them are covered.
    pub fn catch_up(&mut self, read: impl Fn(&Path) -> Option<Vec<u8>>) {
        if self.caught_up.elapsed() > Duration::from_millis(50) {
            for path in Vec::from_iter(self.views.keys().cloned()) {
                let _ = read(&path).map(|bytes| self.view(&path, &bytes));
            }
            self.caught_up = Instant::now();
        }
    }

    /// A source as the agent sees it.
    pub fn view(&mut self, path: &Path, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        if let Some((_, view)) = self.views.get(path).filter(|(known, _)| known.expose() == bytes) {
            return Ok(view.clone());
        }
        let sighting = self.sight_file(path, bytes, false)?;
        self.admit(&[(path, &sighting)])?;
        Ok(self.render_file(path, bytes, &sighting))
    }

    fn render_file(&mut self, path: &Path, bytes: &[u8], sighting: &Sighting) -> Vec<u8> {
        let text = self.render(path, sighting);
        self.note_origins(path, bytes, sighting, &text);
        let view = if sighting.spots.is_empty() { bytes.to_vec() } else { files::encode_like(bytes, &text) };
        self.views.insert(path.to_owned(), (Secret::new(bytes), view.clone()));
        view
    }

    fn render(&self, path: &Path, Sighting { text, spots, .. }: &Sighting) -> Vec<u8> {
        let hidden = spots.iter().filter(|spot| !self.is_passing(path, spot));
        place::replaced(
            text,
            hidden.map(|spot| (spot.range.clone(), self.memory.fake(&text[spot.range.clone()]))).collect(),
        )
        .to_vec()
    }

    /// Stands for a key in any file of one name, whatever its value is.
    fn name_mark(path: &Path, key: &str) -> Vec<u8> {
        [path.file_name().unwrap_or_default().as_encoded_bytes(), b"\0", key.as_bytes()].concat()
    }

    fn is_local(&self, path: &Path, spot: &Spot) -> bool {
        spot.used_for == Use::LocalDatabase && !self.memory.was_withheld(&Self::name_mark(path, &spot.key))
    }

    fn is_passing(&self, path: &Path, spot: &Spot) -> bool {
        // Unrelated keys often share a weak value, so each place is judged alone.
        self.passing.contains(spot.value.expose())
            || (spot.is_weak && (self.is_local(path, spot) || self.passes.named.contains(&spot.key)))
    }

    fn admit(&mut self, sightings: &[(&Path, &Sighting)]) -> Result<(), Error> {
        let spots = || {
            sightings.iter().flat_map(|&(path, sighting)| sighting.spots.iter().map(move |spot| (path, sighting, spot)))
        };
        let foreign: HashSet<&[u8]> =
            spots().filter(|(.., spot)| spot.used_for == Use::Other).map(|(.., spot)| spot.value.expose()).collect();
        let mut committed = HashMap::new();
        for (path, sighting, spot) in spots() {
            let (value, is_inside) = (spot.value.expose(), path.starts_with(&self.root));
            let mut is_committed = || {
                copies::holds(
                    committed.entry(path).or_insert_with(|| copies::in_git(path)),
                    &sighting.text[spot.range.clone()],
                )
            };
            let reason = match () {
                () if self.passes.named.contains(&spot.key) => "you passed it",
                () if self.passing.contains(value) => continue,
                () if self.passes.login.contains(&spot.key) && !is_inside => "it is the agent's own login",
                () if self.is_local(path, spot)
                    && (spot.is_weak || !(foreign.contains(value) || self.memory.was_withheld(value))) =>
                {
                    "it is for a database on loopback"
                }
                () if is_inside && is_committed() => IS_IN_GIT,
                () => continue,
            };
            self.passed.insert(spot.key.clone(), reason);
            if !spot.is_weak || reason == IS_IN_GIT {
                self.pass(value);
            }
        }
        let hidden: Vec<_> = spots().filter(|(path, _, spot)| !self.is_passing(path, spot)).collect();
        self.memory.remember(hidden.iter().map(|(.., spot)| spot.value.expose()))?;
        self.learn_rules(hidden.iter().map(|(path, _, spot)| (*path, *spot)))?;
        hidden.into_iter().for_each(|(_, sighting, spot)| self.withhold(&sighting.text[spot.range.clone()], spot));
        Ok(())
    }

    fn pass(&mut self, value: &[u8]) {
        self.passing.insert(value.to_vec());
        (self.table, self.needles) = (None, None);
    }
}
