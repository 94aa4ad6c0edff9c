//! The tools that only read or write a file.

use hushgate_formats::classify::Class;
use hushgate_inventory::example::Example;
use hushgate_inventory::mycnf::Options;
use hushgate_inventory::{Key, WarningKind};
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use super::Job;

pub fn get_env_keys(job: &mut Job) -> Value {
    job.warn_of_sources(&[
        WarningKind::Unavailable,
        WarningKind::Reading,
        WarningKind::Untrusted,
    ]);
    let keys = job.inventory.injected_keys();
    let describe = |key: &&Key| {
        let state = if key.value.expose().is_empty() {
            "empty"
        } else {
            "set"
        };
        json!({"name": key.name, "file": key.source.describe(job.inventory.context()), "state": state, "secret": key.class() != Class::Setting})
    };
    job.event
        .iter_mut()
        .for_each(|event| event.keys.extend(keys.iter().map(|key| key.name.clone())));
    json!({"keys": keys.iter().map(|key| &key.name).collect::<Vec<_>>(), "details": keys.iter().map(describe).collect::<Vec<_>>()})
}

pub fn read_mycnf(job: &mut Job, wanted: Option<&str>) -> Result<Value, Failure> {
    let options = Options::load(job.inventory.context())?;
    let mut sections = json!({});
    for setting in options
        .settings
        .iter()
        .filter(|setting| wanted.is_none_or(|wanted| wanted.eq_ignore_ascii_case(&setting.section)))
    {
        sections[&setting.section][&setting.name] = setting.shown().into();
    }
    job.warnings.extend(options.warnings);
    Ok(json!({"sections": sections}))
}

pub fn sync_env_example(job: &mut Job) -> Result<Value, Failure> {
    let example = Example::plan(&job.inventory)?;
    example.write()?;
    job.warnings.extend(example.warning());
    job.event
        .iter_mut()
        .for_each(|event| event.keys.clone_from(&example.keys));
    Ok(
        json!({"path": example.path.to_string_lossy(), "keys_synced": example.keys.len(), "changed": example.is_outdated()}),
    )
}
