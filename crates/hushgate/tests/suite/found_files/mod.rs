//! Sources are found by their content and place, with no set-up.

pub mod samples;

use data_encoding::{BASE64, HEXLOWER};
use serde_json::{Value, json};

use self::samples::{HOME_FILES, PROJECT_FILES, Sample};
use crate::world::{SECRET, World, assert_has, made_up};

const OTHER: &str = "fakeOld9Xk27PqT4mB8c";

/// Returns `secret` bare, in part, and in two encodings, none of which its shape gives away.
fn forms(secret: &str) -> [String; 4] {
    [
        secret.to_owned(),
        secret[4..24].to_owned(),
        BASE64.encode(secret.as_bytes()),
        HEXLOWER.encode(secret.as_bytes()),
    ]
}

fn settings(secret: &str) -> String {
    json!({"database": {"password": secret}}).to_string()
}

/// Tells whether a hook masks `secret` in the output of a program that names no file.
fn is_masked(world: &World, secret: &str) -> bool {
    let shown = world.after_bash("./serve", &format!("got {secret} here"));
    assert!(shown.starts_with("got "), "{shown}");
    !shown.contains(secret)
}

fn keys(world: &World) -> Vec<String> {
    let listing: Value = serde_json::from_str(&world.hushgate(&["keys", "--json"]).ok()).unwrap();
    let rows = listing["keys"].as_array().unwrap();
    let line = |row: &Value| format!("{} {}", row["name"], row["source"]).replace('"', "");
    rows.iter().map(line).collect()
}

fn doctor(world: &World) -> String {
    world.hushgate(&["doctor"]).out
}

fn assert_all_masked(samples: &[Sample], encode: fn(String) -> Vec<u8>) {
    let world = World::new();
    let mut text = String::new();
    for sample in samples {
        for form in forms(&sample.secret()) {
            text += &format!("got ({form})\n");
        }
    }
    world.write("../output", &text);
    assert_eq!(world.after_bash("./serve", &text), text, "the control");
    for sample in samples {
        world.write(sample.path, encode(sample.content()));
    }

    for shown in [
        world.after_bash("./serve", &text),
        world.pipe(&["redact"], &text).ok(),
        world.run("cat ../output").ok(),
    ] {
        let shows = |sample: &&Sample| {
            let forms = forms(&sample.secret());
            forms.iter().any(|form| shown.contains(&form[2..18]))
        };
        let leaks = Vec::from_iter(samples.iter().filter(shows).map(|sample| sample.path));
        assert_eq!(leaks, [""; 0]);
        assert_eq!(shown.matches("])\n").count(), 4 * samples.len(), "{shown}");
    }

    let listed = keys(&world).join("\n");
    for sample in samples {
        assert_has(&listed, &[&format!(" {}", sample.path)]);
    }
    world.assert_untouched("orders deploy postgresql db.example.test eu-west-1 tracker-mcp\n");
}

fn as_on_windows(text: String) -> Vec<u8> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn each_project_file_is_masked_in_every_form_and_listed() {
    assert_all_masked(PROJECT_FILES, String::into_bytes);
    assert_all_masked(PROJECT_FILES, as_on_windows);
}

#[test]
fn each_file_of_the_home_folder_is_masked_in_every_form_and_listed() {
    assert_all_masked(HOME_FILES, String::into_bytes);
    assert_all_masked(HOME_FILES, as_on_windows);
}

#[test]
fn the_servers_are_found_among_megabytes_of_an_agents_history() {
    let server =
        |secret| json!({"tracker": {"command": "npx", "env": {"TRACKER_API_TOKEN": secret}}});
    let history = vec![json!({"display": "x".repeat(1000), "token": made_up("old", 24)}); 9000];
    let projects = json!({"/a": {"history": history, "mcpServers": server(OTHER)}});
    let text = json!({"projects": projects, "mcpServers": server(SECRET)}).to_string();
    let world = World::new().file("~/.claude.json", text);

    assert!(is_masked(&world, SECRET) && is_masked(&world, OTHER));
    assert!(!is_masked(&world, &made_up("old", 24)));
}

#[test]
fn a_token_in_a_remote_is_masked() {
    let remote = format!("[remote \"origin\"]\n\turl = https://me:{SECRET}@git.example.test/a\n");
    assert!(is_masked(&World::new().file(".git/config", remote), SECRET));
}

