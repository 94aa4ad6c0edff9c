//! Lists where other programs keep the user's credentials.

mod places;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use hushgate_formats::Format;

use self::places::{AGENT_SETTINGS, LOGINS, OPENERS};
use crate::Context;
use crate::finding::patterns::FilePattern;

/// Where macOS programs keep what others keep in `.config`.
const APPLICATION_SUPPORT: &str = "Library/Application Support";

/// The limit on the files that one place with a wildcard stands for.
const MOST_MATCHES: usize = 50;

/// The limit on the names that are read of the home folder.
const MOST_NAMES: usize = 300;

/// A file of the user's that may hold credentials. It need not exist.
#[derive(Clone, Debug)]
pub struct HomeFile {
    pub path: PathBuf,
    pub format: Format,
    pub kind: HomeKind,
    /// The name of the JSON objects that hold its secrets, if the rest may be large.
    pub(crate) only: Option<&'static str>,
}

/// What a file of the user's is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HomeKind {
    /// It logs a tool in.
    Login,
    /// It has a login or a key with which other secrets can be fetched or opened.
    OpensSecrets,
    /// It has an agent's or an editor's settings.
    AgentSettings,
}

/// Where a program looks for one of its files. A path may have `*` for a part of a name.
struct Place {
    format: Format,
    usual: Usual,
    /// The variable that sends the program elsewhere. It may list several paths.
    variable: Option<&'static str>,
    /// The path below the variable's. It is empty if the variable names the file itself, and there
    /// is none if the file keeps its usual name.
    below: Option<&'static str>,
    only: Option<&'static str>,
}

