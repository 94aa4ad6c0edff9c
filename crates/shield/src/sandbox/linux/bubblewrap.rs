//! The sandbox's file system. What is not listed here does not exist there.

use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use hushgate_inventory::Context;

use super::super::{INSIDE, Plan};

/// What the system's package manager fills. It is shown as it is.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /sys /snap /nix/store /gnu/store /run/current-system /home/linuxbrew";
/// What people fill by hand. Like the folders of a [`Plan`], it is shown through the view, which hides sources.
const LOCAL: [&str; 4] = ["/etc", "/opt", "/usr/local", "/usr/src"];
/// The kernel's, which would tell the view about hushgate's own process.
const KERNELS: [&str; 3] = ["/proc", "/sys", "/dev"];
/// Root can read these even without its capabilities.
const ROOTS_OWN: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh/ssh_host_rsa_key \
                         /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key /etc/environment";
const DATABASE_SOCKETS: &str = "/run/postgresql /run/mysqld";

/// The path in the sandbox, and the options that put something there.
type Mount = (PathBuf, Vec<OsString>);

fn bind(option: &str, source: &Path, target: &Path) -> Mount {
    (target.to_owned(), vec![option.into(), source.into()])
}

fn has_overlays(bubblewrap: &Path) -> bool {
    Command::new(bubblewrap)
        .arg("--help")
        .output()
        .is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains("--tmp-overlay"))
}

/// Returns the real paths that the view of the folders outside the projects never opens.
pub fn hidden(plan: &Plan, context: &Context) -> Vec<PathBuf> {
    let mut paths = plan.hidden.clone();
    paths.extend(
        ROOTS_OWN
            .split_whitespace()
            .chain(KERNELS)
            .map(PathBuf::from),
    );
    paths.extend(context.state_folder());
    paths.extend(context.data_folder().map(|folder| folder.join("kept")));
    paths.extend(
        context
            .store()
            .into_iter()
            .flat_map(|store| [store.path, store.key_folder]),
    );
    paths
        .into_iter()
        .map(|path| path.canonicalize().unwrap_or(path))
        .collect()
}

/// Returns where to take `path` from: a folder comes from the view that is mounted at `outside`.
fn source_for(path: &Path, outside: &Path) -> PathBuf {
    let is_served =
        |real: &PathBuf| real.is_dir() && !KERNELS.iter().any(|folder| real.starts_with(folder));
    let real = path.canonicalize().ok().filter(is_served);
    real.and_then(|real| Some(outside.join(real.strip_prefix("/").ok()?)))
        .unwrap_or_else(|| path.to_owned())
}

/// Up to the number of the descriptor that [`INSIDE`] takes.
pub fn arguments(
    plan: &Plan,
    outside: &Path,
    bubblewrap: &Path,
    program: &Path,
) -> io::Result<Vec<OsString>> {
    let is_confined = plan.start.confined_port.is_some();
    let existing = |list: &'static str| {
        list.split_whitespace()
            .map(Path::new)
            .filter(|path| path.exists())
    };
    let fresh = |option: &str, target: &Path| (target.to_owned(), vec![OsString::from(option)]);
    let mut mounts = vec![
        fresh("--dev", "/dev".as_ref()),
        fresh("--proc", "/proc".as_ref()),
        fresh("--tmpfs", "/tmp".as_ref()),
        fresh("--tmpfs", "/var/tmp".as_ref()),
    ];
    mounts.extend(existing(SYSTEM).map(|path| {
        path.read_link().map_or_else(
            |_| bind("--ro-bind", path, path),
            |target| bind("--symlink", &target, path),
        )
    }));
    for path in LOCAL
        .map(Path::new)
        .into_iter()
        .filter(|path| path.exists())
    {
        mounts.push(match path.read_link() {
            // Below /usr, the link is there already.
            Ok(_) if path.starts_with("/usr") => continue,
            Ok(target) => bind("--symlink", &target, path),
            Err(_) => bind("--ro-bind", &source_for(path, outside), path),
        });
    }
    mounts.extend(
        existing(DATABASE_SOCKETS)
            .filter(|_| !is_confined)
            .map(|path| bind("--ro-bind", path, path)),
    );
    mounts.push(bind("--symlink", "/run".as_ref(), "/var/run".as_ref()));
    mounts.push(bind("--bind", &plan.own_home, &plan.home));
    mounts.extend(plan.projects.iter().map(|path| bind("--bind", path, path)));

    let resolver = Path::new("/etc/resolv.conf").canonicalize().ok();
    let has_overlays = !plan.layered.is_empty() && has_overlays(bubblewrap);
    let layered = plan.layered.iter().filter(|_| has_overlays).map(|path| {
        (
            path.clone(),
            vec![
                "--overlay-src".into(),
                source_for(path, outside).into(),
                "--tmp-overlay".into(),
            ],
        )
    });
    let read_only = plan
        .read_only
        .iter()
        .map(PathBuf::as_path)
        .chain(resolver.as_deref())
        .chain([program])
        .filter(|path| path.exists())
        .map(|path| bind("--ro-bind", &source_for(path, outside), path));
    let mut wanted: Vec<Mount> = layered
        .chain(read_only)
        .chain(
            plan.writable_files
                .iter()
                .map(|path| bind("--bind", path, path)),
        )
        .collect();
    wanted.sort_by(|(a, _), (b, _)| a.cmp(b));
    for mount in wanted {
        let around = mounts
            .iter()
            .filter(|(outer, _)| mount.0.starts_with(outer))
            .max_by_key(|(outer, _)| outer.components().count());
        if around.is_none_or(|(outer, options)| *outer == plan.home || options[0] == "--tmpfs") {
            mounts.push(mount);
        }
    }
    // No socket works through the view, and hooks start this program too often to go through it.
    let is_socket = |path: &&Path| {
        path.metadata()
            .is_ok_and(|found| found.file_type().is_socket())
    };
    for path in plan
        .read_only
        .iter()
        .map(PathBuf::as_path)
        .filter(is_socket)
        .chain([program])
    {
        if !mounts.iter().any(|(target, _)| {
            target == path || plan.projects.iter().any(|root| path.starts_with(root))
        }) {
            mounts.push(bind("--ro-bind", path, path));
        }
    }
    mounts.sort_by(|(a, _), (b, _)| a.cmp(b));

    let mut arguments: Vec<OsString> =
        "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent"
            .split(' ')
            .map(Into::into)
            .collect();
    arguments.extend(is_confined.then(|| "--unshare-net".into()));
    for (target, options) in mounts {
        clear_way(
            &plan.own_home,
            target.strip_prefix(&plan.home).unwrap_or(Path::new("")),
        )?;
        arguments.extend(options.into_iter().chain([target.into()]));
    }
    arguments.extend(["--".into(), program.into(), INSIDE.into()]);
    Ok(arguments)
}

/// bubblewrap makes each mount point, and would follow a link that an earlier run left on the way to it.
fn clear_way(own_home: &Path, below: &Path) -> io::Result<()> {
    let mut path = own_home.to_owned();
    for part in below {
        path.push(part);
        if path.is_symlink() {
            return fs::remove_file(path);
        }
    }
    Ok(())
}
