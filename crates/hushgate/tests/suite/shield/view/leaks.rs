//! Neither a warm cache nor a rare call shows a value or gets round a rule.

use super::side::{Place, Side};
use crate::shield::committed;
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
        super::eventually(|| {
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

            let mut inside = Side::start(&world, Place::Shield);
            let result = inside.ask(&format!("name = '{name}'; {punch}"));
            assert_ne!(result, "None", "{mode} in {name}");
            assert!(!inside.ask("read(name)").contains(rest));
            inside.expect(&format!("name = 'plain'; {punch}"), "None");
            inside.finish();
            assert_eq!(world.read(name), text);

            let mut outside = Side::start(&world, Place::Disk);
            outside.expect(&format!("name = '{name}'; {punch}"), "None");
            assert!(outside.ask("read(name)").contains(&format!("\0\0{rest}")));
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
                "copy_file_range(old, new, 99, 12)",
                "sendfile(new, old, 12, 99)",
            ] {
                let part = inside.ask(&format!(
                    "
                    old = os.open('{name}', os.O_RDONLY)
                    new = os.open('part', os.O_RDWR | os.O_CREAT | os.O_TRUNC)
                    os.{call}
                    read_open(new)"
                ));
                assert_eq!(part.len(), SECRET.len() - 1, "{place:?}: {call}");
                assert_eq!(part.contains(&SECRET[2..]), place == Place::Disk, "{call}");
            }
        }
    }
}

/// The calls that put a file with `text` at `path`, which they leave open as `file`.
const PLANTINGS: [&str; 4] = [
    "file = nameless(text); give_name(file, path)",
    "file = nameless(text); give_name(file, 'own'); os.rename('own', path)",
    "write('own', text); file = os.open('own', os.O_RDWR); rename('own', path, RENAME_EXCHANGE)",
    "write('own', text); file = os.open('own', os.O_RDWR); rename(path, 'own', RENAME_EXCHANGE)",
];

/// Tries a planting, writes `text` through its descriptor too, and returns whether all went well.
fn plant(side: &mut Side, planting: &str, path: &str, text: &str) -> bool {
    let result = side.ask(&format!(
        "
        def planting(path, text):
            {planting}
            os.pwrite(file, text.encode(), 0)
            os.close(file)
        attempt(os.unlink, 'own')
        attempt(planting, '{path}', {text})"
    ));
    result == "None"
}

#[test]
fn no_nameless_file_and_no_exchange_changes_a_protected_file() {
    for (index, planting) in PLANTINGS.into_iter().enumerate() {
        // A link needs a free name, and an exchange a taken one.
        let (ordinary, protected) = match index {
            0 => (
                "new",
                [".git/hooks/pre-push", ".claude/settings.local.json", "HEAD"],
            ),
            _ => (
                "old",
                [
                    ".git/hooks/pre-commit",
                    ".claude/settings.json",
                    "hushgate.toml",
                ],
            ),
        };
        for place in Place::BOTH {
            let world = committed(World::with_secret())
                .file("old", "")
                .file(".git/hooks/pre-commit", "#!/bin/sh\n")
                .file(".claude/settings.json", "{}")
                .file("hushgate.toml", "");
            let mut side = Side::start(&world, place);
            for path in protected {
                let before = std::fs::read(world.path(path)).ok();
                plant(&mut side, planting, path, "'# planted'");
                let is_changed = std::fs::read(world.path(path)).ok() != before;
                assert_eq!(is_changed, place == Place::Disk, "{path}: {planting}");
            }
            let works = plant(&mut side, planting, ordinary, "'# planted'");
            assert!(works, "{place:?}: {planting}");
        }
    }
}

#[test]
fn no_exchange_of_folders_changes_a_protected_file() {
    for place in Place::BOTH {
        let world = committed(World::with_secret()).file(".claude/settings.json", "{}");
        let mut side = Side::start(&world, place);
        for (index, folder) in [".git/hooks", ".claude"].into_iter().enumerate() {
            world.write(&format!("own{index}/planted"), "");
            for names in [
                format!("'own{index}', '{folder}'"),
                format!("'{folder}', 'own{index}'"),
            ] {
                let result = side.ask(&format!("attempt(rename, {names}, RENAME_EXCHANGE)"));
                assert_eq!(result == "None", place == Place::Disk, "{names}");
            }
            assert!(world.path(&format!("own{index}/planted")).exists());
        }
        side.expect("attempt(rename, 'own0', 'own1', RENAME_EXCHANGE)", "None");
    }
}

#[test]
fn no_nameless_file_and_no_exchange_shows_moves_or_loses_a_value_of_a_source() {
    let original = format!("DATABASE_URL=postgres://app:{SECRET}@db.test/app\n");
    let redirected = "read('.env').replace('db.test', 'other.test')";
    let moved = format!("{SECRET}@other.test");

    for (index, planting) in PLANTINGS.into_iter().enumerate() {
        let path = if index == 0 { ".env.local" } else { ".env" };
        for place in Place::BOTH {
            let world = World::new().file(".env", &original).file("old", "");
            let mut side = Side::start(&world, place);
            plant(&mut side, planting, path, redirected);
            let shown = side.ask("tree('.')");
            let on_disk = world.shell("grep -r '' .").out;
            assert_eq!(shown.contains(SECRET), place == Place::Disk, "{planting}");
            assert_eq!(on_disk.contains(&moved), place == Place::Disk, "{planting}");

            let ordinary = if index == 0 { "new" } else { "old" };
            let works = plant(&mut side, planting, ordinary, "'text'");
            assert!(works, "{place:?}: {planting}");
            side.finish();

            if place == Place::Shield {
                assert!(!on_disk.contains(&format!("own:{original}")), "{planting}");
                let kept = world.hushgate(&["recover", "--json"]).out;
                let is_kept = world.read(".env") == original || kept.contains("DATABASE_URL");
                assert!(is_kept, "{planting}: {kept}");
            }
        }
    }
}

#[test]
fn a_nameless_file_that_became_a_source_shows_no_value_through_its_descriptor() {
    let value = made_up("typed in outside", 24);
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut side = Side::start(&world, place);
        side.ask(r"file = nameless('PORT=1\n'); attempt(give_name, file, '.env.local')");
        world
            .shell(&format!("echo LATE_TOKEN={value} >> .env.local"))
            .ok();

        side.expect_soon("'LATE_TOKEN' in attempt(read, '.env.local')", "True");
        let shown = side.ask("attempt(read_open, file), attempt(read, f'/proc/self/fd/{file}')");
        assert_eq!(shown.contains(&value), place == Place::Disk, "{shown}");
    }
}
