//! What the shield adds: to a start, to a toolchain's programs, and to a request.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::project::{HUSHGATE, Project};
use crate::speed::{median, megabytes, race};

const CURL: &str = r#". ./.env; curl -sS -H "Authorization: Bearer $SERVICE_0_API_KEY""#;

fn pair(project: &Project, script: &str) -> [Command; 2] {
    let mut both = [
        project.command(HUSHGATE, &["shield", "--", "bash", "-ec", script]),
        project.command("bash", &["-ec", script]),
    ];
    for command in &mut both {
        command.env("XDG_CONFIG_HOME", project.outside("config"));
        command.envs(
            ["SSL_CERT_FILE", "CURL_CA_BUNDLE"].map(|name| (name, project.outside("cert.pem"))),
        );
    }
    both
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn start() {
    let (project, nothing) = (Project::new(50), Path::new("/dev/null"));
    let [inside, outside] = race(pair(&project, "true"), nothing, 101);
    println!(
        "shield, added to a start, 50 secrets: {:.1} ms (target: under 50)",
        (inside - outside) * 1e3
    );
    let large = Project::large();
    let [inside, _] = race(pair(&large, "true"), nothing, 21);
    println!(
        "shield, a whole start, 100,000 files: {:.1} ms (target: under 100)",
        inside * 1e3
    );
    drop(large);
    toolchain(&project);
}

/// Times programs from a folder outside the project, which the shield serves through a view of its own.
fn toolchain(project: &Project) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../target/conda")
        .canonicalize()
        .unwrap();
    let folder = folder.to_str().unwrap();
    for (what, script) in [
        ("starting Node once", "bin/node -e 0"),
        (
            "starting Node 20 times",
            "for n in $(seq 20); do bin/node -e 0; done",
        ),
        (
            "importing botocore 5 times",
            "for n in $(seq 5); do bin/python3 -c 'import botocore.session'; done",
        ),
    ] {
        let script = script.replace("bin/", &format!("{folder}/bin/"));
        let mut shielded = project.command(
            HUSHGATE,
            &["shield", "--read", folder, "--", "bash", "-ec", &script],
        );
        shielded.env("XDG_CONFIG_HOME", project.outside("config"));
        let [inside, outside] = race(
            [shielded, project.command("bash", &["-ec", &script])],
            Path::new("/dev/null"),
            5,
        );
        println!(
            "shield, {what}: {inside:.2} s; outside {outside:.2} s; {:.1} times",
            inside / outside
        );
    }
}

pub fn broker() {
    let (project, tools) = (
        Project::new(50),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools"),
    );
    let issued = rcgen::generate_simple_self_signed(["api.test".to_owned()]).unwrap();
    std::fs::create_dir_all(project.outside("config/hushgate")).unwrap();
    let config = "[keys.SERVICE_0_API_KEY]\nhosts = ['api.test']".to_owned();
    for (name, text) in [
        ("cert.pem", issued.cert.pem()),
        ("key.pem", issued.signing_key.serialize_pem()),
        ("config/hushgate/config.toml", config),
    ] {
        std::fs::write(project.outside(name), text).unwrap();
    }
    std::fs::write("/etc/hosts", "127.0.0.1 localhost\n127.0.0.2 api.test\n").unwrap();
    let mut server = Command::new("node")
        .arg(tools.join("api-server.mjs"))
        .arg("127.0.0.2")
        .arg(project.outside(""))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(server.stdout.take().unwrap())
        .read_line(&mut String::new())
        .unwrap();

    for version in ["1.1", "2"] {
        let mut commands = pair(
            &project,
            &format!(
                "{CURL} --http{version} -w ' %{{time_total}}\\n' 'https://api.test/quiet?[1-1000]'"
            ),
        );
        let mut times = [Vec::new(), Vec::new()];
        for side in (0..10).map(|turn| turn % 2) {
            times[side].extend(
                output(&mut commands[side])
                    .lines()
                    .map(|line| line.strip_prefix("ok ").unwrap().parse::<f64>().unwrap() * 1e3),
            );
        }
        let [brokered, direct] = times.map(median);
        println!(
            "broker, a kept-alive HTTP/{version} request: {brokered:.3} ms; direct {direct:.3} ms; {:.2} times (target: at most 2)",
            brokered / direct
        );
    }

    // The server ends the streams only on the signal, which is sent once all have delivered an event.
    let streams = format!(
        "for n in $(seq 200); do {CURL} -N -m 100 https://api.test/events & done | {{ grep -m 200 -c HUSHFAKE; curl -s https://api.test/signal >&2; cat > /dev/null; }}"
    );
    println!(
        "broker, streams open at once: {} (target: 200)",
        output(&mut pair(&project, &streams)[0]).trim()
    );

    let [mut download, _] = pair(
        &project,
        &format!(
            "{CURL} -o /dev/null -w '%{{size_download}} %{{speed_download}}\\n' 'https://api.test/big?count=1000'; read -r || true"
        ),
    );
    let (mut shield, mut line) = (
        download
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
        String::new(),
    );
    BufReader::new(shield.stdout.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let figures: Vec<f64> = line
        .split_whitespace()
        .map(|figure| figure.parse::<f64>().unwrap() / 1e6)
        .collect();
    println!(
        "broker, a download of {:.0} MB at {:.0} MB/s: peak memory {:.1} MB (target: under 64)",
        figures[0],
        figures[1],
        megabytes(&shield, "VmHWM:")
    );
    assert!(shield.wait().unwrap().success());
    server.kill().and_then(|()| server.wait()).unwrap();
}
