//! The keys that are git's credentials.

use hushgate_core::HostRule;

use crate::{Entry, Slot};

pub struct Forge {
    pub name: &'static str,
    pub key: &'static str,
    pub user: &'static str,
    pub public_host: &'static str,
    /// Its host is then the first part of the scope.
    pub is_self_hosted: bool,
}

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

/// For HTTPS to `host` alone.
pub struct Login<'e> {
    pub host: String,
    pub user: &'static str,
    pub token: &'e str,
}

impl Login<'_> {
    /// git's protocol has one field a line.
    pub fn is_usable(&self) -> bool {
        !self.token.contains(char::is_control)
    }
}

pub fn login<'e>(slot: &Slot, entry: &'e Entry) -> Option<Login<'e>> {
    explain(slot, entry)?.ok()
}

/// For a forge's key: its login, or why git gets none.
pub fn explain<'e>(slot: &Slot, entry: &'e Entry) -> Option<Result<Login<'e>, &'static str>> {
    let forge = FORGES.iter().find(|forge| forge.key == slot.key)?;
    let first_folder = slot
        .scope
        .below_home()
        .and_then(|path| path.split('/').next())
        .unwrap_or_default();
    let host = if forge.is_self_hosted {
        first_folder
    } else {
        forge.public_host
    }
    .to_ascii_lowercase();
    let is_anothers = FORGES
        .iter()
        .any(|other| other.key != forge.key && other.public_host == host);
    let is_host = crate::scope::is_segment(&host) && host.contains('.') && !is_anothers;
    let token = entry.expose().trim();
    Some(
        match format!("{host}:443")
            .parse::<HostRule>()
            .ok()
            .filter(|_| is_host)
        {
            _ if slot.scope.is_global() => Err("it has no --scope"),
            None => Err(
                "a GitLab scope is below the home folder, and starts with that GitLab's host name",
            ),
            Some(own)
                if !entry.hosts.is_empty() && !entry.hosts.iter().any(|rule| rule.covers(&own)) =>
            {
                Err("its hosts do not include the forge")
            }
            Some(_) if token.is_empty() => Err("it is empty"),
            Some(_) => Ok(Login {
                host,
                user: forge.user,
                token,
            }),
        },
    )
}
