//! Parses one config file.
//!
//! Security property: an error never quotes the file, and an untrusted project only adds masking.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::{HostRule, InvalidHost, ShieldConfig, text};

const UNKNOWN_KEY: &str = "unknown key; the keys are on_error, notices, enforce, broker, files and \
    allow_private, and hosts, send_in, secret and command under [keys.NAME], and pass, read, \
    write, only_hosts, push and sign under [shield]";

const WRONG_VALUE: &str = "wrong value; on_error is \"withhold\" or \"pass\", notices is \"once\" or \
    \"quiet\", secret, enforce, broker, push and sign are true or false, send_in lists \"body\" \
    or \"path\", the others are lists of strings";

/// What happens to output that could not be checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    /// The reader gets the reason in its place.
    #[default]
    Withhold,
    /// The reader gets it unmasked.
    Pass,
}

/// Whether the user is told when a secret is masked.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notices {
    /// They are told once for each key in a conversation.
    #[default]
    Once,
    /// They are not told.
    Quiet,
}

/// A part of a request where the broker puts a value only if the key's config says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// The request's body.
    Body,
    /// The path of its URL.
    Path,
}

/// The settings of one config file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) on_error: Option<OnError>,
    pub(crate) notices: Option<Notices>,
    /// Whether no other config may declare a key not to be a secret. Only the organisation's
    /// counts.
    pub(crate) enforce: bool,
    /// More files to read for secrets.
    pub files: Vec<PathBuf>,
    /// The hosts with private addresses that may be called.
    pub(crate) allow_private: Option<Vec<HostRule>>,
    /// Whether `run_with_env` gives its commands stand-ins and the broker.
    pub(crate) broker: bool,
    pub(crate) keys: BTreeMap<String, KeyConfig>,
    /// The shield's saved flags.
    #[doc(hidden)]
    pub shield: ShieldConfig,
}

/// The settings under `[keys.NAME]`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct KeyConfig {
    pub(crate) hosts: Option<Vec<HostRule>>,
    pub(crate) secret: Option<bool>,
    pub(crate) send_in: Option<Vec<Part>>,
    /// The program that prints the key's value, and its arguments.
    pub(crate) command: Option<Vec<String>>,
    /// The hosts of the stored value that has this name here.
    #[serde(skip)]
    pub(crate) stored_hosts: Option<Vec<HostRule>>,
}

/// A fault in a config file, with its line and a remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct ConfigError {
    line: usize,
    reason: String,
}

impl ConfigError {
    /// Takes only the position from the parser's `error`, because its message quotes the input.
    fn new(text: &str, error: &toml::de::Error, reason: &str) -> Self {
        Self {
            line: text::line_at(text, error.span()),
            reason: reason.to_owned(),
        }
    }
}

impl Config {
    /// Parses the `text` of a config file.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let document = toml::Deserializer::parse(text)
            .map_err(|error| ConfigError::new(text, &error, "not valid TOML"))?;

