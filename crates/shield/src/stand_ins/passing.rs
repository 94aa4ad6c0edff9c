//! Decides when the agent gets a real value. Every other value is withheld.
//!
//! There are four decisions, and all are made here:
//!
//! - [`StandIns::admit`] judges the values in sources and variables, and
//!   [`StandIns::is_passing`] gives its answer for one occurrence.
//! - [`StandIns::pass_if_new`] judges a value that the agent has written.
//! - [`StandIns::is_copy_passing`] judges a copy of a withheld value in another file.
//! - [`StandIns::is_known_in_ordinary`] judges a secret in a file that is no source so far.
//!
//! Security property: a value passes only for a [`PassReason`], and only this module can add to the
//! values that pass.

use std::collections::HashSet;
use std::path::Path;

use hushgate_formats::holds;
use hushgate_formats::usage::UsedFor;
use hushgate_inventory::Error;
use hushgate_platform::log::{self, Name, debug};
use percent_encoding::percent_decode;

use super::StandIns;
use super::credentials::SHORTEST_HIDDEN;
use super::scanned_file::{Occurrence, ScannedFile};
use super::state::Mark;

/// How many values of the agent's ordinary files one run remembers.
const MOST_REMEMBERED: usize = 10_000;

/// The keys whose real values the agent gets.
#[derive(Default)]
pub struct Exemptions {
    /// The keys that a person named with `--pass`.
    pub named: Vec<String>,
    /// The keys of the agent's own login. They count only outside the project.
    pub login: Vec<String>,
}

/// Why the agent gets a real value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PassReason {
    /// A person named its key.
    Named,
    /// The agent needs it to reach its model.
    AgentsLogin,
    /// It is the password of a database on this machine, and has never been withheld.
    LoopbackDatabase,
    /// Git's index has it in the same file, so a stand-in would hide nothing.
    InGit,
    /// The agent wrote it, and nothing else is known to have had it.
    WrittenByAgent,
}

impl PassReason {
    /// Returns the words that follow "keeps its real value, because".
    fn text(self) -> &'static str {
        match self {
            Self::Named => "you passed it",
            Self::AgentsLogin => "it is the agent's own login",
            Self::LoopbackDatabase => "it is for a database on loopback",
            Self::InGit => "git has it, where the agent can read it",
            Self::WrittenByAgent => "the agent wrote it",
        }
    }

    /// Tells whether the agent has the value anyway, so that nothing is gained by withholding it.
    fn is_known_to_agent(self) -> bool {
        matches!(self, Self::InGit | Self::WrittenByAgent)
    }
}

/// The exemptions, and the values that have passed.
pub(super) struct Passing {
    exemptions: Exemptions,
    /// The values that pass wherever they are, each as it is read and as it is written.
    values: HashSet<Vec<u8>>,
    /// The values that come and go in everyday work, which are the agent's own and git's.
    everyday: HashSet<Vec<u8>>,
    /// The values that the agent has written into ordinary files in this run.
    in_agents_files: HashSet<Vec<u8>>,
    /// The values that git has in ordinary files. They stay visible when those files move.
    in_gits_files: HashSet<Vec<u8>>,
}

impl Passing {
    pub(super) fn new(exemptions: Exemptions) -> Self {
        Self {
            exemptions,
            values: HashSet::new(),
            everyday: HashSet::new(),
            in_agents_files: HashSet::new(),
            in_gits_files: HashSet::new(),
        }
    }

    /// Tells whether `value` passes wherever it is.
    pub(super) fn contains(&self, value: &[u8]) -> bool {
        self.values.contains(value)
    }

    /// Tells whether `value` may leave its file without anyone being told.
    pub(super) fn is_everyday(&self, value: &[u8]) -> bool {
        self.everyday.contains(value)
    }

    fn is_named(&self, occurrence: &Occurrence) -> bool {
        self.exemptions.named.contains(&occurrence.key)
    }

    /// Tells whether an `occurrence` is under a key of the agent's login, also as `env.KEY`.
    fn is_login(&self, occurrence: &Occurrence) -> bool {
        let key = occurrence
            .key
            .strip_prefix("env.")
            .unwrap_or(&occurrence.key);
        self.exemptions.login.iter().any(|login| login == key)
    }

    /// Tells whether all that is written at `occurrence` has passed.
    ///
    /// Matches that overlap make one occurrence, whose value is only that of the first.
    fn has_passed(&self, occurrence: &Occurrence) -> bool {
        let raw = occurrence.raw.expose();
        let value = occurrence.value.expose();
        let is_only_the_value = raw == value || percent_decode(raw).eq(value.iter().copied());
        self.contains(value) && (is_only_the_value || self.contains(raw))
    }
}

