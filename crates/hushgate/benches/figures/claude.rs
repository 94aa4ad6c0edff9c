//! The real Claude Code, with a scripted model.

#[path = "../../tests/suite/claude/model.rs"]
mod model;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::project::{HUSHGATE, Project};
use crate::speed::median;

const CALLS: usize = 50;

fn session(project: &Project, is_protected: bool, delay: Duration) -> f64 {
    let step = |number: usize| match number % 2 {
        0 => (
            "Bash",
            json!({"command": format!("head -{} .env; ls", 20 + number)}),
        ),
        _ => (
            "Read",
            json!({"file_path": project.path(".env"), "offset": number, "limit": 20}),
        ),
    };
    let script = Arc::new(Mutex::new(model::Script {
        steps: (0..CALLS).map(step).collect(),
        delay,
        ..Default::default()
    }));
    let platform = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "x64"
    };
    let client = format!(
        "{}/../../tools/node_modules/@anthropic-ai/claude-code-linux-{platform}/claude",
        env!("CARGO_MANIFEST_DIR")
    );
    let mut command = project.command(&client, &["-p", "go", "--allowedTools", "Bash,Read"]);
    command.envs([
        ("ANTHROPIC_BASE_URL", &*model::serve(script.clone())),
        ("ANTHROPIC_API_KEY", "made-up"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ]);
    let start = Instant::now();
    assert!(
        command
            .env("HOME", project.outside(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let (seconds, script) = (start.elapsed().as_secs_f64(), script.lock().unwrap());
    assert!(
        script.steps.is_empty()
            && script
                .requests
                .iter()
                .any(|(_, body)| body.contains(&project.secrets[0]))
                != is_protected
    );
    seconds
}

pub fn slowdown() {
    let projects = [50; 3].map(Project::new);
    // The least that any tool which checks results could cost.
    let idle = json!({"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "/bin/true", "args": []}]}]}});
    std::fs::create_dir(projects[2].outside(".claude")).unwrap();
    std::fs::write(
        projects[2].outside(".claude/settings.json"),
        idle.to_string(),
    )
    .unwrap();
    assert!(
        projects[1]
            .command(HUSHGATE, &["init", "--agent", "claude", "--yes"])
            .env("HOME", projects[1].outside(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut times = [const { Vec::new() }; 3];
    (0..21)
        .map(|turn| turn % 3)
        .for_each(|at| times[at].push(session(&projects[at], at == 1, Duration::ZERO)));
    let [without, with, idle] = times.map(median);
    let (each, slower) = (
        (with - without) * 1e3 / CALLS as f64,
        |with: f64, without: f64| (with / without - 1.0) * 100.0,
    );
    println!(
        "Claude Code, {CALLS} tool calls: {with:.2} s; without {without:.2} s; {:.0}% slower, {each:.0} ms a call (target: at most 5%)",
        slower(with, without)
    );
    println!(
        "Claude Code, with only /bin/true as a hook: {idle:.2} s; {:.0}% slower",
        slower(idle, without)
    );
    let [without, with] = [0, 1].map(|at| session(&projects[at], at == 1, Duration::from_secs(1)));
    println!(
        "Claude Code, with a model that takes a second: {with:.1} s; without {without:.1} s; {:.1}% slower",
        slower(with, without)
    );
}
