//! Finds out what really protects an agent, by sending a made-up secret through its hooks as its settings run them.

mod channel;
mod hooks;
mod route;
mod trial;

use std::io;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;

pub use self::channel::Channel;
pub(crate) use self::channel::{COMMANDS, RESULTS};
pub(crate) use self::route::{HOOKS, Route, program_in};
use self::trial::Trial;
pub(crate) use self::trial::{PRINTING, SENDING, SHOWN};
use crate::Agent;
use crate::clients::paths_from;
use crate::install::{Setup, on_path};

pub(crate) const EVERY_LAYER: &[&str] = &["*"];

pub struct Report {
    /// The file that wires hushgate in, if any does.
    pub settings: Option<PathBuf>,
    pub channels: Vec<Coverage>,
    /// What breaks the protection.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

pub struct Coverage {
    pub channel: Channel,
    pub is_covered: bool,
    /// The layer that covers it, or the reason that none does.
    pub why: String,
}

/// What an agent's module has found so far.
pub struct Checkup {
    agent: &'static dyn Agent,
    /// For the project that the user is in.
    setup: Setup,
    trial: Trial,
    may_run_client: bool,
    settings: Option<PathBuf>,
    routes: Vec<Route>,
    /// Each with the layers that it switches off.
    faults: Vec<(&'static [&'static str], String)>,
    gaps: Vec<(Channel, &'static str)>,
    notes: Vec<String>,
}

pub fn examine(agent: &'static dyn Agent, setup: &Setup) -> io::Result<Report> {
    Ok(read_settings(agent, setup, true)?.report())
}

/// What the settings alone show to be in the hooks' way. Nothing is run.
pub fn obstacles(agent: &'static dyn Agent, setup: &Setup) -> io::Result<Vec<String>> {
    Ok(read_settings(agent, setup, false)?
        .faults
        .into_iter()
        .map(|(_, reason)| reason)
        .collect())
}

fn read_settings(
    agent: &'static dyn Agent,
    setup: &Setup,
    may_run_client: bool,
) -> io::Result<Checkup> {
    let (settings, routes, faults, gaps, notes) = Default::default();
    let trial = Trial::new(&setup.context)?;
    let mut checkup = Checkup {
        agent,
        setup: setup.clone(),
        trial,
        may_run_client,
        settings,
        routes,
        faults,
        gaps,
        notes,
    };
    match agent.examine(&mut checkup) {
        Err(error) => checkup.fault(EVERY_LAYER, error.to_string()),
        Ok(()) if checkup.settings.is_none() => {
            checkup.faults = vec![(
                EVERY_LAYER,
                "hushgate's hooks are not in its settings; run `hushgate init`".to_owned(),
            )];
            checkup.notes.clear();
        }
        Ok(()) => {}
    }
    Ok(checkup)
}

impl Checkup {
    pub(crate) fn context(&self) -> &Context {
        &self.setup.context
    }

    pub(crate) fn project(&self) -> &Path {
        self.setup
            .project
            .as_deref()
            .unwrap_or(&self.setup.context.directory)
    }

    /// Lists the project's and the user's settings that can switch the hooks off, highest rank first.
    pub(crate) fn hook_settings(&self) -> Vec<PathBuf> {
        let names = &self.agent.files().hook_settings;
        let mut paths = paths_from(self.project(), names.project);
        if let Some(folder) = self.agent.folder(self.context()) {
            paths.extend(paths_from(&folder, names.user));
        }
        paths
    }

    pub(crate) fn scratch(&self) -> &Path {
        self.trial.folder()
    }

