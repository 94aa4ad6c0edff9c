//! Lists the sandbox's file system. What is not listed here does not exist there.
//!
//! Security property: the command can change nothing for good but the projects, which are views,
//! its own home and the agent's login. A folder that people fill by hand comes through the view
//! too. The system's folders, and a file or a socket that is named by itself, do not.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_platform::debug;

use crate::sandbox::home::{self, KERNEL_FOLDERS};
use crate::sandbox::{Plan, is_in_a_project};

/// The folders that the system's package manager fills. They are shown as they are.
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/home/linuxbrew",
];

/// The folders that people fill by hand.
///
/// Like the folders of a [`Plan`], they are shown through the view, which hides sources.
const LOCAL_FOLDERS: &[&str] = &["/etc", "/opt", "/usr/local", "/usr/src"];

/// The folders with the sockets of local databases.
const DATABASE_SOCKETS: &[&str] = &["/run/postgresql", "/run/mysqld"];

/// One path in the sandbox, and what is there.
#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    pub target: PathBuf,
    pub filling: Filling,
}

/// What the sandbox finds at a path.
#[derive(Debug, PartialEq, Eq)]
pub enum Filling {
    /// A new `/dev`, with only the harmless devices.
    Devices,
    /// A new `/proc`, with only the sandbox's processes.
    Processes,
    /// An empty folder in memory.
    Temporary,
    /// A symbolic link with this target.
    Link(PathBuf),
    /// This file or folder, which cannot be changed.
    ReadOnly(PathBuf),
    /// This file or folder, which can be changed.
    Writable(PathBuf),
    /// This folder, under a layer in memory that takes all changes.
    Layered(PathBuf),
}

/// Whether the installed bubblewrap can put a layer over a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layers {
    Available,
    Unavailable,
}

impl Mount {
    fn new(target: impl Into<PathBuf>, filling: Filling) -> Self {
        Self {
            target: target.into(),
            filling,
        }
    }

    /// Shows `path` read-only, without the view in between.
    fn direct(path: &Path) -> Self {
        Self::new(path, Filling::ReadOnly(path.to_owned()))
    }

    /// Shows `path` read-only, and if it is a folder, through the view at `outside`.
    fn viewed(path: &Path, outside: &Path) -> Self {
        Self::new(path, Filling::ReadOnly(through_view(path, outside)))
    }

    fn writable(path: &Path) -> Self {
        Self::new(path, Filling::Writable(path.to_owned()))
    }
}

/// Returns the real paths that the view of the folders outside the projects never opens.
pub fn hidden(plan: &Plan, context: &Context) -> Vec<PathBuf> {
    let mut paths = plan.hidden.clone();
    paths.extend(home::hidden(context));

    for path in &mut paths {
        if let Ok(real) = path.canonicalize() {
            *path = real;
        }
    }
    debug!("hid paths from the sandbox", paths = paths);
    paths
}

/// Returns all that the sandbox of `plan` shows, with each folder before what is in it.
///
/// The view of all that is outside the projects is at `outside`, and `program` is hushgate itself.
pub fn list(plan: &Plan, outside: &Path, program: &Path, layers: Layers) -> Vec<Mount> {
    let mut mounts = of_the_system(outside);
    if plan.start.confined_port.is_none() {
        mounts.extend(existing(DATABASE_SOCKETS).map(Mount::direct));
    }
    mounts.push(Mount::new("/var/run", Filling::Link("/run".into())));
    mounts.push(Mount::new(
        &plan.home,
        Filling::Writable(plan.own_home.clone()),
    ));
    // The first step has put a view over each of these.
    mounts.extend(plan.projects.iter().map(|root| Mount::writable(root)));

    for mount in extras(plan, outside, program, layers) {
        if needs_its_layer(&mount, &mounts, plan)
            || !is_shown_already(&mount.target, &mounts, &plan.home)
        {
            mounts.push(mount);
        }
    }

    // No socket works through the view, and hooks start this program too often to go through it.
    let sockets = plan.read_only.iter().filter(|path| is_socket(path));
    for path in sockets.map(PathBuf::as_path).chain([program]) {
        let is_mounted = mounts.iter().any(|mount| mount.target == path);
        if !is_mounted && !is_in_a_project(path, &plan.projects) {
            mounts.push(Mount::direct(path));
        }
    }

    sort(&mut mounts);
    mounts
}

