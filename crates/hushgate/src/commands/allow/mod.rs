//! `hushgate allow`, which changes the hosts that a secret may go to.
//!
//! Hosts are recorded twice: for the key's name in the user's config, and for each of its values in
//! the [`Rulebook`]. This command keeps the two in step.
//!
//! Security property: a host is added only with the user's consent, and never against the
//! organisation's policy or the project's config.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use hushgate_agents::install::policy;
use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_platform::log::{Name, debug};

use crate::console::{confirm, tell, wrong_call};

/// The arguments of `hushgate allow`.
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

/// Adds or removes the hosts, and prints where the key may go afterwards.
pub fn allow(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    // The argument parser would quote a value that was given by mistake, so it does not do this.
    let mut hosts = Vec::new();
    for host in &arguments.hosts {
        hosts.push(host.parse::<HostRule>().map_err(wrong_call)?);
    }
    let inventory = Inventory::load(context, Injection::None)?;
    check_words(arguments, &inventory)?;

    let mut edit = HostEdit {
        key: &arguments.key,
        hosts: &hosts,
        has_consent: arguments.yes,
        inventory: &inventory,
        rulebook: Rulebook::open(&inventory)?,
    };
    if arguments.remove {
        edit.remove()?;
    } else {
        edit.add()?;
    }

    let allowed = reload_hosts(inventory.context(), &arguments.key)?;
    print_hosts(&arguments.key, &allowed)?;
    if arguments.remove
        && let Some(host) = hosts.iter().find(|host| covers(&allowed, host))
    {
        bail!(
            "{host} is still allowed: by a wider rule, by the project's config, or with the value \
             in the store"
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Refuses a value among the arguments, and a key that was given after its host.
fn check_words(arguments: &Arguments, inventory: &Inventory) -> anyhow::Result<()> {
    let Arguments { key, hosts, .. } = arguments;
    let masker = inventory.masker();
    let mut words = hosts.iter().chain([key]);
    let has_value = words.any(|word| !masker.find(word.as_bytes()).is_empty());
    if !could_be_a_name(key) || has_value {
        return Err(wrong_call(
            "give the secret's name, as `hushgate keys` shows it, not its value",
        ));
    }

    if !has_key(inventory, key) && hosts.iter().any(|host| has_key(inventory, host)) {
        return Err(wrong_call("the key comes first: hushgate allow KEY HOST"));
    }
    Ok(())
}

fn could_be_a_name(word: &str) -> bool {
    !word.is_empty()
        && !word.contains('=')
        && !word.contains(char::is_whitespace)
        && !word.contains(char::is_control)
}

fn has_key(inventory: &Inventory, name: &str) -> bool {
    inventory.keys().any(|key| key.name == name)
}

/// A change to the hosts of one key.
struct HostEdit<'e> {
    key: &'e str,
    /// The hosts to add or to remove.
    hosts: &'e [HostRule],
    /// Whether the user has agreed beforehand, with `--yes`.
    has_consent: bool,
    /// The secrets and the config as they were before the change.
    inventory: &'e Inventory,
    rulebook: Rulebook,
}

impl HostEdit<'_> {
    /// Lets the key go to the hosts.
    fn add(&mut self) -> anyhow::Result<()> {
        let key = self.key;
        let config = self.inventory.policy();
        self.check_organisation()?;

        // A rule for the name would take the place of the host in every other project's URL.
        if config.hosts(key).is_none() && self.has_value_moved() {
            return self.add_for_moved_value();
        }

        let extended = extended_with(config.hosts_to_extend(key), self.hosts);
        let effective = config.hosts_if_allowed(key, &extended);
        if let Some(host) = first_uncovered(&effective, self.hosts) {
            bail!(
                "nothing was changed: the organisation's policy or this project's hushgate.toml \
                 sets the hosts of {key}, and {host} is not among them"
            );
        }

        if config.hosts(key).as_ref() != Some(&effective) {
            self.add_for_name(&extended, &effective)
        } else if self.does_a_value_lack_a_host() {
            self.add_for_value()
        } else {
            debug!("the key has these hosts already", key = Name(key));
            Ok(())
        }
    }

    /// Fails if the organisation's policy keeps one of the key's values from one of the hosts.
    fn check_organisation(&self) -> anyhow::Result<()> {
        let values = self.rulebook.of_name(self.key);
        for host in self.hosts {
            for rules in &values {
                if let Some(name) = rules.organisation_forbids(host) {
                    bail!(
                        "nothing was changed: the organisation's policy sets the hosts of {name}, \
                         which has this value, and {host} is not among them"
                    );
                }
            }
        }
        Ok(())
    }

    /// Returns whether the key's value has moved to each of the hosts, as by an edit of its URL.
    fn has_value_moved(&self) -> bool {
        self.hosts
            .iter()
            .all(|host| self.rulebook.has_moved(self.key, host))
    }

    /// Returns whether one of the key's values here may not go to one of the hosts.
    fn does_a_value_lack_a_host(&self) -> bool {
        self.rulebook.of_name(self.key).iter().any(|rules| {
            let allowed = rules.hosts().unwrap_or_default();
            first_uncovered(&allowed, self.hosts).is_some()
        })
    }

    /// Lets a value go to the hosts that it has moved to. The config stays as it is.
    fn add_for_moved_value(&mut self) -> anyhow::Result<()> {
        let key = self.key;
        let list = HostRule::list(self.hosts);
        self.ask(&format!(
            "The value of {key} has moved to {list}. Let it go there?"
        ))?;

        for host in self.hosts {
            self.rulebook.allow_move(key, host)?;
        }
        Ok(())
    }

    /// Writes `extended` into the user's config, with which the key has the `effective` hosts.
    fn add_for_name(
        &mut self,
        extended: &[HostRule],
        effective: &[HostRule],
    ) -> anyhow::Result<()> {
        let key = self.key;
        let plan = policy::allow(self.inventory.context(), key, extended)?;
        let list = HostRule::list(effective);
        self.introduce_key();
        self.ask(&format!("Let {key} go to {list}, in all your projects?"))?;

        plan.apply()?;
        self.rulebook.allow(key, self.hosts)?;
        Ok(())
    }

    /// Lets the key's values here go to hosts that the config has for its name already.
    fn add_for_value(&mut self) -> anyhow::Result<()> {
        let key = self.key;
        let list = HostRule::list(self.hosts);
        self.introduce_key();
        self.ask(&format!("Let the value that {key} has here go to {list}?"))?;

        self.rulebook.allow(key, self.hosts)?;
        Ok(())
    }

    /// Takes the hosts away. That only tightens, so it does not ask.
    ///
    /// A key with no host left may go nowhere.
    fn remove(&mut self) -> anyhow::Result<()> {
        let key = self.key;
        let mut configured = self.inventory.policy().hosts_to_extend(key);
        let present = hosts_of(self.inventory, &self.rulebook, key);
        for host in self.hosts {
            if !configured.contains(host) && !present.contains(host) {
                bail!(
                    "nothing was changed: the hosts of {key} are [{}], and {host} is not one of \
                     them",
                    HostRule::list(&present)
                );
            }
        }

        if configured.iter().any(|host| self.hosts.contains(host)) {
            configured.retain(|host| !self.hosts.contains(host));
            policy::allow(self.inventory.context(), key, &configured)?.apply()?;
        }
        self.rulebook.withdraw(key, self.hosts)?;
        Ok(())
    }

    /// Fails unless the user has agreed beforehand, or answers `question` with yes.
    fn ask(&self, question: &str) -> anyhow::Result<()> {
        if self.has_consent {
            return Ok(());
        }
        confirm(question)
    }

    /// Tells the user what the key stands for here, if that may come as a surprise.
    fn introduce_key(&self) {
        let key = self.key;
        if !has_key(self.inventory, key) {
            tell(format_args!(
                "hushgate: there is no {key} here; the rule holds wherever there is one"
            ));
        }

        for known in self.inventory.keys().filter(|known| known.name == key) {
            if let Some(first) = self.rulebook.first_names(known).first() {
                let source = known.source.describe(self.inventory.context());
                let note = format!("hushgate: {key} in {source} has the value of {first}");
                tell(printable(&note));
            }
        }
    }
}

/// Returns whether one of `rules` allows all that `host` does.
fn covers(rules: &[HostRule], host: &HostRule) -> bool {
    rules.iter().any(|rule| rule.covers(host))
}

/// Returns the first of `hosts` that `rules` do not cover.
fn first_uncovered<'h>(rules: &[HostRule], hosts: &'h [HostRule]) -> Option<&'h HostRule> {
    hosts.iter().find(|host| !covers(rules, host))
}

