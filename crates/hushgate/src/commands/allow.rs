use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use hushgate_agents::install::policy;
use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Context, Injection, Inventory};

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

pub fn allow(
    Arguments {
        key,
        hosts,
        remove,
        yes,
    }: &Arguments,
    context: Context,
) -> anyhow::Result<ExitCode> {
    // Not by the argument parser, which would quote a value that was given by mistake.
    let wanted = hosts
        .iter()
        .map(|host| host.parse())
        .collect::<Result<Vec<HostRule>, _>>();
    let wanted = wanted.map_err(|error| WrongCall(error.to_string()))?;
    let inventory = Inventory::load(context, Injection::None)?;
    let masker = inventory.masker();
    let is_name =
        !key.is_empty() && !key.contains(|c: char| c.is_whitespace() || c.is_control() || c == '=');
    let has_value = hosts
        .iter()
        .chain([key])
        .any(|word| !masker.find(word.as_bytes()).is_empty());
    ensure!(
        is_name && !has_value,
        WrongCall("give the secret's name, as `hushgate keys` shows it, not its value".to_owned())
    );

    let is_known = |name: &str| inventory.keys().any(|known| known.name == name);
    ensure!(
        is_known(key) || !hosts.iter().any(|host| is_known(host)),
        WrongCall("the key comes first: hushgate allow KEY HOST".to_owned())
    );
    let mut rulebook = Rulebook::open(&inventory)?;
    if *remove {
        take_away(&inventory, &mut rulebook, key, &wanted)?;
    } else {
        add(&inventory, &mut rulebook, key, &wanted, *yes)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn covers(hosts: &[HostRule], host: &HostRule) -> bool {
    hosts.iter().any(|listed| listed.covers(host))
}

fn add(
    inventory: &Inventory,
    rulebook: &mut Rulebook,
    key: &str,
    wanted: &[HostRule],
    yes: bool,
) -> anyhow::Result<()> {
    let config = inventory.policy();
    let values = rulebook.of_name(key);
    for host in wanted {
        if let Some(name) = values
            .iter()
            .find_map(|rules| rules.organisation_forbids(host))
        {
            bail!(
                "nothing was changed: the organisation's policy sets the hosts of {name}, which has this value, and {host} is not among them"
            );
        }
    }
    // A rule for the name would take the place of the host in every other project's URL.
    let has_moved = |host: &HostRule| config.hosts(key).is_none() && rulebook.has_moved(key, host);
    if wanted.iter().all(has_moved) {
        confirm(
            &format!(
                "The value of {key} has moved to {}. Let it go there?",
                HostRule::list(wanted)
            ),
            yes,
        )?;
        for host in wanted {
            rulebook.allow_move(key, host)?;
        }
        return report(inventory.context(), key).map(drop);
    }

    let mut extended = config.hosts_to_extend(key);
    for host in wanted {
        extended.extend((!covers(&extended, host)).then(|| host.clone()));
    }
    let effective = config.hosts_if_allowed(key, &extended);
    if let Some(host) = wanted.iter().find(|host| !covers(&effective, host)) {
        bail!(
            "nothing was changed: the organisation's policy or this project's hushgate.toml sets the hosts of {key}, and {host} is not among them"
        );
    }
    let mut allowed = values.iter().map(|rules| rules.hosts().unwrap_or_default());
    if config.hosts(key).as_ref() != Some(&effective) {
        let plan = policy::allow(inventory.context(), key, &extended)?;
        introduce(inventory, rulebook, key);
        confirm(
            &format!(
                "Let {key} go to {}, in all your projects?",
                HostRule::list(&effective)
            ),
            yes,
        )?;
        plan.apply()?;
        rulebook.allow(key, wanted)?;
    } else if allowed.any(|hosts| !wanted.iter().all(|host| covers(&hosts, host))) {
        introduce(inventory, rulebook, key);
        confirm(
            &format!(
                "Let the value that {key} has here go to {}?",
                HostRule::list(wanted)
            ),
            yes,
        )?;
        rulebook.allow(key, wanted)?;
    }
    report(inventory.context(), key).map(drop)
}

/// Tells the person what `key` stands for here, if that may come as a surprise.
fn introduce(inventory: &Inventory, rulebook: &Rulebook, key: &str) {
    let keys = Vec::from_iter(inventory.keys().filter(|known| known.name == key));
    if keys.is_empty() {
        tell(format_args!(
            "hushgate: there is no {key} here; the rule holds wherever there is one"
        ));
    }
    for known in keys {
        if let Some(first) = rulebook.first_names(known).first() {
            let source = known.source.describe(inventory.context());
            tell(printable(&format!(
                "hushgate: {key} in {source} has the value of {first}"
            )));
        }
    }
}

/// It only tightens, so it does not ask. A key with no host left may go nowhere.
fn take_away(
    inventory: &Inventory,
    rulebook: &mut Rulebook,
    key: &str,
    unwanted: &[HostRule],
) -> anyhow::Result<()> {
    let mut configured = inventory.policy().hosts_to_extend(key);
    let present = hosts_of(inventory, rulebook, key);
    if let Some(host) = unwanted
        .iter()
        .find(|host| !configured.contains(host) && !present.contains(host))
    {
        bail!(
            "nothing was changed: the hosts of {key} are [{}], and {host} is not one of them",
            HostRule::list(&present)
        );
    }
    if configured.iter().any(|host| unwanted.contains(host)) {
        configured.retain(|host| !unwanted.contains(host));
        policy::allow(inventory.context(), key, &configured)?.apply()?;
    }
    rulebook.withdraw(key, unwanted)?;
    let left = report(inventory.context(), key)?;
    if let Some(host) = unwanted.iter().find(|host| covers(&left, host)) {
        bail!(
            "{host} is still allowed: by a wider rule, by the project's config, or with the value in the store"
        );
    }
    Ok(())
}

/// Lists where the values of `key` may go, or the hosts of the name if it has no value here.
fn hosts_of(inventory: &Inventory, rulebook: &Rulebook, key: &str) -> Vec<HostRule> {
    let values = rulebook.of_name(key);
    if values.is_empty() {
        return inventory.policy().hosts(key).unwrap_or_default();
    }
    let mut hosts = Vec::new();
    for host in values
        .iter()
        .flat_map(|rules| rules.hosts().unwrap_or_default())
    {
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    hosts
}

/// Prints where `key` may go now, and returns those hosts.
fn report(context: &Context, key: &str) -> anyhow::Result<Vec<HostRule>> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let hosts = hosts_of(&inventory, &Rulebook::open(&inventory)?, key);
    let listed = if hosts.is_empty() {
        "no host".to_owned()
    } else {
        HostRule::list(&hosts)
    };
    writeln!(io::stdout(), "{key} may go to: {listed}")?;
    Ok(hosts)
}
