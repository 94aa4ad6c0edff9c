//! Finds the secrets at a shield's start, and puts stand-ins in their place.

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, Injection, Inventory, Warning, WarningKind};

use super::{Error, Notice};
use crate::broker::Broker;
use crate::sandbox::inputs;
use crate::stand_ins::{Environment, Exemptions, StandIns};

/// The secrets of a project, before any has its stand-in.
pub(super) struct Found {
    pub stand_ins: StandIns,
    /// The env files with which `op run` can work inside.
    pub files_for_op: Vec<PathBuf>,
    /// The sandbox's environment. It has real values, so only [`Self::substitute`] hands it out.
    environment: Environment,
}

/// What the sandbox is given, with stand-ins.
pub(super) struct Substituted {
    pub stand_ins: StandIns,
    pub environment: Environment,
    /// The first sources and the settings, each as its path and its content.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

/// The secrets as they are once the projects are mended.
struct Loaded {
    inventory: Inventory,
    /// Stand-ins for that inventory which have judged no value, if mending has left such.
    ///
    /// Building them is a good part of a start, and most starts have nothing to mend.
    unused: Option<StandIns>,
}

impl Loaded {
    /// Asks the secret managers for their values. A key that fails is told of, and left unset.
    fn resolve(
        &mut self,
        projects: &[PathBuf],
        exemptions: &mut Exemptions,
        notify: &mut dyn FnMut(Notice),
    ) {
        if !self.inventory.has_references() {
            return;
        }
        self.unused = None;
        for line in self.inventory.resolve_for_shield(projects) {
            notify(Notice::Warning(&line));
        }

        // A project's key is not the agent's login just because it arrives in the environment.
        let resolved = self.inventory.resolved_variables();
        exemptions
            .login
            .retain(|key| !resolved.contains_key(key.as_str()));
    }
}

/// Mends what an earlier shield left in the `projects`, and then finds the secrets.
pub(super) fn find(
    context: &Context,
    home: &Path,
    projects: &[PathBuf],
    mut exemptions: Exemptions,
    notify: &mut dyn FnMut(Notice),
) -> Result<Found, Error> {
    let mut loaded = load_after_mending(context, projects, notify)?;
    loaded.resolve(projects, &mut exemptions, notify);
    let Loaded { inventory, unused } = loaded;
    for line in inventory.warning_lines(concerns_the_shield) {
        notify(Notice::Warning(&line));
    }

    let mut environment = inputs::environment(&inventory, home);
    Broker::clear_proxies(&mut environment);
    let files_for_op = inventory.files_resolved_by_op();

    let mut stand_ins = match unused {
        Some(stand_ins) => stand_ins.with_exemptions(exemptions),
        None => open(inventory, exemptions, projects)?,
    };
    stand_ins.find_repositories(&places_of_repositories(context, projects));
    for link in inputs::untrusted_links(&stand_ins, projects) {
        notify(Notice::UntrustedLink(&link));
    }
    Ok(Found {
        stand_ins,
        files_for_op,
        environment,
    })
}

impl Found {
    /// Reads the first sources and the `settings`, and gives them and the environment stand-ins.
    pub fn substitute(
        self,
        context: &Context,
        projects: &[PathBuf],
        settings: Vec<PathBuf>,
    ) -> Result<Substituted, Error> {
        let Self {
            mut stand_ins,
            mut environment,
            ..
        } = self;

        let mut files = inputs::read_sources(context, &mut stand_ins, projects, settings);
        let mut logins = inputs::read_optional_logins(context);
        logins.retain(|(login, _)| !files.iter().any(|(path, _)| path == login));
        files.extend_from_slice(&logins);
        stand_ins
            .begin(&mut environment, &mut files)
            .map_err(Error::NoStandIns)?;

        // A login in which nothing was found may have a secret that was missed.
        files.retain(|file| !logins.contains(file) || stand_ins.has_kept_values(&file.0));
        Ok(Substituted {
            stand_ins,
            environment,
            files,
        })
    }
}

/// Fails unless each of the keys that a person has `named` was found, and so passes.
pub fn check_passed(stand_ins: &StandIns, named: &[String]) -> Result<(), Error> {
    if named.iter().all(|key| stand_ins.passed.contains_key(key)) {
        Ok(())
    } else {
        Err(Error::UnknownKey)
    }
}

/// Gives their values to the stand-ins that are back in their places, and then loads the secrets.
fn load_after_mending(
    context: &Context,
    projects: &[PathBuf],
    notify: &mut dyn FnMut(Notice),
) -> Result<Loaded, Error> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let mut stand_ins = open(inventory.clone(), Exemptions::default(), projects)?;

    let litter = stand_ins.clear_litter();
    let judges_values = stand_ins.has_stand_ins_on_disk();
    let mended = stand_ins.return_values(Path::new("/"));
    for file in &mended {
        notify(Notice::ValuesReturned(file));
    }

