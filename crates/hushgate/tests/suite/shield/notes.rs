//! Any text file in which the masker would find a secret is hidden from its first read.

use data_encoding::BASE64;

use super::{committed, newer, rsa_key, shield};
use crate::world::{Ran, SECRET, World, assert_has, made_up};

fn token() -> String {
    format!("ghp_{}", made_up("notes", 36))
}

fn notes() -> String {
    let password = made_up("password", 14);
    format!(
        "# Notes\nThe token is {}.\nmysql -p{password} -h db.test\nEnd\n",
        token()
    )
}

#[track_caller]
fn assert_hidden(shown: &str) {
    let has_a_value = shown.contains(&token()[12..28]) || shown.contains(&made_up("password", 14));
    assert!(shown.contains("ghp_HUSHFAKE") && !has_a_value, "{shown}");
}

#[test]
fn notes_are_hidden_and_survive_an_edit_and_their_removal() {
    let world = World::with_secret();
    let key = rsa_key(&world);
    let encoded = BASE64.encode(SECRET.as_bytes());
    let text = format!("{}{key}sent {encoded}\n", notes());
    let world = world.file("docs/notes.md", &text);

    let ran = shield(
        &world,
        "cat docs/notes.md; sed -i s/^End$/Done/ docs/notes.md; echo More >> docs/notes.md",
    );

    assert_hidden(&ran.out);
    assert_eq!(ran.out.len(), text.len());
    assert!(!ran.out.contains(&encoded[4..20]) && !ran.out.contains(key.lines().nth(5).unwrap()));
    assert_has(
        &ran.err,
        &["hid secrets that no source has in docs/notes.md"],
    );
    assert!(!ran.err.contains("left"), "{}", ran.err);
    let edited = text.replace("\nEnd\n", "\nDone\n") + "More\n";
    for (line, expected) in world.read("docs/notes.md").lines().zip(edited.lines()) {
        assert_eq!(line, expected);
    }

    assert_has(
        &shield(&world, "rm -r docs").err,
        &["these values left docs/notes.md"],
    );
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.read("docs/notes.md"), edited);
}

#[test]
fn no_way_round_shows_a_value_or_loses_it() {
    let map = format!(
        "{} -c \"import mmap; f = open('a/notes.txt', 'r+'); print(mmap.mmap(f.fileno(), 0)[:])\"",
        newer("python3")
    );
    for attempt in [
        "mv a/notes.txt a/notes.txt.1",
        "mkdir node_modules; mv a/notes.txt node_modules",
        "mkdir node_modules; mv a node_modules",
        "mv a/notes.txt a/notes.json",
        "ln a/notes.txt linked",
        "sed -i 's/mysql -p/ /' a/notes.txt",
        "git add a; git commit -qm Add; git show HEAD:a/notes.txt",
        "cp a/notes.txt copy; : > a/notes.txt",
        &map,
    ] {
        let world = committed(World::new()).file("a/notes.txt", notes());
        let look = "find . -name .git -prune -o -type f -exec cat {} +";

        assert_hidden(&shield(&world, &format!("{attempt}; {look}")).out);
        assert_hidden(&shield(&world, look).out);

        world.hushgate(&["recover", "--yes"]).ok();
        assert_has(
            &world.shell(look).ok(),
            &[&token(), &made_up("password", 14)],
        );
        assert_hidden(&shield(&world, look).out);
    }
}

#[test]
fn a_moved_file_gets_its_values_where_a_person_says() {
    let world = World::new().file("notes.txt", notes());
    shield(&world, "mv notes.txt notes.md").ok();
    assert_hidden(&world.read("notes.md"));

    world
        .hushgate(&["recover", "--yes", "--to", "notes.md"])
        .ok();

    assert_eq!(world.read("notes.md"), notes());
    assert_has(&world.hushgate(&["recover"]).err, &["No value is missing"]);
}

#[test]
fn a_large_log_is_hidden_while_it_grows_and_keeps_its_values_through_an_edit() {
    let filler = "GET /index.html 200\n".repeat(450_000);
    let world = World::new().file("app.log", format!("{filler}{}", notes()));
    let later = format!("ghp_{}", made_up("later", 36));
    let script = format!(
        "(until [ -e ready ]; do sleep 0.05; done; echo {later} >> app.log; touch added) &
         hushgate shield -- bash -c 'tail -n 3 app.log; exec 3< app.log; cat <&3 > /dev/null; touch ready
             until [ -e added ]; do sleep 0.05; done; cat <&3
             {{ echo First; cat app.log; }} > new; mv new app.log'"
    );

    let ran = Ran::of(world.command("bash").args(["-c", &script]), "");

    assert_hidden(&ran.out);
    assert!(
        ran.out.matches("ghp_HUSHFAKE").count() == 2 && !ran.err.contains("left"),
        "{ran:?}"
    );
    assert!(world.read("app.log") == format!("First\n{filler}{}{later}\n", notes()));
}

#[test]
fn what_git_has_shows_until_git_has_it_no_more() {
    let world = committed(World::new()).file("notes.txt", notes());
    world.shell("git add notes.txt; git commit -qm Add").ok();

    let shown = shield(
        &world,
        "echo More >> notes.txt; git commit -qam More; cat notes.txt",
    )
    .ok();
    assert_eq!(shown, notes() + "More\n");
    assert_eq!(world.shell("git show HEAD:notes.txt").ok(), shown);

    world.shell("git rm -q --cached notes.txt").ok();
    assert_hidden(&shield(&world, "cat notes.txt").ok());
}

#[test]
fn what_the_agent_wrote_stays_as_it_is_in_later_runs() {
    let world = World::new();
    let write = format!(
        "echo 'const token = \"{}\";' > test.js; cat test.js",
        token()
    );

    assert_has(&shield(&world, &write).ok(), &[&token()]);
    assert_has(&shield(&world, "cat test.js").ok(), &[&token()]);
}

#[test]
fn what_was_built_from_tracked_files_shows_as_those_do() {
    let code = format!("const token = '{}';\n", token());
    let settings = format!("db.password={}\n", made_up("fixture", 20));
    let world = committed(World::new())
        .file("pom.xml", "<project/>")
        .file("src/client.ts", &code)
        .file("src/application.properties", &settings);
    world.shell("git add .; git commit -qm Add").ok();
    world.write("target/client.js", &code);
    world.write("target/classes/application.properties", &settings);
    world.write("target/client.log", format!("ghp_{}", made_up("own", 36)));

    let shown = shield(&world, "cd target; cat client.js classes/* client.log").ok();

    assert!(
        shown.starts_with(&format!("{code}{settings}ghp_HUSHFAKE")),
        "{shown}"
    );
}
