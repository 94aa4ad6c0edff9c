//! Ordinary work in the project.

use super::{committed, newer, shield};
use crate::servers::Daemon;
use crate::world::{SECRET, World, assert_has, made_up};

const WORK: &str = r"
    set -e; umask 027; mkdir -p a/b; seq 200000 > a/b/f; cp -a a c; mv c d; ln -s b/f a/link; ln d/b/f hard; truncate -s 9 d/b/f
    echo more >> a/link; printf '#!/bin/sh\necho ran' > tool; chmod +x tool; ./tool; touch -d 2020-01-01 tool; mkfifo pipe
    exec 3< hard; rm hard; cat <&3; exec 4<> gone; rm gone; echo kept >&4; cat /dev/fd/4 > /dev/null || true; rm -r d; tar cf /tmp/a.tar a; tar xf /tmp/a.tar
    echo 'int main() { return 0; }' > m.c; cc -B/usr/bin m.c -o m; ./m; rm m; git add a tool; git commit -qm One; git checkout -qb config; git push -qu origin config; git branch -m config named; git gc -q; git status -s
    (flock 9; flock -n tool true || echo locked) 9< tool; stat -c '%A %s %n' a a/* a/b/f tool pipe | grep -v ^d; stat -c %y tool; cksum a/b/f; ls
";

fn repository() -> World {
    let world = committed(World::with_secret());
    world.shell("git remote add origin .").ok();
    world
}

#[test]
fn programs_find_the_project_as_they_would_outside() {
    let (inside, outside) = (repository(), repository());
    assert_eq!(shield(&inside, WORK).ok(), outside.shell(WORK).ok());
    let state = "cat .git/config; git fsck; git status -s; git log --format=%T; find . -name .git -prune -o -printf '%m %p\\n' | sort";
    assert_eq!(inside.shell(state).ok(), outside.shell(state).ok());
    inside.shell("git worktree add -q ../tree").ok();
    inside.shell("cd ../tree; hushgate shield -- sh -ec 'echo 2 > two; git add two; git commit -qm Two; test ! -e ../project/.env'; git show tree:two").ok();
}

#[test]
fn a_copy_in_another_file_is_covered_and_survives_an_edit() {
    let world = repository().file("compose.yml", format!("port: 1\ntoken: {SECRET}\n"));
    assert!(!shield(&world, "sed -i s/port:.1/port:\\ 2/ compose.yml; text=$(cat compose.yml); echo \"$text\" > compose.yml; cat compose.yml").ok().contains(SECRET));
    let cut = shield(
        &world,
        "truncate -s -3 compose.yml; printf X | dd of=compose.yml bs=1 seek=15 conv=notrunc; cat compose.yml",
    );
    assert!(
        cut.err.contains("would cut through") && !cut.out.contains(&SECRET[4..12]),
        "{cut:?}"
    );
    assert_eq!(
        world.read("compose.yml"),
        format!("port: 2\ntoken: {SECRET}\n")
    );

    let in_git = made_up("committed", 24);
    world.write(".env.test", format!("KEY={in_git}\n"));
    world
        .shell("git add .env.test compose.yml; git commit -qm Add; touch .env.test compose.yml")
        .ok();
    let ran = shield(&world, "git status -suno; cat .env.test");
    assert_has(&ran.err, &["KEY keeps its real value, because git has it"]);
    assert_eq!(ran.ok(), format!("KEY={in_git}\n"));
}

#[test]
fn locks_hold_across_the_wall_and_sqlite_is_never_shared_unsafely() {
    let world = World::new();
    let python = |code: &str| {
        format!(
            "{} -uc \"import sqlite3, sys; db = sqlite3.connect('app.db', timeout=0, isolation_level=None); {code}\"",
            newer("python3")
        )
    };
    let insert = python(
        "db.execute('insert into t values (1)'); print(db.execute('select count(*) from t').fetchone())",
    );
    world
        .shell(&python("db.execute('create table t (a)')"))
        .ok();
    for (set_up, error) in [
        ("db.execute('begin exclusive')", "locked"),
        (
            "db.execute('pragma journal_mode=wal'); db.execute('select * from t')",
            "Error",
        ),
    ] {
        let hold = python(&format!(
            "{set_up}; print('held'); import time; time.sleep(600)"
        ));
        let holder = Daemon::start(world.command("sh").args(["-c", &format!("exec {hold}")]));
        assert_has(&shield(&world, &insert).err, &[error]);
        drop(holder);
    }
    assert_eq!(
        shield(&world, &format!("{insert}; {insert}")).ok(),
        "(1,)\n(2,)\n"
    );
}

#[test]
fn a_lock_lasts_as_long_as_it_does_outside() {
    let program = "import fcntl, os, struct, subprocess, sys, threading, time\n\
        opened = lambda: os.open('file', os.O_RDWR | os.O_CREAT)\n\
        whole = struct.pack('hhqqi', fcntl.F_WRLCK, 0, 0, 0, 0)\n\
        taker = 'import fcntl, sys; f = open(\"file\", \"r+\"); fcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB); print(flush=True); sys.stdin.read()'\n\
        is_free = lambda: subprocess.run([sys.executable, '-c', taker], input=b'', capture_output=True).returncode == 0\n\
        kept, own = opened(), opened()\n\
        fcntl.fcntl(own, fcntl.F_OFD_SETLK, whole); os.close(own)\n\
        print(any(is_free() for _ in range(20)))\n\
        holder = subprocess.Popen([sys.executable, '-c', taker], stdin=-1, stdout=-1); holder.stdout.readline()\n\
        waiter = threading.Thread(target=fcntl.lockf, args=(kept, fcntl.LOCK_EX)); waiter.start()\n\
        time.sleep(.3); os.close(opened()); holder.communicate(); waiter.join()\n\
        print(is_free())";
    let (world, script) = (
        World::new().file("locks.py", program),
        format!("{} locks.py", newer("python3")),
    );
    assert_eq!(
        [world.shell(&script).ok(), shield(&world, &script).ok()],
        ["True\nFalse\n"; 2]
    );
}
