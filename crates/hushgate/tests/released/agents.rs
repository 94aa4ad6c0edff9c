//! What `hushgate-agents` released.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use hushgate_agents::{
    AGENTS, Agent, agent, claude, doctor, history, install, kit, mask_json, network,
    overwrite_refusal,
};
use hushgate_core::HostRule;
use hushgate_exec::failure::Failure;
use hushgate_redact::{Labels, Masker};
use hushgate_sources::{Context, Key};
use serde_json::Value;

use crate::is;

fn claude_answer(context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
    claude::answer(context, event, input)
}

const _: claude::Claude = claude::Claude;
implements!(claude::Claude: Agent + Send + Sync);

fn doctor_channel_variants(this: doctor::Channel) {
    match this {
        doctor::Channel::Command => {}
        doctor::Channel::FailingCommand => {}
        doctor::Channel::RunningCommand => {}
        doctor::Channel::LargeOutput => {}
        doctor::Channel::FileRead => {}
        doctor::Channel::McpResult => {}
        doctor::Channel::McpError => {}
        doctor::Channel::Prompt => {}
        doctor::Channel::Guard => {}
    }
}

const _: [doctor::Channel; 9] = doctor::Channel::ALL;
const _: fn(doctor::Channel) -> &'static str = doctor::Channel::name;
implements!(doctor::Channel: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

fn doctor_report_literal(
    settings: Option<PathBuf>,
    channels: Vec<doctor::Coverage>,
    problems: Vec<String>,
    notes: Vec<String>,
) -> doctor::Report {
    doctor::Report {
        settings,
        channels,
        problems,
        notes,
    }
}

implements!(doctor::Report: Send + Sync);

fn doctor_coverage_literal(
    channel: doctor::Channel,
    is_covered: bool,
    why: String,
) -> doctor::Coverage {
    doctor::Coverage {
        channel,
        is_covered,
        why,
    }
}

implements!(doctor::Coverage: Send + Sync);

implements!(doctor::Checkup: Send + Sync);

const _: fn(&'static dyn Agent, &install::Setup) -> io::Result<doctor::Report> = doctor::examine;
const _: fn(&'static dyn Agent, &install::Setup) -> io::Result<Vec<String>> = doctor::obstacles;

const _: fn(&Context) -> history::Busy = history::Busy::now;
const _: fn(&history::Busy, &history::Record) -> bool = history::Busy::has;
implements!(history::Busy: Send + Sync);

const _: fn(i64) -> bool = history::is_running;

fn history_history_literal(
    roots: Vec<PathBuf>,
    open_sessions: Vec<String>,
    has_offsets: bool,
) -> history::History {
    history::History {
        roots,
        open_sessions,
        has_offsets,
    }
}

implements!(history::History: Default + Send + Sync);

const _: fn(history::Record) -> &'static dyn Agent = |this| this.agent;
const _: fn(history::Record) -> PathBuf = |this| this.path;
const _: fn(history::Record) -> u64 = |this| this.size;
implements!(history::Record: Clone + Send + Sync);

const _: fn(&'static dyn Agent, &Context) -> (Vec<history::Record>, Vec<(PathBuf, io::Error)>) =
    history::records;

fn history_period(alias: history::Period) -> (SystemTime, SystemTime) {
    alias
}

fn history_sightings(alias: history::Sightings) -> BTreeMap<usize, history::Period> {
    alias
}

const _: fn(&mut history::Period, history::Period) = history::widen;

const _: fn(history::Secrets) -> Vec<Key> = |this| this.keys;
const _: fn(
    &Context,
    BTreeSet<PathBuf>,
) -> Result<(history::Secrets, Vec<hushgate_sources::Error>), hushgate_sources::Error> =
    history::Secrets::load;
const _: fn(&history::Secrets, &history::Record) -> io::Result<history::Sightings> =
    history::Secrets::find;
const _: fn(&history::Secrets, &history::Record) -> io::Result<()> = history::Secrets::scrub;
implements!(history::Secrets: Send + Sync);

const _: fn(&history::Record) -> BTreeSet<PathBuf> = history::projects;

fn history_on_all_cores<T: Send>(
    records: Vec<&history::Record>,
    work: impl Fn(&history::Record) -> T + Sync,
) -> Vec<(&history::Record, T)> {
    history::on_all_cores(records, work)
}

const _: fn(&install::Setup) -> Result<install::Plan, install::InstallError> =
    install::policy::organisation;
const _: fn(&Context, &str, &[HostRule]) -> Result<install::Plan, install::InstallError> =
    install::policy::allow;

const _: fn(install::JsonFile) -> PathBuf = |this| this.path;
const _: fn(&Path) -> Result<install::JsonFile, install::InstallError> = install::JsonFile::open;
const _: fn(&Path, bool) -> Result<install::JsonFile, install::InstallError> =
    install::JsonFile::open_as;
const _: fn(String) -> Result<install::JsonFile, install::InstallError> =
    install::JsonFile::of_text;
const _: fn(&install::JsonFile) -> &str = install::JsonFile::text;
const _: fn(&install::JsonFile) -> bool = install::JsonFile::exists;
const _: fn(&install::JsonFile) -> &Value = install::JsonFile::value;
const _: for<'s> fn(&'s install::JsonFile, &str) -> Option<&'s Value> = install::JsonFile::get;
const _: fn(&mut install::JsonFile, &str, Value) -> Result<(), install::InstallError> =
    install::JsonFile::set;
const _: fn(&mut install::JsonFile, &str, &Value) -> Result<(), install::InstallError> =
    install::JsonFile::replace;
const _: fn(&mut install::JsonFile, &str, Value) -> Result<(), install::InstallError> =
    install::JsonFile::push;
const _: fn(&mut install::JsonFile, &str) -> Result<(), install::InstallError> =
    install::JsonFile::remove;
const _: fn(&install::JsonFile) -> bool = install::JsonFile::is_blank;
const _: fn(&install::JsonFile, &str) -> bool = install::JsonFile::is_empty_at;
const _: fn(&install::JsonFile, &mut install::Plan, Vec<String>) = install::JsonFile::save;
const _: fn(&install::JsonFile, &mut install::Plan, Vec<String>) = install::JsonFile::delete;
implements!(install::JsonFile: Clone + Send + Sync);

const _: fn(&Context) -> io::Result<Option<PathBuf>> = install::keep_program;
const _: fn(&Context) -> io::Result<PathBuf> = install::this_program;

fn install_install_error_variants(this: install::InstallError) {
    match this {
        install::InstallError::File(value) => is::<hushgate_sources::Error>(value),
        install::InstallError::Settings { path, reason } => is::<(PathBuf, String)>((path, reason)),
        install::InstallError::NoHome => {}
        install::InstallError::NotUnicode(value) => is::<PathBuf>(value),
    }
}

implements!(install::InstallError: Debug + Display + From<hushgate_sources::Error> + Send + Sync);
implements!(install::InstallError: std::error::Error);

fn install_setup_literal(
    context: Context,
    project: Option<PathBuf>,
    managed: Option<PathBuf>,
    program: PathBuf,
) -> install::Setup {
    install::Setup {
        context,
        project,
        managed,
        program,
    }
}

implements!(install::Setup: Clone + Send + Sync);

const _: fn(install::Plan) -> Vec<install::Change> = |this| this.changes;
const _: fn(install::Plan) -> Vec<String> = |this| this.warnings;
const _: fn(&install::Plan) -> Result<(), hushgate_sources::Error> = install::Plan::apply;
implements!(install::Plan: Default + Send + Sync);

const _: fn(install::Change) -> PathBuf = |this| this.path;
const _: fn(install::Change) -> Vec<String> = |this| this.summary;
implements!(install::Change: Send + Sync);

fn kit_kit_literal(
    settings: Vec<PathBuf>,
    extensions: Vec<PathBuf>,
    login_files: Vec<PathBuf>,
    login_keys: Vec<String>,
) -> kit::Kit {
    kit::Kit {
        settings,
        extensions,
        login_files,
        login_keys,
    }
}

const _: fn(&dyn Agent, &Context) -> kit::Kit = kit::Kit::of;
implements!(kit::Kit: Default + Send + Sync);

const _: fn(&str) -> Vec<String> = network::warnings;
const _: fn(&Masker, &mut Value, &mut Labels) -> bool = mask_json;
const _: fn(&Context, &str) -> Result<Option<String>, Failure> = overwrite_refusal;

fn agent_name<T: Agent>(this: &T) -> &'static str {
    Agent::name(this)
}

fn agent_title<T: Agent>(this: &T) -> &'static str {
    Agent::title(this)
}

fn agent_folder<T: Agent>(this: &T, context: &Context) -> Option<PathBuf> {
    Agent::folder(this, context)
}

fn agent_install<T: Agent>(
    this: &T,
    setup: &install::Setup,
) -> Result<install::Plan, install::InstallError> {
    Agent::install(this, setup)
}

fn agent_uninstall<T: Agent>(
    this: &T,
    setup: &install::Setup,
) -> Result<install::Plan, install::InstallError> {
    Agent::uninstall(this, setup)
}

fn agent_hook<T: Agent>(this: &T, context: Context, arguments: &[OsString]) -> ExitCode {
    Agent::hook(this, context, arguments)
}

fn agent_examine<T: Agent>(
    this: &T,
    checkup: &mut doctor::Checkup,
) -> Result<(), install::InstallError> {
    Agent::examine(this, checkup)
}

fn agent_history<T: Agent>(this: &T, context: &Context) -> history::History {
    Agent::history(this, context)
}

fn agent_is_present<T: Agent>(this: &T, context: &Context) -> bool {
    Agent::is_present(this, context)
}

/// A caller's own implementation, with only the methods that were required.
struct OwnAgent;

impl Agent for OwnAgent {
    fn name(&self) -> &'static str {
        unreachable!("only compiled")
    }

    fn title(&self) -> &'static str {
        unreachable!("only compiled")
    }

    fn folder(&self, _: &Context) -> Option<PathBuf> {
        unreachable!("only compiled")
    }

    fn install(&self, _: &install::Setup) -> Result<install::Plan, install::InstallError> {
        unreachable!("only compiled")
    }

    fn uninstall(&self, _: &install::Setup) -> Result<install::Plan, install::InstallError> {
        unreachable!("only compiled")
    }

    fn hook(&self, _: Context, _: &[OsString]) -> ExitCode {
        unreachable!("only compiled")
    }

    fn examine(&self, _: &mut doctor::Checkup) -> Result<(), install::InstallError> {
        unreachable!("only compiled")
    }

    fn history(&self, _: &Context) -> history::History {
        unreachable!("only compiled")
    }
}

const _: &dyn Agent = &OwnAgent;
implements!(dyn Agent: Sync);

const _: [&dyn Agent; 6] = AGENTS;
const _: fn(&str) -> Option<&'static dyn Agent> = agent;

#[test]
fn each_released_agent_is_found_by_its_name() {
    let names = ["claude", "codex", "cursor", "gemini", "copilot", "opencode"];
    assert_eq!(AGENTS.map(Agent::name), names);
    for name in names {
        assert_eq!(agent(name).map(Agent::name), Some(name));
    }
}
