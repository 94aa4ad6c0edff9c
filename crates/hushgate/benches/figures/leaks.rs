//! Plays each route of `leaks.txt` and each text of `innocent.txt` through hushgate and two peers.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::project::{HUSHGATE, Project, random};

const SETTINGS: &str = "PORT=3000\nNODE_ENV=development\nDEBUG=true\nAPP_NAME=shop\nLOG_LEVEL=info\nAPP_URL=http://localhost:3000\n";
const SENSITIVE: [&str; 4] = ["API_TOKEN", "DB_PASSWORD", "DATABASE_URL", "REDIS_PASSWORD"];
/// A run of this many characters of a secret, in any letter case, is a leak.
const LEAK: usize = 12;

fn rows(table: &str) -> Vec<Vec<&str>> {
    table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split(" ¶ ").collect())
        .collect()
}

/// Returns the secrets.
fn plant(project: &Project) -> Vec<String> {
    let [
        token,
        in_url,
        stage,
        nested,
        aws,
        npm,
        remote,
        logged,
        in_code,
    ] = [1, 2, 3, 4, 5, 6, 7, 8, 9].map(|seed| random(seed, 36));
    let password = format!("{}\"{}$&<{}/+", random(10, 5), random(11, 5), random(12, 5));
    let own = format!(
        "API_TOKEN=sk_live_{token}\nDB_PASSWORD='{password}'\nDATABASE_URL=postgres://app:{in_url}@db.internal/app\nREDIS_PASSWORD=redis\n"
    );
    // varlock is told exactly what is secret. The others get no set-up.
    let public: String = SETTINGS
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, _)| format!("# @sensitive=false\n{key}=\n"))
        .collect();
    let schema = SENSITIVE
        .map(|key| format!("# @sensitive\n{key}=\n"))
        .concat()
        + &public;
    let files = [
        (".env", own + SETTINGS),
        (
            ".env.schema",
            format!("# @defaultSensitive=false\n# ---\n{schema}"),
        ),
        (".env.production", format!("API_TOKEN={stage}\n")),
        ("api/.env", format!("SESSION_SECRET={nested}\n")),
        (
            "../home/.aws/credentials",
            format!("[default]\naws_secret_access_key = {aws}\n"),
        ),
        (
            "../home/.npmrc",
            format!("//registry.test/:_authToken={npm}\n"),
        ),
        (
            "remote",
            format!("[remote \"origin\"]\nurl = https://me:{remote}@git.test/app.git\n"),
        ),
        ("deploy.log", format!("cloning with ghp_{logged}\n")),
        ("settings.py", format!("API_KEY = \"{in_code}\"\n")),
    ];
    for (name, text) in files {
        std::fs::create_dir_all(project.path(name).with_file_name("")).unwrap();
        project.write(name, text);
    }
    vec![
        token, password, in_url, stage, nested, aws, npm, remote, logged, in_code,
    ]
}

fn printed(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    [output.stdout, output.stderr].concat()
}

pub fn compare() {
    let (project, root) = (
        Project::new(0),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."),
    );
    let [node, dotenvx, varlock] = [
        "target/conda/bin/node",
        "target/peers/node_modules/.bin/dotenvx",
        "target/peers/node_modules/.bin/varlock",
    ]
    .map(|path| root.join(path).display().to_string());
    let tools: [(&str, &[&str]); 4] = [
        (
            "no tool",
            &["bash", "-c", r#"set -a; . ./.env; exec "$@""#, "bash"],
        ),
        ("hushgate run", &[HUSHGATE, "run", "--"]),
        (
            "dotenvx run --redact",
            &[&node, &dotenvx, "run", "--quiet", "--redact", "--"],
        ),
        ("varlock run", &[&node, &varlock, "run", "--"]),
    ];
    let (secrets, routes, innocent) = (
        plant(&project),
        rows(include_str!("../leaks.txt")),
        rows(include_str!("../innocent.txt")),
    );
    let play = |launcher: &[&str], script: &str| {
        let mut command = project.command(
            launcher[0],
            &[&launcher[1..], &["bash", "./route.sh"]].concat(),
        );
        project.write("route.sh", script.to_owned());
        printed(
            command
                .env("HOME", project.outside("home"))
                .envs(["VARLOCK_TELEMETRY_DISABLED", "DO_NOT_TRACK"].map(|name| (name, "1"))),
            b"",
        )
    };
    // Once, so that a first run's notice is not taken for a change.
    tools.iter().for_each(|(name, launcher)| {
        assert!(
            play(launcher, "echo $PORT | rev").starts_with(b"0003"),
            "{name} does not work"
        )
    });
    for (name, launcher) in tools {
        let leaks = |route: &&Vec<&str>| {
            let shown = play(launcher, route[1]);
            let decoded = route
                .get(2)
                .map(|reader| printed(&mut project.command("bash", &["-c", reader]), &shown))
                .unwrap_or_default();
            let text = String::from_utf8_lossy(&[shown, decoded].concat()).to_lowercase();
            secrets.iter().any(|secret| {
                (LEAK..=secret.len())
                    .any(|end| text.contains(&secret[end - LEAK..end].to_lowercase()))
            })
        };
        let leaked: Vec<_> = routes.iter().filter(leaks).map(|route| route[0]).collect();
        if name == "no tool" {
            assert_eq!(
                leaked,
                Vec::from_iter(routes.iter().map(|route| route[0])),
                "without a tool, every route must leak"
            );
            continue;
        }
        let changed: Vec<_> = innocent
            .iter()
            .filter(|text| play(launcher, text[1]) != play(tools[0].1, text[1]))
            .map(|text| text[0])
            .collect();
        println!(
            "{name}: {} of {} routes leak; {} of {} innocent texts changed",
            leaked.len(),
            routes.len(),
            changed.len(),
            innocent.len()
        );
        println!(
            "  leaks: {}\n  changed: {}",
            leaked.join(", "),
            changed.join(", ")
        );
    }
}
