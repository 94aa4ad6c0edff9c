//! Gathers the secrets that a history may hold, and finds or scrubs them in one of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use hushgate_inventory::{Context, Error, Injection, Inventory, Key, sources_below};
use hushgate_platform::log::{self, Name, debug};
use hushgate_redact::Masker;

use super::{Record, database, file};

/// The first and the last time at which something was seen.
pub type Period = (SystemTime, SystemTime);

/// When each key was seen in a file, by the position of the key in [`Secrets::keys`].
pub type Sightings = BTreeMap<usize, Period>;

/// Widens `period` so that it takes in `other`.
pub fn widen(period: &mut Period, other: Period) {
    let (first, last) = other;
    period.0 = period.0.min(first);
    period.1 = period.1.max(last);
}

/// Records that the key at position `key` was seen at `time`.
pub(super) fn note_sighting(sightings: &mut Sightings, key: usize, time: SystemTime) {
    let moment = (time, time);
    widen(sightings.entry(key).or_insert(moment), moment);
}

/// The secrets to look for in a history.
pub struct Secrets {
    /// The keys of those secrets.
    pub keys: Vec<Key>,
    /// A masker whose labels are positions in `keys`, because two projects may use one name.
    pub(super) masker: Masker,
}

impl Secrets {
    /// Loads the secrets that apply here, and those of the `projects` at any depth.
    ///
    /// It also returns the errors of the sources that could not be read.
    pub fn load(
        context: &Context,
        mut projects: BTreeSet<PathBuf>,
    ) -> Result<(Self, Vec<Error>), Error> {
        // One project's path may hold a value that only a later project shows to be secret.
        let _hold = log::hold();

        let mut inventory = Inventory::load(context.clone(), Injection::None)?;
        projects.insert(context.directory.clone());

        let mut failures = Vec::from_iter(inventory.search_afresh().err());
        for project in &projects {
            if let Err(error) = inventory.add_project(project) {
                failures.push(error);
            }
        }
        for project in &projects {
            if context.home().is_some_and(|home| home.starts_with(project)) {
                debug!("did not search below a folder that holds the home folder");
                continue;
            }
            failures.extend(inventory.add_whole_project(project).err());
            for path in sources_below(project, usize::MAX) {
                if let Err(error) = inventory.add_file(&path) {
                    failures.push(error);
                }
            }
        }

        let (keys, masker) = inventory.numbered(|key| !is_in_a_projects_path(key, &projects));
        Ok((Self { keys, masker }, failures))
    }

    /// Tells which secrets are in the file of `record`, and when they were written.
    pub fn find(&self, record: &Record) -> io::Result<Sightings> {
        let path = &record.path;
        let sightings = if database::is_database(path)? {
            database::find(self, path)?
        } else {
            file::find(self, path)?
        };

        debug!(
            "searched a history's file",
            path = path,
            keys = sightings.len()
        );
        Ok(sightings)
    }

    /// Replaces the secrets in the file of `record` in one step, and checks that they are gone.
    pub fn scrub(&self, record: &Record) -> io::Result<()> {
        if database::is_database(&record.path)? {
            database::scrub(self, &record.path)?;
        } else {
            file::scrub(self, record)?;
        }
        debug!("rewrote a history's file", path = record.path);

        if self.find(record)?.is_empty() {
            return Ok(());
        }
        Err(io::Error::other(
            "a secret is left that cannot be replaced safely; delete the file",
        ))
    }
}

/// Returns whether the value of `key` is a part of the path of one of `projects`.
///
/// A password that is the project's name is all over a history, also where the client needs it.
fn is_in_a_projects_path(key: &Key, projects: &BTreeSet<PathBuf>) -> bool {
    let value = String::from_utf8_lossy(key.value.expose());
    let mut paths = projects.iter().map(|project| project.to_string_lossy());

    let is_in_path = paths.any(|path| path.contains(&*value));
    if is_in_path {
        debug!(
            "left a key out of the search for a project's sake",
            key = Name(&key.name)
        );
    }
    is_in_path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::testing::at;
    use crate::testing::Project;

    /// Returns the names of the keys that are loaded with `other` as a further project.
    fn names(project: &Project, other: PathBuf) -> Vec<String> {
        let (secrets, failures) = Secrets::load(&project.context, [other].into()).unwrap();
        assert!(failures.is_empty());
        secrets.keys.iter().map(|key| key.name.clone()).collect()
    }

    #[test]
    fn another_project_is_searched_at_any_depth_but_the_home_folder_is_not() {
        let project = Project::new();
        let home = project.context.home().unwrap();
        project.write(
            "../home/app/a/b/c/d/e/.env",
            "DEEP_TOKEN=madeUpQ7w3Er9Ty1\n",
        );
        let deep = "DEEP_TOKEN".to_owned();

        assert!(names(&project, home.join("app")).contains(&deep));
        assert!(!names(&project, home.to_owned()).contains(&deep));
    }

    #[test]
    fn a_value_that_is_a_projects_name_is_not_looked_for() {
        let project = Project::new();
        let name = "madeUpZx82Cv51Bn";
        project.write(".env.local", &format!("DB_PASSWORD={name}\n"));
        let home = project.context.home().unwrap();
        let password = "DB_PASSWORD".to_owned();

        assert!(names(&project, home.join("other")).contains(&password));
        assert!(!names(&project, home.join(name)).contains(&password));
    }

    #[test]
    fn a_period_runs_from_the_first_sighting_to_the_last() {
        let mut sightings = Sightings::new();

        for seconds in [5, 2, 9, 7] {
            note_sighting(&mut sightings, 3, at(seconds));
        }

        assert_eq!(sightings, Sightings::from([(3, (at(2), at(9)))]));
    }
}