/// Returns the mounts that every sandbox on this machine has.
fn of_the_system(outside: &Path) -> Vec<Mount> {
    let mut mounts = vec![
        Mount::new("/dev", Filling::Devices),
        Mount::new("/proc", Filling::Processes),
        Mount::new("/tmp", Filling::Temporary),
        Mount::new("/var/tmp", Filling::Temporary),
    ];

    for path in existing(SYSTEM_FOLDERS) {
        match path.read_link() {
            Ok(target) => mounts.push(Mount::new(path, Filling::Link(target))),
            Err(_) => mounts.push(Mount::direct(path)),
        }
    }
    for path in existing(LOCAL_FOLDERS) {
        match path.read_link() {
            // Below /usr, the link is there already.
            Ok(_) if path.starts_with("/usr") => {}
            Ok(target) => mounts.push(Mount::new(path, Filling::Link(target))),
            Err(_) => mounts.push(Mount::viewed(path, outside)),
        }
    }
    mounts
}

/// Returns the mounts that are needed only where no other shows their path.
///
/// Of two for the same path, the layered one comes first, and the writable one last.
fn extras(plan: &Plan, outside: &Path, program: &Path, layers: Layers) -> Vec<Mount> {
    let mut mounts = Vec::new();
    if layers == Layers::Available {
        for path in &plan.layered {
            mounts.push(Mount::new(
                path,
                Filling::Layered(through_view(path, outside)),
            ));
        }
    }

    let mut read_only = plan.read_only.clone();
    // The resolver's settings are often a link out of /etc.
    if let Ok(resolver) = Path::new("/etc/resolv.conf").canonicalize() {
        read_only.push(resolver);
    }
    read_only.push(program.to_owned());
    for path in read_only.iter().filter(|path| path.exists()) {
        mounts.push(Mount::viewed(path, outside));
    }

    mounts.extend(plan.writable_files.iter().map(|path| Mount::writable(path)));
    sort(&mut mounts);
    mounts
}

/// Returns whether `mount` is a layer that the `mounts` around it would leave read-only.
fn needs_its_layer(mount: &Mount, mounts: &[Mount], plan: &Plan) -> bool {
    let is_in_a_layer = mounts.iter().any(|other| {
        matches!(other.filling, Filling::Layered(_)) && mount.target.starts_with(&other.target)
    });
    matches!(mount.filling, Filling::Layered(_))
        && !is_in_a_layer
        && !is_in_a_project(&mount.target, &plan.projects)
        // Below a read-only folder, bubblewrap could not make a mount point in a link's place.
        && mount.target.canonicalize().is_ok_and(|real| real == mount.target)
}

/// Returns whether the innermost of the `mounts` around `path` shows what is really there.
///
/// The sandbox's own `home` and its temporary folders do not.
fn is_shown_already(path: &Path, mounts: &[Mount], home: &Path) -> bool {
    let innermost = mounts
        .iter()
        .filter(|mount| path.starts_with(&mount.target))
        .max_by_key(|mount| mount.target.components().count());
    innermost.is_some_and(|mount| mount.target != home && mount.filling != Filling::Temporary)
}

/// Returns where to take `path` from. A folder comes from the view that is mounted at `outside`.
fn through_view(path: &Path, outside: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize()
        && real.is_dir()
        && !KERNEL_FOLDERS.iter().any(|folder| real.starts_with(folder))
        && let Ok(relative) = real.strip_prefix("/")
    {
        return outside.join(relative);
    }
    path.to_owned()
}

/// Sorts `mounts` by their paths, and keeps the order of those that share one.
fn sort(mounts: &mut [Mount]) {
    mounts.sort_by(|a, b| a.target.cmp(&b.target));
}

fn existing(paths: &'static [&'static str]) -> impl Iterator<Item = &'static Path> {
    paths.iter().map(Path::new).filter(|path| path.exists())
}

