//! Which secrets an agent gets a stand-in for, and what each stands for.
//!
//! Security property: a value passes only if a person named it, it is the agent's own login, the agent can read it from
//! git or wrote it itself, or it is a loopback database's password that this project's shield has never withheld.

mod authorship;
mod copies;
mod credentials;
mod edits;
mod finder;
mod keeping;
mod origins;
#[doc(hidden)]
pub mod recovery;
mod references;
mod scanned_file;
mod sealing;
mod shared;
mod snapshot;
mod state;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushgate_core::Secret;
use hushgate_formats::Format;
use hushgate_formats::spans;
use hushgate_formats::usage::Purpose;
use hushgate_inventory::format;
use hushgate_inventory::kept::{Kept, Record};
use hushgate_inventory::{Context, Error, Inventory, files, git};

use self::copies::{CopyMatcher, Staged};
#[doc(hidden)]
pub use self::copies::{Uncovered, ValueCopy};
use self::credentials::Pair;
use self::finder::Finder;
use self::keeping::Held;
use self::scanned_file::{Occurrence, ScannedFile};
pub use self::shared::Shared;
pub use self::snapshot::{Snapshot, StandIn};
use self::state::ShieldState;
use hushgate_formats::holds;

pub type Environment = BTreeMap<OsString, OsString>;

/// The keys whose real values the agent gets.
#[derive(Default)]
pub struct Exemptions {
    pub named: Vec<String>,
    /// These count only outside the project.
    pub login: Vec<String>,
}

const IS_NOT_TEXT: &str =
    "it holds a value and is not text, so it cannot be shown; save it as UTF-8";
const IS_IN_GIT: &str = "git has it, where the agent can read it";

pub struct StandIns {
    inventory: Inventory,
    root: PathBuf,
    /// Sources whose names do not tell that they are.
    listed: BTreeMap<PathBuf, Format>,
    passes: Exemptions,
    memory: ShieldState,
    rules: hushgate_inventory::rules::Rulebook,
    finder: Finder,
    passing: HashSet<Vec<u8>>,
    /// Of the values that pass, those that come and go in everyday work: the agent's own, and git's.
    unreported: HashSet<Vec<u8>>,
    /// The values that are too common to cover.
    weak: HashSet<Vec<u8>>,
    /// By stand-in.
    pairs: BTreeMap<String, Pair>,
    /// The folders that the agent can change.
    writable: Vec<PathBuf>,
    git: git::Layout,
    /// `None` where no agent can change a file, as for `run --broker`.
    kept: Option<Kept>,
    /// The values and the covers that each file has had.
    records: HashMap<PathBuf, Record>,
    held: HashMap<PathBuf, Held>,
    staged: Option<Staged>,
    /// Each source as it last was, and its view.
    views: HashMap<PathBuf, (Secret, Vec<u8>)>,
    caught_up: Instant,
    table: Option<Arc<Snapshot>>,
    needles: Option<Arc<CopyMatcher>>,
    /// Counts the changes to `needles`.
    generation: u64,
    pub(crate) pair_lists: crate::released::PairLists,
    /// Why each key that has no stand-in has none.
    pub passed: BTreeMap<String, &'static str>,
}

impl StandIns {
    pub fn new(inventory: Inventory, passes: Exemptions) -> Result<Self, Error> {
        let context = inventory.context();
        let root = context.project_root();
        let configured = inventory.policy().files().map(|path| {
            (
                path.clone(),
                Format::of_path(path)
                    .filter(|&format| format != Format::KeyFile)
                    .unwrap_or(Format::Unknown),
            )
        });
        let listed = format::credential_files(context)
            .into_iter()
            .chain(configured)
            .collect();
        let (memory, finder) = (
            ShieldState::open(context, &root)?,
            Finder::new(&inventory.keys, inventory.policy()),
        );
        Ok(Self {
            rules: hushgate_inventory::rules::Rulebook::open(&inventory)?,
            inventory,
            root,
            listed,
            passes,
            memory,
            finder,
            passing: HashSet::new(),
            unreported: HashSet::new(),
            weak: HashSet::new(),
            pairs: BTreeMap::new(),
            writable: Vec::new(),
            git: git::Layout::default(),
            kept: None,
            records: HashMap::new(),
            held: HashMap::new(),
            staged: None,
            views: HashMap::new(),
            caught_up: Instant::now(),
            table: None,
            needles: None,
            generation: 0,
            pair_lists: Default::default(),
            passed: BTreeMap::new(),
        })
    }

