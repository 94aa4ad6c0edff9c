//! Locks, within a shield and across its wall.

use super::side::{Place, Side};
use crate::world::World;

/// Tries for the lock on `.env` through a descriptor of its own, and lets it go again.
const TRY_FLOCK: &str = "
    with open('.env') as other:
        result = attempt(fcntl.flock, other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(other, fcntl.LOCK_UN)
    result or 'free'";
const TAKE_FLOCK: &str = "held = open('.env'); fcntl.flock(held, fcntl.LOCK_EX)";

/// Defines `conflict`, which asks what stands in the way of a lock for writing.
const CONFLICT: &str = "
    file = os.open('file', os.O_RDWR)
    def conflict(start, length):
        wish = struct.pack('hhqqi4x', fcntl.F_WRLCK, 0, start, length, 0)
        answer = fcntl.fcntl(file, fcntl.F_GETLK, wish)
        kind, _, start, length, holder = struct.unpack('hhqqi4x', answer)
        kinds = {fcntl.F_RDLCK: 'read', fcntl.F_WRLCK: 'write', fcntl.F_UNLCK: 'free'}
        return kinds[kind], start, length, holder";
const TAKE_RANGES: &str = "import fcntl; held = open('file', 'r+'); \
    fcntl.lockf(held, fcntl.LOCK_EX, 20, 10); fcntl.lockf(held, fcntl.LOCK_SH, 0, 100)";

#[track_caller]
fn assert_finds_the_ranges(asker: &mut Side) {
    asker.ask(CONFLICT);
    asker.expect("conflict(0, 50)[:3]", "('write', 10, 20)");
    asker.expect("conflict(200, 1)[:3]", "('read', 100, 0)");
    asker.expect("conflict(30, 70)[0]", "free");
}

#[test]
fn flock_on_a_source_holds_within_a_shield() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut inside = Side::start(&world, place);
        inside.ask(TAKE_FLOCK);
        inside.expect(TRY_FLOCK, "EAGAIN");
        inside.ask("held.close()");
        inside.expect_soon(TRY_FLOCK, "free");
    }
}

#[test]
fn flock_on_a_source_holds_across_the_wall() {
    for (holder, other) in [
        (Place::Disk, Place::Disk),
        (Place::Disk, Place::Shield),
        (Place::Shield, Place::Disk),
        (Place::Shield, Place::Shield),
    ] {
        let world = World::with_secret();
        let mut holder = Side::start(&world, holder);
        let mut other = Side::start(&world, other);
        holder.ask(TAKE_FLOCK);
        other.expect(TRY_FLOCK, "EAGAIN");

        other.send(TAKE_FLOCK);
        holder.ask("held.close()");
        other.receive();
        holder.expect(TRY_FLOCK, "EAGAIN");
    }
}

#[test]
fn getlk_names_the_range_and_the_process_within_a_shield() {
    for place in Place::BOTH {
        let world = World::with_secret().file("file", "text");
        let mut inside = Side::start(&world, place);
        let holder = inside.ask(&format!(
            r#"
            code = "{TAKE_RANGES}; print(flush=True); input()"
            holder = subprocess.Popen([sys.executable, '-Sc', code], stdin=-1, stdout=-1)
            holder.stdout.readline()
            holder.pid"#
        ));
        assert_finds_the_ranges(&mut inside);
        inside.expect("conflict(0, 50)[3]", &holder);

        // A process's own lock is not in its way.
        inside.ask("holder.communicate(b'\\n'); fcntl.lockf(file, fcntl.LOCK_EX)");
        inside.expect("conflict(0, 0)[0]", "free");
    }
}

#[test]
fn getlk_names_the_range_across_the_wall() {
    for (holder, asker) in [
        (Place::Disk, Place::Disk),
        (Place::Disk, Place::Shield),
        (Place::Shield, Place::Disk),
    ] {
        let world = World::with_secret().file("file", "text");
        let mut holder = Side::start(&world, holder);
        holder.ask(TAKE_RANGES);
        assert_finds_the_ranges(&mut Side::start(&world, asker));
    }
}
