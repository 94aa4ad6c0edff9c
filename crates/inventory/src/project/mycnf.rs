//! Reads MySQL's options as a client in a project gets them: first the home folder's file, and then
//! the project's.
//!
//! Security property: the project's file can neither be nor include a file outside the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_formats::mysql::{self, Item, Setting};
use hushgate_platform::log::{self, debug};

use crate::files::{self, Content};
use crate::{Context, Error, Inventory, format};

const FILE_NAME: &str = ".my.cnf";

/// How deeply files may include each other. It is the server's own limit.
const DEEPEST_INCLUDE: usize = 10;

/// The options that a client gets.
#[derive(Default)]
pub struct Options {
    /// The options in the order in which they were read. Of two with one name, the later counts.
    pub settings: Vec<Setting>,
    /// What the user should know of the files and lines that were skipped.
    pub warnings: Vec<String>,
}

impl Options {
    /// Reads `~/.my.cnf` and the working directory's `.my.cnf`, with the files that they include.
    pub fn load(context: &Context) -> Result<Self, Error> {
        let _hold = log::hold();
        let mut options = Self::default();

        if let Some(home) = context.home() {
            Reader::new(context, None, &mut options).read(&home.join(FILE_NAME), 0)?;
        }

        let directory = &context.directory;
        if context.home() != Some(directory) {
            let project = directory.canonicalize().map_err(Error::io(directory))?;
            Reader::new(context, Some(project), &mut options)
                .read(&directory.join(FILE_NAME), 0)?;
        }
        Ok(options)
    }

    /// Makes every user, password and host a secret of `inventory`.
    pub fn add_credentials(&self, inventory: &mut Inventory) -> Result<(), Error> {
        let _hold = log::hold();
        for setting in &self.settings {
            if setting.is_password() || ["user", "host"].contains(&setting.plain_name().as_str()) {
                let value = setting.value.as_deref().unwrap_or_default();
                inventory.add_credential(&setting.label(), value)?;
            }
        }
        Ok(())
    }
}

/// Reads one option file, and those that it includes.
struct Reader<'r> {
    context: &'r Context,
    /// The canonical folder that no file may be outside of, if there is one.
    project: Option<PathBuf>,
    /// The canonical paths of the files that were read.
    seen: BTreeSet<PathBuf>,
    options: &'r mut Options,
}

impl<'r> Reader<'r> {
    fn new(context: &'r Context, project: Option<PathBuf>, options: &'r mut Options) -> Self {
        Self {
            context,
            project,
            seen: BTreeSet::new(),
            options,
        }
    }

    /// Adds the options of the file at `path`, which was reached through `depth` includes.
    fn read(&mut self, path: &Path, depth: usize) -> Result<(), Error> {
        let Ok(real) = path.canonicalize() else {
            return Ok(());
        };
        if let Some(project) = &self.project
            && !real.starts_with(project)
        {
            self.warn(path, "was skipped, because it is outside the project");
            return Ok(());
        }
        if depth > DEEPEST_INCLUDE || !self.seen.insert(real.clone()) {
            debug!(
                "skipped an option file that is included twice or too deeply",
                path = path
            );
            return Ok(());
        }

        match files::read(&real) {
            Ok(Content::Bytes(bytes)) => self.add_file(path, &bytes, depth),
            Ok(Content::Pipe | Content::Absent) => {
                debug!(
                    "skipped an option file that is no regular file",
                    path = path
                );
                Ok(())
            }
            Err(Error::Io { error, .. }) => {
                self.warn(path, &format!("cannot be read ({})", error.kind()));
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    fn add_file(&mut self, path: &Path, bytes: &[u8], depth: usize) -> Result<(), Error> {
        debug!("read an option file", path = path);
        if encoding_rs::Encoding::for_bom(bytes).is_some() {
            self.warn(
                path,
                "starts with a byte-order mark, for which MySQL's programs refuse it",
            );
        }

        let mut has_strays = false;
        for item in mysql::parse(path, &files::decode_source(bytes)) {
            match item {
                Item::Include(include) => {
                    for included in format::included_files(include) {
                        self.read(&included, depth + 1)?;
                    }
                }
                Item::Setting(setting) if setting.is_commented_out => {}
                Item::Setting(setting) if is_stray(&setting) => has_strays = true,
                Item::Setting(setting) => self.add_setting(setting),
            }
        }
        if has_strays {
            self.warn(
                path,
                "has lines that are no options of a [section]; they were skipped",
            );
        }
        Ok(())
    }

    fn add_setting(&mut self, setting: Setting) {
        // The lines about these files may be written before any inventory has their passwords.
        if log::is_on()
            && setting.is_password()
            && let Some(password) = &setting.value
        {
            log::withhold(&setting.label(), password);
        }
        self.options.settings.push(setting);
    }

    /// Adds a warning: the name of the file at `path`, and then `predicate`.
    fn warn(&mut self, path: &Path, predicate: &str) {
        let name = self.context.shorten(path);
        self.options.warnings.push(format!("{name} {predicate}"));
    }
}

/// Tells whether a line is outside any section, or has a name that no option could have.
fn is_stray(setting: &Setting) -> bool {
    setting.section.is_empty() || !setting.has_plausible_name()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    fn names(options: &Options) -> Vec<&str> {
        options
            .settings
            .iter()
            .map(|setting| setting.name.as_str())
            .collect()
    }

    #[test]
    fn only_the_home_folders_file_may_include_one_outside_the_project() {
        let scratch = Scratch::new();
        let outside = scratch.write("~/outside.cnf", "[client]\nhost=db\n");
        let include = format!("!include {}\n", outside.display());
        scratch.write("~/.my.cnf", &include);
        scratch.write(".my.cnf", &format!("[client]\nuser=app\n{include}"));

        let options = Options::load(&scratch.context).unwrap();

        assert_eq!(names(&options), ["host", "user"]);
        assert_eq!(
            options.warnings,
            ["~/outside.cnf was skipped, because it is outside the project"]
        );
    }

    #[test]
    fn a_file_that_includes_itself_is_read_once_and_its_strays_are_skipped() {
        let scratch = Scratch::new();
        let path = scratch.path(".my.cnf");
        let text = format!(
            "port=1\n[client]\nuser=app\n# host=db\n!include {}\n",
            path.display()
        );
        scratch.write(".my.cnf", &text);

        let options = Options::load(&scratch.context).unwrap();

        assert_eq!(names(&options), ["user"]);
        assert_eq!(options.warnings.len(), 1);
    }
}
