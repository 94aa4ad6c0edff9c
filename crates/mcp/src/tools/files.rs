//! The tools that only read or write a file. Their results are not masked yet.

use hushgate_formats::classify::Class;
use hushgate_inventory::example::Example;
use hushgate_inventory::mycnf::Options;
use hushgate_inventory::{Context, Key, WarningKind};
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use super::Job;

/// Lists the keys that a command would get, without their values.
pub fn get_env_keys(job: &mut Job) -> Value {
    job.warn_of_sources(&[
        WarningKind::Unavailable,
        WarningKind::Reading,
        WarningKind::Untrusted,
    ]);

    let mut names = Vec::new();
    let mut details = Vec::new();
    let keys = job.inventory.injected_keys();
    for (key, reference) in keys.iter().zip(job.inventory.describe_references(&keys)) {
        let mut detail = describe(key, job.inventory.context());
        if let Some(reference) = reference {
            if job.inventory.stands_for_secret(key) {
                detail["secret"] = true.into();
            }
            detail["manager"] = reference.manager.into();
            detail["reference"] = reference.state().into();
        }
        names.push(key.name.clone());
        details.push(detail);
    }
    job.set_keys(names.iter().cloned().collect());
    json!({"keys": names, "details": details})
}

fn describe(key: &Key, context: &Context) -> Value {
    let is_empty = key.value.expose().is_empty();
    json!({
        "name": key.name,
        "file": key.source.describe(context),
        "state": if is_empty { "empty" } else { "set" },
        "secret": key.class() != Class::Setting,
    })
}

/// Shows MySQL's options, with a marker for each that is not known to be safe.
pub fn read_mycnf(job: &mut Job, wanted_section: Option<&str>) -> Result<Value, Failure> {
    let options = Options::load(job.inventory.context())?;
    let mut sections = json!({});
    for setting in &options.settings {
        if wanted_section.is_none_or(|wanted| wanted.eq_ignore_ascii_case(&setting.section)) {
            sections[&setting.section][&setting.name] = setting.shown().into();
        }
    }
    job.warnings.extend(options.warnings);
    Ok(json!({"sections": sections}))
}

/// Brings `.env.example` in step with `.env`.
pub fn sync_env_example(job: &mut Job) -> Result<Value, Failure> {
    let example = Example::plan(&job.inventory)?;
    example.write()?;
    if let Some(warning) = example.warning() {
        job.warnings.push(warning);
    }
    job.set_keys(example.keys.clone());
    Ok(json!({
        "path": example.path.to_string_lossy(),
        "keys_synced": example.keys.len(),
        "changed": example.is_outdated(),
    }))
}