/// An occurrence, with the file that it is in. The path of a variable is empty.
#[derive(Clone, Copy)]
pub(super) struct Located<'s> {
    pub(super) path: &'s Path,
    pub(super) occurrence: &'s Occurrence,
}

impl<'s> Located<'s> {
    /// Lists the occurrences in `scanned`, which is the file at `path`.
    pub(super) fn all(path: &'s Path, scanned: &'s ScannedFile) -> impl Iterator<Item = Self> {
        let occurrences = scanned.occurrences.iter();
        occurrences.map(move |occurrence| Self { path, occurrence })
    }
}

impl StandIns {
    /// Tells whether the agent gets the real value at an `occurrence` that has been admitted.
    pub(super) fn is_passing(&self, path: &Path, occurrence: &Occurrence) -> bool {
        if self.passing.has_passed(occurrence) {
            return true;
        }
        // Unrelated keys often share a weak value, so each place is judged alone.
        occurrence.is_weak
            && (self.is_for_loopback(path, occurrence) || self.passing.is_named(occurrence))
    }

    /// Tells whether the value at an `occurrence` passes wherever it is.
    pub(super) fn has_passed(&self, occurrence: &Occurrence) -> bool {
        self.passing.has_passed(occurrence)
    }

    /// Tells whether a copy of the withheld `value` stays uncovered in the file at `path`.
    ///
    /// Covering what git has would hide nothing, and the next commit would have the cover.
    pub(super) fn is_copy_passing(&mut self, path: &Path, value: &[u8]) -> bool {
        self.git_has(path, value)
    }

    /// Tells whether the agent knows `value`, which is in the ordinary file at `path`.
    pub(super) fn is_known_in_ordinary(&mut self, path: &Path, value: &[u8]) -> bool {
        if self.passing.is_everyday(value) || self.is_in_agents_file(value) {
            return true;
        }
        let was_withheld = self.state.has(Mark::Withheld(value));
        if self.passing.in_gits_files.contains(value) && !was_withheld {
            return true;
        }
        let is_in_git =
            self.git_has(path, value) || (!was_withheld && self.git_has_in_namesake(path, value));
        if is_in_git {
            self.passing.in_gits_files.insert(value.to_vec());
        }
        is_in_git
    }

    /// Tells whether an agent wrote `value` into an ordinary file, and no shield has withheld it.
    pub(super) fn is_in_agents_file(&self, value: &[u8]) -> bool {
        let is_written = self.passing.in_agents_files.contains(value)
            || self.state.has(Mark::InAgentsFile(value));
        is_written && !self.state.has(Mark::Withheld(value))
    }

    /// Lets a `value` that the agent has written into an ordinary file stay as it wrote it.
    pub(super) fn note_in_agents_file(&mut self, value: &[u8]) {
        // One that git has must be hidden once git has it no more.
        let is_anothers =
            self.passing.in_gits_files.contains(value) || self.passing.contains(value);
        // What it sees only covered it cannot have written.
        if !is_anothers && self.copy_matcher().copies(value).is_empty() {
            self.passing.in_agents_files.insert(value.to_vec());
        }
    }

    /// Remembers for later runs what the agent has written into ordinary files.
    pub(crate) fn remember_agents_files(&mut self) -> Result<(), Error> {
        let values = self.passing.in_agents_files.iter().take(MOST_REMEMBERED);
        self.state
            .remember(values.map(|value| Mark::InAgentsFile(value)))
    }

    /// Judges occurrences that were found together: each passes, or is withheld.
    ///
    /// When this returns, the broker's snapshot has every value that is withheld.
    pub(super) fn admit(&mut self, found: &[Located]) -> Result<(), Error> {
        let mut used_elsewhere = HashSet::new();
        for Located { occurrence, .. } in found {
            withhold_from_log(occurrence);
            if occurrence.used_for == UsedFor::Other {
                used_elsewhere.insert(occurrence.value.expose());
            }
        }

        for &Located { path, occurrence } in found {
            if occurrence.is_weak {
                self.credentials.note_weak(occurrence.value.expose());
            }
            let Some(reason) = self.reason_to_pass(path, occurrence, &used_elsewhere) else {
                continue;
            };
            if !reason.is_known_to_agent() && self.holds_a_withheld_value(occurrence) {
                debug!(
                    "did not pass a key, because it holds another key's withheld value",
                    path = path,
                    key = Name(&occurrence.key),
                );
                continue;
            }
            self.passed.insert(occurrence.key.clone(), reason.text());
            self.pass(path, occurrence, reason);
        }

        let mut hidden = Vec::new();
        for &located in found {
            if !self.is_passing(located.path, located.occurrence) {
                log_stand_in(located);
                hidden.push(located);
            }
        }
        let withheld = self.withhold(&hidden);
        // Even after an error, the values that have just passed must not be masked any more.
        self.publish();
        withheld
    }

