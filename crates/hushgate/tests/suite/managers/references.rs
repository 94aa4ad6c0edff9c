//! What every reference has in common, with the scripted `op`.

use serde_json::{Value, json};

use super::{CONFIG, files_holding, injected, op_calls, trusted, value, with_op};
use crate::mcp::client::Client;
use crate::mcp::web::Web;
use crate::world::{Ran, World, assert_has};

const ONE: &str = "SHOP_KEY=op://dev/shop/key\n";
const TWO: &str = "SHOP_KEY=op://dev/shop/key\nOTHER_KEY=\"op(op://dev/shop/other)\"\n";
const MARKER: &str = "[REDACTED:SHOP_KEY]";
const RECORD: &str = "~/.local/share/hushgate/trusted.json";

#[test]
fn a_reference_is_passed_on_until_it_is_trusted_and_is_then_fetched_once_and_masked() {
    let world = with_op(&format!("{ONE}SAME=op://dev/shop/key\n"));
    let before = world.run("echo $SHOP_KEY");
    assert_has(&before.err, &["SHOP_KEY, SAME", "hushgate trust"]);
    assert_eq!(before.ok(), "op://dev/shop/key\n");

    assert_has(
        &world.hushgate(&["trust", "--yes"]).ok(),
        &["SHOP_KEY is fetched by op from op://dev/shop/key"],
    );
    assert_has(&world.hushgate(&["trust"]).ok(), &["trusted already"]);
    assert_eq!(op_calls(&world), [""; 0]);

    let after = world.run("echo $SHOP_KEY");
    assert_eq!(after.err, "");
    assert_eq!(after.ok(), format!("{MARKER}\n"));
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/key"]);
    assert_eq!(injected(&world, "SAME"), value("key"));
    assert_has(&world.hushgate(&["env"]).ok(), &[&value("key")]);
}

#[test]
fn trust_does_not_follow_a_reference_to_another_project() {
    let world = trusted(with_op(ONE));
    let script = "mkdir -p ../copy/.git; cd ../copy; ln -s ../project/.env .env; \
                  hushgate run printenv SHOP_KEY";

    assert_eq!(world.shell(script).ok(), "op://dev/shop/key\n");
    assert_eq!(op_calls(&world), [""; 0]);
}

#[test]
fn a_file_of_any_name_is_trusted_by_naming_it() {
    let world = with_op("").file("stage.vars", ONE);
    let run = || world.shell("hushgate run --env-file stage.vars printenv SHOP_KEY");
    assert_has(&run().err, &["hushgate trust --env-file stage.vars"]);

    world.shell("hushgate trust -y --env-file stage.vars").ok();

    assert_eq!(run().ok(), format!("{MARKER}\n"));
}

#[test]
fn hooks_start_no_tool_and_mask_what_was_resolved_from_memory_alone() {
    let world = trusted(with_op(ONE));
    let key = value("key");
    assert_eq!(world.after_bash("cat notes", &key), key);
    world.hushgate(&["keys"]).ok();
    world.hushgate(&["doctor"]);
    assert_eq!(op_calls(&world), [""; 0]);

    world.run("true").ok();
    op_calls(&world);
    world.write(".env", "");

    assert_eq!(world.after_bash("cat notes", &key), MARKER);
    assert_eq!(op_calls(&world), [""; 0]);
    assert_eq!(files_holding(&world, &key), "");
    let modes = format!("grep -laF {key} /dev/shm/* | xargs stat -c %a | sort -u");
    assert_eq!(world.shell(&modes).out, "600\n");
}

#[test]
fn nothing_is_remembered_where_shared_memory_is_on_a_disk() {
    let world = trusted(with_op(ONE));
    let disk = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let script = r#"mount --bind "$0" /dev/shm && hushgate run printenv SHOP_KEY"#;
    let mut command = world.command("unshare");
    command
        .args(["--mount", "sh", "-c", script])
        .arg(disk.path());

    let ran = Ran::of(&mut command, "");

    assert_has(&ran.err, &["/dev/shm is on a disk"]);
    assert_eq!(ran.ok(), format!("{MARKER}\n"));
    assert_eq!(disk.path().read_dir().unwrap().count(), 0);
}

