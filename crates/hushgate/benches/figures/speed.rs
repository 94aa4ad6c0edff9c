//! Whole processes, taking turns with what they are compared to, so that both meet the same machine.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use serde_json::json;

use crate::project::{HUSHGATE, Project};

type Corpus = [(PathBuf, String)];

/// The median seconds of each command.
pub fn race<const N: usize>(mut commands: [Command; N], input: &Path, rounds: usize) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            command
                .stdin(File::open(input).unwrap())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let start = Instant::now();
            assert!(command.status().unwrap().success());
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.map(median)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// A figure of the kernel's on a running process.
pub fn megabytes(process: &Child, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let kibibytes: f64 = status
        .split(field)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse().ok())
        .unwrap();
    kibibytes * 1024.0 / 1e6
}

/// Checks that the command does the work that is being timed.
fn assert_masks(mut command: Command, input: &Path, secret: &str) {
    let output = command.stdin(File::open(input).unwrap()).output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    assert!(output.contains("[REDACTED:SERVICE_0_API_KEY]") && !output.contains(secret));
}

fn joined(corpus: &Corpus, project: &Project) -> String {
    corpus
        .iter()
        .map(|(_, text)| text.as_str())
        .chain([" ", &project.secrets[0], "\n"])
        .collect()
}

pub fn hook(corpus: &Corpus) {
    hook_in(corpus, &Project::new(50), "50 secrets");
    let project = Project::new(200);
    assert!(
        project
            .command(HUSHGATE, &["secret", "import", ".env"])
            .output()
            .unwrap()
            .status
            .success()
    );
    std::fs::remove_file(project.path(".env")).unwrap();
    hook_in(corpus, &project, "200 stored secrets");

    let project = Project::large();
    let deep = project.secrets.last().unwrap();
    let input = project.write("deep.txt", deep.clone());
    let mut redact = project.command(HUSHGATE, &["redact"]);
    let start = Instant::now();
    let output = redact.stdin(File::open(input).unwrap()).output().unwrap();
    assert!(output.stdout.starts_with(b"[REDACTED:"));
    println!(
        "the first search of 100,000 files: {:.0} ms",
        start.elapsed().as_secs_f64() * 1e3
    );
    hook_in(corpus, &project, "50 secrets, 100,000 files");
}

fn hook_in(corpus: &Corpus, project: &Project, secrets: &str) {
    let source = corpus
        .iter()
        .find(|(path, text)| path.extension().is_some_and(|end| end == "py") && text.len() > 4096);
    let stdout = format!(
        "{} {}\n",
        source.unwrap().1.chars().take(4062).collect::<String>(),
        project.secrets[0]
    );
    let response = json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false});
    let payload = json!({"hook_event_name": "PostToolUse", "session_id": "1", "cwd": project.path(""), "tool_name": "Bash", "tool_input": {"command": "cat app.py"}, "tool_response": response});
    let input = project.write("payload.json", payload.to_string());
    let hook = || project.command(HUSHGATE, &["hook", "claude", "PostToolUse"]);
    assert_masks(hook(), &input, &project.secrets[0]);
    let [hook, nothing] = race([hook(), project.command("/bin/true", &[])], &input, 1001)
        .map(|seconds| seconds * 1e3);
    println!(
        "hook, 4 KB, {secrets}: {hook:.2} ms; /bin/true {nothing:.2} ms; {:.1} times (target: at most 4 with 50, and 6 with 200)",
        hook / nothing
    );
}

