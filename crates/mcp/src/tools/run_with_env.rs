use std::num::NonZeroU64;
use std::process::Command;

use hushgate_exec::{Captured, Ending, Masking};
use hushgate_inventory::audit::Outcome;
use hushgate_inventory::mycnf::Options;
use hushgate_inventory::{Error, WarningKind};
use hushgate_platform::failure::Failure;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Job;

#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    env_keys: Option<Vec<String>>,
    timeout_ms: Option<NonZeroU64>,
    include_mycnf: Option<bool>,
}

pub fn run(job: &mut Job, arguments: &Arguments) -> Result<Value, Failure> {
    let script = &arguments.command;
    job.event
        .iter_mut()
        .for_each(|event| event.command = Some(script.clone()));
    let escape = job
        .inventory
        .escaping_links()
        .pop()
        .map(|link| Error::Escapes(link).to_string());
    if let Some(reason) = escape.or(hushgate_agents::overwrite_refusal(
        job.inventory.context(),
        script,
    )?) {
        job.set_outcome(Outcome::Refused);
        return Ok(json!({"error": reason}));
    }
    job.warnings
        .extend(hushgate_agents::network::warnings(script));
    job.warn_of_sources(&[WarningKind::Unavailable]);
    job.inventory.add_named_in_command(script)?;

    let mut command = Command::new("/bin/sh");
    let directory = &job.inventory.context().directory;
    command
        .arg("-c")
        .arg(script)
        .current_dir(directory)
        .env("PWD", directory);
    let injected = hushgate_exec::inject_for_agent(
        &mut command,
        &job.inventory,
        arguments.env_keys.as_deref(),
        &mut job.warnings,
    );
    job.event
        .iter_mut()
        .for_each(|event| event.keys.clone_from(&injected));
    if arguments.include_mycnf == Some(true) {
        Options::load(job.inventory.context())?.add_credentials(&mut job.inventory)?;
    }

    let wants_broker =
        job.inventory.policy().wants_broker() && !job.inventory.context().is_brokered();
    let _broker = wants_broker
        .then(|| hushgate_shield::broker::attach(&mut command, &job.inventory, Vec::new()))
        .transpose()?;
    let timeout = super::timeout(arguments.timeout_ms);
    let captured = hushgate_exec::capture(
        command,
        &mut Masking::new(job.inventory.clone()),
        timeout,
        job.is_cancelled,
    );
    let Captured {
        ending,
        stdout,
        stderr,
        is_cut,
    } = captured
        .map_err(|error| Failure::new(format_args!("the command could not be run: {error}")))?;
    let (code, outcome) = match ending {
        Ending::Exited(code) => (
            code,
            if code == 0 {
                Outcome::Done
            } else {
                Outcome::Failed
            },
        ),
        Ending::TimedOut => (1, Outcome::TimedOut),
        Ending::Cancelled => (1, Outcome::Cancelled),
    };
    job.set_outcome(outcome);
    let mut result = json!({"exit_code": code, "stdout": stdout, "stderr": stderr});
    if ending == Ending::TimedOut {
        result["timed_out"] = true.into();
        job.warnings.push(format!(
            "The command timed out after {} ms and was ended; timeout_ms gives it longer",
            timeout.as_millis()
        ));
    }
    if is_cut {
        result["truncated"] = true.into();
    }
    Ok(result)
}