#[test]
fn only_what_a_command_gets_is_fetched() {
    let world = trusted(with_op(TWO));

    assert_eq!(injected(&world, "OTHER_KEY"), value("other"));
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/other"]);

    // As under `op run`, the environment has one value, and a loader has exported the other's text.
    let exported = value("exported");
    let script = format!(
        "SHOP_KEY={exported} OTHER_KEY='op(op://dev/shop/other)' \
         hushgate run printenv SHOP_KEY OTHER_KEY"
    );
    let out = world.shell(&script).ok();
    assert_eq!(out, format!("{MARKER}\n[REDACTED:OTHER_KEY]\n"));
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/other"]);
}

#[test]
fn a_failure_names_the_key_and_the_tool_and_runs_nothing() {
    let world = trusted(with_op(&format!("{ONE}GONE=op://dev/shop/gone\n")));

    for arguments in [&["run", "touch", "ran"][..], &["env"]] {
        let error = world.hushgate(arguments).failed(1);
        assert_has(&error, &[".env", "GONE", "`op` finds no such secret"]);
        assert!(!error.contains("SHOP_KEY") && !error.contains(&value("key")));
    }
    assert!(!world.path("ran").exists());

    world.shell("rm ../bin/op").ok();
    let error = world.run("true").failed(1);
    assert_has(&error, &["SHOP_KEY, GONE", "`op` is not installed"]);
}

