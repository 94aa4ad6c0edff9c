//! One SQLite database, with long-lived connections on both sides.

use super::side::{Place, Side};
use crate::world::World;

const CONNECT: &str = "
    import sqlite3
    def connect(timeout):
        db = sqlite3.connect('app.db', timeout=timeout, isolation_level=None)
        db.execute('pragma synchronous = off')
        return db
    def count():
        return db.execute('select count(*) from t').fetchone()[0]";
const INSERT: &str = "db.execute('insert into t select count(*) from t')";

/// Each row has the number of rows that its writer saw, so a stale read repeats a number.
const STATE: &str = "
    db = connect(60)
    distinct = db.execute('select count(distinct seen) from t').fetchone()[0]
    count(), distinct, db.execute('pragma integrity_check').fetchone()[0]";

fn database(journal: &str) -> World {
    let world = World::with_secret();
    let mut outside = connected(&world, Place::Disk);
    outside.ask(&format!(
        "
        db = connect(0)
        db.executescript('pragma journal_mode = {journal}; create table t (seen)')
        db.close()"
    ));
    outside.finish();
    world
}

fn connected(world: &World, place: Place) -> Side {
    let mut side = Side::start(world, place);
    side.ask(CONNECT);
    side
}

#[track_caller]
fn assert_has_rows(world: &World, rows: usize) {
    connected(world, Place::Disk).expect(STATE, &format!("({rows}, {rows}, 'ok')"));
}

fn take_turns(places: [Place; 2]) {
    let world = database("delete");
    let mut sides = places.map(|place| connected(&world, place));
    for side in &mut sides {
        side.ask("db = connect(60)");
    }
    for turn in 0..40 {
        let side = &mut sides[turn % 2];
        side.expect("count()", &turn.to_string());
        side.ask(INSERT);
    }
    assert_has_rows(&world, 40);
}

fn write_at_once(places: [Place; 2]) {
    let world = database("delete");
    let mut sides = places.map(|place| connected(&world, place));
    // The pause lets the other side have the lock, which SQLite does not hand over fairly.
    let inserts = format!("db = connect(60)\nfor _ in range(100): {INSERT}; time.sleep(.002)");
    for side in &mut sides {
        side.send(&inserts);
    }
    for side in &mut sides {
        side.receive();
    }
    for side in &mut sides {
        side.expect("count()", "200");
    }
    assert_has_rows(&world, 200);
}

#[test]
fn commits_from_both_sides_in_turns_all_stay() {
    for place in Place::BOTH {
        take_turns([place, Place::Disk]);
    }
}

#[test]
fn commits_from_both_sides_at_once_all_stay() {
    for place in Place::BOTH {
        write_at_once([place, Place::Disk]);
    }
}

#[test]
fn commits_from_two_shields_in_turns_all_stay() {
    take_turns([Place::Shield; 2]);
}

#[test]
fn commits_from_two_shields_at_once_all_stay() {
    write_at_once([Place::Shield; 2]);
}

#[test]
fn wal_mode_works_between_two_processes_in_one_shield() {
    for place in Place::BOTH {
        let world = database("wal");
        let mut inside = connected(&world, place);
        inside.ask("db = connect(60)");
        let other =
            format!("import sqlite3; db = sqlite3.connect('app.db'); {INSERT}; db.commit()");
        for _ in 0..3 {
            inside.ask(INSERT);
            inside.ask(&format!(
                "subprocess.run([sys.executable, '-Sc', \"{other}\"], check=True)"
            ));
        }
        inside.ask("db.close()");
        inside.finish();
        assert_has_rows(&world, 6);
    }
}

#[test]
fn wal_mode_across_the_wall_is_right_or_refused_with_a_reason() {
    let insert = format!(
        "
        try:
            db = globals().get('db') or connect(0)
            {INSERT}
            result = 'done'
        except sqlite3.OperationalError as error:
            result = error
        result"
    );
    for places in [
        [Place::Disk, Place::Disk],
        [Place::Disk, Place::Shield],
        [Place::Shield, Place::Disk],
        [Place::Shield, Place::Shield],
    ] {
        let world = database("wal");
        let mut sides = places.map(|place| connected(&world, place));
        let mut rows = 0;
        let mut refusal = None;
        for turn in [0, 1, 0, 1, 0] {
            let result = sides[turn].ask(&insert);
            println!("{places:?}, side {turn}: {result}");
            if result == "done" {
                rows += 1;
            } else {
                assert_eq!(turn, 1, "{places:?}: the first to open it got {result}");
                refusal = Some(result);
            }
        }

        let messages = sides.map(Side::finish).concat();
        assert_has_rows(&world, rows);
        if let Some(refusal) = refusal {
            // hushgate cannot speak to a program outside, which gets SQLite's own reason.
            let is_explained = match places[1] {
                Place::Disk => refusal.contains("lock"),
                Place::Shield => messages.contains("app.db") && messages.contains("SQLite"),
            };
            assert!(is_explained, "{places:?}: {refusal}\n{messages}");
        }
    }
}
