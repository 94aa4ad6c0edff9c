//! Signals and job control, each with the shield and without it.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};

use super::shell_in_a_terminal;
use crate::world::{World, assert_has};

/// What a command is started with, without the shield and with it.
const SIDES: [&str; 2] = ["env", "hushgate shield --"];

/// A script that runs as a job of its own, and has printed its first line.
struct Job {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Job {
    fn start(world: &World, side: &str, script: &str) -> Self {
        let mut child = world
            .command("env")
            .arg("--default-signal")
            .args(side.split(' '))
            .args(["bash", "-c", script])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut job = Self { child, output };
        assert_eq!(job.line(), "ready\n");
        job
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    fn wait_until_stopped(&self) {
        let change = waitpid(Some(self.id()), WaitOptions::UNTRACED).unwrap();
        assert!(change.unwrap().1.stopped());
    }
}

/// Waits, without a child process, until a trap ends the script.
const WAIT: &str = "echo ready; while :; do read -t .05; done";

#[test]
fn a_signal_runs_the_trap_and_the_shield_then_ends_in_order() {
    let script =
        format!("trap 'echo PORT=1 >> .env; rm .env.old; exit 7' TERM HUP INT USR1; {WAIT}");
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::USR1] {
        for send in [kill_process, kill_process_group] {
            let world = World::with_secret();
            let before = world.read(".env");
            let old = format!("OLD_TOKEN={}\n", crate::world::made_up("old", 24));
            world.write(".env.old", old);
            let mut job = Job::start(&world, SIDES[1], &script);

            send(job.id(), signal).unwrap();

            let mut told = String::new();
            let mut errors = job.child.stderr.take().unwrap();
            errors.read_to_string(&mut told).unwrap();
            assert_eq!(job.child.wait().unwrap().code(), Some(7), "{signal:?}");
            assert_eq!(world.read(".env"), before + "PORT=1\n");
            assert_has(&told, &["these values left .env.old"]);
        }
    }
}

#[test]
fn a_signal_to_the_whole_job_arrives_once() {
    let script = format!("trap 'echo term' TERM; trap 'echo last; exit' ALRM; {WAIT}");
    for side in SIDES {
        let world = World::with_secret();
        let mut job = Job::start(&world, side, &script);

        // The shield is held back, so that a second signal could not merge with the first.
        if side != SIDES[0] {
            kill_process(job.id(), Signal::STOP).unwrap();
            job.wait_until_stopped();
        }
        kill_process_group(job.id(), Signal::TERM).unwrap();
        assert_eq!(job.line(), "term\n");
        kill_process(job.id(), Signal::CONT).unwrap();
        kill_process(job.id(), Signal::ALARM).unwrap();

        assert_eq!(job.line(), "last\n", "{side}");
        assert!(job.child.wait().unwrap().success());
    }
}

#[test]
fn the_status_tells_which_signal_ended_the_command_and_an_ignored_one_stays_ignored() {
    for side in SIDES {
        let world = World::with_secret();
        let mut job = Job::start(
            &world,
            &format!("nohup {side}"),
            "echo ready; exec sleep 600",
        );

        kill_process(job.id(), Signal::HUP).unwrap();
        kill_process(job.id(), Signal::TERM).unwrap();

        assert_eq!(job.child.wait().unwrap().signal(), Some(15), "{side}");
    }
}

#[test]
fn a_signal_to_the_shield_alone_stops_and_continues_the_command() {
    for side in SIDES {
        let world = World::with_secret();
        let script = format!("trap 'cut -c-9 .env; exit' CONT; {WAIT}");
        let mut job = Job::start(&world, side, &script);

        kill_process(job.id(), Signal::TSTP).unwrap();
        job.wait_until_stopped();
        kill_process(job.id(), Signal::CONT).unwrap();

        assert_eq!(job.line(), "API_TOKEN\n", "{side}");
        assert!(job.child.wait().unwrap().success());
    }
}

#[test]
fn the_shield_wakes_when_the_command_is_continued_from_inside() {
    // A stopped shield serves no file, so all that continues the command is built into the shell.
    let script = "exec 3<&0; (until [[ $(</proc/$$/status) = *stopped* ]]; do :; done
                              read -t .2 <&3; kill -CONT $$) &
                  kill -STOP $$; cut -c-9 .env";
    for side in SIDES {
        let world = World::with_secret();
        let mut job = Job::start(&world, side, &format!("echo ready; {script}"));

        assert_eq!(job.line(), "API_TOKEN\n", "{side}");
        assert!(job.child.wait().unwrap().success());
    }
}

#[test]
fn a_suspended_command_gives_the_prompt_back_and_fg_resumes_it() {
    let ways = [
        ("", "\x1a"),
        ("trap 'cat .env; trap - TSTP; kill -TSTP $$' TSTP", "\x1a"),
        ("kill -TSTP 0", ""),
        ("kill -STOP 0", ""),
        ("kill -STOP $$", ""),
    ];
    for side in SIDES {
        for (way, keys) in ways {
            let (before, after) = if keys.is_empty() {
                ("", way)
            } else {
                (way, "")
            };
            let script = format!(
                "{before}\necho ready\n{after}\n\
                 until read -t .05 line; do :; done; echo got $line $(cut -c-9 .env); exit 7"
            );
            let world = World::with_secret().file("job", script);
            let mut terminal = shell_in_a_terminal(&world);

            terminal.press(&format!("{side} bash job\n"));
            terminal.wait_for("ready").press(keys).wait_for("Stopped");
            terminal
                .press("echo shell $((1 + 1))\n")
                .wait_for("shell 2");
            terminal.press("fg; echo status $?\nthis\n");

            terminal.wait_for("got this API_TOKEN").wait_for("status 7");
        }
    }
}

#[test]
fn a_script_around_the_shield_stops_with_it() {
    for side in SIDES {
        let job = format!("{side} bash -c 'kill -TSTP 0; echo resumed'; echo after $?");
        let world = World::with_secret().file("job", job);
        let mut terminal = shell_in_a_terminal(&world);

        terminal.press("bash job\n").wait_for("Stopped");

        terminal
            .press("fg\n")
            .wait_for("resumed")
            .wait_for("after 0");
    }
}

#[test]
fn a_job_that_reads_in_the_background_waits_for_fg() {
    for side in SIDES {
        let world = World::with_secret().file("job", "read line; echo got $line");
        let mut terminal = shell_in_a_terminal(&world);

        terminal.press(&format!("set -b; {side} bash job &\n"));
        terminal
            .wait_for("Stopped")
            .press("fg; echo status $?\nthis\n");

        terminal.wait_for("got this").wait_for("status 0");
    }
}
