//! What the person is told when a shield starts and ends.

use std::time::{Duration, Instant};

use super::{CONFIG, committed, shield, shield_with};
use crate::world::{SECRET, World, assert_has, made_up};

const IN_HISTORY: &str = "git's history has the real value of";

/// Returns a line of an env file with a made-up value for `key`.
fn entry(key: &str) -> String {
    format!("{key}={}\n", made_up(key, 24))
}

#[test]
fn many_keys_take_two_lines_and_a_flag_lists_them_all() {
    let mut env = String::new();
    let mut config = String::new();
    for number in 1..=6 {
        for kind in ["WEB", "LOOSE", "REAL"] {
            env += &entry(&format!("{kind}{number}_TOKEN"));
        }
        config += &format!("[keys.WEB{number}_TOKEN]\nhosts = ['api.test']\n");
    }
    env += &format!("DATABASE_URL=postgres://app:{SECRET}@localhost/app\n");
    let world = World::new().file(".env", env).file(CONFIG, config);
    let passed = String::from_iter((1..=6).map(|number| format!("--pass REAL{number}_TOKEN ")));

    let first = shield_with(&world, &passed, "true").err;
    let later = shield_with(&world, &passed, "true").err;
    let whole = shield_with(&world, &format!("{passed} --all-keys"), "true").err;

    assert_has(&first, &["hushgate allow KEY HOST"]);
    assert_eq!(later.lines().count(), 2, "{later}");
    assert_has(
        &later,
        &[
            "stand-ins that work at their hosts: WEB1_TOKEN, ",
            "stand-ins that work nowhere: LOOSE1_TOKEN, ",
            "DATABASE_URL keeps its real value, because it is for a database on loopback",
            "REAL1_TOKEN keeps its real value, because you passed it (also REAL2_TOKEN, ",
            "REAL5_TOKEN and 1 more) (--all-keys lists them)",
        ],
    );
    assert_has(&whole, &["WEB6_TOKEN", "LOOSE6_TOKEN", "REAL6_TOKEN"]);
    assert!(!whole.contains("more"), "{whole}");
}

#[test]
fn a_key_with_a_real_and_a_withheld_value_is_named_once() {
    fn url(host: &str) -> String {
        format!(
            "DATABASE_URL=postgres://app:{}@{host}/a\n",
            made_up(host, 20)
        )
    }
    let world = World::new()
        .file(".env", url("localhost"))
        .file(".env.production", url("db.example.com"));

    let banner = shield(&world, "true").err;

    assert_eq!(banner.matches("DATABASE_URL").count(), 1, "{banner}");
    assert_has(&banner, &["keeps its real value in some places, because"]);
}

#[test]
fn what_needs_doing_is_told_again_after_an_agent_and_not_after_a_short_command() {
    for (options, times) in [("", 1), ("--agent claude", 2)] {
        let world = World::new()
            .file("../mine/.env", entry("OTHER_TOKEN"))
            .variable("API_TOKEN", SECRET);
        world.shell("ln -s ../mine/.env .env").ok();

        let told = shield_with(&world, options, "true").err;

        for advice in ["hushgate allow KEY HOST", "is left out until you run"] {
            assert_eq!(told.matches(advice).count(), times, "{told}");
        }
    }
}

/// Runs shields until a search of the history has been finished, and returns the last one's words.
fn after_a_search(world: &World) -> String {
    let deadline = Instant::now() + Duration::from_secs(120);
    let tip = world.shell("git rev-parse HEAD").ok();
    loop {
        let record = world.shell("cat ~/.local/state/hushgate/shield/*/history.json");
        let told = shield(world, "true").err;
        if record.out.contains(tip.trim()) {
            assert!(!record.out.contains(SECRET));
            return told;
        }
        assert!(Instant::now() < deadline, "{told}");
    }
}

#[test]
fn a_withheld_value_in_an_old_commit_is_told_of_until_it_is_replaced() {
    let env = format!("API_TOKEN={SECRET}\n{}", entry("OTHER_TOKEN"));
    let world = committed(World::new().file(".env", env));
    assert!(!after_a_search(&world).contains(IN_HISTORY));

    world.write("old.js", format!("connect('{SECRET}')\n"));
    let history = "git add old.js; git commit -qm Add; git rm -q old.js; git commit -qm Remove";
    world.shell(&format!("{history}; git gc -q")).ok();
    let told = after_a_search(&world);

    assert_has(&told, &[&format!("{IN_HISTORY} API_TOKEN, where")]);
    assert!(!told.contains(SECRET));
    assert_has(&shield(&world, "git log -p").ok(), &[SECRET]);

    world.write(".env", entry("API_TOKEN"));
    world.shell("git commit -q --allow-empty -m Later").ok();
    assert!(!after_a_search(&world).contains(IN_HISTORY));
}

#[test]
fn a_repository_that_makes_git_wait_does_not_hold_the_shield_up() {
    let world = committed(World::with_secret());
    let commit = r#".git/objects/$(git rev-parse HEAD | sed 's,..,&/,')"#;
    let trap = format!("f={commit}; rm -f $f; mkfifo $f; timeout 1 git rev-list --all");
    world.shell(&trap).failed(124);

    let ran = world.shell("timeout 50 hushgate shield -- echo done");

    assert_eq!(ran.ok(), "done\n");
    let waiting = "find /proc/[0-9]*/cwd -maxdepth 0 -lname \"$PWD\" -printf '%h/comm\\n'";
    let programs = world.shell(&format!("cat $({waiting})")).out;
    assert!(
        programs.contains("cat") && !programs.contains("git"),
        "{programs}"
    );
}