    /// Returns the first reason to let an `occurrence` pass, unless it has passed already.
    ///
    /// `used_elsewhere` has the values that were found with it, and are not for a database.
    fn reason_to_pass(
        &mut self,
        path: &Path,
        occurrence: &Occurrence,
        used_elsewhere: &HashSet<&[u8]>,
    ) -> Option<PassReason> {
        if self.passing.is_named(occurrence) {
            return Some(PassReason::Named);
        }
        if self.passing.has_passed(occurrence) {
            return None;
        }

        // Inside, the agent could give the name of its login to any value.
        let is_inside = self.is_inside(path);
        if self.passing.is_login(occurrence) && !is_inside {
            return Some(PassReason::AgentsLogin);
        }
        if self.is_adopted(path) && self.is_in_agents_file(occurrence.raw.expose()) {
            return Some(PassReason::WrittenByAgent);
        }

        if self.is_for_loopback(path, occurrence) {
            let value = occurrence.value.expose();
            let has_other_use =
                used_elsewhere.contains(value) || self.state.has(Mark::Withheld(value));
            if occurrence.is_weak || !has_other_use {
                return Some(PassReason::LoopbackDatabase);
            }
        }

        if is_inside && self.git_has(path, occurrence.raw.expose()) {
            return Some(PassReason::InGit);
        }
        None
    }

    /// Tells whether an `occurrence` is for a database on loopback, and was never hidden there.
    ///
    /// Otherwise the agent could get a password by changing the host beside its stand-in.
    fn is_for_loopback(&self, path: &Path, occurrence: &Occurrence) -> bool {
        let key = &occurrence.key;
        occurrence.used_for == UsedFor::LocalDatabase
            && !self.state.has(Mark::Pinned { path, key })
            && !self.was_hidden_in(path, occurrence)
    }

    /// Tells whether an `occurrence` has grown over another key's value, which is withheld.
    fn holds_a_withheld_value(&self, occurrence: &Occurrence) -> bool {
        let raw = occurrence.raw.expose();
        self.credentials.values().any(|other| {
            let value = other.value.expose();
            let is_anothers = !other.stand_in.keys.contains(&occurrence.key)
                && value != occurrence.value.expose();
            let is_within =
                value.len() >= SHORTEST_HIDDEN && value.len() < raw.len() && holds(raw, value);
            is_anothers
                && is_within
                && !self.passing.contains(value)
                && !self.credentials.is_weak(value)
        })
    }

    /// Lets the agent see a value that it wrote into the source at `path`, if nothing else has it.
    pub(super) fn pass_if_new(&mut self, path: &Path, occurrence: &Occurrence) {
        let value = occurrence.value.expose();
        let mut sealed = self.inventory.sealed.iter();
        let is_known = self.passing.contains(value)
            || sealed.any(|sealed| sealed.raw.expose() == value)
            || self.snapshot().hides(value)
            || self.state.has(Mark::Withheld(value));
        let was_there = self
            .views
            .last_bytes(path)
            .is_some_and(|old| holds(old, value));

        if !is_known && !was_there {
            self.pass(path, occurrence, PassReason::WrittenByAgent);
        }
    }

    /// Lets the value at an `occurrence` pass. Call [`Self::publish`] afterwards.
    fn pass(&mut self, path: &Path, occurrence: &Occurrence, reason: PassReason) {
        debug!(
            "let a key keep its real value",
            path = path,
            key = Name(&occurrence.key),
            because = reason.text(),
        );
        let value = occurrence.value.expose();
        if reason.is_known_to_agent() {
            self.passing.everyday.insert(value.to_vec());
        } else if occurrence.is_weak {
            // It passes in this place only, where `is_passing` finds the reason again.
            return;
        }

        for text in [value, occurrence.raw.expose()] {
            if self.passing.values.insert(text.to_vec()) {
                self.credentials.note_change();
            }
        }
    }
}

/// Keeps the value at an `occurrence` out of the diagnostic log, unless it is an everyday word.
pub(super) fn withhold_from_log(occurrence: &Occurrence) {
    if !occurrence.is_weak {
        log::withhold(&occurrence.key, occurrence.value.expose());
        log::withhold(&occurrence.key, occurrence.raw.expose());
    }
}

fn log_stand_in(Located { path, occurrence }: Located) {
    let because = if occurrence.used_for == UsedFor::LocalDatabase {
        "it is for loopback, but was withheld before, has another use, or holds another value"
    } else {
        "nothing lets it pass"
    };
    debug!(
        "gave a key a stand-in",
        path = path,
        key = Name(&occurrence.key),
        is_weak = occurrence.is_weak,
        because = because,
    );
}

#[cfg(test)]
mod tests;
