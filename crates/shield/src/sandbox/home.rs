//! Chooses what the sandbox gets of the home folder.
//!
//! Security property: no folder is shown that holds the whole home folder or hushgate's own, and
//! nothing that the project can change chooses one.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_inventory::Context;
use hushgate_inventory::format::{HomeFile, HomeKind, home_files};
use hushgate_platform::debug;

/// The folders with installed programs, which are shown read-only.
const TOOLCHAINS: &[&str] = &[
    ".cargo/bin",
    ".rustup",
    ".nvm/versions",
    ".volta",
    ".bun/bin",
    ".deno/bin",
    ".pyenv",
    ".rbenv",
    ".asdf",
    ".sdkman/candidates",
    ".local/lib",
    ".local/share/mise",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/pipx",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/claude",
    ".local/share/cursor-agent",
    ".nix-profile",
    "sdk",
];

/// The system's folders of programs that the view serves.
const SYSTEM_PROGRAMS: [&str; 2] = ["/usr", "/opt"];

/// The caches of package managers and build tools.
const CACHES: &[&str] = &[
    ".npm/_cacache",
    ".cargo/registry",
    ".cargo/git",
    ".cache/pip",
    ".cache/uv",
    ".cache/yarn",
    ".yarn/berry",
    ".cache/pnpm",
    ".cache/node",
    ".cache/go-build",
    ".cache/ms-playwright",
    "go/pkg/mod",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
    ".local/share/pnpm/store",
    ".bun/install",
    ".nuget/packages",
];

/// The settings of everyday tools.
const SETTINGS: &[&str] = &[
    ".gitconfig",
    ".config/git/config",
    ".config/git/ignore",
    ".config/git/attributes",
    ".config/gh/config.yml",
    ".cargo/config.toml",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".yarnrc",
    ".yarnrc.yml",
    ".tool-versions",
    ".config/mise/config.toml",
    ".m2/settings.xml",
];

/// The kernel's folders. Through the view, they would tell about hushgate's own process.
pub(super) const KERNEL_FOLDERS: &[&str] = &["/proc", "/sys", "/dev"];

/// The secrets that root can read even without its capabilities.
const ROOTS_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/environment",
];

/// What the programs in a folder named `bin` need from beside that folder.
const BESIDE_BIN: &[&str] = &["lib", "libexec", "pyvenv.cfg"];

/// Returns the paths that no sandbox may open. They need not exist.
pub(crate) fn hidden(context: &Context) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    paths.extend(ROOTS_SECRETS.iter().map(PathBuf::from));
    paths.extend(KERNEL_FOLDERS.iter().map(PathBuf::from));
    if let Some(folder) = context.state_folder() {
        paths.push(folder);
    }
    if let Some(folder) = context.data_folder() {
        paths.push(folder.join("kept"));
    }
    if let Some(store) = context.store() {
        paths.push(store.path);
        paths.push(store.key_folder);
    }
    paths
}

/// Tells whether `path` leads to a regular file that may be run.
pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o100 != 0)
}

/// Returns the caches that exist, to which the sandbox may write without changing the real ones.
pub fn caches(context: &Context) -> Vec<PathBuf> {
    existing_in_home(context, CACHES)
}

/// Returns the folders that only installers and package managers fill. They need not exist.
pub(crate) fn installed_folders(context: &Context) -> Vec<PathBuf> {
    let mut folders = Vec::from(SYSTEM_PROGRAMS.map(PathBuf::from));
    if let Some(home) = context.home() {
        folders.extend(TOOLCHAINS.iter().chain(CACHES).map(|name| home.join(name)));
    }
    folders
}

/// Returns the logins that the sandbox gets only if they parse, and show a stand-in.
///
/// A variable must not bring in just any file, so each must also be named like its tool's.
pub(crate) fn optional_logins(context: &Context) -> Vec<HomeFile> {
    let mut files = home_files(context);
    files.retain(|file| is_optional(file) && has_its_usual_name(context, file));
    files
}

/// Tells whether a file is a login that is of no use inside without a stand-in in it.
fn is_optional(file: &HomeFile) -> bool {
    let is_structured = matches!(
        file.format,
        Format::Settings(_) | Format::Secrets(_) | Format::OneValue
    );
    is_structured
        && file.kind != HomeKind::AgentSettings
        && !SETTINGS.iter().any(|name| file.path.ends_with(name))
}

fn has_its_usual_name(context: &Context, file: &HomeFile) -> bool {
    let mut lists = context.environment.values();
    let is_named_by_a_variable = lists.any(|list| {
        let mut paths = std::env::split_paths(list);
        paths.any(|path| context.resolve(&context.directory, &path.join("")) == file.path)
    });
    !is_named_by_a_variable || Format::of_path(&file.path) == Some(file.format)
}

/// Returns the files that the sandbox always gets copies of, with stand-ins.
pub fn settings(context: &Context) -> Vec<PathBuf> {
    let mut paths = existing_in_home(context, SETTINGS);
    if let Some(folder) = context.config_folder() {
        paths.push(folder.join("config.toml"));
    }
    for file in home_files(context) {
        if file.kind == HomeKind::Login && file.format != Format::Unknown && !is_optional(&file) {
            paths.push(file.path);
        }
    }
    paths
}

/// Returns whether showing `folder` would show the whole home folder, or hushgate's own.
pub fn is_too_wide(context: &Context, folder: &Path) -> bool {
    let private_folders = [
        context.home().map(Path::to_owned),
        context.data_folder(),
        context.config_folder(),
        context.state_folder(),
    ];
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());

    private_folders.iter().flatten().any(|private| {
        private.starts_with(folder)
            || private
                .canonicalize()
                .is_ok_and(|private| private.starts_with(&real))
    })
}