/// Where a file is if its own variable is not set.
#[derive(Clone, Copy)]
enum Usual {
    Nowhere,
    Home(&'static str),
    /// It is in `.config`, or where `XDG_CONFIG_HOME` says.
    Config(&'static str),
    /// It is there, or where macOS keeps settings.
    AnyConfig(&'static str),
}

const fn place(usual: Usual, format: Format) -> Place {
    Place {
        format,
        usual,
        variable: None,
        below: None,
        only: None,
    }
}

const fn at(path: &'static str, format: Format) -> Place {
    place(Usual::Home(path), format)
}

const fn in_config(path: &'static str, format: Format) -> Place {
    place(Usual::Config(path), format)
}

const fn in_any_config(path: &'static str, format: Format) -> Place {
    place(Usual::AnyConfig(path), format)
}

const fn only_below(variable: &'static str, below: &'static str, format: Format) -> Place {
    place(Usual::Nowhere, format).or_below(variable, below)
}

impl Place {
    const fn or_in(self, variable: &'static str) -> Self {
        Self {
            variable: Some(variable),
            ..self
        }
    }

    const fn or_below(self, variable: &'static str, below: &'static str) -> Self {
        Self {
            below: Some(below),
            ..self.or_in(variable)
        }
    }

    const fn or_named_by(self, variable: &'static str) -> Self {
        self.or_below(variable, "")
    }

    const fn only(self, objects: &'static str) -> Self {
        Self {
            only: Some(objects),
            ..self
        }
    }

    /// Lists the usual paths, and then those that a variable has moved the file to.
    fn paths(&self, home: &Home) -> Vec<PathBuf> {
        let context = home.context;
        let mut paths = Vec::new();
        let mut add = |folder: &Path, rest: &str| paths.extend(paths_below(folder, rest));
        let usual = match self.usual {
            Usual::Nowhere => "",
            Usual::Home(path) | Usual::Config(path) | Usual::AnyConfig(path) => path,
        };

        let is_config = matches!(self.usual, Usual::Config(_) | Usual::AnyConfig(_));
        let first_name = usual.split('/').next().unwrap_or_default();
        if let Usual::Home(_) = self.usual
            && let Some(folder) = home.if_it_has(first_name)
        {
            add(folder, usual);
        }
        if is_config && let Some(folder) = home.if_it_has(".config") {
            add(&folder.join(".config"), usual);
        }
        if let Usual::AnyConfig(_) = self.usual
            && let Some(folder) = home.if_it_has("Library")
        {
            add(&folder.join(APPLICATION_SUPPORT), usual);
        }
        if is_config {
            for folder in folders_in(context, "XDG_CONFIG_HOME") {
                add(&folder, usual);
            }
        }

        if let Some(variable) = self.variable {
            let name = usual.rsplit('/').next().unwrap_or_default();
            for folder in folders_in(context, variable) {
                add(&folder, self.below.unwrap_or(name));
            }
        }
        paths
    }
}

/// The home folder, with its names if those were read.
struct Home<'c> {
    context: &'c Context,
    names: Option<BTreeSet<OsString>>,
}

impl<'c> Home<'c> {
    fn unlisted(context: &'c Context) -> Self {
        Self {
            context,
            names: None,
        }
    }

    /// Reads the names, which takes a hook less time than to try each path, unless they are many.
    fn listed(context: &'c Context) -> Self {
        let read_names = |folder: &Path| {
            let entries = folder.read_dir().ok()?.take(MOST_NAMES);
            let names = entries.map(|entry| Some(entry.ok()?.file_name()));
            names.collect::<Option<BTreeSet<OsString>>>()
        };
        let names = context.home().and_then(read_names);
        Self {
            context,
            names: names.filter(|names| names.len() < MOST_NAMES),
        }
    }

    /// Returns the home folder, unless it is known to have nothing called `name`.
    fn if_it_has(&self, name: &str) -> Option<&'c Path> {
        let names = self.names.as_ref();
        let may_have = names.is_none_or(|names| names.contains(OsStr::new(name)));
        self.context.home().filter(|_| may_have)
    }
}

/// Lists the paths in `variable`, made absolute.
fn folders_in(context: &Context, variable: &str) -> Vec<PathBuf> {
    let Some(paths) = context.variable(variable) else {
        return Vec::new();
    };
    let resolve = |path: PathBuf| context.resolve(&context.directory, &path);
    std::env::split_paths(paths).map(resolve).collect()
}

/// Returns the path `rest` below `folder` or, if it has a wildcard, the files that it matches.
fn paths_below(folder: &Path, rest: &str) -> Vec<PathBuf> {
    if rest.is_empty() {
        return vec![folder.to_owned()];
    }
    let Some((before, _)) = rest.split_once("/*") else {
        return vec![folder.join(rest)];
    };

    let base = folder.join(before);
    if !base.exists() {
        return Vec::new();
    }
    let pattern = FilePattern::new(&base, &rest[before.len() + 1..]);
    let mut paths = pattern.map(|found| found.files().paths).unwrap_or_default();
    // A cache of logins keeps its expired ones, so the latest count.
    paths.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
    paths.split_off(paths.len().saturating_sub(MOST_MATCHES))
}

/// Lists the user's files that may hold credentials.
///
/// A file that a variable has moved is listed both there and at its usual path.
pub fn home_files(context: &Context) -> Vec<HomeFile> {
    all_files(&Home::unlisted(context))
}

/// Lists the same files, except for those that one look into the home folder rules out.
pub(crate) fn likely_home_files(context: &Context) -> Vec<HomeFile> {
    all_files(&Home::listed(context))
}

fn all_files(home: &Home) -> Vec<HomeFile> {
    let mut files = files_at(home, LOGINS, HomeKind::Login);
    files.extend(files_at(home, OPENERS, HomeKind::OpensSecrets));
    files.extend(files_at(home, AGENT_SETTINGS, HomeKind::AgentSettings));
    files
}

/// Lists those of the user's files that are of the kind [`HomeKind::Login`].
pub(crate) fn logins(context: &Context) -> Vec<HomeFile> {
    files_at(&Home::unlisted(context), LOGINS, HomeKind::Login)
}

fn files_at(home: &Home, places: &[Place], kind: HomeKind) -> Vec<HomeFile> {
    let mut files = Vec::new();
    for place in places {
        for path in place.paths(home) {
            files.push(HomeFile {
                path,
                format: place.format,
                kind,
                only: place.only,
            });
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_file_has_the_format_that_its_name_gives_it_when_a_tool_call_names_it() {
        for file in home_files(&Scratch::new().context) {
            let by_name = Format::of_path(&file.path).unwrap_or(file.format);
            assert_eq!(by_name, file.format, "{}", file.path.display());
        }
    }

    #[test]
    fn wildcards_variables_and_the_places_of_macos_are_followed() {
        let mut scratch = Scratch::new();
        scratch.write("~/.aws/sso/cache/a.json", "");
        scratch.export("HF_HOME", "~/models");
        scratch.export("XDG_CONFIG_HOME", "~/moved");
        let files = home_files(&scratch.context);

        for (name, kind) in [
            ("~/.aws/sso/cache/a.json", HomeKind::OpensSecrets),
            ("~/models/token", HomeKind::Login),
            ("~/moved/rclone/rclone.conf", HomeKind::Login),
            (
                "~/Library/Application Support/Code/User/mcp.json",
                HomeKind::AgentSettings,
            ),
        ] {
            let file = files.iter().find(|file| file.path == scratch.path(name));
            assert_eq!(file.map(|file| file.kind), Some(kind), "{name}");
        }
    }
}
