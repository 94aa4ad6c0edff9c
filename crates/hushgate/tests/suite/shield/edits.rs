//! Env files that the agent reads and changes, and which values pass.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{shield, shield_with, stand_in};
use crate::world::{HUSHGATE, SECRET, World, assert_has, made_up};

#[test]
fn every_way_of_saving_keeps_the_values() {
    let original = format!(
        "PORT=1\r\nAPI_TOKEN={SECRET}\r\nURL=\"postgres://app:p%40ssZq81@db.test/one\" # note\r\nODD=\"a\\\"Kq81zLm4\"\r\n"
    );
    let wide = |text: &str| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    let changed = original.replace("PORT=1", "PORT=2");
    for (script, expected) in [
        ("sed -i s/PORT=1/PORT=2/ .env", changed.clone()),
        (
            "text=$(sed s/PORT=1/PORT=2/ .env); echo \"$text\" > .env",
            changed.clone(),
        ),
        (
            "cp .env /tmp/copy; rm .env; sed s/PORT=1/PORT=2/ /tmp/copy > .env",
            changed.clone(),
        ),
        (
            "mv .env .env.bak; sed s/PORT=1/PORT=2/ .env.bak > new; mv new .env",
            changed.clone(),
        ),
        (
            "printf PORT=2 | dd of=.env conv=notrunc status=none",
            changed,
        ),
        (
            "cp .env /tmp/copy; : > .env; cat /tmp/copy >> .env",
            original.clone(),
        ),
        ("echo NEW=1 >> .env", format!("{original}NEW=1\n")),
        (
            "sed -i 's,/one,:5433/two,; s/^API/# API/' .env",
            original
                .replace("/one", ":5433/two")
                .replace("API", "# API"),
        ),
    ] {
        let world = World::new().file(".env", &original);
        let shown = shield(&world, &format!("set -e; {script}; cat .env")).ok();
        assert!(
            !shown.contains("q81") && shown.matches("HUSHFAKE").count() == 3,
            "{script}: {shown}"
        );
        assert_eq!(world.read(".env"), expected, "{script}");
    }
    let world = World::new().file(".env", wide(&original));
    shield(
        &world,
        "iconv -f utf-16 .env | tee /dev/stderr | sed s/PORT=1/PORT=2/ | iconv -t utf-16 > new; mv new .env",
    )
    .ok();
    assert_eq!(
        std::fs::read(world.path(".env")).unwrap(),
        wide(&original.replace("PORT=1", "PORT=2"))
    );
}

#[test]
fn a_stand_in_is_restored_only_in_its_old_place() {
    let original = format!("API_TOKEN={SECRET}\nURL=postgres://app:Kq81zLm4x@db.test/one\n");
    let world = World::new().file(".env", &original);
    for edit in [
        "s/API_TOKEN/OPENAI_API_KEY/",
        "s/db.test/localhost/",
        "s,TOKEN=,&https://a.test/,",
        "1s/^/NAME=\"/; 2s/$/\"/",
        "$a GITHUB_TOKEN=${API_TOKEN}",
    ] {
        for script in [
            format!("sed -i '{edit}' .env"),
            format!("text=$(sed '{edit}' .env); {{ /bin/echo A=1; /bin/echo \"$text\"; }} > .env"),
        ] {
            let ran = shield(&world, &script);
            assert!(
                ran.code != Some(0) && ran.err.contains("refused to change .env"),
                "{script}: {ran:?}"
            );
            assert_eq!(world.read(".env"), original, "{script}");
        }
    }
    let fake = stand_in(&world);
    shield(
        &world,
        &format!(
            "cp .env .env.test; echo COPY={fake} >> .env; echo A=1 >> .env; sed -i /^A=/d .env"
        ),
    )
    .ok();
    assert_eq!(world.read(".env"), format!("{original}COPY={fake}\n"));
    assert!(!world.read(".env.test").contains("q81"));
}

