//! Describes the repository that a guest is set up for, and where its token belongs.

use std::path::Path;

use hushgate_core::url::{self, SCHEME_END};
use hushgate_platform::debug;
use hushgate_platform::log::Name;
use hushgate_store::forge::{FORGES, Forge};
use hushgate_store::{Contents, Entry, GuestId, Owner, Scope, Slot};
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};

const NOT_A_PLAIN_URL: &str = "--repo takes https://HOST/GROUP/REPO, of letters, digits and . _ -, \
                               with no user, port, query or . or .. part";

/// A repository that is cloned over HTTPS.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Repository {
    /// The URL to clone, which has no user or password.
    pub url: String,
    /// The folder of the clone below the guest's home: `HOST/GROUP/REPO`.
    pub checkout: String,
    /// The name of its forge, if that is known.
    forge: Option<String>,
}

impl Repository {
    /// Checks `url`, and settles its `forge`, which is `auto` or a forge's name.
    ///
    /// No error quotes the URL, which may hold a token.
    pub fn new(url: &str, forge: &str) -> Result<Self> {
        // Any user or port stays a part of the host here, and so is refused with it.
        let Some((host, path)) = after_https(url).and_then(|rest| rest.split_once('/')) else {
            return invalid(NOT_A_PLAIN_URL);
        };
        let host = host.to_ascii_lowercase();
        let path = path.strip_suffix('/').unwrap_or(path);

        let checkout = format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path));
        if !host.contains('.') || !path.contains('/') || !is_plain(&host, &checkout) {
            return invalid(NOT_A_PLAIN_URL);
        }

        let forge = choose_forge(forge, &host)?;
        Ok(Self {
            url: format!("https://{host}/{path}"),
            checkout,
            forge: forge.map(|forge| forge.name.to_owned()),
        })
    }

    /// Returns where a clone token is stored: GitHub's globally, GitLab's for the parent folder.
    pub fn token_slot(&self, owner: &Owner) -> Result<Slot> {
        let Some(forge) = self.forge() else {
            return invalid(
                "a host's name does not tell which forge it is; for a GitLab, add --clone-forge \
                 gitlab",
            );
        };

        let scope = if forge.is_self_hosted {
            self.parent_scope(owner)?
        } else {
            Scope::default()
        };
        Slot::new(owner, &scope, forge.key).or_else(invalid)
    }

    /// Gives the parent folder the global GitHub token, unless a scoped one applies there.
    ///
    /// Only the guest gets this copy, so the token is rotated in one place.
    pub(crate) fn lend_global_token(&self, owner: &Owner, contents: &mut Contents) {
        let Ok(global) = self.token_slot(owner) else {
            return;
        };
        if !global.scope.is_global() {
            return;
        }
        let Ok(parent) = self.parent_scope(owner) else {
            return;
        };
        let Some(token) = contents.get(&global).cloned() else {
            return;
        };

        let has_scoped_token = contents.of(owner).any(|(slot, _)| {
            slot.key == global.key && !slot.scope.is_global() && slot.scope.holds(&parent)
        });
        if has_scoped_token {
            return;
        }

        debug!(
            "a guest's global token serves git in its repository's parent folder",
            key = Name(&global.key),
            scope = Path::new(self.parent_folder())
        );
        let lent = Slot {
            scope: parent,
            ..global
        };
        contents.set(lent, token);
    }

    /// Makes `token` the one that git uses for the checkout, whatever else is in `contents`.
    pub(crate) fn prefer_token(
        &self,
        owner: &Owner,
        token: &Entry,
        contents: &mut Contents,
    ) -> Result<()> {
        let slot = Slot {
            scope: self.parent_scope(owner)?,
            ..self.token_slot(owner)?
        };
        contents.retain(|other| other.key != slot.key || !slot.scope.holds(&other.scope));
        contents.set(slot, token.clone());
        Ok(())
    }

    fn forge(&self) -> Option<&'static Forge> {
        let name = self.forge.as_deref()?;
        FORGES.iter().find(|forge| forge.name == name)
    }

    /// Returns the folder that holds the checkout, and the others of its group.
    fn parent_folder(&self) -> &str {
        self.checkout
            .rsplit_once('/')
            .map_or("", |(parent, _)| parent)
    }

    fn parent_scope(&self, owner: &Owner) -> Result<Scope> {
        Scope::parse(owner, self.parent_folder()).or_else(invalid)
    }
}

/// Returns what follows `https://`, if `url` starts with that in any letter case.
fn after_https(url: &str) -> Option<&str> {
    let scheme = url::scheme(url.as_bytes())?;
    if !scheme.eq_ignore_ascii_case(b"https") {
        return None;
    }
    url.get(scheme.len() + SCHEME_END.len()..)
}

/// Returns whether `host` is as plain as a guest's name, and `checkout` as a guest's scope.
fn is_plain(host: &str, checkout: &str) -> bool {
    match GuestId::new(host, GuestId::LOCAL) {
        Ok(guest) => Scope::parse(&Some(guest), checkout).is_ok(),
        Err(_) => false,
    }
}

