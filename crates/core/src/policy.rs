//! The three config layers, and how they combine.
//!
//! Security property: no lower layer loosens the organisation's, and an untrusted project only adds masking.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::{HostRule, InvalidHost, providers};

/// What happens to output that could not be checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    #[default]
    Withhold,
    Pass,
}

/// One config file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    on_error: Option<OnError>,
    /// In the organisation's config: no other may declare a key not to be a secret.
    enforce: bool,
    pub files: Vec<PathBuf>,
    allow_private: Option<Vec<HostRule>>,
    /// Whether `run_with_env` gives its commands stand-ins and the broker.
    broker: bool,
    keys: BTreeMap<String, KeyRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct KeyRule {
    hosts: Option<Vec<HostRule>>,
    secret: Option<bool>,
    send_in: Option<Vec<Part>>,
    /// The hosts of the stored value that has this name here.
    #[serde(skip)]
    stored_hosts: Option<Vec<HostRule>>,
}

impl KeyRule {
    /// Returns the hosts in the file, together with those that were stored with the value.
    fn all_hosts(&self) -> Option<Vec<HostRule>> {
        let lists = [&self.hosts, &self.stored_hosts];
        let is_set = lists.iter().any(|list| list.is_some());
        is_set.then(|| lists.into_iter().flatten().flatten().cloned().collect())
    }
}

/// What the config files say of one key's name, layer by layer.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct KeySettings<'p> {
    pub organisation_hosts: Option<&'p [HostRule]>,
    pub organisation_send_in: Option<&'p [Part]>,
    pub project_hosts: Option<&'p [HostRule]>,
    pub user_hosts: Option<&'p [HostRule]>,
}

/// Where in a request the broker puts a value only if the key's config says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Body,
    Path,
}

/// Names a line and a remedy. The parser's own message is dropped, because it quotes the input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct ConfigError {
    line: usize,
    reason: String,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let located = |error: &toml::de::Error, reason: &str| ConfigError {
            line: crate::text::line_at(text, error.span()),
            reason: reason.to_owned(),
        };
        let document =
            toml::Deserializer::parse(text).map_err(|error| located(&error, "not valid TOML"))?;
        Self::deserialize(document).map_err(|error| match error.message() {
            message if message == InvalidHost.to_string() => located(&error, message),
            message if message.starts_with("unknown field") => located(
                &error,
                "unknown key; the keys are on_error, enforce, broker, files and allow_private, and hosts, send_in and secret under [keys.NAME]",
            ),
            _ => located(
                &error,
                "wrong value; on_error is \"withhold\" or \"pass\", secret, enforce and broker are true or false, send_in lists \"body\" or \"path\", the others are lists of strings",
            ),
        })
    }

    /// What counts of a project's config before a person has trusted it.
    pub fn untrusted(mut self, is_inside_project: impl Fn(&PathBuf) -> bool) -> Self {
        self.files.retain(is_inside_project);
        self.keys.retain(|_, rule| rule.secret == Some(true));
        self.keys
            .values_mut()
            .for_each(|rule| (rule.hosts, rule.send_in) = (None, None));
        Self {
            files: self.files,
            keys: self.keys,
            ..Self::default()
        }
    }

    /// Lays the config of a deeper folder over this one. What that does not set stays as it is.
    #[doc(hidden)]
    pub fn overlay(&mut self, deeper: Self) {
        let Self {
            on_error,
            enforce,
            files,
            allow_private,
            broker,
            keys,
        } = deeper;
        self.on_error = on_error.or(self.on_error);
        self.enforce |= enforce;
        self.files.extend(files);
        self.allow_private = allow_private.or(self.allow_private.take());
        self.broker |= broker;
        for (key, deeper) in keys {
            let rule = self.keys.entry(key).or_default();
            rule.hosts = deeper.hosts.or(rule.hosts.take());
            rule.secret = deeper.secret.or(rule.secret);
            rule.send_in = deeper.send_in.or(rule.send_in.take());
        }
    }

    /// One line for each setting, for a person to review.
    pub fn summary(&self) -> Vec<String> {
        let list = HostRule::list;
        let mut lines = Vec::new();
        lines.extend(self.on_error.map(|on_error| match on_error {
            OnError::Withhold => "output that cannot be checked is withheld".to_owned(),
            OnError::Pass => "output that cannot be checked passes UNMASKED".to_owned(),
        }));
        lines.extend(
            self.files
                .iter()
                .map(|file| format!("{file:?} is read for secrets")),
        );
        lines.extend(
            self.allow_private
                .iter()
                .map(|hosts| format!("private destinations allowed: {}", list(hosts))),
        );
        for (key, rule) in &self.keys {
            let key = key.escape_debug();
            lines.extend(rule.secret.map(|secret| {
                format!("{key} is {}", if secret { "masked" } else { "NOT masked" })
            }));
            lines.extend(
                rule.hosts
                    .iter()
                    .map(|hosts| format!("{key} may be sent to: {}", list(hosts))),
            );
            lines.extend(
                rule.send_in
                    .iter()
                    .map(|parts| format!("{key} may also be sent in a request's {parts:?}")),
            );
        }
        lines
    }
}

/// The layers together. The project's beats the user's, within the bounds of the organisation's.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub organisation: Config,
    pub user: Config,
    pub project: Config,
}

impl Policy {
    pub fn on_error(&self) -> OnError {
        self.strictest(|config| config.on_error, OnError::Withhold)
            .unwrap_or_default()
    }

    /// Whether the config declares `key` a secret or a setting.
    pub fn is_secret(&self, key: &str) -> Option<bool> {
        let declared = |config: &Config| config.keys.get(key)?.secret;
        let wanted = self.strictest(declared, true);
        if self.organisation.enforce && wanted == Some(false) {
            declared(&self.organisation)
        } else {
            wanted
        }
    }

