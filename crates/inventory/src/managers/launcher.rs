//! Finds a manager's tool, and chooses the surroundings that it runs in.
//!
//! A tool runs outside any shield with the user's login, and an agent can write the project.
//!
//! Security property: a tool's program, its arguments, its working directory and its variables
//! never lead into the project.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hushgate_platform::log::{Name, debug};
use memchr::memmem;

use super::Request;
use crate::Context;

/// Where tools are looked for if there is no `PATH`.
const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin";

/// The file with the user's age keys. It is only read, so it may lie in the project.
const AGE_KEY_FILE: &str = "SOPS_AGE_KEY_FILE";

/// The variables that say who the user is. A tool gets them whatever they hold.
const IDENTITY: [&str; 3] = ["HOME", "USER", "LOGNAME"];

/// What may stand between a path and the rest of a variable or an argument.
const SEPARATORS: &[u8] = b":;,=@&|<>()\"' \t\n";

/// The bits of a mode that let anyone run a file.
const EXECUTABLE: u32 = 0o111;

const GIVEN_PROJECT_FILE: &str = "is given a file or a folder of the project, so it is not run";

/// Starts tools for one project.
pub struct Launcher {
    context: Context,
    /// The folders that an agent can write, both as they are named and as their real paths.
    project: Vec<PathBuf>,
    /// The folders that are searched for a tool.
    path: Vec<PathBuf>,
    environment: BTreeMap<OsString, OsString>,
}

impl Launcher {
    /// Prepares to run tools for the project of `context`, without the `withheld` variables.
    pub fn new(context: &Context, writable: &[PathBuf], withheld: &BTreeSet<String>) -> Self {
        let mut project = writable.to_vec();
        project.push(context.project_root());
        project.extend(repositories_around(context));
        for folder in project.clone() {
            project.extend(folder.canonicalize());
        }
        // A command that starts in the home folder has no project, and the user's tools are there.
        project.retain(|folder| !context.home_or_root().starts_with(folder));

        let mut launcher = Self {
            context: context.clone(),
            project,
            path: Vec::new(),
            environment: BTreeMap::new(),
        };
        launcher.path = launcher.safe_path();
        launcher.environment = launcher.safe_environment(withheld);
        launcher
    }

    /// Returns the command for `request`, or the words that say why its tool cannot be started.
    pub(crate) fn command(&self, request: &Request) -> Result<Command, &'static str> {
        let program = match (self.find(request.tool()), request.other_tool()) {
            (Err(reason), Some(other)) => self.find(other).map_err(|_| reason)?,
            (found, _) => found?,
        };

        if let Request::Command(words) = request
            && words
                .iter()
                .skip(1)
                .any(|word| self.names_project_file(word))
        {
            return Err(GIVEN_PROJECT_FILE);
        }

