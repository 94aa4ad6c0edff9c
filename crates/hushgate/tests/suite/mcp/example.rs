//! `sync_env_example` and `hushgate example`.

use serde_json::json;

use super::client::call;
use crate::world::{SECRET, World, assert_has, made_up};

/// The example after a sync, which a second one must leave alone.
#[track_caller]
fn synced(env: impl AsRef<[u8]>, example: Option<&str>) -> String {
    let world = World::new().file(".env", env);
    example
        .iter()
        .for_each(|example| world.write(".env.example", example));
    assert_eq!(
        call(&world, "sync_env_example", json!({})).get("error"),
        None
    );
    let once = world.read(".env.example");
    assert!(
        world.hushgate(&["example"]).ok().starts_with("No change"),
        "{once}\n{}",
        world.read(".env.example")
    );
    assert_eq!(world.hushgate(&["example", "--check"]).ok(), "");
    once
}

#[test]
fn keeps_comments_order_and_blank_lines_with_the_usual_placeholders() {
    let env = format!(
        "# Server\nPORT=3000\nexport MAX_UPLOADS=5 # per user\n\n\nUSE_CACHE=true\nCACHE=true\nAPP_URL=https://shop.internal/a\n\
         # Get a token at https://example.com/settings/tokens\nAPI_TOKEN={SECRET}\nAUTH_PORT=81\nNAME=shop\nPORT=4000\n"
    );
    let expected = "# Server\nPORT=3000\nexport MAX_UPLOADS=5 # per user\n\n\nUSE_CACHE=true\nCACHE=\nAPP_URL=https://example.com\n\
                    # Get a token at https://example.com/settings/tokens\nAPI_TOKEN=\nAUTH_PORT=\nNAME=\n";
    assert_eq!(synced(&env, None), expected);
    let windows = format!("\u{feff}{}", env.replace('\n', "\r\n"));
    assert_eq!(
        synced(
            windows
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
            None
        ),
        expected
    );
}

#[test]
fn no_value_gets_through_from_a_comment_a_number_or_a_url() {
    let env = format!(
        "API_TOKEN={SECRET}\n# OLD=fakeOld9Xk27Pq\nPIN=48291736\nHOOK=https://h.example.test/fakePath55Q\n"
    );
    assert_eq!(
        synced(env, None),
        "API_TOKEN=\n# OLD=\nPIN=\nHOOK=https://example.com\n"
    );
    let line = made_up("line", 64);
    for (env, value) in [
        ("A=1 # was fakeOld9Xk27Pq\n", "fakeOld9Xk27Pq"),
        ("A=x #Zq81\n", "Zq81"),
        ("# the password is hunter2!\n", "hunter2"),
        ("# password: postgres\nDB_PASSWORD=postgres\n", "postgres"),
        ("# try DB_PASS=tiger or so\n", "tiger"),
        ("# card 48291736\n", "48291736"),
        ("# DB_PASSWORD: tigerlily\n", "tigerlily"),
        ("# password for staging: hunter22 or so\n", "hunter22"),
        ("X_PASSWORD=new1 # old: Winter23\n", "Winter23"),
        ("DB_PASSWORD=abc # 123xyz\n", "123xyz"),
        ("# mysql -u root -pS3cret!\n", "S3cret"),
        ("# prod: DB_PASSWORD=yourdog7\n", "yourdog7"),
        (
            "# see https://h.example.test/fakePath55Q for it\n",
            "fakePath55Q",
        ),
        ("# or mysql://app:tiger@db/x instead\n", "tiger"),
        (
            "# runs on db7.corp.internal\nHOST=db7.corp.internal\n",
            "db7.corp",
        ),
        ("LIMIT_ID=1\nMAX_X=48291736\n", "48291736"),
        (&format!("K=\"one\n{line}\"\n"), &line),
        (&format!("K=one\n{line}\n{}=\n", &line[..30]), &line[..20]),
        (&format!("# K=\"one\n# {line}\"\n"), &line),
    ] {
        let example = synced(env, None);
        assert!(!example.contains(value), "{example}");
    }
}

#[test]
fn keeps_what_only_the_example_has() {
    let old = "# Copy this to .env\r\n\r\n# Ask the team\r\nAPI_TOKEN=your-token-here\r\n\r\n# Only in production\r\nSENTRY_ENV=prod\r\n\r\n\
               MODE=development # or test\r\nDATABASE_URL=\"postgres://user:password@localhost/app\"\r\n# LOG=debug\r\n";
    let env = format!(
        "API_TOKEN={SECRET}\n\nMODE=development\nNEW=1\nDATABASE_URL=postgres://app:fakeLm42x@db/x\n"
    );
    assert_eq!(
        synced(env, Some(old)),
        old.replace("DATABASE_URL", "NEW=\r\nDATABASE_URL")
    );
}

