//! Runs `limactl`, here or on a profile's host.

use std::io;
use std::process::{Command, Stdio};

use hushgate_core::quote::{self, printable};
use hushgate_platform::debug;
use serde_json::Value;

use crate::error::{Result, failed};
use crate::machine::BRIEF;
use crate::ssh::{self, Attendance, Purpose};
use crate::{Profile, Recipe, State, process};

/// The variable in the config of each VM that hushgate made, by which it never deletes another of
/// the same name.
const OWN_VM_VARIABLE: &str = "HUSHGATE_GUEST";

/// The search path for `limactl` on another host, where a command over ssh gets a short one.
const REMOTE_PATH: &str = "$PATH:/opt/homebrew/bin:/usr/local/bin:~/.local/bin";

/// What `limactl list --json` says of one VM.
pub struct Instance(Value);

impl Instance {
    /// Returns whether hushgate made this VM.
    pub fn is_hushgates(&self) -> bool {
        !self.0["config"]["env"][OWN_VM_VARIABLE].is_null()
    }

    /// Returns the host's folders that the VM mounts, in printable form.
    pub fn mounts(&self) -> Vec<String> {
        let Some(mounts) = self.0["config"]["mounts"].as_array() else {
            return Vec::new();
        };
        mounts
            .iter()
            .map(|mount| printable(mount["location"].as_str().unwrap_or_default()))
            .collect()
    }

    /// Returns whether the VM gets the user's ssh agent.
    pub fn forwards_agent(&self) -> bool {
        self.0["config"]["ssh"]["forwardAgent"] == true
    }

    fn state(&self) -> State {
        match self.0["status"].as_str().unwrap_or_default() {
            "Running" => State::Running,
            "Stopped" => State::Stopped,
            other => State::Unreachable(format!("Lima says that it is {}", printable(other))),
        }
    }
}

/// The means to control one Lima instance, which need not exist.
pub struct Lima<'l> {
    /// The instance's name.
    pub instance: &'l str,
    /// The host that runs Lima, unless that is this machine.
    pub profile: Option<&'l Profile>,
    /// Whether a person is watching.
    pub attendance: Attendance,
}

impl Lima<'_> {
    /// Returns the command that runs `limactl` with `arguments` on the instance's host.
    pub fn command(&self, arguments: &[&str], purpose: Purpose) -> Result<Command> {
        let Some(profile) = self.profile else {
            let mut command = Command::new("limactl");
            command.args(arguments);
            return Ok(command);
        };
        let Some(destination) = &profile.destination else {
            return failed(format!(
                "the profile {} runs no Lima; add its guests with --ssh",
                profile.name
            ));
        };

        let mut command = ssh::command(purpose, self.attendance);
        if let Some(port) = profile.port {
            command.args(["-p", &port.to_string()]);
        }
        if let Some(identity) = &profile.identity {
            command.args(["-i", identity]);
        }

        let launch = format!(
            "PATH={REMOTE_PATH}; {} exec limactl \"$@\"",
            home_setting(profile)
        );
        command.args(["--", destination, "sh", "-c", &quote::word(&launch), "sh"]);
        command.args(arguments.iter().map(|argument| quote::word(argument)));
        Ok(command)
    }

    /// Returns what Lima says of the instance, or `None` if it has none of that name.
    pub fn find(&self) -> Result<Option<Instance>> {
        // All are listed, since asking for one that is missing fails just as a broken Lima does.
        let list = self.command(&["list", "--json"], Purpose::Script)?;
        let listing = process::output(list, Some(BRIEF))?;
        Ok(find_in(&listing, self.instance))
    }

    /// Asks Lima whether the instance exists and is running.
    pub fn state(&self) -> Result<State> {
        match self.find()? {
            Some(instance) => Ok(instance.state()),
            None => Ok(State::Missing),
        }
    }

    /// Makes the VM with no mounts and no ssh agent, and marks it as hushgate's.
    pub fn create(&self, recipe: &Recipe) -> Result<()> {
        let settings = format!(".ssh.forwardAgent = false | .env.{OWN_VM_VARIABLE} = \"1\"");
        let sizes = size_options(recipe);

        let mut arguments = vec!["create", "--tty=false", "--name", self.instance];
        arguments.extend(["--mount-none", "--set", &settings]);
        arguments.extend(sizes.iter().map(String::as_str));
        arguments.push("--");
        if let Some(template) = &recipe.template {
            arguments.push(template);
        }
        self.run_to_end(&arguments)
    }

    /// Starts the VM, and waits until it is up.
    pub fn start(&self) -> Result<()> {
        self.run_to_end(&["start", "--tty=false", self.instance])
    }

    /// Shuts the VM down.
    pub fn stop(&self) -> Result<()> {
        self.run_to_end(&["stop", self.instance])
    }

    /// Deletes the VM, even while it runs. The caller checks that it is hushgate's.
    pub fn delete(&self) -> Result<()> {
        self.run_to_end(&["delete", "--force", self.instance])
    }

    /// Runs a subcommand with no time limit. A person who is watching sees Lima's own progress.
    fn run_to_end(&self, arguments: &[&str]) -> Result<()> {
        let mut command = self.command(arguments, Purpose::Script)?;
        if self.attendance == Attendance::Unattended {
            process::output(command, None)?;
            return Ok(());
        }

        command.stdin(Stdio::null()).stdout(io::stderr());
        let status = command
            .status()
            .map_err(|error| process::cannot_run(&command, &error))?;
        if !status.success() {
            return failed(format!(
                "`limactl {}` failed; its reason is above",
                arguments[0]
            ));
        }
        Ok(())
    }
}

