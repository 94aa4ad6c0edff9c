//! The real Claude Code, with a scripted model that answers at once.

#[path = "../../tests/suite/claude/model.rs"]
mod model;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::json;

use crate::project::{HUSHGATE, Project};
use crate::speed::median;

const CALLS: usize = 50;

fn session(project: &Project, is_protected: bool) -> f64 {
    let step = |number: usize| match number % 2 {
        0 => ("Bash", json!({"command": format!("head -{} .env; ls", 20 + number)})),
        _ => ("Read", json!({"file_path": project.path(".env"), "offset": number, "limit": 20})),
    };
    let script = Arc::new(Mutex::new(model::Script { steps: (0..CALLS).map(step).collect(), ..Default::default() }));
    let platform = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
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
    assert!(command.env("HOME", project.outside("")).output().unwrap().status.success());
    let (seconds, script) = (start.elapsed().as_secs_f64(), script.lock().unwrap());
    assert!(
        script.steps.is_empty()
            && script.requests.iter().any(|(_, body)| body.contains(&project.secrets[0])) != is_protected
    );
    seconds
}

pub fn slowdown() {
    let projects = [Project::new(50), Project::new(50)];
    assert!(
        projects[1]
            .command(HUSHGATE, &["init", "--agent", "claude", "--yes"])
            .env("HOME", projects[1].outside(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut times = [Vec::new(), Vec::new()];
    (0..14).for_each(|turn| times[turn % 2].push(session(&projects[turn % 2], turn % 2 == 1)));
    let [without, with] = times.map(median);
    let each = (with - without) * 1e3 / CALLS as f64;
    println!(
        "Claude Code, {CALLS} tool calls: {with:.2} s; without {without:.2} s; {:.0}% slower, {each:.0} ms a call (target: at most 5%)",
        (with / without - 1.0) * 100.0
    );
}
