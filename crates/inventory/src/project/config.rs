//! Loads the layers of the config: the organisation's, the user's and the project's.
//!
//! Security property: until a person trusts a project's config, only those parts of it count that
//! can do nothing but mask more.

use std::path::{Path, PathBuf};

use hushgate_core::{Config, OnError, Policy};
use hushgate_platform::log::{Cause, debug};

use crate::files::{self, Content};
use crate::finding::patterns::FilePattern;
use crate::{Context, Error, Warning, WarningKind, trust};

/// The name of a project's config file.
pub const PROJECT_FILE: &str = "hushgate.toml";

const UNTRUSTED: &str =
    "only `secret = true` and files inside the project count until you run `hushgate trust`";

/// A config file as it was read, so that what a person reviews is what gets pinned.
pub struct ConfigFile {
    pub path: PathBuf,
    /// The bytes that `config` was parsed from.
    pub bytes: Vec<u8>,
    pub config: Config,
}

impl ConfigFile {
    /// Reads the config of the deepest of a project's `folders` that has one.
    pub fn of_project(folders: &[PathBuf]) -> Result<Option<Self>, Error> {
        for folder in folders.iter().rev() {
            if let Some(file) = Self::read(folder.join(PROJECT_FILE))? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// Reads each config of a project's `folders`, from the root down to the working directory.
    #[doc(hidden)]
    pub fn layers(folders: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut layers = Vec::new();
        for folder in folders {
            if let Some(file) = Self::read(folder.join(PROJECT_FILE))? {
                layers.push(file);
            }
        }
        Ok(layers)
    }

    /// Reads and parses the file at `path`, if there is one.
    fn read(path: PathBuf) -> Result<Option<Self>, Error> {
        let Content::Bytes(bytes) = files::read(&path)? else {
            return Ok(None);
        };
        match Config::parse(&files::decode(&bytes)) {
            Ok(config) => Ok(Some(Self {
                path,
                bytes: bytes.to_vec(),
                config,
            })),
            Err(error) => Err(Error::Config { path, error }),
        }
    }
}

/// All the layers of the config that apply in one directory.
pub(crate) struct LoadedConfig {
    /// What counts of the layers, with every path in `files` made absolute.
    pub policy: Policy,
    /// A warning for each of the project's configs of which only a part counts.
    pub warnings: Vec<Warning>,
}

/// Reads all the layers for the project that has these `folders`.
pub(crate) fn load(context: &Context, folders: &[PathBuf]) -> Result<LoadedConfig, Error> {
    let root = folders.first().unwrap_or(&context.directory);
    let mut policy = Policy {
        organisation: with_absolute_files(context, organisation(context)?, root),
        user: with_absolute_files(context, user(context)?, root),
        project: Config::default(),
    };

    let mut warnings = Vec::new();
    for file in ConfigFile::layers(folders)? {
        let accepted = accepted_part(context, file, &mut warnings)?;
        policy.project.overlay(accepted);
    }
    Ok(LoadedConfig { policy, warnings })
}

/// Reads the organisation's and the user's layers of `policy` again, for their hosts.
pub(crate) fn reload(context: &Context, policy: &mut Policy) -> Result<(), Error> {
    policy.organisation = organisation(context)?;
    policy.user = user(context)?;
    Ok(())
}

/// Reads all the layers that apply in the working directory.
pub fn policy_here(context: &Context) -> Result<Policy, Error> {
    let folders = context.project_folders(&context.directory);
    Ok(load(context, &folders)?.policy)
}

/// Returns what to do after a failure, going by the layers that can still be read.
///
/// If the organisation's or the user's layer cannot be read, the answer is to withhold.
pub fn on_error(context: &Context) -> OnError {
    match policy_here(context) {
        Ok(policy) => return policy.on_error(),
        Err(error) => debug!(
            "on_error goes without the project's config",
            cause = Cause(&error)
        ),
    }

    let mut policy = Policy::default();
    match reload(context, &mut policy) {
        Ok(()) => policy.on_error(),
        Err(error) => {
            debug!(
                "on_error cannot be read, so it is withhold",
                cause = Cause(&error)
            );
            OnError::Withhold
        }
    }
}

/// Returns where the user's config is.
pub(crate) fn user_path(context: &Context) -> Option<PathBuf> {
    Some(context.config_folder()?.join("config.toml"))
}

/// Reads the organisation's layer, which is empty if there is no such file.
fn organisation(context: &Context) -> Result<Config, Error> {
    let Some(file) = ConfigFile::read(context.policy_file.clone())? else {
        return Ok(Config::default());
    };
    debug!("used the organisation's config", path = file.path);
    Ok(file.config)
}

/// Reads the user's layer, which is empty if there is no such file.
fn user(context: &Context) -> Result<Config, Error> {
    let Some(path) = user_path(context) else {
        return Ok(Config::default());
    };
    let Some(file) = ConfigFile::read(path)? else {
        return Ok(Config::default());
    };
    debug!("used the user's config", path = file.path);
    Ok(file.config)
}

/// Returns what counts of one of a project's configs: all of it only if it is trusted.
fn accepted_part(
    context: &Context,
    file: ConfigFile,
    warnings: &mut Vec<Warning>,
) -> Result<Config, Error> {
    let folder = file.path.parent().unwrap_or(&context.directory);
    let real_folder = folder.canonicalize().map_err(Error::io(folder))?;
    let wanted = with_absolute_files(context, file.config.clone(), folder);
    let harmless = wanted
        .clone()
        .untrusted(|path| !leads_out_of(&real_folder, path));

    if harmless == wanted {
        debug!(
            "used a project's config that needs no trust",
            path = file.path
        );
        return Ok(wanted);
    }
    if trust::is_trusted(context, &file)? {
        debug!("used a project's config that is trusted", path = file.path);
        return Ok(wanted);
    }

    debug!(
        "used only the harmless part of an untrusted config",
        path = file.path
    );
    warnings.push(Warning {
        kind: WarningKind::Untrusted,
        path: file.path,
        message: UNTRUSTED.to_owned(),
    });
    Ok(harmless)
}

/// Tells whether `path` leads to something that exists outside the canonical `folder`.
///
/// Of a pattern, the folder that it starts in counts.
fn leads_out_of(folder: &Path, path: &Path) -> bool {
    let pattern = FilePattern::of_listed(path);
    let start = pattern.as_ref().map_or(path, |pattern| &pattern.base);
    start
        .canonicalize()
        .is_ok_and(|real| !real.starts_with(folder))
}

/// Makes the paths in `files` and under `[shield]` absolute, starting from `base`.
fn with_absolute_files(context: &Context, mut config: Config, base: &Path) -> Config {
    for file in &mut config.files {
        *file = context.resolve(base, file);
    }
    let lists = [&mut config.shield.read, &mut config.shield.write];
    for path in lists.into_iter().flatten().flatten() {
        *path = context.resolve(base, path);
    }
    config
}

#[cfg(test)]
mod tests {
    use std::slice;

    use super::*;
    use crate::testing::Scratch;

    const USER_FILE: &str = "~/.config/hushgate/config.toml";

    #[test]
    fn hosts_and_outside_files_count_only_once_they_are_trusted() {
        let scratch = Scratch::new();
        let folders = slice::from_ref(&scratch.context.directory);
        let inside = scratch.write("inside", "");
        scratch.write("~/outside", "");
        let text = "files = ['inside', '~/outside']\n[keys.A]\nsecret = true\nhosts = ['a.test']\n";
        scratch.write(PROJECT_FILE, text);

        let untrusted = load(&scratch.context, folders).unwrap();
        assert_eq!(untrusted.warnings[0].kind, WarningKind::Untrusted);
        assert_eq!(Vec::from_iter(untrusted.policy.files()), [&inside]);
        assert_eq!(untrusted.policy.is_secret("A"), Some(true));
        assert_eq!(untrusted.policy.hosts("A"), None);

        let file = ConfigFile::of_project(folders).unwrap().unwrap();
        trust::trust(&scratch.context, &file).unwrap();
        let trusted = load(&scratch.context, folders).unwrap();
        assert_eq!(trusted.warnings, []);
        assert_eq!(trusted.policy.files().count(), 2);
        assert!(trusted.policy.hosts("A").is_some());
    }

    #[test]
    fn on_error_goes_by_the_layers_that_can_be_read_and_else_withholds() {
        let scratch = Scratch::new();
        scratch.write(USER_FILE, "on_error = 'pass'\n");
        scratch.write(PROJECT_FILE, "not TOML");
        assert_ne!(on_error(&scratch.context), OnError::Withhold);

        scratch.write("~/policy.toml", "not TOML");
        assert_eq!(on_error(&scratch.context), OnError::Withhold);
    }
}