/// Returns the forge that `choice` names for `host`. With `auto`, only a public host has one.
fn choose_forge(choice: &str, host: &str) -> Result<Option<&'static Forge>> {
    let of_host = FORGES.iter().find(|forge| forge.public_host == host);
    if choice.eq_ignore_ascii_case("auto") {
        return Ok(of_host);
    }
    let Some(chosen) = FORGES
        .iter()
        .find(|forge| forge.name.eq_ignore_ascii_case(choice))
    else {
        return invalid("--clone-forge is auto, github or gitlab");
    };

    match of_host {
        Some(of_host) if of_host.name != chosen.name => {
            invalid(format!("{host} is {}, not {}", of_host.name, chosen.name))
        }
        None if !chosen.is_self_hosted => invalid(format!(
            "--clone-forge {} is only for {}",
            chosen.name, chosen.public_host
        )),
        _ => Ok(Some(chosen)),
    }
}

#[cfg(test)]
mod tests {
    use hushgate_store::text;

    use super::*;
    use crate::testing::{contents, owner};

    fn checkout(url: &str, forge: &str) -> Option<String> {
        Repository::new(url, forge).ok().map(|found| found.checkout)
    }

    fn github() -> Repository {
        Repository::new("https://github.com/a/b", "auto").unwrap()
    }

    fn after_lending(secrets: &str) -> String {
        let mut contents = contents(secrets);
        github().lend_global_token(&owner(), &mut contents);
        text::render(&owner(), &contents).to_string()
    }

    #[test]
    fn only_a_plain_https_url_passes() {
        assert_eq!(
            checkout("HTTPS://GitHub.com/Acme/app.git/", "auto").unwrap(),
            "github.com/Acme/app"
        );
        for rest in [
            "github.com",
            "github.com/app",
            "u:p@github.com/a/b",
            "github.com:8443/a/b",
            "github.com/a/b?x",
            "github.com/a/b#x",
            "[::1]/a/b",
            "github.com/a/../b",
            "github.com/a/.git",
            "github.com/a\\b/c",
            "github.com/a/b\n",
            "github.com//a/b",
            "github.com/a/%2e",
            ".ssh/a/b",
            "localhost/a/b",
        ] {
            assert_eq!(checkout(&format!("https://{rest}"), "auto"), None, "{rest}");
        }
        for start in ["http://", "ext:https://", "https:/", " https://", ""] {
            assert_eq!(
                checkout(&format!("{start}github.com/a/b"), "auto"),
                None,
                "{start}"
            );
        }
    }

    #[test]
    fn only_a_forge_that_fits_the_host_passes() {
        assert_eq!(
            checkout("https://git.example.test/a/b/c", "GitLab").unwrap(),
            "git.example.test/a/b/c"
        );
        for (host, forge) in [
            ("github.com", "gitlab"),
            ("gitlab.com", "github"),
            ("a.test", "github"),
            ("a.test", "gitea"),
        ] {
            assert_eq!(checkout(&format!("https://{host}/a/b"), forge), None);
        }
    }

    #[test]
    fn a_refusal_does_not_quote_the_url() {
        let error = Repository::new("https://me:made-up@github.com/a/b", "auto").unwrap_err();

        assert!(!error.to_string().contains("made-up"));
    }

    #[test]
    fn a_token_has_a_slot_only_where_the_forge_is_known() {
        let gitlab = Repository::new("https://a.test/g/sub/app", "gitlab").unwrap();
        let unknown = Repository::new("https://a.test/g/app", "auto").unwrap();

        assert!(github().token_slot(&owner()).unwrap().scope.is_global());
        assert_eq!(
            gitlab.token_slot(&owner()).unwrap().scope.to_string(),
            "a.test/g/sub"
        );
        assert!(unknown.token_slot(&owner()).is_err());
    }

    #[test]
    fn the_global_token_is_lent_unless_a_scoped_one_applies() {
        let scoped = "GH_TOKEN=g\n\n[github.com]\nGH_TOKEN=s\n";

        assert_eq!(
            after_lending("GH_TOKEN=g"),
            "GH_TOKEN=g\n\n[github.com/a]\nGH_TOKEN=g\n"
        );
        assert_eq!(after_lending(scoped), scoped);
        assert_eq!(after_lending("OTHER=v"), "OTHER=v\n");
    }

    #[test]
    fn a_preferred_token_displaces_the_deeper_ones() {
        let mut contents = contents("[github.com/a/b]\nGH_TOKEN=old\nK=v\n[x]\nGH_TOKEN=x");
        let token = Entry::new("new").unwrap();

        github()
            .prefer_token(&owner(), &token, &mut contents)
            .unwrap();

        assert_eq!(
            *text::render(&owner(), &contents),
            "[github.com/a]\nGH_TOKEN=new\n\n[github.com/a/b]\nK=v\n\n[x]\nGH_TOKEN=x\n"
        );
    }
}
