//! What the sandbox gets of the home folder.
//!
//! Security property: no folder is shown that holds the whole home folder or hushgate's own, and nothing that the project
//! can change chooses one.

use std::path::{Path, PathBuf};

use hushgate_inventory::Context;

const TOOLCHAINS: &str = ".cargo/bin .rustup .nvm/versions .volta .bun/bin .deno/bin .pyenv .rbenv .asdf .sdkman/candidates .local/lib \
                          .local/share/mise .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .local/share/fnm \
                          .local/share/claude .local/share/cursor-agent .nix-profile sdk";
const CACHES: &str = ".npm/_cacache .cargo/registry .cargo/git .cache/pip .cache/uv .cache/yarn .cache/node .cache/go-build \
                      .cache/ms-playwright go/pkg/mod .m2/repository .gradle/caches .gradle/wrapper .local/share/pnpm/store \
                      .bun/install .nuget/packages";
const SETTINGS: &str = ".gitconfig .config/git/config .config/git/ignore .config/git/attributes .config/gh/config.yml .cargo/config.toml \
                        .config/pip/pip.conf .config/uv/uv.toml .yarnrc.yml .tool-versions .config/mise/config.toml .m2/settings.xml";

fn in_home(context: &Context, names: &'static str) -> Vec<PathBuf> {
    context
        .home()
        .into_iter()
        .flat_map(|home| names.split_whitespace().map(|name| home.join(name)))
        .filter(|path| path.exists())
        .collect()
}

pub fn caches(context: &Context) -> Vec<PathBuf> {
    in_home(context, CACHES)
}

/// The files that it gets copies of, with stand-ins.
pub fn settings(context: &Context) -> Vec<PathBuf> {
    let own = context
        .config_folder()
        .map(|folder| folder.join("config.toml"));
    in_home(context, SETTINGS)
        .into_iter()
        .chain(own)
        .chain(hushgate_inventory::credential_paths(context))
        .collect()
}

/// Whether showing `folder` would show the whole home folder, or hushgate's own.
pub fn is_too_wide(context: &Context, folder: &Path) -> bool {
    let private = [
        context.home().map(Path::to_owned),
        context.data_folder(),
        context.config_folder(),
        context.state_folder(),
    ];
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    private.iter().flatten().any(|private| {
        private.starts_with(folder)
            || private
                .canonicalize()
                .is_ok_and(|private| private.starts_with(&real))
    })
}

/// The toolchains, the folders of `PATH`, and the package that `program` is part of.
pub fn programs(context: &Context, program: &Path, root: &Path) -> Vec<PathBuf> {
    // What the project can change must not choose what is shown.
    let is_outside = |path: &PathBuf| {
        path.is_absolute()
            && !path.starts_with(root)
            && path
                .canonicalize()
                .is_ok_and(|real| !real.starts_with(root))
    };
    let folders: Vec<_> = context
        .variable("PATH")
        .into_iter()
        .flat_map(std::env::split_paths)
        .filter(is_outside)
        .collect();
    let found = if program.is_absolute() {
        Some(program.to_owned())
    } else {
        folders
            .iter()
            .map(|folder| folder.join(program))
            .find(|path| path.is_file())
    };
    let package = |path: PathBuf| {
        path.ancestors()
            .filter(|above| above.ends_with("node_modules"))
            .last()
            .map_or(path.clone(), Path::to_owned)
    };
    let own = found
        .filter(is_outside)
        .into_iter()
        .flat_map(|path| [path.canonicalize().ok(), Some(path)])
        .flatten()
        .map(package);
    let libraries = folders
        .iter()
        .filter(|folder| folder.ends_with("bin"))
        .flat_map(|folder| {
            ["lib", "libexec", "pyvenv.cfg"].map(|name| folder.with_file_name(name))
        });
    let all = in_home(context, TOOLCHAINS)
        .into_iter()
        .chain(own)
        .chain(libraries.filter(|path| path.exists()))
        .chain(folders.iter().cloned());
    all.filter(|path| {
        path.iter().all(|part| part != "..")
            && !is_too_wide(context, path)
            && !root.starts_with(path)
    })
    .collect()
}
