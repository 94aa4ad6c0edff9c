//! Follows the user's and the system's git config. A repository's own config is never asked.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_formats::{Format, Language};
use hushgate_platform::debug;
use hushgate_platform::programs::git_in;

use super::Search;

/// The settings that name a file, as git lists them.
const NAMING_A_FILE: [&str; 8] = [
    "core.excludesfile",
    "core.attributesfile",
    "commit.template",
    "gpg.ssh.allowedsignersfile",
    "gpg.ssh.revocationfile",
    "blame.ignorerevsfile",
    "diff.orderfile",
    "mailmap.file",
];

/// The settings that name a folder.
const NAMING_A_FOLDER: [&str; 2] = ["core.hookspath", "init.templatedir"];

/// How deep git follows includes.
const DEEPEST_INCLUDE: usize = 10;

/// One line of a config.
struct Setting {
    name: String,
    value: PathBuf,
}

impl Search<'_> {
    /// Brings in git's configs, its default files, and all that those configs name.
    pub(super) fn follow_git(&mut self) {
        let context = self.context;
        let system = context.variable("GIT_CONFIG_SYSTEM");
        let mut configs = vec![PathBuf::from(system.unwrap_or("/etc/gitconfig".as_ref()))];
        configs.extend(context.variable("GIT_CONFIG_GLOBAL").map(PathBuf::from));

        // A variable must not bring in just any file, because direnv may have it from the project.
        configs.retain(|config| is_named_after_git(config));
        configs.extend(context.home().map(|home| home.join(".gitconfig")));

        if let Some(folder) = context.path_in("XDG_CONFIG_HOME", ".config") {
            configs.push(folder.join("git/config"));
            self.bring_file(&folder.join("git/ignore"));
            self.bring_file(&folder.join("git/attributes"));
        }
        for config in configs {
            self.follow_config(&config, 0);
        }
    }

    /// Brings in `config` if git can read it, and then what it names.
    ///
    /// Each `includeIf` is followed, since its condition may come to hold while the shield runs.
    fn follow_config(&mut self, config: &Path, depth: usize) {
        if depth > DEEPEST_INCLUDE
            || !config.is_file()
            || !self.limits.is_the_users(config)
            || !self.visited.insert(config.to_owned())
        {
            return;
        }
        let Some(settings) = settings_in(config) else {
            debug!("left out a config that git cannot read", path = config);
            return;
        };
        self.bring(config, Some(Format::Settings(Language::Ini)));

        for Setting { name, value } in settings {
            // Any other relative path is one in the project.
            let is_fixed = value.is_absolute() || value.starts_with("~");
            let path = self.context.resolve(&config.with_file_name(""), &value);

            if is_include(&name) {
                self.follow_config(&path, depth + 1);
            } else if is_fixed && NAMING_A_FILE.contains(&name.as_str()) {
                self.bring_file(&path);
            } else if is_fixed && NAMING_A_FOLDER.contains(&name.as_str()) && path.is_dir() {
                self.bring(&path, None);
            }
        }
    }

    fn bring_file(&mut self, path: &Path) {
        if path.is_file() {
            self.bring(path, None);
        }
    }
}

/// Tells whether `git` is in the name of `config` or of its folder.
fn is_named_after_git(config: &Path) -> bool {
    let mut names = config.iter().rev().take(2);
    names.any(|name| name.to_string_lossy().contains("git"))
}

fn is_include(name: &str) -> bool {
    name == "include.path" || (name.starts_with("includeif.") && name.ends_with(".path"))
}

/// Has git list the settings with a value in the file `config` alone.
fn settings_in(config: &Path) -> Option<Vec<Setting>> {
    let listing = git_in(Path::new("/"))?
        .args(["config", "--no-includes", "--null", "--list", "--file"])
        .arg(config)
        .output()
        .ok()?;
    if !listing.status.success() {
        return None;
    }

    let mut settings = Vec::new();
    for entry in listing.stdout.split(|&byte| byte == 0) {
        if let Some(end) = memchr::memchr(b'\n', entry) {
            settings.push(Setting {
                name: String::from_utf8_lossy(&entry[..end]).into_owned(),
                value: OsStr::from_bytes(&entry[end + 1..]).into(),
            });
        }
    }
    Some(settings)
}