/// Returns the toolchains, the folders of `PATH`, and the package that `program` is part of.
///
/// Nothing in the project at `root` has a say in this.
pub fn programs(context: &Context, program: &Path, root: &Path) -> Vec<PathBuf> {
    let search_path = search_path_outside(context, root);

    let mut paths = existing_in_home(context, TOOLCHAINS);
    if let Some(found) = find_program(program, &search_path)
        && is_outside(&found, root)
    {
        if let Ok(real) = found.canonicalize() {
            paths.push(package_of(&real));
        }
        paths.push(package_of(&found));
    }
    paths.extend(libraries_beside(&search_path));
    paths.extend(search_path);

    paths.retain(|path| may_be_shown(context, path, root));
    paths
}

fn existing_in_home(context: &Context, names: &[&str]) -> Vec<PathBuf> {
    let Some(home) = context.home() else {
        return Vec::new();
    };
    let paths = names.iter().map(|name| home.join(name));
    paths.filter(|path| path.exists()).collect()
}

/// Returns the folders of `PATH` that exist, and that the project at `root` cannot change.
fn search_path_outside(context: &Context, root: &Path) -> Vec<PathBuf> {
    let Some(variable) = context.variable("PATH") else {
        return Vec::new();
    };
    std::env::split_paths(variable)
        .filter(|folder| is_outside(folder, root))
        .collect()
}

/// Returns whether `path` exists, and neither it nor what it leads to is below `root`.
fn is_outside(path: &Path, root: &Path) -> bool {
    path.is_absolute()
        && !path.starts_with(root)
        && path
            .canonicalize()
            .is_ok_and(|real| !real.starts_with(root))
}

fn find_program(program: &Path, search_path: &[PathBuf]) -> Option<PathBuf> {
    if program.is_absolute() {
        return Some(program.to_owned());
    }
    let mut candidates = search_path.iter().map(|folder| folder.join(program));
    candidates.find(|path| path.is_file())
}

/// Returns the outermost `node_modules` around `program`, or else the program itself.
pub(crate) fn package_of(program: &Path) -> PathBuf {
    let packages = program
        .ancestors()
        .filter(|above| above.ends_with("node_modules"));
    packages.last().unwrap_or(program).to_owned()
}

fn libraries_beside(search_path: &[PathBuf]) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    for folder in search_path.iter().filter(|folder| folder.ends_with("bin")) {
        libraries.extend(BESIDE_BIN.iter().map(|name| folder.with_file_name(name)));
    }
    libraries.retain(|path| path.exists());
    libraries
}

/// Returns whether `path` plainly names a place that holds neither private folders nor `root`.
fn may_be_shown(context: &Context, path: &Path, root: &Path) -> bool {
    let reason = if path.iter().any(|part| part == "..") {
        "its path has .. in it"
    } else if is_too_wide(context, path) {
        "it holds the home folder or hushgate's own"
    } else if root.starts_with(path) {
        "it holds the project"
    } else {
        return true;
    };
    debug!(
        "left out a folder of programs",
        path = path,
        reason = reason
    );
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn programs_with_path(scratch: &Scratch, program: &str, folders: &[&str]) -> Vec<PathBuf> {
        let mut context = scratch.context();
        let folders = folders.iter().map(|name| scratch.path(name));
        let variable = std::env::join_paths(folders).unwrap();
        context.environment.insert("PATH".into(), variable);
        programs(&context, program.as_ref(), &scratch.path("project"))
    }

    #[test]
    fn the_home_folder_and_hushgates_own_are_too_wide_by_any_name() {
        let scratch = Scratch::new();
        scratch.link("alias", "home");
        let context = scratch.context();

        for name in [
            "",
            "home",
            "alias",
            "home/.config",
            "home/.local/share/hushgate",
        ] {
            assert!(is_too_wide(&context, &scratch.path(name)), "{name}");
        }
        for name in ["project", "home/code", "home/.local/lib"] {
            assert!(!is_too_wide(&context, &scratch.path(name)), "{name}");
        }
    }

    #[test]
    fn a_folder_of_the_search_path_comes_with_its_libraries() {
        let scratch = Scratch::new();
        scratch.write("tools/bin/other", "");
        scratch.write("tools/lib/library", "");

        let shown = programs_with_path(&scratch, "agent", &["tools/bin"]);

        assert_eq!(
            shown,
            [scratch.path("tools/lib"), scratch.path("tools/bin")]
        );
    }

    #[test]
    fn a_program_comes_with_its_outermost_package_folder() {
        let scratch = Scratch::new();
        scratch.write("npm/node_modules/a/node_modules/b/cli.js", "");
        scratch.link("tools/agent", "../npm/node_modules/a/node_modules/b/cli.js");

        let shown = programs_with_path(&scratch, "agent", &["tools"]);

        assert!(shown.contains(&scratch.path("npm/node_modules")));
    }

    #[test]
    fn neither_the_project_nor_a_wide_search_path_gets_a_folder_shown() {
        let scratch = Scratch::new();
        scratch.write("home/private/agent", "");
        scratch.link("project/bin", "../home/private");
        scratch.link("into-project", "project");

        let folders = [
            "project/bin",
            "into-project",
            "home",
            "home/../home/private",
        ];
        let shown = programs_with_path(&scratch, "missing", &folders);

        assert_eq!(shown, [] as [PathBuf; 0]);
    }
}