#[test]
fn removes_real_values_that_slipped_into_the_example() {
    let env = format!(
        "API_TOKEN={SECRET}\nDB_PASSWORD=postgres\nAPP_URL=https://shop.internal\nHOST=db7.corp.internal\n"
    );
    let old = format!(
        "# {SECRET}\nAPI_TOKEN={SECRET}\nDB_PASSWORD=postgres\nAPP_URL=https://shop.internal\nHOST=\nCOPY=db7.corp.internal\n\
         OLD_KEY=hunter2\nID={}1\nDB=mysql://app:tiger@db\nFEED=https://a.test/?token=abc\n",
        made_up("id", 20)
    );
    assert_eq!(
        synced(env, Some(&old)),
        "# <removed>\nAPI_TOKEN=\nDB_PASSWORD=\nAPP_URL=https://example.com\nHOST=\nCOPY=\nOLD_KEY=\nID=\nDB=\nFEED=\n"
    );
}

#[test]
fn never_goes_through_a_symbolic_link_and_writes_nothing_without_an_env_file() {
    let world = World::new();
    assert_eq!(
        call(&world, "sync_env_example", json!({})),
        json!({"path": world.path(".env.example"), "keys_synced": 0, "changed": false})
    );
    assert!(!world.path(".env.example").exists());
    let world = World::with_secret().file("~/target", "MINE=1\n");
    world.shell("ln -s ~/target .env.example").ok();
    assert_has(
        call(&world, "sync_env_example", json!({}))["error"]
            .as_str()
            .unwrap(),
        &["symbolic link"],
    );
    assert_eq!(world.read("~/target"), "MINE=1\n");
}

#[test]
fn check_writes_nothing_and_works_without_an_env_file() {
    let check = |world: &World| world.hushgate(&["example", "--check"]);
    let world = World::with_secret().file(".env.example", "PORT=1\n");
    assert_has(&check(&world).failed(1), &["lacks API_TOKEN"]);
    assert_eq!(world.read(".env.example"), "PORT=1\n");
    check(&World::new().file(".env.example", "PORT=1\nAPI_TOKEN=<token>\n")).ok();
    let message =
        check(&World::new().file(".env.example", format!("PORT=1\nAPI_TOKEN={SECRET}\n")))
            .failed(1);
    assert!(message.contains("line 2 may hold a real value") && !message.contains(SECRET));
}

#[test]
fn a_stock_example_stays_as_it_is() {
    let example = "# Copy this file\n# Never commit it\nAPP_URL=http://localhost # or a tunnel\n\n# Optional\nDB_HOST=127.0.0.1\n# Optional\n\
                   REDIS_HOST=127.0.0.1\n\nACCESS_TOKEN_TTL=15m\nCOUNTRY_CODE=US\nAUTH_URL=http://localhost:3000/api/auth\nSTRIPE_KEY=sk_test_\n\
                   APP_SECRET=\"generate with openssl rand\"\nDB=postgres://postgres@localhost/app\nTEST_DB=postgres://postgres:postgres@localhost/test\n# DEBUG=true shows the API key (v2), e.g. if it isn't set\n";
    assert_eq!(synced(example, Some(example)), example);
    assert_eq!(
        synced(
            "DB_HOST=127.0.0.1\nAPP_URL=http://localhost\n",
            Some(example)
        ),
        example
    );
    assert_has(&synced(example, None), &[example.lines().last().unwrap()]);
}

#[test]
fn new_keys_and_comments_are_added_where_they_belong() {
    let env = "# Database\nFIRST=1\nDB_HOST=x\n\n# Mail\nPORT: 25\ns3BucketName2=a\n# Last\nZ=1\n";
    let expected = "# Database\nFIRST=\n# Ask for the VPN\nDB_HOST=\n\n# Mail\nPORT=25\ns3BucketName2=\n# Last\nZ=\n";
    assert_eq!(
        synced(env, Some("# Database\n# Ask for the VPN\nDB_HOST=\nZ=\n")),
        expected
    );
}

#[test]
fn no_mixture_of_lines_loses_one_or_changes_on_a_second_sync() {
    const LINES: [&str; 9] = ["", "", "# one", "# two", "A=", "B=", "C=", "# A=", "# D="];
    let document = |seed: String| {
        made_up(&seed, 6)
            .bytes()
            .map(|byte| format!("{}\n", LINES[usize::from(byte) % LINES.len()]))
            .collect::<String>()
    };
    for number in 0..150 {
        let (env, old) = (
            document(format!("env{number}")),
            document(format!("old{number}")),
        );
        let new = synced(&env, Some(&old));
        let mut rest = new.lines();
        assert!(
            old.trim_end()
                .lines()
                .all(|line| rest.any(|kept| kept == line)),
            "{env}--\n{old}--\n{new}"
        );
    }
}

#[test]
fn an_example_that_is_not_utf8_is_left_alone() {
    let world = World::with_secret().file(".env.example", b"# caf\xe9\n");
    assert_has(&world.hushgate(&["example"]).failed(1), &["not UTF-8"]);
}