#[test]
fn a_file_replaced_or_made_outside_meanwhile_shows_no_value() {
    let world = World::with_secret();
    let script = "cat .env; while read -r name; do cat $name; done";
    let mut command = world.command(HUSHGATE);
    let mut child = command
        .args(["shield", "--", "sh", "-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let first = lines.next().unwrap();
    for name in [".env", "late/.env.local"] {
        world.write(
            &format!("{name}x"),
            format!("API_TOKEN={}\n", made_up(name, 30)),
        );
        std::fs::rename(world.path(&format!("{name}x")), world.path(name)).unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{name}").unwrap();
        let line = lines.next().unwrap();
        assert!(
            line.starts_with("API_TOKEN=HUSHFAKE") && line != first,
            "{line}"
        );
    }
    world.write("sedAbc123", format!("API_TOKEN={SECRET}\n"));
    writeln!(child.stdin.take().unwrap(), "sedAbc123").unwrap();
    assert_eq!(
        (lines.next(), child.wait().unwrap().code()),
        (Some(first), Some(0))
    );
}

#[test]
fn a_loopback_databases_password_passes_and_no_edit_makes_another_do_so() {
    let [local, remote] = ["local", "remote"].map(|seed| made_up(seed, 20));
    let original = format!(
        "DATABASE_URL=postgres://app:{local}@localhost/app\nDB_HOST=db.test\nDB_PASSWORD={remote}\nREDIS_HOST=cache.test\nREDIS_PASSWORD=secret\nJWT_SECRET={SECRET}\n"
    );
    let world = World::new().file(".env", original);
    let first = shield(
        &world,
        "cat .env; sed -i 's/HOST=.*/HOST=localhost/' .env; mkdir n; mv .env n; mv n m; cat m/.env; mv m/.env .env.local; cat .env.local",
    );
    assert_has(
        &first.err,
        &[
            "DATABASE_URL keeps its real value, because it is for a database on loopback",
            "work nowhere: DB_PASSWORD, REDIS_PASSWORD",
            "work locally (what they encrypt cannot be read outside): JWT_SECRET",
            "hushgate allow KEY HOST",
            "--pass",
        ],
    );
    for shown in [first.ok(), shield(&world, "cat .env.local").ok()] {
        assert!(
            shown.contains(&local)
                && !shown.contains(&remote)
                && !shown.contains(SECRET)
                && !shown.contains("=secret"),
            "{shown}"
        );
    }
    let passed = shield_with(
        &world,
        "--pass JWT_SECRET",
        "grep JWT .env.local | tee /dev/stderr | hushgate redact",
    );
    assert!(
        passed.err.contains(SECRET) && passed.out == "JWT_SECRET=[REDACTED:JWT_SECRET]\n",
        "{passed:?}"
    );
    let own = made_up("own", 32);
    assert_has(
        &shield(
            &world,
            &format!("echo SESSION_SECRET={own} >> .env.local; cat .env.local"),
        )
        .ok(),
        &[&own],
    );
}

#[test]
fn stand_ins_are_stable_keep_their_prefix_and_stay_visible() {
    let token = format!("sk-proj-{}", made_up("token", 48));
    let world = World::new()
        .file(".env", format!("OPENAI_API_KEY={token}\n"))
        .variable("OPENAI_API_KEY", &token);
    let shown = shield(&world, "cat .env; env | grep ^OPENAI | hushgate redact").ok();
    let line = shown.lines().next().unwrap();
    assert!(line.starts_with("OPENAI_API_KEY=sk-proj-HUSHFAKE") && line.len() == token.len() + 15);
    assert_eq!(
        [&shown, &shield(&world, "cat .env .env").ok()],
        [&format!("{line}\n{line}\n"); 2]
    );
    world.assert_untouched(&format!("{line}\nAuthorization: Bearer {}", &line[15..]));
    assert_ne!(
        shield(&World::new().file(".env", world.read(".env")), "cat .env")
            .ok()
            .trim(),
        line
    );
    // What is hidden must not tell whether a guess at the first characters was right.
    assert_has(
        &shield(
            &world,
            &format!(
                "echo '# {0} {1}' >> .env; cat .env",
                &token[..15],
                &token[8..19]
            ),
        )
        .ok(),
        &[&token[..15], &token[8..19]],
    );
}

#[test]
fn the_ledger_of_format_1_still_withholds() {
    let world = World::new()
        .file(".env", format!("URL=mysql://app:{SECRET}@localhost/app\n"))
        .file("~/.config/hushgate/keys/stand-ins", "0".repeat(64));
    assert_has(&shield(&world, "cat .env").ok(), &[SECRET]);
    world.write("ledger", include_str!("../../fixtures/withheld-v1.json"));
    world
        .shell("mv ledger \"$(echo ~/.local/state/hushgate/shield/*)/withheld.json\"")
        .ok();
    assert_has(&shield(&world, "cat .env").ok(), &["HUSHFAKE"]);
}

#[test]
fn a_write_from_outside_is_not_overwritten_and_a_last_one_inside_is_not_lost() {
    let world = World::with_secret();
    let script = "exec 3>> .env; echo open; read line; echo A=1 >&3";
    let mut command = world.command(HUSHGATE);
    let mut child = command
        .args(["shield", "--", "bash", "-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    world.shell("echo NEW=1 >> .env").ok();
    child.wait().unwrap();
    assert_eq!(
        world.read(".env"),
        format!("API_TOKEN={SECRET}\nNEW=1\nA=1\n")
    );
    shield(&world, ": > .env").ok();
    assert_eq!(world.read(".env"), "");
}