    /// Returns what each layer's file says of `key`.
    #[doc(hidden)]
    pub fn settings(&self, key: &str) -> KeySettings<'_> {
        let organisation = self.organisation.keys.get(key);
        KeySettings {
            organisation_hosts: organisation.and_then(|rule| rule.hosts.as_deref()),
            organisation_send_in: organisation.and_then(|rule| rule.send_in.as_deref()),
            project_hosts: self
                .project
                .keys
                .get(key)
                .and_then(|rule| rule.hosts.as_deref()),
            user_hosts: self
                .user
                .keys
                .get(key)
                .and_then(|rule| rule.hosts.as_deref()),
        }
    }

    /// The hosts of the name `key`; `None` if nothing says. Where a value may go is for `access` to decide.
    pub fn hosts(&self, key: &str) -> Option<Vec<HostRule>> {
        self.narrowed(|config| config.keys.get(key)?.all_hosts())
            .or_else(|| Some(providers::hosts(key)).filter(|hosts| !hosts.is_empty()))
    }

    /// The hosts that `allow` adds to: the user's own, or else those that hold without them.
    pub fn hosts_to_extend(&self, key: &str) -> Vec<HostRule> {
        let listed = |config: &Config| config.keys.get(key)?.all_hosts();
        listed(&self.user)
            .or_else(|| listed(&self.organisation))
            .unwrap_or_else(|| providers::hosts(key))
    }

    /// What [`Self::hosts`] would be, if the user's config named `hosts`.
    pub fn hosts_if_allowed(&self, key: &str, hosts: &[HostRule]) -> Vec<HostRule> {
        let mut policy = self.clone();
        let rule = policy.user.keys.entry(key.to_owned()).or_default();
        rule.hosts = Some(hosts.to_vec());
        rule.stored_hosts = None;
        policy.hosts(key).unwrap_or_default()
    }

    /// Adds hosts that were stored with a value. They rank as the user's config.
    pub fn bind(&mut self, key: &str, hosts: Vec<HostRule>) {
        self.user
            .keys
            .entry(key.to_owned())
            .or_default()
            .stored_hosts
            .get_or_insert_default()
            .extend(hosts);
    }

    pub fn send_in(&self, key: &str) -> Vec<Part> {
        let layers = [&self.organisation, &self.project, &self.user];
        layers
            .into_iter()
            .find_map(|config| config.keys.get(key)?.send_in.clone())
            .unwrap_or_default()
    }

    pub fn wants_broker(&self) -> bool {
        self.organisation.broker || self.user.broker || self.project.broker
    }

    pub fn allow_private(&self) -> Vec<HostRule> {
        self.narrowed(|config| config.allow_private.clone())
            .unwrap_or_default()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.organisation, &self.user, &self.project]
            .into_iter()
            .flat_map(|config| &config.files)
    }

    fn strictest<T: PartialEq>(&self, get: impl Fn(&Config) -> Option<T>, strict: T) -> Option<T> {
        match get(&self.organisation) {
            Some(enforced) if enforced == strict => Some(enforced),
            fallback => get(&self.project).or_else(|| get(&self.user)).or(fallback),
        }
    }

    fn narrowed(&self, get: impl Fn(&Config) -> Option<Vec<HostRule>>) -> Option<Vec<HostRule>> {
        match (
            get(&self.organisation),
            get(&self.project).or_else(|| get(&self.user)),
        ) {
            (Some(bound), Some(wanted)) => Some(HostRule::intersection(&bound, &wanted)),
            (bound, wanted) => bound.or(wanted),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOSE: &str = "on_error = 'pass'\nfiles = ['in', '/out']\nallow_private = ['localhost']\n\
                         [keys.A]\nsecret = false\nhosts = ['a.example.com', 'other.test']\n[keys.B]\nsecret = true\n";

    #[test]
    fn nothing_loosens_the_organisation() {
        let strict = "on_error = 'withhold'\nallow_private = []\n[keys.A]\nsecret = true\nhosts = ['*.example.com']";
        let loose = Config::parse(LOOSE).unwrap();
        let policy = Policy {
            organisation: Config::parse(strict).unwrap(),
            user: loose.clone(),
            project: loose,
        };
        assert_eq!(policy.on_error(), OnError::Withhold);
        assert_eq!(policy.is_secret("A"), Some(true));
        assert_eq!(
            policy.hosts("A"),
            Some(vec!["a.example.com".parse().unwrap()])
        );
        assert_eq!(policy.allow_private(), []);
    }

    #[test]
    fn an_untrusted_project_only_adds_masking() {
        let project = Config::parse(LOOSE)
            .unwrap()
            .untrusted(|file| file.is_relative());
        assert_eq!(
            project,
            Config::parse("files = ['in']\nkeys.B.secret = true").unwrap()
        );
    }

    #[test]
    fn a_deeper_config_changes_only_what_it_sets() {
        let mut config = Config::parse(LOOSE).unwrap();
        config.overlay(Config::default());
        assert_eq!(config, Config::parse(LOOSE).unwrap());
        config.overlay(Config::parse("keys.A.secret = true").unwrap());
        assert_eq!(
            config,
            Config::parse(&LOOSE.replace("false", "true")).unwrap()
        );
    }

    #[test]
    fn errors_give_the_line_and_quote_nothing() {
        for text in [
            "\nfakeZq81",
            "\nfakeZq81 = 1",
            "\non_error = 'fakeZq81'",
            "\nallow_private = ['fakeZq81/']",
        ] {
            let message = Config::parse(text).unwrap_err().to_string();
            assert!(
                message.starts_with("line 2: ") && !message.contains("Zq81"),
                "{message}"
            );
        }
    }
}
