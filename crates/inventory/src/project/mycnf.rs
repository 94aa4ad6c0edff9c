//! MySQL's options as a client in a project gets them: the home folder's file, then the project's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_formats::mysql::{self, Item, Setting};

use crate::files::{self, Content};
use crate::{Context, Error, Inventory};

/// The server's own limit.
const DEEPEST_INCLUDE: usize = 10;

#[derive(Default)]
pub struct Options {
    /// In the order read. Of two with one name, the later counts.
    pub settings: Vec<Setting>,
    pub warnings: Vec<String>,
}

impl Options {
    pub fn load(context: &Context) -> Result<Self, Error> {
        let mut options = Self::default();
        if let Some(home) = context.home() {
            options.read(
                context,
                &home.join(".my.cnf"),
                None,
                &mut BTreeSet::new(),
                0,
            )?;
        }
        if context.home() != Some(&context.directory) {
            let project = context
                .directory
                .canonicalize()
                .map_err(Error::io(&context.directory))?;
            options.read(
                context,
                &context.directory.join(".my.cnf"),
                Some(&project),
                &mut BTreeSet::new(),
                0,
            )?;
        }
        Ok(options)
    }

    /// Makes every user, password and host a secret.
    pub fn add_credentials(&self, inventory: &mut Inventory) -> Result<(), Error> {
        let is_credential = |setting: &&Setting| {
            setting.is_password() || ["user", "host"].contains(&setting.plain_name().as_str())
        };
        let add = |setting: &Setting| {
            inventory.add_credential(
                &setting.label(),
                setting.value.as_deref().unwrap_or_default(),
            )
        };
        self.settings.iter().filter(is_credential).try_for_each(add)
    }

    fn read(
        &mut self,
        context: &Context,
        path: &Path,
        bound: Option<&Path>,
        seen: &mut BTreeSet<PathBuf>,
        depth: usize,
    ) -> Result<(), Error> {
        let Ok(real) = path.canonicalize() else {
            return Ok(());
        };
        let name = context.shorten(path);
        if bound.is_some_and(|project| !real.starts_with(project)) {
            self.warnings.push(format!(
                "{name} was skipped, because it is outside the project"
            ));
            return Ok(());
        }
        if depth > DEEPEST_INCLUDE || !seen.insert(real.clone()) {
            return Ok(());
        }
        let bytes = match files::read(&real) {
            Ok(Content::Bytes(bytes)) => bytes,
            Ok(_) => return Ok(()),
            Err(Error::Io { error, .. }) => {
                self.warnings
                    .push(format!("{name} cannot be read ({})", error.kind()));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        if encoding_rs::Encoding::for_bom(&bytes).is_some() {
            self.warnings.push(format!(
                "{name} starts with a byte-order mark, for which MySQL's programs refuse it"
            ));
        }
        let mut has_strays = false;
        for item in mysql::parse(path, &files::decode_source(&bytes)) {
            match item {
                Item::Include(include) => {
                    for included in crate::format::included_files(include) {
                        self.read(context, &included, bound, seen, depth + 1)?;
                    }
                }
                Item::Setting(setting) if setting.is_commented_out => {}
                Item::Setting(setting)
                    if setting.section.is_empty() || !setting.has_plausible_name() =>
                {
                    has_strays = true
                }
                Item::Setting(setting) => self.settings.push(setting),
            }
        }
        self.warnings.extend(has_strays.then(|| {
            format!("{name} has lines that are no options of a [section]; they were skipped")
        }));
        Ok(())
    }
}