        let mut command = Command::new(program);
        command
            .args(request.arguments())
            // Tools look for their config in the working directory and in the folders above it.
            .current_dir("/")
            .env_clear()
            .envs(&self.environment);
        Ok(command)
    }

    /// Returns the command for a program and its arguments, or the words that say why not.
    ///
    /// A path in the project is refused even if nothing is there, since a running agent can put
    /// something there before the program looks.
    pub fn program(&self, words: Vec<String>) -> Result<Command, &'static str> {
        let mut arguments = words.iter().skip(1);
        if arguments.any(|word| !self.paths_inside(word.as_bytes()).is_empty()) {
            return Err(GIVEN_PROJECT_FILE);
        }
        self.command(&Request::Command(words))
    }

    /// Returns the variables that a tool gets.
    pub fn environment(&self) -> &BTreeMap<OsString, OsString> {
        &self.environment
    }

    fn find(&self, tool: &str) -> Result<PathBuf, &'static str> {
        const MISSING: &str = "is not installed in any folder of PATH outside the project";
        const INSIDE: &str = "is a relative path or lies in the project, so it is not run";

        if tool.contains('/') {
            let program = self.context.resolve(Path::new(""), Path::new(tool));
            if !program.is_absolute() || self.is_inside(&program) {
                return Err(INSIDE);
            }
            return Ok(program);
        }

        for folder in &self.path {
            let program = folder.join(tool);
            if is_program(&program) && !self.is_inside(&program) {
                return Ok(program);
            }
        }
        Err(MISSING)
    }

    /// Returns the folders of `PATH` that are absolute and outside the project.
    fn safe_path(&self) -> Vec<PathBuf> {
        let path = self.context.variable("PATH");
        let mut folders = Vec::new();
        for folder in env::split_paths(path.unwrap_or(OsStr::new(USUAL_PATH))) {
            if folder.is_absolute() && !self.is_inside(&folder) {
                folders.push(folder);
            } else {
                debug!("no manager's tool is taken from a folder", folder = folder);
            }
        }
        folders
    }

    fn safe_environment(&self, withheld: &BTreeSet<String>) -> BTreeMap<OsString, OsString> {
        let mut environment = BTreeMap::new();
        for (variable, value) in &self.context.environment {
            let name = variable.to_string_lossy();
            let is_projects = withheld.contains(&*name)
                || self.mentions_project(value)
                || !self.paths_inside(value.as_bytes()).is_empty();
            if is_projects && !IDENTITY.contains(&&*name) {
                debug!("managers' tools do not get a variable", name = Name(&name));
            } else {
                environment.insert(variable.clone(), value.clone());
            }
        }

        if let Some(file) = self.context.variable(AGE_KEY_FILE) {
            let file = self.context.directory.join(file);
            environment.insert(AGE_KEY_FILE.into(), file.into());
        }
        // An empty `PATH` means the working directory, which is the root.
        let path = env::join_paths(&self.path).unwrap_or_default();
        environment.insert("PATH".into(), path);
        environment.insert("PWD".into(), "/".into());
        environment.insert("AWS_PAGER".into(), "".into());
        environment.insert("AWS_CLI_AUTO_PROMPT".into(), "off".into());
        environment
    }

    /// Tells whether `path`, or any folder on the way to it, is in the project or links into it.
    pub fn is_inside(&self, path: &Path) -> bool {
        for step in self.past_project(path).ancestors() {
            let real = step.canonicalize().unwrap_or_else(|_| step.to_owned());
            if self.project.iter().any(|folder| real.starts_with(folder)) {
                return true;
            }
        }
        false
    }

    /// Returns `path` without a start such as `PROJECT/..`, which nothing in the project can bend.
    fn past_project(&self, path: &Path) -> PathBuf {
        for folder in &self.project {
            let above = folder.join("..");
            if let Ok(rest) = path.strip_prefix(&above)
                && let Ok(real) = above.canonicalize()
            {
                return real.join(rest);
            }
        }
        path.to_owned()
    }

    /// Tells whether `argument` has the path of something in the project, such as a script.
    ///
    /// It must exist, because a secret's name can look like a path, as `/app/key` does.
    fn names_project_file(&self, argument: &str) -> bool {
        let paths = self.paths_inside(argument.as_bytes());
        paths.iter().any(|path| path.exists())
    }

    /// Lists the paths in `text` that lead into the project, even by a link or from `~`.
    fn paths_inside(&self, text: &[u8]) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for word in text.split(|byte| SEPARATORS.contains(byte)).chain([text]) {
            let is_url = word.starts_with(b"//") && !word.starts_with(b"///");
            let word = Path::new(OsStr::from_bytes(word));
            let path = self.context.resolve(Path::new(""), word);
            if !is_url && path.is_absolute() && self.is_inside(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Tells whether `value` has a path in the project, as `NODE_OPTIONS=--require=…` may.
    fn mentions_project(&self, value: &OsStr) -> bool {
        let value = value.as_bytes();
        for folder in &self.project {
            let folder = folder.as_os_str().as_bytes();
            for start in memmem::find_iter(value, folder) {
                let is_at_start = start == 0 || !value[start - 1].is_ascii_alphanumeric();
                let is_inside = match value.get(start + folder.len()) {
                    Some(b'/') => self.is_inside(first_path(&value[start..])),
                    Some(next) => b":;, \"'".contains(next),
                    None => true,
                };
                if is_at_start && is_inside {
                    return true;
                }
            }
        }
        false
    }
}

/// Lists every repository that the working directory is in.
///
/// An agent can make a `.git` in a subfolder, and so make the rest of its project seem outside.
fn repositories_around(context: &Context) -> Vec<PathBuf> {
    let mut repositories = Vec::new();
    for folder in context.directory.ancestors() {
        if context.is_above_projects(folder) {
            break;
        }
        if folder.join(".git").exists() {
            repositories.push(folder.to_owned());
        }
    }
    repositories
}

/// Returns the first path of a `list`.
fn first_path(list: &[u8]) -> &Path {
    let first = list.split(|&byte| byte == b':').next();
    Path::new(OsStr::from_bytes(first.unwrap_or_default()))
}

fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & EXECUTABLE != 0)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::Scratch;

    fn install(scratch: &Scratch, name: &str) -> PathBuf {
        let path = scratch.write(name, "#!/bin/sh\n");
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn launcher(scratch: &Scratch) -> Launcher {
        Launcher::new(&scratch.context, &[], &BTreeSet::new())
    }

    #[test]
    fn no_way_into_the_project_finds_a_tool() {
        let mut scratch = Scratch::new();
        let planted = install(&scratch, "bin/op");
        let own = install(&scratch, "~/own/op");
        install(&scratch, "~/other/op");
        fs::create_dir(scratch.path("~/links")).unwrap();
        symlink(&planted, scratch.path("~/links/op")).unwrap();
        symlink(scratch.path("bin"), scratch.path("~/into")).unwrap();
        symlink(scratch.path("~/other"), scratch.path("out")).unwrap();

        let folders = ["bin", "out", "~/links", "~/into", "~/own"].map(|name| scratch.path(name));
        let path = env::join_paths(folders).unwrap();
        scratch.export("PATH", &format!("bin:.::{}", path.display()));
        let launcher = launcher(&scratch);

        assert_eq!(launcher.find("op"), Ok(own.clone()));
        assert_eq!(launcher.find("~/own/op"), Ok(own));
        assert!(launcher.find("~/project/../own/op").is_ok());
        assert!(launcher.find("~/project/../project/bin/op").is_err());
        for tool in ["./bin/op", "bin/op", "~/into/op", "~/project/bin/op"] {
            assert!(launcher.find(tool).is_err(), "{tool}");
        }
    }

    #[test]
    fn a_new_repository_in_a_subfolder_does_not_put_the_project_outside() {
        let mut scratch = Scratch::new();
        let planted = install(&scratch, "bin/op");
        scratch.export("PATH", planted.parent().unwrap().to_str().unwrap());
        scratch.write(".git/HEAD", "");
        scratch.write("app/.git/HEAD", "");
        scratch.context.directory = scratch.path("app");

        assert!(launcher(&scratch).find("op").is_err());
    }

    #[test]
    fn a_command_is_not_given_the_projects_script() {
        let scratch = Scratch::new();
        let script = scratch.write("get.sh", "").display().to_string();
        symlink(&script, scratch.path("~/link")).unwrap();
        scratch.write("~/own.sh", "");
        let is_run = |argument: &str| {
            let request = Request::Command(vec!["/bin/sh".to_owned(), argument.to_owned()]);
            launcher(&scratch).command(&request).is_ok()
        };

        for argument in [
            &script,
            "~/link",
            "--file=~/link",
            "cd $HOME/project && make",
        ] {
            assert!(!is_run(argument), "{argument}");
        }
        for argument in ["~/own.sh", "project/get.sh", &format!("{script}/name")] {
            assert!(is_run(argument), "{argument}");
        }
    }

    #[test]
    fn the_home_folder_is_no_project() {
        let mut scratch = Scratch::new();
        let own = install(&scratch, "~/.local/bin/op");
        scratch.export("PATH", own.parent().unwrap().to_str().unwrap());
        scratch.context.directory = scratch.path("~");

        assert_eq!(launcher(&scratch).find("op"), Ok(own));
    }

    #[test]
    fn a_variable_that_leads_into_the_project_is_left_out() {
        let mut scratch = Scratch::new();
        let root = scratch.context.directory.display().to_string();
        scratch.export("AWS_CONFIG_FILE", &format!("{root}/aws"));
        scratch.export("NODE_OPTIONS", &format!("--require={root}/a.js"));
        scratch.export("BESIDE", &format!("{root}-keys/a:{root}/../keys"));
        scratch.export(AGE_KEY_FILE, "keys.txt");
        let link = scratch.path("~/link");
        symlink(&root, &link).unwrap();
        scratch.export("LINKED", &format!("--require={}/a.js", link.display()));
        scratch.export("FROM_HOME", "~/project/aws");

        let environment = launcher(&scratch).environment;

        for name in ["AWS_CONFIG_FILE", "NODE_OPTIONS", "LINKED", "FROM_HOME"] {
            assert!(!environment.contains_key(OsStr::new(name)), "{name}");
        }
        assert!(environment.contains_key(OsStr::new("BESIDE")));
        assert_eq!(
            environment[OsStr::new(AGE_KEY_FILE)],
            scratch.path("keys.txt")
        );
    }
}
