//! The child's second step, in which bubblewrap builds the sandbox.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use hushgate_platform::debug;

use super::mounts::{self, Filling, Layers, Mount};
use crate::sandbox::{INSIDE, Plan};

/// The options that every sandbox gets.
const ISOLATION: &[&str] = &[
    "--unshare-user",
    "--unshare-pid",
    "--as-pid-1",
    "--unshare-ipc",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
];

/// The name of the sandbox's first process.
///
/// A signal that it gets is taken for one to the whole job, so `pkill hushgate` must not match it.
const INIT: &str = "/run/shield-init";

/// Clears the way to each mount of `plan`, and returns the arguments for `bubblewrap`.
///
/// They end by starting `program` as [`INSIDE`], but lack the descriptor that this takes.
pub fn prepare(
    plan: &Plan,
    outside: &Path,
    bubblewrap: &Path,
    program: &Path,
) -> io::Result<Vec<OsString>> {
    let layers = if plan.layered.is_empty() {
        Layers::Unavailable
    } else {
        ask_about_layers(bubblewrap)
    };
    let mounts = mounts::list(plan, outside, program, layers);

    for mount in &mounts {
        if let Ok(below_home) = mount.target.strip_prefix(&plan.home) {
            clear_way(&plan.own_home, below_home)?;
        }
    }
    Ok(arguments(plan, &mounts, program))
}

fn ask_about_layers(bubblewrap: &Path) -> Layers {
    let help = Command::new(bubblewrap).arg("--help").output();
    if help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains("--tmp-overlay")) {
        return Layers::Available;
    }
    debug!("this bubblewrap has no overlays, so caches are left out and extensions are read-only");
    Layers::Unavailable
}

/// Removes the first link on the way from `own_home` to what is `below` it.
///
/// bubblewrap makes each mount point, and would follow a link that an earlier run left there.
fn clear_way(own_home: &Path, below: &Path) -> io::Result<()> {
    let mut path = own_home.to_owned();
    for part in below {
        path.push(part);
        if path.is_symlink() {
            debug!("removed a link on the way to a mount", path = path);
            return fs::remove_file(path);
        }
    }
    Ok(())
}

fn arguments(plan: &Plan, mounts: &[Mount], program: &Path) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = ISOLATION.iter().map(OsString::from).collect();
    if plan.start.confined_port.is_some() {
        arguments.push("--unshare-net".into());
    }
    for mount in mounts {
        add_mount(&mut arguments, mount);
    }
    arguments.extend(["--symlink".into(), program.into(), INIT.into()]);
    arguments.extend(["--", INIT, INSIDE].map(OsString::from));
    arguments
}

fn add_mount(arguments: &mut Vec<OsString>, mount: &Mount) {
    let (option, source) = match &mount.filling {
        Filling::Devices => ("--dev", None),
        Filling::Processes => ("--proc", None),
        Filling::Temporary => ("--tmpfs", None),
        Filling::Link(target) => ("--symlink", Some(target)),
        Filling::ReadOnly(source) => ("--ro-bind", Some(source)),
        Filling::Writable(source) => ("--bind", Some(source)),
        Filling::Layered(source) => ("--overlay-src", Some(source)),
    };
    debug!(
        "the sandbox shows a path",
        path = mount.target,
        how = option,
        from = source
    );

    arguments.push(option.into());
    if let Some(source) = source {
        arguments.push(source.into());
    }
    if let Filling::Layered(_) = mount.filling {
        arguments.push("--tmp-overlay".into());
    }
    arguments.push(mount.target.clone().into());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn line(plan: &Plan, mounts: &[Mount]) -> OsString {
        arguments(plan, mounts, "/bin/hushgate".as_ref()).join(" ".as_ref())
    }

    #[test]
    fn each_mount_has_its_options_between_the_isolation_and_the_program() {
        let mounts = [
            ("/dev", Filling::Devices),
            ("/proc", Filling::Processes),
            ("/tmp", Filling::Temporary),
            ("/bin", Filling::Link("usr/bin".into())),
            ("/etc", Filling::ReadOnly("/view/etc".into())),
            ("/home", Filling::Writable("/own".into())),
            ("/cache", Filling::Layered("/view/cache".into())),
        ];
        let mounts = mounts.map(|(target, filling)| Mount {
            target: target.into(),
            filling,
        });

        assert_eq!(
            line(&Plan::below("/".as_ref()), &mounts),
            "--unshare-user --unshare-pid --as-pid-1 --unshare-ipc --cap-drop ALL \
             --die-with-parent --dev /dev --proc /proc --tmpfs /tmp --symlink usr/bin /bin \
             --ro-bind /view/etc /etc --bind /own /home \
             --overlay-src /view/cache --tmp-overlay /cache \
             --symlink /bin/hushgate /run/shield-init -- /run/shield-init shield-inside"
        );
    }

    #[test]
    fn a_confined_sandbox_gets_a_network_of_its_own() {
        let mut plan = Plan::below("/".as_ref());
        plan.start.confined_port = Some(4000);

        assert!(
            line(&plan, &[])
                .to_string_lossy()
                .contains(" --unshare-net ")
        );
    }

    #[test]
    fn a_link_on_the_way_to_a_mount_in_the_home_folder_is_removed() {
        let scratch = Scratch::new();
        let on_the_way = scratch.link("own-home/.agent", "../project");
        let elsewhere = scratch.link("own-home/other", "../project");
        let mut plan = Plan::below(scratch.top());
        plan.writable_files = vec![scratch.write("home/.agent/login", "")];

        let unused = Path::new("/unused");
        prepare(&plan, unused, unused, unused).unwrap();

        assert!(!on_the_way.is_symlink());
        assert!(elsewhere.is_symlink());
        assert!(scratch.path("project").is_dir());
    }
}
