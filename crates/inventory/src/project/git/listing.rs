//! Lists all of git's settings, each with the file that has it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_platform::programs::git_in;

use super::run::output_of;

/// One line of one of git's configs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The file that has it, unless it comes from the environment.
    pub file: Option<PathBuf>,
    /// Its name, in which all but the subsection is in small letters.
    pub name: String,
    /// Its value, which is `true` for a name that stands alone.
    pub value: String,
}

/// Returns the settings that git has at the `top` of a working tree, with the last word last.
///
/// Of the `environment`, git gets only the variables that lead to its settings.
pub fn all_settings(top: &Path, environment: &BTreeMap<OsString, OsString>) -> Vec<Setting> {
    let Some(mut git) = git_in(top) else {
        return Vec::new();
    };
    for (name, value) in environment {
        let is_for_settings = name == "HOME"
            || name == "XDG_CONFIG_HOME"
            || name.as_bytes().starts_with(b"GIT_CONFIG_");
        if is_for_settings {
            git.env(name, value);
        }
    }
    git.args(["config", "-z", "--show-origin", "--list"]);
    settings_in(&output_of(&mut git, b"").unwrap_or_default(), top)
}

/// Reads a `listing` that has each setting as its origin, NUL, its name, a line break, its value
/// and NUL.
fn settings_in(listing: &[u8], top: &Path) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut fields = listing.split(|&byte| byte == 0);
    while let Some(origin) = fields.next()
        && let Some(setting) = fields.next()
    {
        let Ok(setting) = str::from_utf8(setting) else {
            continue;
        };
        let (name, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let file = origin.strip_prefix(b"file:");
        settings.push(Setting {
            file: file.map(|file| top.join(OsStr::from_bytes(file))),
            name: name.to_owned(),
            value: value.to_owned(),
        });
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_has_its_file_and_all_lines_of_its_value() {
        let listing = b"file:.git/config\0a.b\nx\ny\0command line:\0commit.gpgsign\0";

        let settings = settings_in(listing, Path::new("/p"));

        assert_eq!(settings[0].file, Some("/p/.git/config".into()));
        assert_eq!([&settings[0].name, &settings[0].value], ["a.b", "x\ny"]);
        assert_eq!(settings[1].file, None);
        assert_eq!(settings[1].value, "true");
    }
}
