//! What the MCP server costs a client that starts it for every session.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::project::{HUSHGATE, Project};
use crate::speed::{median, megabytes};

pub fn start_and_idle() {
    let project = Project::new(50);
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
    let run = json!({"name": "run_with_env", "arguments": {"project_dir": project.path(""), "command": "echo $SERVICE_0_API_KEY"}});
    let (mut server_times, mut node_times, mut idle) = (Vec::new(), Vec::new(), 0f64);
    for _ in 0..51 {
        let start = Instant::now();
        let mut server = project
            .command(HUSHGATE, &["mcp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut replies) = (
            server.stdin.take().unwrap(),
            BufReader::new(server.stdout.take().unwrap()).lines(),
        );
        let mut ask = |method: &str, params| {
            let request =
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
            input.write_all(format!("{request}\n").as_bytes()).unwrap();
            replies.next().unwrap().unwrap()
        };
        assert!(ask("initialize", &hello).contains("serverInfo"));
        server_times.push(start.elapsed().as_secs_f64() * 1e3);
        assert!(ask("tools/call", &run).contains("[REDACTED:SERVICE_0_API_KEY]"));
        idle = idle.max(megabytes(&server, "VmRSS:"));
        drop(input);
        assert!(server.wait().unwrap().success());

        let start = Instant::now();
        assert!(
            project
                .command("node", &["-e", "0"])
                .status()
                .unwrap()
                .success()
        );
        node_times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    let (server, node) = (median(server_times), median(node_times));
    println!(
        "mcp, start to first reply: {server:.1} ms; node -e 0 {node:.1} ms; {:.2} times (target: at most 0.5)",
        server / node
    );
    println!("mcp, idle after a call: {idle:.1} MB (target: under 15)");
}
