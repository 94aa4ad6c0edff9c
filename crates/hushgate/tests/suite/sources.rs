//! Secrets are found with no set-up, wherever people keep them.

use serde_json::{Value, json};

use crate::world::{MARKER, Ran, SECRET, World, assert_has, made_up};

#[test]
fn grep_keeps_file_name_line_number_and_key() {
    for name in [
        ".dev.vars",
        ".env.production",
        "prod.env",
        "deep/er/.env",
        ".envrc",
    ] {
        let world = World::new().file(name, format!("API_TOKEN={SECRET}\n"));
        assert_eq!(
            world.agent_runs("grep -rn TOKEN ."),
            format!("./{name}:1:API_TOKEN={MARKER}\n")
        );
    }
}

#[test]
fn a_file_that_a_call_names_is_a_source() {
    let world = World::new()
        .file("old/.env.bak", "OLD=fakeOld9Xk27Pq\n")
        .file("~/other/.env", "FAR=fakeFar3Xk81\n");
    for script in [
        "grep OLD old/.env.bak",
        "cd old && cat .env.bak",
        "cat old/.env*",
        "for d in o*; do cat \"$d/.env.bak\"; done",
        "cat $PWD/old/.env{.bak,.bak} | uniq",
        "find . -name '*.bak' | xargs cat",
    ] {
        assert_eq!(world.agent_runs(script), "OLD=[REDACTED:OLD]\n");
    }
    assert_eq!(
        world.agent_runs("cut -d= -f2 ~/other/.env"),
        "[REDACTED:FAR]\n"
    );
    let response = json!({"type": "text", "file": {"content": "OLD=fakeOld9Xk27Pq"}});
    let reply = world.hook(
        "PostToolUse",
        json!({"tool_name": "Read", "tool_input": {"file_path": "old/.env.bak"}, "tool_response": response}),
    );
    assert_eq!(
        reply["hookSpecificOutput"]["updatedToolOutput"]["file"]["content"],
        "OLD=[REDACTED:OLD]"
    );
}

#[test]
fn credential_files_in_the_home_folder() {
    let auth = data_encoding::BASE64.encode(format!("u:{SECRET}").as_bytes());
    for (name, content) in [
        ("~/.npmrc", "//npm.example.test/:_authToken=<>\n"),
        (
            "~/.aws/credentials",
            "[default]\nregion = eu-west-1\naws_secret_access_key = <>\n",
        ),
        ("~/.netrc", "machine example.test login u password <>\n"),
        ("~/.pypirc", "[pypi]\nusername = u\npassword = <>\n"),
        ("~/.pgpass", "db:5432:*:app:<>\n"),
        ("~/.my.cnf", "[client]\nquick\npassword=\"<>\"\n"),
        ("~/.git-credentials", "https://u:<>@example.test\n"),
        (
            "~/.config/gh/hosts.yml",
            "example.test:\n    oauth_token: <>\n    user: u\n",
        ),
        (
            "~/.docker/config.json",
            &json!({"auths": {"example.test": {"auth": auth}}}).to_string(),
        ),
        ("~/.cargo/credentials.toml", "[registry]\ntoken = \"<>\"\n"),
        (
            "~/.kube/config",
            "users:\n- name: u\n  user:\n    token: <>\n",
        ),
    ] {
        let content = content.replace("<>", SECRET);
        let windows = format!("\u{feff}{}", content.replace('\n', "\r\n"));
        for bytes in [
            content.into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into_bytes(),
        ] {
            let masked = World::new()
                .file(name, bytes)
                .pipe(&["redact"], format!("{SECRET} example.test eu-west-1"))
                .ok();
            assert!(
                masked.starts_with("[REDACTED:") && masked.ends_with("] example.test eu-west-1"),
                "{name}: {masked}"
            );
        }
    }
    assert_eq!(
        World::new()
            .file("~/.my.cnf", "[client]\npassword=fakeZq81\n")
            .mask("fakeZq81"),
        "[REDACTED:client.password]"
    );
}

#[test]
fn the_environment_by_name_or_by_shape() {
    let token = format!("ghp_{}", made_up("env", 36));
    let world = World::new()
        .variable("TRACKER_API_TOKEN", SECRET)
        .variable("MINE", &token)
        .variable("BUILD", "fakeBuild81Lm");
    assert_eq!(
        world.agent_runs("env | grep TRACKER"),
        "TRACKER_API_TOKEN=[REDACTED:TRACKER_API_TOKEN]\n"
    );
    assert_eq!(
        world.mask(format!("{} fakeBuild81Lm", &token[8..30])),
        "[REDACTED:MINE] fakeBuild81Lm"
    );
}

#[test]
fn a_command_need_not_name_the_env_file() {
    let world = World::new()
        .file(".env", format!("PLAIN={SECRET}\n"))
        .variable("PLAIN", SECRET);
    assert_eq!(world.agent_runs("printenv PLAIN"), "[REDACTED:PLAIN]\n");
}

