//! `hushgate run` behaves like the command itself, but for the masking.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::streams::read_until;
use crate::world::{MARKER, SECRET, World, assert_has};

#[test]
fn passes_on_input_and_status_and_keeps_the_outputs_apart() {
    let ran = World::with_secret().pipe(
        &[
            "run",
            "sh",
            "-c",
            "cat; echo $API_TOKEN; echo ${#API_TOKEN} $API_TOKEN >&2; exit 7",
        ],
        "in\n",
    );
    assert_eq!(
        (ran.code, ran.out, ran.err),
        (Some(7), format!("in\n{MARKER}\n"), format!("20 {MARKER}\n"))
    );
}

#[test]
fn a_failing_command_under_the_shell_prefix_is_masked_and_keeps_its_status() {
    let world = World::with_secret().variable("API_TOKEN", SECRET);
    let ran = world.hushgate(&[
        "hook",
        "claude",
        "shell",
        "sh -c 'echo \"$API_TOKEN\"; exit 1'",
    ]);
    assert_eq!((ran.code, ran.out), (Some(1), format!("{MARKER}\n")));
}

#[test]
fn outputs_that_share_a_destination_stay_in_order() {
    let merged = World::new()
        .shell("hushgate run -- sh -c 'for n in 1 2 3; do echo out; echo err >&2; done' 2>&1");
    assert_eq!(merged.ok(), "out\nerr\n".repeat(3));
}

#[test]
fn signals_reach_the_child_and_its_death_is_passed_on() {
    let world = World::new();
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::USR1] {
        let start = |script: &str| {
            let mut child = world
                .command("hushgate")
                .args(["run", "sh", "-c", script])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            read_until(child.stdout.as_mut().unwrap(), "ready\n");
            kill_process(Pid::from_child(&child), signal).unwrap();
            child.wait().unwrap()
        };
        assert_eq!(
            start("trap 'exit 9' TERM HUP INT USR1; echo ready; for n in $(seq 600); do sleep 0.1; done").code(),
            Some(9)
        );
        assert_eq!(
            start("echo ready; exec sleep 60").signal(),
            Some(signal.as_raw())
        );
    }
    assert_eq!(
        world
            .shell("hushgate run yes | head -1; echo ${PIPESTATUS[0]}")
            .ok(),
        "y\n141\n"
    );
}

#[test]
fn the_child_gets_a_terminal_and_is_still_masked() {
    let world = World::with_secret();
    let (mut terminal, theirs) = pty_process::blocking::open().unwrap();
    terminal.resize(pty_process::Size::new(31, 97)).unwrap();
    let script = "[ -t 0 -a -t 1 -a -t 2 ] && echo tty; stty size; echo $API_TOKEN >/dev/tty; printf 'Name? '; read name; echo hello $name; exec sleep 60";
    let command = pty_process::blocking::Command::new(crate::world::HUSHGATE)
        .args(["run", "sh", "-c", script]);
    let mut child = command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", &world.home)
        .current_dir(&world.project)
        .spawn(theirs)
        .unwrap();
    assert_eq!(
        read_until(&mut terminal, "Name? "),
        format!("tty\r\n31 97\r\n{MARKER}\r\nName? ")
    );
    terminal.write_all(b"you\r").unwrap();
    assert_eq!(
        read_until(&mut terminal, "hello you\r\n"),
        "you\r\nhello you\r\n"
    );
    terminal.write_all(b"\x03").unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
    assert!(
        rustix::termios::tcgetattr(&terminal)
            .unwrap()
            .local_modes
            .contains(rustix::termios::LocalModes::ECHO)
    );
    assert_eq!(world.run("[ -t 1 ] || echo pipe").ok(), "pipe\n");
}

#[test]
fn a_background_child_does_not_hold_the_command_and_is_still_masked() {
    let world = World::with_secret();
    let script = r#"mkfifo go
        { hushgate run sh -c '(read _ < go; echo $API_TOKEN) & echo started'; echo returned; echo > go; } | cat"#;
    assert_eq!(
        world.shell(script).ok(),
        format!("started\nreturned\n{MARKER}\n")
    );
}

#[test]
fn a_value_that_the_command_itself_saves_is_masked() {
    let world = World::new().file(
        "make",
        "#!/bin/sh\necho first; echo NEW=fakeNew9Xk27Pq >> .env; echo fakeNew9Xk27Pq\n",
    );
    assert_eq!(world.run("./make").ok(), "first\n[REDACTED:NEW]\n");
}

#[test]
fn only_and_env_file_choose_what_is_injected() {
    let world = World::new()
        .file(".env", "A=1\nB=2\n")
        .file(".env.prod", "A=3\nP=4\n")
        .variable("OTHER_TOKEN", SECRET);
    let run = |options: &[&str]| {
        world.hushgate(
            &[
                &["run"],
                options,
                &["--", "sh", "-c", "echo $A,$B,$P,${#OTHER_TOKEN}"],
            ]
            .concat(),
        )
    };
    assert_eq!(run(&[]).ok(), "1,2,,20\n");
    assert_eq!(run(&["--only", "B"]).ok(), ",2,,0\n");
    assert_eq!(run(&["--only", "A,OTHER_TOKEN"]).ok(), "1,,,20\n");
    assert_eq!(run(&["--env-file", ".env.prod"]).ok(), "3,,4,20\n");
    assert_has(&run(&["--only", "P"]).failed(2), &["--env-file .env.prod"]);
    assert_has(
        &run(&["--only", SECRET]).failed(2),
        &["[REDACTED:OTHER_TOKEN] is not set"],
    );
    assert_has(
        &run(&["--env-file", "nope"]).failed(1),
        &["nope: no such file"],
    );
}

#[test]
fn the_environment_wins_over_a_file_with_a_warning() {
    let ran = World::new()
        .file(".env", "PORT=1\nAT=:${PORT}\n")
        .variable("PORT", "2")
        .run("echo $PORT$AT");
    assert_has(&ran.err, &["wins", "PORT"]);
    assert_eq!(ran.ok(), "2:2\n");
}

#[test]
fn wrong_calls_and_missing_programs_have_their_usual_statuses() {
    let world = World::new().file("data", "");
    assert_has(
        &world.hushgate(&["run", "no-such-program"]).failed(127),
        &["no-such-program: command not found"],
    );
    world.hushgate(&["run", "./data"]).failed(126);
    assert_eq!(
        world
            .shell("echo echo ran > data; chmod +x data; hushgate run ./data")
            .ok(),
        "ran\n"
    );
    for call in [
        &["run"][..],
        &["nope"],
        &["hook", "nope"],
        &["init", "--agent", "nope"],
        &[],
    ] {
        world.hushgate(call).failed(2);
    }
}
