use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_agents::install::policy;
use hushgate_core::HostRule;
use hushgate_sources::{Context, Injection, Inventory};

use crate::console::{WrongCall, confirm, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// The secret's name
    key: String,
    /// example.com, example.com:8443 or *.example.com
    #[arg(required = true, value_name = "HOST")]
    hosts: Vec<String>,
    /// Take these hosts away
    #[arg(long)]
    remove: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn allow(Arguments { key, hosts, remove, yes }: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    // Not by the argument parser, which would quote a value that was given by mistake.
    let wanted = hosts.iter().map(|host| host.parse()).collect::<Result<Vec<HostRule>, _>>();
    let wanted = wanted.map_err(|error| WrongCall(error.to_string()))?;
    let inventory = Inventory::load(context, Injection::None)?;
    let (masker, config) = (inventory.masker(), inventory.policy());
    let is_name = !key.is_empty() && !key.contains(|c: char| c.is_whitespace() || c.is_control() || c == '=');
    let has_value = hosts.iter().chain([key]).any(|word| !masker.find(word.as_bytes()).is_empty());
    ensure!(
        is_name && !has_value,
        WrongCall("give the secret's name, as `hushgate keys` shows it, not its value".to_owned())
    );

    let is_known = |name: &str| inventory.keys().any(|known| known.name == name);
    ensure!(
        is_known(key) || !hosts.iter().any(|host| is_known(host)),
        WrongCall("the key comes first: hushgate allow KEY HOST".to_owned())
    );
    if *remove {
        return take_away(&inventory, key, &wanted);
    }
    let mut extended = config.hosts_to_extend(key);
    for host in &wanted {
        extended.extend((!covers(&extended, host)).then(|| host.clone()));
    }
    let effective = config.hosts_if_allowed(key, &extended);
    if let Some(host) = wanted.iter().find(|host| !covers(&effective, host)) {
        anyhow::bail!(
            "nothing was changed: the organisation's policy or this project's hushgate.toml sets the hosts of {key}, and {host} is not among them"
        );
    }
    let listed = HostRule::list(&effective);
    if config.hosts(key) != Some(effective) {
        let plan = policy::allow(inventory.context(), key, &extended)?;
        if !is_known(key) {
            tell(format_args!("hushgate: there is no {key} here; the rule holds wherever there is one"));
        }
        confirm(&format!("Let {key} go to {listed}, in all your projects?"), *yes)?;
        plan.apply()?;
    }
    writeln!(io::stdout(), "{key} may go to: {listed}")?;
    Ok(ExitCode::SUCCESS)
}

fn covers(hosts: &[HostRule], host: &HostRule) -> bool {
    hosts.iter().any(|listed| listed.covers(host))
}

/// It only tightens, so it does not ask. A key with no host left may go nowhere.
fn take_away(inventory: &Inventory, key: &str, unwanted: &[HostRule]) -> anyhow::Result<ExitCode> {
    let mut hosts = inventory.policy().hosts_to_extend(key);
    if let Some(host) = unwanted.iter().find(|host| !hosts.contains(host)) {
        anyhow::bail!(
            "nothing was changed: the hosts of {key} are [{}], and {host} is not one of them",
            HostRule::list(&hosts)
        );
    }
    hosts.retain(|host| !unwanted.contains(host));
    policy::allow(inventory.context(), key, &hosts)?.apply()?;
    let left = Inventory::load(inventory.context().clone(), Injection::None)?.policy().hosts(key).unwrap_or_default();
    writeln!(
        io::stdout(),
        "{key} may go to: {}",
        if left.is_empty() { "no host".to_owned() } else { HostRule::list(&left) }
    )?;
    if let Some(host) = unwanted.iter().find(|host| covers(&left, host)) {
        anyhow::bail!(
            "{host} is still allowed: by a wider rule, by the project's config, or with the value in the store"
        );
    }
    Ok(ExitCode::SUCCESS)
}
