//! One request of git's credential protocol.

use std::io;
use std::path::{Path, PathBuf};

use data_encoding::BASE64;
use hushgate_core::Secret;

use super::helpers::Helpers;
use crate::forge::{self, Login};
use crate::{Contents, Scope, ScopeLocation};

pub struct Request<'r> {
    text: &'r [u8],
    /// Empty unless the request is for HTTPS.
    host: String,
    helpers: Helpers,
    home: PathBuf,
    place: ScopeLocation,
}

fn has_line(text: &[u8], wanted: &str) -> bool {
    String::from_utf8_lossy(text)
        .lines()
        .any(|line| line == wanted)
}

/// Whether `tree` is a linked worktree or a submodule, whose `git_dir` is elsewhere.
fn is_linked(tree: &Path, git_dir: &Path) -> bool {
    let link = std::fs::read_to_string(tree.join(".git")).unwrap_or_default();
    let target = link
        .strip_prefix("gitdir: ")
        .and_then(|target| tree.join(target.trim_end()).canonicalize().ok());
    target.is_some() && target == git_dir.canonicalize().ok()
}

impl<'r> Request<'r> {
    /// git starts a helper at the top of the working tree. For a clone, only `git_dir` tells where that will be.
    pub fn new(
        text: &'r [u8],
        directory: &Path,
        git_dir: Option<&Path>,
        home: &Path,
    ) -> io::Result<Self> {
        let fields = String::from_utf8_lossy(text);
        let host = fields
            .lines()
            .filter_map(|line| line.strip_prefix("host="))
            .next_back();
        let host = host
            .filter(|_| has_line(text, "protocol=https"))
            .unwrap_or_default()
            .to_ascii_lowercase();
        let host = host.strip_suffix(":443").unwrap_or(&host).to_owned();
        let repository = git_dir
            .map(|folder| directory.join(folder))
            .filter(|folder| !is_linked(directory, folder));
        let place = ScopeLocation::new(repository.as_deref().unwrap_or(directory), home);
        Ok(Self {
            text,
            helpers: Helpers::read(&host)?,
            host,
            home: home.to_owned(),
            place,
        })
    }

    /// As far as can be told without the store.
    pub fn is_in_a_scope(&self) -> bool {
        let mut scopes = self
            .helpers
            .scopes()
            .into_iter()
            .filter_map(|folder| Scope::of_folder(&folder, &self.home).ok());
        scopes.any(|scope| self.place.depth(&scope).is_some())
    }

    pub fn login<'c>(&self, contents: &'c Contents) -> Option<Login<'c>> {
        let deepest_first = contents.in_scope(&self.place).into_iter().rev();
        deepest_first
            .filter_map(|(slot, entry)| forge::login(slot, entry))
            .find(|login| login.host == self.host)
    }

    /// The reply to `get`, or why there must be none.
    pub fn reply(&self, login @ Login { user, token, .. }: &Login) -> Result<Secret, String> {
        match self.helpers.rival() {
            _ if !login.is_usable() => {
                Err("this folder's token has a line break in it; store it again".to_owned())
            }
            None => Ok(Secret::new(format!("username={user}\npassword={token}\n"))),
            // With no password, and marked as ephemeral, no helper saves it.
            Some(_) if has_line(self.text, "capability[]=authtype") => {
                let basic = BASE64.encode(format!("{user}:{token}").as_bytes());
                let fields =
                    format!("authtype=Basic\ncredential={basic}\nephemeral=1\nusername={user}\n");
                Ok(Secret::new(format!("capability[]=authtype\n{fields}")))
            }
            Some(origin) => Err(format!(
                "the token was not given out, because the credential helper in {origin} could save it. Remove that \
                 helper, set it above hushgate's lines in your global git config, or use git 2.46 or later"
            )),
        }
    }

    /// For a request that is not about a stored token. Returns false if git is to give up, having been asked in vain.
    pub fn pass_on(&self, operation: &str) -> io::Result<bool> {
        let action = match operation {
            "get" => "fill",
            "store" => "approve",
            "erase" => "reject",
            _ => return Ok(true),
        };
        Ok(self.helpers.pass_on(action, self.text)? != Some(false) || action != "fill")
    }
}
