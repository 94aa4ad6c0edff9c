//! Random operations from both sides give what they give in a plain folder.

use super::side::{Launch, Place, Side};
use crate::shield::Dice;
use crate::world::{AS_USER, World};

/// Raise this for a longer search.
const SEEDS: u64 = 3;
const TURNS: usize = 300;
const ROUNDS: usize = 15;
const OPERATIONS_IN_A_ROUND: usize = 20;

/// `*` is the mark of the side that owns the name, and is left out where the names are shared.
const PATHS: [&str; 12] = [
    "*a", "*a", "*b", "*b", "*c", "*d", "*d/*a", "*d/*d", "*d/*d/*a", "*c/*a", "both/*a", "both/*d",
];
const FIRST_FILES: [&str; 5] = ["*a", "*d/*a", "*d/*d/*a", "*c/*a", "both/*a"];
const TARGETS: [&str; 3] = ["*a", "*b", "*d"];
const MODES: [&str; 5] = ["0o644", "0o600", "0o755", "0o664", "0o444"];
const FLAGS: [&str; 3] = ["0", "os.O_APPEND", "os.O_CREAT"];

/// Each is a function and its arguments.
const OPERATIONS: [&str; 27] = [
    "write, <path>, <text>",
    "hold, <slot>, <path>, <flags>",
    "create, <path>, <text>",
    "write, <path>, <text>",
    "write, <path>, <text>, 'a'",
    "overwrite, <path>, <size>, <text>",
    "os.truncate, <path>, <size>",
    "read, <path>",
    "read, <path>",
    "os.rename, <path>, <other>",
    "os.rename, <path>, <other>",
    "rename, <path>, <other>, RENAME_EXCHANGE",
    "link, <path>, <other>",
    "os.symlink, <target>, <path>",
    "os.unlink, <path>",
    "os.unlink, <path>",
    "os.mkdir, <path>",
    "os.rmdir, <path>",
    "chmod, <path>, <mode>",
    "os.setxattr, <path>, 'user.note', b'<size>'",
    "os.removexattr, <path>, 'user.note'",
    "attributes, <path>",
    "listing, <path>",
    "hold, <slot>, <path>, <flags>",
    "through, <slot>, read_open",
    "through, <slot>, os.write, b<text>",
    "through, <slot>, os.ftruncate, <size>",
];

fn operation(dice: &mut Dice, mark: &str) -> String {
    let word = dice.pick(&["one ", "two ", "six "]);
    let text = format!("'{word}' * {}", dice.pick(&[1, 1, 2, 1100]));
    let size = dice.pick(&[0, 2, 4, 8, 4096, 5000]);
    dice.pick(&OPERATIONS)
        .replace("<path>", &format!("'{}'", dice.pick(&PATHS)))
        .replace("<other>", &format!("'{}'", dice.pick(&PATHS)))
        .replace("<target>", &format!("'{}'", dice.pick(&TARGETS)))
        .replace('*', mark)
        .replace("<text>", &text)
        .replace("<size>", &size.to_string())
        .replace("<mode>", dice.pick(&MODES))
        .replace("<flags>", dice.pick(&FLAGS))
        .replace("<slot>", &dice.below(2).to_string())
}

/// A folder with two sides, of which the second is always on the disk.
struct Table {
    sides: [Side; 2],
    world: World,
}

impl Table {
    fn new(first: Place, marks: &[&str]) -> Self {
        let world = World::with_secret().file("work/both/log", "");
        // In an empty folder, most operations would only find that a name is missing.
        for mark in marks {
            for path in FIRST_FILES {
                world.write(&format!("work/{}", path.replace('*', mark)), "one ");
            }
        }
        // Root would ignore modes outside, but not inside.
        let launch = Launch {
            through: AS_USER,
            ..Launch::default()
        };
        let mut sides = [first, Place::Disk].map(|place| Side::launch(&world, place, &launch));
        for side in &mut sides {
            side.ask(include_str!("random.py"));
        }
        Self { sides, world }
    }

