//! Reads the credential helpers in git's config, as git sees it from here, and runs them.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use hushgate_core::url;
use hushgate_platform::debug;

/// The pattern for the names of the settings that matter here.
const WANTED_SETTINGS: &str = r"^credential\.(.*\.)?helper$|^hushgate\..*\.scope$";

/// The exit code of `git config` when no setting matches.
const NO_SUCH_SETTING: i32 = 1;

/// A subcommand of `git credential`.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Asks the helpers for a credential, and then the user.
    Fill,
    /// Tells the helpers to save a credential.
    Approve,
    /// Tells the helpers to forget a credential.
    Reject,
}

impl Action {
    /// Returns the action that makes git call its helpers with `operation`.
    pub fn for_operation(operation: &str) -> Option<Self> {
        match operation {
            "get" => Some(Self::Fill),
            "store" => Some(Self::Approve),
            "erase" => Some(Self::Reject),
            _ => None,
        }
    }

    fn subcommand(self) -> &'static str {
        match self {
            Self::Fill => "fill",
            Self::Approve => "approve",
            Self::Reject => "reject",
        }
    }
}

/// What came of handing a request to the user's own helpers.
#[derive(PartialEq)]
pub enum PassedOn {
    /// Nothing was run, because hushgate's config hides no helper.
    NotNeeded,
    /// git carried out the action.
    Succeeded,
    /// git ended with an error.
    Failed,
}

/// The settings that bear on a request for one host, in the order in which git reads them.
pub struct HelperConfig {
    settings: Vec<Setting>,
    host: String,
}

/// One line of git's config.
struct Setting {
    /// The file that has it.
    origin: String,
    key: String,
    value: String,
}

impl Setting {
    /// Returns whether hushgate wrote this setting, or the user named hushgate in it by hand.
    fn is_hushgates(&self) -> bool {
        let is_by_hand =
            self.value.contains("hushgate") && self.value.trim_end().ends_with(" git-credential");
        self.origin.ends_with("hushgate/gitconfig") || is_by_hand
    }

    /// Returns whether this sets or resets the user's own helpers.
    fn is_users_helper(&self) -> bool {
        !self.is_hushgates() && self.helper_url().is_some()
    }

    /// Returns the URL that a helper is limited to, which is empty if it serves all.
    ///
    /// Returns `None` for a setting that is not about a helper.
    fn helper_url(&self) -> Option<&str> {
        let url = self
            .key
            .strip_prefix("credential.")?
            .strip_suffix("helper")?;
        Some(url.trim_end_matches(['.', '/']))
    }
}

impl HelperConfig {
    /// Asks git for the settings that hold in the current directory.
    pub fn read(host: &str) -> io::Result<Self> {
        let listing = Command::new("git")
            .args([
                "config",
                "-z",
                "--show-origin",
                "--get-regexp",
                WANTED_SETTINGS,
            ])
            .output()?;
        if !matches!(listing.status.code(), Some(0 | NO_SUCH_SETTING)) {
            return Err(io::Error::other("git cannot read its config"));
        }
        Ok(Self::parse(&String::from_utf8_lossy(&listing.stdout), host))
    }

    /// Reads a listing in which each setting is `ORIGIN\0KEY\nVALUE\0`.
    pub fn parse(listing: &str, host: &str) -> Self {
        let mut settings = Vec::new();
        let mut fields = listing.split('\0');
        while let Some(origin) = fields.next()
            && let Some(pair) = fields.next()
        {
            let (key, value) = pair.split_once('\n').unwrap_or((pair, ""));
            settings.push(Setting {
                origin: origin.trim_start_matches("file:").to_owned(),
                key: key.to_owned(),
                value: value.to_owned(),
            });
        }

        Self {
            settings,
            host: host.to_owned(),
        }
    }

    /// Returns the folders that have a token for the host.
    pub fn scope_folders(&self) -> impl Iterator<Item = &Path> {
        let key = format!("hushgate.{}.scope", self.host);
        self.settings
            .iter()
            .filter(move |setting| setting.key == key)
            .map(|setting| Path::new(&setting.value))
    }

    /// Returns the file that sets another helper to which git may hand the token.
    ///
    /// In doubt, a helper counts as such a rival.
    pub fn rival_origin(&self) -> Option<&str> {
        let whole_host = format!("https://{}", self.host);

        let mut rival = None;
        for setting in &self.settings {
            let Some(url) = setting.helper_url() else {
                continue;
            };
            if setting.value.is_empty() {
                // An empty value drops the helpers before it, but only where its URL applies.
                if url.is_empty() || url == whole_host {
                    rival = None;
                }
            } else if self.may_match(url) && !setting.is_hushgates() {
                rival = Some(setting.origin.as_str());
            }
        }
        rival
    }

