//! Tells which keys a command is given.
//!
//! Security property: with [`Injection::Confined`], an env file that links out of the project sets
//! no variable until a person has accepted the link. A cloned repository could otherwise hand its
//! commands any file of the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;

use super::managed::Phase;
use super::{Inventory, Key, Source};
use crate::{Error, trust};

/// The env files that are injected, in rising precedence.
///
/// Other env files belong to other stages, so they are masked but not injected.
const INJECTED: [&str; 3] = [".dev.vars", ".env", ".env.local"];

/// Which env files a command is about to be given.
#[derive(Clone, Copy)]
pub enum Injection<'f> {
    /// There is no command. A named pipe is left unread, and a broken line is only a warning.
    None,
    /// The command gets the project's env files.
    Project,
    /// The command gets the project's env files, except for [`Inventory::escaping_links`].
    Confined,
    /// The command gets these files, each of which must exist.
    Files(&'f [PathBuf]),
}

impl Inventory {
    /// Lists the keys that injection sets, in the order in which their names first appear.
    ///
    /// Where several sources set a name, the key is that of the source which wins.
    pub fn injected_keys(&self) -> Vec<&Key> {
        let mut candidates: Vec<&Key> = self.keys().filter(|key| key.is_stored()).collect();
        let skipped = self.escaping_links();
        for path in self.project_env_files() {
            if !skipped.contains(&path) {
                let source = Source::File(path);
                candidates.extend(self.keys().filter(|key| key.source == source));
            }
        }

        candidates.extend(self.keys().filter(|key| self.is_from_command(key)));

        let mut keys = Vec::new();
        let mut positions = BTreeMap::new();
        for key in candidates {
            if let Some(&position) = positions.get(&key.name) {
                keys[position] = key;
            } else {
                positions.insert(&key.name, keys.len());
                keys.push(key);
            }
        }
        keys
    }

    /// Finds an env file of `stage`, such as `.env.test`, whose keys the injected files would hide.
    ///
    /// A program's own loader leaves alone what is set already. Outside tests, loaders let
    /// `.env.local` win too.
    #[doc(hidden)]
    pub fn shadowed_stage_file(&self, stage: &str) -> Option<&Path> {
        let names = [format!(".env.{stage}"), format!(".env.{stage}.local")];
        let folders = self.context.project_folders(&self.context.directory);
        let injected = self.injected_keys();

        for key in self.keys() {
            let Source::File(path) = &key.source else {
                continue;
            };
            let is_of_stage = names.iter().any(|name| path.ends_with(name))
                && folders.iter().any(|folder| path.parent() == Some(folder))
                && !self.injected.contains(path);
            if !is_of_stage || self.context.variable(&key.name).is_some() {
                continue;
            }

            let Some(winner) = injected.iter().find(|winner| winner.name == key.name) else {
                continue;
            };
            let is_local = winner.source.subject().ends_with(".env.local");
            if winner.value.expose() != key.value.expose() && (stage == "test" || !is_local) {
                return Some(path);
            }
        }
        None
    }

    /// Lists the env files that link to a file outside the project, as a cloned repository's might.
    ///
    /// `hushgate trust` accepts such a link, and `files` in the config vouches for a target.
    pub fn escaping_links(&self) -> Vec<PathBuf> {
        let mut links = self.project_env_files();
        links.retain(|link| self.escapes(link));
        links
    }

    /// Finds a link of the project that leads out of it untrusted, and whose keys were injected.
    #[doc(hidden)]
    pub fn injected_escaping_link(&self) -> Option<&Path> {
        let folders = self.context.project_folders(&self.context.directory);
        let root = folders.first()?;
        self.injected
            .iter()
            .map(PathBuf::as_path)
            .find(|path| path.is_symlink() && path.starts_with(root) && self.escapes(path))
    }

