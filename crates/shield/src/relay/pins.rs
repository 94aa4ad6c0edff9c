//! Reads from git's config, once and outside, all that the relay may do.
//!
//! Security property: nothing that an agent can write has a say. That rules out `.gitmodules`, the
//! configs of nested repositories, and any included file in a folder that a sandbox may change.

use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_inventory::git::{self, Setting};
use hushgate_inventory::managers::Launcher;
use hushgate_platform::debug;

use super::remote::Remote;
use super::wire::Role;
use crate::sandbox::is_in_a_project;

/// The settings that name the public keys with which ssh signatures are verified.
const LISTS_OF_SIGNERS: [&str; 2] = ["gpg.ssh.allowedsignersfile", "gpg.ssh.revocationfile"];

/// What git's config says at a shield's start.
pub struct Pins {
    /// The repositories that may be fetched from.
    pub fetch: Vec<Remote>,
    /// Those that may be pushed to, with consent.
    pub push: Vec<Remote>,
    /// The program that is the user's ssh, with its first arguments.
    pub ssh: Vec<String>,
    pub signer: Signer,
    /// The files that git needs inside in order to verify ssh signatures.
    pub lists_of_signers: Vec<PathBuf>,
}

/// How the user signs.
pub struct Signer {
    /// Whether the config names a key, or has anything signed by default.
    pub is_configured: bool,
    /// The kind of program, or `None` for a format that is not relayed.
    pub role: Option<Role>,
    pub program: String,
    pub key: Option<Key>,
}

/// A signing key, as git names it to the signing program.
#[derive(PartialEq, Eq)]
pub enum Key {
    /// The path of an ssh key, or the id of an OpenPGP key.
    Named(String),
    /// A public ssh key, whose private half the user's agent has.
    Literal(String),
}

impl Pins {
    /// Reads the config of the repository at the project's root.
    pub fn read(context: &Context, launcher: &Launcher, projects: &[PathBuf]) -> Self {
        let settings = Settings::trusted(context, launcher, projects).on_any_branch(context);
        let (fetch, push) = settings.remotes();

        let mut lists_of_signers = Vec::new();
        for name in LISTS_OF_SIGNERS {
            if let Some(path) = settings.last(&[name]).map(|path| expanded(context, path))
                && path.is_absolute()
                && path.is_file()
                && !launcher.is_inside(&path)
            {
                lists_of_signers.push(path);
            }
        }

        debug!(
            "pinned the ssh remotes",
            to_fetch = fetch.len(),
            to_push = push.len()
        );
        Self {
            fetch,
            push,
            ssh: settings.ssh(launcher),
            signer: settings.signer(context, launcher),
            lists_of_signers,
        }
    }
}

/// Some of git's settings, with the last word last.
struct Settings(Vec<Setting>);

impl Settings {
    /// Lists the settings at the project's root that no sandbox can have written.
    fn trusted(context: &Context, launcher: &Launcher, projects: &[PathBuf]) -> Self {
        let root = context.project_root();
        let root = root.as_path();
        let has_repository = root.join(".git").exists();
        // A repository that is none of the projects is one that nobody has vouched for.
        let folders = Some(root)
            .filter(|_| has_repository)
            .and_then(git::Folders::of)
            .filter(|folders| is_in_a_project(&folders.common, projects));
        let (top, protected) = match folders {
            Some(folders) => (
                root,
                vec![
                    folders.common.join("config"),
                    folders.own.join("config.worktree"),
                ],
            ),
            // An agent can break `HEAD`, so that the user's general key replaces the project's.
            None if has_repository => {
                debug!("pinned nothing, because the project's repository cannot be used");
                return Self(Vec::new());
            }
            None => (Path::new("/"), Vec::new()),
        };

        let mut trusted = Vec::new();
        for setting in git::all_settings(top, launcher.environment()) {
            let is_writable = setting.file.as_ref().is_some_and(|file| {
                let real = file.canonicalize().unwrap_or_default();
                !protected.contains(&real) && launcher.is_inside(file)
            });
            if !is_writable {
                trusted.push(setting);
            } else if setting.name.starts_with("include") {
                // Any setting may have come from the file that it names.
                debug!("pinned nothing, because a config in the project includes another");
                return Self(Vec::new());
            }
        }
        Self(trusted)
    }

