//! Managers' values in the shield.

use super::{CONFIG, op_calls, trusted, value, with_op, with_tools};
use crate::claude::session::tool;
use crate::shield::{shield, with_api};
use crate::world::{World, assert_has};

const SEND: &str = r#"send() { curl -s -o /dev/null -H "Authorization: Bearer $1" https://$2/; }"#;

/// Returns the requests that the API has had since the last call.
fn requests(world: &World) -> String {
    world.shell("cat ../api/requests; rm ../api/requests").out
}

#[test]
fn the_environment_has_stand_ins_that_work_and_the_file_keeps_its_references() {
    let env = "API_TOKEN=op://dev/shop/key\nGONE=op://dev/shop/gone\n";
    let (world, _api) = with_api(with_op(env).file("app.log", value("key")));
    let logins = ["OP_SESSION_team", "OP_SERVICE_ACCOUNT_TOKEN", "BW_SESSION"];
    let mut world = trusted(world);
    for name in logins {
        world = world.variable(name, value(name));
    }

    let script = format!(
        "{SEND}; send $API_TOKEN api.test; send $API_TOKEN other.test; echo gone=${{GONE-unset}}
         cat .env app.log /dev/shm/*; env; hushgate run --only API_TOKEN printenv API_TOKEN"
    );
    let ran = shield(&world, &script);

    assert_has(&ran.err, &["GONE", "`op`"]);
    assert!(!ran.err.contains("hushgate trust"), "{}", ran.err);
    let out = ran.ok();
    assert_has(
        &out,
        &[env, "API_TOKEN=HUSHFAKE", "gone=unset", "\nHUSHFAKE"],
    );
    for name in logins.into_iter().chain(["key"]) {
        assert!(!out.contains(&value(name)), "{name}");
    }
    let sent = requests(&world);
    let with_value = Vec::from_iter(sent.lines().filter(|line| line.contains(&value("key"))));
    assert_eq!(with_value, [format!("api.test / Bearer {}", value("key"))]);
}

#[test]
fn a_projects_key_does_not_pass_as_the_agents_login() {
    let world = trusted(with_op("ANTHROPIC_API_KEY=op://dev/shop/key\n"));
    let script = "hushgate shield --agent claude printenv ANTHROPIC_API_KEY";

    assert_has(&world.shell(script).ok(), &["HUSHFAKE"]);
}

#[test]
fn dotenvx_runs_inside_without_its_private_key() {
    let key = value("key");
    let world = with_tools().file(".env", format!("SHOP_KEY={key}\nPORT=3000\nEMPTY=\n"));
    world.shell("dotenvx encrypt").ok();
    let world = trusted(world);
    let private = world
        .shell("sed -n 's/^DOTENV_PRIVATE_KEY=//p' .env.keys")
        .ok();
    let script = format!(
        "hushgate shield --read '{}' --read '{}' sh -c \
         'cat .env .env.keys; dotenvx run --strict -q -- printenv PORT SHOP_KEY'",
        tool("node_modules").display(),
        tool("../target/conda").display()
    );

    let out = world.shell(&script).ok();

    assert_has(&out, &[&world.read(".env"), "\n3000\nHUSHFAKE"]);
    assert!(!out.contains(&key) && !out.contains(private.trim_matches(['"', '\n'])));
}

#[test]
fn a_first_run_wins_no_managers_value_for_a_second() {
    let [old, live] = ["old", "live"].map(value);
    let plain = with_tools()
        .file(".env", format!("OLD={old}\n"))
        .file(".env.production", format!("LIVE={live}\n"));
    plain
        .shell("dotenvx encrypt -f .env -f .env.production")
        .ok();
    let (world, _api) = with_api(with_op("API_TOKEN=op://dev/shop/key\n"));
    for (name, from) in [
        ("history.txt", ".env"),
        (".env.production", ".env.production"),
        (".env.keys", ".env.keys"),
    ] {
        world.write(name, plain.read(from));
    }
    let rules = "allow_private = ['api.test', 'other.test']\nkeys.API_TOKEN.hosts = ['api.test']\n\
                 keys.OTHER_TOKEN.hosts = ['other.test']\n";
    let world = trusted(world.file(CONFIG, rules));
    let probe = format!(
        "{SEND}; env; cat .env*; for word in $(env | grep -o 'HUSHFAKE[A-Z0-9]*'); do \
         send $word other.test; done"
    );

    for change in [
        "echo OTHER_TOKEN=op://dev/shop/other",
        "echo OTHER_TOKEN=op://dev/shop/key",
        "echo 'OTHER_TOKEN=${API_TOKEN}'; echo 'DB_URL=postgres://a:${API_TOKEN}@localhost/a'",
        "sed -n s/^LIVE=/OTHER_TOKEN=/p .env.production",
        "sed -n s/^OLD=/OTHER_TOKEN=/p history.txt",
    ] {
        shield(&world, &format!("{{ {change}; }} > .env.local")).ok();
        assert_has(&world.read(".env.local"), &["OTHER_TOKEN="]);

        let second = shield(&world, &probe);
        assert_has(&second.err, &["OTHER_TOKEN", "hushgate trust"]);
        let outside = world.shell("hushgate call --bearer OTHER_TOKEN https://other.test/");
        let seen = [second.out, outside.out, requests(&world)].concat();
        for secret in [&old, &live, &value("key"), &value("other")] {
            assert!(!seen.contains(secret), "{change}");
        }
    }
    assert!(!op_calls(&world).concat().contains("other"));

    // The probe notices what a person grants.
    let world = trusted(world);
    shield(&world, &probe);
    assert_has(&requests(&world), &[&format!("other.test / Bearer {old}")]);
}

#[test]
fn op_run_works_inside_with_the_files_that_were_resolved_and_with_no_other() {
    let env = "API_TOKEN=op://dev/shop/key\nPORT=3000\n\
               DATABASE_URL=postgres://app:op://dev/shop/other@db.test/shop\n";
    let world = with_op(env).file(".env.production", "API_TOKEN=op://dev/shop/other\n");
    let (world, _api) = with_api(trusted(world));

    let script = format!(
        r#"{SEND}; send $(op run -- printenv API_TOKEN) api.test
           op run --no-masking --env-file ./.env --env-file=.env -- \
               sh -c 'echo "$PORT $0 $DATABASE_URL"; exit 7' 'a  b'; echo status=$?
           op run --env-file=.env.production -- echo wrong
           API_TOKEN=op://dev/shop/other op run -- echo wrong; cat .env"#
    );
    let ran = shield(&world, &script);

    assert!(!ran.err.contains("wins over"), "{}", ran.err);
    let out = ran.ok();
    assert_has(
        &out,
        &["3000 a  b postgres://app:HUSHFAKE", "status=7", env],
    );
    for unwanted in ["wrong", &value("key"), &value("other")] {
        assert!(!out.contains(unwanted), "{out}");
    }
    assert_has(&requests(&world), &[&value("key")]);

    let staged = shield(&world, "hushgate run --env-file .env.production true");
    assert_has(&staged.err, &["wins over the file's for API_TOKEN"]);
}
