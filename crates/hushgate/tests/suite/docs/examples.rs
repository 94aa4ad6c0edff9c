//! Runs each `sh` block of the README and the docs, and reads each `toml` block as a config.

use serde_json::json;

use super::{blocks, pages};
use crate::guests::{sshd, world};
use crate::servers::{Daemon, forge};
use crate::world::{SECRET, World};

/// Stands in for the person who answers, and for programs that are not the subject.
const PRELUDE: &str = r#"set -eo pipefail
    hushgate() {
        case $1 in
        init | allow | publish | unseal) command hushgate "$@" --yes ;;
        redact) command hushgate "$@" ;;
        *) echo true | command hushgate "$@" ;;
        esac
    }
    sudo() { "$@" --root sudo; }
"#;

/// Returns the text of each block of `page` that is in `language`.
fn texts<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let blocks = blocks(page).into_iter();
    blocks
        .filter(|block| block.language == language)
        .map(|block| block.text)
        .collect()
}

/// Makes a world with all that the examples refer to.
fn stage(page: &str) -> (World, [Daemon; 2]) {
    let world = world()
        .file(".env", format!("API_KEY={SECRET}\n"))
        .file("../bin/npm", "#!/bin/sh\n")
        .file("../bin/docker", "#!/bin/sh\n");
    let hosts = ["github.com", "git.drupalcode.org", "api.example.com"];
    let daemons = [
        forge(
            &world,
            &hosts,
            &["acme/app", "project/demo", "issue/demo-7"],
        ),
        sshd(&world),
    ];
    let certificate = world.path("../forge/cert.pem");
    let world = world
        .variable("SSL_CERT_FILE", &certificate)
        .variable("CURL_CA_BUNDLE", &certificate)
        .variable("OPENAI_API_KEY", crate::world::made_up("key", 30));
    world.write(
        "~/.config/hushgate/config.toml",
        format!("allow_private = {hosts:?}\n"),
    );
    world.write("~/.config/sandbar/profiles.yaml", "profiles: []");
    world.write(
        "~/.local/share/sandbar/secrets.json",
        r#"{"vms": {"claude": {"A": "1"}}}"#,
    );
    world.write("../bin/claude", "#!/bin/sh\n[ $# = 0 ] || echo 2.1.358\n");
    world.write(
        "../bin/ssh",
        world
            .read("../bin/ssh")
            .replace("ssh -F", "ssh -l guest -F"),
    );
    let set_up = match page {
        "guests.md" => "",
        "troubleshooting.md" => "hushgate init --yes",
        "publish.md" => {
            "hushgate guest create vm --repo https://git.drupalcode.org/project/demo
             hushgate guest shell vm -- sh -c 'cd git.*/*/demo; touch new; git add new; git commit -qm New'"
        }
        _ => "limactl create --tty=false --name claude",
    };
    world.shell(set_up).ok();
    (world, daemons)
}

#[test]
fn every_example_works() {
    let mut count = 0;
    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        for config in texts(&page, "toml") {
            hushgate_core::Config::parse(config).unwrap();
        }
        let examples = texts(&page, "sh").concat();
        let mut script = String::new();
        // The guide has a test of its own, which also checks the output.
        if examples.is_empty() || path.ends_with("guide.md") {
            continue;
        }
        let (world, _daemons) = stage(path.file_name().unwrap().to_str().unwrap());
        // The scripts build hushgate, and scripts/test-packages tries the ways to install it.
        for line in examples.lines().filter(|line| {
            !["scripts/", "cargo ", "pipx ", "npm "]
                .iter()
                .any(|start| line.starts_with(start))
        }) {
            count += 1;
            if line.starts_with("curl ") {
                let reply = world.hook(
                    "PreToolUse",
                    json!({"tool_name": "Bash", "tool_input": {"command": line}}),
                );
                assert_eq!(reply.is_null(), line.ends_with("# passes"), "{line}");
            } else if line.contains("fish") {
                script += &format!("fish -c '{line}'\n");
            } else {
                script += &format!("{line}\n");
            }
        }
        let ran = crate::world::Ran::of(
            world
                .command("bash")
                .args(["-c", &format!("{PRELUDE}{script}")]),
            "typed",
        );
        assert_eq!(
            ran.code,
            Some(0),
            "{}: {}{}",
            path.display(),
            ran.out,
            ran.err
        );
    }
    assert!(count >= 30, "{count}");
}