    /// Checks that both sides come to see the files that `model` has.
    #[track_caller]
    fn assert_ends_as(&mut self, model: &mut Self) {
        let expected = model.sides[1].ask("tree('.')");
        self.sides[1].expect("tree('.')", &expected);
        self.sides[0].expect_soon("attempt(tree, '.')", &expected);
    }
}

fn look_at(marks: &[&str]) -> String {
    let mut paths = Vec::new();
    for mark in marks {
        paths.extend(PATHS.map(|path| path.replace('*', mark)));
    }
    paths.dedup();
    format!("look({paths:?})")
}

fn play_in_turns(seed: u64, place: Place) {
    let mut dice = Dice(seed);
    let mut real = Table::new(place, &[""]);
    let mut model = Table::new(Place::Disk, &[""]);
    let look = look_at(&[""]);

    for turn in 0..TURNS {
        let side = dice.below(2);
        let code = format!("attempt({})", operation(&mut dice, ""));
        let result = model.sides[side].ask(&code);
        println!("{place:?}, seed {seed}, turn {turn}, side {side}: {code}: {result:.20}");
        real.sides[side].expect(&code, &result);

        // This keeps the caches warm. Only a change from outside may take a moment to show.
        let expected = model.sides[0].ask(&look);
        match side {
            0 => real.sides[0].expect(&look, &expected),
            _ => real.sides[0].expect_soon(&look, &expected),
        }
    }
    real.assert_ends_as(&mut model);
}

/// Returns the code for one side's part of a round. Every fourth operation appends to the log.
fn round(dice: &mut Dice, mark: &str) -> String {
    let mut operations = Vec::new();
    for index in 0..OPERATIONS_IN_A_ROUND {
        operations.push(match index % 4 {
            0 => format!("write, 'both/log', '{mark}{}\\n', 'a'", dice.below(1000)),
            _ => operation(dice, mark),
        });
    }
    format!("play({operations:?})")
}

fn play_at_once(seed: u64, place: Place) {
    let marks = ["in-", "out-"];
    let mut dice = Dice(seed);
    let mut real = Table::new(place, &marks);
    let mut model = Table::new(Place::Disk, &marks);
    let look = look_at(&marks);

    for number in 0..ROUNDS {
        let parts = marks.map(|mark| round(&mut dice, mark));
        for (side, part) in real.sides.iter_mut().zip(&parts) {
            side.send(part);
        }
        for (side, part) in parts.iter().enumerate() {
            let got = real.sides[side].receive();
            let expected = model.sides[side].ask(part);
            for (got, expected) in got.lines().zip(expected.lines()) {
                assert_eq!(got, expected, "{place:?}, seed {seed}, round {number}");
            }
        }
        real.sides[0].expect_soon(&look, &model.sides[0].ask(&look));
    }

    // Only the order between the two sides' lines is open.
    let log = real.world.read("work/both/log");
    let expected = model.world.read("work/both/log");
    for mark in marks {
        assert_eq!(
            lines_of(&log, mark),
            lines_of(&expected, mark),
            "seed {seed}"
        );
    }
    assert_eq!(log.len(), expected.len(), "seed {seed}");
    model.world.write("work/both/log", log);
    real.assert_ends_as(&mut model);
}

fn lines_of<'a>(log: &'a str, mark: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.starts_with(mark)).collect()
}

#[test]
fn operations_in_turns_on_the_same_names_give_what_a_plain_folder_gives() {
    play_in_turns(0, Place::Disk);
    for seed in 0..SEEDS {
        play_in_turns(seed, Place::Shield);
    }
}

#[test]
fn operations_at_once_in_the_same_folders_give_what_a_plain_folder_gives() {
    play_at_once(0, Place::Disk);
    for seed in 0..SEEDS {
        play_at_once(seed, Place::Shield);
    }
}
