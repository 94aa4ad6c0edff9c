//! Gives a client's module the means to look at its settings, and to record what it finds.

use std::io;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_platform::log::debug;

use super::report::{Fault, Findings, Gap};
use super::route::FOREIGN;
use super::trial::Trial;
use super::{Channel, Layers, Route};
use crate::Agent;
use crate::clients::paths_from;
use crate::install::Setup;

/// The one problem of an agent that `init` has not set up.
const NOT_INSTALLED: &str = "hushgate's hooks are not in its settings; run `hushgate init`";

/// An examination of one agent, with what its module has found so far.
pub struct Checkup {
    pub(super) agent: &'static dyn Agent,
    /// The set-up for the project that the user is in.
    setup: Setup,
    pub(super) depth: Depth,
    pub(super) trial: Trial,
    pub(super) findings: Findings,
}

/// How far a checkup goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// It reads the settings, and runs nothing.
    SettingsOnly,
    /// It also runs the client, to ask for its version.
    Full,
}

impl Checkup {
    /// Has `agent`'s module examine its settings. No route is tried yet.
    pub(super) fn of(agent: &'static dyn Agent, setup: &Setup, depth: Depth) -> io::Result<Self> {
        let mut checkup = Self {
            agent,
            setup: setup.clone(),
            depth,
            trial: Trial::new(&setup.context)?,
            findings: Findings::default(),
        };

        match agent.examine(&mut checkup) {
            Err(error) => checkup.fault(Layers::Every, error.to_string()),
            Ok(()) if checkup.findings.settings.is_none() => {
                debug!("found no hooks of hushgate's", agent = agent.name());
                checkup.findings.faults.clear();
                checkup.findings.notes.clear();
                checkup.fault(Layers::Every, NOT_INSTALLED.to_owned());
            }
            Ok(()) => {}
        }
        Ok(checkup)
    }

    /// Returns the user's environment and working directory.
    pub(crate) fn context(&self) -> &Context {
        &self.setup.context
    }

    /// Returns the project's root, or else the working directory.
    pub(crate) fn project(&self) -> &Path {
        match &self.setup.project {
            Some(root) => root,
            None => &self.setup.context.directory,
        }
    }

    /// Returns the root of the scratch project in which the routes are tried.
    pub(crate) fn scratch(&self) -> &Path {
        self.trial.folder()
    }

    /// Lists the project's and the user's settings that can switch hooks off, highest rank first.
    pub(crate) fn hook_settings(&self) -> Vec<PathBuf> {
        let names = &self.agent.files().hook_settings;
        let mut paths = paths_from(self.project(), names.project);
        if let Some(folder) = self.agent.folder(self.context()) {
            paths.extend(paths_from(&folder, names.user));
        }
        paths
    }

    /// Lists the managed, the project's and the user's set-up, which is their rank in most clients.
    pub(crate) fn setups(&self) -> Vec<Setup> {
        let user = Setup {
            project: None,
            managed: None,
            ..self.setup.clone()
        };

        let mut setups = vec![Setup {
            managed: Some("/".into()),
            ..user.clone()
        }];
        // In the home folder, a project's settings would be the user's.
        if Some(self.project()) != self.context().home() {
            setups.push(Setup {
                project: Some(self.project().to_owned()),
                ..user.clone()
            });
        }
        setups.push(user);
        setups
    }

    /// Returns `program`, which the settings of `setup` name, or why it must not be run.
    ///
    /// A cloned repository can name any program in its settings, so of those only this one is run.
    pub(crate) fn vetted(&self, setup: &Setup, program: String) -> Result<String, String> {
        if setup.project.is_none() || Path::new(&program) == setup.program {
            return Ok(program);
        }

        debug!("a project's settings name another program, which is not run");
        Err(FOREIGN.to_owned())
    }

    /// Records that the file at `path` wires hushgate in.
    pub(crate) fn installed_in(&mut self, path: &Path) {
        debug!("found hushgate in a client's settings", path = path);
        self.findings.settings = Some(path.to_owned());
    }

    /// Records a way to try a layer. Of those that cover a channel, the report names the first.
    pub(crate) fn route(&mut self, route: Route) {
        self.findings.routes.push(route);
    }

    /// Records that no layer of this client can cover `channel`.
    pub(crate) fn gap(&mut self, channel: Channel, reason: &'static str) {
        self.findings.gaps.push(Gap { channel, reason });
    }

    /// Records something that the user should know, and that breaks nothing.
    pub(crate) fn note(&mut self, note: &str) {
        self.findings.notes.push(note.to_owned());
    }

    /// Records a problem, which keeps `layers` from working.
    pub(crate) fn fault(&mut self, layers: Layers, reason: String) {
        self.findings.faults.push(Fault { layers, reason });
    }

    /// Records that the setting `key` in the file at `path` switches `layers` off.
    pub(crate) fn switched_off(&mut self, layers: Layers, path: &Path, key: &str) {
        let file = self.context().shorten(path);
        self.fault(layers, format!("{key} in {file} switches the hooks off"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::gemini::Gemini;
    use crate::doctor::obstacles;
    use crate::testing::Project;

    const USERS_SETTINGS: &str = "../home/.gemini/settings.json";

    #[test]
    fn a_switch_is_an_obstacle_only_once_there_are_hooks() {
        let project = Project::new();
        let setup = project.setup();
        project.write(USERS_SETTINGS, r#"{"hooksConfig": {"enabled": false}}"#);
        assert_eq!(obstacles(&Gemini, &setup).unwrap(), [NOT_INSTALLED]);

        Gemini.install(&setup).unwrap().apply().unwrap();

        let reason = "hooksConfig.enabled in ~/.gemini/settings.json switches the hooks off";
        assert_eq!(obstacles(&Gemini, &setup).unwrap(), [reason]);
    }

    #[test]
    fn broken_settings_are_an_obstacle() {
        let project = Project::new();
        project.write(USERS_SETTINGS, "{");

        let found = obstacles(&Gemini, &project.setup()).unwrap();

        assert_eq!(found.len(), 1);
        assert!(found[0].contains("its syntax is broken"));
    }

    #[test]
    fn only_a_project_is_held_to_this_program() {
        let project = Project::new();
        let checkup = Checkup::of(&Gemini, &project.setup(), Depth::SettingsOnly).unwrap();
        let setups = checkup.setups();

        let other = setups
            .iter()
            .map(|setup| checkup.vetted(setup, "./other".to_owned()));
        let is_run: Vec<bool> = other.map(|program| program.is_ok()).collect();

        assert_eq!(is_run, [true, false, true]);
        assert!(
            checkup
                .vetted(&setups[1], "/bin/hushgate".to_owned())
                .is_ok()
        );
    }

    #[test]
    fn the_home_folder_is_no_project() {
        let project = Project::new();
        let mut setup = project.setup();
        setup.project = project.context.home().map(Path::to_owned);

        let checkup = Checkup::of(&Gemini, &setup, Depth::SettingsOnly).unwrap();

        assert!(checkup.setups().iter().all(|setup| setup.project.is_none()));
    }
}
