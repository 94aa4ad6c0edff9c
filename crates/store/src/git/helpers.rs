//! The credential helpers in git's config, as git sees it from here.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub struct Helpers {
    settings: Vec<Setting>,
    host: String,
}

struct Setting {
    origin: String,
    key: String,
    value: String,
}

impl Setting {
    fn is_hushgates(&self) -> bool {
        let is_by_hand =
            self.value.contains("hushgate") && self.value.trim_end().ends_with(" git-credential");
        self.origin.ends_with("hushgate/gitconfig") || is_by_hand
    }

    /// The URL that a helper is limited to; empty for all.
    fn url(&self) -> Option<&str> {
        let url = self
            .key
            .strip_prefix("credential.")?
            .strip_suffix("helper")?;
        Some(url.trim_end_matches(['.', '/']))
    }
}

impl Helpers {
    pub fn read(host: &str) -> io::Result<Self> {
        let wanted = r"^credential\.(.*\.)?helper$|^hushgate\..*\.scope$";
        let listing = Command::new("git")
            .args(["config", "-z", "--show-origin", "--get-regexp", wanted])
            .output()?;
        // 1 means that there is none.
        if !matches!(listing.status.code(), Some(0 | 1)) {
            return Err(io::Error::other("git cannot read its config"));
        }
        let listing = String::from_utf8_lossy(&listing.stdout);
        let fields: Vec<&str> = listing.split('\0').collect();
        let setting = |[origin, pair]: &[&str; 2]| {
            let (key, value) = pair.split_once('\n').unwrap_or((pair, ""));
            Setting {
                origin: origin.trim_start_matches("file:").to_owned(),
                key: key.to_owned(),
                value: value.to_owned(),
            }
        };
        Ok(Self {
            settings: fields.as_chunks().0.iter().map(setting).collect(),
            host: host.to_owned(),
        })
    }

    /// The folders that have a token for the host.
    pub fn scopes(&self) -> Vec<PathBuf> {
        let key = format!("hushgate.{}.scope", self.host);
        self.settings
            .iter()
            .filter(|setting| setting.key == key)
            .map(|setting| setting.value.clone().into())
            .collect()
    }

    /// Where another helper is set that git may hand the token to. It errs towards one.
    pub fn rival(&self) -> Option<&str> {
        let (mut rival, whole_host) = (None, format!("https://{}", self.host));
        for (setting, url) in self
            .settings
            .iter()
            .filter_map(|setting| Some((setting, setting.url()?)))
        {
            let named = url
                .rsplit("://")
                .next()
                .and_then(|rest| rest.split('/').next())
                .unwrap_or_default();
            let is_open =
                named.is_empty() || named.ends_with([':', '@']) || named.contains(['*', '%']);
            let may_apply = is_open || named.to_lowercase().contains(&self.host);
            if setting.value.is_empty() && (url.is_empty() || url == whole_host) {
                rival = None;
            } else if may_apply && !setting.value.is_empty() && !setting.is_hushgates() {
                rival = Some(setting.origin.as_str());
            }
        }
        rival
    }

    /// Lets git do `action` with the helpers that hushgate's config hides. `None` if it hides none.
    pub fn pass_on(&self, action: &str, request: &[u8]) -> io::Result<Option<bool>> {
        let reset = format!("credential.https://{}.helper", self.host);
        let hidden = self
            .settings
            .iter()
            .position(|setting| setting.is_hushgates() && setting.key == reset);
        let is_foreign = |setting: &&Setting| !setting.is_hushgates() && setting.url().is_some();
        let hidden = &self.settings[..hidden.unwrap_or(0)];
        if !hidden.iter().any(|setting| is_foreign(&setting)) {
            return Ok(None);
        }
        let mut git = Command::new("git");
        git.args(["-c", "credential.helper="]);
        // Filling ends in a prompt, before which the later helpers must have had their turn too.
        for setting in if action == "fill" {
            &self.settings[..]
        } else {
            hidden
        }
        .iter()
        .filter(is_foreign)
        {
            git.arg("-c")
                .arg(format!("{}={}", setting.key, setting.value));
        }
        let mut child = git
            .args(["credential", action])
            .stdin(Stdio::piped())
            .spawn()?;
        child
            .stdin
            .take()
            .map_or(Ok(()), |mut input| input.write_all(request))?;
        Ok(Some(child.wait()?.success()))
    }
}