    pub fn share(self) -> Shared {
        Shared::new(self)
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

    pub(crate) fn withheld_values(&self) -> impl Iterator<Item = &Pair> {
        self.pairs.values()
    }

    fn format(&self, path: &Path) -> Option<Format> {
        let by_name = || Format::of_path(path).filter(|_| !self.is_gits_own(path));
        self.listed.get(path).copied().or_else(by_name)
    }

    pub fn is_source(&self, path: &Path) -> bool {
        self.format(path).is_some() || self.git.is_config(path)
    }

    fn is_env_file(&self, path: &Path) -> bool {
        matches!(self.format(path), Some(Format::Dotenv | Format::Envrc))
    }

    /// Whether the file is a source only by a name such as `talk.key`, which other kinds of files have too.
    #[doc(hidden)]
    pub fn is_named_like_a_key(&self, path: &Path) -> bool {
        self.format(path) == Some(Format::KeyFile)
    }

    /// Whether the file is in one of git's folders, where a name such as `a.env` is a branch's.
    #[doc(hidden)]
    pub fn is_gits_own(&self, path: &Path) -> bool {
        self.git.below_folder(path).is_some()
    }

    /// Asks git where it keeps the repositories of `folders`.
    #[doc(hidden)]
    pub fn find_repositories(&mut self, folders: &[PathBuf]) {
        self.git = git::Layout::of(folders);
    }

    /// Returns where git's own files are.
    #[doc(hidden)]
    pub fn git_layout(&self) -> &git::Layout {
        &self.git
    }

    /// Whether a person lets the env file at `link` lead to `target`, outside the project.
    #[doc(hidden)]
    pub fn may_follow(&self, link: &Path, target: &Path) -> bool {
        let is_listed = |file: &PathBuf| {
            !file.is_symlink() && file.canonicalize().is_ok_and(|file| file == target)
        };
        self.inventory.policy().files().any(is_listed)
            || hushgate_inventory::trust::is_link_trusted(self.context(), link, target)
    }

    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.listed.keys()
    }

    /// Makes the `target` of a source's `link` a source too.
    pub fn follow(&mut self, link: &Path, target: PathBuf) {
        if let Some(format) = self.format(link).filter(|_| link != target) {
            // It stays a source if the agent removes the link. If this fails, so does keeping its values.
            let _ = self.change_record(&target, |record| record.set_link(link));
            self.listed.insert(target, format);
        }
    }

    /// Judges all that is known at the start together, then puts stand-ins into `environment` and each of `files`.
    pub fn begin(
        &mut self,
        environment: &mut Environment,
        files: &mut [(PathBuf, Vec<u8>)],
    ) -> Result<(), Error> {
        environment
            .retain(|name, value| !hushgate_formats::classify::is_environment_record(name, value));
        let variables = self.sight_environment(environment);
        let sightings = files
            .iter()
            .map(|(path, bytes)| self.sight_file(path, bytes))
            .collect::<Result<Vec<_>, _>>()?;
        let in_files = files.iter().map(|(path, _)| path.as_path()).zip(&sightings);
        self.admit(&Vec::from_iter(
            variables
                .iter()
                .map(|(_, sighting)| (Path::new(""), sighting))
                .chain(in_files),
        ))?;
        for (name, sighting) in variables {
            let value = self
                .render(Path::new(""), &sighting)
                .split_off(name.len() + 1);
            environment.insert(name, OsString::from_vec(value));
        }
        for ((path, bytes), mut sighting) in files.iter_mut().zip(sightings) {
            // A file may have a copy of a value that was first seen just now.
            if self.shows_a_copy(&self.render(path, &sighting)) {
                sighting = self.sight_file(path, bytes)?;
                self.admit(&[(path, &sighting)])?;
            }
            *bytes = self
                .render_file(path, bytes, &sighting)?
                .unwrap_or_default();
        }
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
        let last = self
            .views
            .get(path)
            .filter(|(known, _)| known.expose() == bytes)
            .map(|(_, view)| view.clone());
        if let Some(view) = last.filter(|view| !self.shows_a_copy(&files::decode_source(view))) {
            return Ok(view);
        }
        let sighting = self.sight_file(path, bytes)?;
        self.admit(&[(path, &sighting)])?;
        let view = self.render_file(path, bytes, &sighting)?;
        view.ok_or_else(|| Error::Unusable {
            path: path.to_owned(),
            reason: IS_NOT_TEXT.to_owned(),
        })
    }

    fn shows_a_copy(&mut self, view: &[u8]) -> bool {
        !self.copy_matcher().copies(view).is_empty()
    }

    /// Keeps a source's values and returns its view, or `None` if that would change what is not text.
    fn render_file(
        &mut self,
        path: &Path,
        bytes: &[u8],
        sighting: &ScannedFile,
    ) -> Result<Option<Vec<u8>>, Error> {
        let text = self.render(path, sighting);
        let is_text =
            || files::decodes_exactly(bytes) && (sighting.is_env_file || files::is_text(&text));
        let view = if text == *files::decode_source(bytes) {
            bytes.to_vec()
        } else if is_text() {
            files::encode_like(bytes, &text)
        } else {
            return Ok(None);
        };
        self.keep(path, bytes, sighting)?;
        self.views
            .insert(path.to_owned(), (Secret::new(bytes), view.clone()));
        Ok(Some(view))
    }

