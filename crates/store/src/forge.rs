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
    Forge { name: "github", key: "GH_TOKEN", user: "x-access-token", public_host: "github.com", is_self_hosted: false },
    Forge { name: "gitlab", key: "GITLAB_TOKEN", user: "oauth2", public_host: "gitlab.com", is_self_hosted: true },
];

/// For HTTPS to `host` alone.
pub struct Login<'e> {
    pub host: String,
    pub user: &'static str,
    pub token: &'e str,
}

pub fn login<'e>(slot: &Slot, entry: &'e Entry) -> Option<Login<'e>> {
    let forge = FORGES.iter().find(|forge| forge.key == slot.key && !slot.scope.is_global())?;
    let host = if forge.is_self_hosted { slot.scope.below_home()?.split('/').next()? } else { forge.public_host };
    let is_host = crate::scope::is_segment(host) && host.parse::<HostRule>().is_ok();
    // git's protocol has one field a line.
    let token = entry.expose().trim();
    let login = Login { host: host.to_ascii_lowercase(), user: forge.user, token };
    (is_host && !token.is_empty() && !token.contains(char::is_control)).then_some(login)
}
