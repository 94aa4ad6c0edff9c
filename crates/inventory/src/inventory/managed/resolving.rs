//! Gives the managed keys that a command needs their values.
//!
//! Security property: a key whose manager fails is left unset. It gets neither its reference nor
//! what the tool has printed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::PathBuf;

use hushgate_core::quote::printable;
use hushgate_core::{Secret, managed};
use hushgate_formats::Format;
use hushgate_formats::classify::Class;
use hushgate_platform::log::{self, Cause, Name, debug};

use super::{Managed, Recipe, Template};
use crate::inventory::{Inventory, Source, injection};
use crate::managers::launcher::Launcher;
use crate::managers::memory::{Memory, Record, Shelf};
use crate::managers::{self, Demand, Exported, Failures, Outcome, Problem, Request, Session};
use crate::rules::Rulebook;
use crate::{Error, WarningKind};

/// How many keys one message names.
const MOST_NAMED: usize = 8;

const NO_PRIVATE_KEY: &str = "no dotenvx private key opens it; put the key into .env.keys, or \
                              export it as DOTENV_PRIVATE_KEY";

/// The names of the keys that each file has a message for, by the file and the message.
type Grouped = BTreeMap<(PathBuf, String), Vec<String>>;

impl Inventory {
    /// Asks the managers for the trusted keys in `demand`, and warns of the untrusted ones.
    ///
    /// Even after an error, each key that could be resolved has its value.
    #[doc(hidden)]
    pub fn resolve_references(
        &mut self,
        session: &Session,
        demand: Demand,
    ) -> Result<(), Failures> {
        let _hold = log::hold();
        let mut lines = Vec::new();
        match self.resolve_wanted(session, demand) {
            Ok(failed) => {
                for ((path, reason), names) in failed {
                    let file = self.context.shorten(&path);
                    lines.push(format!("{file}: no value for {}: {reason}", listed(&names)));
                }
            }
            Err(error) => lines.push(error.to_string()),
        }
        if lines.is_empty() {
            return Ok(());
        }

        let masker = self.masker();
        for line in &mut lines {
            *line = printable(&masker.text(line));
        }
        Err(Failures(lines))
    }

    /// Resolves what a shield's command gets, and returns a masked line for each failure.
    ///
    /// What an untrusted ciphertext holds is forgotten. An agent can encrypt a guess, and must not
    /// learn from what gets hidden whether it was right.
    #[doc(hidden)]
    pub fn resolve_for_shield(&mut self, projects: &[PathBuf]) -> Vec<String> {
        self.forget_untrusted();
        let demand = Demand {
            exported: Exported::Wins,
            writable: projects,
            ..Demand::default()
        };
        match self.resolve_references(&Session::default(), demand) {
            Ok(()) => Vec::new(),
            Err(Failures(lines)) => lines,
        }
    }

    fn forget_untrusted(&mut self) {
        let trusted = self.trusted_keys();
        for (managed, is_trusted) in self.managed.all.iter().zip(trusted) {
            let Some(opened) = managed.opened.as_ref().filter(|_| !is_trusted) else {
                continue;
            };
            // Only one key goes, so a value stays if it is also known in another way.
            let position = self.keys.iter().position(|key| {
                key.is_internal()
                    && key.name == managed.name
                    && key.value.expose() == opened.expose()
            });
            if let Some(position) = position {
                self.keys.remove(position);
            }
        }
    }

    /// Does the work of [`Self::resolve_references`], and returns the keys that failed.
    fn resolve_wanted(&mut self, session: &Session, demand: Demand) -> Result<Grouped, Error> {
        let earlier = session.values().clone();
        self.mask_records(&earlier)?;

        let wanted = self.wanted(demand);
        let wanted = self.trusted_among(wanted);
        let needed = self.with_inputs(&wanted);
        let outcomes = self.fetch(&needed, session, demand);

        let mut failed = Grouped::new();
        let mut records = Vec::new();
        for position in needed {
            let managed = &self.managed.all[position];
            match self.value_for(managed, &outcomes) {
                Ok(value) => records.extend(self.give_value(position, value)?),
                Err(reason) => {
                    let name = managed.name.clone();
                    debug!("a manager gave no value", key = Name(&name));
                    let names = failed.entry((managed.path.clone(), reason)).or_default();
                    names.push(name.clone());
                    if self.in_force(&name) == Some(position) {
                        self.variables.remove(&name);
                    }
                }
            }
        }
        self.remember_resolved(session, records);
        Ok(failed)
    }

