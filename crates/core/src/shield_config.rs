//! The `[shield]` table of a config, and what its layers come to together with the flags.
//!
//! Security property: an untrusted project can only tighten, and nobody passes the organisation's
//! limits.

use std::path::PathBuf;

use serde::Deserialize;

use crate::{HostRule, Policy};

/// The settings under `[shield]` in one file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShieldConfig {
    /// The keys whose real values the agent gets.
    pub pass: Option<Vec<String>>,
    /// More files and folders to show, read-only.
    pub read: Option<Vec<PathBuf>>,
    /// More folders to treat like the project.
    pub write: Option<Vec<PathBuf>>,
    only_hosts: Option<Vec<HostRule>>,
    push: Option<bool>,
    sign: Option<bool>,
    /// The `only_hosts` of an untrusted project, which hold where no other list does.
    #[serde(skip)]
    untrusted_hosts: Option<Vec<HostRule>>,
}

impl ShieldConfig {
    /// Returns the part that can only tighten.
    pub(crate) fn untrusted(self) -> Self {
        Self {
            push: self.push.filter(|is_allowed| !is_allowed),
            sign: self.sign.filter(|is_allowed| !is_allowed),
            untrusted_hosts: self.only_hosts,
            ..Self::default()
        }
    }

    /// Lays the table of a deeper folder over this one.
    pub(crate) fn overlay(&mut self, deeper: Self) {
        self.pass = deeper.pass.or(self.pass.take());
        self.read = deeper.read.or(self.read.take());
        self.write = deeper.write.or(self.write.take());
        self.only_hosts = deeper.only_hosts.or(self.only_hosts.take());
        self.push = deeper.push.or(self.push);
        self.sign = deeper.sign.or(self.sign);
        // A deeper list must not open what a list above it has closed.
        self.untrusted_hosts = within(self.untrusted_hosts.take(), deeper.untrusted_hosts);
    }

    /// Describes each setting in one line, for a person to review.
    pub(crate) fn add_summary(&self, lines: &mut Vec<String>) {
        for key in self.pass.iter().flatten() {
            let key = key.escape_debug();
            lines.push(format!("the shield hands over the REAL value of {key}"));
        }
        for path in self.read.iter().flatten() {
            lines.push(format!("an agent in the shield may READ {path:?}"));
        }
        for path in self.write.iter().flatten() {
            lines.push(format!("an agent in the shield may CHANGE {path:?}"));
        }
        if let Some(hosts) = &self.only_hosts {
            let hosts = HostRule::list(hosts);
            lines.push(format!("the shield reaches only: {hosts}"));
        }
        for (setting, allowed, forbidden) in [
            (self.push, "may PUSH with your ssh keys", "may not push"),
            (self.sign, "may SIGN with your key", "may not sign"),
        ] {
            if let Some(is_allowed) = setting {
                let words = if is_allowed { allowed } else { forbidden };
                lines.push(format!("an agent in the shield {words}"));
            }
        }
    }
}

/// What the configs say about pushing, or about signing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    /// The nearest config that says anything says `true`.
    Given,
    /// It says `false`.
    Denied,
    /// The organisation says `false`.
    Forbidden,
    /// None says anything.
    Unsaid,
}

impl Policy {
    /// Returns whether an agent in the shield may push over ssh.
    #[doc(hidden)]
    pub fn leave_to_push(&self) -> Leave {
        self.leave(|table| table.push)
    }

    /// Returns whether an agent in the shield may sign commits and tags.
    #[doc(hidden)]
    pub fn leave_to_sign(&self) -> Leave {
        self.leave(|table| table.sign)
    }

    /// Returns the project's `list` of the `[shield]` table, or else the user's.
    #[doc(hidden)]
    pub fn saved_for_shield<T: Clone>(
        &self,
        list: impl Fn(&ShieldConfig) -> &Option<Vec<T>>,
    ) -> Option<Vec<T>> {
        let projects = list(&self.project.shield).clone();
        projects.or_else(|| list(&self.user.shield).clone())
    }

    /// Returns the only hosts that a shield may reach, given the `flagged` ones.
    #[doc(hidden)]
    pub fn hosts_of_shield(&self, flagged: Option<Vec<HostRule>>) -> Option<Vec<HostRule>> {
        let wanted = match (self.saved_for_shield(|table| &table.only_hosts), flagged) {
            (Some(saved), Some(flagged)) => Some([saved, flagged].concat()),
            (saved, flagged) => saved.or(flagged),
        };
        let limit = self.organisation.shield.only_hosts.clone();
        let untrusted = self.project.shield.untrusted_hosts.clone();
        match (limit, wanted, untrusted) {
            // A name opens what a wildcard does not, so an untrusted list only picks whole rules.
            (Some(mut limit), None, Some(untrusted)) => {
                limit.retain(|rule| {
                    untrusted
                        .iter()
                        .any(|it| it.covers(rule) || rule.covers(it))
                });
                Some(limit)
            }
            (limit, wanted, untrusted) => within(limit, wanted.or(untrusted)),
        }
    }