    /// Managed, project and user, which is the order of their rank in most clients.
    pub(crate) fn setups(&self) -> Vec<Setup> {
        let user = Setup {
            project: None,
            managed: None,
            ..self.setup.clone()
        };
        let project = Some(self.project().to_owned())
            .filter(|project| Some(project.as_path()) != self.context().home());
        let project = project.map(|project| Setup {
            project: Some(project),
            ..user.clone()
        });
        [
            Some(Setup {
                managed: Some("/".into()),
                ..user.clone()
            }),
            project,
            Some(user),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(crate) fn installed_in(&mut self, path: &Path) {
        self.settings = Some(path.to_owned());
    }

    pub(crate) fn route(&mut self, route: Route) {
        self.routes.push(route);
    }

    pub(crate) fn gap(&mut self, channel: Channel, reason: &'static str) {
        self.gaps.push((channel, reason));
    }

    pub(crate) fn note(&mut self, note: &str) {
        self.notes.push(note.to_owned());
    }

    pub(crate) fn fault(&mut self, layers: &'static [&'static str], reason: String) {
        self.faults.push((layers, reason));
    }

    pub(crate) fn switched_off(&mut self, layers: &'static [&'static str], path: &Path, key: &str) {
        self.fault(
            layers,
            format!(
                "{key} in {} switches the hooks off",
                self.context().shorten(path)
            ),
        );
    }

    pub(crate) fn needs_version(&mut self, oldest: &str, layers: &'static [&'static str]) {
        let numbers = |text: &str| {
            text.split('.')
                .map_while(|part| part.split('-').next()?.parse().ok())
                .collect::<Vec<u32>>()
        };
        let client = on_path(self.context(), self.agent.name())
            .filter(|_| self.settings.is_some() && self.may_run_client);
        let Some(client) = client else { return };
        let printed = self
            .trial
            .run(&[client.display().to_string(), "--version".to_owned()], "")
            .unwrap_or_default();
        match printed
            .split_whitespace()
            .find(|word| numbers(word).len() >= 3)
        {
            Some(version) if numbers(version) < numbers(oldest) => {
                self.fault(
                    layers,
                    format!(
                        "version {} is too old; upgrade to {oldest} or later",
                        version.trim_end_matches('.')
                    ),
                );
            }
            Some(_) => {}
            None => self.note(&format!(
                "the client did not tell its version, which must be {oldest} or later"
            )),
        }
    }

    /// A cloned repository can name any program in its settings, so of those only this one is run.
    pub(crate) fn vetted(&self, setup: &Setup, program: String) -> Result<String, String> {
        let is_vetted = setup.project.is_none() || Path::new(&program) == setup.program;
        if is_vetted {
            Ok(program)
        } else {
            Err(route::FOREIGN.to_owned())
        }
    }

    fn report(self) -> Report {
        let mut problems: Vec<String> = self
            .faults
            .iter()
            .map(|(_, reason)| reason.clone())
            .collect();
        let fault = |layer: &str| {
            let found = self
                .faults
                .iter()
                .find(|(layers, _)| *layers == EVERY_LAYER || layers.contains(&layer));
            found.map(|(_, reason)| reason.clone())
        };
        let mut outcomes = Vec::new();
        for route in &self.routes {
            let failure = fault(route.layer).or_else(|| {
                let reason = format!("{}: {}", route.layer, route.follow(&self.trial).err()?);
                problems.extend((!problems.contains(&reason)).then(|| reason.clone()));
                Some(reason)
            });
            outcomes.push((route, failure));
        }
        let coverage = |channel: Channel| {
            let outcomes = outcomes
                .iter()
                .filter(|(route, _)| route.channels.contains(&channel));
            let gap = self
                .gaps
                .iter()
                .find(|(gap, _)| *gap == channel)
                .map(|(_, reason)| (*reason).to_owned());
            let (is_covered, why) = match outcomes.min_by_key(|(_, failure)| failure.is_some()) {
                Some((route, failure)) => (
                    failure.is_none(),
                    failure.clone().unwrap_or(route.layer.to_owned()),
                ),
                None => (false, gap.or_else(|| fault("")).unwrap_or_default()),
            };
            Coverage {
                channel,
                is_covered,
                why,
            }
        };
        Report {
            channels: Channel::ALL.map(coverage).into(),
            settings: self.settings,
            problems,
            notes: self.notes,
        }
    }
}
