//! Loads the config layers: the organisation's, the user's and the project's.

use std::path::{Path, PathBuf};

use hushgate_core::{Config, OnError, Policy};

use crate::files::{self, Content};
use crate::{Context, Error, Warning, WarningKind, trust};

pub const PROJECT_FILE: &str = "hushgate.toml";

/// A config file as it was read, so that what a person reviews is what gets pinned.
pub struct ConfigFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub config: Config,
}

impl ConfigFile {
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

    /// The nearest one from the working directory up to the project's root.
    pub fn of_project(folders: &[PathBuf]) -> Result<Option<Self>, Error> {
        folders
            .iter()
            .rev()
            .find_map(|folder| Self::read(folder.join(PROJECT_FILE)).transpose())
            .transpose()
    }

    /// Reads each one from the project's root down to the working directory.
    #[doc(hidden)]
    pub fn layers(folders: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut layers = Vec::new();
        for folder in folders {
            layers.extend(Self::read(folder.join(PROJECT_FILE))?);
        }
        Ok(layers)
    }
}

/// The policy, with every path in `files` made absolute.
pub(crate) fn load(
    context: &Context,
    folders: &[PathBuf],
    warnings: &mut Vec<Warning>,
) -> Result<Policy, Error> {
    let root = folders.first().unwrap_or(&context.directory);
    let mut policy = Policy {
        organisation: anchored(context, organisation(context)?, root),
        user: anchored(context, user(context)?, root),
        project: Config::default(),
    };
    for file in ConfigFile::layers(folders)? {
        policy
            .project
            .overlay(accepted_part(context, file, warnings)?);
    }
    Ok(policy)
}

/// Reads the organisation's and the user's layers of `policy` again, for their hosts.
pub(crate) fn reload(context: &Context, policy: &mut Policy) -> Result<(), Error> {
    policy.organisation = organisation(context)?;
    policy.user = user(context)?;
    Ok(())
}

/// Returns what counts of the project's configs.
pub(crate) fn of_project(context: &Context) -> Result<Config, Error> {
    let folders = context.project_folders(&context.directory);
    Ok(load(context, &folders, &mut Vec::new())?.project)
}

/// Returns where the user's config is.
pub(crate) fn user_path(context: &Context) -> Option<PathBuf> {
    Some(context.config_folder()?.join("config.toml"))
}

/// Makes the paths in `files` absolute, starting from `base`.
fn anchored(context: &Context, mut config: Config, base: &Path) -> Config {
    for file in &mut config.files {
        *file = context.resolve(base, file);
    }
    config
}

/// Returns what counts of one of a project's configs: all of it, only if it is trusted.
fn accepted_part(
    context: &Context,
    file: ConfigFile,
    warnings: &mut Vec<Warning>,
) -> Result<Config, Error> {
    let folder = file.path.parent().unwrap_or(&context.directory);
    let real_folder = folder.canonicalize().map_err(Error::io(folder))?;
    let wanted = anchored(context, file.config.clone(), folder);
    let harmless = wanted.clone().untrusted(|path| {
        path.canonicalize()
            .map_or(true, |real| real.starts_with(&real_folder))
    });
    if harmless == wanted || trust::is_trusted(context, &file)? {
        return Ok(wanted);
    }
    let message =
        "only `secret = true` and files inside the project count until you run `hushgate trust`";
    warnings.push(Warning {
        kind: WarningKind::Untrusted,
        path: file.path,
        message: message.to_owned(),
    });
    Ok(harmless)
}

/// What to do now that something has failed, going by the layers that can still be read.
pub fn on_error(context: &Context) -> OnError {
    let without_project = || {
        Ok::<_, Error>(Policy {
            organisation: organisation(context)?,
            user: user(context)?,
            ..Policy::default()
        })
    };
    let policy = load(
        context,
        &context.project_folders(&context.directory),
        &mut Vec::new(),
    )
    .or_else(|_| without_project());
    policy.map_or(OnError::Withhold, |policy| policy.on_error())
}

fn organisation(context: &Context) -> Result<Config, Error> {
    Ok(ConfigFile::read(context.policy_file.clone())?
        .map(|file| file.config)
        .unwrap_or_default())
}

fn user(context: &Context) -> Result<Config, Error> {
    let file = user_path(context).map(ConfigFile::read).transpose()?;
    Ok(file.flatten().map(|file| file.config).unwrap_or_default())
}
