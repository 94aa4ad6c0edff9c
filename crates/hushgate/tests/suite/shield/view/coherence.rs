//! A change from elsewhere shows in a shield whose caches are warm.
//!
//! Opening a name that exists is right at the first try. Of the rest, the kernel is told a moment
//! later, so the tests wait for it.

use super::eventually;
use super::side::{Launch, Place, Side};
use crate::world::World;

/// A folder beside the project.
const READ_ONLY: &str = "../library";

/// The three parties to a test, with `coherence.py` loaded.
pub struct Parties {
    pub inside: Side,
    /// It looks at the disk in the same ways, and so tells what is right.
    witness: Side,
    writer: Side,
    top: &'static str,
}

impl Parties {
    /// Lays out the cases in `top`, and has `inside` look at each of them.
    pub fn warmed(world: &World, inside: Side, writer: Place, top: &'static str) -> Self {
        let mut parties = Self {
            inside,
            witness: Side::start(world, Place::Disk),
            writer: Side::start(world, writer),
            top,
        };
        for side in [
            &mut parties.inside,
            &mut parties.witness,
            &mut parties.writer,
        ] {
            side.ask(include_str!("coherence.py"));
        }
        parties.witness.ask(&format!("lay_out_all('{top}')"));
        for side in [&mut parties.inside, &mut parties.witness] {
            side.ask(&format!("start_looking('{top}')"));
        }
        parties.assert_agree();
        parties.assert_agree();
        parties
    }

    /// Makes each change in the folders that are meant for it.
    pub fn change_all(&mut self) {
        self.writer.ask(&format!("change_all('{}')", self.top));
    }

    /// Waits until each way of looking gives the same inside as on the disk.
    #[track_caller]
    pub fn assert_agree(&mut self) {
        eventually(|| {
            let seen = self.inside.ask("look_at_all()");
            let truth = self.witness.ask("look_at_all()");
            let mut differences = String::new();
            for (seen, truth) in seen.lines().zip(truth.lines()) {
                if seen != truth {
                    differences += &format!("inside {seen}\n  disk {truth}\n");
                }
            }
            if seen == truth {
                Ok(())
            } else {
                Err(differences)
            }
        });
    }

    /// Makes each change in a new folder, and reads the files there straight after it.
    #[track_caller]
    pub fn assert_opening_is_right_at_once(&mut self) {
        for change in self.witness.ask("' '.join(CHANGES)").split(' ') {
            let case = format!("{}/opening/{change}", self.top);
            self.witness.ask(&format!("lay_out('{case}')"));
            let before = self.witness.ask(&format!("existing('{case}')"));
            let read_before = format!("[attempt(read, path) for path in {before}]");
            let truth = self.witness.ask(&read_before);
            self.inside.expect_soon(&read_before, &truth);
            self.inside.expect(&read_before, &truth);

            // A twin tells the outcome beforehand, so that nothing delays the read.
            let twin = format!("{}/twins/{change}", self.top);
            let apply = format!("CHANGES['{change}']");
            self.witness
                .ask(&format!("lay_out('{twin}'); within('{twin}', {apply})"));
            let after = self.witness.ask(&format!("existing('{twin}')"));
            let read_after = format!("[attempt(read, path) for path in {after}]");
            let truth = self.witness.ask(&read_after);

            self.writer.ask(&format!("within('{case}', {apply})"));
            self.inside
                .expect(&read_after.replace(&twin, &case), &truth);
        }
    }
}

fn in_project(world: &World, inside: Place, writer: Place) -> Parties {
    Parties::warmed(world, Side::start(world, inside), writer, "cases")
}

fn in_read_only_folder(world: &World, inside: Place) -> Parties {
    world.write(&format!("{READ_ONLY}/README"), "");
    let launch = Launch {
        readable: Some(READ_ONLY),
        ..Launch::default()
    };
    let inside = Side::launch(world, inside, &launch);
    Parties::warmed(world, inside, Place::Disk, READ_ONLY)
}

#[test]
fn each_change_outside_shows_in_each_way_of_looking() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut parties = in_project(&world, place, Place::Disk);
        parties.change_all();
        parties.assert_agree();
    }
}

#[test]
fn each_change_in_another_shield_shows_in_each_way_of_looking() {
    let world = World::with_secret();
    let mut parties = in_project(&world, Place::Shield, Place::Shield);
    parties.change_all();
    parties.assert_agree();
}

#[test]
fn each_change_in_a_read_only_folder_shows_in_each_way_of_looking() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut parties = in_read_only_folder(&world, place);
        parties.change_all();
        parties.assert_agree();
    }
}

#[test]
fn opening_a_file_after_a_change_outside_is_right_at_once() {
    for place in Place::BOTH {
        in_project(&World::with_secret(), place, Place::Disk).assert_opening_is_right_at_once();
    }
}

#[test]
fn opening_a_file_after_a_change_in_another_shield_is_right_at_once() {
    let world = World::with_secret();
    in_project(&world, Place::Shield, Place::Shield).assert_opening_is_right_at_once();
}

#[test]
fn opening_a_file_after_a_change_in_a_read_only_folder_is_right_at_once() {
    for place in Place::BOTH {
        in_read_only_folder(&World::with_secret(), place).assert_opening_is_right_at_once();
    }
}

#[test]
fn opening_a_file_shows_a_change_through_a_new_link_beyond_the_project() {
    for place in Place::BOTH {
        let world = World::with_secret().file("file", "one");
        let mut inside = Side::start(&world, place);
        inside.expect("read('file'), read('file')", "('one', 'one')");
        world.shell("ln file ../elsewhere").ok();
        for text in ["two", "two and more", "3"] {
            world.write("../elsewhere", text);
            inside.expect("read('file')", text);
        }
    }
}

#[test]
fn a_folder_that_was_renamed_or_made_again_is_still_followed() {
    for place in Place::BOTH {
        let world = World::with_secret().file("folder/deep/file", "");
        let mut inside = Side::start(&world, place);
        let mut outside = Side::start(&world, Place::Disk);
        let look = "sh('find . -name .git -prune -o -type f -printf \"%p %s\\\\n\" | sort')";
        for change in [
            "true",
            "mv folder moved",
            "echo more >> moved/deep/file; touch moved/deep/new",
            "rm -r moved; mkdir -p moved/deep",
            "touch moved/deep/again",
            "mv moved ../away; touch ../away/deep/meanwhile",
            "mv ../away folder",
            "echo more >> folder/deep/again",
        ] {
            world.shell(change).ok();
            inside.expect_soon(look, &outside.ask(look));
        }
    }
}