#[test]
fn another_packages_env_file_is_masked_but_not_injected_and_its_words_stay() {
    let text = format!("API_TOKEN={SECRET}\nDB_PASSWORD=postgres\nSKIN=moonharbor\nA=1\nA=2\n");
    let world = World::new().file("packages/api/.env", text);

    let ran = world.run("echo \"[$API_TOKEN]\" DB_PASSWORD=postgres moonharbor");

    assert_eq!(ran.err, "");
    assert_eq!(ran.ok(), "[] DB_PASSWORD=postgres moonharbor\n");
    assert!(is_masked(&world, SECRET));
    assert_eq!(keys(&world), ["API_TOKEN packages/api/.env"]);
}

#[test]
fn a_file_that_a_command_writes_is_known_before_its_value_is_printed() {
    let world = World::new().file("../value", SECRET);
    let script = r#"mkdir -p a/b; printf '{"password": "%s"}' "$(cat ../value)" > a/b/app.js$0
        cat ../value"#;
    let ran = |ending| {
        world
            .hushgate(&["run", "--", "sh", "-c", script, ending])
            .ok()
    };

    assert_eq!(ran("x"), SECRET, "the control");
    assert!(ran("on").starts_with("[REDACTED:"));
}

#[test]
fn a_file_that_a_call_names_or_a_search_shows_is_judged_wherever_it_is() {
    let world = World::new().file("../other/deep/app.json", settings(SECRET));
    assert!(!is_masked(&world, SECRET));

    for command in [
        "jq -r .database.password ../other/deep/app.json",
        "cd ../other/deep && jq -r .database.password *.json",
        "grep -rh password ../other | cut -d'\"' -f6",
    ] {
        assert!(world.agent_runs(command).starts_with("[REDACTED:"));
    }
    let shown = world.after_bash("./find", &format!("../other/deep/app.json:1:{SECRET}\n"));
    assert!(shown.starts_with("../other/deep/app.json:1:[REDACTED:"));
}

#[test]
fn committed_files_examples_translations_and_packages_are_left_alone() {
    let world = World::new().file("test/users.json", settings(SECRET));
    world.shell("git init -q; git add test").ok();
    for name in [
        "config.example.json",
        "locales/de.json",
        "node_modules/sdk/config.json",
    ] {
        world.write(name, settings(SECRET));
    }

    assert!(!is_masked(&world, SECRET));
    for name in ["test/users.json", "node_modules/sdk/config.json"] {
        assert_eq!(world.after_bash(&format!("jq . {name}"), SECRET), SECRET);
    }

    world.write("test/users.json", settings(OTHER));
    assert!(is_masked(&world, OTHER));
}

#[test]
fn data_neither_stops_the_output_nor_crowds_out_a_source() {
    let world = World::new().file("a/b/c/d/e/settings.json", settings(SECRET));
    let row = |number: usize| json!({"token": made_up(&number.to_string(), 24)});
    let dump = json!(Vec::from_iter((0..12_000).map(row))).to_string();
    world.write("dump.json", &dump);
    world.write("terraform.tfstate", &dump);
    world.write("old/.env", " ".repeat(9 << 20));
    for number in 0..300 {
        world.write(&format!("users/{number}.json"), row(number).to_string());
    }

    assert!(is_masked(&world, SECRET));
    assert_eq!(world.after_bash("wc dump.json", "1 dump"), "1 dump");
    assert!(keys(&world).len() < 20);
    assert_has(
        &doctor(&world),
        &[
            "dump.json: its secrets are known only once a tool call names it",
            "terraform.tfstate: has more secrets than there is room for",
            "old/.env: its secrets are known only",
            "more files",
        ],
    );
    let last = made_up("99", 24);
    assert!(!is_masked(&world, &last));
    assert!(
        !world
            .after_bash("jq .token users/99.json", &last)
            .contains(&last)
    );
}

#[test]
fn the_cache_has_no_value_and_may_be_damaged_deleted_or_written_at_once() {
    let world = World::new().file("a/app.json", settings(SECRET));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(is_masked(&world, SECRET)));
        }
    });

    let folder = "~/.local/state/hushgate/found";
    let cache = world.shell(&format!("cat {folder}/*")).ok();
    assert!(cache.contains("a/app.json") && !cache.contains(SECRET));
    for harm in [
        format!("sed -i 's/app.json/app.jsom/' {folder}/*"),
        format!("rm -r {folder}"),
        format!("rm -r {folder}; touch {folder}"),
    ] {
        world.shell(&harm).ok();
        assert!(is_masked(&world, SECRET), "{harm}");
    }
}

