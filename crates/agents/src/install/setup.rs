//! Says whose settings are to be changed: the user's, a project's or a whole machine's.

use std::path::{Path, PathBuf};

use hushgate_core::agent_files::Scoped;
use hushgate_inventory::Context;

use super::InstallError;
use crate::Agent;

/// The settings that a command is about, and the program that their hooks are to run.
#[derive(Clone)]
pub struct Setup {
    /// The user's environment and working directory.
    pub context: Context,
    /// The project's root, or `None` for all of the user's projects.
    pub project: Option<PathBuf>,
    /// The folder that stands for a machine's `/`, if the settings are for everyone on it.
    pub managed: Option<PathBuf>,
    /// The path by which the hooks call hushgate.
    pub program: PathBuf,
}

impl Setup {
    /// Returns where to write what the managed machine will have at `path`.
    pub(crate) fn system_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match &self.managed {
            Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// Returns the one of the places where `agent` reads `file` that this set-up is for.
    pub(crate) fn choose(
        &self,
        agent: &dyn Agent,
        file: &Scoped<&str>,
    ) -> Result<PathBuf, InstallError> {
        if self.managed.is_some() {
            let folder = Path::new(agent.files().managed_folder);
            return Ok(self.system_path(folder.join(file.managed)));
        }
        if let Some(root) = &self.project {
            return Ok(root.join(file.project));
        }

        let folder = agent.folder(&self.context).ok_or(InstallError::NoHome)?;
        Ok(folder.join(file.user))
    }
}

/// A folder of managed settings, whose path depends on the system.
pub(crate) struct SystemPath {
    pub linux: &'static str,
    pub macos: &'static str,
}

impl SystemPath {
    /// Returns the folder's path on this system.
    pub const fn folder(&self) -> &'static str {
        if cfg!(target_os = "macos") {
            self.macos
        } else {
            self.linux
        }
    }

    /// Returns the path of `name` in the folder.
    pub fn join(&self, name: &str) -> PathBuf {
        Path::new(self.folder()).join(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::codex::Codex;
    use crate::testing::Project;

    const FILE: Scoped<&str> = Scoped {
        user: "user",
        project: "project",
        managed: "managed",
    };

    #[test]
    fn the_managed_place_wins_over_the_projects_and_that_over_the_users() {
        let project = Project::new();
        let mut setup = project.setup();
        let users = project.context.home().unwrap().join(".codex/user");
        assert_eq!(setup.choose(&Codex, &FILE).unwrap(), users);

        setup.project = Some("/app".into());
        let chosen = setup.choose(&Codex, &FILE).unwrap();
        assert_eq!(chosen, Path::new("/app/project"));

        setup.managed = Some("/image".into());
        let chosen = setup.choose(&Codex, &FILE).unwrap();
        assert_eq!(chosen, Path::new("/image/etc/codex/managed"));
    }

    #[test]
    fn the_users_settings_need_a_home_folder() {
        let mut setup = Project::new().setup();
        setup.context.environment.clear();

        let chosen = setup.choose(&Codex, &FILE);

        assert!(matches!(chosen, Err(InstallError::NoHome)));
    }
}
