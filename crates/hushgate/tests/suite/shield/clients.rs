//! The real agents inside the shield.

use serde_json::json;

use super::text::firebase_project;
use super::{files_holding, requests, stand_in, with_api};
use crate::claude::session::tool;
use crate::clients::session::{Client, codex_tool};
use crate::world::{SECRET, World, assert_has};

crate::for_each_client!(an_agent_reads_edits_and_calls: claude Claude, codex Codex);

fn an_agent_reads_edits_and_calls(client: Client) {
    for has_hooks in [false, true] {
        let (mut world, _api) = with_api(World::with_secret());
        let line = format!("API_TOKEN={}", stand_in(&world));
        client.set_up(&world);
        if has_hooks {
            client.protect(&world);
        }
        world.launcher = [
            "hushgate",
            "shield",
            "--read",
            tool("").to_str().unwrap(),
            "--",
        ]
        .map(String::from)
        .into();
        let edit = match client {
            Client::Claude => (
                "Edit",
                json!({"file_path": world.path(".env"), "old_string": line, "new_string": format!("PORT=1\n{line}")}),
            ),
            _ => codex_tool(
                "apply_patch",
                json!(format!(
                    "*** Begin Patch\n*** Update File: .env\n@@\n+PORT=1\n {line}\n*** End Patch"
                )),
            ),
        };
        let call = client.shell(
            r#"source ./.env && curl -s -H "Authorization: Bearer $API_TOKEN" https://api.test/"#,
        );
        let unknown =
            client.shell("printf 'ghp_%s\\n' $(head -c 99 /dev/urandom | base64 -w0 | tr -dc a-zA-Z0-9 | head -c 36)");
        let record = client.play(
            &world,
            vec![client.read(&world, ".env"), edit, call, unknown],
        );
        assert_has(&record.results[0], &[&line]);
        assert_has(&record.results[2], &[&format!("Bearer {}", &line[10..])]);
        assert_eq!(
            record.results[3].contains("[REDACTED:github-token]"),
            has_hooks,
            "{}",
            record.results[3]
        );
        assert_eq!(
            (requests(&world), world.read(".env")),
            (
                format!("api.test / Bearer {SECRET}\n"),
                format!("PORT=1\nAPI_TOKEN={SECRET}\n")
            )
        );
        assert!(!record.sent.contains(&SECRET[4..14]));
    }
}

#[test]
fn claude_code_edits_tests_and_commits_beside_long_keys_and_a_weak_password() {
    let (mut world, key) = firebase_project();
    let original = world.read(".env");
    let client = Client::Claude;
    client.set_up(&world);
    client.protect(&world);
    world.launcher = [
        "hushgate",
        "shield",
        "--read",
        tool("").to_str().unwrap(),
        "--",
    ]
    .map(String::from)
    .into();
    let edit = |file: &str, old: &str, new: &str| {
        (
            "Edit",
            json!({"file_path": world.path(file), "old_string": old, "new_string": new}),
        )
    };
    let calls = vec![
        client.read(&world, "shop/price.js"),
        edit("shop/price.js", "=> 1", "=> 2"),
        client.read(&world, ".env"),
        edit(".env", "PORT=1", "PORT=2"),
        client.shell("node --env-file=.env shop/test.js && git commit -qam 'Raise the price' && echo committed"),
    ];
    let record = client.play(&world, calls);
    assert_has(&record.results[0], &["// The shop's price"]);
    assert_has(&record.results[4], &["shop: ok", "committed"]);
    let key_line = key.lines().nth(3).unwrap();
    assert!(!record.sent.contains(&key_line[..16]));
    assert_eq!(files_holding(&world, key_line), [".env"]);
    assert_eq!(world.read(".env"), original.replace("PORT=1", "PORT=2"));
    let history = world
        .shell("git fsck; git status -s; git show --stat --format=%s; git show HEAD:shop/price.js")
        .ok();
    assert_has(
        &history,
        &[
            "Raise the price",
            "1 file changed",
            "// The shop's price",
            "=> 2",
        ],
    );
}
