//! How `.env` is read: what is injected, what is masked, and what the user is warned of.

use crate::world::{Ran, World, assert_has};

fn injected(world: &World, key: &str) -> Ran {
    world.hushgate(&[
        "run",
        "--no-mask",
        "--",
        "sh",
        "-c",
        &format!("printf %s \"${key}\""),
    ])
}

/// The file, the value of K, other loaders' readings, and whether loaders disagree enough for a warning.
const READINGS: &[(&str, &str, &[&str], bool)] = &[
    ("K=fake#Zq81", "fake#Zq81", &[], true),
    ("K=fakeLm42x#Zq81", "fakeLm42x#Zq81", &["fakeLm42x"], true),
    ("K=fakeZq81 # note", "fakeZq81", &[], false),
    ("K=#fakeZq81", "#fakeZq81", &[], true),
    ("K=\"fake #Zq81\"", "fake #Zq81", &[], false),
    (
        "K={\"p\":\"fake#Zq81\"}",
        "{\"p\":\"fake#Zq81\"}",
        &["{p:fake#Zq81}"],
        true,
    ),
    ("K=fake$Zq81-x", "fake$Zq81-x", &[], true),
    ("K=\"fake$Zq81-x\"", "fake$Zq81-x", &[], true),
    ("K='fake$Zq81-x'", "fake$Zq81-x", &[], false),
    (
        "K=fake$$Zq81",
        "fake$$Zq81",
        &["fakeZq81", "fake$Zq81"],
        true,
    ),
    ("K=\"fake\\$Zq81\"", "fake$Zq81", &["fake\\$Zq81"], true),
    ("K=$2b$10$fakeZq81", "$2b$10$fakeZq81", &[], true),
    ("A=fakeZq81\nK=u:${A}@h", "u:fakeZq81@h", &[], false),
    ("K=${NOPE:-fakeZq81}", "fakeZq81", &[], false),
    ("A=fakeZq81\nK=${NOPE:-${A}}", "fakeZq81", &[], false),
    ("K=fake Zq81", "fake Zq81", &[], true),
    ("K = fakeZq81", "fakeZq81", &[], false),
    ("\t K=fakeZq81  ", "fakeZq81", &[], false),
    ("export  K=fakeZq81", "fakeZq81", &[], false),
    ("K: fakeZq81", "fakeZq81", &[], false),
    ("K=\"fake\\nZq81\"", "fake\nZq81", &["fake\\nZq81"], false),
    ("K='fake\\nZq81'", "fake\\nZq81", &[], false),
    ("K=\"fake\\\"Zq81\"", "fake\"Zq81", &["fake\\\"Zq81"], true),
    ("K=fake\\Zq81", "fake\\Zq81", &["fakeZq81"], true),
    ("K=fake'Zq81", "fake'Zq81", &[], true),
    ("K=`fakeZq81`", "`fakeZq81`", &["fakeZq81"], true),
    (
        "K=\"fakeLine1\nfakeLine2\"",
        "fakeLine1\nfakeLine2",
        &["fakeLine1", "fakeLine2"],
        false,
    ),
    ("K=fakeOld1\nK=fakeNew2", "fakeNew2", &["fakeOld1"], true),
    (
        "# K=fakeOld9Xk27Pq\nK=fakeNew2",
        "fakeNew2",
        &["fakeOld9Xk27Pq"],
        false,
    ),
];

