//! Plans changes to hushgate's own config files.

use hushgate_core::HostRule;
use hushgate_inventory::Context;
use toml_edit::Array;

use super::{IfBlank, InstallError, Plan, Setup, TomlFile};

/// Where a managed machine has the organisation's policy.
const POLICY_PATH: &str = "/etc/hushgate/policy.toml";

/// The text of a new policy.
const POLICY: &str = "\
# hushgate's policy for everyone on this machine. No user's or project's config can loosen it.

# Output that cannot be checked is kept from the model.
on_error = \"withhold\"
# Only this file may declare a key not to be a secret.
enforce = true
";

/// What the user is told of the policy.
const POLICY_SUMMARY: &str = "a policy under which no user or project can turn masking off";

/// Plans to write the organisation's policy. One that is there keeps every choice that it has made.
pub fn organisation(setup: &Setup) -> Result<Plan, InstallError> {
    let path = setup.system_path(POLICY_PATH);
    let mut plan = Plan::new(setup);

    let mut file = TomlFile::open(&path)?;
    if !file.exists() {
        plan.write_reviewed(&path, POLICY, POLICY_SUMMARY)?;
        return Ok(plan);
    }

    if file.get(&["on_error"]).is_none() {
        file.set(&[], "on_error", "withhold")?;
    }
    if file.get(&["enforce"]).is_none() {
        file.set(&[], "enforce", true)?;
    }
    file.save(&mut plan, vec![POLICY_SUMMARY.to_owned()], IfBlank::Keep);
    Ok(plan)
}

/// Plans to set the hosts of `key` in the user's config.
pub fn allow(context: &Context, key: &str, hosts: &[HostRule]) -> Result<Plan, InstallError> {
    let folder = context.config_folder().ok_or(InstallError::NoHome)?;
    let mut file = TomlFile::open(&folder.join("config.toml"))?;

    let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
    file.set(&["keys", key], "hosts", Array::from_iter(&hosts))?;

    let mut plan = Plan::default();
    let summary = format!("{key} may be sent to: {}", hosts.join(", "));
    file.save(&mut plan, vec![summary], IfBlank::Keep);
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::Project;

    #[test]
    fn a_policy_that_is_there_keeps_its_choices() {
        let project = Project::new();
        let mut setup = project.setup();
        setup.managed = Some(project.context.directory.clone());
        let path = setup.system_path(POLICY_PATH);

        organisation(&setup).unwrap().apply().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), POLICY);

        fs::write(&path, "on_error = 'pass' # ours\n").unwrap();
        organisation(&setup).unwrap().apply().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert_eq!(text, "on_error = 'pass' # ours\nenforce = true\n");
    }

    #[test]
    fn allowing_replaces_the_hosts_of_one_key() {
        let project = Project::new();
        let before = "[keys.A]\nhosts = ['a.invalid']\n[keys.B]\nhosts = ['b.invalid'] # why\n";
        let path = project.write("../home/.config/hushgate/config.toml", before);

        allow(&project.context, "B", &[]).unwrap().apply().unwrap();

        let after = before.replace("['b.invalid']", "[]");
        assert_eq!(fs::read_to_string(path).unwrap(), after);
    }
}