/// Returns the shell's assignment of the profile's Lima home, which is empty if it has none.
fn home_setting(profile: &Profile) -> String {
    let Some(home) = &profile.lima_home else {
        return String::new();
    };
    match home.strip_prefix("~/") {
        // The tilde stays outside the quotes, so that the host's shell expands it.
        Some(rest) => format!("LIMA_HOME=~/{}", quote::word(rest)),
        None => format!("LIMA_HOME={}", quote::word(home)),
    }
}

/// Returns the options of `limactl create` for the sizes that `recipe` sets.
fn size_options(recipe: &Recipe) -> Vec<String> {
    let mut options = Vec::new();
    for (name, size) in [
        ("cpus", recipe.cpus),
        ("memory", recipe.memory),
        ("disk", recipe.disk),
    ] {
        if let Some(size) = size {
            options.push(format!("--{name}={size}"));
        }
    }
    options
}

/// Finds the instance called `name` in a listing that has one JSON object a line.
fn find_in(listing: &str, name: &str) -> Option<Instance> {
    for line in listing.lines() {
        match serde_json::from_str::<Value>(line) {
            Ok(instance) if instance["name"] == name => return Some(Instance(instance)),
            Ok(_) => {}
            Err(_) => debug!("skipped a line of Lima's list that is not JSON"),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::command_line;

    const LISTING: &str = r#"Welcome
{"name":"ours","status":"Stopped","config":{"env":{"HUSHGATE_GUEST":"1"}}}
{"name":"theirs","status":"Broken","config":{"mounts":[{"location":"~\n"}]}}"#;

    #[test]
    fn only_a_marked_instance_is_hushgates() {
        let ours = find_in(LISTING, "ours").unwrap();
        let theirs = find_in(LISTING, "theirs").unwrap();

        assert!(ours.is_hushgates() && !theirs.is_hushgates());
        assert_eq!(ours.state(), State::Stopped);
        assert_eq!(
            theirs.state(),
            State::Unreachable("Lima says that it is Broken".to_owned())
        );
        assert_eq!(theirs.mounts(), [r"~\n"]);
        assert!(find_in(LISTING, "our").is_none());
    }

    #[test]
    fn a_remote_lima_gets_its_port_its_home_and_quoted_arguments() {
        let mut profile = Profile::remote("big", "me@a.test", Some(2222)).unwrap();
        profile.lima_home = Some("~/my lima".to_owned());
        let lima = Lima {
            instance: "vm",
            profile: Some(&profile),
            attendance: Attendance::Attended,
        };

        let line = command_line(&lima.command(&["list", "a;b"], Purpose::Script).unwrap());

        assert_eq!(home_setting(&profile), "LIMA_HOME=~/'my lima'");
        assert!(
            line.contains(" -p 2222 -- me@a.test sh -c 'PATH="),
            "{line}"
        );
        assert!(line.ends_with(" sh 'list' 'a;b'"), "{line}");
    }
}