#[test]
fn injects_one_reading_masks_them_all_and_warns_by_key() {
    for (line, value, others, is_disputed) in READINGS {
        let world = World::new().file(".env", format!("{line}\nB=2\n"));
        let ran = injected(&world, "K");
        assert_eq!(
            (ran.out.as_str(), ran.err.contains(" K ")),
            (*value, *is_disputed),
            "{line}: {}",
            ran.err
        );
        assert_eq!(injected(&world, "B").out, "2", "{line}");
        let shown = [
            ran.err,
            world.mask(line),
            world.mask(value),
            world.mask(others.join(" , ")),
        ]
        .concat();
        assert!(
            !shown.contains("fake") && !shown.contains("Zq81"),
            "{line}: {shown}"
        );
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = "K=fakeZq81\nM=\"fakeLine1\nfakeLine2\"\nB=2\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide =
        |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let odd = "\n\n  export\tK =\u{a0}fakeZq81 \t\n \nM = \"fakeLine1\nfakeLine2\" # note\nB=2";
    for bytes in [
        clean.into(),
        windows.clone().into(),
        clean.replace('\n', "\r").into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        odd.into(),
    ] {
        let world = World::new().file(".env", &bytes);
        assert_eq!(
            ["K", "M", "B"].map(|key| injected(&world, key).ok()),
            ["fakeZq81", "fakeLine1\nfakeLine2", "2"]
        );
        let shown = world.mask(&bytes).replace('\0', "");
        assert!(
            shown.contains("[REDACTED:K]") && !shown.contains("fake"),
            "{shown}"
        );
    }
}

#[test]
fn a_value_that_is_not_utf8_arrives_and_is_masked() {
    let world = World::new().file(".env", b"K=fake\xe9Zq81\n");
    assert_eq!(injected(&world, "K").bytes, b"fake\xe9Zq81");
    assert_eq!(
        [world.mask(b"fake\xe9Zq81"), world.mask("fake\u{fffd}Zq81")],
        ["[REDACTED:K]"; 2]
    );
}

#[test]
fn a_stray_line_is_masked_and_never_listed_as_a_name() {
    let world = World::new().file(".env", "K=fakeLine1\nZmFrZUxpbmUy==\nB=2\n");
    let listing = world.hushgate(&["keys"]);
    assert_has(&listing.err, &["line 2 is not KEY=VALUE"]);
    assert_eq!(
        listing
            .out
            .lines()
            .skip(1)
            .map(|line| &line[..2])
            .collect::<Vec<_>>(),
        ["K ", "B "]
    );
    assert!(
        ![listing.err, world.mask(world.read(".env"))]
            .concat()
            .contains("ZmFr")
    );
}

#[test]
fn an_error_gives_file_line_and_reason_and_the_value_is_still_masked() {
    let world = World::new().file(".env", "A=1\nK=\"fakeZq81\nB=2\n");
    let message = world.run("echo started").failed(1);
    assert_has(&message, &[".env: line 2", "never closed"]);
    assert!(!message.contains("Zq81"));
    assert_eq!(world.mask("fakeZq81"), "[REDACTED:K]");
}

#[test]
fn env_local_overrides_env_and_other_stages_are_masked_but_not_injected() {
    let world = World::new()
        .file(".env", "K=fakeOld1\nB=2")
        .file(".env.local", "K=fakeNew2")
        .file(".env.prod", "P=fakeProd81");
    assert_eq!(
        ["K", "B", "P"].map(|key| injected(&world, key).ok()),
        ["fakeNew2", "2", ""]
    );
    assert_eq!(
        world.mask("fakeOld1 fakeNew2 fakeProd81"),
        "[REDACTED:K] [REDACTED:K] [REDACTED:P]"
    );
}

#[test]
fn a_named_pipe_is_read_once_by_run_and_never_by_a_hook() {
    let world = World::new();
    world.shell("mkfifo .env").ok();
    let mut writer = world
        .command("sh")
        .args(["-c", "echo K=fakeZq81 > .env"])
        .spawn()
        .unwrap();
    let payload = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": "ls .env"}, "tool_response": {"stdout": ""}});
    assert_has(
        world.hook("PostToolUse", payload)["systemMessage"]
            .as_str()
            .unwrap(),
        &[".env: a named pipe", "unavailable"],
    );
    assert_eq!(
        world.hushgate(&["hook", "claude", "shell", "ls .env"]).ok(),
        ".env\n"
    );
    assert_eq!(world.run("echo $K ${#K}").ok(), "[REDACTED:K] 8\n");
    assert!(writer.wait().unwrap().success());

    assert_eq!(world.after_bash("true", "no writer"), "no writer");
    assert_has(&world.run("true").failed(1), &["nothing wrote to"]);
}