/// Returns `rules`, followed by each of `hosts` that is not covered by then.
fn extended_with(mut rules: Vec<HostRule>, hosts: &[HostRule]) -> Vec<HostRule> {
    for host in hosts {
        if !covers(&rules, host) {
            rules.push(host.clone());
        }
    }
    rules
}

/// Lists where the values of `key` may go, or the hosts of the name if it has no value here.
fn hosts_of(inventory: &Inventory, rulebook: &Rulebook, key: &str) -> Vec<HostRule> {
    let values = rulebook.of_name(key);
    if values.is_empty() {
        return inventory.policy().hosts(key).unwrap_or_default();
    }

    let mut hosts = Vec::new();
    for rules in &values {
        for host in rules.hosts().unwrap_or_default() {
            if !hosts.contains(&host) {
                hosts.push(host);
            }
        }
    }
    hosts
}

/// Reads the hosts of `key` afresh, as the next command will find them.
fn reload_hosts(context: &Context, key: &str) -> anyhow::Result<Vec<HostRule>> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let rulebook = Rulebook::open(&inventory)?;
    Ok(hosts_of(&inventory, &rulebook, key))
}

fn print_hosts(key: &str, hosts: &[HostRule]) -> io::Result<()> {
    let list = if hosts.is_empty() {
        "no host".to_owned()
    } else {
        HostRule::list(hosts)
    };
    writeln!(io::stdout(), "{key} may go to: {list}")
}

#[cfg(test)]
mod tests;