    if !litter.is_empty() || !mended.is_empty() {
        return Ok(Loaded {
            inventory: Inventory::load(context.clone(), Injection::None)?,
            unused: None,
        });
    }
    let unused = if judges_values { None } else { Some(stand_ins) };
    Ok(Loaded { inventory, unused })
}

/// Returns stand-ins that keep the values of the sources in `projects`.
fn open(
    inventory: Inventory,
    exemptions: Exemptions,
    projects: &[PathBuf],
) -> Result<StandIns, Error> {
    let mut stand_ins = StandIns::new(inventory, exemptions)?;
    stand_ins.keep_below(projects).map_err(Error::CannotKeep)?;
    stand_ins.note_compose_files().map_err(Error::CannotKeep)?;
    Ok(stand_ins)
}

fn concerns_the_shield(warning: &Warning) -> bool {
    matches!(
        warning.kind,
        WarningKind::Unavailable | WarningKind::Untrusted
    )
}

/// Returns the folders in which git is asked for its repository.
fn places_of_repositories(context: &Context, projects: &[PathBuf]) -> Vec<PathBuf> {
    let mut places = projects.to_vec();
    // Each costs a run of git, and the working directory is usually the project itself.
    if !places.contains(&context.directory) {
        places.push(context.directory.clone());
    }
    places
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    /// The outcome of the steps up to the sandbox, with the files that got their values back.
    struct Started {
        given: Substituted,
        mended: Vec<PathBuf>,
    }

    fn start(scratch: &Scratch, context: &Context, passed: &[&str]) -> Started {
        let projects = [scratch.path("project")];
        let exemptions = Exemptions {
            named: passed.iter().map(|&key| key.to_owned()).collect(),
            ..Exemptions::default()
        };
        let mut mended = Vec::new();
        let found = find(
            context,
            &scratch.path("home"),
            &projects,
            exemptions,
            &mut |notice| {
                if let Notice::ValuesReturned(file) = notice {
                    mended.push(file.to_owned());
                }
            },
        );
        let given = found.unwrap().substitute(context, &projects, Vec::new());
        Started {
            given: given.unwrap(),
            mended,
        }
    }

    #[test]
    fn only_a_key_that_is_passed_keeps_its_value() {
        let scratch = Scratch::new();
        let mut context = scratch.context();
        for (name, seed) in [("API_KEY", 1), ("SIGNING_KEY", 2), ("HTTPS_PROXY", 3)] {
            context
                .environment
                .insert(name.into(), made_up_value(seed).into());
        }

        let given = start(&scratch, &context, &["SIGNING_KEY"]).given;

        assert_ne!(given.environment[OsStr::new("API_KEY")], *made_up_value(1));
        assert_eq!(
            given.environment[OsStr::new("SIGNING_KEY")],
            *made_up_value(2)
        );
        assert!(!given.environment.contains_key(OsStr::new("HTTPS_PROXY")));
        assert!(check_passed(&given.stand_ins, &["SIGNING_KEY".to_owned()]).is_ok());
        let unknown = check_passed(&given.stand_ins, &["OTHER".to_owned()]);
        assert!(unknown.unwrap_err().is_wrong_call());
    }

    #[test]
    fn stand_ins_that_have_scanned_a_source_are_not_used_again() {
        let scratch = Scratch::new();
        let context = scratch.context();
        let projects = [scratch.path("project")];
        scratch.write("project/.env", format!("API_KEY={}\n", made_up_value(1)));
        let (_, seen) = start(&scratch, &context, &[]).given.files.remove(0);
        let untouched = load_after_mending(&context, &projects, &mut |_| {}).unwrap();
        assert!(untouched.unused.is_some());

        // Under another key the stand-in gets no value, so the file is scanned but not changed.
        let moved = [b"OTHER_", &seen[..]].concat();
        let path = scratch.write("project/.env", &moved);
        let scanned = load_after_mending(&context, &projects, &mut |_| {}).unwrap();

        assert!(scanned.unused.is_none());
        assert_eq!(std::fs::read(path).unwrap(), moved);
    }

    #[test]
    fn a_stand_in_that_is_back_in_its_place_gets_its_value_before_the_secrets_are_found() {
        let scratch = Scratch::new();
        let text = format!("API_KEY={}\n", made_up_value(1));
        let path = scratch.write("project/.env", &text);
        let first = start(&scratch, &scratch.context(), &[]);
        assert!(first.mended.is_empty());
        let (_, seen) = &first.given.files[0];
        assert_ne!(seen, text.as_bytes());
        scratch.write("project/.env", seen);

        let second = start(&scratch, &scratch.context(), &["API_KEY"]);

        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        assert_eq!(second.given.files, [(path.clone(), text.into_bytes())]);
        assert_eq!(second.mended, [path]);
    }
}