    /// Lists the managed keys that a manager must be asked for.
    ///
    /// Behind a broker, a key takes the stand-in that the environment has for it.
    fn wanted(&mut self, demand: Demand) -> BTreeSet<usize> {
        let mut wanted = BTreeSet::new();
        if !self.has_references() {
            return wanted;
        }
        let folders = self.context.project_folders(&self.context.directory);
        let usual = injection::env_files_in(&folders);
        let remembered = Memory::of(&self.context).recall(Shelf::Resolved);
        for (position, managed) in self.managed.all.iter().enumerate() {
            let name = &managed.name;
            let is_asked_for = demand.only.is_none_or(|only| only.contains(name));
            if !is_asked_for || self.in_force(name) != Some(position) {
                continue;
            }

            let exported = self.exported_value(managed).map(Secret::new);
            let is_exported = self.context.environment.contains_key(OsStr::new(name));
            let is_empty = is_exported && self.context.variable(name).is_none();
            // The environment's stand-ins are for the usual files, and not for another stage's.
            let is_usual = managed.is_command() || usual.contains(&managed.path);
            match exported {
                Some(stand_in) if self.context.is_brokered() && is_usual => {
                    self.variables.insert(name.clone(), stand_in);
                }
                None if is_empty && self.context.is_brokered() => {
                    self.variables.insert(name.clone(), Secret::new(""));
                }
                Some(value) if demand.exported == Exported::Wins => {
                    debug!("the environment has a managed key", key = Name(name));
                    // What `hushgate env` has exported does not differ from the file's value.
                    let record = Record::new(name.as_bytes(), managed.kind(), value.expose());
                    if is_usual && remembered.iter().any(|old| old.is_like(&record)) {
                        self.variables.insert(name.clone(), value);
                    }
                }
                _ => {
                    wanted.insert(position);
                }
            }
        }
        wanted
    }

    /// Returns those of the `wanted` keys that are trusted, and warns of the others.
    fn trusted_among(&mut self, mut wanted: BTreeSet<usize>) -> BTreeSet<usize> {
        if wanted.is_empty() {
            return wanted;
        }
        let trusted = self.trusted_keys();
        let mut untrusted: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for &position in &wanted {
            let Managed { name, path, .. } = &self.managed.all[position];
            if !trusted[position] {
                debug!("a managed key is not trusted", key = Name(name));
                untrusted
                    .entry(path.clone())
                    .or_default()
                    .push(name.clone());
            }
        }

        for (path, names) in untrusted {
            let option = match Format::of_path(&path) {
                Some(_) if path.starts_with(self.context.project_root()) => String::new(),
                _ => format!(" --env-file {}", self.context.shorten(&path)),
            };
            let message = format!(
                "the reference or ciphertext of {} is new or has changed, so it is left as it is \
                 until you run `hushgate trust{option}`",
                listed(&names)
            );
            self.warn(WarningKind::Untrusted, &path, message);
        }
        wanted.retain(|&position| trusted[position]);
        wanted
    }

    /// Returns the `wanted` keys with all that they are made from.
    fn with_inputs(&self, wanted: &BTreeSet<usize>) -> BTreeSet<usize> {
        let mut needed = wanted.clone();
        for (position, managed) in self.managed.all.iter().enumerate().rev() {
            if needed.contains(&position) {
                needed.extend(managed.inputs());
            }
        }
        needed
    }

    /// Makes the requests of the `needed` keys, and returns their outcomes by their identities.
    fn fetch(
        &self,
        needed: &BTreeSet<usize>,
        session: &Session,
        demand: Demand,
    ) -> HashMap<String, Outcome> {
        let mut requests: Vec<&Request> = Vec::new();
        for &position in needed {
            if let Recipe::Fetch(request, _) = &self.managed.all[position].recipe {
                requests.push(request);
            }
        }
        let mut outcomes = HashMap::new();
        if requests.is_empty() {
            return outcomes;
        }

        let withheld = self.withheld_from_tools();
        let mut allowed = Vec::new();
        for request in requests {
            let Some(variable) = withheld.stopping(request.tool()) else {
                allowed.push(request);
                continue;
            };
            let problem = Problem::new(format!(
                "was not started, because the exported {variable} is the one in a project's env \
                 file; if that is meant, run `hushgate trust`"
            ));
            outcomes.insert(request.identity(), Err(problem));
        }

        let launcher = Launcher::new(&self.context, demand.writable, &withheld.names);
        outcomes.extend(session.fetch(&allowed, &launcher, demand.is_cancelled));
        outcomes
    }