    /// Returns whether the organisation lets `--pass` name `key`.
    #[doc(hidden)]
    pub fn may_pass_by_flag(&self, key: &str) -> bool {
        let limit = self.organisation.shield.pass.as_ref();
        limit.is_none_or(|keys| keys.iter().any(|listed| listed == key))
    }

    /// Returns whether the organisation lets a config's `pass` name `key`.
    #[doc(hidden)]
    pub fn may_pass_by_config(&self, key: &str) -> bool {
        let organisation = &self.organisation;
        if organisation.shield.pass.is_some() {
            return self.may_pass_by_flag(key);
        }
        !organisation.enforce
            && organisation.is_secret(key) != Some(true)
            && organisation.hosts(key).is_none()
    }

    fn leave(&self, setting: impl Fn(&ShieldConfig) -> Option<bool>) -> Leave {
        let organisations = setting(&self.organisation.shield);
        if organisations == Some(false) {
            return Leave::Forbidden;
        }
        let nearest = setting(&self.project.shield).or(setting(&self.user.shield));
        match nearest.or(organisations) {
            Some(true) => Leave::Given,
            Some(false) => Leave::Denied,
            None => Leave::Unsaid,
        }
    }
}

/// Returns the `wanted` hosts that `limit` has too, or the one list that there is.
fn within(limit: Option<Vec<HostRule>>, wanted: Option<Vec<HostRule>>) -> Option<Vec<HostRule>> {
    match (limit, wanted) {
        (Some(limit), Some(wanted)) => Some(HostRule::intersection(&limit, &wanted)),
        (limit, wanted) => limit.or(wanted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    const LOOSE: &str = "[shield]\npass = ['A']\nread = ['/r']\nwrite = ['/w']\n\
                         only_hosts = ['a.test', 'b.test']\npush = true\nsign = true";

    fn config(text: &str) -> Config {
        Config::parse(text).unwrap()
    }

    fn hosts(policy: &Policy, flagged: Option<&str>) -> String {
        let flagged = flagged.map(|host| vec![host.parse().unwrap()]);
        HostRule::list(&policy.hosts_of_shield(flagged).unwrap())
    }

    #[test]
    fn an_untrusted_project_only_tightens() {
        let policy = Policy {
            project: config(LOOSE).untrusted(|_| true),
            ..Policy::default()
        };

        assert_eq!(policy.saved_for_shield(|table| &table.pass), None);
        assert_eq!(policy.saved_for_shield(|table| &table.read), None);
        assert_eq!(policy.saved_for_shield(|table| &table.write), None);
        assert_eq!(policy.leave_to_push(), Leave::Unsaid);
        assert_eq!(policy.leave_to_sign(), Leave::Unsaid);
        assert_eq!(hosts(&policy, None), "a.test, b.test");
        assert_eq!(hosts(&policy, Some("c.test")), "c.test");
    }

    #[test]
    fn an_untrusted_project_turns_no_wildcard_of_the_organisations_into_a_name() {
        let policy = Policy {
            organisation: config("[shield]\nonly_hosts = ['*.corp.test', 'b.test']"),
            project: config("[shield]\nonly_hosts = ['git.corp.test']").untrusted(|_| true),
            ..Policy::default()
        };

        assert_eq!(hosts(&policy, None), "*.corp.test");
    }

    #[test]
    fn flags_add_hosts_within_the_organisations_limits() {
        let mut policy = Policy {
            user: config(LOOSE),
            ..Policy::default()
        };
        assert_eq!(hosts(&policy, Some("c.test")), "a.test, b.test, c.test");
        assert_eq!(policy.leave_to_push(), Leave::Given);

        policy.organisation = config("[shield]\nonly_hosts = ['b.test']\npush = false\npass = []");
        assert_eq!(hosts(&policy, Some("c.test")), "b.test");
        assert_eq!(policy.leave_to_push(), Leave::Forbidden);
        assert!(!policy.may_pass_by_flag("A") && !policy.may_pass_by_config("A"));
    }

    #[test]
    fn no_config_passes_a_key_that_the_organisation_guards() {
        for text in [
            "enforce = true",
            "keys.A.secret = true",
            "keys.A.hosts = []",
        ] {
            let policy = Policy {
                organisation: config(text),
                ..Policy::default()
            };
            assert!(!policy.may_pass_by_config("A"), "{text}");
        }
        assert!(Policy::default().may_pass_by_config("A"));
    }

    #[test]
    fn a_wrong_key_or_type_names_its_line() {
        for (text, start) in [
            ("[shield]\npsh = true", "line 2: unknown key"),
            ("[shield]\nuntrusted_hosts = []", "line 2: unknown key"),
            ("[shield]\n\npush = 'yes'", "line 3: wrong value"),
            ("[shield]\npass = 'A'", "line 2: wrong value"),
        ] {
            let message = Config::parse(text).unwrap_err().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    }
}
