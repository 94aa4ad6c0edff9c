//! Without inotify the view stays right, and says so once.

use std::fs;
use std::io::Write;

use rustix::process::{Pid, Signal, kill_process};

use super::coherence::Parties;
use super::eventually;
use super::side::{Launch, Place, Side};
use crate::world::World;

/// Starts a shield in a user namespace of its own, in which the sysctl `user.NAME` is `limit`.
fn limited(world: &World, name: &str, limit: usize) -> Side {
    let through = format!(
        "unshare --user --map-root-user \
         sh -c 'echo {limit} > /proc/sys/user/{name} && exec \"$@\"' sh"
    );
    let launch = Launch {
        through: &through,
        ..Launch::default()
    };
    Side::launch(world, Place::Shield, &launch)
}

#[track_caller]
fn assert_notices(inside: Side, expected: usize) {
    let messages = inside.finish();
    let notices = messages.lines().filter(|line| line.contains("inotify"));
    assert_eq!(notices.count(), expected, "{messages}");
}

#[track_caller]
fn assert_right_with_notices(world: &World, inside: Side, notices: usize) {
    let mut parties = Parties::warmed(world, inside, Place::Disk, "cases");
    parties.change_all();
    parties.assert_agree();
    parties.assert_opening_is_right_at_once();
    assert_notices(parties.inside, notices);
}

/// Returns once no thread of the process runs.
fn stop(process: Pid) {
    kill_process(process, Signal::STOP).unwrap();
    eventually(|| {
        for thread in fs::read_dir(format!("/proc/{}/task", process.as_raw_pid())).unwrap() {
            let status = fs::read_to_string(thread.unwrap().path().join("status"));
            if !status.as_ref().is_ok_and(|text| text.contains("(stopped)")) {
                return Err(format!("{status:?}"));
            }
        }
        Ok(())
    });
}

/// Makes more events than a queue holds. Two files take turns, since equal events are merged.
fn flood(world: &World) {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let limit: usize = limit.trim().parse().unwrap();
    let mut files = ["cases/a", "cases/b"].map(|name| fs::File::create(world.path(name)).unwrap());
    for turn in 0..limit + 100 {
        files[turn % 2].write_all(b"\n").unwrap();
    }
}

#[test]
fn with_enough_watches_nothing_is_said() {
    let world = World::with_secret();
    assert_right_with_notices(&world, Side::start(&world, Place::Shield), 0);
}

#[test]
fn when_the_watches_run_out_the_view_stays_right() {
    for limit in [0, 100] {
        let world = World::with_secret();
        assert_right_with_notices(&world, limited(&world, "max_inotify_watches", limit), 1);
    }
}

#[test]
fn with_no_instance_the_view_stays_right() {
    let world = World::with_secret();
    assert_right_with_notices(&world, limited(&world, "max_inotify_instances", 0), 1);
}

#[test]
fn when_the_queue_overflows_the_view_stays_right() {
    let world = World::with_secret();
    let inside = Side::start(&world, Place::Shield);
    let shield = Pid::from_raw(inside.id().try_into().unwrap()).unwrap();
    let mut parties = Parties::warmed(&world, inside, Place::Disk, "cases");

    // The changes come after the flood, so their events are lost.
    stop(shield);
    flood(&world);
    parties.change_all();
    kill_process(shield, Signal::CONT).unwrap();
    parties.assert_agree();

    stop(shield);
    flood(&world);
    kill_process(shield, Signal::CONT).unwrap();
    parties.assert_opening_is_right_at_once();
    assert_notices(parties.inside, 1);
}
