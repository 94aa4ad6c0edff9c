//! Decides which stored secrets are git's credentials, and for which host.

use hushgate_core::HostRule;

use crate::scope::is_segment;
use crate::{Entry, Scope, Slot};

/// A service that hosts git repositories.
pub struct Forge {
    /// The name by which a user chooses it.
    pub name: &'static str,
    /// The key under which its token is stored.
    pub key: &'static str,
    /// The user name that goes with a token.
    pub user: &'static str,
    /// The host of its public service.
    pub public_host: &'static str,
    /// Whether anyone can run one. Its host is then the first part of a token's scope.
    pub is_self_hosted: bool,
}

/// The forges whose tokens git can get from the store.
pub const FORGES: [Forge; 2] = [
    Forge {
        name: "github",
        key: "GH_TOKEN",
        user: "x-access-token",
        public_host: "github.com",
        is_self_hosted: false,
    },
    Forge {
        name: "gitlab",
        key: "GITLAB_TOKEN",
        user: "oauth2",
        public_host: "gitlab.com",
        is_self_hosted: true,
    },
];

impl Forge {
    /// Returns the host that gets this forge's token in `scope`, if the scope names a fitting one.
    fn host_for(&self, scope: &Scope) -> Option<String> {
        let host = if self.is_self_hosted {
            scope.below_home()?.split('/').next()?
        } else {
            self.public_host
        };
        let host = host.to_ascii_lowercase();

        let is_of_another_forge = FORGES
            .iter()
            .any(|other| other.key != self.key && other.public_host == host);
        if is_of_another_forge || !is_segment(&host) || !host.contains('.') {
            return None;
        }
        Some(host)
    }
}

/// A credential that git may send over HTTPS to one host.
pub struct Login<'e> {
    /// The host, in lower case.
    pub host: String,
    /// The user name that the forge expects.
    pub user: &'static str,
    /// The stored value, without white space around it.
    pub token: &'e str,
}

impl Login<'_> {
    /// Returns whether git's protocol, which has one field a line, can carry the token.
    pub fn is_usable(&self) -> bool {
        !self.token.contains(char::is_control)
    }
}

/// Returns the login that a stored secret gives git, if it gives one.
pub fn login<'e>(slot: &Slot, entry: &'e Entry) -> Option<Login<'e>> {
    explain(slot, entry)?.ok()
}

/// Returns the login that a forge's token gives git, or why it gives none.
///
/// Returns `None` for a key that is no forge's.
pub fn explain<'e>(slot: &Slot, entry: &'e Entry) -> Option<Result<Login<'e>, &'static str>> {
    let forge = FORGES.iter().find(|forge| forge.key == slot.key)?;
    Some(login_at(forge, &slot.scope, entry))
}

fn login_at<'e>(forge: &Forge, scope: &Scope, entry: &'e Entry) -> Result<Login<'e>, &'static str> {
    const NO_HOST: &str =
        "a GitLab scope is below the home folder, and starts with that GitLab's host name";

    if scope.is_global() {
        return Err("it has no --scope");
    }
    let host = forge.host_for(scope).ok_or(NO_HOST)?;
    let Ok(https_to_host) = format!("{host}:443").parse::<HostRule>() else {
        return Err(NO_HOST);
    };

    let is_allowed =
        entry.hosts.is_empty() || entry.hosts.iter().any(|rule| rule.covers(&https_to_host));
    if !is_allowed {
        return Err("its hosts do not include the forge");
    }

    let token = entry.expose().trim();
    if token.is_empty() {
        return Err("it is empty");
    }
    Ok(Login {
        host,
        user: forge.user,
        token,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, slot};

    fn host(scope: &str, key: &str, hosts: &[&str]) -> Option<String> {
        login(&slot(scope, key), &entry("t", hosts)).map(|login| login.host)
    }

    #[test]
    fn githubs_token_goes_only_to_github_and_needs_a_scope() {
        assert_eq!(host("evil.test/a", "GH_TOKEN", &[]).unwrap(), "github.com");
        assert_eq!(host("", "GH_TOKEN", &[]), None);
        assert!(explain(&slot("a", "OTHER"), &entry("t", &[])).is_none());
    }

    #[test]
    fn gitlabs_host_is_the_first_folder_below_home() {
        assert_eq!(
            host("Git.Corp.test/a", "GITLAB_TOKEN", &[]).unwrap(),
            "git.corp.test"
        );
        for scope in [
            "~",
            "work/gitlab.com",
            "/gitlab.com",
            "GitHub.com/a",
            "a.test:8443",
        ] {
            assert_eq!(host(scope, "GITLAB_TOKEN", &[]), None, "{scope}");
        }
    }

    #[test]
    fn a_token_that_is_bound_elsewhere_is_not_gits() {
        assert!(host("a", "GH_TOKEN", &["a.test", "github.com"]).is_some());
        assert!(host("a", "GH_TOKEN", &["api.github.com"]).is_none());
        assert!(host("a", "GH_TOKEN", &["github.com:8443"]).is_none());
    }

    #[test]
    fn a_token_is_trimmed_and_must_be_one_line() {
        let slot = slot("a", "GH_TOKEN");

        assert_eq!(login(&slot, &entry(" t\n", &[])).unwrap().token, "t");
        assert!(login(&slot, &entry(" \n", &[])).is_none());
        assert!(
            !login(&slot, &entry("t\nhost=a.test", &[]))
                .unwrap()
                .is_usable()
        );
    }
}
