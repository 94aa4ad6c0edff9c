//! Why a value may not go somewhere, and what helps.

use std::fmt;

use super::{KeyRules, Limit, Target};
use crate::HostRule;

/// The kind of rule that stands in the way.
#[derive(Clone, Debug)]
pub(super) enum Cause {
    /// The host is none of the value's.
    OtherHost,
    /// The host is outside this limit.
    Limit(Limit),
    /// The host gets only requests that the value has signed.
    OnlySigns,
    /// The value would be readable on the way.
    PlainHttp,
}

/// Why a value may not go to a target. It displays as a clause that starts with the key's name.
#[derive(Clone, Debug)]
pub struct Reason {
    key: String,
    cause: Cause,
    /// Where the value may go.
    hosts: Vec<HostRule>,
}

impl Reason {
    /// Records why `rules` keep a value from `target`.
    pub(super) fn new(rules: &KeyRules, target: &Target, cause: Cause) -> Self {
        let hosts = match &cause {
            Cause::Limit(limit) if rules.bindings.is_empty() => limit.hosts.clone(),
            Cause::Limit(_) | Cause::OtherHost => rules.granted(|_| true),
            Cause::OnlySigns | Cause::PlainHttp => vec![target.host.clone()],
        };
        Self {
            key: rules.key.clone(),
            cause,
            hosts,
        }
    }

    /// Tells whether the host is right, and only the missing TLS is wrong.
    pub fn is_plain_http(&self) -> bool {
        matches!(self.cause, Cause::PlainHttp)
    }

    /// Tells whether `hushgate allow` would take this reason away.
    pub fn ends_with_allow(&self) -> bool {
        match &self.cause {
            Cause::Limit(limit) => !limit.is_organisations,
            Cause::OtherHost => true,
            Cause::OnlySigns | Cause::PlainHttp => false,
        }
    }

    /// Says in one sentence what would let the value go to `host`.
    pub fn remedy(&self, host: &str) -> String {
        let key = &self.key;
        match &self.cause {
            Cause::Limit(limit) if limit.is_organisations => {
                format!(
                    "Only the organisation can change that, under [keys.{}] in its policy",
                    limit.key
                )
            }
            Cause::Limit(_) | Cause::OtherHost => {
                format!("If it belongs there, the user can run `hushgate allow {key} {host}`")
            }
            Cause::OnlySigns => {
                "Let the AWS CLI, an SDK or `curl --aws-sigv4` sign the request".to_owned()
            }
            Cause::PlainHttp => "Use https".to_owned(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let hosts = HostRule::list(&self.hosts);
        match self.cause {
            Cause::OtherHost | Cause::Limit(_) if self.hosts.is_empty() => {
                write!(f, "{key} may go to no host")
            }
            Cause::OtherHost | Cause::Limit(_) => write!(f, "{key} may go only to [{hosts}]"),
            Cause::OnlySigns => write!(f, "{key} may only be used to sign requests to {hosts}"),
            Cause::PlainHttp => write!(f, "{key} may not travel over plain HTTP"),
        }
    }
}
