//! The tool `run_with_env`, which runs a shell command with the project's keys.

use std::num::NonZeroU64;
use std::process::Command;
use std::time::Duration;

use hushgate_exec::{Captured, Ending, Masking};
use hushgate_inventory::audit::Outcome;
use hushgate_inventory::mycnf::Options;
use hushgate_inventory::{Error, Warning, WarningKind};
use hushgate_platform::failure::Failure;
use hushgate_shield::broker::{self, Brokered};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Job;

/// The tool's own arguments.
#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    env_keys: Option<Vec<String>>,
    timeout_ms: Option<NonZeroU64>,
    include_mycnf: Option<bool>,
}

/// Runs the command, and returns the result, which the caller masks once more.
pub fn run(job: &mut Job, arguments: &Arguments) -> Result<Value, Failure> {
    let script = &arguments.command;
    if let Some(event) = &mut job.event {
        event.command = Some(script.clone());
    }
    if let Some(reason) = refusal(job, script)? {
        job.set_outcome(Outcome::Refused);
        return Ok(json!({"error": reason}));
    }

    job.warnings
        .extend(hushgate_agents::network::warnings(script));
    let resolved = job.resolve(arguments.env_keys.as_deref());
    job.warn_of_sources(&[WarningKind::Unavailable]);
    if job.inventory.has_references() {
        let is_untrusted = |warning: &Warning| warning.kind == WarningKind::Untrusted;
        let lines = job.inventory.warning_lines(is_untrusted);
        job.warnings.extend(lines);
    }
    resolved.map_err(|failures| {
        Failure::new(format_args!(
            "{failures}. The command was not run; env_keys can leave that key out"
        ))
    })?;
    job.inventory.add_named_in_command(script)?;

    let mut command = prepare(job, arguments);
    if arguments.include_mycnf == Some(true) {
        let options = Options::load(job.inventory.context())?;
        options.add_credentials(&mut job.inventory)?;
    }
    // It serves until it is dropped.
    let _broker = attach_broker(job, &mut command)?;

    let timeout = super::timeout(arguments.timeout_ms);
    let fetch = hushgate_agents::fetch::of_command(job.inventory.context(), script);
    let mut masking = Masking::new(job.inventory.clone()).with_fetch(fetch);
    let captured = hushgate_exec::capture(command, &mut masking, timeout, job.is_cancelled)
        .map_err(|error| Failure::new(format_args!("the command could not be run: {error}")))?;
    Ok(report(job, captured, timeout))
}

/// Returns why `script` must not run, if there is a reason.
fn refusal(job: &Job, script: &str) -> Result<Option<String>, Failure> {
    let overwrite = hushgate_agents::overwrite_refusal(job.inventory.context(), script)?;
    match job.inventory.escaping_links().pop() {
        Some(link) => Ok(Some(Error::Escapes(link).to_string())),
        None => Ok(overwrite),
    }
}

/// Makes the shell's command, with the keys that it is to get.
fn prepare(job: &mut Job, arguments: &Arguments) -> Command {
    let directory = &job.inventory.context().directory;
    let mut command = Command::new("/bin/sh");
    command
        .arg("-c")
        .arg(&arguments.command)
        .current_dir(directory)
        .env("PWD", directory);

    let only = arguments.env_keys.as_deref();
    let injected =
        hushgate_exec::inject_for_agent(&mut command, &job.inventory, only, &mut job.warnings);
    job.set_keys(injected);
    command
}

/// Gives `command` stand-ins and a broker, if the config asks for that and there is none yet.
fn attach_broker(job: &Job, command: &mut Command) -> Result<Option<Brokered>, Failure> {
    let inventory = &job.inventory;
    if !inventory.policy().wants_broker() || inventory.context().is_brokered() {
        return Ok(None);
    }
    Ok(Some(broker::attach(command, inventory, Vec::new())?))
}

/// Notes how the command ended, and makes the result.
fn report(job: &mut Job, captured: Captured, timeout: Duration) -> Value {
    job.set_outcome(match captured.ending {
        Ending::Exited(0) => Outcome::Done,
        Ending::Exited(_) => Outcome::Failed,
        Ending::TimedOut => Outcome::TimedOut,
        Ending::Cancelled => Outcome::Cancelled,
    });
    let code = match captured.ending {
        Ending::Exited(code) => code,
        Ending::TimedOut | Ending::Cancelled => 1,
    };

    let mut result =
        json!({"exit_code": code, "stdout": captured.stdout, "stderr": captured.stderr});
    if captured.ending == Ending::TimedOut {
        result["timed_out"] = true.into();
        job.warnings.push(format!(
            "The command timed out after {} ms and was ended; timeout_ms gives it longer",
            timeout.as_millis()
        ));
    }
    if captured.is_cut {
        result["truncated"] = true.into();
    }
    result
}