#[test]
fn nothing_of_the_project_runs_or_reaches_the_tool() {
    let env = format!(
        "{ONE}OP_CONNECT_HOST=http://other.test\nLOADED=by-a-loader\n\
         ODD='op://dev/shop/a; touch `pwd`planted --out-file=x'\nSHELL_TEXT=$(touch planted)\n"
    );
    let world = trusted(with_op(&env).file("bin/op", "#!/bin/sh\ntouch planted\n"));
    let script = "PATH=bin:$PWD/bin:$PATH LOADED=by-a-loader OP_ACCOUNT=mine hushgate run true";

    assert_has(&world.shell(script).failed(1), &["ODD"]);

    assert_eq!(world.shell("find .. -name '*planted*'").out, "");
    assert_has(&op_calls(&world)[0], &["2 read op://dev/shop/a; touch"]);
    let seen = world.read("../op.env");
    assert!(seen.starts_with("/\n") && seen.contains("OP_ACCOUNT=mine"));
    for unwanted in ["OP_CONNECT_HOST", "LOADED", "/project/bin"] {
        assert!(!seen.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn an_address_that_was_exported_from_the_project_stops_the_tool_until_it_is_trusted() {
    let world = trusted(with_op(ONE));
    world.write(".env", format!("{ONE}OP_CONNECT_HOST=http://other.test\n"));
    let world = world.variable("OP_CONNECT_HOST", "http://other.test");

    assert_has(&world.run("true").failed(1), &["OP_CONNECT_HOST", "trust"]);
    assert_eq!(op_calls(&world), [""; 0]);

    let shown = world.hushgate(&["trust", "--yes"]).ok();
    assert_has(&shown, &["OP_CONNECT_HOST", "http://other.test"]);
    world.run("true").ok();
    assert_has(&world.read("../op.env"), &["OP_CONNECT_HOST"]);
}

#[test]
fn a_command_counts_only_in_a_trusted_config_and_never_runs_the_projects_program() {
    let config = "keys.SHOP_KEY.command = ['op', 'read', 'op://dev/shop/key']\n";
    let world = with_op("HEADER='x'\nURL=https://me:${SHOP_KEY}@shop.test/\n")
        .file("hushgate.toml", config)
        .file("get", "#!/bin/sh\necho planted\n");
    assert_eq!(world.run("echo ${SHOP_KEY-unset}").ok(), "unset\n");

    let world = trusted(world);
    assert_eq!(injected(&world, "SHOP_KEY"), value("key"));
    assert_has(&injected(&world, "URL"), &[&value("key")]);

    world.write(CONFIG, "keys.OWN.command = ['./get']\n");
    assert_has(&world.run("true").failed(1), &["OWN", "./get", "not run"]);
}

#[test]
fn keys_shows_each_references_manager_and_state_without_asking() {
    let world = trusted(with_op(ONE)).file(".env", format!("{TWO}PORT=1\n"));
    world.write(CONFIG, "keys.OWN.command = ['op', 'read', 'x']\n");

    let listed = world.hushgate(&["keys", "--json"]).ok();

    let listed: Value = serde_json::from_str(&listed).unwrap();
    let mut rows = Vec::new();
    for key in listed["keys"].as_array().unwrap() {
        rows.push(json!([key["name"], key["manager"], key["reference"]]));
    }
    let expected = json!([
        ["SHOP_KEY", "1password", "trusted"],
        ["OTHER_KEY", "1password", "untrusted"],
        ["PORT", null, null],
        ["OWN", "command", "trusted"]
    ]);
    assert_eq!(Value::from(rows), expected);
    assert_eq!(op_calls(&world), [""; 0]);
}

#[test]
fn the_guard_takes_a_reference_for_the_secret_that_it_stands_for() {
    let world = trusted(with_op(ONE));
    let rules = "keys.SHOP_KEY.hosts = ['shop.test']\n\
                 keys.OWN = { hosts = ['shop.test'], command = ['op'] }\n";
    world.write(CONFIG, rules);

    for key in ["SHOP_KEY", "OWN"] {
        let judged = |host: &str| {
            let command = format!("curl -H \"X-Key: ${key}\" https://{host}/");
            let input = json!({"tool_name": "Bash", "tool_input": {"command": command}});
            world.hook("PreToolUse", input)["hookSpecificOutput"]["permissionDecision"].clone()
        };
        assert_eq!(judged("shop.test"), Value::Null, "{key}");
        assert_ne!(judged("other.test"), Value::Null, "{key}");
    }
}

#[test]
fn the_mcp_server_asks_once_and_only_for_what_a_call_needs() {
    let world = trusted(with_op(TWO)).file(CONFIG, "allow_private = ['localhost']\n");
    let web = Web::echo();
    let mut client = Client::connect(&world);

    let listed = client.call("get_env_keys", json!({}));
    assert_eq!(listed["details"][0]["manager"], "1password");
    assert_eq!(listed["details"][0]["secret"], true);
    assert_eq!(op_calls(&world), [""; 0]);

    let request = json!({"url": web.url("/"), "auth_env_key": "SHOP_KEY"});
    assert_has(&client.call("api_call", request).to_string(), &[MARKER]);
    assert_has(&web.requests().concat(), &[&value("key")]);
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/key"]);

    for _ in 0..2 {
        let ran = client.call("run_with_env", json!({"command": "echo $SHOP_KEY"}));
        assert_eq!(ran["stdout"], format!("{MARKER}\n"));
    }
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/other"]);

    world.write(".env", "RENAMED=op://dev/shop/key\n");
    let ran = client.call("run_with_env", json!({"command": "echo $RENAMED"}));
    assert_eq!(ran["stdout"], "op://dev/shop/key\n");
    assert_has(&ran["warnings"].to_string(), &["RENAMED", "hushgate trust"]);
}

#[test]
fn call_sends_a_resolved_value_only_to_its_hosts_under_any_name() {
    let rules = "allow_private = ['localhost']\nkeys.OTHER_KEY.hosts = ['shop.test']\n";
    let world = with_op(TWO).file(CONFIG, rules);
    let web = Web::echo();
    let call = |key: &str| world.hushgate(&["call", "--bearer", key, &web.url("/")]);
    assert_has(&call("SHOP_KEY").failed(1), &["hushgate trust"]);

    world.hushgate(&["trust", "--yes"]).ok();
    assert_has(&call("SHOP_KEY").ok(), &[MARKER]);
    assert_eq!(op_calls(&world), ["2 read op://dev/shop/key"]);

    world.run("echo COPY_KEY=$OTHER_KEY > .env.local").ok();
    for key in ["OTHER_KEY", "COPY_KEY"] {
        assert_has(&call(key).failed(1), &["shop.test"]);
    }
    assert!(!web.requests().concat().contains(&value("other")));
}

#[test]
fn trusting_references_keeps_what_the_first_format_had_and_they_open_again() {
    let world = with_op(ONE);
    let in_this_project =
        |fixture: &str| fixture.replace("/home/dev/project", world.project.to_str().unwrap());
    let first = include_str!("../../fixtures/trusted-v1.json");
    let with_references = include_str!("../../fixtures/trusted-v1-references.json");

    world.write(RECORD, in_this_project(first));
    world.hushgate(&["trust", "--yes"]).ok();
    assert_eq!(world.read(RECORD), in_this_project(with_references));

    world.write(RECORD, in_this_project(with_references));
    assert_eq!(injected(&world, "SHOP_KEY"), value("key"));
}

#[test]
fn what_is_piped_to_a_command_does_not_go_to_the_tool() {
    let world = World::new().file(CONFIG, "keys.OWN.command = ['sh', '-c', 'cat; echo a']\n");
    let mut command = world.command("hushgate");

    assert_eq!(Ran::of(command.args(["run", "cat"]), "input").ok(), "input");
}

#[test]
fn a_reference_may_be_inside_a_value_or_have_a_bare_variable() {
    let env = "STAGE=dev\nSHOP_KEY=op://$STAGE/shop/key\n\
               DATABASE_URL=postgres://app:op://dev/shop/other@db.test/shop\n\
               CACHE_URL=\"redis://:{{ op://dev/shop/key }}@cache.test/${STAGE}\"\n";
    let world = with_op(env);
    assert_eq!(world.after_bash("cat .env", env), env);
    assert_has(&injected(&world, "DATABASE_URL"), &["op://"]);
    assert_eq!(op_calls(&world), [""; 0]);

    let world = trusted(world);
    let [key, other] = ["key", "other"].map(value);
    let all = world.shell("hushgate run --no-mask printenv SHOP_KEY DATABASE_URL CACHE_URL");
    assert_eq!(all.err, "");
    assert_eq!(
        all.ok(),
        format!("{key}\npostgres://app:{other}@db.test/shop\nredis://:{key}@cache.test/dev\n")
    );
    assert_eq!(op_calls(&world).len(), 2);
    assert_eq!(world.after_bash("true", &other), "[REDACTED:DATABASE_URL]");

    world.shell("rm ../items/dev/shop/other").ok();
    assert_has(&world.run("true").failed(1), &["DATABASE_URL", "`op`"]);
}

#[test]
fn a_secret_beside_a_reference_in_one_value_is_still_masked() {
    let own = value("own");
    let env = format!("A_KEY=ab{{{{op://dev/shop/key}}}}{own}\n");

    assert!(!with_op(&env).after_bash("cat .env", &env).contains(&own));
}

#[test]
fn the_table_of_keys_calls_a_reference_a_secret_and_tells_whether_it_is_trusted() {
    let world = trusted(with_op(ONE)).file(".env", TWO);

    let table = world.hushgate(&["keys"]).ok();

    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    assert_has(&words, &["SHOP_KEY secret trusted (1password)"]);
    assert_has(&words, &["OTHER_KEY secret untrusted (1password)"]);
}

#[test]
fn trust_says_when_masking_has_hidden_a_part_of_what_it_shows() {
    let host = value("host");
    let env = format!("{ONE}A_KEY={host}\nURL=https://me:${{SHOP_KEY}}@${{A_KEY}}.test/\n");

    let shown = with_op(&env).hushgate(&["trust", "--yes"]).ok();

    assert!(!shown.contains(&host));
    assert_eq!(shown.matches("a part of this is hidden").count(), 1);
}

#[test]
fn a_value_that_env_has_exported_is_not_said_to_override_its_reference() {
    let world = trusted(with_op(ONE));

    let same = world.shell(r#"eval "$(hushgate env)"; hushgate run true"#);
    let other = world.shell("SHOP_KEY=another hushgate run true");

    assert_eq!(same.err, "");
    assert_has(&other.err, &["wins over the file's for SHOP_KEY"]);
}
