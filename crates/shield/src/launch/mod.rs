//! Takes `hushgate shield` from its arguments to a running sandbox, and sums the run up.
//!
//! [`run`] has the steps in their order. It prints nothing: what the person should know comes as a
//! [`Notice`] before the command starts, and as a [`Summary`] when it has ended.
//!
//! Security property: the environment and the files that the sandbox is given have their stand-ins
//! before the sandbox exists, and if any step fails, the command does not run.

mod agent;
mod error;
mod lasting;
mod op_run;
mod saved;
mod secrets;
mod setup;
mod shown;
mod summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hushgate_inventory::rules::Recall;

pub use self::agent::AgentHome;
use self::agent::AgentPaths;
pub use self::error::Error;
use self::lasting::conversations::Conversations;
pub use self::lasting::conversations::position_of_client;
use self::lasting::{OwnHome, preferences};
use self::secrets::Substituted;
pub use self::secrets::check_passed;
use self::setup::{Brought, packages};
use self::shown::Shown;
pub use self::summary::{KeysByFile, Summary};
use crate::briefing::{self, Setting};
use crate::broker::Broker;
use crate::relay::{self, Relay};
use crate::sandbox::{self, Plan, Start, inputs};
use crate::stand_ins::{Exemptions, HistorySearch, StandIns};

/// Where the sandbox finds the certificates that it is to trust, among them the broker's.
const BUNDLE: &str = "/run/hushgate/ca.pem";

/// What a person wants a shield to run, and on which terms.
pub struct Request {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The keys whose real values the command gets.
    pub passed: Vec<String>,
    /// The only hosts that the command may reach, if it is confined to some.
    pub only_hosts: Option<Vec<HostRule>>,
    /// More files and folders to show, read-only.
    pub readable: Vec<PathBuf>,
    /// More folders to treat like the project.
    pub writable: Vec<PathBuf>,
    /// The agent whose settings and login the command gets.
    pub agent: Option<AgentHome>,
    /// The names in a project that steer any agent or hushgate, which the command may not change.
    pub protected_names: Vec<&'static str>,
}

/// Something that the person is told before the command starts.
pub enum Notice<'n> {
    /// This file had stand-ins, and has its values again.
    ValuesReturned(&'n Path),
    /// A source or a config cannot be used, as this masked line says.
    Warning(&'n str),
    /// This link leads out of the project, and is left out until it is trusted.
    UntrustedLink(&'n Path),
    /// The person is asked this. The answer stays `None` if nobody is there to give one.
    Question(&'n str, &'n mut Option<bool>),
    /// It is settled which keys have stand-ins, and which pass.
    KeysSettled(&'n StandIns),
}

/// Runs the command of `request` in a shield, and waits for it to end.
pub fn run(
    mut request: Request,
    context: &Context,
    notify: &mut dyn FnMut(Notice),
) -> Result<Summary, Error> {
    // Choose the folders that the command may change, and the agent's own files.
    let home = home_folder(context)?;
    let saved_keys = saved::apply(&mut request, context, notify)?;
    let projects = inputs::projects(context, &context.project_root(), &request.writable)?;
    let agent = AgentPaths::of(request.agent.as_ref(), context);
    let brought = Brought::find(context, &projects, &agent);

    // Find the secrets, and give them stand-ins in the environment and in the user's settings.
    let exemptions = Exemptions {
        named: [request.passed.clone(), saved_keys].concat(),
        login: agent.login_keys.clone(),
    };
    let mut found = secrets::find(context, &home, &projects, exemptions, notify)?;
    let for_op = found.files_for_op.clone();
    let own_home = OwnHome {
        inside: home.clone(),
        outside: shown::make_own_home(&found.stand_ins)?,
    };
    let mut settings = agent.settings.clone();
    settings.extend(brought.make_sources(&mut found.stand_ins));
    let Substituted {
        mut stand_ins,
        mut environment,
        mut files,
    } = found.substitute(context, &projects, settings)?;
    check_passed(&stand_ins, &request.passed)?;
    let only_hosts = request.only_hosts.clone();
    let git_terms = relay::Terms::settle(&stand_ins, &projects, only_hosts, notify)?;
    notify(Notice::KeysSettled(&stand_ins));

    // Add what lasts from earlier runs. The sandbox has the projects' files themselves.
    preferences::carry_over(&agent, &own_home, &mut files);
    packages::pin_pnpm_store(context, &projects[0], &mut files);
    let conversations = Conversations::of(request.agent.as_ref(), &context.directory, &own_home);
    if let Some(conversations) = &conversations {
        files.extend(conversations.asked_for(&request.command, &stand_ins));
    }
    files.retain(|(path, _)| !sandbox::is_in_a_project(path, &projects));
    let inventory = &stand_ins.inventory;
    let unmasked = inventory.recall.list_for_shield(&inventory.keys);
    if !unmasked.is_empty() {
        files.push((Recall::IN_SHIELD.into(), unmasked.into()));
    }
    let absent_at_start = stand_ins.absent_keys();
    let stand_ins = stand_ins.share();

    // Start the broker, and point the command at it.
    let broker = Broker::start(&stand_ins, request.only_hosts.clone())?;
    broker.direct(&mut environment, BUNDLE.as_ref());
    environment.insert(Context::SHIELD.into(), "1".into());
    files.push((BUNDLE.into(), broker.bundle.clone()));
    files.extend(op_run::install(&for_op, &mut environment));
    files.extend(briefing::files(&Setting {
        project: &projects[0],
        agent: agent::with_own_settings(request.agent.as_ref(), &projects),
        is_confined: request.only_hosts.is_some(),
    }));

    // Choose what else the sandbox shows, and run the command in it.
    let mut shown = Shown::choose(&request, &agent, context, &home, &projects)?;
    shown.read_only.extend(brought.read_only);
    shown.layered.extend(brought.layered);
    let began = SystemTime::now();
    let mut plan = Plan {
        projects,
        home,
        own_home: own_home.outside.clone(),
        read_only: shown.read_only,
        hidden: shown.hidden,
        layered: shown.layered,
        writable_files: shown.writable_files,
        environment,
        start: Start {
            directory: context.directory.clone(),
            command: request.command,
            files,
            confined_port: request.only_hosts.map(|_| broker.port),
        },
    };
    let _relay = Relay::start(git_terms, context, &stand_ins, &mut plan, notify);
    let history = HistorySearch::start(&stand_ins);
    let finished =
        sandbox::run_protecting(plan, &request.protected_names, &stand_ins, |listener| {
            broker.serve(listener)
        })?;

    let mut summary = Summary::of(
        finished,
        &mut stand_ins.lock(),
        &absent_at_start,
        history,
        broker,
    );
    summary.conversation = conversations.and_then(|all| all.held_since(began));
    Ok(summary)
}

fn home_folder(context: &Context) -> Result<PathBuf, Error> {
    match context.home() {
        Some(home) if home.is_absolute() => Ok(home.to_owned()),
        _ => Err(Error::NoHome),
    }
}