    /// Returns a way to start the user's own tools, on which the `writable` folders have no say.
    #[doc(hidden)]
    pub fn launcher(&self, writable: &[PathBuf]) -> Launcher {
        Launcher::new(&self.context, writable, &self.named_by_env_files())
    }

    /// Returns the value of `managed`, or the words that say why it has none.
    fn value_for(
        &self,
        managed: &Managed,
        outcomes: &HashMap<String, Outcome>,
    ) -> Result<Secret, String> {
        let (request, field) = match &managed.recipe {
            Recipe::Fetch(request, field) => (request, field.as_deref()),
            Recipe::Decrypt(None) => return Err(NO_PRIVATE_KEY.to_owned()),
            Recipe::Decrypt(Some(template)) | Recipe::Compose(template) => {
                return self.composed(template);
            }
        };
        let value = match outcomes.get(&request.identity()) {
            Some(Ok(output)) => managers::value_in(request, field, output.expose()),
            Some(Err(problem)) => Err(problem.clone()),
            None => Err(Problem::new("could not be run")),
        };
        value.map_err(|problem| format!("`{}` {}", request.tool(), problem.words))
    }

    fn composed(&self, template: &Template) -> Result<Secret, String> {
        for input in template.managed_inputs() {
            let input = &self.managed.all[input];
            if input.resolved.is_none() {
                return Err(format!("it needs {}", input.label()));
            }
        }
        match template.expand(|input| self.managed.all[input].resolved.as_ref()) {
            Some(value) if !value.expose().contains(&0) => Ok(value),
            _ => Err("it has a zero byte, or grows past 8 MiB".to_owned()),
        }
    }

    /// Makes `value` that of the managed key at `position`. Returns its record if it is a secret.
    fn give_value(&mut self, position: usize, value: Secret) -> Result<Option<Record>, Error> {
        let managed = self.managed.all[position].clone();
        let name = &managed.name;
        let kind = managed.kind();
        if managed.inputs().is_empty() {
            self.note_names(name, value.expose());
        }

        let mut key = self.judge_managed(name, kind, value.expose(), &[]);
        key.source = Source::File(managed.path.clone());
        key.is_listed = false;
        for reference in self.keys.iter_mut().filter(|key| managed.is(key)) {
            key.is_listed |= std::mem::take(&mut reference.is_listed);
        }
        let is_secret = key.class() != Class::Setting;
        self.push(key)?;
        debug!(
            "resolved a key",
            key = Name(name),
            manager = managed.manager()
        );

        if self.in_force(name) == Some(position) {
            self.variables.insert(name.clone(), value.clone());
        }
        if matches!(managed.recipe, Recipe::Fetch(Request::Sops(_), _)) {
            self.variables
                .retain(|name, _| !managed::is_sops_metadata(name));
        }
        let record = Record::new(name.as_bytes(), kind, value.expose());
        self.managed.all[position].resolved = Some(value);
        Ok(is_secret.then_some(record))
    }

    /// Remembers the values for the hooks, and their names for the rules.
    fn remember_resolved(&mut self, session: &Session, records: Vec<Record>) {
        if records.is_empty() {
            return;
        }
        // A value's first name must be the trusted one, and not one that it is copied to later.
        if let Err(error) = Rulebook::open(self) {
            debug!("cannot enter the resolved values", cause = Cause(&error));
        }

        let mut values = session.values();
        values.retain(|old| !records.iter().any(|new| new.is_like(old)));
        values.extend(records.iter().cloned());
        drop(values);

        if let Err(error) = Memory::of(&self.context).add(Shelf::Resolved, records) {
            let message = format!(
                "cannot be used ({error}), so hooks will not know the values that managers gave"
            );
            self.warn(WarningKind::Unavailable, "shared memory".as_ref(), message);
        }
    }
}

/// Lists the first few `names`, and counts the others.
fn listed(names: &[String]) -> String {
    let (named, others) = names.split_at(names.len().min(MOST_NAMED));
    match others.len() {
        0 => named.join(", "),
        count => format!("{} and {count} more", named.join(", ")),
    }
}