#[test]
fn env_files_count_up_to_the_repositorys_root_and_examples_do_not() {
    let world = World::with_secret()
        .file("a/b/.env", "B=fakeInner27Pq\n")
        .file(".env.example", "E=fakeSample9Xk\n");
    world.write("../.env", "OUT=fakeOuter3Xk\n");
    let mut redact = world.command("hushgate");
    let masked = Ran::of(
        redact.arg("redact").current_dir(world.path("a/b")),
        format!("{SECRET} fakeInner27Pq fakeSample9Xk fakeOuter3Xk"),
    );
    assert_eq!(
        masked.ok(),
        format!("{MARKER} [REDACTED:B] fakeSample9Xk fakeOuter3Xk")
    );
}

#[test]
fn a_source_is_never_executed() {
    let world = World::new().file(
        ".envrc",
        format!("touch ran\nexport A=$(touch ran) API_TOKEN=x\nexport API_TOKEN={SECRET}\n"),
    );
    world.write(".env", "B=$(touch ran)\nC=`touch ran`\n");
    assert_eq!(
        world.run(&format!("echo {SECRET}")).ok(),
        format!("{MARKER}\n")
    );
    assert!(!world.path("ran").exists());
}

#[test]
fn one_unreadable_source_does_not_stop_the_others() {
    let world = World::with_secret();
    world.shell("ln -s .env.loop .env.loop").ok();
    let ran = world.pipe(&["redact"], SECRET);
    assert_has(&ran.err, &[".env.loop: cannot be read"]);
    assert_eq!(ran.ok(), MARKER);
}

#[test]
fn limits_are_met_and_then_refused() {
    let keys = |count: usize| {
        (0..count)
            .map(|n| format!("K{n}={}\n", made_up(&n.to_string(), 24)))
            .collect::<String>()
    };
    let padded = |size: usize| {
        format!(
            "API_TOKEN={SECRET}\n#{}",
            " ".repeat(size - SECRET.len() - 12)
        )
    };
    assert_eq!(
        World::new()
            .file(".env", keys(10_000))
            .pipe(&["redact"], made_up("9999", 24))
            .ok(),
        "[REDACTED:K9999]"
    );
    assert_eq!(
        World::new()
            .file(".env", padded(8 << 20))
            .pipe(&["redact"], SECRET)
            .ok(),
        MARKER
    );
    let laughs: String = (1..40)
        .map(|n| format!("A{n}=${{A{0}}}${{A{0}}}\n", n - 1))
        .collect();
    for (content, limit) in [
        (keys(10_001), "10,000 secrets"),
        (padded((8 << 20) + 1), "8 MiB"),
        (format!("A0=xy\n{laughs}"), "8 MiB"),
    ] {
        let world = World::new().file(".env", content);
        assert_has(&world.pipe(&["redact"], SECRET).failed(1), &[".env", limit]);
        assert_has(&world.after_bash("true", SECRET), &["withheld", limit]);
    }
}

#[test]
fn keys_shows_names_and_never_values() {
    let world = World::new().file(
        ".env",
        format!("OPENAI_API_KEY={SECRET}\nPORT=3000\nEMPTY=\nDB_PASSWORD=postgres\n"),
    );
    let listing: Value = serde_json::from_str(&world.hushgate(&["keys", "--json"]).ok()).unwrap();
    let row = |name, kind, weak, state, hosts| json!({"name": name, "kind": kind, "weak": weak, "state": state, "source": ".env", "hosts": hosts});
    let expected = [
        row(
            "OPENAI_API_KEY",
            "secret",
            false,
            "set",
            json!(["api.openai.com"]),
        ),
        row("PORT", "setting", false, "set", Value::Null),
        row("EMPTY", "setting", false, "empty", Value::Null),
        row("DB_PASSWORD", "secret", true, "set", Value::Null),
    ];
    assert_eq!(listing, json!({"keys": expected}));
    let asked = world.hushgate(&["keys", "PORT", "EMPTY", "NOPE", SECRET]);
    let states: Vec<_> = asked
        .out
        .lines()
        .skip(1)
        .map(|line| line.split_whitespace().nth(2).unwrap())
        .collect();
    assert_eq!(
        (asked.code, states),
        (Some(1), vec!["set", "empty", "missing", "missing"])
    );
    assert!(!asked.out.contains(SECRET));
}

#[test]
fn a_folder_with_a_space_and_a_diff_name_a_source_too() {
    let world = World::with_secret().file("my app/.env", "OLD=fakeOld9Xk27Pq\n");
    assert_eq!(
        world.agent_runs("cd \"my app\" && cat .env"),
        "OLD=[REDACTED:OLD]\n"
    );
    for template in ["my app/.env:1:OLD=<>\n", "+++ b/my app/.env\n+OLD=<>\n"] {
        assert_eq!(
            world.after_bash("true", &template.replace("<>", "fakeOld9Xk27Pq")),
            template.replace("<>", "[REDACTED:OLD]")
        );
    }
}

