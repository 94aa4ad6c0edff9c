//! Combines the three layers of config: the organisation's, the user's and the project's.
//!
//! Security property: no lower layer loosens the organisation's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Config, HostRule, Notices, OnError, Part, providers};

/// The layers together. The project's beats the user's, within the bounds of the organisation's.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The config that an administrator has installed.
    pub organisation: Config,
    /// The config in the user's home folder.
    pub user: Config,
    /// The part of the project's config that counts.
    pub project: Config,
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

impl Policy {
    /// Returns what happens to output that could not be checked.
    pub fn on_error(&self) -> OnError {
        self.strictest(|config| config.on_error, OnError::Withhold)
            .unwrap_or_default()
    }

    /// Returns whether the user is told when a secret is masked.
    #[doc(hidden)]
    pub fn notices(&self) -> Notices {
        self.strictest(|config| config.notices, Notices::Once)
            .unwrap_or_default()
    }

    /// Returns whether the organisation forbids anyone else to say that a value is no secret.
    #[doc(hidden)]
    pub fn is_enforced(&self) -> bool {
        self.organisation.enforce
    }

    /// Returns the command of each key that has one.
    ///
    /// The organisation's counts if it has one, then the project's, then the user's.
    #[doc(hidden)]
    pub fn commands(&self) -> BTreeMap<&str, &[String]> {
        let mut commands = BTreeMap::new();
        for config in [&self.user, &self.project, &self.organisation] {
            for (key, settings) in &config.keys {
                if let Some(command) = &settings.command {
                    commands.insert(key.as_str(), command.as_slice());
                }
            }
        }
        commands
    }

    /// Returns whether the config declares `key` a secret or a setting, if it says anything.
    pub fn is_secret(&self, key: &str) -> Option<bool> {
        let wanted = self.strictest(|config| config.is_secret(key), true);
        if self.organisation.enforce && wanted == Some(false) {
            return self.organisation.is_secret(key);
        }
        wanted
    }

    /// Returns what each layer's file says of `key`.
    #[doc(hidden)]
    pub fn settings(&self, key: &str) -> KeySettings<'_> {
        KeySettings {
            organisation_hosts: self.organisation.hosts(key),
            organisation_send_in: self.organisation.send_in(key),
            project_hosts: self.project.hosts(key),
            user_hosts: self.user.hosts(key),
        }
    }

    /// Returns the hosts of the name `key`, or `None` if nothing names any.
    ///
    /// Where a value may go is for [`crate::access`] to decide, since it can have several names.
    pub fn hosts(&self, key: &str) -> Option<Vec<HostRule>> {
        if let Some(configured) = self.narrowed(|config| config.all_hosts(key)) {
            return Some(configured);
        }
        let built_in = providers::hosts(key);
        if built_in.is_empty() {
            return None;
        }
        Some(built_in)
    }

    /// Returns the hosts that `allow` adds to: the user's own, or else those that hold without
    /// them.
    pub fn hosts_to_extend(&self, key: &str) -> Vec<HostRule> {
        self.user
            .all_hosts(key)
            .or_else(|| self.organisation.all_hosts(key))
            .unwrap_or_else(|| providers::hosts(key))
    }

    /// Returns what [`Self::hosts`] would, if the user's config named `hosts` for `key`.
    pub fn hosts_if_allowed(&self, key: &str, hosts: &[HostRule]) -> Vec<HostRule> {
        let mut policy = self.clone();
        let settings = policy.user.keys.entry(key.to_owned()).or_default();
        settings.hosts = Some(hosts.to_vec());
        settings.stored_hosts = None;
        policy.hosts(key).unwrap_or_default()
    }

    /// Adds hosts that were stored with a value. They rank as the user's config.
    pub fn bind(&mut self, key: &str, hosts: Vec<HostRule>) {
        let settings = self.user.keys.entry(key.to_owned()).or_default();
        settings.stored_hosts.get_or_insert_default().extend(hosts);
    }

    /// Returns the further parts of a request that `key` may be sent in.
    pub fn send_in(&self, key: &str) -> Vec<Part> {
        self.organisation
            .send_in(key)
            .or_else(|| self.project.send_in(key))
            .or_else(|| self.user.send_in(key))
            .unwrap_or_default()
            .to_vec()
    }

    /// Returns whether any layer asks that `run_with_env` use stand-ins and the broker.
    pub fn wants_broker(&self) -> bool {
        self.organisation.broker || self.user.broker || self.project.broker
    }

    /// Returns the hosts with private addresses that may be called.
    pub fn allow_private(&self) -> Vec<HostRule> {
        self.narrowed(|config| config.allow_private.clone())
            .unwrap_or_default()
    }

    /// Lists the further files that the layers name as sources.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.organisation, &self.user, &self.project]
            .into_iter()
            .flat_map(|config| &config.files)
    }

    /// Returns the `setting` of the nearest layer that has it, unless the organisation's is
    /// `strict`.
    fn strictest<T: PartialEq>(
        &self,
        setting: impl Fn(&Config) -> Option<T>,
        strict: T,
    ) -> Option<T> {
        let organisations = setting(&self.organisation);
        if organisations.as_ref() == Some(&strict) {
            return organisations;
        }
        setting(&self.project)
            .or_else(|| setting(&self.user))
            .or(organisations)
    }

    /// Returns the `hosts` of the nearest layer that has any, within those of the organisation.
    fn narrowed(&self, hosts: impl Fn(&Config) -> Option<Vec<HostRule>>) -> Option<Vec<HostRule>> {
        let bound = hosts(&self.organisation);
        let wanted = hosts(&self.project).or_else(|| hosts(&self.user));
        match (bound, wanted) {
            (Some(bound), Some(wanted)) => Some(HostRule::intersection(&bound, &wanted)),
            (bound, wanted) => bound.or(wanted),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::tests::LOOSE;

    #[test]
    fn nothing_loosens_the_organisation() {
        let strict = "
            on_error = 'withhold'
            allow_private = []
            [keys.A]
            secret = true
            hosts = ['*.example.com']
        ";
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
    fn under_enforce_only_the_organisation_declares_a_setting() {
        let policy = Policy {
            organisation: Config::parse("enforce = true\nkeys.C.secret = false").unwrap(),
            user: Config::parse(LOOSE).unwrap(),
            project: Config::default(),
        };
        assert_eq!(policy.is_secret("A"), None);
        assert_eq!(policy.is_secret("B"), Some(true));
        assert_eq!(policy.is_secret("C"), Some(false));
    }
}
