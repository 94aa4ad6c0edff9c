//! What `hushgate-exec` released.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use hushgate_core::OnError;
use hushgate_exec::{
    Captured, Ending, Filter, Injected, Masking, Output, UnknownKey, capture, copy, exit_like,
    expect_short_run, failure, inject, inject_for_agent, report_no_start, run, sandbox,
};
use hushgate_sources::disguise::{Disguise, Environment, Shared};
use hushgate_sources::{Context, Inventory};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::is;

fn failure_failure_new(reason: impl Display) -> failure::Failure {
    failure::Failure::new(reason)
}

const _: fn(&failure::Failure) -> String = failure::Failure::notice;
const _: fn(&str) -> Option<&str> = failure::Failure::in_notice;
implements!(failure::Failure: Clone + Debug + Display + Send + Sync);

fn failure_from(error: impl std::error::Error) -> failure::Failure {
    failure::Failure::from(error)
}

fn failure_attempt<T>(
    work: impl FnOnce() -> Result<T, failure::Failure>,
) -> Result<T, failure::Failure> {
    failure::attempt(work)
}

const _: fn() = failure::silence_panic_messages;
const _: fn(&Context) -> Vec<PathBuf> = sandbox::home::caches;
const _: fn(&Context) -> Vec<PathBuf> = sandbox::home::settings;
const _: fn(&Context, &Path) -> bool = sandbox::home::is_too_wide;
const _: fn(&Context, &Path, &Path) -> Vec<PathBuf> = sandbox::home::programs;

fn sandbox_setting_unfit_variants(this: sandbox::setting::Unfit) {
    match this {
        sandbox::setting::Unfit::NoFolder(value) => is::<PathBuf>(value),
        sandbox::setting::Unfit::TooWide(value) => is::<PathBuf>(value),
    }
}

implements!(sandbox::setting::Unfit: Debug + Display + Send + Sync + std::error::Error);

const _: fn(&Context, &Path, &[PathBuf]) -> Result<Vec<PathBuf>, sandbox::setting::Unfit> =
    sandbox::setting::projects;
const _: fn(&Inventory, &Path) -> Environment = sandbox::setting::environment;
const _: fn(&Context, &mut Disguise, &[PathBuf], Vec<PathBuf>) -> Vec<(PathBuf, Vec<u8>)> =
    sandbox::setting::read_sources;
const _: fn(i32) -> io::Result<ExitCode> = sandbox::inside;
const _: fn(&Path) -> Option<String> = sandbox::old_node;
const _: fn(i32, &[PathBuf], &[OsString]) -> io::Result<Infallible> = sandbox::mount_projects;

fn sandbox_run(
    plan: sandbox::Plan,
    disguise: &Shared,
    serve: impl FnOnce(TcpListener),
) -> io::Result<sandbox::Ended> {
    sandbox::run(plan, disguise, serve)
}

const _: &str = sandbox::INSIDE;
const _: &str = sandbox::MOUNT;

fn sandbox_plan_literal(
    projects: Vec<PathBuf>,
    home: PathBuf,
    own_home: PathBuf,
    read_only: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    layered: Vec<PathBuf>,
    writable_files: Vec<PathBuf>,
    environment: Environment,
    start: sandbox::Start,
) -> sandbox::Plan {
    sandbox::Plan {
        projects,
        home,
        own_home,
        read_only,
        hidden,
        layered,
        writable_files,
        environment,
        start,
    }
}

implements!(sandbox::Plan: Send + Sync);

fn sandbox_start_literal(
    directory: PathBuf,
    command: Vec<OsString>,
    files: Vec<(PathBuf, Vec<u8>)>,
    confined_port: Option<u16>,
) -> sandbox::Start {
    sandbox::Start {
        directory,
        command,
        files,
        confined_port,
    }
}

implements!(sandbox::Start: DeserializeOwned + Send + Serialize + Sync);

fn sandbox_ended_literal(status: ExitStatus, refusals: Vec<String>) -> sandbox::Ended {
    sandbox::Ended { status, refusals }
}

implements!(sandbox::Ended: Send + Sync);

fn captured_literal(ending: Ending, stdout: String, stderr: String, is_cut: bool) -> Captured {
    Captured {
        ending,
        stdout,
        stderr,
        is_cut,
    }
}

implements!(Captured: Send + Sync);

fn ending_variants(this: Ending) {
    match this {
        Ending::Exited(value) => is::<i32>(value),
        Ending::TimedOut => {}
        Ending::Cancelled => {}
    }
}

implements!(Ending: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(Command, &mut Masking, Duration, &AtomicBool) -> io::Result<Captured> = capture;
const _: fn(ExitStatus) -> ! = exit_like;
const _: fn(&str, &io::Error, &str) -> ExitCode = report_no_start;
const _: fn(Command, &mut dyn Filter, bool) -> io::Result<ExitStatus> = run;

fn filter_push<T: Filter>(this: &mut T, output: Output, input: &[u8], out: &mut Vec<u8>) {
    Filter::push(this, output, input, out)
}

fn filter_push_more<T: Filter>(this: &mut T, output: Output, input: &[u8], out: &mut Vec<u8>) {
    Filter::push_more(this, output, input, out)
}

fn filter_pause<T: Filter>(this: &mut T, output: Output, out: &mut Vec<u8>) {
    Filter::pause(this, output, out)
}

fn filter_finish<T: Filter>(this: &mut T, output: Output, out: &mut Vec<u8>) {
    Filter::finish(this, output, out)
}

/// A caller's own implementation, with only the methods that were required.
struct OwnFilter;

impl Filter for OwnFilter {
    fn push(&mut self, _: Output, _: &[u8], _: &mut Vec<u8>) {
        unreachable!("only compiled")
    }

    fn pause(&mut self, _: Output, _: &mut Vec<u8>) {
        unreachable!("only compiled")
    }

    fn finish(&mut self, _: Output, _: &mut Vec<u8>) {
        unreachable!("only compiled")
    }
}

const _: &dyn Filter = &OwnFilter;

const _: fn(Inventory) -> Masking = Masking::new;
const _: fn(failure::Failure, OnError) -> Masking = Masking::failed;
const _: fn(&mut Masking, &[u8]) -> Vec<u8> = Masking::mask_again;
const _: fn(&Masking) -> Option<&failure::Failure> = Masking::withheld;
implements!(Masking: Filter + Send + Sync);

fn output_variants(this: Output) {
    match this {
        Output::Standard => {}
        Output::Error => {}
    }
}

implements!(Output: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

fn injected_literal(overridden: Vec<String>) -> Injected {
    Injected { overridden }
}

implements!(Injected: Send + Sync);

fn unknown_key_variants(this: UnknownKey) {
    match this {
        UnknownKey::Nowhere(value) => is::<String>(value),
        UnknownKey::Elsewhere { key, file } => is::<(String, String)>((key, file)),
    }
}

implements!(UnknownKey: Debug + Display + Send + Sync + std::error::Error);

const _: fn(&mut Command, &Inventory, Option<&[String]>) -> Result<Injected, UnknownKey> = inject;
const _: fn(&mut Command, &Inventory, Option<&[String]>, &mut Vec<String>) -> BTreeSet<String> =
    inject_for_agent;
const _: fn(&mut dyn Filter) -> io::Result<()> = copy;
const _: fn() = expect_short_run;
