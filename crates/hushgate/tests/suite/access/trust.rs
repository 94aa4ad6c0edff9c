//! Configs that layer, and links that lead out of a project.

use hushgate_inventory::trust::is_link_trusted;
use serde_json::json;

use crate::mcp::client::call;
use crate::world::{SECRET, World, assert_has};

const RECORD: &str = "~/.local/share/hushgate/trusted.json";

#[test]
fn a_deeper_config_takes_nothing_from_a_trusted_one() {
    let world = World::with_secret()
        .file("hushgate.toml", "[keys.API_TOKEN]\nhosts = ['api.test']\n")
        .file("vendor/lib/hushgate.toml", "");
    let below = |command: &str| world.shell(&format!("cd vendor/lib; hushgate {command}"));
    world.hushgate(&["trust", "--yes"]).ok();
    assert_has(&below("keys API_TOKEN").ok(), &["api.test"]);

    world.write(
        "vendor/lib/hushgate.toml",
        "[keys.API_TOKEN]\nhosts = ['other.test']\n",
    );
    let listed = below("keys");
    assert_has(&listed.err, &["hushgate trust"]);
    assert!(listed.out.contains("api.test") && !listed.out.contains("other.test"));
    assert_has(
        &below("trust --yes").ok(),
        &["is trusted already", "may be sent to: other.test"],
    );
    assert_has(&below("keys API_TOKEN").ok(), &["other.test"]);
    assert_has(&world.hushgate(&["keys", "API_TOKEN"]).ok(), &["api.test"]);
}

#[test]
fn trust_shows_and_pins_every_layer() {
    let world = World::with_secret()
        .file("hushgate.toml", "[keys.API_TOKEN]\nhosts = ['api.test']\n")
        .file("app/hushgate.toml", "allow_private = ['db.test']\n");
    assert_has(
        &world.shell("cd app; hushgate trust --yes").ok(),
        &["api.test", "db.test"],
    );
    let listed = world.shell("cd app; hushgate keys");
    assert_eq!(listed.err, "");
    assert_has(&listed.ok(), &["api.test"]);
}

#[test]
fn an_env_file_that_links_out_is_brokered_only_while_it_is_trusted() {
    let line = format!("API_TOKEN={SECRET}\n");
    let world = World::new()
        .file("../mine/.env", &line)
        .file("../theirs/.env", &line);
    world.write("~/.config/hushgate/config.toml", "broker = true");
    world
        .shell("ln -s ../mine/.env .env; ln -s ../mine/.env .env.staging")
        .ok();
    let run = |options: &str| {
        world.shell(&format!(
            "hushgate run --broker {options} -- printenv API_TOKEN"
        ))
    };
    let tool = || {
        call(
            &world,
            "run_with_env",
            json!({"command": "printenv API_TOKEN"}),
        )
        .to_string()
    };
    for options in ["", "--env-file .env.staging"] {
        assert_has(&run(options).failed(1), &["hushgate trust"]);
    }
    assert_has(&tool(), &["hushgate trust"]);
    assert_has(&run("--env-file ../mine/.env").ok(), &["HUSHFAKE"]);

    assert_eq!(world.hushgate(&["trust"]).code, Some(2));
    assert_has(
        &world.hushgate(&["trust", "--yes"]).ok(),
        &[".env leads out", "mine/.env"],
    );
    assert_has(&run("").ok(), &["HUSHFAKE"]);
    assert_has(&tool(), &["HUSHFAKE"]);
    assert_has(&world.read(RECORD), &["\"version\": 1", "\"configs\""]);

    world.shell("ln -sf ../theirs/.env .env").ok();
    assert_has(&run("").failed(1), &["hushgate trust"]);
}

#[test]
fn a_git_link_needs_trust_unless_it_links_back() {
    let world = World::new();
    let git = "git -c user.name=Dev -c user.email=dev@example.com";
    let script = "git init -q mine; cd mine; GIT commit -q --allow-empty -m First; git worktree add -q ../tree";
    world
        .shell(&format!(
            "set -e; rmdir .git; cd ..; {}",
            script.replace("GIT", git)
        ))
        .ok();
    assert_has(
        &world.shell("cd ../tree; hushgate trust --yes").failed(1),
        &["nothing to trust"],
    );

    for (making, target) in [
        ("echo 'gitdir: ../mine/.git' > .git", "../mine/.git"),
        ("ln -s ../tree/.git .git", "../mine/.git/worktrees/tree"),
        ("ln -s ../mine/.git .git", "../mine/.git"),
        ("cp ../tree/.git .git", "../mine/.git/worktrees/tree"),
    ] {
        world.shell(&format!("rm -f .git; {making}")).ok();
        let target = world.path(target).canonicalize().unwrap();
        let is_trusted = || is_link_trusted(&world.context(), &world.path(".git"), &target);
        assert!(!is_trusted(), "{making}");
        assert_has(
            &world.hushgate(&["trust", "--yes"]).ok(),
            &[".git leads out", "repository"],
        );
        assert!(is_trusted(), "{making}");
    }
}
