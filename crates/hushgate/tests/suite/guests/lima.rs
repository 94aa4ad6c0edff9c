//! The real `limactl`, as far as it goes without an image that boots.

use super::{AS_USER, guest, listed, sshd, world};
use crate::claude::session::tool;
use crate::store::set;
use crate::world::assert_has;

#[test]
fn lima_accepts_each_call_and_a_created_vm_shares_nothing() {
    let (world, lima) = (world(), tempfile::tempdir_in("/dev/shm").unwrap());
    // Lima's socket paths must be short.
    let world = world.variable("LIMA_HOME", lima.path());
    world.write(
        "../bin/limactl",
        format!(
            "#!/bin/sh\nexec {AS_USER} {} \"$@\"\n",
            tool("../target/conda/bin/limactl").display()
        ),
    );
    world.write("../bin/qemu-system-x86_64", "#!/bin/sh\nexit 1\n");
    world
        .shell("qemu-img create -q -f qcow2 disk.qcow2 1M")
        .ok();
    let template = format!(
        "images: [{{location: {}}}]\nmounts: [{{location: /usr/share}}]\nssh: {{forwardAgent: true}}\ncontainerd: {{user: false}}\n",
        world.path("disk.qcow2").display()
    );
    world.write("template.yaml", template);
    let failure = guest(
        &world,
        "create vm --template template.yaml --cpus 1 --memory 1 --disk 1",
    )
    .failed(1);
    assert!(
        failure.contains("the VM was made, but") && !failure.contains("Warning"),
        "{failure}"
    );
    assert_eq!(
        world.shell("limactl list --format '{{.CPUs}} {{len .Config.Mounts}} {{.Config.SSH.ForwardAgent}}'").ok(),
        "1 0 false\n"
    );
    assert_has(&set(&world, "K", "1", "--guest vm"), &["at its next start"]);
    guest(&world, "stop vm").ok();
    guest(&world, "create other --template missing.yaml").failed(1);

    world
        .shell("limactl create --tty=false --name theirs template.yaml")
        .ok();
    assert_has(&guest(&world, "create theirs").failed(1), &["adopt it"]);
    assert_has(
        &guest(&world, "add theirs --lima theirs").err,
        &["mounts /usr/share", "ssh agent", "It is stopped"],
    );
    assert_eq!(listed(&world).as_array().unwrap().len(), 2);
    assert_has(
        &guest(&world, "rm theirs --yes").failed(1),
        &["it is stopped", "--force"],
    );
    assert_has(
        &guest(&world, "rm theirs --yes --force").err,
        &["may still be on that machine"],
    );
    guest(&world, "rm vm --yes").ok();
    assert_eq!(world.shell("limactl list --quiet").ok(), "theirs\n");
}

#[test]
fn a_forwarded_agent_and_a_missing_direnv_are_warned_of() {
    let world = world();
    let _sshd = sshd(&world);
    world.write(
        "../ssh/config",
        world.read("../ssh/config") + "ForwardAgent yes\n",
    );
    world.write("../box/.bashrc", "PATH=${PATH%%:*}\n");
    world.shell("mkdir ../ssh/bin; ln -s /usr/bin/{sh,grep,cut,od,tr,cksum,mkdir,chmod,rm,mv,cp} ../ssh/bin").ok();
    assert_has(
        &guest(&world, "add box --ssh box").err,
        &["gets your ssh agent"],
    );
    assert_has(
        &set(&world, "K", "1", "--guest box --scope app"),
        &["direnv is not installed", "Applied"],
    );
    assert_has(&world.read("../box/app/.env"), &["K='1'"]);
}