    /// Leaves out the files that are included only on some branch, which an agent can choose.
    fn on_any_branch(self, context: &Context) -> Self {
        let mut left_out = Vec::new();
        let mut kept = Vec::new();
        for setting in self.0 {
            let file = setting.file.as_deref().unwrap_or(Path::new(""));
            let is_left_out = !left_out.is_empty()
                && file
                    .canonicalize()
                    .is_ok_and(|real| left_out.contains(&real));
            let includes = is_left_out && setting.name.starts_with("include");
            if includes || setting.name.starts_with("includeif.onbranch:") {
                let included = context.resolve(&file.with_file_name(""), Path::new(&setting.value));
                left_out.extend(included.canonicalize());
            }
            if !is_left_out {
                kept.push(setting);
            }
        }
        Self(kept)
    }

    /// Returns the value that counts of a setting that has these `names`, unless it is empty.
    fn last(&self, names: &[&str]) -> Option<&str> {
        let mut latest_first = self.0.iter().rev();
        let setting = latest_first.find(|setting| names.contains(&setting.name.as_str()))?;
        Some(setting.value.as_str()).filter(|value| !value.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        let value = self.last(&[name]).unwrap_or("false").to_ascii_lowercase();
        !["false", "no", "off", "0"].contains(&value.as_str())
    }

    /// Lists each `section.SUBSECTION.key` as its subsection and its value.
    fn below(&self, section: &str, key: &str) -> Vec<(&str, &str)> {
        let mut found = Vec::new();
        for setting in &self.0 {
            if let Some((first, rest)) = setting.name.split_once('.')
                && let Some((subsection, last)) = rest.rsplit_once('.')
                && first == section
                && last == key
            {
                found.push((subsection, setting.value.as_str()));
            }
        }
        found
    }

    /// Returns the ssh remotes that git fetches from, and those that it pushes to.
    fn remotes(&self) -> (Vec<Remote>, Vec<Remote>) {
        let push_urls = self.below("remote", "pushurl");
        let mut fetch = Vec::new();
        let mut push = Vec::new();

        for (_, url) in &push_urls {
            push.push(self.for_fetching(url));
        }
        for (name, url) in self.below("remote", "url") {
            fetch.push(self.for_fetching(url));
            if !push_urls.iter().any(|(other, _)| *other == name) {
                push.push(self.for_pushing(url));
            }
        }
        // `git submodule init` puts these there, and only a person can run that.
        for (_, url) in self.below("submodule", "url") {
            fetch.push(self.for_fetching(url));
            push.push(self.for_pushing(url));
        }

        fetch.extend_from_slice(&push);
        (ssh_remotes(&fetch), ssh_remotes(&push))
    }

    fn for_fetching(&self, url: &str) -> String {
        self.rewritten(url, "insteadof")
            .unwrap_or_else(|| url.to_owned())
    }

    fn for_pushing(&self, url: &str) -> String {
        self.rewritten(url, "pushinsteadof")
            .unwrap_or_else(|| self.for_fetching(url))
    }

    /// Applies the `rule` with the longest start that `url` has, and of equal ones the first.
    fn rewritten(&self, url: &str, rule: &str) -> Option<String> {
        let rules = self.below("url", rule).into_iter().rev();
        let (base, start) = rules
            .filter(|(_, start)| url.starts_with(start))
            .max_by_key(|(_, start)| start.len())?;
        Some(format!("{base}{}", &url[start.len()..]))
    }

    /// Chooses the ssh command in git's order.
    fn ssh(&self, launcher: &Launcher) -> Vec<String> {
        let line = variable(launcher, "GIT_SSH_COMMAND").or(self.last(&["core.sshcommand"]));
        match line {
            Some(line) => ["sh", "-c", &format!("{line} \"$@\""), "ssh"]
                .map(String::from)
                .into(),
            None => vec![variable(launcher, "GIT_SSH").unwrap_or("ssh").to_owned()],
        }
    }

    fn signer(&self, context: &Context, launcher: &Launcher) -> Signer {
        let configured_key = self.last(&["user.signingkey"]);
        let is_configured =
            configured_key.is_some() || self.is_on("commit.gpgsign") || self.is_on("tag.gpgsign");

        let format = self.last(&["gpg.format"]).unwrap_or("openpgp");
        if format == "ssh" {
            let program = self.last(&["gpg.ssh.program"]).unwrap_or("ssh-keygen");
            return Signer {
                is_configured,
                role: Some(Role::SshKeygen),
                program: program.to_owned(),
                key: configured_key.map(|key| ssh_key(context, key)),
            };
        }

        let program = self.last(&["gpg.program", "gpg.openpgp.program"]);
        let key = configured_key.map(str::to_owned);
        Signer {
            is_configured,
            role: (format == "openpgp").then_some(Role::Gpg),
            program: program.unwrap_or("gpg").to_owned(),
            key: key.or_else(|| self.committer(launcher)).map(Key::Named),
        }
    }

    /// Returns the name by which git asks gpg for a key, if the config names none.
    fn committer(&self, launcher: &Launcher) -> Option<String> {
        let name = variable(launcher, "GIT_COMMITTER_NAME")
            .or(self.last(&["committer.name"]))
            .or(self.last(&["user.name"]))?;
        let email = variable(launcher, "GIT_COMMITTER_EMAIL")
            .or(self.last(&["committer.email"]))
            .or(self.last(&["user.email"]))?;
        Some(format!("{name} <{email}>"))
    }
}

fn ssh_remotes(urls: &[String]) -> Vec<Remote> {
    let mut remotes = Vec::new();
    for remote in urls.iter().filter_map(|url| Remote::parse(url)) {
        if !remotes.contains(&remote) {
            remotes.push(remote);
        }
    }
    remotes
}

fn ssh_key(context: &Context, configured: &str) -> Key {
    match configured.strip_prefix("key::") {
        Some(literal) => Key::Literal(literal.to_owned()),
        None if configured.starts_with("ssh-") => Key::Literal(configured.to_owned()),
        None => Key::Named(expanded(context, configured).display().to_string()),
    }
}

/// Returns `path` with a leading `~` expanded, as git has it.
fn expanded(context: &Context, path: &str) -> PathBuf {
    context.resolve(Path::new(""), Path::new(path))
}

/// Returns a variable of the user's that does not come from the project.
fn variable<'l>(launcher: &'l Launcher, name: &str) -> Option<&'l str> {
    let value = launcher.environment().get(std::ffi::OsStr::new(name))?;
    value.to_str().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remotes(lines: &[(&str, &str)]) -> [String; 2] {
        let settings = lines.iter().map(|&(name, value)| Setting {
            file: None,
            name: name.to_owned(),
            value: value.to_owned(),
        });
        let (fetch, push) = Settings(settings.collect()).remotes();
        [fetch, push].map(|list| Vec::from_iter(list.iter().map(Remote::to_string)).join(" "))
    }

    #[test]
    fn a_push_url_takes_the_place_of_the_url_for_pushing() {
        let found = remotes(&[
            ("remote.origin.url", "a:theirs"),
            ("remote.origin.pushurl", "a:mine"),
            ("remote.upstream.url", "a:upstream"),
            ("remote.upstream.pushurl", "no_push"),
            ("submodule.lib.v2.url", "a:lib"),
        ]);

        assert_eq!(found, ["a:theirs a:upstream a:lib a:mine", "a:mine a:lib"]);
    }

    #[test]
    fn the_longest_rewrite_counts() {
        let found = remotes(&[
            ("url.short:.insteadof", "https://a.test/"),
            ("url.long:.insteadof", "https://a.test/acme/"),
            ("url.up:.pushinsteadof", "https://b.test/"),
            ("remote.origin.url", "https://a.test/acme/app"),
            ("remote.other.url", "https://b.test/app"),
        ]);

        assert_eq!(found, ["long:app up:app", "long:app up:app"]);
    }
}