    /// Returns whether git might take the pattern `url` to match the host.
    fn may_match(&self, url: &str) -> bool {
        let authority = url::without_scheme(url)
            .split('/')
            .next()
            .unwrap_or_default();
        let may_be_any_host = authority.is_empty()
            || authority.ends_with([':', '@'])
            || authority.contains(['*', '%']);
        may_be_any_host || authority.to_lowercase().contains(&self.host)
    }

    /// Lets git do `action` for `request`, with the helpers that hushgate's config hides.
    pub fn pass_on(&self, action: Action, request: &[u8]) -> io::Result<PassedOn> {
        let Some(mut git) = self.command_for(action) else {
            debug!("hushgate hides no credential helper, so git's request is not passed on");
            return Ok(PassedOn::NotNeeded);
        };

        let mut child = git.stdin(Stdio::piped()).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(request)?;
        }
        let status = child.wait()?;
        debug!(
            "passed git's request on to the user's helpers",
            action = action.subcommand()
        );

        if status.success() {
            Ok(PassedOn::Succeeded)
        } else {
            Ok(PassedOn::Failed)
        }
    }

    /// Returns the command that does `action` without hushgate, or `None` if no helper is hidden.
    fn command_for(&self, action: Action) -> Option<Command> {
        let own_key = format!("credential.https://{}.helper", self.host);
        let reset = self
            .settings
            .iter()
            .position(|setting| setting.is_hushgates() && setting.key == own_key)?;
        let hidden = &self.settings[..reset];
        if !hidden.iter().any(Setting::is_users_helper) {
            return None;
        }

        let settings = match action {
            // Filling ends in a prompt, before which the later helpers must have had their turn.
            Action::Fill => &self.settings,
            Action::Approve | Action::Reject => hidden,
        };
        let mut git = Command::new("git");
        git.args(["-c", "credential.helper="]);
        for setting in settings {
            if setting.is_users_helper() {
                git.arg("-c")
                    .arg(format!("{}={}", setting.key, setting.value));
            }
        }
        git.args(["credential", action.subcommand()]);
        Some(git)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "file:/h/hushgate/gitconfig\0credential.https://github.com.helper\n\0\
        file:/h/hushgate/gitconfig\0credential.https://github.com.helper\n!hg git-credential\0";

    fn users(key: &str, value: &str) -> String {
        format!("file:user\0credential.{key}\n{value}\0")
    }

    fn config(parts: &[&str]) -> HelperConfig {
        HelperConfig::parse(&parts.concat(), "github.com")
    }

    fn arguments(config: &HelperConfig, action: Action) -> Option<String> {
        let command = config.command_for(action)?;
        let words: Vec<_> = command
            .get_args()
            .map(|word| word.to_string_lossy())
            .collect();
        Some(words.join(" "))
    }

    #[test]
    fn only_a_helper_after_the_last_whole_reset_is_a_rival() {
        let helper = users("helper", "store");
        let partial_reset = users("https://github.com/a.helper", "");

        assert_eq!(config(&[&helper, OURS]).rival_origin(), None);
        assert_eq!(config(&[OURS, &helper]).rival_origin(), Some("user"));
        assert_eq!(
            config(&[&helper, &users("helper", "")]).rival_origin(),
            None
        );
        assert_eq!(
            config(&[&helper, &partial_reset]).rival_origin(),
            Some("user")
        );
    }

    #[test]
    fn a_pattern_that_might_match_the_host_is_a_rival() {
        for (url, is_rival) in [
            ("https://GitHub.com/a", true),
            ("github.com", true),
            ("https://*.com", true),
            ("https://%67ithub.com", true),
            ("https://me@", true),
            ("https://", true),
            ("https://gitlab.com", false),
            ("https://a.test/github.com", false),
        ] {
            let config = config(&[OURS, &users(&format!("{url}.helper"), "store")]);
            assert_eq!(config.rival_origin().is_some(), is_rival, "{url}");
        }
    }

    #[test]
    fn hushgate_set_by_hand_is_no_rival() {
        let by_hand = users("helper", "!/bin/hushgate git-credential");

        assert_eq!(config(&[&by_hand]).rival_origin(), None);
    }

    #[test]
    fn a_request_is_passed_on_only_if_a_helper_is_hidden() {
        let before = users("helper", "before");
        let after = users("helper", "after");
        let both = config(&[&before, OURS, &after]);

        assert_eq!(arguments(&config(&[&before]), Action::Fill), None);
        assert_eq!(arguments(&config(&[OURS, &after]), Action::Fill), None);
        assert_eq!(
            arguments(&both, Action::Approve).unwrap(),
            "-c credential.helper= -c credential.helper=before credential approve"
        );
        assert_eq!(
            arguments(&both, Action::Fill).unwrap(),
            "-c credential.helper= -c credential.helper=before -c credential.helper=after \
             credential fill"
        );
    }
}
