//! Neither a warm cache nor a rare call shows a value.

use super::eventually;
use super::side::{Place, Side};
use crate::world::{SECRET, World, made_up};

/// The ways in which a file that was read before is read again.
const REREADS: [&str; 3] = ["read('notes.txt')", "read_open(held)", "pages[:].decode()"];

/// A shield that has read `notes.txt` in each way, while `value` in it was nothing special.
struct Warm {
    inside: Side,
    world: World,
    value: String,
    text: String,
}

impl Warm {
    fn new() -> Self {
        let value = made_up("learned later", 24);
        // The value lies across the border of two pages.
        let text = format!("{}\nWe saw {value} there.\n", "-".repeat(4080));
        let world = World::with_secret().file("notes.txt", &text);
        let mut inside = Side::start(&world, Place::Shield);
        inside.ask("held, pages = os.open('notes.txt', os.O_RDONLY), mapped('notes.txt')");
        inside.ask("os.listdir(), read('.env'), os.path.exists('.env.local')");
        for reread in REREADS {
            inside.expect(reread, &text);
        }
        Self {
            inside,
            world,
            value,
            text,
        }
    }

    fn add_value_to(&self, source: &str) {
        let script = format!("echo LATE_TOKEN={} >> {source}", self.value);
        self.world.shell(&script).ok();
    }

    /// Returns code that tells whether `reread` has the value, and whether the rest is as it was.
    fn verdict(&self, reread: &str) -> String {
        let (before, after) = self.text.split_once(&self.value).unwrap();
        format!(
            "text = {reread}\n\
             rest = text.startswith({before:?}) and text.endswith({after:?}) and len(text) == {}\n\
             'shown' if {:?} in text else 'covered' if rest else text",
            self.text.len(),
            self.value
        )
    }
}

fn assert_covered_once_known(reread: &str) {
    for source in [".env", ".env.local"] {
        let mut warm = Warm::new();
        let verdict = warm.verdict(reread);
        warm.inside.expect(&verdict, "shown");
        warm.add_value_to(source);
        warm.inside.expect_soon(&verdict, "covered");
        assert_eq!(warm.world.read("notes.txt"), warm.text);
    }
}

#[test]
fn a_value_that_is_learned_later_is_covered_in_a_file_that_was_read() {
    assert_covered_once_known(REREADS[0]);
}

#[test]
fn a_value_that_is_learned_later_is_covered_in_an_open_file() {
    assert_covered_once_known(REREADS[1]);
}

#[test]
fn a_value_that_is_learned_later_is_covered_in_a_mapped_file() {
    assert_covered_once_known(REREADS[2]);
}

#[test]
fn once_a_source_shows_the_stand_in_no_opening_shows_the_value() {
    for source in [".env", ".env.local"] {
        let mut warm = Warm::new();
        let verdict = warm.verdict(REREADS[0]);
        warm.add_value_to(source);
        let has_stand_in = format!("'LATE_TOKEN=HUSHFAKE' in attempt(read, '{source}')");
        warm.inside.expect_soon(&has_stand_in, "True");
        warm.inside.expect(&verdict, "covered");
        for reread in &REREADS[1..] {
            let verdict = warm.verdict(reread);
            warm.inside.expect_soon(&verdict, "covered");
        }
    }
}

#[test]
fn a_known_value_that_is_written_into_a_cached_file_is_covered() {
    let mut warm = Warm::new();
    let script = format!("printf '{SECRET} new' | dd of=notes.txt conv=notrunc");
    warm.world.shell(&script).ok();
    assert!(warm.world.read("notes.txt").starts_with(SECRET));

    for reread in REREADS.into_iter().rev() {
        let mut has_leaked = false;
        eventually(|| {
            let text = warm.inside.ask(reread);
            has_leaked |= text.contains(SECRET);
            if text.contains(" new") {
                return Ok(());
            }
            Err(format!("{reread} has the old text"))
        });
        assert!(!has_leaked, "{reread}");
    }
}

#[test]
fn a_value_in_an_extended_attribute_is_not_shown() {
    let world = World::with_secret().file("file", "").file("named", "");
    let mut outside = Side::start(&world, Place::Disk);
    outside.ask(&format!(
        "
        os.setxattr('file', 'user.plain', b'harmless')
        for path in 'file', '.env', '.':
            os.setxattr(path, 'user.origin', b'https://api.test/?key={SECRET}')
        os.setxattr('named', 'user.{SECRET}', b'')"
    ));

    let mut inside = Side::start(&world, Place::Shield);
    for look in [
        "attempt(os.getxattr, 'file', 'user.origin')",
        "attempt(os.getxattr, '.env', 'user.origin')",
        "attempt(os.getxattr, '.', 'user.origin')",
        "attempt(os.listxattr, 'named')",
    ] {
        assert!(outside.ask(look).contains(SECRET), "{look}");
        assert!(!inside.ask(look).contains(SECRET), "{look}");
    }
    inside.expect("attempt(os.getxattr, 'file', 'user.plain')", "b'harmless'");
}

#[test]
fn a_hole_cannot_be_punched_into_a_value() {
    // With its start gone, the rest of the value would no longer be known.
    let rest = &SECRET[2..];
    let text = format!("API_TOKEN={SECRET}\n");
    for mode in ["PUNCH_HOLE", "ZERO_RANGE"] {
        for name in ["app.log", ".env"] {
            let punch = format!("attempt(fallocate, os.open(name, os.O_RDWR), {mode}, 10, 2)");
            let world = World::with_secret().file("app.log", &text);
            world.write("plain", "a text with nothing to hide");

            let mut outside = Side::start(&world, Place::Disk);
            outside.expect(&format!("name = '{name}'; {punch}"), "None");
            assert!(outside.ask("read(name)").contains(&format!("\0\0{rest}")));
            world.write(name, &text);

            let mut inside = Side::start(&world, Place::Shield);
            let result = inside.ask(&format!("name = '{name}'; {punch}"));
            assert_ne!(result, "None", "{mode} in {name}");
            assert!(!inside.ask("read(name)").contains(rest));
            inside.expect(&format!("name = 'plain'; {punch}"), "None");
            inside.finish();
            assert_eq!(world.read(name), text);
        }
    }
}

#[test]
fn a_copy_that_the_kernel_makes_has_no_value() {
    for place in Place::BOTH {
        let world = World::with_secret().file("app.log", format!("API_TOKEN={SECRET}\n"));
        let mut inside = Side::start(&world, place);
        for name in ["app.log", ".env"] {
            for call in [
                "copy_range(old, new, 12, 99)",
                "os.sendfile(new, old, 12, 99)",
            ] {
                let part = inside.ask(&format!(
                    "
                    old = os.open('{name}', os.O_RDONLY)
                    new = os.open('part', os.O_RDWR | os.O_CREAT | os.O_TRUNC)
                    {call}
                    read_open(new)"
                ));
                assert_eq!(part.len(), SECRET.len() - 1, "{place:?}: {call}");
                assert_eq!(part.contains(&SECRET[2..]), place == Place::Disk, "{call}");
            }
        }
    }
}