        Self::deserialize(document).map_err(|error| {
            let message = error.message();
            let reason = if message == InvalidHost.to_string() {
                message
            } else if message.starts_with("unknown field") {
                UNKNOWN_KEY
            } else {
                WRONG_VALUE
            };
            ConfigError::new(text, &error, reason)
        })
    }

    /// Returns what counts of a project's config before a person has trusted it.
    ///
    /// That is the files inside the project, the keys that it declares to be secrets, and what it
    /// forbids the shield.
    pub fn untrusted(mut self, is_inside_project: impl Fn(&PathBuf) -> bool) -> Self {
        self.files.retain(is_inside_project);
        self.keys.retain(|_, key| key.secret == Some(true));
        for key in self.keys.values_mut() {
            key.hosts = None;
            key.send_in = None;
            key.command = None;
        }
        Self {
            files: self.files,
            keys: self.keys,
            shield: self.shield.untrusted(),
            ..Self::default()
        }
    }

    /// Lays the config of a deeper folder over this one. What that does not set stays as it is.
    #[doc(hidden)]
    pub fn overlay(&mut self, deeper: Self) {
        let Self {
            on_error,
            notices,
            enforce,
            files,
            allow_private,
            broker,
            keys,
            shield,
        } = deeper;
        self.on_error = on_error.or(self.on_error);
        self.notices = notices.or(self.notices);
        self.enforce |= enforce;
        self.files.extend(files);
        self.allow_private = allow_private.or(self.allow_private.take());
        self.broker |= broker;
        self.shield.overlay(shield);
        for (key, deeper) in keys {
            let settings = self.keys.entry(key).or_default();
            settings.hosts = deeper.hosts.or(settings.hosts.take());
            settings.secret = deeper.secret.or(settings.secret);
            settings.send_in = deeper.send_in.or(settings.send_in.take());
            settings.command = deeper.command.or(settings.command.take());
        }
    }

    /// Describes each setting in one line, for a person to review.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(on_error) = self.on_error {
            let fate = match on_error {
                OnError::Withhold => "is withheld",
                OnError::Pass => "passes UNMASKED",
            };
            lines.push(format!("output that cannot be checked {fate}"));
        }
        if self.notices == Some(Notices::Quiet) {
            lines.push("you are not told when a secret is masked".to_owned());
        }
        for file in &self.files {
            lines.push(format!("{file:?} is read for secrets"));
        }
        if let Some(hosts) = &self.allow_private {
            let hosts = HostRule::list(hosts);
            lines.push(format!("private destinations allowed: {hosts}"));
        }
        for (key, settings) in &self.keys {
            settings.add_summary(key, &mut lines);
        }
        self.shield.add_summary(&mut lines);
        lines
    }

    /// Returns the hosts in this file for `key`, with those that were stored with its value.
    pub(crate) fn all_hosts(&self, key: &str) -> Option<Vec<HostRule>> {
        let settings = self.keys.get(key)?;
        match (&settings.hosts, &settings.stored_hosts) {
            (Some(listed), Some(stored)) => Some([listed.as_slice(), stored].concat()),
            (Some(hosts), None) | (None, Some(hosts)) => Some(hosts.clone()),
            (None, None) => None,
        }
    }

    /// Returns the hosts in this file for `key`.
    pub(crate) fn hosts(&self, key: &str) -> Option<&[HostRule]> {
        self.keys.get(key)?.hosts.as_deref()
    }

    /// Returns the further parts of a request that this file lets `key` be sent in.
    pub(crate) fn send_in(&self, key: &str) -> Option<&[Part]> {
        self.keys.get(key)?.send_in.as_deref()
    }

    /// Returns whether this file declares `key` a secret, if it says anything.
    pub(crate) fn is_secret(&self, key: &str) -> Option<bool> {
        self.keys.get(key)?.secret
    }
}

impl KeyConfig {
    fn add_summary(&self, key: &str, lines: &mut Vec<String>) {
        let key = key.escape_debug();
        match self.secret {
            Some(true) => lines.push(format!("{key} is masked")),
            Some(false) => lines.push(format!("{key} is NOT masked")),
            None => {}
        }
        if let Some(hosts) = &self.hosts {
            lines.push(format!("{key} may be sent to: {}", HostRule::list(hosts)));
        }
        if let Some(parts) = &self.send_in {
            lines.push(format!("{key} may also be sent in a request's {parts:?}"));
        }
        if let Some(command) = &self.command {
            lines.push(format!("{key} is fetched by RUNNING {command:?}"));
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A config that loosens all that it can.
    pub(crate) const LOOSE: &str = "
        on_error = 'pass'
        notices = 'quiet'
        files = ['in', '/out']
        allow_private = ['localhost']
        [keys.A]
        secret = false
        hosts = ['a.example.com', 'other.test']
        [keys.B]
        secret = true
        command = ['pass', 'show', 'b']
    ";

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
