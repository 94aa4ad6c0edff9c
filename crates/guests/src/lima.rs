//! `limactl`, here or on a profile's host.

use std::io;
use std::process::{Command, Stdio};

use hushgate_core::quote;
use serde_json::Value;

use crate::machine::{BRIEF, Use, ssh};
use crate::{Profile, Recipe, Result, failed, printable, process};

/// In the config of each VM that hushgate made, so that it never deletes another of the same name.
const MARK: &str = "HUSHGATE_GUEST";

pub struct Lima<'l> {
    pub instance: &'l str,
    pub profile: Option<&'l Profile>,
    pub is_attended: bool,
}

/// A line of `limactl list --json`.
pub struct Instance(Value);

impl Instance {
    pub fn status(&self) -> &str {
        self.0["status"].as_str().unwrap_or_default()
    }

    pub fn is_hushgates(&self) -> bool {
        !self.0["config"]["env"][MARK].is_null()
    }

    pub fn mounts(&self) -> Vec<String> {
        let mounts = self.0["config"]["mounts"].as_array().into_iter().flatten();
        mounts
            .map(|mount| printable(mount["location"].as_str().unwrap_or_default()))
            .collect()
    }

    pub fn forwards_agent(&self) -> bool {
        self.0["config"]["ssh"]["forwardAgent"] == true
    }
}

impl Lima<'_> {
    pub fn command(&self, arguments: &[&str], purpose: Use) -> Result<Command> {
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
        let home = profile
            .lima_home
            .as_deref()
            .map(|home| match home.strip_prefix("~/") {
                Some(rest) => format!("LIMA_HOME=~/{}", quote::word(rest)),
                None => format!("LIMA_HOME={}", quote::word(home)),
            });
        // A command over ssh gets a short PATH.
        let launch = format!(
            "PATH=$PATH:/opt/homebrew/bin:/usr/local/bin:~/.local/bin; {} exec limactl \"$@\"",
            home.unwrap_or_default()
        );
        let mut command = ssh(purpose, self.is_attended);
        command.args(
            profile
                .port
                .iter()
                .flat_map(|port| ["-p".to_owned(), port.to_string()]),
        );
        command.args(
            profile
                .identity
                .iter()
                .flat_map(|identity| ["-i", identity]),
        );
        command.args(["--", destination, "sh", "-c", &quote::word(&launch), "sh"]);
        command.args(arguments.iter().map(|argument| quote::word(argument)));
        Ok(command)
    }

    /// Lists them all, since asking for one that is missing fails just as a broken Lima does.
    pub fn find(&self) -> Result<Option<Instance>> {
        let listing =
            process::output(self.command(&["list", "--json"], Use::Script)?, Some(BRIEF))?;
        let mut instances = listing
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Ok(instances
            .find(|instance| instance["name"] == self.instance)
            .map(Instance))
    }

    pub fn create(
        &self,
        Recipe {
            template,
            cpus,
            memory,
            disk,
        }: &Recipe,
    ) -> Result<()> {
        let settings = format!(".ssh.forwardAgent = false | .env.{MARK} = \"1\"");
        let sizes = [("cpus", cpus), ("memory", memory), ("disk", disk)];
        let sizes: Vec<_> = sizes
            .iter()
            .filter_map(|(name, size)| Some(format!("--{name}={}", (**size)?)))
            .collect();
        let mut arguments = vec![
            "create",
            "--tty=false",
            "--name",
            self.instance,
            "--mount-none",
            "--set",
            &settings,
        ];
        arguments.extend(
            sizes
                .iter()
                .map(String::as_str)
                .chain(["--"])
                .chain(template.as_deref()),
        );
        self.work(&arguments)
    }

    pub fn start(&self) -> Result<()> {
        self.work(&["start", "--tty=false", self.instance])
    }

    pub fn stop(&self) -> Result<()> {
        self.work(&["stop", self.instance])
    }

    pub fn delete(&self) -> Result<()> {
        self.work(&["delete", "--force", self.instance])
    }

    /// A person sees Lima's own progress.
    fn work(&self, arguments: &[&str]) -> Result<()> {
        let mut command = self.command(arguments, Use::Script)?;
        if !self.is_attended {
            return process::output(command, None).map(drop);
        }
        let status = command
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status()
            .map_err(process::cannot_run(&command))?;
        if status.success() {
            Ok(())
        } else {
            failed(format!(
                "`limactl {}` failed; its reason is above",
                arguments[0]
            ))
        }
    }
}
