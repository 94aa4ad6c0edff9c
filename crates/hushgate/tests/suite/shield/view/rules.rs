//! A file without a name, or an exchange of names, gets round no rule.

use super::side::{Place, Side};
use crate::shield::committed;
use crate::world::{SECRET, World, made_up};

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
    for place in Place::BOTH {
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

    for place in Place::BOTH {
        for (index, planting) in PLANTINGS.into_iter().enumerate() {
            let path = if index == 0 { ".env.local" } else { ".env" };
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
