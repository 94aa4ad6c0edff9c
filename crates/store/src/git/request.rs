//! Answers one request of git's credential protocol.
//!
//! A request is lines of `name=value`. It may hold a password, so none of it is logged.

use std::path::{Path, PathBuf};
use std::{fs, io};

use data_encoding::BASE64;
use hushgate_core::Secret;
use hushgate_platform::debug;
use hushgate_platform::log::Name;

use super::config::{Action, HelperConfig, PassedOn};
use crate::forge::{self, Login};
use crate::{Contents, Scope, ScopeLocation};

/// The line with which git says that it takes a credential other than a password.
const AUTHTYPE_CAPABILITY: &str = "capability[]=authtype";

/// What git asked of its credential helper, and from where.
pub struct Request<'r> {
    text: &'r [u8],
    /// The host in lower case, with any port but 443. It is empty unless the request is for HTTPS.
    host: String,
    config: HelperConfig,
    home: PathBuf,
    /// The repository that git works on.
    location: ScopeLocation,
}

impl<'r> Request<'r> {
    /// Reads the request in `text`, and the helpers in git's config.
    ///
    /// git starts a helper at the top of the working tree, which is `directory`. For a clone, only
    /// `git_dir` tells where that will be.
    pub fn new(
        text: &'r [u8],
        directory: &Path,
        git_dir: Option<&Path>,
        home: &Path,
    ) -> io::Result<Self> {
        let host = https_host(text);
        let location = ScopeLocation::new(&repository_folder(directory, git_dir), home);
        Ok(Self {
            text,
            config: HelperConfig::read(&host)?,
            host,
            home: home.to_owned(),
            location,
        })
    }

    /// Returns whether a token applies, as far as can be told without opening the store.
    pub fn is_in_a_scope(&self) -> bool {
        for folder in self.config.scope_folders() {
            if let Ok(scope) = Scope::of_folder(folder, &self.home)
                && self.location.depth(&scope).is_some()
            {
                debug!("git's config has a scope for this request", folder = folder);
                return true;
            }
        }
        debug!("git's config has no scope for this request");
        false
    }

    /// Returns the login for the request's host from the deepest scope that has one.
    pub fn login<'c>(&self, contents: &'c Contents) -> Option<Login<'c>> {
        for (slot, entry) in contents.in_scope(&self.location).into_iter().rev() {
            let key = Name(&slot.key);
            let scope = Path::new(slot.scope.as_str());
            match forge::explain(slot, entry) {
                Some(Ok(login)) if login.host == self.host => {
                    debug!("chose a scope's token for git", key = key, scope = scope);
                    return Some(login);
                }
                Some(Ok(_)) => {
                    debug!(
                        "git asks for another host than a token's",
                        key = key,
                        scope = scope
                    );
                }
                Some(Err(reason)) => {
                    debug!(
                        "a token is not for git",
                        key = key,
                        scope = scope,
                        reason = reason
                    );
                }
                None => {}
            }
        }
        debug!("no stored token applies to git's request");
        None
    }

    /// Returns the reply to `get`, which has the token in it, or why there must be none.
    pub fn reply(&self, login: &Login) -> Result<Secret, String> {
        if !login.is_usable() {
            return Err("this folder's token has a line break in it; store it again".to_owned());
        }

        let Some(origin) = self.config.rival_origin() else {
            return Ok(password_reply(login));
        };
        if has_line(self.text, AUTHTYPE_CAPABILITY) {
            debug!(
                "another helper could save the token, so git gets it as ephemeral",
                config = Path::new(origin)
            );
            return Ok(ephemeral_reply(login));
        }
        Err(format!(
            "the token was not given out, because the credential helper in {origin} could save it. \
             Remove that helper, set it above hushgate's lines in your global git config, or use \
             git 2.46 or later"
        ))
    }

    /// Hands a request that is not about a stored token to the user's own helpers.
    ///
    /// Returns false if git is to give up, because they and the user have been asked in vain.
    pub fn pass_on(&self, operation: &str) -> io::Result<bool> {
        let Some(action) = Action::for_operation(operation) else {
            return Ok(true);
        };

        let passed_on = self.config.pass_on(action, self.text)?;
        let was_asked_in_vain = action == Action::Fill && passed_on == PassedOn::Failed;
        Ok(!was_asked_in_vain)
    }
}

/// Returns the host of a request for HTTPS, and otherwise an empty text, which is no token's host.
fn https_host(request: &[u8]) -> String {
    if !has_line(request, "protocol=https") {
        return String::new();
    }

    let fields = String::from_utf8_lossy(request);
    let last_host = fields
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("host="));
    let host = last_host.unwrap_or_default();
    host.strip_suffix(":443")
        .unwrap_or(host)
        .to_ascii_lowercase()
}

fn has_line(request: &[u8], wanted: &str) -> bool {
    String::from_utf8_lossy(request)
        .lines()
        .any(|line| line == wanted)
}

/// Returns the folder whose scope decides on the token.
fn repository_folder(directory: &Path, git_dir: Option<&Path>) -> PathBuf {
    let Some(git_dir) = git_dir else {
        return directory.to_owned();
    };

    let git_dir = directory.join(git_dir);
    if is_linked(directory, &git_dir) {
        directory.to_owned()
    } else {
        git_dir
    }
}