pub fn guard() {
    let project = Project::new(50);
    let commands = [
        (
            "an ordinary command",
            "git status --short && cargo test 2>&1 | tail -20",
            false,
        ),
        (
            "a request",
            "curl -s https://api.example.com/items | jq .",
            false,
        ),
        (
            "a refusal",
            "curl -H \"Authorization: Bearer $SERVICE_0_API_KEY\" https://api.example.com | jq .",
            true,
        ),
    ];
    for (what, command, is_stopped) in commands {
        let payload = json!({"session_id": "1", "cwd": project.path(""), "tool_name": "Bash", "tool_input": {"command": command}});
        let input = project.write("payload.json", payload.to_string());
        let hook = || project.command(HUSHGATE, &["hook", "claude", "PreToolUse"]);
        assert_eq!(
            hook()
                .stdin(File::open(&input).unwrap())
                .output()
                .unwrap()
                .stdout
                .is_empty(),
            !is_stopped
        );
        let [hook, nothing] = race([hook(), project.command("/bin/true", &[])], &input, 1001);
        println!(
            "guard, {what}: {:.2} ms; {:.1} times /bin/true (target: at most 6)",
            hook * 1e3,
            hook / nothing
        );
    }
}

fn on_one_core(project: &Project) -> Command {
    project.command("taskset", &["--cpu-list", "0", HUSHGATE, "redact"])
}

pub fn throughput(corpus: &Corpus) {
    let [few, project, many] = [10, 100, 1000].map(Project::new);
    let input = project.write("corpus.txt", joined(corpus, &project));
    project.write("values.txt", project.secrets.join("\n"));
    assert_masks(on_one_core(&project), &input, &project.secrets[0]);
    let grep = project.command("rg", &["-j1", "-c", "-F", "-f", "values.txt", "corpus.txt"]);
    let megabytes = input.metadata().unwrap().len() as f64 / 1e6;
    let commands = [
        on_one_core(&project),
        grep,
        on_one_core(&few),
        on_one_core(&many),
    ];
    let [one, grep, few, many] = race(commands, &input, 7).map(|seconds| megabytes / seconds);
    println!(
        "redact, one thread, 100 secrets: {one:.0} MB/s; rg {grep:.0} MB/s; {:.2} times as fast (target: at least 2)",
        one / grep
    );

    println!(
        "redact, 1,000 secrets: {many:.0} MB/s; 10 secrets {few:.0} MB/s; {:.2} times the time (target: at most 2)",
        few / many
    );
}

pub fn worst_inputs() {
    let project = Project::new(100);
    let near_misses = project
        .secrets
        .iter()
        .filter(|secret| secret.len() > 12)
        .map(|secret| format!("{}# ", &secret[secret.len() - 11..]));
    let units = [
        ("near misses of values", near_misses.collect()),
        (
            "near misses of shapes and names",
            "ghp_short sk-a-b-c-d-e-f-g-h-i-j api_key = next_token; password: x https://u@h mysql -p -px ".to_owned(),
        ),
        ("a credential on every line", format!("password = \"{}\"\n", crate::project::random(5001, 12))),
        ("one endless line", crate::project::random(5000, 1 << 16)),
        ("dense colour codes", "\x1b[31ma\x1b[0m\x1b[1;32mb".to_owned()),
        ("dense escapes", r"%41\u0042&amp;\n".to_owned()),
    ];
    for (what, unit) in units {
        let [small, large] = [16_000_000, 64_000_000].map(|size| {
            let input = project.write("worst.txt", unit.repeat(size / unit.len()));
            size as f64 / 1e6 / race([on_one_core(&project)], &input, 3)[0]
        });
        println!(
            "redact, {what}: {large:.0} MB/s on 64 MB, and {small:.0} on 16 MB (target: linear, and at least 50)"
        );
    }
}

pub fn memory(corpus: &Corpus) {
    let project = Project::new(100);
    let text = joined(corpus, &project);
    let mut child = project
        .command(HUSHGATE, &["redact"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    (0..1_000_000_000usize.div_ceil(text.len()))
        .for_each(|_| input.write_all(text.as_bytes()).unwrap());
    let peak = megabytes(&child, "VmHWM:");
    drop(input);
    assert!(child.wait().unwrap().success());
    println!("redact, 1 GB stream: peak memory {peak:.1} MB (target: under 32)");
}