#[test]
fn the_credential_inside_a_longer_value_or_a_comment_is_known_by_itself() {
    for (line, secret) in [
        ("HEADERS=\"Authorization=Basic <>,Scope=all\"", SECRET),
        ("CONNECTION=Server=db;User Id=sa;Password=<>;", "Kq81 zLm4x"),
        ("CONNECTION=Server=db;Pwd={<>}", "Kq81;zLm4x"),
        ("CONNECTION=host=db password='<>' user=app", "Kq81 zLm4x"),
        ("DB=postgres://app:<>@db/x", "2024#Kq81zLm"),
        ("DB_DSN=app:<>@tcp(db:3306)/shop", "Xw72pQn5"),
        ("NEO4J_AUTH=neo4j/<>", "Kq81zLm4x"),
        ("API_KEYS=Zp07Vw55Rt,<>", "Kq81zLm4xT"),
        ("DB_PASSWORD=\"<>\";", "Kq81zLm4"),
        ("PORT=1 # the old key was <>", SECRET),
    ] {
        let masked = World::new()
            .file(".env", line.replace("<>", secret))
            .mask(format!("Basic db ({secret})"));
        assert!(
            masked.starts_with("Basic db ([REDACTED:") && masked.ends_with("])"),
            "{line}: {masked}"
        );
    }
}

#[test]
fn a_warning_shows_no_value_and_no_terminal_code() {
    let world = World::with_secret().file(".env.\x1b[2J", format!("{SECRET}=a\n{SECRET}=b\n"));
    let warnings = world.hushgate(&["keys"]).err;
    assert!(
        warnings.contains("is set again")
            && !warnings.contains(SECRET)
            && !warnings.contains('\x1b'),
        "{warnings}"
    );
}

#[test]
fn a_recursive_search_makes_the_env_files_in_a_cache_folder_known() {
    let world = World::new().file(".cache/app/.env", format!("PLAIN={SECRET}\n"));
    assert!(world.shell("grep -rh PLAIN .").ok().contains(SECRET));
    assert_eq!(
        world.agent_runs("grep -rh PLAIN ."),
        "PLAIN=[REDACTED:PLAIN]\n"
    );
}

/// A project with an env file in each of `count` folders. Each has `keys` values that start with `fake`.
fn with_many_folders(count: usize, keys: usize) -> World {
    let world = World::new();
    for folder in 0..count {
        let line = |key| {
            format!(
                "TOKEN{key}=fake{}\n",
                made_up(&format!("{folder} {key}"), 20)
            )
        };
        world.write(
            &format!("app{folder}/.env"),
            (0..keys).map(line).collect::<String>(),
        );
    }
    world
}

#[test]
fn no_value_shows_however_many_folders_words_or_matches_a_command_has() {
    let world = with_many_folders(1500, 1);
    let each_file: Vec<_> = (0..1500)
        .map(|folder| format!("app{folder}/.e?v"))
        .collect();
    let each_move: String = (0..12)
        .map(|folder| format!("(cd app{folder} && cat .env);"))
        .collect();
    for (script, count) in [
        ("grep -rh TOKEN .", 1500),
        ("grep -IiswhEr 'TOKEN.'", 1500),
        ("cat */.env", 1500),
        (&format!("cat {}", each_file.join(" ")), 1500),
        (&format!("({each_move})"), 12),
    ] {
        let script = format!("{script} | cut -d= -f2");
        let raw = world.shell(&script).ok();
        assert_eq!(raw.matches("fake").count(), count);
        let shown = world.after_bash(&script, &raw);
        assert!(
            shown == "[REDACTED:TOKEN0]\n".repeat(count),
            "{script:.40}: {} show",
            shown.matches("fake").count()
        );
    }
}

#[test]
fn a_search_of_more_secrets_than_the_limit_is_withheld() {
    let world = with_many_folders(1100, 10);
    let script = "grep -rh TOKEN . | cut -d= -f2";
    let shown = world.after_bash(script, &world.shell(script).ok());
    assert_has(&shown, &["withheld", "10,000 secrets"]);
    assert!(!shown.contains("fake"));
}

#[test]
fn a_search_reaches_the_folders_that_it_is_given_and_the_links_that_it_follows() {
    let world = World::new().file("../other/deep/.env", format!("PLAIN={SECRET}\n"));
    world.shell("ln -s ../other linked; ln -s . loop").ok();
    for script in [
        "grep -rh ^PLAIN ..",
        "grep -rh PLAIN ../o*",
        "grep -Rhs PLAIN .",
        "sh -c 'grep -rh ^PLAIN ..'",
    ] {
        assert_eq!(
            world.agent_runs(&format!("{script} | cut -d= -f2")),
            "[REDACTED:PLAIN]\n"
        );
    }
}