/// Returns whether `tree` is a linked worktree or a submodule, whose `git_dir` is elsewhere.
fn is_linked(tree: &Path, git_dir: &Path) -> bool {
    // In any other tree, `.git` is a folder or is missing.
    let link = fs::read_to_string(tree.join(".git")).unwrap_or_default();
    let Some(target) = link.strip_prefix("gitdir: ") else {
        return false;
    };

    match (
        tree.join(target.trim_end()).canonicalize(),
        git_dir.canonicalize(),
    ) {
        (Ok(target), Ok(git_dir)) => target == git_dir,
        _ => false,
    }
}

/// Returns the reply that every version of git takes, and that it offers to its other helpers.
fn password_reply(Login { user, token, .. }: &Login) -> Secret {
    Secret::new(format!("username={user}\npassword={token}\n"))
}

/// Returns a reply that no helper saves, since it has no password and is marked as ephemeral.
fn ephemeral_reply(Login { user, token, .. }: &Login) -> Secret {
    let basic = BASE64.encode(format!("{user}:{token}").as_bytes());
    Secret::new(format!(
        "{AUTHTYPE_CAPABILITY}\nauthtype=Basic\ncredential={basic}\nephemeral=1\nusername={user}\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::contents;

    const GITHUB: &str = "protocol=https\nhost=github.com\n";
    const RIVAL: &str = "file:/p/.git/config\0credential.helper\nstore\0";

    /// Makes a request from `home/work/app`, with `listing` in the place of git's config.
    fn request<'r>(text: &'r str, listing: &str, home: &Path) -> Request<'r> {
        let directory = home.join("work/app");
        fs::create_dir_all(&directory).unwrap();
        let host = https_host(text.as_bytes());
        Request {
            text: text.as_bytes(),
            config: HelperConfig::parse(listing, &host),
            host,
            home: home.to_owned(),
            location: ScopeLocation::new(&directory, home),
        }
    }

    fn reply(text: &str, listing: &str, token: &str) -> Result<String, String> {
        let home = tempfile::tempdir().unwrap();
        let login = Login {
            host: "github.com".to_owned(),
            user: "u",
            token,
        };
        let reply = request(text, listing, home.path()).reply(&login)?;
        Ok(String::from_utf8_lossy(reply.expose()).into_owned())
    }

    #[test]
    fn only_https_to_the_tokens_own_host_and_port_gets_it() {
        let home = tempfile::tempdir().unwrap();
        let contents = contents("[work]\nGH_TOKEN=t");

        for (text, is_given) in [
            (GITHUB, true),
            ("protocol=https\r\nhost=GitHub.com:443\r\n", true),
            ("protocol=http\nhost=github.com\n", false),
            ("host=github.com\n", false),
            ("protocol=https\n", false),
            ("protocol=https\nhost=github.com:8443\n", false),
            ("protocol=https\nhost=github.com.a.test\n", false),
            ("protocol=https\nhost=github.com\nhost=a.test\n", false),
        ] {
            let login = request(text, "", home.path()).login(&contents);
            assert_eq!(login.is_some(), is_given, "{text}");
        }
    }

    #[test]
    fn the_deepest_enclosing_scope_gives_the_token() {
        let home = tempfile::tempdir().unwrap();
        let request = request(GITHUB, "", home.path());
        fs::create_dir(home.path().join("other")).unwrap();

        let nested = contents("[work]\nGH_TOKEN=outer\n[work/app]\nGH_TOKEN=inner");
        assert_eq!(request.login(&nested).unwrap().token, "inner");
        assert!(
            request
                .login(&contents("GH_TOKEN=g\n[other]\nGH_TOKEN=o"))
                .is_none()
        );
    }

    #[test]
    fn the_config_tells_the_scopes_of_a_locked_store() {
        let home = tempfile::tempdir().unwrap();
        let work = home.path().join("work");

        for (host, is_in_scope) in [("github.com", true), ("gitlab.com", false)] {
            let listing = format!("file:x\0hushgate.{host}.scope\n{}\0", work.display());
            assert_eq!(
                request(GITHUB, &listing, home.path()).is_in_a_scope(),
                is_in_scope
            );
        }
    }

    #[test]
    fn a_password_is_given_only_if_no_other_helper_could_save_it() {
        assert_eq!(reply(GITHUB, "", "t").unwrap(), "username=u\npassword=t\n");
        assert!(
            reply(GITHUB, RIVAL, "t")
                .unwrap_err()
                .contains("in /p/.git/config could")
        );
        assert_eq!(
            reply(&format!("capability[]=authtype\n{GITHUB}"), RIVAL, "t").unwrap(),
            "capability[]=authtype\nauthtype=Basic\ncredential=dTp0\nephemeral=1\nusername=u\n"
        );
    }

    #[test]
    fn a_token_cannot_add_a_field_to_the_reply() {
        assert!(reply(GITHUB, "", "t\nhost=a.test").is_err());
    }

    #[test]
    fn a_clone_counts_where_it_will_be_and_a_worktree_where_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let tree = folder.path().join("tree");
        let git_dir = folder.path().join("elsewhere");
        fs::create_dir(&tree).unwrap();
        fs::create_dir(&git_dir).unwrap();

        assert_eq!(repository_folder(&tree, None), tree);
        assert_eq!(repository_folder(&tree, Some(&git_dir)), git_dir);

        fs::write(tree.join(".git"), "gitdir: ../elsewhere\n").unwrap();
        assert_eq!(repository_folder(&tree, Some(&git_dir)), tree);
        assert_eq!(repository_folder(&tree, Some(folder.path())), folder.path());
    }
}
