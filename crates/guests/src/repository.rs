//! The repository that a guest is set up for, and where its token belongs.

use hushgate_store::forge::{FORGES, Forge};
use hushgate_store::{Contents, Entry, Owner, Scope, Slot};
use serde::{Deserialize, Serialize};

use crate::{Result, invalid};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Repository {
    pub url: String,
    /// Below the guest's home: `HOST/GROUP/REPO`.
    pub checkout: String,
    forge: Option<String>,
}

impl Repository {
    /// `forge` is `auto` or a forge's name. No error quotes the URL, which may hold a token.
    pub fn new(url: &str, forge: &str) -> Result<Self> {
        let is_https = url
            .get(..8)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("https://"));
        let (host, path) = url
            .get(8..)
            .filter(|_| is_https)
            .and_then(|rest| rest.split_once('/'))
            .unwrap_or_default();
        let (host, path) = (
            host.to_ascii_lowercase(),
            path.strip_suffix('/').unwrap_or(path),
        );
        let checkout = format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path));
        let guest = hushgate_store::GuestId::new(&host, hushgate_store::GuestId::LOCAL).ok();
        if guest.is_none()
            || !host.contains('.')
            || !path.contains('/')
            || Scope::parse(&guest, &checkout).is_err()
        {
            return invalid(
                "--repo takes https://HOST/GROUP/REPO, of letters, digits and . _ -, with no user, port, query or . or .. part",
            );
        }
        let known = FORGES.iter().find(|known| known.public_host == host);
        let forge = match (
            FORGES
                .iter()
                .find(|named| named.name.eq_ignore_ascii_case(forge)),
            known,
        ) {
            (None, known) if forge.eq_ignore_ascii_case("auto") => known,
            (None, _) => return invalid("--clone-forge is auto, github or gitlab"),
            (Some(named), Some(known)) if named.name != known.name => {
                return invalid(format!("{host} is {}, not {}", known.name, named.name));
            }
            (Some(named), None) if !named.is_self_hosted => {
                return invalid(format!(
                    "--clone-forge {} is only for {}",
                    named.name, named.public_host
                ));
            }
            (named, _) => named,
        };
        Ok(Self {
            url: format!("https://{host}/{path}"),
            checkout,
            forge: forge.map(|forge| forge.name.to_owned()),
        })
    }

    fn forge(&self) -> Option<&'static Forge> {
        FORGES
            .iter()
            .find(|forge| Some(forge.name) == self.forge.as_deref())
    }

    fn parent(&self) -> &str {
        self.checkout
            .rsplit_once('/')
            .map_or("", |(parent, _)| parent)
    }

    /// Where a clone token is stored: GitHub's globally, and GitLab's for the parent folder.
    pub fn token_slot(&self, owner: &Owner) -> Result<Slot> {
        let Some(forge) = self.forge() else {
            return invalid(
                "a host's name does not tell which forge it is; for a GitLab, add --clone-forge gitlab",
            );
        };
        let scope = Scope::parse(
            owner,
            if forge.is_self_hosted {
                self.parent()
            } else {
                ""
            },
        )
        .or_else(invalid)?;
        Slot::new(owner, &scope, forge.key).or_else(invalid)
    }

    /// Gives the parent folder the global GitHub token, unless a scoped one applies there. Only the guest gets this
    /// copy, so the token is rotated in one place.
    pub(crate) fn lend_global_token(&self, owner: &Owner, contents: &mut Contents) {
        let Some(global) = self
            .token_slot(owner)
            .ok()
            .filter(|slot| slot.scope.is_global())
        else {
            return;
        };
        let Ok(scope) = Scope::parse(owner, self.parent()) else {
            return;
        };
        let is_scoped = |(slot, _): (&Slot, &Entry)| {
            slot.key == global.key && !slot.scope.is_global() && slot.scope.holds(&scope)
        };
        if let Some(token) = contents
            .get(&global)
            .cloned()
            .filter(|_| !contents.of(owner).any(is_scoped))
        {
            contents.set(Slot { scope, ..global }, token);
        }
    }

    /// Makes `token` the one that git uses for the checkout, whatever else is stored.
    pub(crate) fn try_token(
        &self,
        owner: &Owner,
        token: &Entry,
        contents: &mut Contents,
    ) -> Result<()> {
        let scope = Scope::parse(owner, self.parent()).or_else(invalid)?;
        let slot = Slot {
            scope,
            ..self.token_slot(owner)?
        };
        contents.retain(|other| other.key != slot.key || !slot.scope.holds(&other.scope));
        contents.set(slot, token.clone());
        Ok(())
    }
}

#[test]
fn only_a_plain_https_url_and_a_fitting_forge_pass() {
    let checkout =
        |url: &str, forge: &str| Repository::new(url, forge).ok().map(|found| found.checkout);
    assert_eq!(
        checkout("HTTPS://GitHub.com/Acme/app.git/", "auto").unwrap(),
        "github.com/Acme/app"
    );
    assert_eq!(
        checkout("https://git.example.test/a/b/c", "GitLab").unwrap(),
        "git.example.test/a/b/c"
    );
    let rests = "github.com/app u:p@github.com/a/b github.com:8443/a/b github.com/a/b?x github.com/a/b#x [::1]/a/b \
                 github.com/a/../b github.com/a/.git github.com/a\\b/c github.com/a/b\n github.com//a/b github.com/a/%2e .ssh/a/b";
    for url in rests
        .split(' ')
        .map(|rest| format!("https://{rest}"))
        .chain(["http://github.com/a/b".to_owned()])
    {
        assert_eq!(checkout(&url, "auto"), None, "{url}");
    }
    for (host, forge) in [
        ("github.com", "gitlab"),
        ("gitlab.com", "github"),
        ("a.test", "github"),
        ("a.test", "gitea"),
    ] {
        assert_eq!(checkout(&format!("https://{host}/a/b"), forge), None);
    }
}