    /// Reads the env files that set variables, from the lowest precedence to the highest.
    pub(super) fn read_injected_files(
        &mut self,
        folders: &[PathBuf],
        injection: Injection,
    ) -> Result<(), Error> {
        let paths = match injection {
            Injection::Files(files) => files.iter().map(|file| self.resolve(file)).collect(),
            Injection::None | Injection::Project | Injection::Confined => env_files_in(folders),
        };
        let skipped = match injection {
            Injection::Confined => self.escaping_links(),
            Injection::None | Injection::Project | Injection::Files(_) => Vec::new(),
        };

        self.note_commands();
        self.managed.phase = Phase::Injecting;
        for path in paths {
            if skipped.contains(&path) {
                debug!(
                    "did not inject an untrusted link out of the project",
                    path = path
                );
                continue;
            }
            self.read_injected(&path, injection)?;
            self.injected.push(path);
        }
        self.managed.phase = Phase::Masking;
        self.list_commands()
    }

    /// Tells whether `link` leads out of the project, to a file that no person has accepted.
    fn escapes(&self, link: &Path) -> bool {
        let Ok(target) = link.canonicalize() else {
            return false;
        };
        let root = self.context.project_root().canonicalize();
        let is_inside = root.is_ok_and(|root| target.starts_with(root));

        !is_inside
            && !self.is_configured_target(&target)
            && !trust::is_link_trusted(&self.context, link, &target)
    }

    /// Tells whether the config lists the file at the canonical `target`, and not a link to it.
    fn is_configured_target(&self, target: &Path) -> bool {
        self.policy
            .files()
            .any(|file| !file.is_symlink() && file.canonicalize().is_ok_and(|real| real == target))
    }

    /// Lists the paths at which the project's injected files would be.
    fn project_env_files(&self) -> Vec<PathBuf> {
        env_files_in(&self.context.project_folders(&self.context.directory))
    }
}

/// Lists the paths at which `folders` would have injected files, in rising precedence.
pub(super) fn env_files_in(folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in folders {
        for name in INJECTED {
            paths.push(folder.join(name));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::{Scratch, made_up};

    fn load(scratch: &Scratch, injection: Injection) -> Inventory {
        Inventory::load(scratch.context.clone(), injection).unwrap()
    }

    /// Makes a project whose `.env` is a link to `~/elsewhere`.
    fn with_outward_link() -> Scratch {
        let scratch = Scratch::new();
        let target = scratch.write("~/elsewhere", &format!("TOKEN={}\n", made_up("far")));
        symlink(target, scratch.path(".env")).unwrap();
        scratch
    }

    #[test]
    fn the_last_file_wins_and_a_key_keeps_its_first_position() {
        let scratch = Scratch::new();
        scratch.write(".env", "B=one\nA=two\n");
        scratch.write(".env.local", "C=three\nB=four\n");
        scratch.write(".env.production", "D=five\n");
        let inventory = load(&scratch, Injection::Project);

        let keys = inventory.injected_keys();

        let values: Vec<&[u8]> = keys.iter().map(|key| key.value.expose()).collect();
        assert_eq!(values, [&b"four"[..], b"two", b"three"]);
        assert!(!inventory.variables().contains_key("D"));
    }

    #[test]
    fn a_link_out_of_the_project_is_masked_but_not_given_to_a_confined_command() {
        let scratch = with_outward_link();
        let link = scratch.path(".env");

        let confined = load(&scratch, Injection::Confined);
        assert!(confined.variables().is_empty() && confined.injected_keys().is_empty());
        assert_eq!(confined.injected_escaping_link(), None);
        assert_eq!(confined.masker().find(made_up("far").as_bytes()).len(), 1);

        let free = load(&scratch, Injection::Project);
        assert!(free.variables().contains_key("TOKEN"));
        assert_eq!(free.injected_escaping_link(), Some(link.as_path()));
    }

    #[test]
    fn the_config_vouches_for_a_target_but_not_for_a_link() {
        let scratch = with_outward_link();

        scratch.write("~/.config/hushgate/config.toml", "files = ['.env']\n");
        assert_eq!(scratch.load().escaping_links(), [scratch.path(".env")]);

        scratch.write(
            "~/.config/hushgate/config.toml",
            "files = ['~/elsewhere']\n",
        );
        assert!(scratch.load().escaping_links().is_empty());
    }
}
