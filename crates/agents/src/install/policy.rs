//! Changes to hushgate's own config files.

use hushgate_core::HostRule;
use hushgate_inventory::Context;

use super::{InstallError, Plan, Setup, TomlFile};

const POLICY: &str = "\
# hushgate's policy for everyone on this machine. No user's or project's config can loosen it.

# Output that cannot be checked is kept from the model.
on_error = \"withhold\"
# Only this file may declare a key not to be a secret.
enforce = true
";

/// Writes the organisation's policy. One that is there keeps every choice that it has made.
pub fn organisation(setup: &Setup) -> Result<Plan, InstallError> {
    let (path, mut plan) = (
        setup.system_path("/etc/hushgate/policy.toml"),
        Plan::new(setup),
    );
    let summary = "a policy under which no user or project can turn masking off";
    let mut file = TomlFile::open(&path)?;
    if !file.exists() {
        plan.write_reviewed(&path, POLICY, summary)?;
        return Ok(plan);
    }
    for (key, value) in [
        ("on_error", toml_edit::Value::from("withhold")),
        ("enforce", true.into()),
    ] {
        if file.get(&[key]).is_none() {
            file.set(&[], key, value)?;
        }
    }
    file.save(&mut plan, vec![summary.to_owned()], false);
    Ok(plan)
}

/// Sets the hosts of `key` in the user's config.
pub fn allow(context: &Context, key: &str, hosts: &[HostRule]) -> Result<Plan, InstallError> {
    let mut file = TomlFile::open(
        &context
            .config_folder()
            .ok_or(InstallError::NoHome)?
            .join("config.toml"),
    )?;
    let (hosts, mut plan) = (
        hosts.iter().map(ToString::to_string).collect::<Vec<_>>(),
        Plan::default(),
    );
    file.set(&["keys", key], "hosts", toml_edit::Array::from_iter(&hosts))?;
    file.save(
        &mut plan,
        vec![format!("{key} may be sent to: {}", hosts.join(", "))],
        false,
    );
    Ok(plan)
}