    fn render(&self, path: &Path, ScannedFile { text, spots, .. }: &ScannedFile) -> Vec<u8> {
        let hidden = spots.iter().filter(|spot| !self.is_passing(path, spot));
        spans::replaced(
            text,
            hidden
                .map(|spot| {
                    (
                        spot.range.clone(),
                        self.memory.fake(&text[spot.range.clone()]),
                    )
                })
                .collect(),
        )
        .to_vec()
    }

    /// Stands for a key in any file of one name, whatever its value is.
    fn name_mark(path: &Path, key: &str) -> Vec<u8> {
        [
            path.file_name().unwrap_or_default().as_encoded_bytes(),
            b"\0",
            key.as_bytes(),
        ]
        .concat()
    }

    fn is_local(&self, path: &Path, spot: &Occurrence) -> bool {
        spot.used_for == Purpose::LocalDatabase
            && !self.memory.was_withheld(&Self::name_mark(path, &spot.key))
            && !self.was_hidden_in(path, spot)
    }

    fn is_passing(&self, path: &Path, spot: &Occurrence) -> bool {
        // Unrelated keys often share a weak value, so each place is judged alone.
        self.has_passed(spot)
            || (spot.is_weak
                && (self.is_local(path, spot) || self.passes.named.contains(&spot.key)))
    }

    /// Whether all that is written at `spot` passes. Matches that overlap make one spot, with the value of the first.
    fn has_passed(&self, spot: &Occurrence) -> bool {
        let raw = spot.raw.expose();
        let value = spot.value.expose();
        let is_only_the_value =
            raw == value || percent_encoding::percent_decode(raw).eq(value.iter().copied());
        self.passing.contains(value) && (is_only_the_value || self.passing.contains(raw))
    }

    /// Whether `spot` has grown over another key's value, which a shield has withheld.
    fn holds_a_withheld_value(&self, spot: &Occurrence) -> bool {
        let raw = spot.raw.expose();
        let others = self
            .withheld_values()
            .filter(|pair| !pair.keys.contains(&spot.key))
            .map(|pair| pair.real.expose());
        let mut longer = others.filter(|value| {
            value.len() >= 8 && value.len() < raw.len() && *value != spot.value.expose()
        });
        longer.any(|value| {
            holds(raw, value) && !self.passing.contains(value) && !self.weak.contains(value)
        })
    }

    fn admit(&mut self, sightings: &[(&Path, &ScannedFile)]) -> Result<(), Error> {
        let spots = || {
            sightings.iter().flat_map(|&(path, sighting)| {
                sighting
                    .spots
                    .iter()
                    .map(move |spot| (path, sighting, spot))
            })
        };
        let foreign: HashSet<&[u8]> = spots()
            .filter(|(.., spot)| spot.used_for == Purpose::Other)
            .map(|(.., spot)| spot.value.expose())
            .collect();
        for (path, sighting, spot) in spots() {
            let value = spot.value.expose();
            let is_inside = path.starts_with(&self.root) || self.is_writable(path);
            if spot.is_weak && self.weak.insert(value.to_vec()) {
                self.needles = None;
            }
            let reason = match () {
                () if self.passes.named.contains(&spot.key) => "you passed it",
                () if self.has_passed(spot) => continue,
                () if self.passes.login.contains(&spot.key) && !is_inside => {
                    "it is the agent's own login"
                }
                () if self.is_local(path, spot)
                    && (spot.is_weak
                        || !(foreign.contains(value) || self.memory.was_withheld(value))) =>
                {
                    "it is for a database on loopback"
                }
                () if is_inside && self.git_has(path, &sighting.text[spot.range.clone()]) => {
                    IS_IN_GIT
                }
                () => continue,
            };
            if reason != IS_IN_GIT && self.holds_a_withheld_value(spot) {
                continue;
            }
            self.passed.insert(spot.key.clone(), reason);
            if reason == IS_IN_GIT {
                self.unreported.insert(value.to_vec());
            }
            if !spot.is_weak || reason == IS_IN_GIT {
                self.pass(spot);
            }
        }
        let hidden: Vec<_> = spots()
            .filter(|(path, _, spot)| !self.is_passing(path, spot))
            .collect();
        self.memory
            .remember(hidden.iter().map(|(.., spot)| spot.value.expose()))?;
        self.learn_rules(hidden.iter().map(|(path, _, spot)| (*path, *spot)))?;
        hidden.into_iter().for_each(|(_, sighting, spot)| {
            self.withhold(&sighting.text[spot.range.clone()], spot)
        });
        Ok(())
    }

    fn pass(&mut self, spot: &Occurrence) {
        for text in [&spot.value, &spot.raw] {
            if self.passing.insert(text.expose().to_vec()) {
                (self.table, self.needles) = (None, None);
            }
        }
    }
}