#[test]
fn a_variable_points_to_a_source_whose_values_outside_the_project_cannot_be_used() {
    let third = made_up("third", 24);
    let world = World::new()
        .file("creds", json!({"private_key": SECRET}).to_string())
        .file("~/keys/db", format!("{OTHER}\n"))
        .file("run/mail", &third)
        .file("NOTES", "Remember the quokka\nand the axolotl too\n");
    assert!(
        ![SECRET, OTHER, &third]
            .map(|value| is_masked(&world, value))
            .contains(&true)
    );

    let text = "GOOGLE_APPLICATION_CREDENTIALS=./creds\nDB_PASSWORD_FILE=~/keys/db\n\
                NOTES_KEY_FILE=NOTES\n";
    let world = world
        .file(".env", text)
        .variable("MAIL_TOKEN_FILE", "run/mail");

    assert!(
        ![SECRET, OTHER, &third]
            .map(|value| is_masked(&world, value))
            .contains(&false)
    );
    world.assert_untouched("Remember the quokka\nand the axolotl too\n");
    assert!(keys(&world).contains(&"db ~/keys/db".to_owned()));
    let ran = world.hushgate(&["run", "--only", "db", "--", "touch", "ran"]);
    assert!(ran.code != Some(0) && !world.path("ran").exists());
}

#[test]
fn patterns_match_and_an_untrusted_one_stays_inside_the_project() {
    let world = World::new()
        .file("private/stripe", SECRET)
        .file("private/README.md", "Ask the quokka for these")
        .file("~/keys/mail", OTHER);
    assert!(!is_masked(&world, SECRET));
    world.write(
        "hushgate.toml",
        "files = ['private/*', '~/keys/*', 'gone/*']\n",
    );

    assert!(is_masked(&world, SECRET) && !is_masked(&world, OTHER));
    world.assert_untouched("Ask the quokka for these");
    assert_has(
        &world.hushgate(&["keys", "stripe"]).err,
        &["hushgate trust"],
    );
    let no_match = "gone/*: this pattern under `files` matches no file";
    assert_has(&world.hushgate(&["keys"]).err, &[no_match]);
    assert_has(&doctor(&world), &[no_match]);

    world.hushgate(&["trust", "--yes"]).ok();
    assert!(is_masked(&world, OTHER));
    world.shell("mkdir ~/more; ln -s ~/more gone").ok();
    world.write("~/more/key", made_up("more", 24));
    assert!(!is_masked(&world, &made_up("more", 24)));
}

#[test]
fn a_source_that_does_not_parse_is_masked_and_its_line_is_named() {
    let text = format!("{{\n  \"password\": \"{SECRET}\",\n  \"port\": ]\n}}\n");
    let world = World::new()
        .file("config/app.json", text)
        .file("config/other.json", "{]");

    let warnings = world.hushgate(&["keys"]).err;

    assert_has(&warnings, &["config/app.json: line 3 does not parse"]);
    assert!(!warnings.contains("other.json") && !warnings.contains(SECRET));
    assert!(is_masked(&world, SECRET));
}

#[test]
fn doctor_lists_what_is_still_readable() {
    let token = format!("ghp_{}", made_up("tracked", 36));
    let world = World::with_secret()
        .file("config/app.json", settings(OTHER))
        .file("src/copy.js", format!("send('{SECRET}')\n"))
        .file("src/token.js", format!("send('{token}')\n"))
        .file("src/plain.js", "send(process.env.API_TOKEN)\n")
        .file("android/upload.jks", b"\xfe\xed\xfe\xed\0\0");
    world.shell("git init -q; git add config src").ok();

    let report = doctor(&world);

    assert_has(
        &report,
        &[
            "config/app.json: git tracks it",
            "src/copy.js: git tracks it",
            "src/token.js: git tracks it",
            "android/upload.jks: a binary key store",
        ],
    );
    for absent in ["plain.js", SECRET, OTHER, &token] {
        assert!(!report.contains(absent), "{report}");
    }
}