fn is_socket(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.file_type().is_socket())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;
    use crate::scratch::Scratch;

    const OUTSIDE: &str = "/view";

    /// Returns what the sandbox of `plan` has mounted at exactly `target`.
    fn fillings_at(target: &Path, plan: &Plan, layers: Layers) -> Vec<Filling> {
        let mut mounts = list(plan, OUTSIDE.as_ref(), "/no/program".as_ref(), layers);
        mounts.retain(|mount| mount.target == target);
        mounts.into_iter().map(|mount| mount.filling).collect()
    }

    fn in_view(path: &Path) -> PathBuf {
        Path::new(OUTSIDE).join(path.strip_prefix("/").unwrap())
    }

    #[test]
    fn only_the_project_and_the_sandboxs_own_home_are_writable() {
        let scratch = Scratch::new();
        let plan = Plan::below(scratch.top());

        let mut mounts = list(
            &plan,
            OUTSIDE.as_ref(),
            "/no/program".as_ref(),
            Layers::Available,
        );
        mounts.retain(|mount| matches!(mount.filling, Filling::Writable(_)));

        let own_home = Mount::new(&plan.home, Filling::Writable(plan.own_home.clone()));
        assert_eq!(mounts, [own_home, Mount::writable(&plan.projects[0])]);
    }

    #[test]
    fn folders_that_people_fill_come_through_the_view() {
        let scratch = Scratch::new();
        scratch.write("home/tools/.env", "");
        let tools = scratch.path("home/tools");
        let mut plan = Plan::below(scratch.top());
        plan.read_only.push(tools.clone());

        for folder in [&tools, Path::new("/etc")] {
            let expected = Filling::ReadOnly(in_view(&folder.canonicalize().unwrap()));
            assert_eq!(fillings_at(folder, &plan, Layers::Available), [expected]);
        }
    }

    #[test]
    fn nothing_is_mounted_over_a_file_of_the_project() {
        let scratch = Scratch::new();
        let source = scratch.write("project/.env", "");
        let mut plan = Plan::below(scratch.top());
        plan.read_only.push(source.clone());
        plan.writable_files.push(source.clone());

        assert_eq!(fillings_at(&source, &plan, Layers::Available), []);
    }

    #[test]
    fn a_layered_folder_is_never_writable_without_its_layer() {
        let scratch = Scratch::new();
        scratch.write("home/plugins/a", "");
        scratch.write("home/cache/a", "");
        let plugins = scratch.path("home/plugins");
        let cache = scratch.path("home/cache");
        let mut plan = Plan::below(scratch.top());
        plan.layered = vec![plugins.clone(), cache.clone()];
        plan.read_only = vec![plugins.clone()];

        assert_eq!(
            fillings_at(&plugins, &plan, Layers::Available),
            [Filling::Layered(in_view(&plugins))]
        );
        assert_eq!(
            fillings_at(&plugins, &plan, Layers::Unavailable),
            [Filling::ReadOnly(in_view(&plugins))]
        );
        assert_eq!(fillings_at(&cache, &plan, Layers::Unavailable), []);
    }

    #[test]
    fn a_socket_in_a_shown_folder_bypasses_the_view() {
        let scratch = Scratch::new();
        scratch.write("home/run/a", "");
        let socket = scratch.path("home/run/s");
        let _listener = UnixListener::bind(&socket).unwrap();
        let mut plan = Plan::below(scratch.top());
        plan.read_only = vec![socket.clone(), scratch.path("home/run")];

        let fillings = fillings_at(&socket, &plan, Layers::Available);

        assert_eq!(fillings, [Filling::ReadOnly(socket)]);
    }

    #[test]
    fn the_kernels_folders_never_come_through_the_view() {
        let path = Path::new("/proc/sys");

        assert_eq!(through_view(path, OUTSIDE.as_ref()), path);
    }

    #[test]
    fn the_store_its_keys_and_the_kept_values_are_hidden_by_their_real_paths() {
        let scratch = Scratch::new();
        scratch.write("dotfiles/hushgate/keys/store", "");
        scratch.link("home/.config", "../dotfiles");

        let hidden = hidden(&Plan::below(scratch.top()), &scratch.context());

        for name in [
            "dotfiles/hushgate/keys",
            "home/.local/share/hushgate/secrets.store",
            "home/.local/share/hushgate/kept",
            "home/.local/state/hushgate",
        ] {
            assert!(hidden.contains(&scratch.path(name)), "{name}");
        }
        assert!(hidden.contains(&"/proc".into()));
    }
}
