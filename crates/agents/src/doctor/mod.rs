//! Finds out what really protects an agent, by sending a made-up secret through its hooks.
//!
//! A client protects each [`Channel`] with one or more layers, such as its hooks or a plugin. The
//! client's module reads its settings, and adds to a [`Checkup`] what switches a layer off, and a
//! route by which to try each layer. The routes are then run, as the settings would run them, in a
//! scratch project. The outcome is a [`Report`].
//!
//! Security property: a cloned repository can name any program in its settings. Of the programs
//! that a project's settings name, only the one that `init` would write there is run.

mod channel;
mod checkup;
mod hooks;
mod report;
mod route;
mod trial;
mod version;

use std::io;

pub use self::channel::Channel;
pub(crate) use self::channel::{COMMANDS, RESULTS};
pub use self::checkup::Checkup;
use self::checkup::Depth;
pub(crate) use self::report::Layers;
pub use self::report::{Coverage, Report};
pub(crate) use self::route::{HOOKS, Route, program_in};
pub(crate) use self::trial::{PRINTING, SENDING, SHOWN};
use crate::Agent;
use crate::install::Setup;

/// Reads `agent`'s settings, tries each of its layers, and tells what covers each channel.
pub fn examine(agent: &'static dyn Agent, setup: &Setup) -> io::Result<Report> {
    let checkup = Checkup::of(agent, setup, Depth::Full)?;
    Ok(checkup.findings.into_report(&checkup.trial))
}

/// Lists what the settings alone show to be in the hooks' way. Nothing is run.
pub fn obstacles(agent: &'static dyn Agent, setup: &Setup) -> io::Result<Vec<String>> {
    let checkup = Checkup::of(agent, setup, Depth::SettingsOnly)?;
    Ok(checkup.findings.reasons_of_faults())
}
